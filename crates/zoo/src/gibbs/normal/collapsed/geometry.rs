//! What sets the pace of a collapsed trajectory.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use crate::gibbs::normal::noise::Noise;
use crate::gibbs::normal::rows::RowPosterior;
use crate::linalg::{Eigen, eigen, inverse_root};
use crate::numeric::blend;
use crate::signal::factors::{Factors, Side};

/// A component at the hinge has this multiple of the least variance that can be detected.
pub(crate) const HINGE_STRENGTH: f64 = 4.0;

/// The stiffness of the posterior, as an average over the states of warm-up. One state's would be too low for others.
#[derive(Clone)]
pub(crate) struct Stiffness {
    /// The precision matrix of a row.
    precision: Array2<f64>,
    /// The Fisher information of one row about each log variance.
    noises: Array1<f64>,
}

/// The precision matrix of a row whose loadings are multiplied by `inflation`.
fn row_precision(factors: &Factors, noise: &Noise, inflation: f64) -> Array2<f64> {
    RowPosterior::new(factors.design(Side::Rows) * inflation, factors.offsets(Side::Rows), &noise.variances)
        .row_precision()
}

impl Stiffness {
    pub(crate) fn new(factors: &Factors, noise: &Noise) -> Self {
        let precision = row_precision(factors, noise, 1.0);
        Self { noises: 0.5 * (&precision.diag() * &ArrayView1::from(&noise.variances)).pow2(), precision }
    }

    /// Moves a share of the way to another.
    pub(crate) fn blend(&mut self, share: f64, other: Self) {
        blend(&mut self.precision, &other.precision, share);
        blend(&mut self.noises, &other.noises, share);
    }
}

/// The shape of the posterior, as judged in warm-up.
#[derive(Clone)]
pub(crate) struct Geometry {
    /// The precision matrix of a row.
    pub(crate) precision: Eigen,
    /// The masses of the noise of each column, the log shape and the log level; infinite for those held still.
    pub(crate) noise_masses: Array1<f64>,
    /// How many times wider the log variances range when the loadings follow them.
    pub(crate) ridge: f64,
    /// The log weight under which components move with the noise.
    pub(crate) hinge: f64,
}

impl Geometry {
    pub(crate) fn new(rows: usize, factors: &Factors, noise: &Noise, stiffness: &Stiffness) -> Self {
        let (rows, columns) = (rows as f64, noise.variances.len());
        let (mut noise_masses, mut ridge) = (Array1::from_elem(columns + 2, f64::INFINITY), 1.0);
        if let Some(pooling) = &noise.pooling {
            let (shape, variances) = (pooling.log_shape.exp(), &noise.variances);
            let masses = rows * &stiffness.noises + (1.0 + shape);
            // Loadings that are free to follow hide all that lies in the span of the detectable ones.
            let mut marginal = row_precision(factors, noise, 2.0 * (rows / columns as f64).powf(0.25));
            for ((i, j), entry) in marginal.indexed_iter_mut() {
                *entry = 0.5 * rows * *entry * *entry * variances[i] * variances[j] + if i == j { shape } else { 0.0 };
            }
            let variances = inverse_root(marginal).pow2().sum_axis(Axis(1));
            ridge = (variances.dot(&masses) / columns as f64).sqrt().max(1.0);
            noise_masses.slice_mut(s![..columns]).assign(&masses);
            noise_masses[columns] = columns as f64 + noise.priors.pooling_sd.powi(-2);
            noise_masses[columns + 1] = 2.0 * columns as f64 * shape + noise.priors.noise_level_sd.powi(-2);
        }
        let strength = HINGE_STRENGTH * (columns as f64 / rows).sqrt();
        let hinge = 0.5 * (strength / noise.precisions().iter().sum::<f64>()).ln();
        Self { precision: eigen(stiffness.precision.view()), noise_masses, ridge, hinge }
    }
}
