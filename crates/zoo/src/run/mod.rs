//! Fitting any [`Model`]: choose the truncation, sample, judge, and put the draws in canonical form.

pub(crate) mod assemble;
pub(crate) mod convergence;
pub(crate) mod draws;
pub(crate) mod gibbs;
pub(crate) mod gradient;
pub(crate) mod scout;
pub(crate) mod settling;
pub(crate) mod truncation;

use std::time::Instant;

use ndarray::Array2;
use stickbreak_diagnostics::Draws;
use stickbreak_samplers::{Cancelled, ChainRng};

use crate::data::covariates::Covariates;
use crate::data::shape::DataShape;
use crate::density::Density;
use crate::error::Error;
use crate::fit::Fit;
use crate::fit::parts::{Approximation, Question};
use crate::fit::predictor::{Family, RowContext};
use crate::gibbs::{Likelihood, State};
use crate::run::truncation::Truncation;
use crate::settings::{Method, Settings};
use crate::signal::record::{Record, Snapshot};

/// The numbers that a run may keep in its records, and in its snapshots, before it keeps fewer of them.
pub(crate) const MOST_RECORDED: usize = 24_000_000;
const MOST_IN_SNAPSHOTS: usize = 12_000_000;
/// The most numbers in the vectors of all chains together.
pub(crate) const MOST_UNKNOWNS: usize = 400_000_000;

/// What a model says of itself and of its data.
pub(crate) struct Description {
    pub(crate) question: Question,
    pub(crate) shape: DataShape,
    pub(crate) truncation: Truncation,
    /// The number of components to try first.
    pub(crate) components: usize,
    /// If chains start from a scout's state, which is already warm, the [`Likelihood::work`] of its sweeps.
    pub(crate) scouted_work: Option<usize>,
    /// How many components to report, if not as many as are detectable.
    pub(crate) reported: Option<usize>,
    /// The detection threshold, in units of noise.
    pub(crate) threshold: f64,
    /// The cells and the lines that a sweep visits.
    pub(crate) cells: usize,
    pub(crate) lines: usize,
    pub(crate) family: Family,
    pub(crate) context: RowContext,
    /// Some rows as they were given, and their exposures, for the predictive check.
    pub(crate) sample: Array2<f64>,
    pub(crate) sample_exposure: Option<Array2<f64>>,
    pub(crate) sample_covariates: Covariates,
    /// The mean of each column, or of each pixel.
    pub(crate) observed_mean: Vec<f64>,
    pub(crate) notes: Vec<String>,
}

/// A model joined to its data. Implementing this is all that it takes to join the zoo.
pub(crate) trait Model: Send + Sync {
    type Likelihood: Likelihood + 'static;

    fn description(&self) -> &Description;

    /// A state near the posterior with this many free components, different for each generator.
    fn start(&self, components: usize, rng: &mut ChainRng) -> Result<State<Self::Likelihood>, Error>;

    /// The same posterior on the tape, for NUTS and ADVI, with as many components as this start has.
    fn density(&self, start: &State<Self::Likelihood>) -> Box<dyn Density<Self::Likelihood>>;

    /// The method that `auto` stands for.
    fn fastest_method(&self) -> Method {
        Method::Gibbs
    }
}

/// What a sampler hands back.
#[derive(Default)]
pub(crate) struct Sampled {
    /// Chains of one length.
    records: Vec<Vec<Record>>,
    snapshots: Vec<Snapshot>,
    /// Steps per chain, in warm-up and after it.
    warmup: usize,
    steps: usize,
    partial: bool,
    statistics: Option<Draws>,
    approximation: Option<Approximation>,
    warnings: Vec<String>,
}

/// Between 128 and 256 snapshots in all, unless they are large.
pub(crate) fn snapshots_per_chain(snapshot: &Snapshot, chains: usize) -> usize {
    (MOST_IN_SNAPSHOTS / snapshot.size().max(1)).clamp(16, 256).div_ceil(chains)
}

pub(crate) fn check_size(lines: usize, chains: usize, components: usize) -> Result<(), Error> {
    Error::limit("the number of components", components, truncation::MOST_COMPONENTS)?;
    Error::limit("chains x components x (rows + columns)", chains * components * lines, MOST_UNKNOWNS)
}

/// A sweep frees and takes again many arrays of some megabytes, and glibc hands each back to the system, at the price
/// of a page fault for every 4 kB, until it has once seen a larger block freed. Other allocators ignore this.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(31 << 20)));
}

fn method(model: &impl Model, settings: &Settings) -> Method {
    if settings.method == Method::Auto { model.fastest_method() } else { settings.method }
}

fn sample(model: &impl Model, settings: &Settings, components: usize) -> Result<Sampled, Error> {
    check_size(model.description().lines, settings.chains, components)?;
    match method(model, settings) {
        Method::Nuts => gradient::nuts::sample(model, settings, components),
        Method::Advi => gradient::advi::sample(model, settings, components),
        Method::Gibbs | Method::Auto => gibbs::sample(model, settings, components),
    }
}

/// Builds a model and fits it. It runs on the pool, where handing a piece of work to another thread costs next to
/// nothing.
pub(crate) fn fit<M: Model>(
    build: impl FnOnce() -> Result<M, Error> + Send,
    settings: &Settings,
    started: Instant,
) -> Result<Fit, Error> {
    keep_freed_memory();
    rayon::scope(|_| fit_built(&build()?, settings, started))
}

fn fit_built(model: &impl Model, settings: &Settings, started: Instant) -> Result<Fit, Error> {
    let (description, mut components) = (model.description(), model.description().components);
    let method = method(model, settings);
    loop {
        let sampled = sample(model, settings, components)?;
        if sampled.records[0].is_empty() {
            return Err(Cancelled.into());
        }
        match description.truncation.grown(components, sampled.records.iter().flatten()) {
            Some(more) if !sampled.partial => components = more,
            _ => return assemble::assemble(description, settings, method, components, sampled, started.elapsed()),
        }
    }
}
