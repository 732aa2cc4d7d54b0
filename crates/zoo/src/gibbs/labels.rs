//! A fresh order for the pieces of the stick.
//!
//! Let each piece ring after an exponential time whose rate is its weight. The chance of an order of ringing is
//! ∏ wₖ / Tₖ, which is all of the stick's density that depends on the order but a factor of w^γ for the last piece.
//! Given the time of the last ring, the choice of that piece and the times of the others are plain draws.

use rand::RngExt;
use stickbreak_model::distributions::random::exponential;
use stickbreak_samplers::ChainRng;

use crate::linalg::Rows;
use crate::numeric::log_add;
use crate::signal::factors::Factors;

/// Under this logarithm of a weight times the time, the chance of ringing is in proportion to it.
const LEAST_LOG_RATE: f64 = -40.0;

/// For each place on the stick, the piece that goes there.
fn draw_order(pieces: &[f64], concentration: f64, rng: &mut ChainRng) -> Vec<usize> {
    let (mut log_tail, mut log_end) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
    for &piece in pieces.iter().rev() {
        log_tail = log_add(log_tail, piece);
        log_end = log_add(log_end, exponential(rng).ln() - log_tail);
    }
    let (mut times, mut last) = (Vec::with_capacity(pieces.len()), (f64::NEG_INFINITY, 0));
    for (index, &piece) in pieces.iter().enumerate() {
        let log_rate = (piece + log_end).max(LEAST_LOG_RATE);
        let rate = log_rate.exp();
        let in_time = -(-rate).exp_m1();
        times.push((-(-rng.random::<f64>() * in_time).ln_1p()).ln() - log_rate);
        // The largest after Gumbel noise is a draw in proportion to the chances.
        let perturbed = concentration * piece + log_rate - rate - (in_time * exponential(rng)).ln();
        if perturbed > last.0 {
            last = (perturbed, index);
        }
    }
    times[last.1] = f64::INFINITY;
    let mut order: Vec<usize> = (0..pieces.len()).collect();
    order.sort_unstable_by(|&first, &second| times[first].total_cmp(&times[second]));
    order
}

pub(crate) fn update(factors: &mut Factors, rng: &mut ChainRng) {
    let first = factors.free.start;
    let order = draw_order(&factors.log_weights[factors.free.clone()], factors.concentration, rng);
    for (place, &piece) in order.iter().enumerate() {
        // Earlier swaps have moved it along its cycle of the permutation.
        let mut found = piece;
        while found < place {
            found = order[found];
        }
        if found > place {
            factors.log_weights.swap(first + place, first + found);
            for vectors in &mut factors.vectors.0 {
                let lines = vectors.ncols();
                let (earlier, later) = vectors.flat_mut().split_at_mut((first + found) * lines);
                earlier[(first + place) * lines..][..lines].swap_with_slice(&mut later[..lines]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use ndarray::Array2;
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::signal::factors::Sides;
    use crate::signal::stick::{WeightPrior, Weighting};

    #[test]
    fn orders_are_visited_in_proportion_to_the_sticks_density_and_vectors_follow_their_weights() {
        const DRAWS: usize = 60_000;
        let prior = WeightPrior { weighting: Weighting::Stick, effect_scale: None, length_rule: None };
        for (log_weights, concentration) in [(vec![0.0, -0.5, -1.0, -2.0], 2.5), (vec![0.0, -1.0, -900.0, -901.0], 0.2)]
        {
            let names = Array2::from_shape_fn((4, 2), |(component, _)| log_weights[component]);
            let (vectors, lines) = (Sides([names.clone(), names]), Sides([2, 2]));
            let mut factors = Factors { vectors, lines, log_weights, free: 0..4, concentration };
            let (rng, mut visits) = (&mut chain_rng(1, 0), BTreeMap::<Vec<u64>, [f64; 2]>::new());
            for _ in 0..DRAWS {
                update(&mut factors, rng);
                assert!(factors.vectors.0.iter().all(|vectors| vectors.column(1).to_vec() == factors.log_weights));
                let order = factors.log_weights.iter().map(|weight| weight.to_bits()).collect();
                visits.entry(order).or_insert([0.0, prior.log_density(&factors).exp()])[0] += 1.0 / DRAWS as f64;
            }
            let total: f64 = visits.values().map(|[_, density]| density).sum();
            assert!(visits.len() >= 4);
            assert!(visits.values().all(|[share, density]| (share - density / total).abs() < 0.008), "{visits:?}");
        }
    }
}
