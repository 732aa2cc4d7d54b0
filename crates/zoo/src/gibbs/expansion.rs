//! What a [`Quadratic`](super::Quadratic) says about one component, given its vector on one side.

use stickbreak_autodiff::kernels::{inline, vectorized};

/// The first and the negated second derivative of the log likelihood by what each stored line of a side multiplies
/// one vector of the other side with. Lines that are not stored are complete, like the first, and have no gradient.
pub(crate) struct Expansion {
    pub(crate) gradient: Vec<f64>,
    pub(crate) curvature: Vec<f64>,
}

impl Expansion {
    /// The expanded log likelihood of a weight and a vector.
    pub(crate) fn value(&self, log_weight: f64, vector: &[f64]) -> f64 {
        let (weight, lines) = (log_weight.exp(), vector.iter().zip(&self.gradient).zip(&self.curvature));
        lines.map(|((value, gradient), curvature)| weight * value * (gradient - 0.5 * weight * value * curvature)).sum()
    }

    /// That of a weight, with the vector integrated out over `lines` lines.
    pub(crate) fn marginal(&self, log_weight: f64, lines: usize) -> f64 {
        /// One logarithm serves the product of this many precisions, which are near 1 for a weak component.
        const FACTORS: usize = 16;
        const WIDE: usize = 8;
        let variance = (2.0 * log_weight).exp();
        let stored = vectorized(
            #[inline(always)]
            || {
                let mut totals = [0.0; WIDE];
                for (gradient, curvature) in
                    self.gradient.chunks(FACTORS * WIDE).zip(self.curvature.chunks(FACTORS * WIDE))
                {
                    // The sum of gradient² / precision as one fraction, whose denominator is that product.
                    let (mut numerators, mut products) = ([0.0; WIDE], [1.0; WIDE]);
                    for (gradient, curvature) in gradient.chunks(WIDE).zip(curvature.chunks(WIDE)) {
                        let (gradient, curvature) = (padded::<WIDE>(gradient), padded::<WIDE>(curvature));
                        for lane in 0..WIDE {
                            let precision = variance.mul_add(curvature[lane], 1.0);
                            numerators[lane] =
                                (gradient[lane] * gradient[lane]).mul_add(products[lane], numerators[lane] * precision);
                            products[lane] *= precision;
                        }
                    }
                    for lane in 0..WIDE {
                        totals[lane] += variance * numerators[lane] / products[lane] - inline::ln(products[lane]);
                    }
                }
                inline::sum(&totals)
            },
        );
        let hidden = lines - self.gradient.len();
        0.5 * if hidden == 0 { stored } else { stored - hidden as f64 * (variance * self.curvature[0]).ln_1p() }
    }

    /// Turns standard normal deviates into a draw of the vector, given the weight.
    pub(crate) fn place(&self, log_weight: f64, deviates: &mut [f64]) {
        let weight = log_weight.exp();
        vectorized(
            #[inline(always)]
            || {
                for ((value, gradient), curvature) in deviates.iter_mut().zip(&self.gradient).zip(&self.curvature) {
                    let sd = (weight * weight).mul_add(*curvature, 1.0).sqrt().recip();
                    *value = (weight * gradient).mul_add(sd, *value) * sd;
                }
            },
        );
    }

    /// The inverse of [`place`](Self::place).
    pub(crate) fn standardise(&self, log_weight: f64, vector: &mut [f64]) {
        let weight = log_weight.exp();
        for ((value, gradient), curvature) in vector.iter_mut().zip(&self.gradient).zip(&self.curvature) {
            let root = (1.0 + weight * weight * curvature).sqrt();
            *value = *value * root - weight * gradient / root;
        }
    }
}

/// The values, followed by zeros if they are too few.
#[inline(always)]
fn padded<const N: usize>(values: &[f64]) -> [f64; N] {
    values.try_into().unwrap_or_else(|_| std::array::from_fn(|index| values.get(index).copied().unwrap_or(0.0)))
}
