//! Joining PCA to its data.

use std::sync::Arc;

use ndarray::s;
use stickbreak_samplers::ChainRng;

use crate::data::covariates::{Coding, Covariates};
use crate::data::prepared::{PreparedTable, moments};
use crate::data::reals::RealData;
use crate::data::scatter::is_tall;
use crate::data::shape::checked_rows;
use crate::density::Density;
use crate::density::normal::PcaDensity;
use crate::density::normal::eigenbasis::Eigenbasis;
use crate::density::normal::robust::RobustDensity;
use crate::error::Error;
use crate::family::continuous::Continuous;
use crate::family::latent::{ColumnLaw, Treatment};
use crate::fit::parts::Question;
use crate::fit::predictor::{Family, RowContext, SIMULATED_FROM};
use crate::gibbs::State;
use crate::gibbs::normal::Gaussian;
use crate::gibbs::normal::start::start_reals;
use crate::gibbs::normal::table::{CodedTable, Layout, NoiseModel};
use crate::linalg::{gather_columns, row_major};
use crate::models::pca::laws::choose_laws;
use crate::models::pca::notes::describe_noise;
use crate::models::pca::{BayesianPca, RealNoise};
use crate::run::scout::{Scout, fork, scout_rng};
use crate::run::truncation::Truncation;
use crate::run::{Description, Model, check_size};
use crate::settings::{Method, Priors, Variant};

/// In the eigenbasis NUTS gives more effective draws a second than Gibbs, until its warm-up costs more than that saves.
const MOST_LOADINGS_FOR_NUTS: usize = 600;

/// The model with its table, on the way to being fitted.
pub(crate) struct Pca<'a> {
    pub(crate) data: &'a RealData,
    pub(crate) model: &'a BayesianPca,
    pub(crate) table: Arc<CodedTable>,
    pub(crate) coding: Coding,
    /// The place of each of the table's rows among the data's.
    pub(crate) numbers: Vec<usize>,
    /// Without it, each chain finds its own start.
    pub(crate) scouted: Option<State<Gaussian>>,
    pub(crate) notes: Vec<String>,
}

/// The model as the samplers take it.
pub(crate) struct JoinedPca {
    table: Arc<CodedTable>,
    scouted: Option<State<Gaussian>>,
    priors: Priors,
    description: Description,
}

impl BayesianPca {
    pub(crate) fn noise_model(&self, data: &RealData) -> Result<NoiseModel, Error> {
        let noise = match self.settings.variant {
            Variant::Basic => NoiseModel::Basic,
            _ if self.options.noise == RealNoise::Robust && self.options.standardise && !data.is_reduced() => {
                NoiseModel::Robust
            }
            _ => NoiseModel::Normal,
        };
        if noise != NoiseModel::Robust && self.options.treatments.iter().any(|(_, how)| *how != Treatment::Real) {
            return Err(Error::Setting(
                "plain normal noise takes every column as it is, so none can be log or ordinal".into(),
            ));
        }
        if data.covariates != Covariates::new() && (noise == NoiseModel::Basic || data.is_reduced()) {
            return Err(Error::Setting("covariates need the adaptive model, and the rows themselves".into()));
        }
        Ok(noise)
    }

    fn truncation(&self, table: &CodedTable, notes: &mut Vec<String>) -> Result<Truncation, Error> {
        let most = table.most_components();
        match (self.options.dimensions, self.settings.variant) {
            (Some(dimensions), _) => Truncation::exactly(dimensions, &self.settings, most),
            (None, Variant::Adaptive) => Ok(Truncation::adaptive(&self.settings, most - 1, notes)),
            (None, Variant::Basic) => {
                Err(Error::Setting("basic PCA needs its number of components: give --dimensions".into()))
            }
        }
    }
}

impl<'a> Pca<'a> {
    /// With these laws, and nothing learned from the data beforehand.
    pub(crate) fn with_laws(
        data: &'a RealData,
        model: &'a BayesianPca,
        prepared: PreparedTable,
        laws: Vec<ColumnLaw>,
        noise: NoiseModel,
    ) -> Result<Self, Error> {
        let (coding, terms) = Coding::learn(&data.covariates, data.rows_seen())?;
        let PreparedTable { map, rows, notes, .. } = prepared;
        let table = CodedTable::new(map, laws, noise, &rows.cells, gather_columns(terms.view(), &rows.numbers).view());
        Ok(Self { data, model, table: Arc::new(table), coding, numbers: rows.numbers, scouted: None, notes })
    }

