use std::f64::consts::TAU;
use std::time::Duration;

use stickbreak_samplers::{Advi, Control, Error, Family, FnDensity, LogDensity, Outcome, Warning};

use crate::on_threads;
use crate::targets::{autoregression, far_and_ill_scaled, funnel, half_normal, scalar, unit};

/// `density`, with `change` applied to each of its values.
fn altered(mut density: impl LogDensity + Send, change: fn(f64) -> f64) -> impl LogDensity + Send {
    FnDensity::new(density.dim(), move |position: &[f64], gradient: &mut [f64]| {
        change(density.value_and_gradient(position, gradient))
    })
}

#[test]
fn full_rank_recovers_a_correlated_gaussian_and_its_evidence() {
    let (dim, rho) = (9, 0.95_f64);
    let fit = Advi::default().family(Family::FullRank).run(|| autoregression(dim, rho, far_and_ill_scaled)).unwrap();
    assert!(fit.converged() && fit.is_adequate() && fit.warnings.is_empty(), "{:?}", fit.warnings);
    let cholesky = fit.cholesky.unwrap();
    for ((row, column), covariance) in cholesky.dot(&cholesky.t()).indexed_iter() {
        let ((mean, row_sd), (_, column_sd)) = (far_and_ill_scaled(row), far_and_ill_scaled(column));
        assert!((covariance / row_sd / column_sd - rho.powi(row.abs_diff(column) as i32)).abs() < 0.01);
        assert!((fit.mean[row] - mean).abs() < 0.01 * row_sd && (fit.sd[row] / row_sd - 1.0).abs() < 0.01);
    }
    // The sds multiply to 1.
    let log_evidence = 4.5 * TAU.ln() + 4.0 * (1.0 - rho * rho).ln();
    assert!((fit.elbo - log_evidence).abs() < 0.01);
}

#[test]
fn mean_field_follows_a_narrow_ridge_and_admits_that_it_is_too_narrow() {
    let (dim, rho) = (40, 0.9999_f64);
    let fit = Advi::default().draws(4000).run(|| autoregression(dim, rho, far_and_ill_scaled)).unwrap();
    assert!(fit.converged() && !fit.is_adequate());
    assert!(matches!(fit.warnings[..], [Warning::PoorApproximation { .. }]));
    let mut log_sd_error = 0.0;
    for index in 0..dim {
        let (mean, sd) = far_and_ill_scaled(index);
        let neighbours = if index == 0 || index == dim - 1 { 1.0 } else { 1.0 + rho * rho };
        log_sd_error += (fit.sd[index] / sd / ((1.0 - rho * rho) / neighbours).sqrt()).ln().powi(2);
        assert!((fit.mean[index] - mean).abs() < 0.02 * sd, "{} at {index}", (fit.mean[index] - mean) / sd);
    }
    assert!((log_sd_error / dim as f64).sqrt() < 0.04);
}

#[test]
fn a_skewed_density_gets_its_known_optimum() {
    // The ELBO of x - exp(x) is m - exp(m + s²/2) + ln s + ln(2πe)/2, which is highest at m = -1/2 and s = 1.
    let fit = Advi::default().tolerance(0.01).draws(9999).run(|| scalar(|x| (x - x.exp(), 1.0 - x.exp()))).unwrap();
    assert!(fit.converged() && (fit.mean[0] + 0.5).abs() < 0.03 && (fit.sd[0] - 1.0).abs() < 0.03);
    assert!((fit.elbo - (0.5 * TAU.ln() - 1.0)).abs() < 4.0 * fit.elbo_mcse && fit.elbo_mcse < 0.01);
    assert_eq!(fit.positions.dim(), (9999, 1));
    assert!((fit.positions.std(1.0) / fit.sd[0] - 1.0).abs() < 0.03);
    assert_eq!(fit.curve.last().unwrap().step, fit.steps);
}

#[test]
fn a_constant_changes_neither_the_stopping_step_nor_the_answer() {
    for (seed, family) in (0..8).zip([Family::MeanField, Family::FullRank].into_iter().cycle()) {
        let advi = Advi::default().seed(seed).family(family);
        let plain = advi.run(|| funnel(5, 1.0)).unwrap();
        let raised = advi.run(|| altered(funnel(5, 1.0), |value| value + 1e6)).unwrap();
        assert_eq!((plain.steps, &plain.mean, &plain.sd), (raised.steps, &raised.mean, &raised.sd));
        assert!(plain.converged() && (raised.elbo - plain.elbo - 1e6).abs() < 1e-6);
    }
}

#[test]
fn a_slow_gradient_on_two_threads_gives_the_same_fit() {
    let advi = Advi::default().max_steps(100).draws(50);
    let slowly = |value| {
        std::thread::sleep(Duration::from_micros(100));
        value
    };
    let shared = on_threads(2, || advi.run(|| altered(funnel(40, 1.0), slowly)));
    assert_eq!(shared, on_threads(1, || advi.run(|| funnel(40, 1.0))));
}

#[test]
fn the_start_is_where_the_search_begins() {
    let advi = Advi::default().start(vec![3.0]).start_log_sd(vec![0.0]).max_steps(0);
    let fit = advi.run(|| autoregression(1, 0.0, unit)).unwrap();
    assert_eq!((fit.mean[0], fit.sd[0], fit.outcome), (3.0, 1.0, Outcome::OutOfBudget));
    assert_eq!(fit.warnings[0], Warning::OptimizerNotConverged { steps: 0 });
}

#[test]
fn bounded_and_improper_densities_are_not_passed_as_good() {
    let advi = Advi::default().max_steps(20_000);
    let bounded = advi.run(half_normal).unwrap();
    assert!(!bounded.is_adequate() && bounded.warnings.iter().any(|w| matches!(w, Warning::OutsideSupport { .. })));
    let improper = advi.run(|| scalar(|_| (0.0, 0.0))).unwrap();
    assert!(!improper.converged() && improper.mean[0].is_finite());
}

#[test]
fn cancellation_and_bad_settings_are_told_apart() {
    let (advi, control) = (Advi::default, Control::default());
    control.cancel();
    let fit = advi().control(control).run(half_normal).unwrap();
    assert_eq!((fit.outcome, fit.positions.nrows()), (Outcome::Cancelled, 0));
    for bad in [advi().draws(0), advi().tolerance(0.0), advi().start_log_sd(vec![f64::NAN])] {
        assert!(matches!(bad.run(half_normal), Err(Error::Setting { .. })));
    }
    assert!(matches!(advi().start_log_sd(vec![]).run(half_normal), Err(Error::Length { .. })));
    assert!(matches!(advi().start(vec![-1.0]).run(half_normal), Err(Error::NoStart { .. })));
    assert!(advi().family(Family::FullRank).run(|| autoregression(10_001, 0.0, unit)).is_err());
}
