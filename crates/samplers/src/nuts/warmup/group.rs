//! Chains that agree, and what they learn together.

use rayon::prelude::*;

use super::estimate::{Estimate, estimate};
use super::shortcut::stranded_gap;
use super::step_size::StepSize;
use super::window::{Window, effective_draws, pooled};
use crate::nuts::chain::NutsChain;
use crate::{MetricKind, Warning};

/// A group has settled when each chain has this many draws from the posterior, ...
const SETTLED_DRAWS: usize = 35;
/// ... they are worth this many independent ones in the slowest direction, ...
const SETTLED_ESS: f64 = 40.0;
/// ... and the new metric fits less than this much better than the last.
const SETTLED_IMPROVEMENT: f64 = 1.03;

/// A mode this many nats lighter than another holds no mass that matters. The margin grows with the dimension, as
/// the error of the estimate does.
const NEGLIGIBLE_MODE: f64 = 25.0;

/// Below this dimension the analysis of a group is too quick to hand to another thread.
const PARALLEL_DIM: usize = 32;

pub(super) struct Group {
    pub(super) members: Vec<usize>,
    estimate: Estimate,
    /// Whether every member's log density has stopped climbing.
    arrived: bool,
    pub(super) settled: bool,
    /// The mean log density.
    level: f64,
}

impl Group {
    /// Sorts the chains into groups within which every pair agrees, and estimates a metric for each.
    pub(super) fn find(chains: &[&mut NutsChain<'_>], kind: MetricKind) -> Vec<Self> {
        let windows: Vec<Window<'_>> = chains.iter().map(|chain| Window::new(chain)).collect();
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (chain, window) in windows.iter().enumerate() {
            match groups.iter_mut().find(|group| group.iter().all(|&member| window.agrees_with(&windows[member]))) {
                Some(group) => group.push(chain),
                None => groups.push(vec![chain]),
            }
        }
        let analyse = |members| Self::new(members, &windows, kind);
        if windows[0].metric.dim() < PARALLEL_DIM {
            groups.into_iter().map(analyse).collect()
        } else {
            groups.into_par_iter().map(analyse).collect()
        }
    }

    fn new(members: Vec<usize>, windows: &[Window<'_>], kind: MetricKind) -> Self {
        let windows: Vec<&Window<'_>> = members.iter().map(|&chain| &windows[chain]).collect();
        let estimate = estimate(&windows, kind);
        let arrived = windows.iter().all(|window| window.history.arrived());
        let settled = arrived
            && estimate.improvement < SETTLED_IMPROVEMENT
            && windows.iter().all(|window| window.history.len() >= SETTLED_DRAWS)
            && effective_draws(&windows, &estimate.metric) >= SETTLED_ESS;
        Self { members, estimate, arrived, settled, level: pooled(&windows, |window| window.level.mean[0]) }
    }

    /// Gives the members the new metric, and a step size to suit it.
    pub(super) fn apply(&self, chains: &mut [&mut NutsChain<'_>]) {
        self.pool_step_sizes(chains);
        for &chain in &self.members {
            chains[chain].set_metric(self.estimate.metric.clone());
            chains[chain].step_size.carry_over(&self.estimate, self.arrived);
        }
    }

    pub(super) fn pool_step_sizes(&self, chains: &mut [&mut NutsChain<'_>]) {
        let pooled = StepSize::pool(&self.members.iter().map(|&chain| chains[chain].step_size).collect::<Vec<_>>());
        self.members.iter().for_each(|&chain| chains[chain].step_size = pooled);
    }

    /// Laplace's estimate of the mass around the group, up to a constant.
    fn log_mass(&self) -> f64 {
        self.level + self.estimate.metric.log_volume()
    }
}

/// Moves chains that hold next to no mass to a group that has settled: those that have come to rest, and once it is
/// `late` those that are still climbing. Modes of comparable mass keep their chains, so that R-hat shows them.
pub(super) fn rescue(groups: &mut Vec<Group>, chains: &mut [&mut NutsChain<'_>], late: bool) -> Vec<Warning> {
    let count = chains.len();
    let standing = |index: &usize| (2 * groups[*index].members.len() >= count, groups[*index].log_mass());
    let settled = (0..groups.len()).filter(|&index| groups[index].settled);
    let Some(index) = settled.reduce(|best, next| if standing(&next) > standing(&best) { next } else { best }) else {
        return Vec::new();
    };
    let (has_half, log_mass) = standing(&index);
    let mut host = groups.swap_remove(index);
    let (level, donor, dim) = (host.level, host.members[0], host.estimate.metric.dim());
    let is_stranded = |group: &Group| level - group.level > stranded_gap(dim);
    let is_lost = |group: &mut Group| {
        let is_light = (level - group.level).min(log_mass - group.log_mass()) > NEGLIGIBLE_MODE + 0.5 * dim as f64;
        // A few chains may have found a spike whose mass is misjudged, so they outrank only chains that have failed.
        let is_outranked = has_half || is_stranded(group) || (late && !group.settled);
        (group.arrived || late) && is_light && is_outranked
    };
    let mut warnings = Vec::new();
    for lost in groups.extract_if(.., is_lost) {
        let found_a_mode = lost.settled || (lost.arrived && !is_stranded(&lost));
        for chain in lost.members {
            let start = chains[donor].history.start(chain % SETTLED_DRAWS);
            chains[chain].step_size = chains[donor].step_size;
            chains[chain].restart(start);
            host.members.push(chain);
            warnings.extend(found_a_mode.then_some(Warning::MinorMode { chain, gap: level - lost.level }));
        }
    }
    groups.push(host);
    warnings
}
