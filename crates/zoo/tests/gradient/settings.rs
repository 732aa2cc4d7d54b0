//! The settings mean under NUTS and ADVI what they do under Gibbs.

use ndarray::s;
use stickbreak_zoo::{BayesianPca, Control, Error, Method, Settings};

use crate::cases::{self, Case};

fn nuts(change: impl FnOnce(&mut Settings)) -> Case {
    cases::basic_pca_tall().with(|settings| settings.method = Method::Nuts).with(change)
}

fn advi(change: impl FnOnce(&mut Settings)) -> Case {
    cases::basic_counts_with_gaps().with(|settings| settings.method = Method::Advi).with(change)
}

/// Cancels once a chain has finished a round of this stage.
fn cancelling_at(stage: &'static str) -> Control {
    let control = Control::default();
    let switch = control.clone();
    control.on_progress(move |progress| {
        if progress.stage == stage && progress.done == progress.total {
            switch.cancel();
        }
    })
}

#[test]
fn counts_are_exact_and_thinning_keeps_the_last_of_each_run() {
    let run = |draws, thinning| {
        let counts = (3, Some(60), Some(draws), thinning);
        nuts(|set| (set.chains, set.warmup, set.draws, set.thinning) = counts).fit().unwrap()
    };
    let (all, thinned) = (run(60, 1), run(20, 3));
    assert_eq!((thinned.draws().chains(), thinned.draws().draws_per_chain()), (3, 20));
    assert_eq!((thinned.run().warmup, thinned.run().steps), (60, 60));
    assert_eq!(all.draws().get("noise_sd").unwrap().slice(s![.., 2..;3]), thinned.draws().get("noise_sd").unwrap());
    let [all, thinned] = [&all, &thinned].map(|fit| fit.sampler_statistics().unwrap().get("energy").unwrap());
    assert_eq!(all.slice(s![.., 2..;3]), thinned);

    let fit = advi(|settings| (settings.chains, settings.draws) = (2, Some(35))).fit().unwrap();
    assert_eq!((fit.draws().chains(), fit.draws().draws_per_chain()), (2, 35));
}

#[test]
fn a_spent_budget_is_reported_as_not_converged() {
    for case in [nuts(|settings| settings.budget = Some(400)), advi(|settings| settings.budget = Some(40))] {
        let fit = case.fit().unwrap();
        assert!(!fit.converged() && !fit.run().partial);
        assert!(fit.warnings().iter().any(|warning| warning.contains("provisional")), "{:?}", fit.warnings());
    }
}

#[test]
fn a_cancelled_run_keeps_its_finished_draws() {
    let case = nuts(|set| (set.chains, set.draws, set.control) = (1, Some(50), cancelling_at("sampling")));
    let fit = case.fit().unwrap();
    assert!(fit.run().partial && !fit.converged());
    assert_eq!(fit.draws().draws_per_chain(), fit.sampler_statistics().unwrap().draws_per_chain());

    let early = nuts(|settings| settings.control = cancelling_at("warm-up"));
    for case in [early, advi(|settings| settings.control = cancelling_at("optimising"))] {
        assert!(matches!(case.fit(), Err(Error::Cancelled(_))));
    }
}

#[test]
fn draws_do_not_depend_on_the_number_of_threads() {
    for case in [nuts(|settings| settings.draws = Some(50)), advi(|_| {})] {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| case.fit().unwrap())
        });
        assert_eq!(one.draws().values(), three.draws().values());
    }
}

#[test]
fn a_run_too_long_for_memory_is_refused() {
    let case = nuts(|settings| (settings.draws, settings.thinning) = (Some(1000), usize::MAX));
    assert!(matches!(case.fit(), Err(Error::TooLarge { .. })));
}

#[test]
fn a_poor_approximation_is_a_warning_and_still_finds_the_dimension() {
    let fit = BayesianPca::new().method(Method::Advi).fit(cases::table((200, 20), 3, 0.0).view()).unwrap();
    assert!(fit.converged() && fit.run().approximation.as_ref().unwrap().pareto_k > 0.7);
    assert!(fit.warnings().iter().any(|warning| warning.contains("k-hat")));
    assert_eq!(fit.dimension().estimate, 3);
}

#[test]
fn basic_pca_of_tiny_values_converges() {
    let fit = BayesianPca::basic().dimensions(3).fit((cases::table((200, 20), 3, 0.0) * 1e-9).view()).unwrap();
    assert!(fit.converged() && (fit.quantity("noise_sd").unwrap().mean / 0.7e-9 - 1.0).abs() < 0.05);
}
