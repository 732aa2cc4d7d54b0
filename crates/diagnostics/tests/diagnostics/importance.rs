use std::f64::consts::TAU;

use ndarray::{Array2, Array3};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use stickbreak_diagnostics::{Error, Loo, Psis, compare};

use crate::{assert_close, lines};

#[test]
fn smoothing_matches_arviz() {
    for case in lines(include_str!("reference/psis.csv")).chunks(3) {
        let psis = Psis::new(&case[0].1);
        psis.log_weights.iter().zip(&case[1].1).for_each(|(found, expected)| assert_close(*found, *expected, 1e-8));
        assert_close(psis.khat, case[2].1[0], 1e-8);
        assert_eq!(psis.is_reliable(), !["heavy", "short_offset"].contains(&case[0].0));
    }
}

#[test]
fn degenerate_ratios_have_no_tail_to_fit() {
    assert_eq!(Psis::new(&[3.0; 100]).khat, f64::NEG_INFINITY);
    let one_dominates: Vec<f64> = (0..100).map(|index| -1e4 * f64::from(index)).collect();
    for ratios in [&[][..], &[1.0, 2.0], &[f64::NAN; 100], &[f64::NEG_INFINITY; 100], &one_dominates] {
        assert_eq!(Psis::new(ratios).khat, f64::INFINITY);
    }
}

fn log_normal(value: f64, mean: f64, variance: f64) -> f64 {
    -0.5 * ((value - mean).powi(2) / variance + (TAU * variance).ln())
}

/// Exact draws for a normal of known variance with a flat prior on its mean.
fn fitted(data: &[f64], variance: f64) -> Loo {
    let (count, mut rng) = (data.len() as f64, ChaCha8Rng::seed_from_u64(4));
    let draw = || data.iter().sum::<f64>() / count + (variance / count).sqrt() * rng.sample::<f64, _>(StandardNormal);
    let means = Array2::from_shape_simple_fn((4, 2000), draw);
    let term =
        |(chain, draw, observation): (_, _, usize)| log_normal(data[observation], means[[chain, draw]], variance);
    Loo::new(Array3::from_shape_fn((4, 2000, data.len()), term).view()).unwrap()
}

fn data() -> Vec<f64> {
    (0..20).map(|index| 1.5 * f64::from(index * index).sin()).collect()
}

#[test]
fn loo_matches_refitting_without_each_observation() {
    let data = data();
    let loo = fitted(&data, 1.0);
    for (value, found) in data.iter().zip(&loo.pointwise) {
        assert_close(*found, log_normal(*value, (data.iter().sum::<f64>() - value) / 19.0, 20.0 / 19.0), 0.01);
    }
    assert!((loo.p_loo - 1.0).abs() < 0.3 && loo.unreliable().is_empty(), "{loo}");
}

#[test]
fn an_outlier_is_flagged() {
    let loo = fitted(&[data(), vec![40.0]].concat(), 1.0);
    assert_eq!(loo.unreliable(), [20]);
    assert!(loo.to_string().contains("1 of 21 observations"));
}

#[test]
fn comparison_ranks_and_stacks() {
    // Each model is certain of its densities. The mixture's score is 3 ln(1 + 3w) + 2 ln(4 - 3w), highest at 2/3.
    let certain = |densities: [f64; 5]| {
        Loo::of_independent(Array2::from_shape_fn((50, 5), |(_, at)| densities[at].ln()).view()).unwrap()
    };
    let (better, worse) = (certain([4.0, 4.0, 4.0, 1.0, 1.0]), certain([1.0, 1.0, 1.0, 4.0, 4.0]));
    let comparison = compare(&[("worse", &worse), ("better", &better)]).unwrap();
    let [first, second] = &comparison.0[..] else { panic!("two models went in") };
    assert_eq!((first.name.as_str(), first.difference, first.difference_se), ("better", 0.0, 0.0));
    assert_close(second.difference, 4_f64.ln(), 1e-12);
    assert_close(second.difference_se, 4_f64.ln() * 4.8_f64.sqrt(), 1e-12);
    assert_close(first.weight, 2.0 / 3.0, 1e-6);
    assert!(comparison.to_string().lines().nth(2).unwrap().starts_with("worse"));
    assert!(matches!(compare(&[("a", &better), ("b", &fitted(&data(), 1.0))]), Err(Error::ObservationCount { .. })));
}

#[test]
fn a_broken_log_likelihood_names_its_observation() {
    let mut values = Array2::zeros((50, 3));
    values[[7, 2]] = f64::NAN;
    assert_eq!(Loo::of_independent(values.view()), Err(Error::LogLikelihood { observation: 2 }));
    assert!(matches!(Loo::new(Array3::zeros((4, 0, 3)).view()), Err(Error::TooFew { .. })));
}
