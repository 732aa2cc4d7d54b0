//! Learning the step size, and the curvature whose error the leapfrog step cancels.

use super::tune;
use crate::nuts::hamiltonian::{Leapfrog, Tally};

/// Three steps of this size turn a whitened Gaussian by a little over half a circle, which ends the tree. Longer
/// steps would save no gradient.
const LONGEST: f64 = 1.09;

/// A Robbins-Monro search for the step size, whose gain falls as evidence gathers.
#[derive(Debug, Clone)]
pub(in crate::nuts) struct StepSize {
    target: f64,
    log_step: f64,
    /// The transitions' worth of evidence behind `log_step`.
    evidence: f64,
    /// The two sums of a running regression, whose ratio is the curvature.
    curvature_product: f64,
    curvature_weight: f64,
    /// Cancelling the error of a Gaussian hinders a chain that is still falling towards the posterior.
    skewed: bool,
}

impl StepSize {
    pub(in crate::nuts) fn new(target: f64) -> Self {
        Self { target, log_step: -1.0, evidence: 0.0, curvature_product: 0.0, curvature_weight: 0.0, skewed: false }
    }

    fn curvature(&self) -> f64 {
        if self.skewed && self.curvature_weight > 0.0 {
            (self.curvature_product / self.curvature_weight).max(0.0)
        } else {
            0.0
        }
    }

    pub(in crate::nuts) fn leapfrog(&self) -> Leapfrog {
        Leapfrog::new(self.log_step.exp(), self.curvature() * tune("SKEW", 1.0), if self.skewed { tune("HALVE", 3.0) as u32 } else { 0 })
    }

    pub(in crate::nuts) fn learn(&mut self, tally: &Tally, dim: usize) {
        let steps = f64::from(tally.steps);
        // Each trajectory counts about equally, however much energy it exchanged.
        let weight = (tally.kinetic_square + steps * dim as f64).recip();
        let memory = 1.0 - 1.0 / (self.evidence + 4.0);
        let product = 4.0 * tally.error_product / (2.0 * self.log_step).exp();
        self.curvature_product = memory * self.curvature_product + weight * product;
        self.curvature_weight = memory * self.curvature_weight + weight * tally.kinetic_square;

        let acceptance = tally.acceptance / steps;
        let mut surplus = (acceptance - self.target) / (1.0 - self.target);
        // A step that suits most of the posterior can still be unstable in part of it, which the mean hides.
        if tally.rough {
            surplus -= tune("PENALTY", 5.0);
        }
        let gain = tune("GAIN", 0.7) / (self.evidence + 2.0);
        self.log_step +=
            if tally.steps == 1 && acceptance < 1e-3 && !self.skewed { -1.4 } else { (gain * surplus).max(-0.7) };
        if self.skewed {
            self.evidence += 1.0;
        }
        self.bound();
    }

    fn bound(&mut self) {
        self.log_step =
            self.log_step.min(tune("LONGEST", LONGEST).ln() - 0.5 * self.curvature().max(1.0).ln()).max(-300.0);
    }

    /// The consensus of chains that share a metric.
    pub(super) fn pool<'a>(members: impl Iterator<Item = &'a Self>) -> Option<Self> {
        let members: Vec<&Self> = members.collect();
        let mean =
            |field: fn(&Self) -> f64| members.iter().map(|&member| field(member)).sum::<f64>() / members.len() as f64;
        Some(Self {
            log_step: mean(|member| member.log_step),
            evidence: mean(|member| member.evidence),
            curvature_product: mean(|member| member.curvature_product),
            curvature_weight: mean(|member| member.curvature_weight),
            ..(*members.first()?).clone()
        })
    }

    /// Carries the search over to a metric under which the posterior is `stiffening` times as curved, and which fits
    /// it `improvement` times better.
    pub(super) fn carry_over(&mut self, stiffening: f64, improvement: f64, arrived: bool) {
        self.log_step -= 0.5 * stiffening.ln();
        self.curvature_product *= stiffening;
        self.evidence = self.evidence.min(tune("KEEP", 1.0) / improvement.ln().abs());
        self.skewed = arrived;
        if !arrived {
            self.evidence = 0.0;
        }
        self.bound();
    }

    /// Applies the bound that a pooled curvature implies.
    pub(super) fn settle(mut self) -> Self {
        self.bound();
        self
    }
}
