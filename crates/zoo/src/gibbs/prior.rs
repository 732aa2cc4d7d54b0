//! The prior on the weights.

use super::Factors;
use crate::Priors;
use crate::numeric::log_add;

/// How the free components are weighted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Weighting {
    /// Every weight is 1.
    Equal,
    /// The weights are the pieces of a stick of length 1.
    Stick,
    /// The stick's length is learned, under a Gamma prior.
    ScaledStick { shape: f64, rate: f64 },
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct WeightPrior {
    pub(crate) weighting: Weighting,
    /// The half-normal scale of the other components' weights, if they are learned.
    pub(crate) effect_scale: Option<f64>,
}

impl Weighting {
    pub(crate) fn scaled_stick(priors: &Priors) -> Self {
        Self::ScaledStick { shape: priors.scale_shape, rate: priors.scale_rate }
    }
}

impl WeightPrior {
    pub(crate) fn is_learned(&self, factors: &Factors, component: usize) -> bool {
        if factors.free.contains(&component) { self.weighting != Weighting::Equal } else { self.effect_scale.is_some() }
    }

    /// The joint log density of the logarithms of the weights and of the concentration, up to a constant.
    ///
    /// With Tₖ the sum of the pieces from k on, a stick has density γᴷ⁻¹ (w_K / T₁)^γ ∏ wₖ / Tₖ in these coordinates.
    pub(crate) fn log_density(&self, factors: &Factors) -> f64 {
        let (before, rest) = factors.log_weights.split_at(factors.free.start);
        let (pieces, after) = rest.split_at(factors.free.len());
        let effect = |scale: f64| {
            before.iter().chain(after).map(|log_weight| log_weight - 0.5 * (log_weight.exp() / scale).powi(2)).sum()
        };
        let effects = self.effect_scale.map_or(0.0, effect);
        let Some(&last) = pieces.last().filter(|_| self.weighting != Weighting::Equal) else { return effects };
        let (breaks, log_length) = log_breaks(pieces);
        let concentration = factors.concentration;
        let stick = breaks + concentration * (last - log_length - 1.0) + pieces.len() as f64 * concentration.ln();
        match self.weighting {
            Weighting::ScaledStick { shape, rate } => effects + stick + shape * log_length - rate * log_length.exp(),
            _ => effects + stick,
        }
    }
}

/// Σ ln(wₖ / Tₖ), and ln T₁.
fn log_breaks(pieces: &[f64]) -> (f64, f64) {
    // Sums are held in units of a recent piece, and their product is banked before it can leave the range of f64.
    let (mut unit, mut tail, mut tails, mut total) = (f64::NEG_INFINITY, 0.0, 1.0, 0.0);
    for &piece in pieces.iter().rev() {
        if piece > unit + 100.0 {
            tail *= (unit - piece).exp();
            unit = piece;
        }
        tail += (piece - unit).exp();
        total += piece - unit;
        tails *= tail;
        if tails > 1e200 {
            total -= std::mem::replace(&mut tails, 1.0_f64).ln();
        }
    }
    (total - tails.ln(), unit + tail.ln())
}

/// The logarithm of the sum of the pieces.
pub(crate) fn log_length(pieces: &[f64]) -> f64 {
    pieces.iter().copied().reduce(log_add).unwrap_or(f64::NEG_INFINITY)
}
