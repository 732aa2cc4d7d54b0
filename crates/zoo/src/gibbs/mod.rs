//! The Gibbs kernel that serves every model: a model supplies its [`Likelihood`], and the rest is shared.

mod factors;
mod prior;
mod sheet;
mod weak;
mod weights;

use ndarray::Array2;
use stickbreak_samplers::{ChainRng, Phase};

pub(crate) use factors::{Factors, Side, Sides, reduce};
pub(crate) use prior::{WeightPrior, Weighting, log_length};
pub(crate) use weak::Expansion;

use crate::engine::{Record, Role, Snapshot};

/// How data depend on the signal. Each chain owns one, with its noise parameters and its tuning.
pub(crate) trait Likelihood: Clone + Send {
    /// Updates the columns' vectors and the noise, given the rows' vectors.
    fn update_columns(&mut self, factors: &mut Factors, phase: Phase, rng: &mut ChainRng);

    /// Updates the rows' vectors, and returns a log likelihood by which to watch the warm-up.
    fn update_rows(&mut self, factors: &mut Factors, phase: Phase, rng: &mut ChainRng) -> f64;

    /// The log likelihood of these factors, up to terms that do not depend on them.
    fn log_likelihood(&self, factors: &Factors) -> f64;

    /// The derivatives of that for each line of `side`, along each of `directions`.
    fn expand(&self, factors: &Factors, side: Side, directions: &Array2<f64>) -> Expansion;

    /// Roughly the sum over cells of their Fisher information. It must not depend on the factors.
    fn information(&self) -> f64;

    /// The model's quantities, just after [`update_rows`](Self::update_rows).
    fn record(&self, factors: &Factors) -> Record;

    /// What the canonical form and predictions need.
    fn snapshot(&self, factors: &Factors) -> Snapshot;
}

/// Everything that a chain knows.
#[derive(Clone)]
pub(crate) struct State<L> {
    pub(crate) factors: Factors,
    pub(crate) prior: WeightPrior,
    pub(crate) likelihood: L,
}

impl<L: Likelihood> State<L> {
    /// One sweep over all unknowns. Returns what [`Likelihood::update_rows`] does.
    pub(crate) fn sweep(&mut self, phase: Phase, rng: &mut ChainRng) -> f64 {
        let Self { factors, prior, likelihood } = self;
        likelihood.update_columns(factors, phase, rng);
        sheet::update(factors, rng);
        weights::update(factors, prior, rng);
        weak::update(factors, prior, likelihood, rng);
        likelihood.update_rows(factors, phase, rng)
    }

    /// The likelihood's quantities and the stick's.
    pub(crate) fn record(&self) -> Record {
        let mut record = self.likelihood.record(&self.factors);
        if self.prior.weighting == Weighting::Equal {
            return record;
        }
        let pieces = &self.factors.log_weights[self.factors.free.clone()];
        let log_length = log_length(pieces);
        let mut weights: Vec<f64> = pieces.iter().map(|piece| (piece - log_length).exp()).collect();
        if self.prior.weighting != Weighting::Stick {
            record.scalar("scale", Role::Reported, log_length.exp());
        }
        record.scalar("concentration", Role::Reported, self.factors.concentration);
        record.vector("weight", Role::Reported, weights.clone());
        weights.sort_by(|first, second| second.total_cmp(first));
        record.vector("sorted_weight", Role::Reported, weights);
        record
    }
}
