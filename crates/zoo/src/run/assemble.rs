//! From a sampler's draws to a [`Fit`].

use std::time::{Duration, Instant};

use ndarray::Array2;
use stickbreak_diagnostics::mcse_mean;

use crate::error::Error;
use crate::fit::Fit;
use crate::fit::canonical::{Canonical, overlapping, plane_note};
use crate::fit::factors::RotatedFactors;
use crate::fit::parts::{Dimension, Major, Question, Run, SHARES};
use crate::fit::predictor::Predictor;
use crate::linalg::Rows;
use crate::predict::NewRows;
use crate::run::convergence::{Laggard, dimension_counts, laggard, mode};
use crate::run::settling::Settling;
use crate::run::{Description, Sampled};
use crate::settings::{Method, Settings, Variant};
use crate::signal::record::{Record, Role, tabulate};

/// The draws of each canonical singular value, up to a common factor, as dimensions x draws.
fn spectrum(chains: &[Vec<Record>]) -> Array2<f64> {
    let records: Vec<&Record> = chains.iter().flatten().collect();
    let mut blocks = records[0].blocks.iter().enumerate();
    let found = blocks.find_map(|(position, block)| match block.role {
        Role::Spectrum { power } => Some((position, block.values.len(), f64::from(power).recip())),
        _ => None,
    });
    let (block, count, root) = found.expect("every model records its spectrum");
    Array2::from_shape_fn((count, records.len()), |(index, draw)| records[draw].blocks[block].values[index].powf(root))
}

fn dimension(chains: &[Vec<Record>], spectrum: &Array2<f64>, threshold: f64) -> Dimension {
    let counts = dimension_counts(chains.iter().flatten());
    let (estimate, shape) = (mode(&counts), (chains.len(), chains[0].len()));
    let error = |dimension: usize| {
        let hit = |(chain, draw): (usize, usize)| f64::from(u8::from(chains[chain][draw].dimension == dimension));
        if counts[dimension] == 0 { 0.0 } else { mcse_mean(Array2::from_shape_fn(shape, hit).view()) }
    };
    let squares = spectrum.rows().into_iter().take(estimate).map(|draws| draws.dot(&draws));
    let running: Vec<f64> =
        squares.scan(0.0, |sum, square| Some(*sum + square).inspect(|total| *sum = *total)).collect();
    let cumulative_share: Vec<f64> = running.iter().map(|sum| sum / running[running.len() - 1]).collect();
    Dimension {
        estimate,
        probabilities: counts.iter().map(|&count| count as f64 / (shape.0 * shape.1) as f64).collect(),
        mcse: (0..counts.len()).map(error).collect(),
        for_share: SHARES
            .map(|share| cumulative_share.iter().position(|&sum| sum >= share).map_or(0, |index| index + 1)),
        cumulative_share,
        threshold,
        major: Major::default(),
        imposed: None,
        mean_mcse: 0.0,
    }
}

/// Gives each draw's loadings the signs of the canonical ones, which are dimensions x columns.
fn align_signs(records: &mut [Vec<Record>], canonical: &Array2<f64>, units: &[f64]) {
    for loadings in records.iter_mut().flatten().filter_map(|record| record.loadings.as_mut()) {
        for dimension in 0..canonical.nrows() {
            let terms = loadings.line(dimension).iter().zip(canonical.line(dimension)).zip(units);
            let agreement: f64 =
                terms.filter(|(_, unit)| **unit > 0.0).map(|((a, b), unit)| (a / unit) * (b / unit)).sum();
            if agreement < 0.0 {
                loadings.line_mut(dimension).iter_mut().for_each(|value| *value = -*value);
            }
        }
    }
}

fn not_converged(Laggard { name, mixing, .. }: &Laggard, sampled: &Sampled, settings: &Settings) -> String {
    let option = if settings.draws.is_some() { "--draws" } else { "--budget" };
    let cause = if sampled.partial { "The run was interrupted" } else { "The run ended" };
    format!(
        "{cause} after {} steps per chain, before the chains agreed: {name} has R-hat {:.3} and {:.0} effective draws. \
         Treat the results as provisional, or ask for more with {option}.",
        sampled.steps, mixing.rhat, mixing.ess_bulk
    )
}

