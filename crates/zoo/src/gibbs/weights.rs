//! Moves of the weights that leave the signal unchanged, and so never touch the data.

use crate::numeric::metropolis_rule;
use rand::RngExt;
use stickbreak_samplers::{ChainRng, Phase};

use crate::gibbs::labels;
use crate::numeric::{gamma, log_add, metropolis, normal, slice};
use crate::signal::factors::{Factors, Side, Sides};
use crate::signal::stick::{WeightPrior, Weighting, log_length};

/// How far past the middle of its prior a length lands, as a share of the way to it.
const RELAXATION: f64 = 0.9;

pub(crate) fn update(factors: &mut Factors, prior: &WeightPrior, phase: Phase, rng: &mut ChainRng) {
    // A plain draw now and then brings back a length that is far out, as it may be at the start.
    let relaxation = if rng.random_ratio(1, if phase == Phase::Warmup { 3 } else { 50 }) { 0.0 } else { RELAXATION };
    let mut density = prior.log_density(factors);
    for component in 0..factors.len() {
        let free = factors.free.contains(&component);
        if free && !matches!(prior.weighting, Weighting::ScaledStick { .. }) {
            trade_lengths(factors, component, rng);
            if prior.weighting == Weighting::Stick {
                trade_weight(factors, prior, &mut density, component, rng);
            }
        } else if prior.is_learned(factors, component) {
            redraw_lengths(factors, prior, &mut density, component, relaxation, rng);
        }
    }
    if prior.weighting != Weighting::Equal {
        labels::update(factors, rng);
        let pieces = &factors.log_weights[factors.free.clone()];
        let log_remainder = pieces[pieces.len() - 1] - log_length(pieces);
        factors.concentration = gamma(pieces.len() as f64, rng) / (1.0 - log_remainder);
    }
}

/// A squared length across the middle of its χ² prior from this one, and the log of its Hastings ratio.
///
/// The cube root of a χ² is nearly normal (Wilson and Hilferty 1931), and is over-relaxed as if it were.
fn opposite_square(square: f64, lines: usize, relaxation: f64, rng: &mut ChainRng) -> (f64, f64) {
    let (freedom, variance) = (lines as f64, 2.0 / (9.0 * lines as f64));
    let (old, centre) = ((square / freedom).cbrt(), 1.0 - variance);
    let new = centre - relaxation * (old - centre) + (variance * (1.0 - relaxation * relaxation)).sqrt() * normal(rng);
    let excess = |root: f64| 0.5 * ((root - centre).powi(2) / variance - freedom * root.powi(3));
    (freedom * new.powi(3), (1.5 * freedom - 1.0) * (new / old).ln() + excess(new) - excess(old))
}

/// Redraws the lengths of a component's unknown vectors under their prior, and lets the weight make up the difference.
fn redraw_lengths(
    factors: &mut Factors,
    prior: &WeightPrior,
    density: &mut f64,
    component: usize,
    relaxation: f64,
    rng: &mut ChainRng,
) {
    let mut gain = 0.0;
    let ratios = Side::BOTH.map(|side| {
        if !factors.latent(side).contains(&component) {
            return 1.0;
        }
        let old = factors.squared_norm(side, component);
        let (new, log_ratio) = opposite_square(old, factors.lines[side], relaxation, rng);
        gain += log_ratio;
        (new / old).sqrt()
    });
    if !gain.is_finite() {
        return;
    }
    let old = factors.log_weights[component];
    factors.log_weights[component] -= (ratios[0] * ratios[1]).ln();
    let proposed = prior.log_density(factors);
    if prior.length_rule.unwrap_or(metropolis_rule)(proposed - *density + gain, rng.random()) {
        *density = proposed;
        Side::BOTH.into_iter().zip(ratios).for_each(|(side, ratio)| factors.scale(side, component, ratio));
    } else {
        factors.log_weights[component] = old;
    }
}

/// Lengthens one of a component's vectors and shortens the other.
fn trade_lengths(factors: &mut Factors, component: usize, rng: &mut ChainRng) {
    let [rows, columns] = Side::BOTH.map(|side| factors.squared_norm(side, component));
    let gain =
        |step| factors.scaling_gain(Side::Rows, rows, step) + factors.scaling_gain(Side::Columns, columns, -step);
    let width = 3.0 / ((factors.lines[Side::Rows] + factors.lines[Side::Columns]) as f64).sqrt();
    let factor = slice(0.0, width, gain, rng).exp();
    factors.scale(Side::Rows, component, factor);
    factors.scale(Side::Columns, component, 1.0 / factor);
}

/// Moves weight between two pieces of a stick of fixed length, and lets their vectors make up the difference.
fn trade_weight(factors: &mut Factors, prior: &WeightPrior, density: &mut f64, component: usize, rng: &mut ChainRng) {
    // A large piece can only trade with another, and those tend to be its neighbours.
    let reach = if rng.random() { 3.min(factors.free.len()) } else { factors.free.len() };
    let partner =
        factors.free.start + (component - factors.free.start + rng.random_range(1..=reach)) % factors.free.len();
    if partner == component {
        return;
    }
    let pair = [component, partner];
    let old = pair.map(|piece| factors.log_weights[piece]);
    // Each side takes a share of a change in proportion to how loosely the prior holds its length.
    let variances = Sides(factors.lines.0.map(|lines| 0.5 / lines as f64));
    let variance = variances[Side::Rows] + variances[Side::Columns];
    let step = 2.5 * variance.sqrt() * normal(rng);
    let excess = log_add(old[0] + step, old[1]) - log_add(old[0], old[1]);
    let changes = [step - excess, -excess];
    let scalings = |side: Side| [0, 1].map(|index| (side, pair[index], -changes[index] * variances[side] / variance));
    let scalings = Side::BOTH.map(scalings);
    let gains = scalings
        .as_flattened()
        .iter()
        .map(|&(side, piece, log)| factors.scaling_gain(side, factors.squared_norm(side, piece), log));
    let gain: f64 = gains.sum();
    pair.into_iter().zip(changes).for_each(|(piece, change)| factors.log_weights[piece] += change);
    let proposed = prior.log_density(factors);
    if metropolis(proposed - *density + gain, rng) {
        *density = proposed;
        scalings.as_flattened().iter().for_each(|&(side, piece, log)| factors.scale(side, piece, log.exp()));
    } else {
        pair.into_iter().zip(old).for_each(|(piece, old)| factors.log_weights[piece] = old);
    }
}
