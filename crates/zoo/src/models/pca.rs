//! Bayesian PCA.
//!
//! Each row has standard normal scores z, and its value in column d is μ_d + Σₖ wₖ zₖ b_dk plus noise of sd σ_d, with
//! standard normal b. In the basic model every weight w is 1, μ is 0, and one σ has a half-Cauchy prior. In the
//! adaptive model the columns are standardised, the weights are the pieces of a stick of learned length, and the
//! σ_d are pooled, in the data's units or as shares of their columns, as far as the data allow.

use std::sync::Arc;

use ndarray::{ArrayView1, ArrayView2, s};
use stickbreak_diagnostics::{Calibrated, Calibration};
use stickbreak_samplers::ChainRng;

use crate::data::prepared::{Preparation, PreparedTable};
use crate::data::reals::RealData;
use crate::density::normal::PcaDensity;
use crate::density::normal::eigenbasis::Eigenbasis;
use crate::density::{Definition, Density};
use crate::error::Error;
use crate::fit::Fit;
use crate::fit::parts::Question;
use crate::fit::predictor::Family;
use crate::gibbs::State;
use crate::gibbs::normal::noise::{Noise, Pooling};
use crate::gibbs::normal::{Gaussian, inequality};
use crate::models::calibration::case::CalibrationCase;
use crate::models::calibration::design::Design;
use crate::models::estimator::Estimator;
use crate::models::member::Member;
use crate::numeric::normals;
use crate::run;
use crate::run::truncation::Truncation;
use crate::run::{Description, Model};
use crate::settings::{Method, Settings, Variant};
use crate::signal::factors::{Factors, Side, Sides};
use crate::signal::record::{Snapshot, detection_threshold};
use crate::signal::stick::{WeightPrior, Weighting};

/// The sd along a direction that the data lack. Standardised columns have 1, so this is as good as flat.
const LOST_SD: f64 = 30.0;
/// Alternating draws from a random start, which act as subspace iteration.
const START_SWEEPS: usize = 16;
/// In the eigenbasis NUTS gives more effective draws a second than Gibbs, until its warm-up costs more than that saves.
const MOST_LOADINGS_FOR_NUTS: usize = 600;

/// Bayesian PCA of real values, with gaps allowed.
pub type BayesianPca = Estimator<PcaOptions>;

/// The settings that only PCA has.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PcaOptions {
    /// Exactly this many components. The basic model needs it.
    pub dimensions: Option<usize>,
    /// Whether the adaptive model standardises columns, sets some aside and looks for dependences.
    pub standardise: bool,
}

impl Default for PcaOptions {
    fn default() -> Self {
        Self { dimensions: None, standardise: true }
    }
}

impl BayesianPca {
    /// Sets [`PcaOptions::dimensions`].
    pub fn dimensions(mut self, dimensions: usize) -> Self {
        self.options.dimensions = Some(dimensions);
        self
    }

    /// Sets [`PcaOptions::standardise`].
    pub fn standardise(mut self, standardise: bool) -> Self {
        self.options.standardise = standardise;
        self
    }

    /// Fits a table of rows x columns, with NaN in its gaps.
    pub fn fit(&self, table: ArrayView2<'_, f64>) -> Result<Fit, Error> {
        let mut data = RealData::new(table.ncols())?;
        data.push(table)?;
        self.fit_data(&data)
    }

    /// The model of these data on the tape, with the scores integrated out, cut where a fit would first cut it.
    pub fn definition(&self, data: &RealData) -> Result<Definition, Error> {
        run::gradient::definition(Pca::new(data, &self.settings, &self.options)?, &self.settings)
    }
}

impl Member for PcaOptions {
    type Data = RealData;

    fn fit(model: &BayesianPca, data: &RealData) -> Result<Fit, Error> {
        run::fit(Pca::new(data, &model.settings, &model.options)?, &model.settings)
    }

    fn calibrate(model: &BayesianPca, design: &Design, calibration: &Calibration) -> Result<Calibrated, Error> {
        crate::models::calibration::pca::calibrate(model, design, calibration)
    }