    /// With its columns' families chosen and, if it is adaptive or long, a warm state for the rows of the sample.
    pub(crate) fn scouted(data: &'a RealData, model: &'a BayesianPca) -> Result<Self, Error> {
        model.settings.validate()?;
        let noise = model.noise_model(data)?;
        let is_screened = noise != NoiseModel::Basic && model.options.standardise;
        let mut prepared = PreparedTable::new(data, is_screened)?;
        if noise == NoiseModel::Robust && !data.is_long() {
            prepared.count_repeated_rows_once();
        }
        if is_screened {
            prepared.find_dependences(data);
        }
        let plain = |values: &Vec<f64>| {
            ColumnLaw::Continuous(Continuous::plain(if is_screened { moments(values) } else { [0.0, 1.0] }))
        };
        let laws = if noise == NoiseModel::Robust {
            choose_laws(data, &prepared, model)?
        } else {
            prepared.sorted.iter().map(plain).collect()
        };
        let mut own = Self::with_laws(data, model, prepared, laws, noise)?;
        Arc::make_mut(&mut own.table).is_ordered = model.options.ordered;
        if noise != NoiseModel::Basic || data.is_long() {
            let (scout, rng) = (own.scout()?, &mut scout_rng());
            check_size(own.table.rows + own.table.columns(), 1, scout.first_components())?;
            let mut state = start_reals(own.table.clone(), model.settings.priors, scout.first_components(), rng);
            scout.run(&mut state, rng)?;
            own.notes.extend(describe_noise(data, &state, &own.numbers));
            (own.table, own.scouted) = (state.likelihood.table.clone(), Some(state));
        }
        Ok(own)
    }

    /// The same for all the rows that the data hold.
    pub(crate) fn of_held(data: &'a RealData, model: &'a BayesianPca) -> Result<Self, Error> {
        let mut own = Self::scouted(data, model)?;
        if data.is_long() {
            own.take_in_passes(&mut |step| step.apply_to_held(data))?;
        }
        Ok(own)
    }

    pub(crate) fn scout(&self) -> Result<Scout<'a>, Error> {
        let truncation = self.model.truncation(&self.table, &mut Vec::new())?;
        Ok(Scout {
            truncation,
            threshold: self.table.threshold(),
            least_work: 0,
            is_warm: false,
            settings: &self.model.settings,
        })
    }

    pub(crate) fn joined(self) -> Result<JoinedPca, Error> {
        let Self { data, model, table, coding, scouted, mut notes, .. } = self;
        let truncation = model.truncation(&table, &mut notes)?;
        // The rows are few, and those that stand for a covariance matrix are not data.
        let checked =
            if data.is_summary { Vec::new() } else { checked_rows(data.sample.numbers.len(), data.columns()) };
        let numbers: Vec<usize> = checked.iter().map(|&row| data.sample.numbers[row]).collect();
        let terms = table
            .known
            .slice(s![table.known.nrows() - coding.terms().., ..;table.known.ncols().div_ceil(SIMULATED_FROM)]);
        let weights = scouted.as_ref().map_or(Vec::new(), |state| state.likelihood.latents.weights());
        let is_reduced = is_tall(table.rows, table.columns()) && !matches!(table.layout, Layout::Sparse(_));
        let description = Description {
            question: Question::Variation,
            shape: data.shape(),
            truncation,
            components: scouted.as_ref().map_or(truncation.most(), |state| state.factors.free.len()),
            scouted_work: scouted.as_ref().map(State::work),
            reported: model.options.dimensions,
            threshold: table.threshold(),
            cells: if is_reduced { table.columns().pow(2) } else { table.codes.len_of_cells() },
            lines: if is_reduced { 2 * table.columns() } else { table.rows + table.columns() },
            family: Family::Real(table.map.clone()),
            context: RowContext {
                laws: table.laws.clone(),
                coding,
                terms: row_major(terms),
                weights: weights.iter().step_by(weights.len().div_ceil(SIMULATED_FROM).max(1)).copied().collect(),
                rows: table.rows,
                carry_over: table.carry_over,
                is_mostly_gaps: 4 * table.codes.len_of_cells() < table.codes.len() * table.columns(),
                ..RowContext::default()
            },
            sample: data.sample.cells.dense(checked.into_iter()),
            sample_exposure: None,
            sample_covariates: data.covariates.select(&numbers),
            observed_mean: data.means(),
            notes,
        };
        Ok(JoinedPca { table, scouted, priors: model.settings.priors, description })
    }
}

impl Model for JoinedPca {
    type Likelihood = Gaussian;

    fn description(&self) -> &Description {
        &self.description
    }

    fn density(&self, start: &State<Gaussian>) -> Box<dyn Density<Gaussian>> {
        match (Eigenbasis::new(start), RobustDensity::new(start)) {
            (Some(density), _) => Box::new(density),
            (_, Some(density)) => Box::new(density),
            _ => Box::new(PcaDensity::new(start)),
        }
    }

    fn fastest_method(&self) -> Method {
        let loadings = self.description.truncation.most() * self.table.columns();
        if self.table.has_eigenbasis_form() && loadings <= MOST_LOADINGS_FOR_NUTS {
            Method::Nuts
        } else {
            Method::Gibbs
        }
    }

    fn start(&self, components: usize, rng: &mut ChainRng) -> Result<State<Gaussian>, Error> {
        Ok(match &self.scouted {
            Some(scouted) => fork(scouted, components, rng),
            None => start_reals(self.table.clone(), self.priors, components, rng),
        })
    }
}
