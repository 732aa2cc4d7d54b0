//! Every density's gradient is right, and NUTS on it finds the posterior that the Gibbs kernel does.

use stickbreak_autodiff::check::assert_own_gradient;
use stickbreak_diagnostics::mcse_mean;
use stickbreak_samplers::LogDensity;
use stickbreak_zoo::{Fit, Method};

use crate::cases::{self, Case};

/// About a thousand figures are compared in all.
const MOST_ERRORS: f64 = 4.5;

fn assert_gradient(case: &Case) {
    let definition = case.definition();
    let (mut density, start) = (definition.posterior().unwrap().density(), definition.start());
    // Within 0.5 of the start, where the density is not so steep that rounding swamps the differences.
    assert_own_gradient(start.len(), |offsets, gradient| {
        let position: Vec<f64> = start.iter().zip(offsets).map(|(start, offset)| start + 0.25 * offset).collect();
        let value = density.value_and_gradient(&position, gradient);
        gradient.iter_mut().for_each(|slope| *slope *= 0.25);
        value
    });
}

/// The share of draws under `level`, and its Monte Carlo error.
fn share_below(fit: &Fit, name: &str, level: f64) -> (f64, f64) {
    let below = fit.draws().get(name).unwrap().mapv(|value| f64::from(value < level));
    (below.mean().unwrap(), mcse_mean(below.view()))
}

/// The mass below one level by NUTS and by Gibbs, and the Monte Carlo error of their difference.
struct Comparison {
    event: String,
    shares: [f64; 2],
    error: f64,
}

/// Compares the mass below two quantiles, which sees both centre and spread however heavy the tails are.
fn compare(case: &Case, thinning: usize) -> Vec<Comparison> {
    let [nuts, gibbs] = [(Method::Nuts, 1000), (Method::Gibbs, 3000)].map(|(method, draws)| {
        case.clone().with(|set| (set.method, set.draws, set.thinning) = (method, Some(draws), thinning)).fit().unwrap()
    });
    // Loadings follow each fit's own signs, and the dimension is a function of the strengths.
    let names = gibbs.draws().names().iter().filter(|name| !name.starts_with("loading") && *name != "dimension");
    let mut comparisons = Vec::new();
    for name in names {
        let mut sorted: Vec<f64> = gibbs.draws().get(name).unwrap().iter().copied().collect();
        sorted.sort_by(f64::total_cmp);
        let levels = [1, 4].map(|fifths| sorted[sorted.len() * fifths / 5]);
        // The lower level counts its ties, such as the zeros of a strength that one row carries alone.
        for level in [levels[0].next_up(), levels[1]].into_iter().filter(|_| levels[0] < levels[1]) {
            let [(ours, our_error), (theirs, their_error)] = [&nuts, &gibbs].map(|fit| share_below(fit, name, level));
            let event = format!("{name} < {level}");
            comparisons.push(Comparison { event, shares: [ours, theirs], error: our_error.hypot(their_error) });
        }
    }
    comparisons
}

/// Chains are lengthened until every error is small enough to show a fault. Their agreement plays no part in that.
fn assert_agreement(case: &Case) {
    let mut runs = [1, 6, 36].into_iter().map(|thinning| compare(case, thinning));
    let precise = runs.find(|comparisons| comparisons.iter().all(|comparison| comparison.error < 0.04));
    let comparisons = precise.expect("the chains mix too slowly to compare");
    assert!(comparisons.len() >= 10);
    for Comparison { event, shares: [nuts, gibbs], error } in comparisons {
        assert!(
            (nuts - gibbs).abs() < MOST_ERRORS * error,
            "P({event}) is {nuts:.3} by NUTS and {gibbs:.3} by Gibbs, with error {error:.3}"
        );
    }
}

macro_rules! for_cases {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            #[test]
            fn gradient_matches_finite_differences() {
                super::assert_gradient(&super::cases::$case());
            }

            #[test]
            fn nuts_agrees_with_gibbs() {
                super::assert_agreement(&super::cases::$case());
            }

            #[test]
            fn advi_converges() {
                let fit = super::cases::$case().with(|settings| settings.method = super::Method::Advi).fit().unwrap();
                assert!(fit.converged() && fit.run().approximation.as_ref().unwrap().elbo.unwrap().is_finite());
            }
        }
    )*};
}

for_cases!(
    basic_counts_with_gaps,
    negative_binomial_table_with_effects_and_exposure,
    poisson_table_of_one_component,
    negative_binomial_stack_with_exposure,
    basic_pca_tall,
    basic_pca_of_full_rank,
    basic_pca_wide_with_gaps,
    adaptive_pca_tall_in_unequal_units,
    adaptive_pca_tall_with_gaps,
    adaptive_pca_wide_with_gaps,
    adaptive_pca_with_a_lost_direction,
    robust_pca_of_mixed_columns_with_gaps,
);
