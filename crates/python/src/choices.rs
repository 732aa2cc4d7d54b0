//! An estimator's parameters, which Python has checked, as the zoo's settings.

use serde::Deserialize;
use stickbreak_zoo::{
    BayesianPca, Control, CountNoise, Estimator, Factorization, Method, RealNoise, Rotation, Until, Variant,
};

use crate::error::{Failure, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Choices {
    pub(crate) counts: bool,
    seed: u64,
    n_components: Option<usize>,
    max_components: Option<usize>,
    #[serde(default)]
    variant: Variant,
    #[serde(default)]
    method: Method,
    #[serde(default)]
    rotation: Rotation,
    #[serde(default)]
    whiten: bool,
    until: Option<Until>,
    chains: Option<usize>,
    draws: Option<usize>,
    warmup: Option<usize>,
    budget: Option<usize>,
    noise: Option<Noise>,
    effects: Option<bool>,
    ordered: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Noise {
    Gaussian,
    Poisson,
    NegativeBinomial,
}

impl Choices {
    pub(crate) fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(Failure::value)
    }

    fn estimator<Options: Default>(&self, control: &Control) -> Estimator<Options> {
        let mut estimator = self.chains.into_iter().fold(Estimator::new().seed(self.seed), Estimator::chains);
        let settings = &mut estimator.settings;
        (settings.variant, settings.method) = (self.variant, self.method);
        (settings.rotation, settings.whiten) = (self.rotation, self.whiten);
        (settings.draws, settings.warmup, settings.budget) = (self.draws, self.warmup, self.budget);
        settings.until = self.until.unwrap_or_default();
        settings.max_dimensions = self.max_components;
        settings.control = control.clone();
        estimator
    }

    pub(crate) fn pca(&self, control: &Control) -> BayesianPca {
        let mut model: BayesianPca = self.estimator(control);
        model.options.dimensions = self.n_components;
        model.options.ordered = self.ordered.unwrap_or(true);
        model.options.noise = if self.noise == Some(Noise::Gaussian) { RealNoise::Gaussian } else { RealNoise::Robust };
        model
    }

    pub(crate) fn factorization(&self, control: &Control) -> Factorization {
        let mut model: Factorization = self.estimator(control);
        model.options.dimensions = self.n_components;
        model.options.effects = self.effects;
        model.options.noise = self
            .noise
            .map(|noise| if noise == Noise::Poisson { CountNoise::Poisson } else { CountNoise::NegativeBinomial });
        model
    }
}
