//! Simulation-based calibration of a model and a sampler together.

use ndarray::{Array3, ArrayView1, ArrayView3, Axis, concatenate};
use rand::RngExt;
use stickbreak_diagnostics::{Calibrated, Calibration, Draws, Trial};
use stickbreak_samplers::{Advi, Nuts, chain_rng};

use crate::{Error, Model, Posterior, Run, Sample, Values};

/// Lets [`Nuts`] and [`Advi`] be checked on a [`Model`], by fitting data that are drawn from its prior.
pub trait Calibrate: Sample + Sized + Sync {
    /// The same settings with another seed.
    fn reseeded(&self, seed: u64) -> Self;

    /// Ranks the true parameters, recorded quantities and joint log likelihood among this sampler's draws.
    ///
    /// The model's own data give only the shapes. Its priors must be proper, and narrow enough to simulate from.
    fn calibrate(&self, model: &dyn Model, calibration: &Calibration) -> Result<Calibrated, Error> {
        Posterior::new(model)?.calibrate(calibration, |posterior, _, seed| {
            Ok(self.reseeded(seed).sample_posterior(posterior)?.run().positions().to_owned())
        })
    }
}

impl Calibrate for Nuts {
    fn reseeded(&self, seed: u64) -> Self {
        self.clone().seed(seed)
    }
}

impl Calibrate for Advi {
    fn reseeded(&self, seed: u64) -> Self {
        self.clone().seed(seed)
    }
}

impl Posterior<'_> {
    /// [Calibrates](Calibrate::calibrate) any sampler. `fit` takes the posterior of simulated data, those data and a
    /// seed, and returns positions.
    pub fn calibrate(
        &self,
        calibration: &Calibration,
        fit: impl Fn(&Posterior, &Values, u64) -> Result<Array3<f64>, Error> + Sync,
    ) -> Result<Calibrated, Error> {
        // A model that cannot be simulated at all is a mistake, not a run of failed fits.
        self.simulate(&mut chain_rng(calibration.seed, 0))?;
        Ok(calibration.run(|rng| {
            let simulation = self.simulate(rng)?;
            let posterior = self.with_data(simulation.data.clone())?;
            let position = posterior.unconstrain(&simulation.parameters)?;
            let position = ArrayView1::from(&position).insert_axis(Axis(0)).insert_axis(Axis(0));
            let truth = posterior.test_quantities(position)?.values().iter().copied().collect();
            let draws = posterior.test_quantities(fit(&posterior, &simulation.data, rng.random())?.view())?;
            Ok::<_, Error>(Trial { truth, draws, redraws: 0 })
        })?)
    }

    /// The log likelihood is among them because parameters alone would pass a sampler that returns the prior.
    fn test_quantities(&self, positions: ArrayView3<f64>) -> Result<Draws, Error> {
        let (mut names, values) = self.draws(positions)?.into_parts();
        let joint = self.log_likelihood(positions)?.values().sum_axis(Axis(2)).insert_axis(Axis(2));
        names.insert(0, "log_likelihood".into());
        Ok(Draws::new(names, concatenate![Axis(2), joint, values])?)
    }
}
