//! Many quick redraws of one component that lies under the detection limit.
//!
//! The data leave such a weight free anywhere below that limit, yet its short vector pins it, so it takes about as
//! many steps as that vector has entries to cross its range. The log likelihood and the noise follow it, and would be
//! as slow. On a frozen [`Quadratic`](super::Quadratic) a step is two products with a vector. The steps form a palindrome, so they are
//! reversible as a whole, and one Metropolis test corrects for the expansion where it is not exact.

use rand::seq::IndexedRandom;
use stickbreak_samplers::{ChainRng, fill_normal};

use crate::gibbs::{Judge, Likelihood, detection_limit};
use crate::linalg::Rows;
use crate::numeric::{chi_squared, normal, slice};
use crate::signal::factors::Factors;
use crate::signal::stick::{WeightPrior, Weighting};

const LINES_PER_STEP: usize = 4;
/// The most cells that the steps of one move may read.
const MOST_WORK: usize = 200_000_000;

pub(crate) fn update<L: Likelihood>(
    factors: &mut Factors,
    prior: &WeightPrior,
    judge: &mut Judge<'_, L>,
    rng: &mut ChainRng,
) {
    let (long, short) = (factors.long_side(), factors.long_side().other());
    // No step crosses the ceiling, so the choice of a component does not depend on where the steps take it.
    let ceiling = detection_limit(judge.likelihood, factors) + 0.1 * normal(rng);
    let weak: Vec<usize> = factors.free.clone().filter(|&component| factors.log_weights[component] < ceiling).collect();
    let wanted = (factors.lines[short] / LINES_PER_STEP).max(1);
    // Where the steps that can be afforded are a small part of those needed, they would only slow the sweep.
    let is_worthwhile = judge.likelihood.cells() * factors.lines[short] <= 2 * MOST_WORK;
    if !is_worthwhile || !matches!(prior.weighting, Weighting::ScaledStick { .. }) {
        return;
    }
    // Larger components matter more. The chance of the choice then joins the density that the steps follow.
    let size = |log_weight: f64| (log_weight - ceiling).exp();
    let Ok(&component) = weak.choose_weighted(rng, |&component| size(factors.log_weights[component])) else { return };
    let others: f64 =
        weak.iter().filter(|&&other| other != component).map(|&other| size(factors.log_weights[other])).sum();
    let log_chance = |log_weight: f64| -(others / size(log_weight)).ln_1p();

    let mut proposal = factors.clone();
    proposal.log_weights[component] = f64::NEG_INFINITY;
    let quadratic = judge.likelihood.quadratic(&proposal);
    let mut log_weight = factors.log_weights[component];
    let mut expansion = quadratic.expand(true, factors.vectors[short].line(component), 0.0);
    let before = expansion.value(log_weight, factors.vectors[long].line(component));
    let hidden = factors.lines[long] - expansion.gradient.len();
    for remaining in (0..=wanted.min(MOST_WORK / quadratic.work())).rev() {
        let log_density = |log_weight: f64| {
            proposal.log_weights[component] = log_weight;
            match log_weight < ceiling {
                true => {
                    log_chance(log_weight)
                        + prior.log_density(&proposal)
                        + expansion.marginal(log_weight, factors.lines[long])
                }
                false => f64::NEG_INFINITY,
            }
        };
        log_weight = slice(log_weight, 1.0, log_density, rng);
        let vector = proposal.vectors[long].line_mut(component);
        fill_normal(rng, vector);
        expansion.place(log_weight, vector);
        if remaining == 0 {
            break;
        }
        let hidden_square = match hidden {
            0 => 0.0,
            _ => chi_squared(hidden, rng) / (1.0 + (2.0 * log_weight).exp() * expansion.curvature[0]),
        };
        let across = quadratic.expand(false, vector, hidden_square);
        let vector = proposal.vectors[short].line_mut(component);
        fill_normal(rng, vector);
        across.place(log_weight, vector);
        expansion = quadratic.expand(true, vector, 0.0);
    }
    proposal.log_weights[component] = log_weight;
    let expected = expansion.value(log_weight, proposal.vectors[long].line(component)) - before;
    if L::IS_QUADRATIC { *factors = proposal } else { judge.decide(factors, proposal, expected, rng) }
}
