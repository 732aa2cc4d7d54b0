//! Runs that choose their own length, and the warnings of those that fail.

use stickbreak_model::prelude::*;
use stickbreak_model::samplers::{Outcome, Warning};

fn skewed(m: &Scope) {
    m.param("x", Gamma::new(2.0, 1.0));
}

fn two_equal_modes(m: &Scope) {
    m.param("x", Mixture::new([0.5, 0.5], [Normal::new(-30.0, 1.0), Normal::new(30.0, 0.1)]));
}

#[test]
fn a_run_goes_on_until_it_has_the_draws_that_it_needs() {
    let nuts = Nuts::default().draws(20).until_converged().ess(3000.0);
    let fit = nuts.sample(&skewed).unwrap();
    assert_eq!((fit.run().outcome, fit.warnings()), (Outcome::Converged, vec![]));
    assert!((3000.0..5000.0).contains(&fit.summary().quantities[0].ess_bulk));

    let cut_short = nuts.max_draws(300).sample(&skewed).unwrap();
    assert_eq!(cut_short.run().outcome, Outcome::OutOfBudget);
    assert!(matches!(cut_short.warnings()[..], [Warning::Unconverged { ess: 3000.0, .. }]));
    assert!(Nuts::default().until_converged().ess(f64::NAN).sample(&skewed).is_err());
}

#[test]
fn chains_in_two_equal_modes_always_warn() {
    for (seed, chains) in (1..=100).zip((2..=4).cycle()) {
        let nuts = Nuts::default().seed(seed).chains(chains).starts(vec![vec![-30.0], vec![30.0]]);
        let warnings = nuts.sample(&two_equal_modes).unwrap().warnings();
        assert!(matches!(warnings[..], [Warning::ChainsDisagree { .. }]), "seed {seed}: {warnings:?}");
    }
    let patient = Nuts::default().starts(vec![vec![-30.0], vec![30.0]]).until_converged();
    let fit = patient.sample(&two_equal_modes).unwrap();
    assert!(fit.run().outcome == Outcome::OutOfBudget && fit.draws().draws_per_chain() < 10_000);
}

#[test]
fn one_call_has_the_warnings_of_the_draws_and_of_the_sampler() {
    let model = |m: &Scope| _ = m.record("root", m.param("x", Normal::standard()).sqrt());
    let warnings = Nuts::default().draws(30).max_depth(1).sample(&model).unwrap().warnings();
    assert!(
        matches!(
            warnings[..],
            [Warning::Unconverged { .. }, Warning::NotFinite { .. }, Warning::DepthSaturated { .. }]
        ),
        "{warnings:?}"
    );
}
