//! Successes out of a known number of trials, whose log odds are the linear predictor.
//!
//! The trials are given as the exposure. A cell's `count` holds them, and its `mean` is the odds.

use ndarray::Array2;
use stickbreak_model::distributions::random;
use stickbreak_samplers::ChainRng;

use crate::data::layer::Layer;
use crate::error::Error;
use crate::family::counts::{CountCell, CountLaw};
use crate::linalg::Real;

pub(crate) struct Binomial;

impl CountLaw for Binomial {
    #[inline(always)]
    fn term<T: Real>(cell: CountCell<T>) -> T {
        cell.sum * cell.log_mean - cell.count * cell.mean.vector_ln_1p()
    }

    #[inline(always)]
    fn score<T: Real>(cell: CountCell<T>) -> T {
        cell.sum - cell.count * cell.mean / (T::one() + cell.mean)
    }

    #[inline(always)]
    fn curvature<T: Real>(cell: CountCell<T>) -> T {
        let failure = (T::one() + cell.mean).recip();
        cell.count * (cell.mean * failure) * failure
    }

    #[inline(always)]
    fn information<T: Real>(cell: CountCell<T>) -> T {
        Self::curvature(cell)
    }

    fn moments(odds: f64, trials: f64, _: f64, _: f64) -> [f64; 2] {
        let mean = trials / (1.0 + odds.recip());
        [mean, mean / (1.0 + odds)]
    }

    fn draw(odds: f64, trials: f64, _: f64, _: f64, rng: &mut ChainRng) -> f64 {
        random::binomial(trials, (1.0 + odds.recip()).recip(), rng)
    }

    #[inline(always)]
    fn best_mean(sum: f64, count: f64) -> f64 {
        sum / (count - sum).max(1e-9)
    }

    fn restate(layer: Layer) -> Result<Layer, Error> {
        let trials = &layer.counts() * &layer.log_exposures().exp();
        let is_wrong = |(cell, trials): &((usize, usize), &f64)| {
            (*trials - trials.round()).abs() > 1e-9 * *trials || layer.sums[*cell] > trials.round()
        };
        match trials.indexed_iter().find(is_wrong) {
            Some(((row, column), trials)) => Err(Error::Setting(format!(
                "row {}, column {} has {} successes of {} trials; give each row's whole number of trials as its exposure",
                row + 1,
                column + 1,
                layer.sums[[row, column]],
                *trials as f32
            ))),
            None => Ok(Layer::new(layer.sums, trials.round().view(), Array2::zeros((1, trials.ncols())).view())),
        }
    }

    fn log_constant(sum: f64, count: f64) -> f64 {
        libm::lgamma(count + 1.0) - libm::lgamma(count - sum + 1.0)
    }

    fn log_chance(term: f64, cell: CountCell<f64>) -> f64 {
        term + Self::log_constant(cell.sum, cell.count) - libm::lgamma(cell.sum + 1.0)
    }
}
