//! Sampling for as long as the draws need.

use ndarray::Array3;
use stickbreak_samplers::{self as samplers, Nuts, NutsDraw, NutsFit, Verdict, Warning};

use crate::summary::DEFAULT_ESS;
use crate::{FitSummary, Posterior, Sample};

/// Lets [`Nuts`] choose the length of its run.
pub trait Converge {
    /// Takes the set number of draws, and then more until every parameter and recorded quantity has converged.
    fn until_converged(self) -> UntilConverged;
}

impl Converge for Nuts {
    fn until_converged(self) -> UntilConverged {
        UntilConverged { nuts: self, ess: DEFAULT_ESS, max_draws: 30_000 }
    }
}

/// NUTS that goes on until no quantity is [unconverged](FitSummary::unconverged).
///
/// It gives up at its limit, or when the chains prove to stay apart. The fit then has a warning, and its run's
/// `outcome` is `OutOfBudget`.
#[derive(Clone, Debug)]
#[must_use]
pub struct UntilConverged {
    nuts: Nuts,
    ess: f64,
    max_draws: usize,
}

impl UntilConverged {
    /// The bulk ESS that every quantity must reach; 400 by default.
    pub fn ess(self, ess: f64) -> Self {
        Self { ess, ..self }
    }

    /// The draws of each chain after which no further round begins; 30,000 by default.
    pub fn max_draws(self, max_draws: usize) -> Self {
        Self { max_draws, ..self }
    }

    fn judge(&self, posterior: &Posterior, chains: &[&[NutsDraw]]) -> Verdict {
        /// Chains that are apart get this many draws in which to cross over.
        const PATIENCE: usize = 4000;

        let kept = chains[0].len();
        let shape = (chains.len(), kept, posterior.dim());
        let positions = Array3::from_shape_fn(shape, |(chain, draw, at)| chains[chain][draw].position[at]);
        // The fit meets the same error, and returns it.
        let Ok(draws) = posterior.draws(positions.view()) else { return Verdict::GiveUp };
        let summary = FitSummary::new(&draws, self.ess, &[]);
        let Some(least) = summary.unconverged().map(|quantity| quantity.ess_bulk).reduce(f64::min) else {
            return Verdict::Converged;
        };
        let stay_apart = matches!(summary.warnings.first(), Some(Warning::ChainsDisagree { .. }));
        if kept >= self.max_draws || (stay_apart && kept >= PATIENCE) {
            return Verdict::GiveUp;
        }
        // A little more than the ESS calls for, and where only R-hat fails, a quarter.
        let growth = (1.1 * self.ess / least - 1.0).max(0.25);
        Verdict::NeedsDraws(((growth * kept as f64).ceil() as usize).min(self.max_draws - kept))
    }
}

impl Sample for UntilConverged {
    type Run = NutsFit;

    fn run_on(&self, posterior: &Posterior) -> Result<NutsFit, samplers::Error> {
        if !(self.ess > 0.0 && self.ess.is_finite()) {
            return Err(samplers::Error::Setting { name: "the required ESS", requirement: "positive and finite" });
        }
        self.nuts.run_until(|| posterior.density(), u64::MAX, |chains| self.judge(posterior, chains))
    }

    fn required_ess(&self) -> f64 {
        self.ess
    }
}
