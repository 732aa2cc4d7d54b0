//! The settings that every model shares.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stickbreak_samplers::Control;

use crate::error::Error;

const MOST_CHAINS: usize = 256;
const MOST_DRAWS: usize = 10_000_000;

/// Which form of a model to fit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    /// With the scale, the noise and the truncation learned from the data.
    #[default]
    Adaptive,
    /// The published model, exactly.
    Basic,
}

/// How to explore the posterior.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// The fastest exact method for the model and the data.
    #[default]
    Auto,
    /// The zoo's Gibbs kernel.
    Gibbs,
    /// The No-U-Turn sampler: exact, but slow unless the problem is small.
    Nuts,
    /// Mean-field variational inference: quick, and approximate.
    Advi,
}

/// How factors are turned to simple structure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rotation {
    /// Direct oblimin, which lets the factors correlate.
    #[default]
    Oblimin,
    /// Varimax, which keeps them uncorrelated.
    Varimax,
}

/// When a Gibbs run of an adaptive model stops, if its length is not given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    /// Once it has converged or, past an allowance of work, once the answer is known to a stated precision.
    #[default]
    Settled,
    /// Only once it has converged.
    Converged,
}

/// What a run would answer if it stopped now.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct AnswerSoFar {
    /// The most frequent number of dimensions.
    pub estimate: usize,
    /// Their mean.
    pub mean: f64,
    /// Its Monte Carlo error; `None` during warm-up.
    pub mean_mcse: Option<f64>,
}

/// A function to call, from a working thread, whenever a run has a new [`AnswerSoFar`]. By default there is none.
#[derive(Clone, Default)]
pub struct AnswerListener(Option<Arc<dyn Fn(AnswerSoFar) + Send + Sync>>);

impl AnswerListener {
    pub(crate) fn tell(&self, answer: AnswerSoFar) {
        self.0.iter().for_each(|listener| listener(answer));
    }
}

impl<F: Fn(AnswerSoFar) + Send + Sync + 'static> From<F> for AnswerListener {
    fn from(listener: F) -> Self {
        Self(Some(Arc::new(listener)))
    }
}

impl std::fmt::Debug for AnswerListener {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("AnswerListener").finish_non_exhaustive()
    }
}

/// The priors that are too wide to simulate from, so that calibration can narrow them. The defaults suit any data.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Priors {
    /// The sd of the intercept of counts, and of the standardised column means of adaptive PCA.
    pub intercept_sd: f64,
    /// The shape of the Gamma prior on the length of the stick.
    pub scale_shape: f64,
    /// The rate of that prior.
    pub scale_rate: f64,
    /// The half-normal scale of the sds of row and column effects.
    pub effect_scale: f64,
    /// The half-normal scale of the square root of the negative binomial's dispersion.
    pub dispersion_scale: f64,
    /// The mean of the logarithm of the Gamma shape that pools the columns' noise.
    pub pooling_mean: f64,
    /// Its sd.
    pub pooling_sd: f64,
    /// The sd of the log of the typical noise variance, about the columns' mean log variance times the learned
    /// power of their variance that the noise follows.
    pub noise_level_sd: f64,
    /// The half-Cauchy scale of the noise sd of basic PCA.
    pub noise_scale: f64,
}

impl Default for Priors {
    fn default() -> Self {
        Self {
            intercept_sd: 10.0,
            scale_shape: 0.5,
            scale_rate: 0.5,
            effect_scale: 2.0,
            dispersion_scale: 1.0,
            pooling_mean: 2.0,
            pooling_sd: 2.5,
            noise_level_sd: 10.0,
            noise_scale: 5.0,
        }
    }
}

/// How to run a fit. `None` leaves the choice to the data.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The form of the model.
    pub variant: Variant,
    /// The sampler.
    pub method: Method,
    /// Where the stick is cut. Left open, it comes from the data and grows when it binds.
    pub max_dimensions: Option<usize>,
    /// The number of chains.
    pub chains: usize,
    /// The number that a large table gets instead, if it may stop once settled. Most of such a run is warm-up.
    pub fewest_chains: usize,
    /// When chains stop by themselves.
    pub until: Until,
    /// The exact number of draws per chain. Left open, chains run as [`until`](Self::until) says.
    pub draws: Option<usize>,
    /// The exact number of warm-up steps per chain.
    pub warmup: Option<usize>,
    /// The steps from one kept draw to the next.
    pub thinning: usize,
    /// The most sweeps (Gibbs) or gradients (NUTS) per chain before a run gives up on converging.
    pub budget: Option<usize>,
    /// One seed gives the same draws on any number of threads.
    pub seed: u64,
    /// The adjustable priors.
    pub priors: Priors,
    /// How the factors are turned.
    pub rotation: Rotation,
    /// Whether scores have unit variance, rather than their dimension's size for their sd.
    pub whiten: bool,
    /// Progress and cancellation.
    pub control: Control,
    /// Who is told the answer so far.
    pub on_answer: AnswerListener,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variant: Variant::default(),
            method: Method::default(),
            max_dimensions: None,
            chains: 4,
            fewest_chains: 2,
            draws: None,
            warmup: None,
            thinning: 1,
            budget: None,
            seed: 1,
            priors: Priors::default(),
            rotation: Rotation::default(),
            whiten: false,
            control: Control::default(),
            until: Until::default(),
            on_answer: AnswerListener::default(),
        }
    }
}

impl Settings {
    /// Whether a run may end without having converged, once it has settled.
    pub(crate) fn may_settle(&self) -> bool {
        self.until == Until::Settled && self.variant == Variant::Adaptive
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let counts = [
            ("the number of chains", Some(self.chains.min(self.fewest_chains))),
            ("the number of draws", self.draws),
            ("the thinning", Some(self.thinning)),
            ("the budget", self.budget),
            ("the largest number of dimensions", self.max_dimensions),
        ];
        if let Some((name, _)) = counts.into_iter().find(|(_, count)| *count == Some(0)) {
            return Err(Error::Setting(format!("{name} must be at least 1")));
        }
        let priors = &self.priors;
        let positive = [
            priors.intercept_sd,
            priors.scale_shape,
            priors.scale_rate,
            priors.effect_scale,
            priors.dispersion_scale,
            priors.pooling_mean.exp(),
            priors.pooling_sd,
            priors.noise_level_sd,
            priors.noise_scale,
        ];
        if !positive.iter().all(|value| value.is_finite() && *value > 0.0) {
            return Err(Error::Setting("every scale, shape and rate of a prior must be positive and finite".into()));
        }
        Error::limit("the number of chains", self.chains, MOST_CHAINS)?;
        Error::limit("the number of draws", self.draws.unwrap_or(0).saturating_mul(self.chains), MOST_DRAWS)
    }
}
