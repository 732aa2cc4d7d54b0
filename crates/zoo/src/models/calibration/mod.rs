//! Simulation-based calibration of the zoo's models.
//!
//! A model joins by telling its [`ForwardModel`] a second time, forwards and with none of the samplers' code, so that a
//! mistake in a density or a move is not made on both sides.

pub(crate) mod case;
pub(crate) mod design;
pub(crate) mod factorization;
pub(crate) mod pca;
pub(crate) mod quantities;
pub(crate) mod stick;

use ndarray::{Array2, Array3};
use rand::RngExt;
use stickbreak_diagnostics::{Calibrated, Calibration, Draws, Trial};
use stickbreak_samplers::ChainRng;

use crate::error::Error;
use crate::models::calibration::quantities::Quantities;
use crate::run::draws::FullDraw;
use crate::settings::Settings;

/// A design that is refused this often in a row will never give data.
const MOST_REDRAWS: usize = 1000;

/// A model's generative story, for one design.
pub(crate) trait ForwardModel: Sync {
    /// One value of the unknowns, true or drawn.
    type Parameters;

    /// Parameters from the prior, and data from them with NaN in the gaps.
    fn simulate(&self, rng: &mut ChainRng) -> (Self::Parameters, Array2<f64>);

    /// Runs the sampler that a fit would run. Data that it refuses as [too little](Error::TooLittleData) are redrawn.
    fn fit(&self, data: &Array2<f64>, settings: &Settings) -> Result<Vec<FullDraw>, Error>;

    /// The parameters of a posterior draw.
    fn read(&self, draw: &FullDraw) -> Self::Parameters;

    /// What is ranked. The same function serves the truth and the draws.
    fn quantities(&self, parameters: &Self::Parameters, data: &Array2<f64>) -> Quantities;
}

pub(crate) fn calibrate(
    story: &impl ForwardModel,
    settings: &Settings,
    calibration: &Calibration,
) -> Result<Calibrated, Error> {
    settings.validate()?;
    let settings = Settings { draws: Some(calibration.draws.div_ceil(settings.chains)), ..settings.clone() };
    let calibrated = calibration.run(|rng| trial(story, &settings, rng));
    settings.control.check()?;
    calibrated.map_err(|error| Error::Setting(error.to_string()))
}

fn trial(story: &impl ForwardModel, settings: &Settings, rng: &mut ChainRng) -> Result<Trial, Error> {
    let mut redraws = 0;
    let (truth, data, draws) = loop {
        let (truth, data) = story.simulate(rng);
        match story.fit(&data, &Settings { seed: rng.random(), ..settings.clone() }) {
            Err(Error::TooLittleData(_)) if redraws < MOST_REDRAWS => redraws += 1,
            draws => break (truth, data, draws?),
        }
    };
    let (names, truth): (Vec<String>, Vec<f64>) = story.quantities(&truth, &data).into_iter().unzip();
    let drawn = draws.iter().flat_map(|draw| story.quantities(&story.read(draw), &data)).map(|(_, value)| value);
    let values = Array3::from_shape_vec((1, draws.len(), names.len()), drawn.collect());
    let values = values.expect("the truth and the draws have the same quantities");
    Ok(Trial { truth, draws: Draws::new(names, values).expect("one name for each value"), redraws })
}
