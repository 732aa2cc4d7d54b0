//! What sets the pace of a collapsed trajectory.

use ndarray::{Array1, Array2, ArrayView1, s};

use crate::gibbs::normal::noise::Noise;
use crate::gibbs::normal::rows::RowPosterior;
use crate::linalg::{Eigen, eigen, inverse_root};
use crate::signal::factors::{Factors, Side};

/// A component at the hinge has this multiple of the least variance that can be detected.
pub(crate) const HINGE_STRENGTH: f64 = 4.0;

/// It is the many loadings that limit the step, so the few noise levels can be made this much lighter, and go further.
const NOISE_LIGHTNESS: f64 = 4.0;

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
    pub(crate) fn new(rows: usize, factors: &Factors, noise: &Noise) -> Self {
        let (rows, columns) = (rows as f64, noise.variances.len());
        let sds = ArrayView1::from(&noise.variances).mapv(f64::sqrt);
        let precision = |inflation: f64| {
            RowPosterior::new(factors.design(Side::Rows) * inflation, factors.offsets(Side::Rows), &noise.variances)
                .row_precision()
        };
        // The Fisher information about the log variances, of rows that have this precision matrix.
        let information = |precision: &Array2<f64>| {
            Array2::from_shape_fn((columns, columns), |(i, j)| {
                0.5 * rows * (precision[[i, j]] * sds[i] * sds[j]).powi(2)
            })
        };
        let given_loadings = precision(1.0);
        let (mut noise_masses, mut ridge) = (Array1::from_elem(columns + 2, f64::INFINITY), 1.0);
        if let Some(pooling) = &noise.pooling {
            let shape = pooling.log_shape.exp();
            let masses = &information(&given_loadings).diag() + (1.0 + shape);
            // Loadings that are free to follow hide all that lies in the span of the detectable ones.
            let marginal =
                information(&precision(2.0 * (rows / columns as f64).powf(0.25))) + Array2::<f64>::eye(columns) * shape;
            let variances = inverse_root(marginal).mapv(|entry| entry * entry).sum_axis(ndarray::Axis(1));
            ridge = (variances.dot(&masses) / columns as f64).sqrt().max(1.0);
            noise_masses.slice_mut(s![..columns]).assign(&(masses / NOISE_LIGHTNESS));
            noise_masses[columns] = columns as f64 + noise.priors.pooling_sd.powi(-2);
            noise_masses[columns + 1] = 2.0 * columns as f64 * shape + noise.priors.noise_level_sd.powi(-2);
        }
        let strength = HINGE_STRENGTH * (columns as f64 / rows).sqrt();
        let hinge = 0.5 * (strength / noise.precisions().iter().sum::<f64>()).ln();
        Self { precision: eigen(given_loadings.view()), noise_masses, ridge, hinge }
    }
}
