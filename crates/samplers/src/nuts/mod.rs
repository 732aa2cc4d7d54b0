//! The No-U-Turn sampler (Hoffman and Gelman 2014), with a warm-up that chooses its own metric and length.

mod chain;
mod fit;
mod hamiltonian;
mod leapfrog;
mod metric;
mod tree;
mod warmup;

use chain::NutsChain;
use fit::WarmupRecord;
pub use fit::{NutsDraw, NutsFit, NutsStats};

use crate::density::Factory;
use crate::error::{require, require_room};
use crate::start::Start;
use crate::{Chains, Control, Error, LogDensity, Outcome, Phase, Rounds, Verdict};

/// The form of the mass matrix.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MetricKind {
    /// A diagonal, corrected in as many directions as repay their cost: from none to all.
    #[default]
    Automatic,
    /// A diagonal alone.
    Diagonal,
}

/// Settings for NUTS. The default is four chains of 1000 draws, after a warm-up that ends when it has settled.
#[derive(Debug, Clone)]
#[must_use]
pub struct Nuts {
    seed: u64,
    chains: usize,
    draws: usize,
    warmup: Option<usize>,
    target_acceptance: f64,
    max_depth: u32,
    metric: MetricKind,
    starts: Vec<Vec<f64>>,
    control: Control,
}

impl Default for Nuts {
    fn default() -> Self {
        Self {
            seed: 1,
            chains: 4,
            draws: 1000,
            warmup: None,
            target_acceptance: 0.8,
            max_depth: 10,
            metric: MetricKind::Automatic,
            starts: Vec::new(),
            control: Control::default(),
        }
    }
}

type Judge<'j> = &'j mut dyn FnMut(&[&[NutsDraw<'_>]]) -> Verdict;

impl Nuts {
    /// The seed, which fixes the draws whatever the number of threads.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The number of chains.
    pub fn chains(self, chains: usize) -> Self {
        Self { chains, ..self }
    }

    /// The kept draws per chain: all of them for [`run`](Self::run), and those before the first verdict for
    /// [`run_until`](Self::run_until).
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// Exactly this many warm-up transitions per chain. By default warm-up ends when it has settled, or after 1000.
    pub fn warmup(self, steps: usize) -> Self {
        Self { warmup: Some(steps), ..self }
    }

    /// The mean acceptance probability that the step size must reach; 0.8 by default. Raise it against divergences.
    pub fn target_acceptance(self, target_acceptance: f64) -> Self {
        Self { target_acceptance, ..self }
    }

    /// The most doublings of a trajectory; 10 by default.
    pub fn max_depth(self, max_depth: u32) -> Self {
        Self { max_depth, ..self }
    }

    /// The form of the mass matrix.
    pub fn metric(self, metric: MetricKind) -> Self {
        Self { metric, ..self }
    }

    /// Unconstrained starting points, which the chains take in turn. By default each is drawn near the origin.
    pub fn starts(self, starts: Vec<Vec<f64>>) -> Self {
        Self { starts, ..self }
    }

    /// Progress and cancellation.
    pub fn control(self, control: Control) -> Self {
        Self { control, ..self }
    }

    /// Takes the set number of draws. `density` is called once for each chain.
    pub fn run<D: LogDensity + Send>(&self, density: impl Fn() -> D + Sync) -> Result<NutsFit, Error> {
        self.run_until(density, u64::MAX, |_| Verdict::Converged)
    }

    /// Samples until `judge`, which sees each chain's draws so far, is satisfied.
    ///
    /// `budget` counts the gradients of all chains. It is checked between rounds, whose lengths are planned to fit
    /// it, and a warm-up of automatic length stops adapting once it has spent half.
    pub fn run_until<D: LogDensity + Send>(
        &self,
        density: impl Fn() -> D + Sync,
        budget: u64,
        mut judge: impl FnMut(&[&[NutsDraw<'_>]]) -> Verdict,
    ) -> Result<NutsFit, Error> {
        self.run_boxed(&|| Box::new(density()), budget, &mut judge)
    }

    /// Free of type parameters, so that the sampler is compiled once and not for every model.
    fn run_boxed(&self, density: Factory<'_, '_>, budget: u64, judge: Judge<'_>) -> Result<NutsFit, Error> {
        require((1..=4096).contains(&self.chains), "the number of chains", "between 1 and 4096")?;
        require(self.draws > 0, "the number of draws", "at least 1")?;
        require(self.target_acceptance > 0.0 && self.target_acceptance < 1.0, "the target acceptance", "in (0, 1)")?;
        require((1..=25).contains(&self.max_depth), "the maximum depth", "between 1 and 25")?;
        let mut chains = Chains::new(self.chains, self.seed, &self.control, |chain, rng| {
            let mut density = density();
            require_room("the draws", &[self.chains, self.draws, density.dim()])?;
            let given = self.starts.iter().cycle().nth(chain).map(Vec::as_slice);
            let start = Start::find(&mut density, given, chain, rng)?;
            Ok(NutsChain::new(density, start, self.target_acceptance, self.max_depth))
        })?;
        let mut warnings = Vec::new();
        let warmed_up = warmup::run(&mut chains, self, budget / 2, &mut warnings);
        let record = WarmupRecord { steps: chains.steps(Phase::Warmup), gradients: gradients(&chains), warnings };
        let outcome = match warmed_up {
            Ok(steps_per_draw) => self.sample(&mut chains, steps_per_draw, budget, judge),
            Err(_) => Outcome::Cancelled,
        };
        Ok(NutsFit::new(chains.finish(), record, outcome))
    }

    fn sample(
        &self,
        chains: &mut Chains<NutsChain<'_>>,
        steps_per_draw: f64,
        budget: u64,
        judge: Judge<'_>,
    ) -> Outcome {
        let affordable = |spent: u64, cost: f64| (budget.saturating_sub(spent) as f64 / cost) as usize;
        let before = gradients(chains);
        let first = affordable(before, steps_per_draw * self.chains as f64).clamp(1, self.draws);
        chains.kernels_mut().for_each(|chain| chain.positions.reserve_exact(first * chain.metric().dim()));
        chains.sample_until(Rounds { first, budget: usize::MAX }, |chains| {
            let (spent, kept) = (gradients(chains), chains.draws_per_chain());
            let affordable = affordable(spent, (spent - before) as f64 / kept as f64);
            let draws: Vec<_> =
                chains.kernels().zip(chains.draws()).map(|(chain, stats)| kept_draws(chain, stats)).collect();
            match judge(&draws.iter().map(Vec::as_slice).collect::<Vec<_>>()) {
                Verdict::Converged => Verdict::Converged,
                Verdict::Continue if affordable > kept / 10 => Verdict::NeedsDraws(affordable.min(kept / 2)),
                Verdict::NeedsDraws(draws) if affordable > kept / 10 => Verdict::NeedsDraws(affordable.min(draws)),
                _ => Verdict::GiveUp,
            }
        })
    }
}

fn kept_draws<'a>(chain: &'a NutsChain<'_>, stats: &[NutsStats]) -> Vec<NutsDraw<'a>> {
    let positions = chain.positions.chunks_exact(chain.metric().dim());
    positions.zip(stats).map(|(position, &stats)| NutsDraw { position, stats }).collect()
}

fn gradients(chains: &Chains<NutsChain<'_>>) -> u64 {
    chains.kernels().map(|chain| chain.gradients).sum()
}
