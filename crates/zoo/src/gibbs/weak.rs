//! A move for the components that the data barely notice.
//!
//! Given its vectors, such a weight is pinned far more tightly than the posterior pins it. So one side's vectors are
//! integrated out of a quadratic expansion of the likelihood, the weights explore what remains, the vectors follow
//! them, and one Metropolis test against the true likelihood makes the whole exact.

use std::ops::Range;

use ndarray::Axis;
use rand::RngExt;
use stickbreak_samplers::ChainRng;

use crate::gibbs::expansion::Expansion;
use crate::gibbs::{Judge, Likelihood, detection_limit};
use crate::linalg::{Rows, row_major};
use crate::numeric::{metropolis, normal};
use crate::signal::factors::{Factors, Side};
use crate::signal::stick::{WeightPrior, Weighting};

const PROPOSALS_EACH: usize = 6;
/// How far above the detection limit, in log weight, the ceiling lies. A low one leaves fewer weights, which move more.
const CEILINGS: Range<f64> = -1.0..0.6;

/// A strong piece that keeps the length of a fixed stick at 1, while its vector keeps its signal.
struct Absorber {
    component: usize,
    log_weight: f64,
    squared_norm: f64,
}

/// The posterior of the weak weights under the expansion.
struct Surrogate<'a> {
    prior: &'a WeightPrior,
    side: Side,
    weak: &'a [usize],
    /// The log weight that separates weak from strong. No proposal crosses it, so the move can be reversed.
    ceiling: f64,
    absorber: Option<Absorber>,
    expansions: Vec<Expansion>,
}

impl Surrogate<'_> {
    fn log_prior(&self, factors: &Factors) -> f64 {
        let absorbed = self.absorber.as_ref().map_or(0.0, |absorber| {
            let now = factors.log_weights[absorber.component];
            factors.scaling_gain(self.side.other(), absorber.squared_norm, absorber.log_weight - now) - now
        });
        self.prior.log_density(factors) + absorbed
    }

    /// Changes one weak weight, or stretches the whole weak tail against the concentration. Returns the log Jacobian.
    fn propose(&self, factors: &mut Factors, rng: &mut ChainRng) -> f64 {
        let size = normal(rng) * (-3.0 * rng.random::<f64>()).exp();
        if let Some(&component) = self.weak.get(rng.random_range(0..=self.weak.len())) {
            factors.log_weights[component] += size * (1.5 + 2.0 / factors.concentration);
            return 0.0;
        }
        let pieces = self.weak.iter().filter(|component| factors.free.contains(component));
        let stretched = pieces
            .map(|&piece| {
                factors.log_weights[piece] = self.ceiling + (factors.log_weights[piece] - self.ceiling) * size.exp()
            })
            .count();
        factors.concentration *= (-size).exp();
        stretched as f64 * size
    }

    /// Restores the stick's length, and says whether every weight is still on its side of the ceiling.
    fn settle(&self, factors: &mut Factors, before: &[f64]) -> bool {
        let log_weights = &mut factors.log_weights;
        if let Some(Absorber { component, .. }) = self.absorber {
            let pieces = self.weak.iter().filter(|component| factors.free.contains(component));
            let freed: f64 = pieces.map(|&piece| before[piece].exp() - log_weights[piece].exp()).sum();
            log_weights[component] = (before[component].exp() + freed).ln();
        }
        self.absorber.as_ref().is_none_or(|absorber| log_weights[absorber.component] >= self.ceiling)
            && self.weak.iter().all(|&component| log_weights[component] < self.ceiling)
    }

    /// A random scan of Metropolis steps, which is reversible as a whole.
    fn explore(&self, factors: &mut Factors, rng: &mut ChainRng) {
        let lines = factors.lines[self.side];
        let marginal =
            |index: usize, log_weights: &[f64]| self.expansions[index].marginal(log_weights[self.weak[index]], lines);
        let mut marginals: Vec<f64> = (0..self.weak.len()).map(|index| marginal(index, &factors.log_weights)).collect();
        let mut density = self.log_prior(factors) + marginals.iter().sum::<f64>();
        let (mut before, mut updated) = (factors.log_weights.clone(), marginals.clone());
        for _ in 0..PROPOSALS_EACH * (self.weak.len() + 1) {
            let concentration = factors.concentration;
            before.copy_from_slice(&factors.log_weights);
            let log_jacobian = self.propose(factors, rng);
            if self.settle(factors, &before) {
                for (index, &component) in self.weak.iter().enumerate() {
                    let is_moved = factors.log_weights[component] != before[component];
                    updated[index] = if is_moved { marginal(index, &factors.log_weights) } else { marginals[index] };
                }
                let proposed = self.log_prior(factors) + updated.iter().sum::<f64>();
                if metropolis(proposed - density + log_jacobian, rng) {
                    density = proposed;
                    marginals.copy_from_slice(&updated);
                    continue;
                }
            }
            factors.log_weights.copy_from_slice(&before);
            factors.concentration = concentration;
        }
    }
}

pub(crate) fn update(
    factors: &mut Factors,
    prior: &WeightPrior,
    judge: &mut Judge<'_, impl Likelihood>,
    rng: &mut ChainRng,
) {
    // Integrating out the long side frees the weights most; the short side has its turn for the sake of its effects.
    let side = if rng.random_ratio(1, 8) { factors.long_side().other() } else { factors.long_side() };
    let ceiling = detection_limit(judge.likelihood, factors) + rng.random_range(CEILINGS);
    let learned = factors.latent(side).filter(|&component| prior.is_learned(factors, component));
    let (weak, mut strong): (Vec<usize>, Vec<usize>) =
        learned.partition(|&component| factors.log_weights[component] < ceiling);
    strong.retain(|component| factors.free.contains(component));
    let fixed_length = prior.weighting == Weighting::Stick;
    if weak.is_empty() || (fixed_length && strong.is_empty()) {
        return;
    }
    let absorber = fixed_length.then(|| {
        let component = strong[rng.random_range(0..strong.len())];
        let squared_norm = factors.squared_norm(side.other(), component);
        Absorber { component, log_weight: factors.log_weights[component], squared_norm }
    });

    let mut proposal = factors.clone();
    weak.iter().for_each(|&component| proposal.log_weights[component] = f64::NEG_INFINITY);
    let directions = row_major(factors.vectors[side.other()].select(Axis(0), &weak).view());
    let expansions = judge.likelihood.expansions(&proposal, side, &directions);
    proposal.log_weights.clone_from(&factors.log_weights);
    let surrogate = Surrogate { prior, side, weak: &weak, ceiling, absorber, expansions };
    surrogate.explore(&mut proposal, rng);

    // Each vector keeps its place within its Gaussian conditional.
    let mut expected = 0.0;
    for (expansion, &component) in surrogate.expansions.iter().zip(&weak) {
        let (old, new) = (factors.log_weights[component], proposal.log_weights[component]);
        let vector = proposal.vectors[side].line_mut(component);
        expected -= expansion.value(old, vector);
        expansion.standardise(old, vector);
        expansion.place(new, vector);
        expected += expansion.value(new, vector);
    }
    if let Some(Absorber { component, log_weight, .. }) = surrogate.absorber {
        proposal.scale(side.other(), component, (log_weight - proposal.log_weights[component]).exp());
    }
    judge.decide(factors, proposal, expected, rng);
}
