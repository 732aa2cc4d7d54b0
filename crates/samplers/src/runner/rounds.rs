//! Sampling in growing rounds until a caller is satisfied.

use super::{Chains, Kernel};

/// How long [`Chains::sample_until`] runs, in steps per chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rounds {
    /// The steps before the first verdict.
    pub first: usize,
    /// The most steps in all.
    pub budget: usize,
}

/// A caller's judgement of the draws so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// They are enough.
    Converged,
    /// They are not, and there is no telling how many more it will take.
    Continue,
    /// About this many more draws per chain should do.
    NeedsDraws(usize),
    /// They are not enough, but a budget of the caller's own has run out.
    GiveUp,
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The verdict was met.
    Converged,
    /// The budget ran out first.
    OutOfBudget,
    /// The run was cancelled, and holds the draws that were finished.
    Cancelled,
}

impl<K: Kernel> Chains<K> {
    /// Samples in rounds, asking `judge` after each. The judge may change the kernels and discard or thin draws.
    ///
    /// A round adds between a tenth and the whole of the steps behind the kept draws: the floor bounds the cost of
    /// judging, and the ceiling the harm of a wild estimate.
    pub fn sample_until(&mut self, rounds: Rounds, mut judge: impl FnMut(&mut Self) -> Verdict) -> Outcome {
        let first = rounds.first.max(1);
        let (mut steps, mut remaining) = (first, rounds.budget);
        loop {
            steps = steps.min(remaining);
            remaining -= steps;
            if self.sample(steps).is_err() {
                return Outcome::Cancelled;
            }
            let verdict = judge(self);
            let kept = self.draws_per_chain().saturating_mul(self.thinning).max(first);
            steps = match verdict {
                Verdict::Converged => return Outcome::Converged,
                _ if self.control.is_cancelled() => return Outcome::Cancelled,
                _ if remaining == 0 => return Outcome::OutOfBudget,
                Verdict::GiveUp => return Outcome::OutOfBudget,
                Verdict::Continue => kept.div_ceil(2),
                Verdict::NeedsDraws(draws) => draws.saturating_mul(self.thinning).clamp(kept.div_ceil(10), kept),
            };
        }
    }
}
