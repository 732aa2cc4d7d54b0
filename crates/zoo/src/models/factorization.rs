//! Stick-breaking factorization of counts.
//!
//! A stick is broken into weights wₖ, each piece a Beta(1, γ) share of what is left, with γ ~ Gamma(1, 1). Row i and
//! column j have standard normal vectors, and the log mean of their cell is an intercept plus Σₖ wₖ a_ik b_jk. In the
//! basic model the stick has length 1 and counts are Poisson. In the adaptive model its length is learned, counts are
//! negative binomial, and a table also has row and column effects.

use std::sync::Arc;

use ndarray::{ArrayView2, ArrayView3, Axis};
use stickbreak_diagnostics::{Calibrated, Calibration};
use stickbreak_samplers::ChainRng;

use crate::data::counts::CountData;
use crate::data::layer::Layer;
use crate::density::counts::CountDensity;
use crate::density::{Definition, Density};
use crate::error::Error;
use crate::fit::Fit;
use crate::fit::parts::Question;
use crate::fit::predictor::Family;
use crate::gibbs::State;
use crate::gibbs::counts::lines::{AcceptanceRule, metropolis_rule};
use crate::gibbs::counts::pass::CountLines;
use crate::gibbs::counts::{Counts, Problem, start};
use crate::models::calibration::case::CalibrationCase;
use crate::models::calibration::design::Design;
use crate::models::estimator::Estimator;
use crate::models::member::Member;
use crate::run;
use crate::run::truncation::Truncation;
use crate::run::{Description, Model};
use crate::settings::{Settings, Variant};
use crate::signal::factors::Sides;
use crate::signal::record::detection_threshold;
use crate::signal::stick::{WeightPrior, Weighting};

/// The published model's truncation.
const BASIC_COMPONENTS: usize = 30;

/// Stick-breaking factorization of a table or a stack of counts.
pub type Factorization = Estimator<FactorizationOptions>;

/// The distribution of a count about its mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CountNoise {
    /// Its variance is its mean.
    Poisson,
    /// Its variance is μ + dispersion·μ², and the dispersion is learned.
    NegativeBinomial,
}

/// The settings that only a factorization has.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FactorizationOptions {
    /// Whether rows and columns have effects, which are not dimensions. By default, an adaptive table has them.
    pub effects: Option<bool>,
    /// By default, Poisson for the basic model and negative binomial for the adaptive one.
    pub noise: Option<CountNoise>,
    /// How the Gibbs kernel decides on moves of the lines and of the intercept, so that calibration can try others.
    #[doc(hidden)]
    pub acceptance: AcceptanceRule,
    /// Whether the Gibbs kernel's lines share one preconditioner whatever their number, as those of large tables do.
    pub(crate) shared_preconditioner: bool,
}

impl Default for FactorizationOptions {
    fn default() -> Self {
        Self { effects: None, noise: None, acceptance: metropolis_rule, shared_preconditioner: false }
    }
}

impl FactorizationOptions {
    pub(crate) fn is_overdispersed(&self, settings: &Settings) -> bool {
        self.noise.map_or(settings.variant == Variant::Adaptive, |noise| noise == CountNoise::NegativeBinomial)
    }

    pub(crate) fn has_effects(&self, settings: &Settings, is_stack: bool) -> bool {
        self.effects.unwrap_or(settings.variant == Variant::Adaptive && !is_stack)
    }
}

impl Factorization {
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
        run::gradient::definition(CountModel::new(data, &self.settings, &self.options)?, &self.settings)
    }
}

impl Member for FactorizationOptions {
    type Data = CountData;

    fn fit(model: &Factorization, data: &CountData) -> Result<Fit, Error> {
        run::fit(CountModel::new(data, &model.settings, &model.options)?, &model.settings)
    }

    fn calibrate(model: &Factorization, design: &Design, calibration: &Calibration) -> Result<Calibrated, Error> {
        crate::models::calibration::factorization::calibrate(model, design, calibration)
    }

