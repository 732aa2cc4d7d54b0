//! Running NUTS, for an exact number of draws or until the records have converged.

use ndarray::{Axis, s};
use stickbreak_diagnostics::Draws;
use stickbreak_samplers::{Nuts, NutsDraw, NutsFit, Outcome, Verdict};

use crate::error::Error;
use crate::run::convergence::laggard;
use crate::run::gradient::recorder::{Recorder, step};
use crate::run::gradient::{advice, starts};
use crate::run::{MOST_RECORDED, MOST_UNKNOWNS, Model, Sampled};
use crate::settings::Settings;

/// Small models take a longer first round, which costs little and settles the quantities that are not gates.
const FIRST_ROUND: usize = 250;
const FIRST_ROUND_OF_SMALL: usize = 1000;
const SMALL: usize = 64;
/// Longer runs are thinned to between half of this many draws per chain and all of it.
const MOST_KEPT: usize = 4000;
const FEWEST_KEPT: usize = 400;
/// A run that decides its own length stops once the positions of all its chains hold this many numbers.
const MOST_IN_POSITIONS: usize = 50_000_000;

/// The default budget: 2,000,000 gradients per chain, falling to 50,000 as cells x components passes 2·10⁴ and 8·10⁵.
fn budget(cells: usize, components: usize) -> usize {
    (40_000_000_000 / (cells * components).max(1)).clamp(50_000, 2_000_000)
}

fn statistics(fit: &NutsFit, draws: usize, thinning: usize) -> Draws {
    let (names, all) = fit.statistics().into_parts();
    let kept: Vec<usize> = (0..draws).map(|draw| step(draw, thinning)).collect();
    Draws::new(names, all.select(Axis(1), &kept)).expect("one name for each")
}

pub(crate) fn sample(model: &impl Model, settings: &Settings, components: usize) -> Result<Sampled, Error> {
    let (description, states) = (model.description(), starts(model, settings, components, settings.chains)?);
    let density = model.density(&states[0]);
    let mut recorder = Recorder::new(&*density, &states, settings, description.threshold, 1)?;
    recorder.thinning = settings.thinning;
    let posterior = recorder.posterior.clone();
    let (per_step, affordable) =
        (settings.chains * posterior.dim(), MOST_RECORDED / (settings.chains * recorder.record_size));
    let first_round = if posterior.dim() <= SMALL { FIRST_ROUND_OF_SMALL } else { FIRST_ROUND };
    let draws = settings.draws.unwrap_or(first_round.min(MOST_IN_POSITIONS / per_step).max(1));
    let steps = draws.saturating_mul(settings.thinning);
    Error::limit(
        "the number of draws per chain, for this many quantities,",
        settings.draws.unwrap_or(0),
        8 * affordable,
    )?;
    Error::limit("chains x draws x thinning x unknowns, under NUTS,", steps.saturating_mul(per_step), MOST_UNKNOWNS)?;

    let nuts = Nuts::default()
        .seed(settings.seed)
        .chains(settings.chains)
        .draws(steps)
        .target_acceptance(density.target_acceptance())
        .starts(recorder.starts.clone())
        .control(settings.control.clone());
    let nuts = if let Some(steps) = settings.warmup { nuts.warmup(steps) } else { nuts };
    let judge = |chains: &[&[NutsDraw<'_>]]| {
        let steps = chains[0].len();
        while steps / recorder.thinning > affordable.clamp(FEWEST_KEPT, MOST_KEPT) {
            recorder.halve();
        }
        // An error here recurs below, where it is returned.
        if recorder.catch_up(steps, |chain, step| chains[chain][step].position).is_err() {
            return Verdict::GiveUp;
        }
        let records = recorder.records();
        if records[0].is_empty() {
            return Verdict::Continue;
        }
        if description.truncation.grown(components, records.iter().copied().flatten()).is_some() {
            return Verdict::GiveUp;
        }
        match laggard(&records) {
            None => Verdict::Converged,
            Some(_) if steps * per_step >= MOST_IN_POSITIONS => Verdict::GiveUp,
            Some(laggard) => Verdict::NeedsDraws((0.5 * (laggard.shortfall - 1.0).min(2.0) * steps as f64) as usize),
        }
    };
    let fit = match settings.draws {
        Some(_) => nuts.run(|| posterior.density()),
        None => {
            let budget = settings.budget.unwrap_or(budget(description.cells, components));
            nuts.run_until(|| posterior.density(), budget.saturating_mul(settings.chains) as u64, judge)
        }
    }?;

    let steps = fit.stats.ncols();
    if recorder.len() == 0 {
        // A run that was cut short before its first kept draw keeps its last one.
        recorder.thinning = recorder.thinning.min(steps.max(1));
    }
    let position = |chain, step| fit.positions.slice(s![chain, step, ..]).to_slice().expect("positions are row-major");
    recorder.catch_up(steps, position)?;
    let partial = fit.outcome == Outcome::Cancelled || recorder.len() < steps / recorder.thinning;
    Ok(Sampled {
        warmup: fit.warmup_steps,
        steps,
        partial,
        statistics: Some(statistics(&fit, recorder.len(), recorder.thinning)),
        warnings: fit.warnings.iter().map(advice).collect(),
        ..recorder.finish()
    })
}
