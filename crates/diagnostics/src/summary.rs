//! The moments, quantiles and convergence figures of one quantity.

use ndarray::ArrayView2;

use crate::Mixing;
use crate::mixing::{Standardized, flatten, split_ess};
use crate::ranks::{NormalScores, sort};
use crate::split::{MIN_DRAWS, split};

/// Whether a quantity's draws move at all. Equality is exact, so tiny values are never mistaken for constant ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum Status {
    /// Every chain takes several values.
    Varying,
    /// Every draw is the same.
    Constant,
    /// The draws differ, but some chain holds one value throughout.
    StuckChain,
    /// Some draw is infinite or NaN, or there are no draws.
    NotFinite,
}

impl Status {
    /// `values` holds chains of `draws` end to end.
    pub(crate) fn of(values: &[f64], draws: usize) -> Self {
        let constant = |values: &[f64]| values.iter().all(|&value| value == values[0]);
        if values.is_empty() || !values.iter().all(|value| value.is_finite()) {
            Self::NotFinite
        } else if constant(values) {
            Self::Constant
        } else if draws > 1 && values.chunks_exact(draws).any(constant) {
            Self::StuckChain
        } else {
            Self::Varying
        }
    }

    pub(crate) fn varies(self) -> bool {
        matches!(self, Self::Varying | Self::StuckChain)
    }
}

/// What the draws say about one quantity. A figure that is undefined is NaN, which JSON holds as `null`.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Summary {
    /// The quantity's name.
    pub name: String,
    /// The mean of all draws.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "null_as_nan"))]
    pub mean: f64,
    /// Their standard deviation, with divisor n - 1.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "null_as_nan"))]
    pub sd: f64,
    /// The 5% quantile.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "null_as_nan"))]
    pub q05: f64,
    /// The median.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "null_as_nan"))]
    pub q50: f64,
    /// The 95% quantile.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "null_as_nan"))]
    pub q95: f64,
    /// The Monte Carlo standard error of the mean.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "null_as_nan"))]
    pub mcse_mean: f64,
    /// The Monte Carlo standard error of the standard deviation.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "null_as_nan"))]
    pub mcse_sd: f64,
    /// The rank-normalised split R-hat; see [`Mixing::rhat`].
    #[cfg_attr(feature = "serde", serde(deserialize_with = "null_as_nan"))]
    pub rhat: f64,
    /// The effective sample size for the centre of the distribution.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "null_as_nan"))]
    pub ess_bulk: f64,
    /// The smaller of the effective sample sizes of the 5% and 95% quantiles.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "null_as_nan"))]
    pub ess_tail: f64,
    /// Whether the quantity is constant or has a stuck chain.
    pub status: Status,
}

#[cfg(feature = "serde")]
fn null_as_nan<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(<Option<f64> as serde::Deserialize>::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

impl Summary {
    /// Summarises one quantity, given as chains x draws. For many, use [`Draws::summarize`](crate::Draws::summarize).
    pub fn new(name: &str, chains: ArrayView2<'_, f64>) -> Self {
        Summarizer::new(chains.nrows(), chains.ncols()).summarize(name, flatten(chains))
    }

    /// Every estimate at `value`, every error at `error`, and no convergence figures.
    fn without_spread(name: &str, status: Status, value: f64, error: f64) -> Self {
        Self {
            name: name.to_owned(),
            mean: value,
            sd: error,
            q05: value,
            q50: value,
            q95: value,
            mcse_mean: error,
            mcse_sd: error,
            rhat: f64::NAN,
            ess_bulk: f64::NAN,
            ess_tail: f64::NAN,
            status,
        }
    }
}

/// The linearly interpolated (type 7) quantile of values in ascending order, or NaN if there are none.
pub fn quantile(sorted: &[f64], probability: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN };
    let position = probability.clamp(0.0, 1.0) * last as f64;
    let (low, high) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    if low == high { low } else { low + position.fract() * (high - low) }
}

/// The median of values in any order, or NaN if there are none.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    quantile(&values, 0.5)
}

/// What the summaries of quantities of one shape share.
pub(crate) struct Summarizer {
    draws: usize,
    scores: NormalScores,
}

impl Summarizer {
    pub(crate) fn new(chains: usize, draws: usize) -> Self {
        Self { draws, scores: NormalScores::new(chains * (draws - draws % 2)) }
    }

    /// `values` holds the chains end to end.
    pub(crate) fn summarize(&self, name: &str, values: Vec<f64>) -> Summary {
        let draws = self.draws;
        let status = Status::of(&values, draws);
        if status == Status::Constant {
            return Summary::without_spread(name, status, values[0], 0.0);
        }
        let mut summary = Summary::without_spread(name, status, f64::NAN, f64::NAN);
        if status == Status::NotFinite {
            return summary;
        }
        let standardized = Standardized::new(&values);
        (summary.mean, summary.sd) = (standardized.mean, standardized.sd);
        let sorted = sort(&values);
        let ascending: Vec<f64> = sorted.iter().map(|draw| draw.value).collect();
        [summary.q05, summary.q50, summary.q95] = [0.05, 0.5, 0.95].map(|level| quantile(&ascending, level));
        if draws < MIN_DRAWS {
            return summary;
        }
        let sorted = if draws.is_multiple_of(2) { sorted } else { sort(&split(&values, draws)) };
        let Mixing { rhat, ess_bulk } = Mixing::of_sorted(&sorted, draws / 2, &self.scores);
        let ess_below = |bound: f64| {
            let indicators: Vec<f64> = values.iter().map(|&value| f64::from(value <= bound)).collect();
            split_ess(&indicators, draws)
        };
        Summary {
            mcse_mean: standardized.mcse_mean(draws),
            mcse_sd: standardized.mcse_sd(draws),
            rhat,
            ess_bulk,
            ess_tail: ess_below(summary.q05).min(ess_below(summary.q95)),
            ..summary
        }
    }
}
