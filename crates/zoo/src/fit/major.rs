//! The major dimensions: the detectable ones that stand clear of the tail.
//!
//! A dimension's squared strength per row, θ, is the signal-to-noise ratio of one row's score, and does not grow with
//! the rows. Each draw's spectrum is cut where ln(1 + θ) falls furthest from one dimension to the next.

use ndarray::{ArrayView1, Axis};
use stickbreak_diagnostics::Draws;

use crate::data::shape::DataShape;
use crate::fit::parts::{Dimension, Major, Question};

/// Ratios above this count as this, so that a fall from one strong dimension to another is no cut.
const STRONG: f64 = 2.25;
/// In a wide table the detection line is itself that high, so the ceiling is at least this multiple of it.
const STRONG_OVER_LINE: f64 = 2.0;
/// Correlated factors make the first dimension tower over the rest, so the fall after it counts for less.
const FIRST_FALL: f64 = 0.5;

impl Major {
    /// Reads the number off each draw's `strength[k]`.
    pub(crate) fn new(dimension: &Dimension, draws: &Draws, question: Question, shape: DataShape) -> Self {
        let Dimension { estimate: detectable, threshold, .. } = *dimension;
        if dimension.imposed.is_some() {
            // The tail was cut off, so there is nothing to stand clear of.
            return Self { estimate: detectable, probabilities: dimension.probabilities.clone() };
        }
        let rows = shape.images.filter(|_| question == Question::Variation).unwrap_or(shape.rows);
        let is_strength = |(index, name): (usize, &String)| name.starts_with("strength[").then_some(index);
        let columns: Vec<usize> = draws.names().iter().enumerate().filter_map(is_strength).collect();
        let ratio = |strength: f64| strength * strength / rows as f64;
        let ratios = draws.values().select(Axis(2), &columns).mapv_into(ratio);
        let mut probabilities = vec![0.0; detectable + 1];
        for draw in ratios.lanes(Axis(2)) {
            let count = count(draw, ratio(threshold));
            probabilities.resize(probabilities.len().max(count + 1), 0.0);
            probabilities[count] += 1.0;
        }
        let total: f64 = probabilities.iter().sum();
        probabilities.iter_mut().for_each(|probability| *probability /= total);
        let estimate = (0..=detectable).max_by(|&one, &other| probabilities[one].total_cmp(&probabilities[other]));
        let estimate = estimate.unwrap_or(0).max(detectable.min(1));
        probabilities.truncate(probabilities.iter().rposition(|&share| share > 0.0).unwrap_or(0).max(estimate) + 1);
        Self { estimate, probabilities }
    }
}

/// The number of major dimensions in one draw, whose ratios are detectable above `line`.
fn count(ratios: ArrayView1<'_, f64>, line: f64) -> usize {
    let ceiling = STRONG.max(STRONG_OVER_LINE * line);
    let height = |index: usize| ratios.get(index).map_or(0.0, |ratio| ratio.min(ceiling).ln_1p());
    let fall = |kept: usize| (height(kept - 1) - height(kept)) * if kept == 1 { FIRST_FALL } else { 1.0 };
    let detectable = ratios.iter().filter(|&&ratio| ratio > line).count();
    (1..=detectable).max_by(|&one, &other| fall(one).total_cmp(&fall(other))).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_is_where_the_tail_begins() {
        let cases: [(&str, &[f64], f64, usize); 6] = [
            ("a tail of minor dimensions", &[9.9, 4.9, 3.4, 0.6, 0.44, 0.29, 0.17], 0.25, 3),
            ("no tail", &[90.0, 12.0, 1.2, 0.1], 0.5, 3),
            ("weak correlated factors", &[4.2, 1.3, 1.1, 0.3, 0.2], 0.25, 3),
            ("one factor", &[7.8, 0.32, 0.2, 0.04], 0.18, 1),
            ("a wide table", &[400.0, 12.0, 1.5], 5.0, 2),
            ("noise", &[0.2, 0.1], 0.5, 0),
        ];
        for (case, ratios, line, major) in cases {
            assert_eq!(count(ratios.into(), line), major, "{case}");
        }
    }
}