    fn calibration_cases() -> Vec<CalibrationCase> {
        crate::models::calibration::pca::cases()
    }
}

/// The model joined to its data.
pub(crate) struct Pca<'a> {
    table: Arc<PreparedTable>,
    settings: &'a Settings,
    description: Description,
    /// The data, while a pilot may yet find that their rows differ in noise.
    unexamined: Option<&'a RealData>,
}

impl<'a> Pca<'a> {
    pub(crate) fn new(data: &'a RealData, settings: &'a Settings, options: &PcaOptions) -> Result<Self, Error> {
        settings.validate()?;
        let (adaptive, mut notes) = (settings.variant == Variant::Adaptive, Vec::new());
        let preparation =
            if adaptive && options.standardise { Preparation::Standardised } else { Preparation::AsGiven };
        let (table, observed_mean) = PreparedTable::new(data, preparation, None, &mut notes)?;
        let most = table.rows().min(table.rank());
        let truncation = match (options.dimensions, settings.max_dimensions) {
            (Some(_), Some(_)) => return Err(Error::Setting("give --dimensions or --max-dimensions, not both".into())),
            (Some(dimensions), None) if (1..=most).contains(&dimensions) => Truncation::Exactly(dimensions),
            (Some(dimensions), None) => {
                return Err(Error::Setting(format!("these data allow 1 to {most} dimensions, not {dimensions}")));
            }
            (None, _) if adaptive => Truncation::adaptive(settings, most - 1, &mut notes),
            (None, _) => {
                return Err(Error::Setting("basic PCA needs its number of components: give --dimensions".into()));
            }
        };
        let description = Description {
            question: Question::Variation,
            shape: data.shape(),
            truncation,
            reported: options.dimensions,
            threshold: detection_threshold(table.rows(), table.rank(), 0.0),
            cells: table.complete.values.len() + table.partial.len_of_cells(),
            lines: table.complete.values.nrows() + table.partial.len() + table.columns(),
            family: Family::Real(table.map.clone()),
            sample: data.sample(),
            sample_exposure: None,
            observed_mean,
            notes,
        };
        Ok(Self {
            table: Arc::new(table),
            settings,
            description,
            unexamined: (preparation == Preparation::Standardised).then_some(data),
        })
    }

    fn has_eigenbasis_form(&self) -> bool {
        self.settings.variant == Variant::Basic && self.table.partial.len() == 0 && self.table.complete.is_reduced()
    }

    /// A state of the right shape, with random vectors and all of the data's variance taken for noise.
    fn blank(&self, components: usize, rng: &mut ChainRng) -> State<Gaussian> {
        let (table, priors) = (&self.table, self.settings.priors);
        let adaptive = self.settings.variant == Variant::Adaptive;
        let units: Vec<f64> = table.map.originals().into_iter().map(|column| table.map.columns[column].unit).collect();
        let pooling = adaptive.then(|| Pooling::new(&units, 0.0, table.mean_square.ln()));
        let noise = Noise { variances: vec![table.mean_square; table.columns()], pooling, priors };
        let likelihood = Gaussian::new(table.clone(), noise, components);

        let (lost, means) = (table.lost_directions(), usize::from(adaptive));
        let (free, ones) = (means..means + components, likelihood.ones(components + lost.nrows()));
        let log_weight = if adaptive { 0.5 * (table.mean_square / components as f64).ln() } else { 0.0 };
        let runs = [(priors.intercept_sd.ln(), means), (log_weight, components), (LOST_SD.ln(), lost.nrows())];
        let log_weights: Vec<f64> =
            runs.into_iter().flat_map(|(value, count)| std::iter::repeat_n(value, count)).collect();
        let mut vectors = Sides([ones.len(), table.columns()].map(|lines| normals((log_weights.len(), lines), rng)));
        if !adaptive {
            // Tiny data make tiny loadings, since with weights of 1 nothing else can set the size of the signal.
            vectors[Side::Columns] *= table.mean_square.sqrt().min(1.0);
        }
        vectors[Side::Rows].slice_mut(s![..means, ..]).assign(&ArrayView1::from(&ones));
        vectors[Side::Columns].slice_mut(s![..means, ..]).fill(0.0);
        vectors[Side::Columns].slice_mut(s![free.end.., ..]).assign(&lost);
        let factors =
            Factors { vectors, lines: Sides([table.rows(), table.columns()]), log_weights, free, concentration: 1.0 };
        let weighting = if adaptive { Weighting::scaled_stick(&priors) } else { Weighting::Equal };
        State { factors, prior: WeightPrior { weighting, effect_scale: None }, likelihood }
    }
}

