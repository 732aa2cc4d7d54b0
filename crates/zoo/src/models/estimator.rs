//! The builder that carries a model's settings.

use stickbreak_samplers::Control;

use crate::settings::{AnswerListener, Method, Priors, Rotation, Settings, Until, Variant};

/// A model with its settings. Use it through [`Factorization`](crate::Factorization) or
/// [`BayesianPca`](crate::BayesianPca).
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Estimator<Options> {
    /// The settings that every model has.
    pub settings: Settings,
    /// Those of this model.
    pub options: Options,
}

macro_rules! setters {
    ($($name:ident: $type:ty),* $(,)?) => {$(
        #[doc = concat!("Sets [`Settings::", stringify!($name), "`].")]
        pub fn $name(mut self, $name: $type) -> Self {
            self.settings.$name = $name.into();
            self
        }
    )*};
}

impl<Options: Default> Estimator<Options> {
    /// The adaptive model, with nothing to tune.
    pub fn new() -> Self {
        Self::default()
    }

    /// The published model.
    pub fn basic() -> Self {
        Self::default().variant(Variant::Basic)
    }

    /// Runs exactly this many chains, whatever the size of the data.
    pub fn chains(mut self, chains: usize) -> Self {
        (self.settings.chains, self.settings.fewest_chains) = (chains, chains);
        self
    }

    setters! {
        variant: Variant,
        method: Method,
        max_dimensions: usize,
        draws: usize,
        warmup: usize,
        thinning: usize,
        budget: usize,
        seed: u64,
        priors: Priors,
        rotation: Rotation,
        whiten: bool,
        control: Control,
        until: Until,
        on_answer: impl Into<AnswerListener>,
    }
}
