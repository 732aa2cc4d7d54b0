//! The law of a column's stray counts, which ignore the signal.
//!
//! Most lie in the column's upper tail, so that a tail heavier than the negative binomial's is taken for strays. Spare
//! components would otherwise serve as that noise, and be counted. The rest may lie anywhere.

use serde::{Deserialize, Serialize};
use stickbreak_autodiff::kernels::inline;

use crate::data::histogram::Histogram;

/// The median, in sds above the mean of the logarithms of the column's positive counts.
const MEDIAN_SDS: f64 = 1.5;
/// The log-logistic shape times that sd, and its limit.
const SHAPE_PER_SD: f64 = 3.0;
const STEEPEST: f64 = 8.0;
/// The share that has a shape of 1.
const BROAD_SHARE: f64 = 0.1;
/// Predictions stop at this many times a cell's usual mean. The law ignores a row's depth, and has no mean of its own.
const WILDEST: f64 = 30.0;

/// A mixture of two log-logistic laws with one median, cut off below 1 and rounded down.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StrayCounts {
    log_median: f64,
    shape: f64,
}

impl Default for StrayCounts {
    fn default() -> Self {
        Self { log_median: 3.0, shape: 2.0 }
    }
}

impl StrayCounts {
    pub(crate) fn for_column(Histogram { values, times, .. }: &Histogram) -> Self {
        let positive = values.iter().zip(times).filter(|(value, _)| **value > 0.0);
        let [count, sum, squares] =
            [0, 1, 2].map(|power| positive.clone().map(|(value, times)| times * value.ln().powi(power)).sum::<f64>());
        let mean = sum / count.max(1.0);
        let sd = (squares / count.max(1.0) - mean * mean).max(0.0).sqrt();
        Self { log_median: mean + MEDIAN_SDS * sd, shape: (SHAPE_PER_SD / sd).min(STEEPEST) }
    }

    /// The inverse of the chance that one law exceeds a value, before it is cut off.
    #[inline(always)]
    fn rarity(self, shape: f64, log_value: f64) -> f64 {
        1.0 + inline::exp(shape * (log_value - self.log_median))
    }

    /// The probability of a positive count.
    #[inline(always)]
    pub(crate) fn chance(self, value: f64) -> f64 {
        let (median, shape) = (inline::exp(self.log_median), self.shape);
        let broad = (median + 1.0) / ((median + value) * (median + value + 1.0));
        let within =
            self.rarity(shape, inline::ln(value)).recip() - self.rarity(shape, inline::ln(value + 1.0)).recip();
        BROAD_SHARE * broad + (1.0 - BROAD_SHARE) * self.rarity(shape, 0.0) * within.max(0.0)
    }

    /// The count that this share of one law's draws reach.
    fn quantile(self, shape: f64, above: f64) -> f64 {
        (self.log_median + (self.rarity(shape, 0.0) / above - 1.0).ln() / shape).exp().floor().clamp(1.0, 1e15)
    }

    /// The count that two uniform draws give.
    pub(crate) fn draw(self, [choice, place]: [f64; 2]) -> f64 {
        self.quantile(if choice < BROAD_SHARE { 1.0 } else { self.shape }, place)
    }

    /// The same as a prediction for a cell whose mean is otherwise `usual`.
    pub(crate) fn predict(self, usual: f64, uniforms: [f64; 2]) -> f64 {
        self.draw(uniforms).min((WILDEST * usual.max(1.0)).floor())
    }

    /// The mean of those predictions.
    pub(crate) fn predicted_mean(self, usual: f64) -> f64 {
        const NODES: u32 = 12;
        // The nodes crowd towards the largest counts, which hold much of the mean.
        let of_law = |choice: f64| {
            let roots = (0..NODES).map(|node| (f64::from(node) + 0.5) / f64::from(NODES));
            roots.map(|root| 2.0 * root * self.predict(usual, [choice, root * root])).sum::<f64>() / f64::from(NODES)
        };
        BROAD_SHARE * of_law(0.0) + (1.0 - BROAD_SHARE) * of_law(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chances_sum_to_one_and_are_those_of_the_draws() {
        for values in [&[0.0, 1.0, 1.0][..], &[2.0, 9.0, 40.0], &[0.0]] {
            let law = StrayCounts::for_column(&Histogram::of(values.iter().copied()));
            let below = |limit: u32| (1..limit).map(|value| law.chance(value.into())).sum::<f64>();
            assert!((below(1_000_000) - 1.0).abs() < 1e-4, "{law:?}");
            let grid = |step: u32| (f64::from(step) + 0.5) / 1000.0;
            let draws = (0..1_000_000).map(|step| law.draw([grid(step / 1000), grid(step % 1000)]));
            assert!((draws.filter(|draw| *draw < 30.0).count() as f64 / 1e6 - below(30)).abs() < 2e-3, "{law:?}");
        }
    }
}
