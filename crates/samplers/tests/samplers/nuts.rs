use std::f64::consts::PI;
use std::sync::atomic::{AtomicU64, Ordering};

use ndarray::{Axis, s};
use stickbreak_diagnostics::Summary;
use stickbreak_samplers::{
    Control, Error, FnDensity, LogDensity, MetricKind, Nuts, NutsFit, Outcome, Verdict, Warning,
};

use crate::on_threads;
use crate::targets::{autoregression, far_and_ill_scaled, funnel, half_normal, scalar, two_modes, unit};

fn summary(fit: &NutsFit, coordinate: usize) -> Summary {
    Summary::new("x", fit.positions.index_axis(Axis(2), coordinate))
}

#[track_caller]
fn assert_moments(fit: &NutsFit, coordinate: usize, (mean, sd): (f64, f64)) {
    let found = summary(fit, coordinate);
    assert!(found.rhat < 1.015 && found.ess_bulk > 400.0, "{found:?}");
    assert!((found.mean - mean).abs() < 4.0 * found.mcse_mean, "{found:?}, expected mean {mean}");
    assert!((found.sd - sd).abs() < 4.0 * found.mcse_sd, "{found:?}, expected sd {sd}");
}

#[test]
fn a_far_ill_scaled_correlated_gaussian_is_learned_quickly() {
    let fit = Nuts::default().run(|| autoregression(18, 0.99, far_and_ill_scaled)).unwrap();
    (0..18).for_each(|coordinate| assert_moments(&fit, coordinate, far_and_ill_scaled(coordinate)));
    assert!(fit.gradients < 25_000 && fit.warmup_steps < 300, "{} in {}", fit.gradients, fit.warmup_steps);
    assert_eq!(fit.warnings, []);
}

#[test]
fn data_a_billion_sds_from_the_start_are_found() {
    // The mean and the log sd, under flat priors, of 1000 observations with mean 1e9 and sd 1.
    let density = || {
        FnDensity::new(2, |position: &[f64], gradient: &mut [f64]| {
            let (miss, precision) = (position[0] - 1e9, 1000.0 * (-2.0 * position[1]).exp());
            gradient.copy_from_slice(&[-precision * miss, precision * (1.0 + miss * miss) - 1000.0]);
            -0.5 * precision * (1.0 + miss * miss) - 1000.0 * position[1]
        })
    };
    assert_moments(&Nuts::default().run(density).unwrap(), 0, (1e9, 997_f64.sqrt().recip()));
}

#[test]
fn the_metric_takes_only_the_directions_that_it_needs() {
    let independent = Nuts::default().draws(10).run(|| autoregression(200, 0.0, far_and_ill_scaled)).unwrap();
    assert_eq!(independent.metric_ranks, [0; 4]);

    // Unit variance, except 10,000 along the sum of the first 100 coordinates.
    let one_wide_direction = || {
        FnDensity::new(200, |position: &[f64], gradient: &mut [f64]| {
            let shared = 0.9999 * position[..100].iter().sum::<f64>() / 100.0;
            (0..200).for_each(|index| gradient[index] = if index < 100 { shared } else { 0.0 } - position[index]);
            0.5 * position.iter().zip(gradient).map(|(value, slope)| value * *slope).sum::<f64>()
        })
    };
    let fit = Nuts::default().run(one_wide_direction).unwrap();
    assert_moments(&fit, 0, (0.0, 100.99_f64.sqrt()));
    assert_moments(&fit, 199, (0.0, 1.0));
    assert!(fit.metric_ranks.iter().all(|rank| (1..10).contains(rank)) && fit.gradients < 35_000);
    let diagonal = Nuts::default().metric(MetricKind::Diagonal).warmup(40).draws(1).run(one_wide_direction).unwrap();
    assert_eq!(diagonal.metric_ranks, [0; 4]);
}

#[test]
fn skewed_and_heavy_tailed_densities_have_their_exact_moments() {
    let nuts = Nuts::default().draws(20_000);
    // The log of an exponential variable, whose mean is minus Euler's constant.
    let gumbel = nuts.run(|| scalar(|x| (x - x.exp(), 1.0 - x.exp()))).unwrap();
    assert_moments(&gumbel, 0, (-std::f64::consts::EULER_GAMMA, PI / 6_f64.sqrt()));
    let student = nuts.run(|| scalar(|x| (-4.0 * (x * x / 7.0).ln_1p(), -8.0 * x / (7.0 + x * x)))).unwrap();
    assert_moments(&student, 0, (0.0, 1.4_f64.sqrt()));
}

#[test]
fn divided_steps_carry_chains_through_a_funnel_without_bias() {
    let fit = Nuts::default().draws(50_000).run(|| funnel(3, 0.6)).unwrap();
    assert_moments(&fit, 0, (0.0, 0.6));
    assert!(fit.divergences() < 20, "{}", fit.divergences());
}

#[test]
fn negative_infinity_marks_the_edge_of_the_support() {
    let fit = Nuts::default().draws(4000).run(half_normal).unwrap();
    assert_moments(&fit, 0, ((2.0 / PI).sqrt(), (1.0 - 2.0 / PI).sqrt()));
    assert!(fit.positions.iter().all(|&x| x > 0.0) && fit.gradients < 200_000);
}

#[test]
fn hard_geometry_is_reported() {
    let warnings = Nuts::default().run(|| funnel(10, 3.0)).unwrap().warnings;
    assert!(warnings.iter().any(|warning| matches!(warning, Warning::Divergences { .. })), "{warnings:?}");
    assert!(warnings.iter().any(|warning| matches!(warning, Warning::LowEbfmi { .. })), "{warnings:?}");
    let shallow = Nuts::default().max_depth(1).draws(100).run(|| autoregression(20, 0.0, unit)).unwrap();
    assert!(shallow.warnings.iter().any(|warning| warning.to_string().contains("raise the maximum depth")));
}