impl Model for Pca<'_> {
    type Likelihood = Gaussian;

    fn description(&self) -> &Description {
        &self.description
    }

    fn density(&self, start: &State<Gaussian>) -> Box<dyn Density<Gaussian>> {
        if self.has_eigenbasis_form() { Box::new(Eigenbasis::new(start)) } else { Box::new(PcaDensity::new(start)) }
    }

    fn wants_pilot(&self) -> bool {
        self.unexamined.is_some()
    }

    fn learn_from_pilot(
        &mut self,
        pilot: &Snapshot,
        dimensions: Option<usize>,
        rng: &mut ChainRng,
    ) -> Result<bool, Error> {
        let Self { table, description, unexamined, .. } = self;
        let Some(data) = *unexamined else { return Ok(false) };
        // In a wide table, a run with room for it takes each noisy row for a dimension, and leaves nothing to see.
        let is_wide = 2 * table.rows() <= table.rank() && data.whole_rows().is_some();
        let Some(dimensions) = dimensions.or(is_wide.then_some(pilot.pattern.nrows())) else { return Ok(false) };
        let inequality = inequality::of_rows(&table.map, description.sample.view(), &pilot.model, dimensions, rng);
        if inequality == 0.0 {
            return Ok(false);
        }
        *unexamined = None;
        // A row's noise can be told from its signal only if about half of its cells are left over. The count so far
        // is too high, by the dimensions that noisy rows pass for.
        let rows = (is_wide || 3 * dimensions <= 2 * table.rank()).then(|| data.whole_rows()).flatten();
        let factors = rows.map(|rows| inequality::row_factors(&table.map, rows, &pilot.model.noise, rng));
        let factors = factors.filter(|factors| factors.iter().all(|factor| factor.is_finite()));
        let (is_evened, raised) = (factors.is_some(), detection_threshold(table.rows(), table.rank(), inequality));
        let remedy = if is_evened {
            *table = Arc::new(PreparedTable::new(data, Preparation::Standardised, factors, &mut Vec::new())?.0);
            "they were given less weight".into()
        } else {
            let rise = raised / std::mem::replace(&mut description.threshold, raised) - 1.0;
            format!("the detection line was raised by {:.0}%", 100.0 * rise)
        };
        description
            .notes
            .push(format!("Some rows are noisier than others, which can pass for dimensions, so {remedy}."));
        Ok(is_evened)
    }

    fn fastest_method(&self) -> Method {
        let loadings = self.description.truncation.most() * self.table.columns();
        if self.has_eigenbasis_form() && loadings <= MOST_LOADINGS_FOR_NUTS { Method::Nuts } else { Method::Gibbs }
    }

    fn start(&self, components: usize, rng: &mut ChainRng) -> Result<State<Gaussian>, Error> {
        let mut state = self.blank(components, rng);
        let State { factors, likelihood, prior } = &mut state;
        for sweep in 0..START_SWEEPS {
            self.settings.control.check()?;
            likelihood.draw_rows(factors, 0.0, rng);
            // The noise waits for the loadings, or the columns that they happen to reach first would keep them.
            likelihood.draw_columns(factors, sweep >= START_SWEEPS / 4, 0.0, rng);
        }
        if prior.weighting != Weighting::Equal {
            factors.balance(components);
        }
        likelihood.draw_rows(factors, 0.0, rng);
        Ok(state)
    }
}
