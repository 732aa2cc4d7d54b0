//! Running the Gibbs kernel: a warm-up that ends when the chains agree, then rounds until they have converged or settled.

use ndarray::Array2;
use stickbreak_diagnostics::mixing;
use stickbreak_samplers::{ChainRng, Chains, Kernel, Outcome, Phase, Rounds, Verdict};

use crate::error::Error;
use crate::gibbs::{Likelihood, State};
use crate::numeric::{EvenSample, mean};
use crate::run::convergence::{dimension_counts, laggard, mode};
use crate::run::settling::{Precision, Settling};
use crate::run::{MOST_RECORDED, Model, Sampled, snapshots_per_chain};
use crate::settings::{AnswerSoFar, Settings};
use crate::signal::record::{Record, Snapshot};

const FIRST_WARMUP_ROUND: usize = 80;
const WARMUP_ROUNDS: usize = 5;
/// Warm-up ends when the log likelihood's R-hat over the latter half of a round is under this.
const SETTLED_RHAT: f64 = 1.2;
/// A chain this many sds of the log likelihood under the best is restarted; in later rounds, a half and a third of it.
const HOPELESS_SDS: f64 = 6.0;
/// The share of the default budget that a round of warm-up may take, and after which a run may be found hopeless.
const TRIAL_SHARE: f64 = 0.04;
/// A run on the default budget then stops if it would take this many budgets.
const HOPELESS_BUDGETS: f64 = 2.0;
/// The earlier half of the draws is dropped if the rest have under this share of the error of them all.
const STALE_ERROR: f64 = 0.8;
const FIRST_ROUND: usize = 200;
const MOST_GROWTH: f64 = 0.2;
/// Longer runs are thinned to between half of this many draws per chain and all of it.
const MOST_KEPT: usize = 2000;
const FEWEST_KEPT: usize = 400;
/// The work, in [`Likelihood::work`] for each chain, that a fit spends on converging before it may stop as settled.
const ALLOWANCE: usize = 60_000_000;
/// A table is large if that allowance is under this many sweeps.
const LARGE_UNDER: usize = 3;
/// The shortest first rounds of warm-up and of sampling, for costly fits whose chains start warm. A large table has
/// half that warm-up, since its scout has done the tuning and its chains soon forget their common start.
const SHORTEST_WARMUP_ROUND: usize = 8;
const SHORTEST_ROUND: usize = 16;
/// A run that has outlasted its warm-up this many times over doubles it, since poor tuning may be what holds it back.
/// Tuning that grows ever rarer leaves the posterior as it is (Chimisov, Łatuszyński and Roberts, arXiv 1801.09309).
const DRAWS_PER_TUNING: usize = 12;

struct Chain<L> {
    state: State<L>,
    threshold: f64,
    /// The log likelihood through the current round of warm-up.
    trace: Vec<f64>,
    snapshots: EvenSample<Snapshot>,
}

impl<L: Likelihood> Kernel for Chain<L> {
    type Draw = Record;

    fn step(&mut self, phase: Phase, rng: &mut ChainRng) {
        let log_likelihood = self.state.sweep(phase, rng);
        if phase == Phase::Warmup {
            self.trace.push(log_likelihood);
        }
    }

    fn draw(&mut self, _: &mut ChainRng) -> Record {
        self.snapshots.offer(|| self.state.likelihood.snapshot(&self.state.factors));
        self.state.record(self.threshold)
    }
}

/// The default budget in sweeps per chain: 10⁷ over the root of cells x components, from 10,000 to 100,000.
fn budget(cells: usize, components: usize) -> usize {
    (10_000_000 / (cells * components).max(1).isqrt()).clamp(10_000, 100_000)
}

/// Its rounds double in length, from `first` up to `longest`.
fn warm_up<L: Likelihood>(chains: &mut Chains<Chain<L>>, first: usize, longest: usize) -> Result<(), Error> {
    let rounds = (1..WARMUP_ROUNDS).find(|round| first << round > longest).unwrap_or(WARMUP_ROUNDS);
    for round in 0..rounds {
        let sweeps = first << round;
        chains.warm_up(sweeps)?;
        let traces: Vec<Vec<f64>> =
            chains.kernels_mut().map(|chain| std::mem::take(&mut chain.trace).split_off(sweeps / 2)).collect();
        let latter = Array2::from_shape_fn((traces.len(), sweeps / 2), |(chain, sweep)| traces[chain][sweep]);
        if mixing(latter.view()).rhat < SETTLED_RHAT {
            break;
        }
        if (1..rounds - 1).contains(&round) {
            rescue(chains, &traces, HOPELESS_SDS / round as f64);
        }
    }
    Ok(())
}

/// Restarts from the best chain any that is caught far below it, in a mode that holds no posterior mass.
fn rescue<L: Likelihood>(chains: &mut Chains<Chain<L>>, traces: &[Vec<f64>], sds: f64) {
    let levels: Vec<f64> = traces.iter().map(|trace| mean(trace)).collect();
    let finite = (0..levels.len()).filter(|&chain| levels[chain].is_finite());
    let Some(best) = finite.max_by(|&first, &second| levels[first].total_cmp(&levels[second])) else { return };
    let squares: Vec<f64> = traces[best].iter().map(|value| (value - levels[best]).powi(2)).collect();
    let floor = levels[best] - sds * mean(&squares).sqrt();
    let Some(state) = chains.kernels().nth(best).map(|chain| chain.state.clone()) else { return };
    for (chain, level) in chains.kernels_mut().zip(levels) {
        if level < floor || level.is_nan() {
            chain.state = state.clone();
        }
    }
}

