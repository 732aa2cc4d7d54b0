//! Data whose truth is known, and the fits that several tests share.

use std::sync::LazyLock;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use rand::RngExt;
use rand_distr::{Gamma, Poisson, StandardNormal};
use stickbreak_samplers::{ChainRng, chain_rng};
use stickbreak_zoo::{BayesianPca, Factorization, Fit};

pub(crate) const NOISE_SD: f64 = 0.5;
/// The rows of [`REALS`] and [`COUNTS`] that are fitted. The rest are new to the fit.
pub(crate) const FITTED_ROWS: usize = 200;

/// 20 columns of rank 3.
pub(crate) static REALS: LazyLock<Truth> = LazyLock::new(|| Truth::reals((1200, 20), 3, &mut rng(1)));
/// 60 columns, whose log mean is a row effect, a column effect and a pattern of rank 3.
pub(crate) static COUNTS: LazyLock<Truth> = LazyLock::new(|| Truth::counts((400, 60), 3, 0.0, &mut rng(2)));
pub(crate) static REALS_FIT: LazyLock<Fit> = LazyLock::new(|| pca(&reals(), 3));
pub(crate) static COUNTS_FIT: LazyLock<Fit> = LazyLock::new(|| factorize(&counts(), 3));

pub(crate) struct Truth {
    /// Rows x rank.
    pub(crate) scores: Array2<f64>,
    pub(crate) means: Array2<f64>,
    pub(crate) values: Array2<f64>,
}

impl Truth {
    /// Standard normal scores times standard normal loadings, plus noise.
    pub(crate) fn reals((rows, columns): (usize, usize), rank: usize, rng: &mut ChainRng) -> Self {
        let scores = normals((rows, rank), rng);
        let means = scores.dot(&normals((rank, columns), rng));
        Self { values: &means + normals((rows, columns), rng) * NOISE_SD, scores, means }
    }

    pub(crate) fn counts((rows, columns): (usize, usize), rank: usize, dispersion: f64, rng: &mut ChainRng) -> Self {
        let Self { scores, means: pattern, .. } = Self::reals((rows, columns), rank, rng);
        let effects = normals((rows, 1), rng) + normals((1, columns), rng);
        let means = (pattern * 0.25 + effects * 0.5 + 2.5).exp();
        Self { values: draw_counts(means.view(), dispersion, rng), scores, means }
    }
}

pub(crate) fn rng(seed: u64) -> ChainRng {
    chain_rng(seed, 0)
}

pub(crate) fn normals(shape: (usize, usize), rng: &mut ChainRng) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || rng.sample(StandardNormal))
}

/// Counts of variance mean + dispersion · mean².
pub(crate) fn draw_counts(means: ArrayView2<'_, f64>, dispersion: f64, rng: &mut ChainRng) -> Array2<f64> {
    let excess = (dispersion > 0.0).then(|| Gamma::new(dispersion.recip(), dispersion).unwrap());
    means.mapv(|mean| {
        let rate = mean * excess.map_or(1.0, |excess| rng.sample(excess));
        rng.sample(Poisson::new(rate).unwrap())
    })
}

pub(crate) fn reals() -> Array2<f64> {
    REALS.values.slice(s![..FITTED_ROWS, ..]).to_owned()
}

pub(crate) fn counts() -> Array2<f64> {
    COUNTS.values.slice(s![..FITTED_ROWS, ..]).to_owned()
}

pub(crate) fn with_gaps(values: ArrayView2<'_, f64>, share: f64, rng: &mut ChainRng) -> Array2<f64> {
    values.mapv(|value| if rng.random_bool(share) { f64::NAN } else { value })
}

/// Asserts that a fit converged or settled, on this dimension.
#[track_caller]
pub(crate) fn finding(dimension: usize, fit: Fit) -> Fit {
    assert!(fit.run().settled && fit.dimension().estimate == dimension, "wanted {dimension}, and got: {fit}");
    fit
}

#[track_caller]
pub(crate) fn pca(table: &Array2<f64>, dimension: usize) -> Fit {
    finding(dimension, BayesianPca::new().fit(table.view()).unwrap())
}

#[track_caller]
pub(crate) fn factorize(table: &Array2<f64>, dimension: usize) -> Fit {
    finding(dimension, Factorization::new().fit(table.view()).unwrap())
}

/// Asserts that one of the lines has all of these phrases.
#[track_caller]
pub(crate) fn assert_says(lines: &[String], phrases: &[&str]) {
    assert!(lines.iter().any(|line| phrases.iter().all(|phrase| line.contains(phrase))), "{phrases:?} in {lines:?}");
}

#[track_caller]
pub(crate) fn assert_between(value: f64, low: f64, high: f64) {
    assert!((low..=high).contains(&value), "{value} is not between {low} and {high}");
}

pub(crate) fn root_mean_square(values: impl IntoIterator<Item = f64>) -> f64 {
    let squares: Vec<f64> = values.into_iter().map(|value| value * value).collect();
    ArrayView1::from(&squares).mean().unwrap().sqrt()
}

pub(crate) fn centred(table: ArrayView2<'_, f64>) -> Array2<f64> {
    &table - table.mean_axis(Axis(0)).unwrap()
}

pub(crate) fn covariance(table: ArrayView2<'_, f64>) -> Array2<f64> {
    let centred = centred(table);
    centred.t().dot(&centred) / table.nrows() as f64
}
