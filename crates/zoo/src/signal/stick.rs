//! The prior on the weights.

use stickbreak_autodiff::kernels::{Math, Scalar, exp_in_place};

use crate::numeric::{AcceptanceRule, log_add};
use crate::settings::Priors;
use crate::signal::factors::Factors;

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
    /// Stands in for the Metropolis test of the vectors' lengths, so that calibration can try a wrong one.
    pub(crate) length_rule: Option<AcceptanceRule>,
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

    /// Its derivatives by the logarithms of the pieces.
    pub(crate) fn gradient(&self, factors: &Factors) -> Vec<f64> {
        let (pieces, concentration) = (&factors.log_weights[factors.free.clone()], factors.concentration);
        // First each wₖ / Tₖ, since the pieces themselves may underflow.
        let (mut gradient, mut log_length) = (vec![1.0; pieces.len()], pieces[pieces.len() - 1]);
        for (share, piece) in gradient.iter_mut().zip(pieces).rev().skip(1) {
            let growth;
            (growth, *share) = Scalar::softplus(piece - log_length);
            log_length += growth;
        }
        // Its slope by ln T₁ is carried along with those by the ln Tₖ so far, each times what is left of its sum.
        let mut by_tails = match self.weighting {
            Weighting::ScaledStick { shape, rate } => shape - concentration - rate * log_length.exp(),
            _ => -concentration,
        };
        for entry in &mut gradient {
            let own = *entry * (by_tails - 1.0);
            (*entry, by_tails) = (1.0 + own, by_tails - 1.0 - own);
        }
        gradient[pieces.len() - 1] += concentration;
        gradient
    }
}

/// Σ ln(wₖ / Tₖ), and ln T₁.
fn log_breaks(pieces: &[f64]) -> (f64, f64) {
    // Sums are held in units of a recent piece, and their product is banked before it can leave the range of f64.
    const AT_ONCE: usize = 32;
    let (mut unit, mut tail, mut tails, mut total) = (f64::NEG_INFINITY, 0.0, 1.0, 0.0);
    let (mut rest, mut buffer) = (pieces, [0.0; AT_ONCE]);
    while let Some(&last) = rest.last() {
        if last > unit + 100.0 {
            tail *= (unit - last).exp();
            unit = last;
        }
        let count = 1 + rest.iter().rev().skip(1).take(AT_ONCE - 1).take_while(|&&piece| piece <= unit + 100.0).count();
        let (own, shares);
        ((rest, own), shares) = (rest.split_at(rest.len() - count), &mut buffer[..count]);
        shares.iter_mut().zip(own).for_each(|(share, piece)| *share = piece - unit);
        total += shares.iter().sum::<f64>();
        exp_in_place(shares);
        for share in shares.iter().rev() {
            tail += share;
            tails *= tail;
            if tails > 1e200 {
                total -= std::mem::replace(&mut tails, 1.0_f64).ln();
            }
        }
    }
    (total - tails.ln(), unit + tail.ln())
}

/// The logarithm of the sum of the pieces.
pub(crate) fn log_length(pieces: &[f64]) -> f64 {
    pieces.iter().copied().reduce(log_add).unwrap_or(f64::NEG_INFINITY)
}

#[cfg(test)]
mod tests {
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::linalg::Rows;
    use crate::numeric::normals;

    #[test]
    fn the_gradient_agrees_with_differences_of_the_density() {
        let log_weights = vec![-1.0, 0.5, -2.0, -900.0, -899.0, -901.0];
        let (vectors, lines) =
            (crate::signal::factors::Sides(Default::default()), crate::signal::factors::Sides([0; 2]));
        let factors = Factors { vectors, lines, log_weights, free: 0..6, concentration: 1.7 };
        let prior = WeightPrior {
            weighting: Weighting::ScaledStick { shape: 0.5, rate: 0.7 },
            effect_scale: None,
            length_rule: None,
        };
        for (piece, slope) in prior.gradient(&factors).into_iter().enumerate() {
            let mut nudged = factors.clone();
            nudged.log_weights[piece] += 1e-6;
            assert!(((prior.log_density(&nudged) - prior.log_density(&factors)) / 1e-6 - slope).abs() < 1e-5);
        }
    }

    #[test]
    fn the_breaks_agree_with_their_definition_however_far_the_pieces_range() {
        for (count, spread) in [(1, 1.0), (7, 1.0), (100, 3.0), (100, 60.0), (40, 2000.0)] {
            let pieces = normals((1, count), &mut chain_rng(1, count)) * spread;
            let pieces = pieces.flat();
            let plain: f64 = (0..count).map(|first| pieces[first] - log_length(&pieces[first..])).sum();
            let (breaks, length) = log_breaks(pieces);
            assert!((breaks - plain).abs() < 1e-9 * spread && (length - log_length(pieces)).abs() < 1e-9 * spread);
        }
    }
}