fn judge<L: Likelihood>(
    chains: &mut Chains<Chain<L>>,
    settings: &Settings,
    budget: usize,
    allowance: usize,
) -> Verdict {
    let (records, steps): (Vec<&[Record]>, usize) = (chains.draws().collect(), chains.steps(Phase::Sampling));
    let (settling, estimate) = (Settling::new(&records), mode(&dimension_counts(records.iter().copied().flatten())));
    let Precision { mean, error, .. } = settling.dimension;
    settings.on_answer.tell(AnswerSoFar { estimate, mean, mean_mcse: Some(error) });
    let Some(laggard) = laggard(&records) else { return Verdict::Converged };

    let (spent, draws) = (steps as f64 / budget as f64, chains.draws_per_chain() as f64);
    let is_hopeless =
        |shortfall: f64| settings.budget.is_none() && spent >= TRIAL_SHARE && spent * shortfall > HOPELESS_BUDGETS;
    // R-hat is noisy and a check is cheap, so a round goes only part of the way that it suggests.
    let needs = |shortfall: f64| Verdict::NeedsDraws(((0.5 * (shortfall - 1.0)).min(MOST_GROWTH) * draws) as usize);
    if allowance == usize::MAX {
        return if is_hopeless(laggard.shortfall) { Verdict::GiveUp } else { needs(laggard.shortfall) };
    }
    // With far to go, the rest of the allowance would not be enough.
    let is_spent =
        steps as f64 * (0.25 * laggard.shortfall).max(1.0) >= allowance as f64 || is_hopeless(laggard.shortfall);
    if is_spent && (settling.is_settled() || is_hopeless(settling.error.powi(2))) {
        return Verdict::GiveUp;
    }
    // At rest, half of the draws would have a larger error.
    let later: Vec<&[Record]> = records.iter().map(|draws| &draws[draws.len() / 2..]).collect();
    let is_stale =
        || settling.error > 1.0 && Settling::of_dimensions(&later, estimate).error < STALE_ERROR * settling.error;
    if steps < budget && (settling.is_drifting() || is_stale()) {
        chains.draws_mut().for_each(|draws| drop(draws.drain(..draws.len() / 2)));
        chains.kernels_mut().for_each(|chain| drop(chain.snapshots.items.drain(..chain.snapshots.items.len() / 2)));
        return Verdict::NeedsDraws(chains.draws_per_chain());
    }
    needs(laggard.shortfall)
}

pub(crate) fn sample(model: &impl Model, settings: &Settings, components: usize) -> Result<Sampled, Error> {
    let description = model.description();
    let work = description.scouted_work.filter(|_| settings.may_settle());
    let allowance = work.map_or(usize::MAX, |work| ALLOWANCE / work);
    let is_large = allowance < LARGE_UNDER && settings.draws.is_none();
    let count = if is_large { settings.chains.min(settings.fewest_chains) } else { settings.chains };
    let mut chains = Chains::new(count, settings.seed, &settings.control, |_, rng| {
        let state = model.start(components, rng)?;
        let snapshots = EvenSample::new(snapshots_per_chain(&state.likelihood.snapshot(&state.factors), count));
        Ok::<_, Error>(Chain { state, threshold: description.threshold, trace: Vec::new(), snapshots })
    })?;
    let affordable =
        MOST_RECORDED / (count * chains.kernels().next().map_or(1, |chain| chain.state.record(chain.threshold).size()));
    Error::limit(
        "the number of draws per chain, for this many quantities,",
        settings.draws.unwrap_or(0),
        8 * affordable,
    )?;
    let budget = settings.budget.unwrap_or(budget(description.cells, components));
    let longest = settings.budget.map_or((TRIAL_SHARE * budget as f64) as usize, |own| own / 10);
    match settings.warmup {
        Some(sweeps) => chains.warm_up(sweeps)?,
        None => warm_up(
            &mut chains,
            (allowance / 16 * 2).clamp(
                SHORTEST_WARMUP_ROUND >> u8::from(is_large),
                FIRST_WARMUP_ROUND >> u8::from(description.scouted_work.is_some()),
            ),
            longest.min(allowance / 4),
        )?,
    }
    chains.thin(settings.thinning);

    let outcome = if let Some(draws) = settings.draws {
        chains.sample(draws.saturating_mul(settings.thinning)).map_or(Outcome::Cancelled, |()| Outcome::OutOfBudget)
    } else {
        let rounds = Rounds {
            first: (allowance / 2).clamp(SHORTEST_ROUND, FIRST_ROUND).saturating_mul(settings.thinning),
            budget: budget.max(settings.thinning),
        };
        chains.sample_until(rounds, |chains| {
            while chains.draws_per_chain() > affordable.clamp(FEWEST_KEPT, MOST_KEPT) {
                chains.thin(2);
            }
            if description.truncation.grown(components, chains.draws().flatten()).is_some() {
                return Verdict::GiveUp;
            }
            let (verdict, tuned) = (judge(chains, settings, budget, allowance), chains.steps(Phase::Warmup));
            let is_due = settings.warmup.is_none()
                && (DRAWS_PER_TUNING * tuned..budget).contains(&chains.steps(Phase::Sampling));
            if is_due && matches!(verdict, Verdict::NeedsDraws(_)) {
                // A cancellation ends the next round too.
                _ = chains.warm_up(tuned);
            }
            verdict
        })
    };
    let (warmup, steps) = (chains.steps(Phase::Warmup), chains.steps(Phase::Sampling));
    let (kernels, records): (Vec<_>, Vec<_>) = chains.finish().into_iter().unzip();
    let snapshots = kernels.into_iter().flat_map(|chain| chain.snapshots.items).collect();
    let partial = outcome == Outcome::Cancelled;
    Ok(Sampled { records, snapshots, warmup, steps, partial, ..Sampled::default() })
}
