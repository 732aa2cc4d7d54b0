//! Running mean-field ADVI. Its independent draws are dealt out as chains, so that a fit has its usual shape.

use stickbreak_samplers::{Advi, Outcome};

use crate::error::Error;
use crate::fit::parts::Approximation;
use crate::linalg::Rows;
use crate::run::gradient::recorder::Recorder;
use crate::run::gradient::{advice, starts};
use crate::run::{MOST_RECORDED, MOST_UNKNOWNS, Model, Sampled};
use crate::settings::Settings;

/// The draws of all chains together: as many as the effective draws that an exact fit must reach, unless they are
/// large, and enough for k-hat even then.
const DRAWS: usize = 400;
const FEWEST_DRAWS: usize = 100;
/// Independent draws are worth more than a chain's, so half as many snapshots do.
const SPARSENESS: usize = 2;
/// The optimiser stops when the error of each mean is this share of its sd.
const TOLERANCE: f64 = 0.03;
/// A start is near the mode, where much data leave little room.
const FIRST_LOG_SD: f64 = -5.0;

pub(crate) fn sample(model: &impl Model, settings: &Settings, components: usize) -> Result<Sampled, Error> {
    let states = starts(model, settings, components, 1)?;
    let density = model.density(&states[0]);
    let mut recorder = Recorder::new(&*density, &states, settings, model.description().threshold, SPARSENESS)?;
    let posterior = recorder.posterior.clone();
    let size = posterior.dim().max(recorder.record_size);
    let draws = settings.draws.unwrap_or((MOST_RECORDED / size).clamp(FEWEST_DRAWS, DRAWS).div_ceil(settings.chains));
    Error::limit(
        "chains x draws x unknowns, under ADVI,",
        size.saturating_mul(draws * settings.chains),
        MOST_UNKNOWNS,
    )?;

    let advi = Advi::default()
        .seed(settings.seed)
        .draws(draws * settings.chains)
        .tolerance(TOLERANCE)
        .start(recorder.starts[0].clone())
        .start_log_sd(vec![FIRST_LOG_SD; posterior.dim()])
        .control(settings.control.clone());
    let advi = if let Some(gradients) = settings.budget { advi.max_steps(gradients.div_ceil(2)) } else { advi };
    let fit = advi.run(|| posterior.density())?;

    recorder.catch_up(fit.positions.nrows() / settings.chains, |chain, draw| {
        fit.positions.line(draw * settings.chains + chain)
    })?;
    let approximation = Approximation {
        converged: fit.converged(),
        elbo: density.is_normalised().then_some(fit.elbo),
        elbo_mcse: fit.elbo_mcse,
        elbo_curve: fit.curve.iter().map(|point| (point.step, point.elbo)).collect(),
        pareto_k: fit.khat,
    };
    Ok(Sampled {
        steps: fit.steps,
        partial: fit.outcome == Outcome::Cancelled || recorder.len() < draws,
        approximation: Some(approximation),
        warnings: fit.warnings.iter().map(advice).collect(),
        ..recorder.finish()
    })
}
