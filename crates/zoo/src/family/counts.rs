//! The families of `factorize`: the laws of a count given its linear predictor.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};
use stickbreak_samplers::ChainRng;

use crate::data::layer::Layer;
use crate::error::Error;
use crate::family::dropouts::keep_odds;
use crate::family::outliers::{Contamination, Outliers};
use crate::linalg::Real;

/// The observations that share one linear predictor.
#[derive(Clone, Copy)]
pub(crate) struct CountCell<T> {
    pub(crate) sum: T,
    /// How many they are. A gap has none.
    pub(crate) count: T,
    /// The linear predictor, with any exposure, and its exponential.
    pub(crate) log_mean: T,
    pub(crate) mean: T,
    pub(crate) dispersion: T,
    /// The odds against a dropout.
    pub(crate) keep_odds: T,
}

/// What every such family does. The generic functions are branch-free, for vector loops in either precision.
pub(crate) trait CountLaw: 'static {
    /// The part of a cell's log likelihood that depends on its linear predictor.
    fn term<T: Real>(cell: CountCell<T>) -> T;

    /// Its derivative by that.
    fn score<T: Real>(cell: CountCell<T>) -> T;

    /// Its negated second derivative, or something positive near it.
    fn curvature<T: Real>(cell: CountCell<T>) -> T;

    /// The mean of that.
    fn information<T: Real>(cell: CountCell<T>) -> T;

    /// The mean and the variance of one count, given its mean before any exposure.
    fn moments(mean: f64, exposure: f64, dispersion: f64, dropout: f64) -> [f64; 2];

    fn draw(mean: f64, exposure: f64, dispersion: f64, dropout: f64, rng: &mut ChainRng) -> f64;

    /// The mean at which a cell is likeliest.
    #[inline(always)]
    fn best_mean(sum: f64, _count: f64) -> f64 {
        sum
    }

    /// A table as this family stores it, from one in which each cell is one observation with an exposure.
    fn restate(layer: Layer) -> Result<Layer, Error> {
        Ok(layer)
    }

    /// The terms of a cell's log probability that hold its `count`, and neither its mean nor its dispersion.
    fn log_constant(_sum: f64, _count: f64) -> f64 {
        0.0
    }

    /// The log probability of one count. `term` is its [`term`](Self::term).
    fn log_chance(term: f64, cell: CountCell<f64>) -> f64;
}

/// A family of counts. A new one is registered here, and in [`with_law`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum CountFamily {
    Poisson,
    NegativeBinomial,
    /// The negative binomial with dropouts and strays.
    Contaminated,
    Binomial,
}

/// Evaluates an expression in which a name stands for a family's [`CountLaw`].
macro_rules! with_law {
    ($family:expr, $law:ident => $body:expr) => {{
        use $crate::family::counts::CountFamily;
        use $crate::family::{binomial, dropouts, negative_binomial, poisson};
        match $family {
            CountFamily::Poisson => {
                type $law = poisson::Poisson;
                $body
            }
            CountFamily::NegativeBinomial => {
                type $law = negative_binomial::NegativeBinomial;
                $body
            }
            CountFamily::Binomial => {
                type $law = binomial::Binomial;
                $body
            }
            CountFamily::Contaminated => {
                type $law = dropouts::WithDropouts;
                $body
            }
        }
    }};
}
pub(crate) use with_law;

/// The noise of every column of counts. Each list has one value for each column, or one for all.
#[derive(Debug, Clone)]
pub(crate) struct CountNoises {
    pub(crate) dispersions: Vec<f64>,
    pub(crate) keep_odds: Vec<f64>,
}

impl CountNoises {
    pub(crate) fn new(dispersions: Vec<f64>, outliers: Option<&Outliers>) -> Self {
        let odds = |all: &Outliers| {
            (0..all.end_shares.len()).map(|column| keep_odds(Contamination::of(Some(all), column))).collect()
        };
        Self { dispersions, keep_odds: outliers.map_or(vec![0.0], odds) }
    }
}

/// The entry of a list that has one for each column, or one for all.
#[inline(always)]
pub(crate) fn of_column(values: &[f64], column: usize) -> f64 {
    values[column.min(values.len() - 1)]
}

impl CountFamily {
    /// A table as this family stores it, from its counts with NaN in the gaps and any exposures of the same shape.
    pub(crate) fn layer(
        self,
        counts: ArrayView2<'_, f64>,
        exposure: Option<ArrayView2<'_, f64>>,
    ) -> Result<Layer, Error> {
        with_law!(self, Law => Law::restate(Layer::of_table(counts, exposure)))
    }
}
