//! Scalar helpers and the random draws that the kernels share.

use ndarray::Array2;
use rand::RngExt;
use rand_distr::{Distribution, Gamma};
use stickbreak_autodiff::kernels;
use stickbreak_model::distributions::random::exponential;
pub(crate) use stickbreak_model::distributions::random::normal;
use stickbreak_samplers::{ChainRng, fill_normal};

use crate::linalg::Rows;

pub(crate) const LN_2PI: f64 = 1.837_877_066_409_345_5;

pub(crate) fn sum_of_logs(mut values: Vec<f64>) -> f64 {
    kernels::ln_in_place(&mut values);
    kernels::sum(&values)
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    kernels::sum(values) / values.len() as f64
}

/// ln(eᵃ + eᵇ).
pub(crate) fn log_add(a: f64, b: f64) -> f64 {
    a.max(b) + (-(a - b).abs()).exp().ln_1p()
}

pub(crate) fn normals(shape: (usize, usize), rng: &mut ChainRng) -> Array2<f64> {
    let mut draws = Array2::zeros(shape);
    fill_normal(rng, draws.flat_mut());
    draws
}

/// A Gamma draw of rate 1; NaN for a shape that is not positive.
pub(crate) fn gamma(shape: f64, rng: &mut impl rand::Rng) -> f64 {
    Gamma::new(shape, 1.0).map_or(f64::NAN, |gamma| gamma.sample(rng))
}

/// A Dirichlet draw.
pub(crate) fn dirichlet<const N: usize>(shapes: [f64; N], rng: &mut ChainRng) -> [f64; N] {
    let draws = shapes.map(|shape| if shape > 0.0 { gamma(shape, rng).max(1e-100) } else { 0.0 });
    let total: f64 = draws.iter().sum();
    draws.map(|draw| draw / total)
}

pub(crate) fn chi_squared(freedom: usize, rng: &mut ChainRng) -> f64 {
    2.0 * gamma(freedom as f64 / 2.0, rng)
}

/// The Metropolis decision. A ratio of NaN is a refusal.
pub(crate) fn metropolis(log_ratio: f64, rng: &mut ChainRng) -> bool {
    log_ratio + exponential(rng) > 0.0
}

/// Decides on a proposal, from its log acceptance ratio and a uniform draw.
#[doc(hidden)]
pub type AcceptanceRule = fn(f64, f64) -> bool;

pub(crate) fn metropolis_rule(log_ratio: f64, uniform: f64) -> bool {
    uniform < 1.0 + log_ratio || uniform.ln() < log_ratio
}

/// The chance that [`metropolis`] accepts.
pub(crate) fn acceptance_chance(log_ratio: f64) -> f64 {
    if log_ratio.is_nan() { 0.0 } else { log_ratio.min(0.0).exp() }
}

/// Moves each value a share of the way to its counterpart.
pub(crate) fn blend<'a>(
    own: impl IntoIterator<Item = &'a mut f64>,
    other: impl IntoIterator<Item = &'a f64>,
    share: f64,
) {
    own.into_iter().zip(other).for_each(|(own, other)| *own += share * (other - *own));
}

/// One slice-sampling update of a scalar, stepping out by `width` and then shrinking (Neal 2003).
pub(crate) fn slice(start: f64, width: f64, mut log_density: impl FnMut(f64) -> f64, rng: &mut ChainRng) -> f64 {
    const MOST_STEPS: usize = 16;
    const MOST_SHRINKS: usize = 64;
    let level = log_density(start) - exponential(rng);
    let mut left = start - width * rng.random::<f64>();
    let mut right = left + width;
    let leftward = rng.random_range(0..MOST_STEPS);
    for (edge, step, steps) in [(&mut left, -width, leftward), (&mut right, width, MOST_STEPS - 1 - leftward)] {
        for _ in 0..steps {
            if log_density(*edge) > level { *edge += step } else { break }
        }
    }
    for _ in 0..MOST_SHRINKS {
        let point = left + (right - left) * rng.random::<f64>();
        if log_density(point) > level {
            return point;
        }
        *(if point < start { &mut left } else { &mut right }) = point;
    }
    start
}

/// Keeps an evenly spaced selection of a stream of unknown length: between half of `most` items and all of them.
#[derive(Debug, Clone)]
pub(crate) struct EvenSample<T> {
    pub(crate) items: Vec<T>,
    most: usize,
    stride: usize,
    seen: usize,
}

impl<T> EvenSample<T> {
    pub(crate) fn new(most: usize) -> Self {
        Self { items: Vec::new(), most: most.max(1), stride: 1, seen: 0 }
    }

    /// Offers the next item, which is made only if it is kept.
    pub(crate) fn offer(&mut self, make: impl FnOnce() -> T) {
        if self.seen.is_multiple_of(self.stride) && self.items.len() == self.most {
            self.items = std::mem::take(&mut self.items).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
        if self.seen.is_multiple_of(self.stride) {
            self.items.push(make());
        }
        self.seen += 1;
    }
}
