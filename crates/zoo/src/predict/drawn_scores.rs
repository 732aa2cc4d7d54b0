//! The mean and the sd of some scores, from a few draws of them.
//!
//! A Newton step has mean zero under the posterior, and its covariance with the draw is known (Stein's identity). So it
//! serves as a control variate, which removes all of the Monte Carlo error where the posterior is the Gaussian that the
//! step assumes (Mira, Solgi and Imparato 2013).

use ndarray::Array2;

use crate::fit::parts::Estimate;

/// A step is shortened if it varies over this many times as much as it should, since it then overshoots.
const MOST_OVERSHOOT: f64 = 1.5;

/// Each is rows x dimensions.
pub(crate) struct DrawnScores {
    pub(crate) scores: Array2<f64>,
    /// What a Newton step would add to them.
    pub(crate) steps: Array2<f64>,
    /// Their variances under the precision that the step assumes.
    pub(crate) variances: Array2<f64>,
}

/// There must be at least two draws.
pub(crate) fn estimate(draws: &[DrawnScores]) -> Estimate {
    let (count, shape) = (draws.len() as f64, draws[0].scores.dim());
    let both = Array2::from_shape_fn(shape, |at| {
        let average = |value: &dyn Fn(f64, f64) -> f64| {
            draws.iter().map(|draw| value(draw.scores[at], draw.steps[at])).sum::<f64>() / count
        };
        let assumed = draws.iter().map(|draw| draw.variances[at]).sum::<f64>() / count;
        let share = (MOST_OVERSHOOT * assumed / average(&|_, step| step * step)).min(1.0);
        let mean = average(&|score, step| score + share * step);
        let rest = average(&|score, step| (score - mean) * (score + share * step - mean)) * count / (count - 1.0);
        // With the step so shortened, only rounding could make this negative.
        [mean, (share * assumed + rest).max(0.0).sqrt()]
    });
    Estimate { mean: both.mapv(|[mean, _]| mean), sd: both.mapv(|[_, sd]| sd) }
}

#[cfg(test)]
mod tests {
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::numeric::normals;

    /// The estimates of a normal law of mean 3 and sd 2, by steps that assume this variance.
    fn of_normal(assumed: f64) -> Estimate {
        let rng = &mut chain_rng(1, 0);
        let mut draw = |_| {
            let deviations = normals((4000, 1), rng) * 2.0;
            let (steps, variances) = (&deviations * (-assumed / 4.0), Array2::from_elem((4000, 1), assumed));
            DrawnScores { scores: deviations + 3.0, steps, variances }
        };
        estimate(&(0..12).map(&mut draw).collect::<Vec<_>>())
    }

    #[test]
    fn right_steps_remove_nearly_all_of_the_error_and_wrong_ones_add_none() {
        let plain_error = 2.0 / 12_f64.sqrt();
        for (assumed, allowed) in [(4.0, 0.15), (0.4, 1.0), (2.0, 0.55), (40.0, 1.0)] {
            let Estimate { mean, sd } = of_normal(assumed);
            let (error, variance) = ((mean - 3.0).pow2().mean().unwrap().sqrt(), sd.pow2().mean().unwrap());
            assert!(error < allowed * plain_error, "{assumed}: an error of {error}");
            assert!((variance / 4.0 - 1.0).abs() < if assumed > 4.0 { 0.4 } else { 0.05 }, "{assumed}: {variance}");
        }
    }
}
