//! Warm-up in short rounds. After each, chains that agree pool their draws into one metric and one step size, and
//! warm-up ends once more draws would change neither.

mod estimate;
mod history;
mod low_rank;
mod step_size;
mod window;

pub(super) use history::History;
use rayon::prelude::*;
pub(super) use step_size::StepSize;

use super::chain::NutsChain;
use super::{MetricKind, Nuts, gradients};
use crate::{Cancelled, Chains};
use estimate::estimate;
use window::{Window, effective_draws};

const MAX_STEPS: usize = 1000;

pub(crate) fn tune(name: &str, default: f64) -> f64 {
    static ALL: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        std::env::vars().filter_map(|(k, v)| Some((k.strip_prefix("T_")?.to_owned(), v.parse().ok()?))).collect()
    });
    ALL.iter().find(|entry| entry.0 == name).map_or(default, |entry| entry.1)
}

/// Tunes the chains, and returns the leapfrog steps that a draw then takes.
pub(super) fn run(chains: &mut Chains<NutsChain<'_>>, settings: &Nuts, budget: u64) -> Result<f64, Cancelled> {
    let limit = settings.warmup.unwrap_or(MAX_STEPS);
    let adapting = limit - closing_steps(limit).min(limit / 2);
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut done = 0;
    while done < adapting {
        let planned = (done / tune("ROUND", 4.0) as usize).max(tune("FIRST", 6.0) as usize);
        let steps = if done + planned * 3 / 2 > adapting { adapting - done } else { planned };
        let depth = depth_limit(done, adapting).min(settings.max_depth);
        chains.kernels_mut().for_each(|chain| chain.max_depth = depth);
        chains.warm_up(steps)?;
        done += steps;
        let settled;
        (groups, settled) = adapt(chains, steps, done, settings.metric);
        if settings.warmup.is_none() && (settled || gradients(chains) >= budget) {
            break;
        }
    }

    let closing = if settings.warmup.is_some() { limit - done } else { closing_steps(done).min(limit - done) };
    chains.kernels_mut().for_each(|chain| chain.max_depth = settings.max_depth);
    chains.warm_up(closing)?;
    let mut kernels: Vec<_> = chains.kernels_mut().collect();
    for members in groups {
        if let Some(step_size) = StepSize::pool(members.iter().map(|&chain| &kernels[chain].step_size)) {
            members.iter().for_each(|&chain| kernels[chain].step_size = step_size.clone().settle());
        }
    }
    let cost: f64 = kernels.iter().map(|chain| chain.history.recent_cost(closing)).sum();
    kernels.iter_mut().for_each(|chain| chain.history = History::new(0));
    Ok((cost / kernels.len() as f64).max(1.0))
}

/// The last transitions tune only the step size, to the final metric.
fn closing_steps(steps: usize) -> usize {
    (steps / 10).max(tune("CLOSING", 15.0) as usize)
}

/// Short trajectories teach the metric nearly as much as the long ones that a poor metric would need.
fn depth_limit(done: usize, adapting: usize) -> u32 {
    let progress = done as f64 / (adapting as f64).min(tune("DEEP", 300.0));
    (tune("SHALLOW", 8.0) + 1024.0 * progress * progress).log2() as u32
}

/// Gives each group of agreeing chains a new metric. Returns the groups, and whether all of them have settled.
fn adapt(chains: &mut Chains<NutsChain<'_>>, round: usize, done: usize, kind: MetricKind) -> (Vec<Vec<usize>>, bool) {
    let arrived: Vec<bool> = chains
        .kernels_mut()
        .map(|chain| chain.history.trim(round, (done as f64 * tune("MEMORY", 0.7)) as usize))
        .collect();
    let windows: Vec<Window<'_>> = chains.kernels().map(Window::new).collect();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (chain, window) in windows.iter().enumerate() {
        match groups.iter_mut().find(|group| group.iter().all(|&member| window.agrees_with(&windows[member]))) {
            Some(group) => group.push(chain),
            None => groups.push(vec![chain]),
        }
    }
    let analyse = |members: &Vec<usize>| {
        let windows: Vec<&Window<'_>> = members.iter().map(|&chain| &windows[chain]).collect();
        let estimate = estimate(&windows, kind);
        let ess = effective_draws(&windows, &estimate.metric);
        let shortest = windows.iter().map(|window| window.history.len()).min().unwrap_or(0);
        if tune("TRACE", 0.0) > 0.0 {
            eprintln!(
                "{done} {members:?} len {shortest} lp {:.1} cost {:.1} rank {} impr {:.3} stiff {:.2} ess {ess:.0}",
                windows[0].history.log_densities().last().unwrap(),
                windows[0].history.recent_cost(round),
                estimate.metric.rank(),
                estimate.improvement,
                estimate.stiffening
            );
        }
        let settled = shortest >= tune("LEN", 25.0) as usize
            && ess >= tune("ESS", 30.0)
            && estimate.improvement < tune("IMPR", 1.05);
        (estimate, settled)
    };
    let analyses: Vec<_> = if windows[0].history.dim() > 32 {
        groups.par_iter().map(analyse).collect()
    } else {
        groups.iter().map(analyse).collect()
    };

    let mut kernels: Vec<_> = chains.kernels_mut().collect();
    for (members, (estimate, _)) in groups.iter().zip(&analyses) {
        let Some(mut step_size) = StepSize::pool(members.iter().map(|&chain| &kernels[chain].step_size)) else {
            continue;
        };
        step_size.carry_over(estimate.stiffening, estimate.improvement, members.iter().all(|&chain| arrived[chain]));
        if tune("TRACE", 0.0) > 0.0 {
            eprintln!("      {step_size:.3?}");
        }
        for &chain in members {
            kernels[chain].set_metric(estimate.metric.clone());
            kernels[chain].step_size = step_size.clone();
        }
    }
    let settled = arrived.iter().all(|&arrived| arrived) && analyses.iter().all(|analysis| analysis.1);
    (groups, settled)
}
