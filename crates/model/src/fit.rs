//! Fitting a model with one of the samplers.

use std::fmt;

use ndarray::{ArrayView3, Axis};
use stickbreak_diagnostics::{Draws, Status, Summary, Table};
use stickbreak_samplers::{self as samplers, Advi, AdviFit, Nuts, NutsFit, Warning};

use crate::{Error, Model, Posterior};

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

    /// Fits a model.
    fn sample<'m>(&self, model: &'m dyn Model) -> Result<Fit<'m, Self::Run>, Error> {
        self.sample_posterior(&Posterior::new(model)?)
    }

    /// Fits a posterior, such as one [with other data](Posterior::with_data).
    fn sample_posterior<'m>(&self, posterior: &Posterior<'m>) -> Result<Fit<'m, Self::Run>, Error> {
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
        Ok(Fit { draws: posterior.draws(run.positions())?, posterior: posterior.clone(), run })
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

    /// The estimates, with their diagnostics and the sampler's warnings.
    pub fn summary(&self) -> FitSummary {
        FitSummary { quantities: self.draws.summarize(), warnings: self.run.warnings().to_vec() }
    }

    /// The log likelihood of each observation at each draw, for cross-validation.
    pub fn log_likelihood(&self) -> Result<Draws, Error> {
        self.posterior.log_likelihood(self.run.positions())
    }

    /// New data for each draw.
    pub fn posterior_predictive(&self, seed: u64) -> Result<Draws, Error> {
        self.posterior.posterior_predictive(self.run.positions(), seed)
    }
}

/// The estimates of a [`Fit`]. It prints as a table, followed by whatever should make one doubt them.
#[derive(Clone, Debug, PartialEq)]
pub struct FitSummary {
    /// One for each element of each parameter and recorded quantity.
    pub quantities: Vec<Summary>,
    /// The sampler's warnings.
    pub warnings: Vec<Warning>,
}

impl FitSummary {
    /// The summary of one element, such as `theta[1]`.
    pub fn get(&self, name: &str) -> Option<&Summary> {
        self.quantities.iter().find(|quantity| quantity.name == name)
    }

    /// The quantities whose draws have not mixed: R-hat is above 1.01, or the bulk ESS below 400, or a chain is stuck.
    pub fn unconverged(&self) -> impl Iterator<Item = &Summary> {
        self.quantities.iter().filter(|quantity| match quantity.status {
            Status::Varying => !(quantity.rhat <= 1.01 && quantity.ess_bulk >= 400.0),
            Status::StuckChain => true,
            Status::Constant | Status::NotFinite => false,
        })
    }
}

impl fmt::Display for FitSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Table(&self.quantities).fmt(formatter)?;
        if let Some(first) = self.unconverged().next() {
            writeln!(
                formatter,
                "warning: {} of {} quantities, first `{}`, have R-hat above 1.01 or bulk ESS below 400; \
                 take more draws",
                self.unconverged().count(),
                self.quantities.len(),
                first.name
            )?;
        }
        self.warnings.iter().try_for_each(|warning| writeln!(formatter, "warning: {warning}"))
    }
}
