//! Counts whose variance is their mean.

use stickbreak_model::distributions::random;
use stickbreak_samplers::ChainRng;

use crate::family::counts::{CountCell, CountLaw};
use crate::linalg::Real;

pub(crate) struct Poisson;

impl CountLaw for Poisson {
    #[inline(always)]
    fn term<T: Real>(cell: CountCell<T>) -> T {
        cell.sum * cell.log_mean - cell.count * cell.mean
    }

    #[inline(always)]
    fn score<T: Real>(cell: CountCell<T>) -> T {
        cell.sum - cell.count * cell.mean
    }

    #[inline(always)]
    fn curvature<T: Real>(cell: CountCell<T>) -> T {
        cell.count * cell.mean
    }

    #[inline(always)]
    fn information<T: Real>(cell: CountCell<T>) -> T {
        cell.count * cell.mean
    }

    fn moments(mean: f64, exposure: f64, _: f64, _: f64) -> [f64; 2] {
        [mean * exposure; 2]
    }

    fn draw(mean: f64, exposure: f64, _: f64, _: f64, rng: &mut ChainRng) -> f64 {
        random::negative_binomial(mean * exposure, f64::INFINITY, rng)
    }

    fn log_chance(term: f64, cell: CountCell<f64>) -> f64 {
        term - libm::lgamma(cell.sum + 1.0)
    }
}
