//! Major dimensions, rotated factors, the scale of scores, and the saved form that keeps them.

use std::sync::LazyLock;

use ndarray::{Array2, Axis};
use stickbreak_zoo::{BayesianPca, Fit, LoadError, Rotation};

use crate::data::*;

const TRAITS: usize = 3;
const ITEMS: usize = 18;
const LOADING: f64 = 0.7;
const CORRELATION: f64 = 0.4;

struct Questionnaire {
    traits: Array2<f64>,
    answers: Array2<f64>,
}

/// Item i measures trait i mod 3, and the first three are reversed. Small factors carry `minor` of the rest.
fn questionnaire(people: usize, minor: f64, seed: u64) -> Questionnaire {
    let rng = &mut rng(seed);
    let traits =
        normals((people, 1), rng) * CORRELATION.sqrt() + normals((people, TRAITS), rng) * (1.0 - CORRELATION).sqrt();
    let mut small = normals((12, ITEMS), rng) * Array2::from_shape_fn((12, 1), |(rank, _)| 0.9_f64.powi(rank as i32));
    small /= &small.pow2().sum_axis(Axis(0)).sqrt();
    let own =
        normals((people, 12), rng).dot(&small) * minor.sqrt() + normals((people, ITEMS), rng) * (1.0 - minor).sqrt();
    let loadings =
        Array2::from_shape_fn((TRAITS, ITEMS), |(own, item)| if item % TRAITS == own { loading(item) } else { 0.0 });
    Questionnaire { answers: traits.dot(&loadings) + own * (1.0 - LOADING * LOADING).sqrt(), traits }
}

fn loading(item: usize) -> f64 {
    if item < TRAITS { -LOADING } else { LOADING }
}

static CLEAN: LazyLock<Questionnaire> = LazyLock::new(|| questionnaire(600, 0.0, 1));
static CLEAN_FIT: LazyLock<Fit> = LazyLock::new(|| BayesianPca::new().fit(CLEAN.answers.view()).unwrap());

fn brief() -> BayesianPca {
    BayesianPca::new().chains(2).warmup(100).draws(50)
}

#[test]
fn minor_dimensions_are_detected_and_set_apart() {
    let fit = brief().fit(questionnaire(3000, 0.12, 2).answers.view()).unwrap();
    let dimension = fit.dimension();
    assert!(dimension.estimate > TRAITS + 1 && dimension.major.probabilities[TRAITS] > 0.9, "{fit}");
    assert_eq!((dimension.major.estimate, fit.factors().unwrap().count()), (TRAITS, TRAITS));
    assert_says(&fit.answer(), &["3 major dimensions, and", "minor ones"]);
    assert_eq!((CLEAN_FIT.dimension().major.estimate, CLEAN_FIT.advice()), (TRAITS, None));
}

#[test]
fn rotated_factors_recover_the_traits_within_their_intervals() {
    let factors = CLEAN_FIT.factors().unwrap();
    let homes: Vec<usize> = (0..ITEMS).map(|item| factors.home(item).unwrap()).collect();
    assert!((0..ITEMS).all(|item| homes[item] == homes[item % TRAITS]), "{homes:?}");
    let truth =
        Array2::from_shape_fn((ITEMS, TRAITS), |(item, own)| if homes[item] == own { loading(item) } else { 0.0 });
    assert_between(root_mean_square((&factors.loadings.mean - truth) / &factors.loadings.sd), 0.7, 1.35);
    assert_between(factors.correlations.mean[[0, 1]], CORRELATION - 0.12, CORRELATION + 0.12);
    let explained = factors.communalities.iter().sum::<f64>() / ITEMS as f64;
    assert_between(explained, 0.45, 0.53);
    assert_between(factors.variance_shares.iter().sum::<f64>() / explained, 0.999, 1.001);
    assert_between(CLEAN_FIT.components().variance_shares.iter().sum::<f64>() / explained, 0.97, 1.03);

    let scores = CLEAN_FIT.factor_scores(CLEAN_FIT.project(&CLEAN.answers).unwrap().mean.view()).unwrap();
    for (truth, &factor) in CLEAN.traits.columns().into_iter().zip(&homes) {
        // Six such items measure a trait with a reliability of about 0.86.
        assert_between(root_mean_square(&scores.column(factor) - &truth), 0.32, 0.43);
    }
}

#[test]
fn varimax_factors_are_uncorrelated_and_imposed_ones_have_no_probability() {
    let fit = brief().dimensions(2).rotation(Rotation::Varimax).fit(CLEAN.answers.view()).unwrap();
    let correlations = &fit.factors().unwrap().correlations.mean;
    assert!(root_mean_square(correlations - Array2::<f64>::eye(2)) < 1e-9);
    assert_says(&fit.answer(), &["You asked for 2 dimensions", "may have more"]);
    assert!(!fit.answer().concat().contains("Probabilities"), "{fit}");
}

#[test]
fn scores_are_as_large_as_their_dimensions_unless_whitened() {
    let whitened = REALS_FIT.clone().whitened();
    let [scaled, unit] = [&*REALS_FIT, &whitened].map(|fit| fit.project(&reals()).unwrap().mean);
    for dimension in 0..3 {
        let variance = REALS_FIT.quantity(&format!("variance[{}]", dimension + 1)).unwrap().mean;
        assert_between(scaled.column(dimension).var(0.0) / variance, 0.85, 1.1);
        assert_between(unit.column(dimension).var(0.0), 0.85, 1.1);
    }
    let factor_scores = REALS_FIT.factor_scores(scaled.view()).unwrap();
    assert!(root_mean_square(factor_scores - whitened.factor_scores(unit.view()).unwrap()) < 1e-12);
    assert!(REALS_FIT.factor_scores(reals().view()).is_err());
    assert!(brief().whiten(true).fit(reals().view()).unwrap().is_whitened());
}

#[test]
fn a_fit_with_an_empty_column_comes_back_from_its_bytes() {
    let mut table = with_gaps(reals().view(), 0.1, &mut rng(3));
    table.column_mut(4).fill(f64::NAN);
    let fit = brief().fit(table.view()).unwrap();
    let mut bytes = fit.to_bytes();
    let loaded = Fit::from_bytes(&bytes).unwrap();
    assert_eq!(loaded.to_bytes(), bytes);
    assert_eq!(loaded.project(&table).unwrap(), fit.project(&table).unwrap());
    assert_eq!(loaded.factors().unwrap().home(4), None);

    assert!(matches!(Fit::from_bytes(&bytes[..bytes.len() - 1]), Err(LoadError::Damaged(_))));
    bytes[16] = 9;
    assert_eq!(Fit::from_bytes(&bytes).unwrap_err(), LoadError::Newer(9));
}
