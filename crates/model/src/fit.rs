//! Fitting a model with one of the samplers.

use ndarray::{ArrayView3, Axis};
use stickbreak_diagnostics::Draws;
use stickbreak_samplers::{self as samplers, Advi, AdviFit, Nuts, NutsFit, Warning};

use crate::summary::DEFAULT_ESS;
use crate::transfer::Transfer;
use crate::{Error, FitSummary, Model, Posterior};

/// What a sampler returns.
pub trait Run {
    /// The unconstrained draws, as chains x draws x coordinates.
    fn positions(&self) -> ArrayView3<'_, f64>;
    /// Reasons to doubt them.
    fn warnings(&self) -> &[Warning];
}

impl Run for NutsFit {
    fn positions(&self) -> ArrayView3<'_, f64> {
        self.positions.view()
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

impl Run for AdviFit {
    fn positions(&self) -> ArrayView3<'_, f64> {
        self.positions.view().insert_axis(Axis(0))
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// Lets [`Nuts`] and [`Advi`] fit a [`Model`].
pub trait Sample {
    /// The sampler's own record of a run.
    type Run: Run;

    /// Runs the sampler on the density of a posterior.
    fn run_on(&self, posterior: &Posterior) -> Result<Self::Run, samplers::Error>;

    /// The bulk ESS below which a fit warns about a quantity.
    fn required_ess(&self) -> f64 {
        DEFAULT_ESS
    }

    /// Fits a model.
    fn sample<'m>(&self, model: &'m dyn Model) -> Result<Fit<'m, Self::Run>, Error> {
        self.sample_posterior(&Posterior::new(model)?)
    }

    /// Fits a posterior, such as one [with other data](Posterior::with_data).
    fn sample_posterior<'m>(&self, posterior: &Posterior<'m>) -> Result<Fit<'m, Self::Run>, Error> {
        posterior.check_derivatives()?;
        let run = self.run_on(posterior);
        if let Some(failure) = posterior.failure() {
            return Err(failure.clone());
        }
        let run = run.map_err(|error| match &error {
            samplers::Error::NoStart { position, .. } => {
                posterior.check(position).err().map_or(Error::Sampler(error), |cause| Error::NoStart(Box::new(cause)))
            }
            _ => Error::Sampler(error),
        })?;
        let draws = posterior.draws(run.positions())?;
        Ok(Fit { draws, posterior: posterior.clone(), run, required_ess: self.required_ess() })
    }
}

impl Sample for Nuts {
    type Run = NutsFit;

    fn run_on(&self, posterior: &Posterior) -> Result<NutsFit, samplers::Error> {
        self.run(|| posterior.density())
    }
}

impl Sample for Advi {
    type Run = AdviFit;

    fn run_on(&self, posterior: &Posterior) -> Result<AdviFit, samplers::Error> {
        self.run(|| posterior.density())
    }
}

/// A fitted model.
#[derive(Clone, Debug)]
pub struct Fit<'m, R> {
    posterior: Posterior<'m>,
    draws: Draws,
    run: R,
    required_ess: f64,
}

impl<R: Run> Fit<'_, R> {
    /// The parameters, on their constrained scale, and the recorded quantities.
    pub fn draws(&self) -> &Draws {
        &self.draws
    }

    /// The sampler's record: statistics of each transition for NUTS, the ELBO and both verdicts for ADVI.
    pub fn run(&self) -> &R {
        &self.run
    }

    /// The estimates, with their diagnostics and every warning.
    pub fn summary(&self) -> FitSummary {
        FitSummary::new(&self.draws, self.required_ess, self.run.warnings())
    }

    /// Every reason to doubt the fit, from the draws and from the sampler. It is empty if all is well.
    pub fn warnings(&self) -> Vec<Warning> {
        self.summary().warnings
    }

    /// The log likelihood of each observation at each draw, for cross-validation.
    pub fn log_likelihood(&self) -> Result<Draws, Error> {
        self.posterior.log_likelihood(self.run.positions())
    }

    /// New data for each draw.
    pub fn posterior_predictive(&self, seed: u64) -> Result<Draws, Error> {
        self.posterior.posterior_predictive(self.run.positions(), seed)
    }

    /// The recorded quantities and simulated observations of another model, such as this one on new predictors, at
    /// each draw.
    ///
    /// Each of its parameters takes the values of the fitted quantity that has its name, whatever their order or
    /// priors. Its observed data give only their shapes.
    pub fn predict(&self, model: &dyn Model, seed: u64) -> Result<Draws, Error> {
        self.predict_with_new(model, &[], seed)
    }

    /// As [`predict`](Self::predict), but the parameters named in `new`, such as the effects of new groups, are drawn
    /// from their priors given the others.
    pub fn predict_with_new(&self, model: &dyn Model, new: &[&str], seed: u64) -> Result<Draws, Error> {
        Transfer::new(&self.posterior, &self.draws, model, new)?.predict(seed)
    }

    /// The log likelihood of each observation of another model, such as this one on held-out data, at each draw.
    /// Parameters are matched as by [`predict`](Self::predict).
    pub fn log_likelihood_of(&self, model: &dyn Model) -> Result<Draws, Error> {
        Transfer::new(&self.posterior, &self.draws, model, &[])?.log_likelihood()
    }
}
