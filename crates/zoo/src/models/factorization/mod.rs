//! Stick-breaking factorization of counts.
//!
//! A stick is broken into weights wₖ, each piece a Beta(1, γ) share of what is left, with γ ~ Gamma(1, 1). Row i and
//! column j have standard normal vectors, and the log mean of their cell is an intercept plus Σₖ wₖ a_ik b_jk. In the
//! basic model the stick has length 1 and counts are Poisson. In the adaptive model its length is learned, counts are
//! negative binomial, and a table also has row and column effects, any covariates, a dispersion for each column,
//! dropouts and strays.

pub(crate) mod joined;
mod scout;

use ndarray::{ArrayView2, ArrayView3};
use stickbreak_diagnostics::{Calibrated, Calibration};

use crate::data::counts::CountData;
use crate::density::Definition;
use crate::error::Error;
use crate::family::counts::CountFamily;
use crate::fit::Fit;
use crate::models::calibration::case::CalibrationCase;
use crate::models::calibration::design::Design;
use crate::models::estimator::Estimator;
use crate::models::factorization::joined::CountModel;
use crate::models::member::Member;
use crate::numeric::{AcceptanceRule, metropolis_rule};
use crate::run;
use crate::settings::{Settings, Variant};

/// Stick-breaking factorization of a table or a stack of counts.
pub type Factorization = Estimator<FactorizationOptions>;

/// The distribution of a count about its mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CountNoise {
    /// Its variance is its mean.
    Poisson,
    /// Its variance is μ + dispersion·μ², and the dispersion is learned. In a table under the adaptive model, each
    /// column has its own, and there are dropouts and strays.
    NegativeBinomial,
    /// It counts successes among trials, whose number is its exposure, and the signal is their log odds. For tables.
    Binomial,
}

/// The settings that only a factorization has.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FactorizationOptions {
    /// Exactly this many components.
    pub dimensions: Option<usize>,
    /// Whether rows and columns have effects, which are not dimensions. By default, an adaptive table has them.
    pub effects: Option<bool>,
    /// By default, Poisson for the basic model and negative binomial for the adaptive one.
    pub noise: Option<CountNoise>,
    /// How the Gibbs kernel decides on moves of the lines and of the intercept, so that calibration can try others.
    #[doc(hidden)]
    pub acceptance: AcceptanceRule,
    /// The same for the move of the vectors' lengths, which every model shares.
    #[doc(hidden)]
    pub length_acceptance: Option<AcceptanceRule>,
    /// Whether the Gibbs kernel's lines share one preconditioner whatever their number, as those of large tables do.
    pub(crate) shared_preconditioner: bool,
}

impl Default for FactorizationOptions {
    fn default() -> Self {
        Self {
            dimensions: None,
            effects: None,
            noise: None,
            acceptance: metropolis_rule,
            length_acceptance: None,
            shared_preconditioner: false,
        }
    }
}

impl FactorizationOptions {
    pub(crate) fn family(&self, settings: &Settings, is_stack: bool) -> CountFamily {
        let adaptive = settings.variant == Variant::Adaptive;
        match self.noise.unwrap_or(if adaptive { CountNoise::NegativeBinomial } else { CountNoise::Poisson }) {
            CountNoise::Poisson => CountFamily::Poisson,
            CountNoise::Binomial => CountFamily::Binomial,
            // A stack keeps only each pixel's sum, in which no one count can be told from the others.
            CountNoise::NegativeBinomial if adaptive && !is_stack => CountFamily::Contaminated,
            CountNoise::NegativeBinomial => CountFamily::NegativeBinomial,
        }
    }

    pub(crate) fn has_effects(&self, settings: &Settings, is_stack: bool) -> bool {
        self.effects.unwrap_or(settings.variant == Variant::Adaptive && !is_stack)
    }
}

impl Factorization {
    /// Sets [`FactorizationOptions::dimensions`].
    pub fn dimensions(mut self, dimensions: usize) -> Self {
        self.options.dimensions = Some(dimensions);
        self
    }

    /// Sets [`FactorizationOptions::effects`].
    pub fn effects(mut self, effects: bool) -> Self {
        self.options.effects = Some(effects);
        self
    }

    /// Sets [`FactorizationOptions::noise`].
    pub fn noise(mut self, noise: CountNoise) -> Self {
        self.options.noise = Some(noise);
        self
    }

    /// Fits one table of counts, with NaN in its gaps.
    pub fn fit(&self, table: ArrayView2<'_, f64>) -> Result<Fit, Error> {
        self.fit_data(&CountData::table(table, None)?)
    }

    /// Fits a stack of images x rows x columns, with NaN in its gaps.
    pub fn fit_stack(&self, images: ArrayView3<'_, f64>) -> Result<Fit, Error> {
        self.fit_data(&CountData::stack(images)?)
    }

    /// The model of these counts on the tape, cut where a fit would first cut it.
    pub fn definition(&self, data: &CountData) -> Result<Definition, Error> {
        run::gradient::definition(
            CountModel::new(data, &self.settings, &self.options)?.scouted(&self.settings)?,
            &self.settings,
        )
    }
}

impl Member for FactorizationOptions {
    type Data = CountData;

    fn fit(model: &Factorization, data: &CountData) -> Result<Fit, Error> {
        let build = || CountModel::new(data, &model.settings, &model.options)?.scouted(&model.settings);
        run::fit(build, &model.settings, std::time::Instant::now())
    }

    fn calibrate(model: &Factorization, design: &Design, calibration: &Calibration) -> Result<Calibrated, Error> {
        crate::models::calibration::factorization::calibrate(model, design, calibration)
    }

    fn calibration_cases() -> Vec<CalibrationCase> {
        crate::models::calibration::factorization::cases()
    }
}
