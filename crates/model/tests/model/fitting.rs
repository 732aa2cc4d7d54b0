//! Fits against posteriors that are known exactly.

use stickbreak_model::prelude::*;

use crate::assert_close;

/// The posterior of `mu` is N(1.5, 0.5), and that of `p` is Beta(9, 6).
fn conjugate(m: &Scope) {
    let mu = m.param("mu", Normal::standard());
    m.observe("y", [1.0, 2.0, 3.0], Normal::new(mu, 1.0));
    m.observe("successes", 7, Binomial::new(10, m.param("p", Beta::new(2.0, 3.0))));
}

#[track_caller]
fn assert_finds(model: fn(&Scope), name: &str, mean: f64, sd: f64) {
    let summary = Nuts::default().seed(1).sample(&model).unwrap().summary();
    let found = summary.get(name).unwrap();
    assert_close(found.mean, mean, 4.0 * found.mcse_mean);
    assert_close(found.sd, sd, 4.0 * found.mcse_sd);
    assert!(found.ess_bulk > 400.0);
}

#[test]
fn nuts_finds_conjugate_posteriors() {
    assert_finds(conjugate, "mu", 1.5, 0.5);
    assert_finds(conjugate, "p", 0.6, (0.6 * 0.4 / 16.0f64).sqrt());
}

#[test]
fn a_flat_prior_with_a_dependent_bound_is_jointly_flat() {
    // On the triangle each coordinate is Beta(1, 2).
    let triangle = |m: &Scope| _ = m.param("b", Flat.between(0.0, 1.0 - m.param("a", Flat.between(0.0, 1.0))));
    assert_finds(triangle, "a", 1.0 / 3.0, 18f64.sqrt().recip());
    assert_finds(triangle, "b", 1.0 / 3.0, 18f64.sqrt().recip());
}

#[test]
fn a_model_that_branches_is_sampled_exactly() {
    // The split normal with sds 1 and 2.
    let split = |m: &Scope| {
        let x = m.param("x", Flat);
        m.factor("shape", if x > 0.0 { -x.square() / 8.0 } else { -x.square() / 2.0 });
    };
    let mean = std::f64::consts::FRAC_2_PI.sqrt();
    assert_finds(split, "x", mean, (3.0 - mean * mean).sqrt());
}

#[test]
fn advi_finds_a_normal_posterior() {
    let fit = Advi::default().seed(1).sample(&conjugate).unwrap();
    assert!(fit.run().converged());
    let summary = fit.summary();
    assert_close(summary.get("mu").unwrap().mean, 1.5, 0.08);
    assert_close(summary.get("mu").unwrap().sd, 0.5, 0.08);
}

#[test]
fn predictions_add_noise_to_the_posterior() {
    let fit = Nuts::default().seed(1).sample(&conjugate).unwrap();
    let predicted = fit.posterior_predictive(1).unwrap();
    assert_eq!(predicted.names(), ["y[1]", "y[2]", "y[3]", "successes"]);
    assert_close(predicted.get("y[1]").unwrap().std(1.0), 1.25f64.sqrt(), 0.05);
    assert_close(predicted.get("successes").unwrap().mean().unwrap(), 6.0, 0.15);
    assert_eq!(predicted, fit.posterior_predictive(1).unwrap());
    assert_eq!(fit.log_likelihood().unwrap().names(), predicted.names());
}

#[test]
fn a_summary_says_when_there_are_too_few_draws() {
    let printed = |draws| Nuts::default().draws(draws).sample(&conjugate).unwrap().summary().to_string();
    assert!(printed(20).contains("take more draws"));
    assert!(!printed(1000).contains("warning"));
}
