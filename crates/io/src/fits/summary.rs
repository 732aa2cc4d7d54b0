//! The contents of `summary.json`.

use std::collections::BTreeMap;

use ndarray::Array2;
use serde::Serialize;
use stickbreak_diagnostics::Summary as Quantity;
use stickbreak_zoo::{CheckStatistic, DataShape, FORMAT_VERSION, Major, Method, Rotation, SHARES, Treatment, Variant};

use super::misfits::RowName;
use super::saved::SavedFit;
use super::scores::ScoreSample;
use crate::read::Description;

/// Where a run's time went, in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Timing {
    /// Reading the input and reducing it.
    pub reading: f64,
    /// Preparing, warming up and sampling.
    pub fitting: f64,
    /// The canonical form, the diagnostics and the predictive check.
    pub summarising: f64,
    /// Scoring the rows and writing the folder.
    pub writing: f64,
}

impl Timing {
    /// The whole run.
    pub fn total(self) -> f64 {
        self.reading + self.fitting + self.summarising + self.writing
    }
}

#[derive(Serialize)]
pub(super) struct Summary<'a> {
    format_version: u32,
    stickbreak_version: &'static str,
    command: &'static str,
    model: Variant,
    method: Method,
    seed: u64,
    answer: Vec<String>,
    data: DataShape,
    converged: bool,
    settled: bool,
    partial: bool,
    dimension: Dimension<'a>,
    factors: Option<Factors<'a>>,
    elbo: Option<f64>,
    pareto_k: Option<f64>,
    warnings: &'a [String],
    notes: Vec<String>,
    columns: Vec<Treated>,
    covariates: Vec<Covariate<'a>>,
    discounted: Option<Discounted<'a>>,
    seconds: f64,
    timing: Timing,
    run: Run,
    input: &'a Description,
    predictive_check: &'a [CheckStatistic],
    quantities: &'a [Quantity],
    stickbreak_files: Vec<String>,
}

#[derive(Serialize)]
struct Dimension<'a> {
    estimate: usize,
    probabilities: &'a [f64],
    mcse: &'a [f64],
    mean: f64,
    mean_mcse: f64,
    for_share: BTreeMap<String, usize>,
    cumulative_share: &'a [f64],
    threshold: f64,
    major: &'a Major,
    imposed: Option<usize>,
    variance_shares: &'a [f64],
    score_scales: Vec<f64>,
}

#[derive(Serialize)]
struct Factors<'a> {
    rotation: Rotation,
    variance_shares: &'a [f64],
    correlations: Vec<Vec<f64>>,
    correlations_sd: Vec<Vec<f64>>,
}

#[derive(Serialize)]
struct Treated {
    name: String,
    taken_as: Option<Treatment>,
}

#[derive(Serialize)]
struct Covariate<'a> {
    name: &'a str,
    categorical: bool,
}

#[derive(Serialize)]
struct Discounted<'a> {
    rows: usize,
    noisiest_rows: Vec<&'a RowName>,
    stray_cells: usize,
}

#[derive(Serialize)]
struct Run {
    chains: usize,
    draws: usize,
    warmup: usize,
    steps: usize,
    max_dimensions: usize,
    sampling_seconds: f64,
}

impl<'a> Summary<'a> {
    /// For a fit that has no rows at hand, and so is not partial for lacking their scores.
    pub(super) fn without_rows(saved: &'a SavedFit, files: Vec<String>) -> Self {
        Self { partial: saved.fit().run().partial, ..Self::new(saved, Timing::default(), None, files) }
    }

    pub(super) fn new(
        saved: &'a SavedFit,
        timing: Timing,
        sample: Option<&'a ScoreSample>,
        files: Vec<String>,
    ) -> Self {
        let fit = saved.fit();
        let (run, dimension) = (fit.run(), fit.dimension());
        let rows = |matrix: &Array2<f64>| matrix.rows().into_iter().map(|row| row.to_vec()).collect();
        Self {
            format_version: FORMAT_VERSION,
            stickbreak_version: env!("CARGO_PKG_VERSION"),
            command: fit.question().command(),
            model: run.variant,
            method: run.method,
            seed: run.seed,
            answer: fit.answer(),
            data: fit.shape(),
            converged: fit.converged(),
            settled: run.settled,
            partial: run.partial || sample.is_none(),
            dimension: Dimension {
                estimate: dimension.estimate,
                probabilities: &dimension.probabilities,
                mcse: &dimension.mcse,
                mean: dimension.mean(),
                mean_mcse: dimension.mean_mcse,
                for_share: SHARES.iter().map(f64::to_string).zip(dimension.for_share).collect(),
                cumulative_share: &dimension.cumulative_share,
                threshold: dimension.threshold,
                major: &dimension.major,
                imposed: dimension.imposed,
                variance_shares: &fit.components().variance_shares,
                score_scales: fit.score_scales(),
            },
            factors: fit.factors().map(|factors| Factors {
                rotation: factors.rotation,
                variance_shares: &factors.variance_shares,
                correlations: rows(&factors.correlations.mean),
                correlations_sd: rows(&factors.correlations.sd),
            }),
            elbo: run.approximation.as_ref().and_then(|approximation| approximation.elbo),
            pareto_k: run.approximation.as_ref().map(|approximation| approximation.pareto_k),
            warnings: fit.warnings(),
            notes: [fit.notes(), &sample.map_or(Vec::new(), |sample| sample.misfits.notes(saved.features()))].concat(),
            columns: saved
                .features()
                .names()
                .zip(fit.treatments())
                .map(|(name, taken_as)| Treated { name, taken_as })
                .collect(),
            covariates: fit
                .covariates()
                .into_iter()
                .map(|(name, categorical)| Covariate { name, categorical })
                .collect(),
            discounted: sample.map(|ScoreSample { misfits, .. }| Discounted {
                rows: misfits.noisy_rows.count,
                noisiest_rows: misfits.noisy_rows.few.iter().map(|(_, row)| row).collect(),
                stray_cells: misfits.strays.count,
            }),
            seconds: timing.total(),
            timing,
            run: Run {
                chains: fit.draws().chains(),
                draws: fit.draws().draws_per_chain(),
                warmup: run.warmup,
                steps: run.steps,
                max_dimensions: run.truncation,
                sampling_seconds: run.sampling_seconds,
            },
            input: saved.description(),
            predictive_check: fit.check().map_or(&[], |check| &check.statistics),
            quantities: fit.quantities(),
            stickbreak_files: files,
        }
    }
}
