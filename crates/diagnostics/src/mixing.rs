//! The cheap checks on one quantity that a sampler makes between rounds.

use ndarray::ArrayView2;

use crate::Status;
use crate::ranks::{NormalScores, Placed, fold, sort};
use crate::split::{MIN_DRAWS, SplitChains, mean, split};

/// How well the chains of one quantity have mixed.
///
/// Both figures are NaN for a quantity that is constant or not finite, or has fewer than four draws a chain.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mixing {
    /// The larger of the rank-normalised split R-hats of the draws and of their distances from the median.
    pub rhat: f64,
    /// The effective sample size of the rank-normalised split chains.
    pub ess_bulk: f64,
}

impl Mixing {
    pub(crate) const UNDEFINED: Self = Self { rhat: f64::NAN, ess_bulk: f64::NAN };

    /// From the sorted draws of half-chains of `length`.
    pub(crate) fn of_sorted(sorted: &[Placed], length: usize, scores: &NormalScores) -> Self {
        let bulk = SplitChains::new(scores.of(sorted), length);
        let folded = SplitChains::new(scores.of(&fold(sorted)), length);
        Self { rhat: bulk.rhat().max(folded.rhat()), ess_bulk: bulk.ess() }
    }
}

/// R-hat and bulk ESS of one quantity, given as chains x draws.
pub fn mixing(chains: ArrayView2<'_, f64>) -> Mixing {
    let (values, draws) = (flatten(chains), chains.ncols());
    if draws < MIN_DRAWS || !Status::of(&values, draws).varies() {
        return Mixing::UNDEFINED;
    }
    let sorted = sort(&split(&values, draws));
    Mixing::of_sorted(&sorted, draws / 2, &NormalScores::new(sorted.len()))
}

/// The Monte Carlo standard error of the mean of one quantity, given as chains x draws.
///
/// It is 0 for a constant, and NaN for a quantity that is not finite or has fewer than four draws a chain.
pub fn mcse_mean(chains: ArrayView2<'_, f64>) -> f64 {
    let (values, draws) = (flatten(chains), chains.ncols());
    match Status::of(&values, draws) {
        _ if draws < MIN_DRAWS => f64::NAN,
        Status::NotFinite => f64::NAN,
        Status::Constant => 0.0,
        Status::Varying | Status::StuckChain => Standardized::new(&values).mcse_mean(draws),
    }
}

/// The effective sample size of the squared deviations from the mean, on which an estimate of the sd rests. Draws that
/// alternate about the mean raise the bulk ESS, but not this.
///
/// It is NaN where [`mixing`] is.
pub fn ess_squares(chains: ArrayView2<'_, f64>) -> f64 {
    let (values, draws) = (flatten(chains), chains.ncols());
    if draws < MIN_DRAWS || !Status::of(&values, draws).varies() {
        return f64::NAN;
    }
    split_ess(&Standardized::new(&values).squares(), draws)
}

pub(crate) fn flatten(chains: ArrayView2<'_, f64>) -> Vec<f64> {
    chains.as_standard_layout().into_owned().into_flat().to_vec()
}

/// The split ESS of chains of `draws` laid end to end, without rank normalisation.
pub(crate) fn split_ess(values: &[f64], draws: usize) -> f64 {
    SplitChains::new(split(values, draws), draws / 2).ess()
}

/// Draws less their mean, in units of the largest deviation, so that no power of them leaves the range of `f64`.
pub(crate) struct Standardized {
    pub(crate) mean: f64,
    pub(crate) sd: f64,
    unit: f64,
    deviations: Vec<f64>,
}

impl Standardized {
    /// `values` must be finite and not all equal.
    pub(crate) fn new(values: &[f64]) -> Self {
        let mean = mean(values);
        let unit = values.iter().fold(0.0, |largest: f64, value| largest.max((value - mean).abs()));
        let deviations: Vec<f64> = values.iter().map(|value| (value - mean) / unit).collect();
        let squares: f64 = deviations.iter().map(|deviation| deviation * deviation).sum();
        Self { mean, sd: unit * (squares / (values.len() - 1) as f64).sqrt(), unit, deviations }
    }

    pub(crate) fn mcse_mean(&self, draws: usize) -> f64 {
        self.sd / split_ess(&self.deviations, draws).sqrt()
    }

    fn squares(&self) -> Vec<f64> {
        self.deviations.iter().map(|deviation| deviation * deviation).collect()
    }

    /// By the delta method, from the error of the mean square.
    pub(crate) fn mcse_sd(&self, draws: usize) -> f64 {
        let squares = self.squares();
        let variance = mean(&squares);
        let spread = squares.iter().map(|square| (square - variance).powi(2)).sum::<f64>() / squares.len() as f64;
        self.unit * (spread / (4.0 * variance * split_ess(&squares, draws))).sqrt()
    }
}
