//! Fitting one posterior with several seeds.

use std::fmt;
use std::hint::black_box;
use std::ops::Range;
use std::time::Instant;

use anyhow::Result;
use rustix::time::{ClockId, clock_gettime};
use serde::Serialize;
use stickbreak_diagnostics::median;
use stickbreak_model::prelude::*;
use stickbreak_model::samplers::{LogDensity, NutsFit};

use super::Problem;
use super::errors::Errors;
use super::reference::{Accuracy, Reference};

/// Figures are medians over the seeds, unless they say otherwise. Each ESS is that of [`Accuracy`], seconds
/// are CPU time, and both they and gradients include warm-up.
#[derive(Debug, Serialize)]
pub(crate) struct Measurement {
    pub(super) posterior: &'static str,
    #[serde(flatten)]
    pub(crate) errors: Errors,
    pub(crate) ess_per_1000_gradients: f64,
    lowest_ess_per_1000_gradients: f64,
    pub(crate) ess_per_second: f64,
    ess: f64,
    gradients: f64,
    warmup_gradients: f64,
    divergences: f64,
    /// The largest over all the seeds.
    max_rhat: f64,
    /// The model's gradient alone, on one thread, at its best.
    nanoseconds_per_gradient: f64,
}

struct Trial {
    run: NutsFit,
    seconds: f64,
    accuracy: Accuracy,
}

impl Trial {
    fn run(sampler: &Nuts, model: &dyn Model, reference: &[Reference]) -> Result<Self> {
        let started = cpu_seconds();
        let fit = sampler.sample(model)?;
        let seconds = cpu_seconds() - started;
        Ok(Self { run: fit.run().clone(), seconds, accuracy: Accuracy::of(reference, fit.draws())? })
    }

    fn efficiency(&self) -> f64 {
        1000.0 * self.accuracy.ess / self.run.gradients as f64
    }
}

/// Of all this process's threads. Other work on the machine disturbs it far less than it does a clock.
fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + 1e-9 * time.tv_nsec as f64
}

impl Measurement {
    pub(super) const HEADER: &str = "posterior                                max z    bias  spread  ESS/1000 grad  lowest     ESS/s    ESS  \
        gradients  warm-up  diverged  R-hat  ns/grad";
}

impl Problem {
    pub(super) fn sampler(&self) -> Nuts {
        self.target_acceptance.into_iter().fold(Nuts::default(), Nuts::target_acceptance)
    }

    pub(crate) fn measure(&self, seeds: Range<u64>) -> Result<Measurement> {
        let (model, reference) = (&*self.model, &self.reference);
        let trials = seeds.map(|seed| Trial::run(&self.sampler().seed(seed), model, reference));
        let trials = trials.collect::<Result<Vec<_>>>()?;
        let median = |figure: fn(&Trial) -> f64| median(trials.iter().map(figure).collect());
        let largest = |figure: fn(&Trial) -> f64| trials.iter().map(figure).fold(0.0, f64::max);
        Ok(Measurement {
            posterior: self.name,
            errors: Errors::of(trials.iter().map(|trial| &trial.accuracy)),
            ess_per_1000_gradients: median(Trial::efficiency),
            lowest_ess_per_1000_gradients: trials.iter().map(Trial::efficiency).fold(f64::INFINITY, f64::min),
            ess_per_second: median(|trial| trial.accuracy.ess / trial.seconds),
            ess: median(|trial| trial.accuracy.ess),
            gradients: median(|trial| trial.run.gradients as f64),
            warmup_gradients: median(|trial| trial.run.warmup_gradients as f64),
            divergences: median(|trial| trial.run.divergences() as f64),
            max_rhat: largest(|trial| trial.accuracy.rhat),
            nanoseconds_per_gradient: time_gradient(model, &trials[0].run)?,
        })
    }
}

/// The fastest of several passes over a run's draws, which is the one that other work disturbed least.
fn time_gradient(model: &dyn Model, run: &NutsFit) -> Result<f64> {
    const PASSES: usize = 20;
    const DRAWS: usize = 100;

    let mut density = Posterior::new(model)?.density();
    let mut gradient = vec![0.0; density.dim()];
    let positions: Vec<Vec<f64>> = run.positions.rows().into_iter().take(DRAWS).map(|row| row.to_vec()).collect();
    let pass = |_| {
        let started = Instant::now();
        for position in &positions {
            black_box(density.value_and_gradient(position, &mut gradient));
        }
        1e9 * started.elapsed().as_secs_f64() / positions.len() as f64
    };
    Ok((0..PASSES).map(pass).fold(f64::INFINITY, f64::min))
}

impl fmt::Display for Measurement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{:<39} {:>6.2} {:>7.2} {:>7.2} {:>14.2} {:>7.2} {:>9.0} {:>6.0} {:>10.0} {:>8.0} {:>9.1} {:>6.3} {:>8.0}",
            self.posterior,
            self.errors.max_z,
            self.errors.bias_z,
            self.errors.spread(),
            self.ess_per_1000_gradients,
            self.lowest_ess_per_1000_gradients,
            self.ess_per_second,
            self.ess,
            self.gradients,
            self.warmup_gradients,
            self.divergences,
            self.max_rhat,
            self.nanoseconds_per_gradient,
        )
    }
}