pub(crate) fn assemble(
    description: &Description,
    settings: &Settings,
    method: Method,
    components: usize,
    mut sampled: Sampled,
    sampling_time: Duration,
) -> Result<Fit, Error> {
    let started = Instant::now();
    if !sampled.records.iter().flatten().all(|record| record.blocks[0].values[0].is_finite()) {
        return Err(Error::Sampler("the log likelihood of a draw is not finite".into()));
    }
    let (mut notes, mut warnings) = (description.notes.clone(), std::mem::take(&mut sampled.warnings));
    let chains: Vec<&[Record]> = sampled.records.iter().map(Vec::as_slice).collect();
    let settling = Settling::new(&chains);
    let has_settled =
        settling.is_settled() && method == Method::Gibbs && settings.variant == Variant::Adaptive && !sampled.partial;
    let converged = match &sampled.approximation {
        Some(approximation) => approximation.converged,
        None => {
            let laggard = laggard(&chains);
            let unexcused = laggard.as_ref().filter(|_| !(has_settled && settings.may_settle()));
            warnings.extend(unexcused.map(|laggard| not_converged(laggard, &sampled, settings)));
            laggard.is_none()
        }
    };
    warnings.extend(description.truncation.warning(components, sampled.records.iter().flatten()));

    let spectrum = spectrum(&sampled.records);
    let mut dimension = dimension(&sampled.records, &spectrum, description.threshold);
    dimension.imposed = description.reported;
    dimension.mean_mcse = settling.dimension.error;
    let reported = description.reported.unwrap_or(dimension.estimate).min(spectrum.nrows());
    let groups = overlapping(&spectrum, reported);
    notes.extend(plane_note(&groups));
    let column_means = (description.question != Question::MeanImage).then_some(description.observed_mean.as_slice());
    let canonical = Canonical::new(sampled.snapshots, groups, &description.family, column_means);
    let loadings = crate::linalg::row_major(canonical.components.loadings.mean.t());
    align_signs(&mut sampled.records, &loadings, &description.family.units(loadings.ncols()));
    let draws = tabulate(sampled.records, reported);
    dimension.major = Major::new(&dimension, &draws, description.question, description.shape);
    let named = dimension.imposed.unwrap_or(dimension.major.estimate).min(reported);
    let factors = RotatedFactors::new(&canonical.standardised(named), named, settings.rotation, &description.family);
    let Canonical { components: canonical, models, .. } = canonical;

    let predictor = Predictor {
        family: description.family.clone(),
        models,
        context: description.context.clone(),
        seed: settings.seed,
        scorer: Default::default(),
    };
    let sample = NewRows {
        values: description.sample.view(),
        exposure: description.sample_exposure.as_ref().map(|exposure| exposure.view()),
    };
    let check = if sampled.partial { None } else { predictor.check(sample.given(&description.sample_covariates))? };
    warnings.extend(check.iter().flat_map(|check| &check.statistics).filter_map(|statistic| statistic.warning.clone()));

    let quantities = draws.summarize();
    let run = Run {
        variant: settings.variant,
        method,
        until: settings.until,
        seed: settings.seed,
        priors: settings.priors,
        truncation: components,
        warmup: sampled.warmup,
        steps: sampled.steps,
        converged: converged && !sampled.partial,
        settled: has_settled || converged && !sampled.partial && method != Method::Advi,
        partial: sampled.partial,
        approximation: sampled.approximation,
        sampling_seconds: sampling_time.as_secs_f64(),
        summarising_seconds: started.elapsed().as_secs_f64(),
    };
    Ok(Fit {
        question: description.question,
        shape: description.shape,
        run,
        dimension,
        components: canonical,
        factors,
        scales_scores: !settings.whiten,
        observed_mean: description.observed_mean.clone(),
        check,
        notes,
        warnings,
        quantities,
        draws,
        statistics: sampled.statistics,
        predictor,
    })
}
