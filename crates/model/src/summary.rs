//! The estimates of a fit, and every reason to doubt them.

use std::fmt;

use ndarray::Axis;
use stickbreak_diagnostics::{Draws, Status, Summary, Table, mixing};
use stickbreak_samplers::Warning;

/// The thresholds of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
pub(crate) const MAX_RHAT: f64 = 1.01;
pub(crate) const DEFAULT_ESS: f64 = 400.0;

/// The estimates of a [`Fit`](crate::Fit). It prints as a table, followed by whatever should make one doubt them.
#[derive(Clone, Debug, PartialEq)]
pub struct FitSummary {
    /// One for each element of each parameter and recorded quantity.
    pub quantities: Vec<Summary>,
    /// Every warning, from the draws and from the sampler.
    pub warnings: Vec<Warning>,
    required_ess: f64,
}

impl FitSummary {
    pub(crate) fn new(draws: &Draws, required_ess: f64, from_sampler: &[Warning]) -> Self {
        let mut summary = Self { quantities: draws.summarize(), warnings: Vec::new(), required_ess };
        let (count, total) = (summary.unconverged().count(), summary.quantities.len());
        let first = summary.unconverged().next().map(|first| first.name.clone());
        let unconverged = first.map(|first| Warning::Unconverged { count, total, first, ess: required_ess });
        let not_finite = summary.quantities.iter().find(|quantity| quantity.status == Status::NotFinite);
        let not_finite = not_finite.map(|quantity| Warning::NotFinite { name: quantity.name.clone() });
        let from_draws = summary.disagreement(draws).or(unconverged).into_iter().chain(not_finite);
        summary.warnings = from_draws.chain(from_sampler.iter().cloned()).collect();
        summary
    }

    /// The summary of one element, such as `theta[1]`.
    pub fn get(&self, name: &str) -> Option<&Summary> {
        self.quantities.iter().find(|quantity| quantity.name == name)
    }

    /// The quantities whose draws have not mixed: R-hat is above 1.01, or a chain is stuck, or the bulk ESS is below
    /// 400, or whatever [`UntilConverged::ess`](crate::UntilConverged::ess) asked for.
    pub fn unconverged(&self) -> impl Iterator<Item = &Summary> {
        self.quantities.iter().filter(|quantity| match quantity.status {
            Status::Varying => !(quantity.rhat <= MAX_RHAT && quantity.ess_bulk >= self.required_ess),
            Status::StuckChain => true,
            Status::Constant | Status::NotFinite => false,
        })
    }

    /// Chains that are apart although none of them is merely slow.
    fn disagreement(&self, draws: &Draws) -> Option<Warning> {
        const APART: f64 = 1.1;
        const MIXED: f64 = 50.0;

        let worst =
            self.unconverged().filter(|quantity| quantity.rhat > APART).max_by(|a, b| a.rhat.total_cmp(&b.rhat))?;
        let chains = draws.get(&worst.name)?;
        // A chain that never moves has no ESS, and is no more helped by waiting.
        let is_slow = |chain| mixing(chain).ess_bulk < MIXED;
        let disagree = chains.nrows() > 1 && !chains.axis_chunks_iter(Axis(0), 1).any(is_slow);
        disagree.then(|| Warning::ChainsDisagree { name: worst.name.clone(), rhat: worst.rhat })
    }
}

impl fmt::Display for FitSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Table(&self.quantities).fmt(formatter)?;
        self.warnings.iter().try_for_each(|warning| writeln!(formatter, "warning: {warning}"))
    }
}