#[test]
fn chains_in_modes_of_like_mass_stay_there_with_their_own_metrics() {
    let nuts = Nuts::default().starts(vec![vec![50.0], vec![49.0], vec![51.0], vec![-50.0]]);
    let fit = nuts.run(|| two_modes(-3.0)).unwrap();
    assert!(summary(&fit, 0).rhat > 1.3);
    for (chain, sd) in [(0, 1.0), (3, 0.01)] {
        let alone = Summary::new("x", fit.positions.slice(s![chain..=chain, .., 0]));
        assert!((alone.sd / sd - 1.0).abs() < 0.15 && alone.ess_bulk > 150.0, "{alone:?}");
    }

    let rescued = nuts.run(|| two_modes(-100.0)).unwrap();
    assert_moments(&rescued, 0, (50.0, 1.0));
    assert!(matches!(rescued.warnings[..], [Warning::MinorMode { chain: 3, .. }]));
    assert!(summary(&nuts.run(|| two_modes(100.0)).unwrap(), 0).rhat > 1.3);
}

#[test]
fn counts_are_exact_and_every_gradient_is_counted() {
    for warmup in [0, 1, 2, 7, 150] {
        let calls = AtomicU64::new(0);
        let counted = || {
            let (mut density, calls) = (funnel(3, 0.6), &calls);
            FnDensity::new(3, move |position: &[f64], gradient: &mut [f64]| {
                calls.fetch_add(1, Ordering::Relaxed);
                density.value_and_gradient(position, gradient)
            })
        };
        let fit = Nuts::default().chains(3).warmup(warmup).draws(77).run(counted).unwrap();
        assert_eq!((fit.positions.dim(), fit.warmup_steps), ((3, 77, 3), warmup));
        assert_eq!(fit.gradients, calls.into_inner());
        assert_eq!(fit.gradients - fit.warmup_gradients, fit.stats.iter().map(|stats| u64::from(stats.n_steps)).sum());
    }
}

#[test]
fn the_seed_fixes_the_draws_on_any_number_of_threads() {
    let run = |seed| Nuts::default().seed(seed).draws(50).run(|| autoregression(40, 0.8, unit)).unwrap();
    assert_eq!(on_threads(1, || run(5)), on_threads(3, || run(5)));
    assert_ne!(run(5).positions, run(6).positions);
}

#[test]
fn sampling_goes_on_until_the_verdict_or_the_budget() {
    let (nuts, density) = (Nuts::default().draws(100), || autoregression(5, 0.5, unit));
    let mut latest = Vec::new();
    let fit = nuts.run_until(density, 1_000_000, |chains| {
        latest = chains[2].last().unwrap().position.to_vec();
        if chains[0].len() < 170 { Verdict::NeedsDraws(170 - chains[0].len()) } else { Verdict::Converged }
    });
    let fit = fit.unwrap();
    assert_eq!((fit.outcome, fit.positions.slice(s![2, 169, ..]).to_vec()), (Outcome::Converged, latest));
    assert_eq!(fit.positions, nuts.clone().draws(170).run(density).unwrap().positions);

    let spent = nuts.run_until(density, 20_000, |_| Verdict::Continue).unwrap();
    assert!(spent.outcome == Outcome::OutOfBudget && (17_000..21_000).contains(&spent.gradients));
}

#[test]
fn a_cancelled_run_returns_what_it_finished() {
    let control = Control::default();
    let nuts = Nuts::default().draws(30).control(control.clone());
    let fit = nuts.run_until(half_normal, u64::MAX, |_| {
        control.cancel();
        Verdict::Continue
    });
    let fit = fit.unwrap();
    assert_eq!((fit.outcome, fit.positions.dim()), (Outcome::Cancelled, (4, 30, 1)));
    assert_eq!(nuts.run(half_normal).unwrap().positions.dim(), (4, 0, 1));
}

#[test]
fn bad_settings_and_densities_are_errors() {
    let nuts = Nuts::default;
    for bad in [nuts().chains(0), nuts().draws(0), nuts().target_acceptance(f64::NAN), nuts().max_depth(0)] {
        assert!(matches!(bad.run(half_normal), Err(Error::Setting { .. })));
    }
    assert!(matches!(nuts().draws(usize::MAX).run(half_normal), Err(Error::TooLarge { .. })));
    assert!(matches!(nuts().starts(vec![vec![1.0, 1.0]]).run(half_normal), Err(Error::Length { .. })));
    assert!(matches!(
        nuts().starts(vec![vec![1.0], vec![-1.0]]).run(half_normal),
        Err(Error::NoStart { chain: 1, .. })
    ));
    assert!(matches!(nuts().run(|| scalar(|_| (0.0, f64::NAN))), Err(Error::NoStart { attempts: 100, .. })));
    assert!(nuts().run(|| autoregression(0, 0.0, unit)).is_err());
}

#[test]
fn improper_and_mistaken_densities_end_without_passing_for_converged() {
    let nuts = Nuts::default().draws(200).max_depth(6);
    let (flat, rising, wrong_sign) = (|_| (0.0, 0.0), |x| (x, 1.0), |x: f64| (-0.5 * x * x, x));
    for function in [flat, rising, wrong_sign] as [fn(f64) -> (f64, f64); 3] {
        let fit = nuts.run(|| scalar(function)).unwrap();
        assert!(!fit.warnings.is_empty() || summary(&fit, 0).rhat > 1.05);
    }
}
