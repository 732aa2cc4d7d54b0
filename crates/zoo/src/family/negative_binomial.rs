//! Counts of mean μ whose variance is μ + αμ², for a dispersion α.
//!
//! A cell with sum y over n observations adds y ln μ − (y + n/α) ln(1 + αμ), and terms in y and α alone.

use stickbreak_autodiff::kernels::{Lanes, dot, inline, vectorized};
use stickbreak_autodiff::special::{Stirling, digamma_difference};
use stickbreak_model::distributions::random;
use stickbreak_samplers::ChainRng;

use crate::data::histogram::Histogram;
use crate::family::counts::{CountCell, CountLaw};
use crate::linalg::Real;

/// Any nearer the Poisson limit, n/α could overflow in single precision.
pub(crate) const LEAST_DISPERSION: f64 = 1e-24;

pub(crate) struct NegativeBinomial;

/// ln(Γ(y + 1/α) αʸ / Γ(1/α)), given what Stirling's formula leaves out at 1/α.
#[inline(always)]
fn log_rising(value: f64, dispersion: f64, remainder: f64) -> f64 {
    let shifted = value + dispersion.recip();
    (shifted - 0.5) * inline::ln_1p(value * dispersion) - value + Stirling::at::<Lanes>(shifted).error - remainder
}

/// Replaces each count by the term of its log probability that holds both it and the dispersion, but not the mean.
pub(crate) fn log_risings(values: &mut [f64], dispersion: f64) {
    vectorized(
        #[inline(always)]
        || {
            let remainder = Stirling::at::<Lanes>(dispersion.recip()).error;
            for value in values {
                *value = log_rising(*value, dispersion, remainder);
            }
        },
    );
}

/// The terms of the log likelihood of these counts that do not involve their means.
pub(crate) fn log_normaliser(histogram: &Histogram, dispersion: f64) -> f64 {
    if dispersion == 0.0 {
        return -histogram.log_factorials;
    }
    let mut risings = histogram.values.clone();
    log_risings(&mut risings, dispersion);
    dot(&risings, &histogram.times) - histogram.log_factorials
}

impl NegativeBinomial {
    /// The derivative of a cell's term by the logarithm of the dispersion.
    #[inline(always)]
    pub(crate) fn term_by_log_dispersion(cell: CountCell<f64>) -> f64 {
        let excess = cell.dispersion * cell.mean;
        let share = excess / (1.0 + excess);
        cell.count * (inline::ln_1p(excess) - share) / cell.dispersion - cell.sum * share
    }

    /// That of one count's log probability.
    pub(crate) fn by_log_dispersion(cell: CountCell<f64>) -> f64 {
        let size = cell.dispersion.recip();
        Self::term_by_log_dispersion(cell) + cell.sum - size * digamma_difference(size, cell.sum)
    }
}

impl CountLaw for NegativeBinomial {
    #[inline(always)]
    fn term<T: Real>(cell: CountCell<T>) -> T {
        let log = (cell.dispersion * cell.mean).vector_ln_1p();
        cell.sum * (cell.log_mean - log) - cell.count * log / cell.dispersion
    }

    #[inline(always)]
    fn score<T: Real>(cell: CountCell<T>) -> T {
        (cell.sum - cell.count * cell.mean) / cell.dispersion.mul_add(cell.mean, T::one())
    }

    #[inline(always)]
    fn curvature<T: Real>(cell: CountCell<T>) -> T {
        let excess = cell.dispersion.mul_add(cell.mean, T::one());
        cell.dispersion.mul_add(cell.sum, cell.count) * cell.mean / (excess * excess)
    }

    #[inline(always)]
    fn information<T: Real>(cell: CountCell<T>) -> T {
        cell.count * cell.mean / cell.dispersion.mul_add(cell.mean, T::one())
    }

    fn moments(mean: f64, exposure: f64, dispersion: f64, _: f64) -> [f64; 2] {
        let mean = mean * exposure;
        [mean, mean * (1.0 + dispersion * mean)]
    }

    fn draw(mean: f64, exposure: f64, dispersion: f64, _: f64, rng: &mut ChainRng) -> f64 {
        random::negative_binomial(mean * exposure, dispersion.recip(), rng)
    }

    fn log_chance(term: f64, cell: CountCell<f64>) -> f64 {
        let mut rising = [cell.sum];
        log_risings(&mut rising, cell.dispersion);
        term + rising[0] - libm::lgamma(cell.sum + 1.0)
    }
}
