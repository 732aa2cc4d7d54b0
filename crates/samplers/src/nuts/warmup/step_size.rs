//! Learning the step size, and the curvature whose error the leapfrog step cancels.

use super::estimate::Estimate;
use crate::nuts::leapfrog::{Leapfrog, Tally};

/// Three steps of this size turn a whitened Gaussian by a little over half a circle, which ends the tree. Longer
/// steps would save no gradient.
const LONGEST: f64 = 1.12;

/// The error falls with the square of the step size, which makes about this gain the most efficient.
const GAIN: f64 = 0.7;

/// A step that suits most of the posterior can still be unstable in part of it, which the mean acceptance hides. One
/// rough trajectory outweighs this many perfect ones.
const ROUGH_PENALTY: f64 = 5.0;

/// A Robbins-Monro search for the step size, whose gain falls as evidence gathers.
#[derive(Debug, Clone, Copy)]
pub(in crate::nuts) struct StepSize {
    target: f64,
    log_step: f64,
    /// The transitions' worth of evidence behind `log_step`.
    evidence: f64,
    /// The two sums of a running regression, whose ratio is the curvature.
    curvature_product: f64,
    curvature_weight: f64,
    /// A chain that is still falling towards the posterior gains from the errors of plain leapfrog, and gets it.
    arrived: bool,
}

impl StepSize {
    pub(in crate::nuts) fn new(target: f64) -> Self {
        Self { target, log_step: -1.0, evidence: 0.0, curvature_product: 0.0, curvature_weight: 0.0, arrived: false }
    }

    pub(super) fn reset(&mut self) {
        *self = Self::new(self.target);
    }

    /// The consensus of one or more chains that share a metric.
    pub(super) fn pool(members: &[Self]) -> Self {
        let mean = |field: fn(&Self) -> f64| members.iter().map(field).sum::<f64>() / members.len() as f64;
        let mut pooled = Self {
            log_step: mean(|member| member.log_step),
            evidence: mean(|member| member.evidence),
            curvature_product: mean(|member| member.curvature_product),
            curvature_weight: mean(|member| member.curvature_weight),
            ..members[0]
        };
        pooled.bound();
        pooled
    }

    pub(in crate::nuts) fn leapfrog(&self) -> Leapfrog {
        Leapfrog::new(self.log_step.exp(), self.curvature(), self.arrived)
    }

    pub(in crate::nuts) fn learn(&mut self, tally: &Tally, dim: usize) {
        // Each trajectory counts about equally, however much energy it exchanged.
        let weight = (tally.kinetic_square + f64::from(tally.steps) * dim as f64).recip();
        let memory = 1.0 - 1.0 / (self.evidence + 4.0);
        let product = 4.0 * tally.error_product / (2.0 * self.log_step).exp();
        self.curvature_product = memory * self.curvature_product + weight * product;
        self.curvature_weight = memory * self.curvature_weight + weight * tally.kinetic_square;

        let acceptance = tally.acceptance_rate();
        let surplus = (acceptance - self.target) / (1.0 - self.target) - if tally.rough { ROUGH_PENALTY } else { 0.0 };
        let hopeless = !self.arrived && tally.steps == 1 && acceptance < 1e-3;
        let factor = if hopeless { 0.25 } else { (GAIN * surplus / (self.evidence + 2.0)).exp().max(0.5) };
        self.log_step += factor.ln();
        self.evidence += f64::from(self.arrived);
        self.bound();
    }

    /// Carries the search over to a new metric. The more that differs from the old, the less the evidence counts.
    pub(super) fn carry_over(&mut self, estimate: &Estimate, arrived: bool) {
        self.log_step -= 0.5 * estimate.stiffening.ln();
        self.curvature_product *= estimate.stiffening;
        self.evidence = if arrived { self.evidence.min(estimate.improvement.ln().abs().recip()) } else { 0.0 };
        self.arrived = arrived;
        self.bound();
    }

    fn curvature(&self) -> f64 {
        let curvature = self.curvature_product / self.curvature_weight;
        if self.arrived && curvature.is_finite() { curvature.max(0.0) } else { 0.0 }
    }

    fn bound(&mut self) {
        self.log_step = self.log_step.max(-300.0).min(LONGEST.ln() - 0.5 * self.curvature().max(1.0).ln());
    }
}
