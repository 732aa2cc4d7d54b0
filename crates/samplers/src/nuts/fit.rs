//! What a NUTS run returns.

use ndarray::{Array2, Array3};
use stickbreak_diagnostics::ebfmi;

use super::chain::NutsChain;
use crate::{Outcome, Warning};

/// Betancourt's (2016) threshold for the E-BFMI.
const LOW_EBFMI: f64 = 0.3;

/// With fewer draws than this, a low E-BFMI is mostly noise.
const EBFMI_DRAWS: usize = 50;

/// The record of one transition, under ArviZ's names.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct NutsStats {
    /// The log density of the draw.
    pub lp: f64,
    /// The Hamiltonian at the draw.
    pub energy: f64,
    /// Whether the trajectory left the support, or its energy error passed 1000.
    pub diverging: bool,
    /// How many times the trajectory doubled.
    pub tree_depth: u32,
    /// Whether the maximum depth cut the trajectory short.
    pub reached_max_depth: bool,
    /// The leapfrog steps, each of which costs one gradient.
    pub n_steps: u32,
    /// The step size.
    pub step_size: f64,
    /// The mean Metropolis acceptance probability over the trajectory.
    pub acceptance_rate: f64,
}

/// One kept draw, as the judge of [`Nuts::run_until`](crate::Nuts::run_until) sees it.
#[derive(Debug, Clone, PartialEq)]
pub struct NutsDraw {
    /// The unconstrained position.
    pub position: Vec<f64>,
    /// The transition that led to it.
    pub stats: NutsStats,
}

/// Unconstrained draws and the record of how they were made.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct NutsFit {
    /// The draws, as chains x draws x coordinates.
    pub positions: Array3<f64>,
    /// Their transitions, as chains x draws.
    pub stats: Array2<NutsStats>,
    /// The gradients of all chains, from the search for a start to the last draw.
    pub gradients: u64,
    /// Those of them that came before the first kept draw.
    pub warmup_gradients: u64,
    /// The warm-up transitions of each chain.
    pub warmup_steps: usize,
    /// For each chain, the directions in which its metric departs from a diagonal.
    pub metric_ranks: Vec<usize>,
    /// Why the run ended. [`Nuts::run`](crate::Nuts::run) has no verdict to meet but its count of draws.
    pub outcome: Outcome,
    /// Divergences, saturated depth and low E-BFMI.
    pub warnings: Vec<Warning>,
}

/// What a run had spent when its warm-up ended.
pub(super) struct WarmupCost {
    pub(super) steps: usize,
    pub(super) gradients: u64,
}

impl NutsFit {
    pub(super) fn new(chains: Vec<(NutsChain<'_>, Vec<NutsDraw>)>, warmup: WarmupCost, outcome: Outcome) -> Self {
        let (kernels, draws): (Vec<_>, Vec<_>) = chains.into_iter().unzip();
        let shape = (draws.len(), draws[0].len(), kernels[0].metric().dim());
        let stats = Array2::from_shape_fn((shape.0, shape.1), |(chain, draw)| draws[chain][draw].stats);
        let mut positions = Vec::with_capacity(stats.len() * shape.2);
        draws.into_iter().flatten().for_each(|draw| positions.extend(draw.position));
        Self {
            positions: Array3::from_shape_vec(shape, positions).expect("the runner cuts the chains to one length"),
            gradients: kernels.iter().map(|kernel| kernel.gradients).sum(),
            warmup_gradients: warmup.gradients,
            warmup_steps: warmup.steps,
            metric_ranks: kernels.iter().map(|kernel| kernel.metric().rank()).collect(),
            outcome,
            warnings: warnings(&stats, kernels[0].max_depth),
            stats,
        }
    }

    /// The number of kept draws whose trajectory diverged.
    pub fn divergences(&self) -> usize {
        self.stats.iter().filter(|stats| stats.diverging).count()
    }
}

fn warnings(stats: &Array2<NutsStats>, depth: u32) -> Vec<Warning> {
    let total = stats.len();
    let count =
        |flag: fn(&NutsStats) -> bool| Some(stats.iter().filter(|stats| flag(stats)).count()).filter(|&n| n > 0);
    let divergences = count(|stats| stats.diverging).map(|count| Warning::Divergences { count, total });
    let saturated = count(|stats| stats.reached_max_depth).map(|count| Warning::DepthSaturated { count, total, depth });
    let low_ebfmi = stats.outer_iter().enumerate().filter_map(|(chain, stats)| {
        let ebfmi = ebfmi(stats.map(|stats| stats.energy).view());
        (stats.len() >= EBFMI_DRAWS && ebfmi < LOW_EBFMI).then_some(Warning::LowEbfmi { chain, ebfmi })
    });
    divergences.into_iter().chain(saturated).chain(low_ebfmi).collect()
}
