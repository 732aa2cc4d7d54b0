//! Warm-up in short rounds. After each, chains that agree pool their draws into one metric and one step size, and
//! warm-up ends once more draws would change neither.

mod estimate;
mod group;
mod history;
mod low_rank;
mod shortcut;
mod step_size;
mod window;

use group::Group;
pub(super) use history::History;
pub(super) use step_size::StepSize;

use super::chain::NutsChain;
use super::{Nuts, gradients};
use crate::{Cancelled, Chains, Warning};

const MAX_STEPS: usize = 1000;
const SHORTEST_ROUND: usize = 6;

/// The steps that an ordinary start needs to reach the posterior.
const FIRST_SHORTCUT: usize = 24;

/// The steps after which trajectories may reach their full length.
const SHALLOW_STEPS: usize = 300;

/// Tunes the chains, and returns the gradients that a draw then takes.
pub(super) fn run(
    chains: &mut Chains<NutsChain<'_>>,
    settings: &Nuts,
    budget: u64,
    warnings: &mut Vec<Warning>,
) -> Result<f64, Cancelled> {
    let limit = settings.warmup.unwrap_or(MAX_STEPS);
    let adapting = limit - closing_steps(limit).min(limit / 2);
    let (mut groups, mut done, mut next_shortcut) = (Vec::new(), 0, FIRST_SHORTCUT);
    while done < adapting {
        // Chains that are still climbing have short windows, and outgrow their metrics quickly.
        let mut windows: Vec<usize> = chains.kernels().map(|chain| chain.history.len()).collect();
        windows.sort_unstable();
        let planned = (windows[windows.len() / 2] / 3).max(SHORTEST_ROUND);
        let steps = if done + planned * 3 / 2 > adapting { adapting - done } else { planned };
        let depth = depth_limit(done, adapting).min(settings.max_depth);
        chains.kernels_mut().for_each(|chain| chain.max_depth = depth);
        chains.warm_up(steps)?;
        done += steps;

        let mut kernels: Vec<_> = chains.kernels_mut().collect();
        kernels.iter_mut().for_each(|chain| chain.history.trim(steps, done - done * 3 / 10));
        groups = Group::find(&kernels, settings.metric);
        let settled = groups.iter().all(|group| group.settled);
        let group_count = groups.len();
        // A chain that is moved needs time to forget it.
        let may_move = 3 * done <= 2 * adapting;
        if may_move {
            warnings.extend(group::rescue(&mut groups, &mut kernels, done >= SHALLOW_STEPS));
        }
        groups.iter().for_each(|group| group.apply(&mut kernels));
        let finished = (settled && groups.len() == group_count) || gradients(chains) >= budget;

        if finished && settings.warmup.is_none() {
            break;
        }
        if may_move && done >= next_shortcut {
            let has_settled = |index| groups.iter().any(|group| group.settled && group.members.contains(&index));
            chains.update(|index, chain, rng| {
                shortcut::take(chain);
                // Whoever gives starts may have reason to keep away from other points.
                if settings.starts.is_empty() && !has_settled(index) {
                    shortcut::start_afresh(chain, rng);
                }
            });
            next_shortcut = done + done / 2;
        }
    }

    let closing = if settings.warmup.is_some() { limit - done } else { closing_steps(done) };
    chains.kernels_mut().for_each(|chain| chain.max_depth = settings.max_depth);
    chains.warm_up(closing)?;
    let mut kernels: Vec<_> = chains.kernels_mut().collect();
    groups.iter().for_each(|group| group.pool_step_sizes(&mut kernels));
    let cost: f64 = kernels.iter().map(|chain| chain.history.recent_cost(closing)).sum();
    kernels.iter_mut().for_each(|chain| chain.history = History::default());
    Ok((cost / kernels.len() as f64).max(1.0))
}

/// The last transitions tune only the step size, to the final metric.
fn closing_steps(steps: usize) -> usize {
    (steps / 10).max(15)
}

/// Short trajectories teach the metric nearly as much as the long ones that a poor metric would need.
fn depth_limit(done: usize, adapting: usize) -> u32 {
    let progress = done as f64 / adapting.min(SHALLOW_STEPS) as f64;
    (8.0 + 1024.0 * progress * progress).log2() as u32
}
