//! What a model gives in order to belong to the zoo, and the list of those that do.

use stickbreak_diagnostics::{Calibrated, Calibration};

use crate::error::Error;
use crate::fit::Fit;
use crate::models::calibration::case::CalibrationCase;
use crate::models::calibration::design::Design;
use crate::models::estimator::Estimator;
use crate::models::factorization::FactorizationOptions;
use crate::models::pca::PcaOptions;

/// The calibration cases of every model. A new model is registered here, and nowhere else.
pub fn calibration_cases() -> Vec<CalibrationCase> {
    [FactorizationOptions::calibration_cases, PcaOptions::calibration_cases].iter().flat_map(|cases| cases()).collect()
}

/// A model of the zoo, which its options stand for. Use it through [`Estimator`].
pub trait Member: Clone + Default + 'static {
    /// Its data, reduced as far as it allows.
    type Data;

    /// What [`Estimator::fit_data`] does.
    fn fit(model: &Estimator<Self>, data: &Self::Data) -> Result<Fit, Error>;

    /// What [`Estimator::calibrate`] does.
    fn calibrate(model: &Estimator<Self>, design: &Design, calibration: &Calibration) -> Result<Calibrated, Error>;

    /// Tiny problems that between them take each route of its samplers.
    fn calibration_cases() -> Vec<CalibrationCase>;
}

impl<Options: Member> Estimator<Options> {
    /// Fits data that were streamed, given cell by cell or reduced elsewhere, or that have an exposure.
    pub fn fit_data(&self, data: &Options::Data) -> Result<Fit, Error> {
        Options::fit(self, data)
    }

    /// Checks this model's sampler on data drawn from its own prior.
    ///
    /// It needs its number of components, [`priors`](Self::priors) narrow enough to simulate from, and enough
    /// [`thinning`](Self::thinning) to make draws nearly independent. PCA does not standardise, and counts that are
    /// all zeros are drawn again.
    pub fn calibrate(&self, design: &Design, calibration: &Calibration) -> Result<Calibrated, Error> {
        Options::calibrate(self, design, calibration)
    }
}
