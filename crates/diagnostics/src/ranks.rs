//! Rank normalisation. One sort serves the quantiles, the bulk and the folded draws.

use std::f64::consts::SQRT_2;

use statrs::function::erf::erfc_inv;

/// A draw and where it came from.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub(crate) value: f64,
    index: usize,
}

/// Sorts finite values in ascending order.
pub(crate) fn sort(values: &[f64]) -> Vec<Placed> {
    // Integers sort several times faster than pairs. The index takes the place of the value's lowest bits, and the
    // second sort mends the few draws that differ only there.
    let index_mask = (values.len() as u64).next_power_of_two() - 1;
    let key = |(index, value): (usize, &f64)| {
        let bits = value.to_bits();
        let ordered = if value.is_sign_negative() { !bits } else { bits | 1 << 63 };
        ordered & !index_mask | index as u64
    };
    let mut keys: Vec<u64> = values.iter().enumerate().map(key).collect();
    keys.sort_unstable();
    let indices = keys.into_iter().map(|key| (key & index_mask) as usize);
    let mut sorted: Vec<Placed> = indices.map(|index| Placed { value: values[index], index }).collect();
    sorted.sort_by(|a, b| a.value.total_cmp(&b.value));
    sorted
}

/// The distances of sorted draws from their median, in ascending order.
pub(crate) fn fold(sorted: &[Placed]) -> Vec<Placed> {
    let count = sorted.len();
    let median = sorted[(count - 1) / 2].value.midpoint(sorted[count / 2].value);
    let distance = |at: usize| Placed { value: (sorted[at].value - median).abs(), ..sorted[at] };
    // The farthest draw that remains is always at one of the two ends.
    let (mut low, mut high) = (0, count - 1);
    let mut folded = sorted.to_vec();
    for slot in folded.iter_mut().rev() {
        let take_low = low < high && distance(low).value >= distance(high).value;
        *slot = distance(if take_low { low } else { high });
        low += usize::from(take_low);
        high = high.saturating_sub(usize::from(!take_low));
    }
    folded
}

/// The normal score of every rank among a fixed number of draws.
pub(crate) struct NormalScores(Vec<f64>);

impl NormalScores {
    pub(crate) fn new(count: usize) -> Self {
        let mut scores = vec![0.0; count];
        for index in 0..count / 2 {
            scores[index] = score((index + 1) as f64, count);
            scores[count - 1 - index] = -scores[index];
        }
        Self(scores)
    }

    /// Each draw's score, in the draws' original order. Ties share their average rank.
    pub(crate) fn of(&self, sorted: &[Placed]) -> Vec<f64> {
        let mut scores = vec![0.0; sorted.len()];
        let mut below = 0;
        for tied in sorted.chunk_by(|a, b| a.value == b.value) {
            let middle = below + tied.len() / 2;
            let shared = if tied.len() % 2 == 1 { self.0[middle] } else { score(middle as f64 + 0.5, sorted.len()) };
            tied.iter().for_each(|draw| scores[draw.index] = shared);
            below += tied.len();
        }
        scores
    }
}

/// Blom's score of a rank counted from 1.
fn score(rank: f64, count: usize) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * (rank - 0.375) / (count as f64 + 0.25))
}
