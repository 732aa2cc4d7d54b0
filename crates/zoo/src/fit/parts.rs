//! The plain records that make up a fit.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Zip};
use serde::{Deserialize, Serialize};

use crate::settings::{Method, Priors, Until, Variant};

/// The shares of the signal for which [`Dimension::for_share`] counts dimensions.
pub const SHARES: [f64; 4] = [0.8, 0.9, 0.95, 0.99];

/// What a fit's dimension is the dimension of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Question {
    /// The rank of the log mean image of a stack of counts.
    MeanImage,
    /// The rank of the log means of a table of counts, row and column effects aside.
    CountTable,
    /// The number of ways in which rows of real values, or images, differ.
    Variation,
}

impl Question {
    /// The command that answers it.
    pub fn command(self) -> &'static str {
        match self {
            Self::MeanImage | Self::CountTable => "factorize",
            Self::Variation => "pca",
        }
    }

    /// The quantity that holds the canonical size of each dimension, as `name[k]`.
    pub fn spectrum(self) -> &'static str {
        match self {
            Self::MeanImage | Self::CountTable => "singular_value",
            Self::Variation => "variance",
        }
    }
}

/// The posterior of the number of dimensions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dimension {
    /// The most probable number of detectable dimensions.
    pub estimate: usize,
    /// The probability of each number, from 0 to the largest that was drawn.
    pub probabilities: Vec<f64>,
    /// The Monte Carlo standard error of each probability.
    pub mcse: Vec<f64>,
    /// How many dimensions carry each of [`SHARES`] of the detectable signal.
    pub for_share: [usize; 4],
    /// The share carried by the first 1, 2, … `estimate` dimensions.
    pub cumulative_share: Vec<f64>,
    /// A dimension is detectable when its `strength[k]` is above this.
    pub threshold: f64,
    /// The Monte Carlo standard error of the posterior mean of the number. A format 1 fit has 0.
    #[serde(default)]
    pub mean_mcse: f64,
    /// How many of the detectable dimensions stand clear of the tail of minor ones.
    #[serde(default)]
    pub major: Major,
    /// The number of dimensions that was asked for. The data could then show no more, whatever they hold.
    #[serde(default)]
    pub imposed: Option<usize>,
}

impl Dimension {
    /// The posterior mean of the number of detectable dimensions.
    pub fn mean(&self) -> f64 {
        self.probabilities.iter().zip(0..).map(|(probability, count)| probability * f64::from(count)).sum()
    }

    /// One dimension's share of the detectable signal, counting from 0, unless it is not detectable.
    pub fn signal_share(&self, dimension: usize) -> Option<f64> {
        let through = self.cumulative_share.get(dimension)?;
        Some(through - dimension.checked_sub(1).map_or(0.0, |previous| self.cumulative_share[previous]))
    }
}

/// The posterior of the number of dimensions that are worth interpreting.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Major {
    /// The most probable number. It is never more than the detectable estimate.
    pub estimate: usize,
    /// The probability of each number, from 0 to the largest that was drawn.
    pub probabilities: Vec<f64>,
}

/// Posterior means and standard deviations, cell by cell.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The means.
    pub mean: Array2<f64>,
    /// The standard deviations.
    pub sd: Array2<f64>,
}

/// The dimensions in canonical form, strongest first: these scores x loadingsᵀ is the signal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Components {
    /// Columns x dimensions: what one sd of score adds, in the data's units for PCA and to the log mean for counts.
    pub loadings: Estimate,
    /// Rows x dimensions, of unit mean square, for counts. PCA does not keep its rows: score them with
    /// [`Fit::project`](crate::Fit::project).
    pub scores: Option<Estimate>,
    /// Consecutive runs of dimensions. Within one, strengths overlap and only the span is determined.
    pub groups: Vec<Range<usize>>,
    /// The sd of the signal along each dimension, on the model's scale. Empty in a fit of format 1.
    #[serde(default)]
    pub sizes: Vec<f64>,
    /// Each dimension's share of the total variance, noise included. Empty for a mean image, and in format 1.
    #[serde(default)]
    pub variance_shares: Vec<f64>,
}

/// How variational inference went.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Approximation {
    /// The optimiser's verdict.
    pub converged: bool,
    /// The evidence lower bound with every normalising constant, where the data allow them.
    pub elbo: Option<f64>,
    /// Its Monte Carlo standard error.
    pub elbo_mcse: f64,
    /// The step and the bound as the optimiser went.
    pub elbo_curve: Vec<(usize, f64)>,
    /// The Pareto shape of the importance ratios. Above 0.7, the approximation is not to be trusted in detail.
    pub pareto_k: f64,
}

/// How a fit was run, and how that went.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The form of the model.
    pub variant: Variant,
    /// The sampler; never [`Method::Auto`].
    pub method: Method,
    /// What the run was to reach.
    #[serde(default)]
    pub until: Until,
    /// The seed.
    pub seed: u64,
    /// The adjustable priors.
    pub priors: Priors,
    /// The number of components at which the stick was cut.
    pub truncation: usize,
    /// The warm-up steps of each chain.
    pub warmup: usize,
    /// The steps of each chain after warm-up, kept or not.
    pub steps: usize,
    /// Whether the chains, or the optimiser, converged.
    pub converged: bool,
    /// Whether the chains show no trend, agree, and give the answer to the stated precision. Converged chains have.
    #[serde(default)]
    pub settled: bool,
    /// Whether the run was cancelled, and holds only the draws that were finished.
    pub partial: bool,
    /// Present for variational inference.
    pub approximation: Option<Approximation>,
    /// The time spent sampling, warm-up included.
    pub sampling_seconds: f64,
    /// The time spent on the canonical form, the predictive check and the summaries.
    pub summarising_seconds: f64,
}

/// Running means and variances of matrices, by Welford's update.
#[derive(Default)]
pub(crate) struct Moments {
    count: f64,
    mean: Array2<f64>,
    squares: Array2<f64>,
}

impl Moments {
    pub(crate) fn add(&mut self, draw: ArrayView2<'_, f64>) {
        if self.count == 0.0 {
            (self.mean, self.squares) = (Array2::zeros(draw.dim()), Array2::zeros(draw.dim()));
        }
        self.count += 1.0;
        let share = self.count.recip();
        Zip::from(&mut self.mean).and(&mut self.squares).and(draw).for_each(|mean, squares, value| {
            let surprise = value - *mean;
            *mean += share * surprise;
            *squares += surprise * (value - *mean);
        });
    }

    pub(crate) fn finish(self) -> Estimate {
        let freedom = (self.count - 1.0).max(1.0);
        Estimate { mean: self.mean, sd: self.squares.mapv_into(|squares| (squares / freedom).sqrt()) }
    }
}
