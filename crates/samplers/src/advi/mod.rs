//! Automatic differentiation variational inference (Kucukelbir et al. 2017): the Gaussian with the highest ELBO.

mod ascent;
mod fit;
mod gaussian;

mod optimizer;
mod probe;

use std::sync::atomic::{AtomicBool, Ordering};

pub use fit::{AdviFit, ElboPoint};
use gaussian::Gaussian;
use optimizer::Optimizer;
use probe::Probe;
use rand::RngExt;

use crate::density::Factory;
use crate::error::{require, require_length, require_room};
use crate::start::Start;
use crate::{ChainRng, Chains, Control, Error, LogDensity, Outcome, Phase};

/// Starting narrow keeps the first draws near the start, where the density is known to be finite.
const FIRST_LOG_SD: f64 = -2.0;

/// The covariances among which ADVI searches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Family {
    /// Diagonal ones. Where parameters are correlated, their sds come out too small.
    #[default]
    MeanField,
    /// All of them, at a cost per step that grows with the square of the dimension, which may be at most 10,000.
    FullRank,
}

/// Settings for ADVI. The default fits a mean-field approximation and takes 1000 draws from it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Advi {
    seed: u64,
    family: Family,
    draws: usize,
    max_steps: usize,
    tolerance: f64,
    start: Option<Vec<f64>>,
    start_log_sd: Option<Vec<f64>>,
    control: Control,
}

impl Default for Advi {
    fn default() -> Self {
        Self {
            seed: 1,
            family: Family::MeanField,
            draws: 1000,
            max_steps: 100_000,
            tolerance: 0.03,
            start: None,
            start_log_sd: None,
            control: Control::default(),
        }
    }
}

impl Advi {
    /// The seed, which fixes the result whatever the number of threads.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Mean-field or full-rank.
    pub fn family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    /// The draws to return, at one gradient each. The ELBO and k-hat come from them, and k-hat needs a hundred or so.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// The most steps, at two gradients each, before the optimiser gives up; 100,000 by default.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// The root mean square error allowed in the means, in sds, and in the log sds; 0.03 by default.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The unconstrained mean to start from. By default it is drawn near the origin.
    pub fn start(self, mean: Vec<f64>) -> Self {
        Self { start: Some(mean), ..self }
    }

    /// The log sd of each coordinate to start from; -2 by default. Too small is safer than too large.
    pub fn start_log_sd(self, log_sd: Vec<f64>) -> Self {
        Self { start_log_sd: Some(log_sd), ..self }
    }

    /// Progress and cancellation.
    pub fn control(self, control: Control) -> Self {
        Self { control, ..self }
    }

    /// Fits the approximation. `density` is called twice, so that two threads can share a slow gradient.
    pub fn run<D: LogDensity + Send>(&self, density: impl Fn() -> D + Sync) -> Result<AdviFit, Error> {
        self.run_boxed(&|| Box::new(density()))
    }

    fn run_boxed(&self, density: Factory<'_, '_>) -> Result<AdviFit, Error> {
        require(self.draws > 0, "the number of draws", "at least 1")?;
        require(self.tolerance > 0.0 && self.tolerance.is_finite(), "the tolerance", "positive")?;
        // Inside the pool, handing a gradient to another thread does not put this one to sleep.
        rayon::scope(|_| {
            let mut chain = Chains::new(1, self.seed, &self.control, |_, rng| self.optimizer(density, rng))?;
            let mut outcome = self.optimize(&mut chain);
            if chain.sample(self.draws.div_ceil(2)).is_err() {
                outcome = Outcome::Cancelled;
            }
            let steps = chain.steps(Phase::Warmup);
            let (optimizer, pairs) = chain.finish().remove(0);
            let draws = pairs.into_iter().flatten().take(self.draws).collect();
            Ok(AdviFit::new(optimizer, draws, self.family, steps, outcome))
        })
    }

    fn optimizer<'d>(&self, density: Factory<'_, 'd>, rng: &mut ChainRng) -> Result<Optimizer<'d>, Error> {
        let mut first = density();
        let dim = first.dim();
        require_room("the draws", &[self.draws, dim])?;
        require(
            self.family == Family::MeanField || dim <= 10_000,
            "the dimension of a full-rank fit",
            "at most 10,000",
        )?;
        let log_sd = self.start_log_sd.clone().unwrap_or_else(|| vec![FIRST_LOG_SD; dim]);
        require_length("the starting log sd", &log_sd, dim)?;
        let sd: Vec<f64> = log_sd.into_iter().map(f64::exp).collect();
        require(sd.iter().all(|sd| sd.is_normal()), "the starting sd", "positive and finite")?;
        let start = Start::find(&mut first, self.start.as_deref(), 0, rng)?;
        let mut probe = Probe::new([first, density()]);
        probe.evaluations += start.attempts as u64;
        Ok(Optimizer::new(probe, Gaussian::independent(start.position, sd, self.family), self, rng.random()))
    }

    fn optimize(&self, chain: &mut Chains<Optimizer<'_>>) -> Outcome {
        let converged = AtomicBool::new(false);
        while !converged.load(Ordering::Relaxed) {
            let remaining = self.max_steps - chain.steps(Phase::Warmup);
            if remaining == 0 {
                return Outcome::OutOfBudget;
            }
            // A short last block would replace a good average by a noisy one.
            let block = chain.kernels().map(|optimizer| optimizer.block).sum::<usize>();
            if chain.warm_up(if 2 * block > remaining { remaining } else { block }).is_err() {
                return Outcome::Cancelled;
            }
            let step = chain.steps(Phase::Warmup);
            chain.update(|_, optimizer, rng| converged.store(optimizer.review(step, rng), Ordering::Relaxed));
        }
        Outcome::Converged
    }
}
