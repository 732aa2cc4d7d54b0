//! The Gibbs kernel that serves every model: a model supplies its [`Likelihood`], and the rest is shared.

pub(crate) mod compact;
pub(crate) mod counts;
pub(crate) mod drift;
pub(crate) mod expansion;
pub(crate) mod labels;
pub(crate) mod normal;
pub(crate) mod plane;
pub(crate) mod quadratic;
pub(crate) mod shears;
pub(crate) mod weak;
pub(crate) mod weights;

use ndarray::Array2;
use stickbreak_samplers::{ChainRng, Phase};

use crate::gibbs::expansion::Expansion;
use crate::gibbs::quadratic::Quadratic;
use crate::linalg::Rows;
use crate::numeric::metropolis;
use crate::signal::factors::{Factors, Side};
use crate::signal::record::{Record, Role, Snapshot};
use crate::signal::stick::{WeightPrior, Weighting, log_length};

/// Beyond this many components the weights crowd together, and sorting them out is slow. It is cheap in a large table.
const MANY_COMPONENTS: usize = 32;
const CROWDED_ROUNDS: usize = 5;

/// How data depend on the signal. Each chain owns one, with its noise parameters and its tuning.
pub(crate) trait Likelihood: Clone + Send {
    /// Whether a [`Quadratic`] is the log likelihood itself, and not only an expansion of it.
    const IS_QUADRATIC: bool;

    /// Updates the columns' vectors and the noise, given the rows' vectors. Returns what
    /// [`log_likelihood`](Self::log_likelihood) would, if that came for free.
    fn update_columns(&mut self, factors: &mut Factors, phase: Phase, rng: &mut ChainRng) -> Option<f64>;

    /// Updates the rows' vectors, and returns a log likelihood by which to watch the warm-up.
    fn update_rows(&mut self, factors: &mut Factors, prior: &WeightPrior, phase: Phase, rng: &mut ChainRng) -> f64;

    /// Gives the signal this many free components, and leaves it near the posterior.
    fn resize(&mut self, factors: &mut Factors, prior: &WeightPrior, components: usize, rng: &mut ChainRng);

    /// Learns what is held once the chains part, such as how the columns are taken.
    fn revise(&mut self, _factors: &mut Factors, _rng: &mut ChainRng) {}

    /// The log likelihood of these factors, up to terms that do not depend on them.
    fn log_likelihood(&self, factors: &Factors) -> f64;

    /// Its derivatives by the signal of each cell.
    fn quadratic(&self, factors: &Factors) -> Quadratic;

    /// What [`quadratic`](Self::quadratic) says about each of some vectors of the side across from `side`.
    fn expansions(&self, factors: &Factors, side: Side, directions: &Array2<f64>) -> Vec<Expansion> {
        let quadratic = self.quadratic(factors);
        (0..directions.nrows())
            .map(|line| quadratic.expand(side == factors.long_side(), directions.line(line), 0.0))
            .collect()
    }

    /// Roughly the cost of a sweep, in cells x components.
    fn work(&self, factors: &Factors) -> usize;

    /// The number of cells that a sweep visits.
    fn cells(&self) -> usize;

    /// How often a sweep repeats the moves that never touch the data: more, where they are cheap beside the rest.
    /// The number is odd, or over-relaxed moves would undo each other.
    fn rounds(&self, factors: &Factors) -> usize;

    /// Roughly the sum over cells of their Fisher information. It must not depend on the factors.
    fn information(&self) -> f64;

    /// The model's quantities, just after [`update_rows`](Self::update_rows).
    fn record(&self, factors: &Factors, threshold: f64) -> Record;

    /// What the canonical form and predictions need.
    fn snapshot(&self, factors: &Factors) -> Snapshot;
}

/// Roughly the log weight under which a component cannot be told from noise.
fn detection_limit(likelihood: &impl Likelihood, factors: &Factors) -> f64 {
    let size = factors.lines[Side::Rows] as f64 * factors.lines[Side::Columns] as f64;
    0.5 * (size.sqrt() / likelihood.information()).ln()
}

/// The true likelihood, as the judge of moves that were made on a [`Quadratic`].
pub(crate) struct Judge<'a, L> {
    likelihood: &'a L,
    /// The log likelihood of the chain's factors, once it is known.
    current: Option<f64>,
}

impl<L: Likelihood> Judge<'_, L> {
    /// The Metropolis test of a move whose gain in log likelihood was `expected` on the quadratic.
    fn decide(&mut self, factors: &mut Factors, proposal: Factors, expected: f64, rng: &mut ChainRng) {
        let current = *self.current.get_or_insert_with(|| self.likelihood.log_likelihood(factors));
        let proposed = self.likelihood.log_likelihood(&proposal);
        if metropolis(proposed - current - expected, rng) {
            (*factors, self.current) = (proposal, Some(proposed));
        }
    }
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
        let current = likelihood.update_columns(factors, phase, rng);
        let is_crowded = factors.len() > MANY_COMPONENTS && likelihood.cells() > 100 * factors.len().pow(2);
        let rounds = if is_crowded { CROWDED_ROUNDS } else { likelihood.rounds(factors) };
        compact::with_short_vectors(factors, |factors| {
            for _ in 0..rounds {
                shears::update(factors, rng);
                weights::update(factors, prior, phase, rng);
            }
        });
        let judge = &mut Judge { likelihood, current };
        weak::update(factors, prior, judge, rng);
        // Last, since it does not keep the rows that are not stored, and the next step draws those afresh.
        drift::update(factors, prior, judge, rng);
        likelihood.update_rows(factors, prior, phase, rng)
    }

    pub(crate) fn work(&self) -> usize {
        self.likelihood.work(&self.factors).max(1)
    }

    pub(crate) fn resize(&mut self, components: usize, rng: &mut ChainRng) {
        if components != self.factors.free.len() {
            self.likelihood.resize(&mut self.factors, &self.prior, components, rng);
        }
    }

    /// The likelihood's quantities and the stick's.
    pub(crate) fn record(&self, threshold: f64) -> Record {
        let mut record = self.likelihood.record(&self.factors, threshold);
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
