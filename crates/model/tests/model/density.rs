//! The log density, its gradient, and the maps between positions and named values.

use std::f64::consts::{PI, TAU};
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::Array3;
use stickbreak_model::autodiff::check::assert_own_gradient;
use stickbreak_model::prelude::*;
use stickbreak_model::samplers::LogDensity;

use crate::assert_close;

/// Every kind of constraint and statement.
fn everything(m: &Scope) {
    let share = m.param("share", Beta::new(2.0, 3.0));
    let rest = m.param("rest", Flat.between(0.0, 1.0 - share));
    let cuts = m.params("cuts", 2, Normal::standard().positive().ordered());
    let weights = m.param("weights", Dirichlet::new([1.0, 2.0]));
    let factor = m.param("factor", LkjCholesky::new(2, 2.0));
    let effects = m.params("effects", (3, 2), MultivariateNormal::from_cholesky(0.0, factor));
    let sticks = m.param("sticks", StickBreaking::new(rest, 3));
    let total = m.record("total", effects.column(0).gather(&[0, 2]).sum() + sticks.at(2).exp());
    m.observe("y", [0.3, -1.0], Mixture::new(weights, [0, 1].map(|k| Normal::new(cuts.at(k), 1.0))));
    m.observe("y", 2, PoissonLog::new(total));
    m.log_likelihood("censored", (total - [1.0, 2.0]).normal_ln_cdf());
    m.factor("penalty", -effects.abs());
}

fn branching(m: &Scope) {
    let x = m.param("x", Normal::standard());
    if x > 0.0 {
        m.observe("y", [1.0, 2.0], Normal::new(x, 1.0));
    } else {
        m.observe("y", [1.0, 2.0], Cauchy::new(x, 2.0));
        m.factor("extra", x.exp());
    }
}

fn reading(m: &Scope) {
    let x = m.params("x", 2, Normal::standard());
    let larger = usize::from(x.at(1).value() > x.at(0).value());
    m.observe("y", 1.0, Normal::new(x.at(larger), 1.0));
}

fn some_position(dim: usize) -> Vec<f64> {
    (1..=dim).map(|index| (index as f64).sin()).collect()
}

#[test]
fn the_density_has_every_constant_and_jacobian() {
    let model = |m: &Scope| {
        let (mu, sigma) = (m.param("mu", Flat), m.param("sigma", HalfCauchy::new(1.0)));
        m.observe("y", [1.0, 5.0], Normal::new(mu, sigma));
    };
    let expected = (2.0 / (5.0 * PI)).ln() + 2f64.ln() - (4.0 * TAU).ln() - 2.0;
    assert_close(Posterior::new(&model).unwrap().density().value(&[1.0, 2f64.ln()]), expected, 1e-13);
}

#[test]
fn gradients_match_finite_differences() {
    for model in [everything, branching, reading] {
        let posterior = Posterior::new(&model).unwrap();
        let mut density = posterior.density();
        assert_own_gradient(posterior.dim(), |position, gradient| {
            let replayed = density.value_and_gradient(position, gradient);
            assert_eq!(replayed, posterior.density().value(position));
            replayed
        });
    }
}

#[test]
fn a_model_runs_once_for_any_number_of_gradients() {
    let runs = AtomicUsize::new(0);
    let model = |m: &Scope| {
        runs.fetch_add(1, Ordering::Relaxed);
        everything(m);
    };
    let posterior = Posterior::new(&model).unwrap();
    let (mut density, mut gradient) = (posterior.density(), vec![0.0; posterior.dim()]);
    for step in 0..10 {
        density.value_and_gradient(&vec![0.1 * f64::from(step); posterior.dim()], &mut gradient);
    }
    assert_eq!(runs.into_inner(), 2, "one run checks the model, and one records its density");
}

#[test]
fn later_gradients_do_not_allocate() {
    for model in [everything, branching, reading] {
        let posterior = Posterior::new(&model).unwrap();
        let (mut density, mut position) = (posterior.density(), some_position(posterior.dim()));
        let mut gradient = position.clone();
        let mut visit_both_branches = || {
            for _ in 0..2 {
                position[0] = -position[0];
                assert!(density.value_and_gradient(&position, &mut gradient).is_finite());
            }
        };
        visit_both_branches();
        assert_eq!(allocation_counter::measure(visit_both_branches).count_total, 0);
    }
}

#[test]
fn named_values_and_positions_round_trip() {
    let posterior = Posterior::new(&everything).unwrap();
    let position = some_position(posterior.dim());
    let values = posterior.constrain(&position).unwrap();
    assert!(values.scalar("rest").unwrap() < 1.0 - values.scalar("share").unwrap());
    assert_eq!(values.matrix("effects").unwrap().dim(), (3, 2));
    let restored = posterior.unconstrain(&values).unwrap();
    assert_eq!(restored.len(), 14);
    restored.iter().zip(&position).for_each(|(&found, &expected)| assert_close(found, expected, 1e-10));

    let partial = posterior.unconstrain(&Values::new().with("rest", 0.125)).unwrap();
    assert_close(partial[1], -3f64.ln(), 1e-14);
}

#[test]
fn draws_are_named_from_one() {
    let posterior = Posterior::new(&everything).unwrap();
    let positions = Array3::from_shape_vec((2, 3, 14), some_position(84)).unwrap();
    let draws = posterior.draws(positions.view()).unwrap();
    assert_eq!(draws.names()[..4], ["share", "rest", "cuts[1]", "cuts[2]"]);
    let last = posterior.constrain(&some_position(84)[70..]).unwrap();
    assert_eq!(draws.get("effects[3,1]").unwrap()[[1, 2]], last.matrix("effects").unwrap()[[2, 0]]);
    assert_eq!(draws.get("total").unwrap()[[1, 2]], last.scalar("total").unwrap());

    let log_likelihood = posterior.log_likelihood(positions.view()).unwrap();
    assert_eq!(log_likelihood.names(), ["y[1]", "y[2]", "y[3]", "censored[1]", "censored[2]"]);
    let expected = PoissonLog::new(last.scalar("total").unwrap()).ln_pdf(2.0);
    assert_close(log_likelihood.get("y[3]").unwrap()[[1, 2]], expected, 1e-13);
}

#[test]
fn a_mixture_does_not_hide_a_bad_argument() {
    let model = |m: &Scope| {
        let (sd, rate, weight) = (m.param("sd", Flat), m.param("rate", Flat), m.param("weight", Flat));
        let components = (Normal::new(0.0, sd), Exponential::new(rate), Cauchy::new(0.0, 1.0));
        m.observe("y", [-1.0, 2.0], Mixture::new([weight, m.var(0.0), m.var(0.5)], components));
    };
    let posterior = Posterior::new(&model).unwrap();
    assert_eq!(posterior.check(&[1.0, 1.0, 0.5]), Ok(()));
    for position in [[-1.0, 1.0, 0.5], [1.0, -1.0, 0.5], [1.0, 1.0, 0.6]] {
        assert_eq!(posterior.density().value(&position), f64::NEG_INFINITY);
    }
}