    fn calibration_cases() -> Vec<CalibrationCase> {
        crate::models::calibration::factorization::cases()
    }
}

/// The model joined to its data.
pub(crate) struct CountModel<'a> {
    problem: Arc<Problem>,
    prior: WeightPrior,
    settings: &'a Settings,
    description: Description,
}

impl<'a> CountModel<'a> {
    pub(crate) fn new(data: &CountData, settings: &'a Settings, options: &FactorizationOptions) -> Result<Self, Error> {
        settings.validate()?;
        let (adaptive, is_stack) = (settings.variant == Variant::Adaptive, data.shape.images.is_some());
        let overdispersed = options.is_overdispersed(settings);
        if overdispersed && data.histogram.is_none() {
            return Err(Error::Setting(
                "learning the dispersion takes a histogram of the values; give one, or use --model basic".into(),
            ));
        }
        let (sums, observations) = data.cell_totals();
        let [rows, columns] =
            [1, 0].map(|axis| observations.sum_axis(Axis(axis)).iter().filter(|&&count| count > 0.0).count());
        if rows.min(columns) < 2 {
            return Err(Error::TooLittleData(format!(
                "factorize needs at least 2 rows and 2 columns with values, and the data have {rows} and {columns}"
            )));
        }
        if sums.iter().all(|&sum| sum == 0.0) {
            return Err(Error::TooLittleData(
                "factorize needs some counts above zero, and the data are all zeros".into(),
            ));
        }

        let with_effects = options.has_effects(settings, is_stack);
        let mut notes = Vec::new();
        let truncation = match settings.max_dimensions.unwrap_or(BASIC_COMPONENTS) {
            _ if adaptive => Truncation::adaptive(settings, rows.min(columns) - usize::from(with_effects), &mut notes),
            components if components < rows.min(columns) => Truncation::Cap(components),
            components => Truncation::Exactly(components),
        };
        let observed_mean = match is_stack {
            true => (&sums / &observations).into_iter().collect(),
            false => (sums.sum_axis(Axis(0)) / observations.sum_axis(Axis(0))).to_vec(),
        };
        let priors = settings.priors;
        let description = Description {
            question: if is_stack { Question::MeanImage } else { Question::CountTable },
            shape: data.shape,
            truncation,
            reported: None,
            threshold: detection_threshold(rows, columns, 0.0),
            cells: sums.len() * data.layers.len(),
            lines: sums.nrows() + sums.ncols(),
            family: Family::Counts { with_exposure: data.with_exposure },
            sample: data.sample.clone(),
            sample_exposure: data.sample_exposure.clone(),
            observed_mean,
            notes,
        };
        let problem = Problem {
            layers: data.layers.clone(),
            cells: Sides(
                [data.layers.clone(), data.layers.iter().map(Layer::transposed).collect()].map(CountLines::new),
            ),
            histogram: data.histogram.clone(),
            is_stack,
            overdispersed,
            with_effects,
            priors,
            rule: options.acceptance,
            shared_preconditioner: options.shared_preconditioner,
        };
        let weighting = if adaptive { Weighting::scaled_stick(&priors) } else { Weighting::Stick };
        let prior = WeightPrior { weighting, effect_scale: with_effects.then_some(priors.effect_scale) };
        Ok(Self { problem: Arc::new(problem), prior, settings, description })
    }
}

impl Model for CountModel<'_> {
    type Likelihood = Counts;

    fn description(&self) -> &Description {
        &self.description
    }

    fn density(&self, start: &State<Counts>) -> Box<dyn Density<Counts>> {
        Box::new(CountDensity::new(start))
    }

    fn start(&self, components: usize, rng: &mut ChainRng) -> Result<State<Counts>, Error> {
        start::start(&self.problem, self.prior, components, &self.settings.control, rng)
    }
}
