//! Updating the dispersion of negative binomial counts.

use rand::RngExt;
use stickbreak_samplers::ChainRng;

use crate::gibbs::counts::Problem;
use crate::numeric::normal;

/// The values of the dispersion among which one update chooses. More of them over-relax it further, which pays when
/// the unknowns are over a tenth as many as the observations, and so trade off against it.
const FEW_POINTS: usize = 4;
const MANY_POINTS: usize = 8;
/// Their distance apart, in conditional sds.
const SPACING: f64 = 1.3;

/// The variance of a count of mean μ is μ + value·μ².
#[derive(Clone)]
pub(crate) struct Dispersion {
    pub(crate) value: f64,
    /// The spacing of the lattice, on the scale of the root of the value.
    spacing: f64,
    points: usize,
}

/// The log posterior density of the root of a dispersion, given the cells' terms at it.
fn log_density(problem: &Problem, dispersion: f64, terms: f64) -> f64 {
    terms + problem.log_normaliser(dispersion) - 0.5 * dispersion / problem.priors.dispersion_scale.powi(2)
}

impl Dispersion {
    pub(crate) fn new(value: f64, problem: &Problem, unknowns: usize) -> Self {
        let observations = problem.histogram.as_ref().map_or(1.0, |histogram| histogram.totals()[0]);
        let points = if 10.0 * unknowns as f64 > observations { MANY_POINTS } else { FEW_POINTS };
        Self { value, spacing: (2.0 / observations.sqrt()).min(0.1), points }
    }

    /// Moves to the best of a few multiples. `totals` gives the cells' terms at each of some dispersions.
    pub(crate) fn climb(&mut self, problem: &Problem, totals: impl FnOnce(&[f64]) -> Vec<f64>) {
        let candidates = [0.03, 0.25, 0.7, 1.0, 1.4, 4.0].map(|factor| (factor * self.value).max(1e-14));
        let scored = candidates.into_iter().zip(totals(&candidates));
        let scored = scored.map(|(value, terms)| (value, log_density(problem, value, terms)));
        let best = scored.filter(|(_, density)| density.is_finite()).max_by(|a, b| a.1.total_cmp(&b.1));
        self.value = best.map_or(self.value, |(value, _)| value);
    }

    /// Draws among points of a lattice through the current value, all of which share one pass over the means. The
    /// root of the dispersion may go negative, which reflects it off the Poisson limit. Returns the cells' terms.
    pub(crate) fn update(
        &mut self,
        problem: &Problem,
        totals: impl FnOnce(&[f64]) -> Vec<f64>,
        tuning: bool,
        rng: &mut ChainRng,
    ) -> f64 {
        let (spacing, own) = (self.spacing * (0.4 * normal(rng)).exp(), rng.random_range(0..self.points));
        let candidate = |index: usize| (self.value.sqrt() + (index as f64 - own as f64) * spacing).powi(2);
        let candidates: Vec<f64> = (0..self.points).map(candidate).collect();
        let terms = totals(&candidates);
        let densities: Vec<f64> =
            candidates.iter().zip(&terms).map(|(&value, &terms)| log_density(problem, value, terms)).collect();
        let chosen = opposite(&densities, own, rng);
        self.value = candidates[chosen];
        if tuning {
            let near = &densities[own.saturating_sub(1).min(self.points - 4)..];
            let bend = 0.5 * (near[1] + near[2] - near[0] - near[3]);
            let change = if bend.is_nan() { 0.5 } else { (SPACING / bend.max(0.1).sqrt()).max(0.01) };
            // Half of the way at once from far off, and gently from near.
            let change = change * spacing / self.spacing;
            let pace = if (0.3..3.0).contains(&change) { 0.1 } else { 0.5 };
            self.spacing = (self.spacing * change.powf(pace)).min(problem.priors.dispersion_scale);
        }
        terms[chosen]
    }
}

/// The point that has as much probability above it as the current one has below, which over-relaxes a draw.
fn opposite(log_densities: &[f64], own: usize, rng: &mut ChainRng) -> usize {
    let highest = log_densities.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let chances: Vec<f64> = log_densities.iter().map(|log| (log - highest).exp().max(0.0)).collect();
    let mut below = chances[..own].iter().sum::<f64>() + rng.random::<f64>() * chances[own];
    let reached = |&index: &usize| {
        below -= chances[index];
        below < 0.0
    };
    (0..chances.len()).rev().find(reached).unwrap_or(own)
}
