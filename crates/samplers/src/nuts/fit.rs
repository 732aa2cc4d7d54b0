//! What a NUTS run returns.

use ndarray::{Array2, Array3};
use stickbreak_diagnostics::{Draws, ebfmi};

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
    /// Whether the trajectory left the support, or met a curvature that even an eighth of the step could not follow.
    pub diverging: bool,
    /// How many times the trajectory doubled.
    pub tree_depth: u32,
    /// Whether the maximum depth cut the trajectory short.
    pub reached_max_depth: bool,
    /// The leapfrog steps, each of which costs one gradient.
    pub n_steps: u32,
    /// The step size.
    pub step_size: f64,
    /// The mean Metropolis acceptance probability over the trajectory. A step that had to be divided counts as 0.
    pub acceptance_rate: f64,
}

type Statistic = (&'static str, fn(&NutsStats) -> f64);

const STATISTICS: [Statistic; 8] = [
    ("lp", |stats| stats.lp),
    ("energy", |stats| stats.energy),
    ("diverging", |stats| stats.diverging.into()),
    ("tree_depth", |stats| stats.tree_depth.into()),
    ("reached_max_treedepth", |stats| stats.reached_max_depth.into()),
    ("n_steps", |stats| stats.n_steps.into()),
    ("step_size", |stats| stats.step_size),
    ("acceptance_rate", |stats| stats.acceptance_rate),
];

/// One kept draw, as the judge of [`Nuts::run_until`](crate::Nuts::run_until) sees it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NutsDraw<'a> {
    /// The unconstrained position.
    pub position: &'a [f64],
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
    /// Divergences, saturated depth, low E-BFMI, and chains moved out of minor modes.
    pub warnings: Vec<Warning>,
}

/// What a run had spent and found when its warm-up ended.
pub(super) struct WarmupRecord {
    pub(super) steps: usize,
    pub(super) gradients: u64,
    pub(super) warnings: Vec<Warning>,
}

impl NutsFit {
    pub(super) fn new(chains: Vec<(NutsChain<'_>, Vec<NutsStats>)>, warmup: WarmupRecord, outcome: Outcome) -> Self {
        let (mut kernels, stats): (Vec<_>, Vec<_>) = chains.into_iter().unzip();
        let (count, draws, dim) = (kernels.len(), stats[0].len(), kernels[0].metric().dim());
        let stats = Array2::from_shape_fn((count, draws), |(chain, draw)| stats[chain][draw]);
        let mut positions = std::mem::take(&mut kernels[0].positions);
        positions.truncate(draws * dim);
        positions.reserve_exact((count - 1) * draws * dim);
        for kernel in &mut kernels[1..] {
            positions.extend(&std::mem::take(&mut kernel.positions)[..draws * dim]);
        }
        Self {
            positions: Array3::from_shape_vec((count, draws, dim), positions)
                .expect("the chains are cut to one length"),
            gradients: kernels.iter().map(|kernel| kernel.gradients).sum(),
            warmup_gradients: warmup.gradients,
            warmup_steps: warmup.steps,
            metric_ranks: kernels.iter().map(|kernel| kernel.metric().rank()).collect(),
            outcome,
            warnings: [warmup.warnings, warnings(&stats, kernels[0].max_depth)].concat(),
            stats,
        }
    }

    /// [`stats`](Self::stats) as named draws, which is the form of ArviZ's `sample_stats`.
    pub fn statistics(&self) -> Draws {
        let shape = (self.stats.nrows(), self.stats.ncols(), STATISTICS.len());
        let values = Array3::from_shape_fn(shape, |(chain, draw, at)| STATISTICS[at].1(&self.stats[[chain, draw]]));
        Draws::new(STATISTICS.map(|(name, _)| name.to_owned()).into(), values).expect("one name for each")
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
