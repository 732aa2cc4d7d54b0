//! The laws of projecting and simulating.

use ndarray::{Array2, ArrayView2, Axis, s};
use stickbreak_zoo::Fit;

use crate::data::*;

/// The share of the variance of `truth` that no linear map of `scores` explains.
fn unexplained(scores: ArrayView2<'_, f64>, truth: ArrayView2<'_, f64>) -> f64 {
    let (mut scores, mut rest) = (centred(scores), centred(truth));
    let whole = rest.pow2().sum();
    for dimension in 0..scores.ncols() {
        let axis = scores.slice(s![.., dimension..=dimension]).to_owned();
        for table in [&mut scores, &mut rest] {
            *table -= &(axis.dot(&axis.t().dot(table)) / axis.pow2().sum());
        }
    }
    rest.pow2().sum() / whole
}

/// Hiding cells moves a score by as much as it adds to the score's variance: the law of total variance.
fn assert_uncertainty_grows_as_claimed(fit: &Fit, rows: ArrayView2<'_, f64>) {
    let [whole, part] = [0.0, 0.7].map(|share| fit.project(&with_gaps(rows, share, &mut rng(30))).unwrap());
    let (moved, added) = ((part.mean - whole.mean).pow2().sum(), (part.sd.pow2() - whole.sd.pow2()).sum());
    assert_between(moved / added, 0.75, 1.3);
}

#[test]
fn new_real_rows_get_their_true_scores_with_honest_uncertainty() {
    let new = s![FITTED_ROWS.., ..];
    let scores = REALS_FIT.project(REALS.values.slice(new)).unwrap();
    assert_between(unexplained(scores.mean.view(), REALS.scores.slice(new)), 0.0, 0.03);
    assert_uncertainty_grows_as_claimed(&REALS_FIT, REALS.values.slice(new));
}

#[test]
fn new_rows_of_counts_get_their_true_scores_with_honest_uncertainty() {
    let new = s![FITTED_ROWS.., ..];
    let scores = COUNTS_FIT.project(COUNTS.values.slice(new)).unwrap();
    assert_between(unexplained(scores.mean.view(), COUNTS.scores.slice(new)), 0.0, 0.05);
    assert_uncertainty_grows_as_claimed(&COUNTS_FIT, COUNTS.values.slice(new));
}

#[test]
fn the_scores_of_real_training_rows_rebuild_their_signal() {
    let scores = REALS_FIT.clone().whitened().project(&reals()).unwrap().mean;
    let rebuilt = scores.dot(&REALS_FIT.loadings().t()) + REALS_FIT.observed_mean();
    // Of the noise, 3 dimensions in 20 and 4 rows in 200 cannot be told from signal, which is 0.41 of its sd.
    assert_between(root_mean_square(rebuilt - REALS.means.slice(s![..FITTED_ROWS, ..])) / NOISE_SD, 0.35, 0.47);
}

#[test]
fn training_rows_of_counts_get_their_own_scores() {
    let (own, projected) = (COUNTS_FIT.scores().unwrap(), COUNTS_FIT.project(&counts()).unwrap());
    assert_between(root_mean_square((projected.mean - &own.mean) / &own.sd), 0.0, 0.3);
    assert_between((projected.sd / &own.sd).mean().unwrap(), 0.85, 1.15);
}

#[test]
fn a_row_is_scored_alike_whatever_rows_come_with_it() {
    let rows = with_gaps(REALS.values.slice(s![..300, ..]), 0.05, &mut rng(31));
    let (together, backwards) =
        (REALS_FIT.project(&rows).unwrap(), REALS_FIT.project(rows.slice(s![..;-2, ..])).unwrap());
    assert_between(root_mean_square(backwards.mean - together.mean.slice(s![..;-2, ..])), 0.0, 1e-9);
    assert_eq!(REALS_FIT.project(rows.slice(s![..0, ..])).unwrap().mean.dim(), (0, 3));
}

/// Asserts that two tables have the same column means and covariances, in units of the second's sds.
fn assert_same_moments(simulated: &Array2<f64>, data: &Array2<f64>, tolerance: f64) {
    let sds = data.std_axis(Axis(0), 0.0);
    let [simulated, data] = [simulated, data].map(|table| table / &sds);
    let shifts = simulated.mean_axis(Axis(0)).unwrap() - data.mean_axis(Axis(0)).unwrap();
    assert_between(root_mean_square(shifts), 0.0, tolerance);
    assert_between(root_mean_square(covariance(simulated.view()) - covariance(data.view())), 0.0, tolerance);
}

#[test]
fn simulated_real_rows_have_the_moments_and_the_dimension_of_the_data() {
    let simulated = REALS_FIT.simulate(20_000, 1).unwrap();
    assert_same_moments(&simulated, &reals(), 0.04);
    pca(&simulated.slice(s![..FITTED_ROWS, ..]).to_owned(), 3);
}

#[test]
fn simulated_counts_are_whole_and_have_the_moments_of_the_data() {
    let simulated = COUNTS_FIT.simulate(10_000, 1).unwrap();
    assert!(simulated.iter().all(|count| *count >= 0.0 && count.fract() == 0.0));
    assert_same_moments(&simulated.ln_1p(), &counts().ln_1p(), 0.08);
}

#[test]
fn the_seed_alone_fixes_a_simulation() {
    for fit in [&*REALS_FIT, &*COUNTS_FIT] {
        let [first, again, other] = [1, 1, 2].map(|seed| fit.simulate(300, seed).unwrap());
        assert!(first == again && first != other);
        assert_eq!(fit.simulate(0, 1).unwrap().dim(), (0, fit.shape().columns));
    }
}
