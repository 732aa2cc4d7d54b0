//! A move for the components that the data barely notice.
//!
//! Given its vectors, such a weight is pinned far more tightly than the posterior pins it. So one side's vectors are
//! integrated out of a quadratic expansion of the likelihood, the weights explore what remains, the vectors follow
//! them, and one Metropolis test against the true likelihood makes the whole exact.

use ndarray::{Array2, Axis};
use rand::RngExt;
use stickbreak_autodiff::kernels::{inline, vectorized};
use stickbreak_samplers::ChainRng;

use super::{Factors, Likelihood, Side, WeightPrior, Weighting};
use crate::linalg::Rows;
use crate::numeric::{metropolis, normal, tune};

const PROPOSALS_EACH: usize = 6;

/// The first and the negated second derivative of the log likelihood along some vectors of the other side, as
/// vectors x stored lines.
pub(crate) struct Expansion {
    pub(crate) gradient: Array2<f64>,
    pub(crate) curvature: Array2<f64>,
}

impl Expansion {
    /// The log likelihood of a weight, with the component's vector on this side integrated out.
    fn marginal(&self, index: usize, log_weight: f64, lines: usize) -> f64 {
        let (gradient, curvature) = (self.gradient.line(index), self.curvature.line(index));
        let variance = (2.0 * log_weight).exp();
        let mut terms = vec![0.0; gradient.len()];
        let stored = vectorized(
            #[inline(always)]
            || {
                for ((term, gradient), curvature) in terms.iter_mut().zip(gradient).zip(curvature) {
                    let precision = variance.mul_add(*curvature, 1.0);
                    *term = variance * gradient * gradient / precision - inline::ln(precision);
                }
                inline::sum(&terms)
            },
        );
        // Lines that are not stored are complete, like the first, and have no gradient.
        0.5 * (stored - (lines - gradient.len()) as f64 * (variance * curvature[0]).ln_1p())
    }

    /// Carries a vector from one weight to another, keeping its place within its Gaussian conditional. Returns the
    /// change in the expanded log likelihood.
    fn carry(&self, index: usize, vector: &mut [f64], log_weights: [f64; 2]) -> f64 {
        let [old, new] = log_weights.map(f64::exp);
        let mut change = 0.0;
        for ((value, &gradient), &curvature) in
            vector.iter_mut().zip(self.gradient.line(index)).zip(self.curvature.line(index))
        {
            let expanded = |signal: f64| signal * (gradient - 0.5 * signal * curvature);
            let [before, after] = [old, new].map(|weight| 1.0 + weight * weight * curvature);
            let moved = new * gradient / after + (*value - old * gradient / before) * (before / after).sqrt();
            change += expanded(new * moved) - expanded(old * *value);
            *value = moved;
        }
        change
    }
}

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
    expansion: Expansion,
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
            |index: usize, log_weights: &[f64]| self.expansion.marginal(index, log_weights[self.weak[index]], lines);
        let mut marginals: Vec<f64> = (0..self.weak.len()).map(|index| marginal(index, &factors.log_weights)).collect();
        let mut density = self.log_prior(factors) + marginals.iter().sum::<f64>();
        for _ in 0..PROPOSALS_EACH * (self.weak.len() + 1) {
            let (before, concentration) = (factors.log_weights.clone(), factors.concentration);
            let log_jacobian = self.propose(factors, rng);
            if self.settle(factors, &before) {
                let update =
                    |(index, &component): (usize, &usize)| match factors.log_weights[component] == before[component] {
                        true => marginals[index],
                        false => marginal(index, &factors.log_weights),
                    };
                let updated: Vec<f64> = self.weak.iter().enumerate().map(update).collect();
                let proposed = self.log_prior(factors) + updated.iter().sum::<f64>();
                if metropolis(proposed - density + log_jacobian, rng) {
                    (density, marginals) = (proposed, updated);
                    continue;
                }
            }
            (factors.log_weights, factors.concentration) = (before, concentration);
        }
    }
}

pub(super) fn update(factors: &mut Factors, prior: &WeightPrior, likelihood: &impl Likelihood, rng: &mut ChainRng) {
    // Integrating out the long side frees the weights most; the short side has its turn for the sake of its effects.
    let side = if rng.random_ratio(1, 8) { factors.long_side().other() } else { factors.long_side() };
    let size = (factors.lines[Side::Rows] * factors.lines[Side::Columns]) as f64;
    let ceiling = 0.5 * (tune("ceiling", 1.5) * size.sqrt() / likelihood.information()).ln() + 0.3 * normal(rng);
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
    let directions = factors.vectors[side.other()].select(Axis(0), &weak);
    let expansion = likelihood.expand(&proposal, side, &directions);
    proposal.log_weights.clone_from(&factors.log_weights);
    let surrogate = Surrogate { prior, side, weak: &weak, ceiling, absorber, expansion };
    surrogate.explore(&mut proposal, rng);

    let mut expected = 0.0;
    for (index, &component) in weak.iter().enumerate() {
        let log_weights = [factors.log_weights[component], proposal.log_weights[component]];
        expected += surrogate.expansion.carry(index, proposal.vectors[side].line_mut(component), log_weights);
    }
    if let Some(Absorber { component, log_weight, .. }) = surrogate.absorber {
        proposal.scale(side.other(), component, (log_weight - proposal.log_weights[component]).exp());
    }
    if metropolis(likelihood.log_likelihood(&proposal) - likelihood.log_likelihood(factors) - expected, rng) {
        *factors = proposal;
    }
}
