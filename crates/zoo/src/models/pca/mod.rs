//! Bayesian PCA.
//!
//! Each row has standard normal scores z, and its latent value in column d is μ_d + Σₖ wₖ zₖ b_dk plus noise of sd σ_d,
//! with standard normal b. In the basic model every weight w is 1, μ is 0, one σ has a half-Cauchy prior, and a cell
//! is its latent value.
//!
//! In the adaptive model the columns are standardised, the weights are the pieces of a stick of learned length, and the
//! σ_d are pooled as far as the data allow. Covariates add to μ. A row's departure from μ is divided by the root of a
//! Gamma weight, and each column's family turns a latent value into a cell, unless that cell is a stray.

pub(crate) mod joined;
pub(crate) mod laws;
pub(crate) mod notes;
pub(crate) mod passes;

use ndarray::ArrayView2;
use stickbreak_diagnostics::{Calibrated, Calibration};

use crate::data::reals::RealData;
use crate::density::Definition;
use crate::error::Error;
use crate::family::latent::Treatment;
use crate::fit::Fit;
use crate::models::calibration::case::CalibrationCase;
use crate::models::calibration::design::Design;
use crate::models::estimator::Estimator;
use crate::models::member::Member;
use crate::models::pca::joined::Pca;
use crate::models::pca::passes::{BlockStep, RowSums};
use crate::run;

/// Bayesian PCA of real values, with gaps allowed.
pub type BayesianPca = Estimator<PcaOptions>;

/// The noise of adaptive PCA.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RealNoise {
    /// That of real tables: rows of unequal scale, stray cells, graded and censored columns, log scales, and noise
    /// that carries over from row to row.
    #[default]
    Robust,
    /// Plain normal noise on the values as they are.
    Gaussian,
}

/// The settings that only PCA has.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PcaOptions {
    /// Exactly this many components. The basic model needs it.
    pub dimensions: Option<usize>,
    /// Whether the adaptive model standardises columns, sets some aside and looks for dependences. If it does not,
    /// its noise is plain normal.
    pub standardise: bool,
    /// The noise of the adaptive model.
    pub noise: RealNoise,
    /// Columns, counted from 0, to take in a given way. The others are taken as their values suggest.
    pub treatments: Vec<(usize, Treatment)>,
    /// Whether the order of the rows may mean something, so that noise may carry over from one to the next.
    pub ordered: bool,
}

impl Default for PcaOptions {
    fn default() -> Self {
        Self { dimensions: None, standardise: true, noise: RealNoise::default(), treatments: Vec::new(), ordered: true }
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

    /// Sets [`PcaOptions::noise`].
    pub fn noise(mut self, noise: RealNoise) -> Self {
        self.options.noise = noise;
        self
    }

    /// Adds to [`PcaOptions::treatments`].
    pub fn treat(mut self, column: usize, treatment: Treatment) -> Self {
        self.options.treatments.push((column, treatment));
        self
    }

    /// Sets [`PcaOptions::ordered`].
    pub fn ordered(mut self, ordered: bool) -> Self {
        self.options.ordered = ordered;
        self
    }

    /// Fits a table of rows x columns, with NaN in its gaps.
    pub fn fit(&self, table: ArrayView2<'_, f64>) -> Result<Fit, Error> {
        let mut data = RealData::sampled(table.ncols())?;
        data.push(table)?;
        self.fit_in_passes(&data, |step| step.apply(table))
    }

    /// Fits a table that can be read again, of which `data` has seen every row or a random sample.
    ///
    /// If the table [is long](RealData::is_long), `pass` is called a few times. It must [apply](BlockStep::apply) the
    /// step to every row, in blocks of any size, and [merge](RowSums::merge) the results.
    pub fn fit_in_passes<E: From<Error>>(
        &self,
        data: &RealData,
        mut pass: impl FnMut(&BlockStep) -> Result<RowSums, E>,
    ) -> Result<Fit, E> {
        if !data.is_long() || data.is_summary {
            return Ok(self.fit_data(data)?);
        }
        let started = std::time::Instant::now();
        let mut model = Pca::scouted(data, self)?;
        model.take_in_passes(&mut pass)?;
        Ok(run::fit(|| model.joined(), &self.settings, started)?)
    }

    /// The model of these data on the tape, cut where a fit would first cut it.
    pub fn definition(&self, data: &RealData) -> Result<Definition, Error> {
        run::gradient::definition(Pca::of_held(data, self)?.joined()?, &self.settings)
    }
}

impl Member for PcaOptions {
    type Data = RealData;

    fn fit(model: &BayesianPca, data: &RealData) -> Result<Fit, Error> {
        run::fit(|| Pca::of_held(data, model)?.joined(), &model.settings, std::time::Instant::now())
    }

    fn calibrate(model: &BayesianPca, design: &Design, calibration: &Calibration) -> Result<Calibrated, Error> {
        crate::models::calibration::pca::calibrate(model, design, calibration)
    }

    fn calibration_cases() -> Vec<CalibrationCase> {
        crate::models::calibration::pca::cases()
    }
}
