//! A quadratic expansion of the log likelihood in the signal of every cell, which is all that a weak component sees.
//!
//! It is held in single precision, since reading it over and over is the whole cost of the moves that use it.

use stickbreak_autodiff::kernels::{dot, inline, vectorized};

use super::Plane;
use crate::linalg::Real;

/// A cell of a sparse table.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    /// Its short line and its long line.
    pub(crate) lines: [u32; 2],
    pub(crate) slope: f32,
    pub(crate) curvature: f32,
}

/// The first derivative of the log likelihood by each cell's signal, and the negated second.
pub(crate) enum Surface {
    Dense {
        slopes: Plane,
        curvatures: Plane,
    },
    /// A cell's curvature is its short line's factor times its long line's.
    Separable {
        slopes: Plane,
        curvatures: [Vec<f64>; 2],
    },
    Sparse {
        lines: [usize; 2],
        entries: Vec<Entry>,
    },
}

impl Surface {
    /// How many cells a product reads.
    pub(super) fn work(&self) -> usize {
        match self {
            Self::Dense { slopes, .. } => 2 * slopes.len(),
            Self::Separable { slopes, .. } => slopes.len(),
            Self::Sparse { entries, .. } => 10 * entries.len(),
        }
    }

    /// The derivatives for each long line, or each short one, along a vector of the other side. Its entries on lines
    /// that are not stored have the squared length `hidden_square`.
    pub(super) fn expand(&self, long: bool, direction: &[f64], hidden_square: f64) -> Expansion {
        let (own, across) = (usize::from(long), usize::from(!long));
        let mut squares: Vec<f64> = direction.iter().map(|value| value * value).collect();
        squares[0] += hidden_square;
        match self {
            Self::Dense { slopes, curvatures } => {
                Expansion { gradient: slopes.along(long, direction), curvature: curvatures.along(long, &squares) }
            }
            Self::Separable { slopes, curvatures } => {
                let total = dot(&squares, &curvatures[across]);
                let curvature = curvatures[own].iter().map(|factor| factor * total).collect();
                Expansion { gradient: slopes.along(long, direction), curvature }
            }
            Self::Sparse { lines, entries } => {
                let mut sums = vec![[0.0; 2]; lines[own]];
                let factors: Vec<[f64; 2]> =
                    direction.iter().zip(squares).map(|(&value, square)| [value, square]).collect();
                // Cells far apart take turns, so that no sum waits for its own last addition.
                let stride = entries.len().div_ceil(4);
                for first in 0..stride {
                    for entry in (0..4).filter_map(|quarter| entries.get(first + quarter * stride)) {
                        let (sum, [value, square]) =
                            (&mut sums[entry.lines[own] as usize], factors[entry.lines[across] as usize]);
                        *sum = [sum[0] + entry.slope.wide() * value, sum[1] + entry.curvature.wide() * square];
                    }
                }
                let (gradient, curvature) = sums.into_iter().map(|[slope, curvature]| (slope, curvature)).unzip();
                Expansion { gradient, curvature }
            }
        }
    }
}

/// The first and the negated second derivative of the log likelihood by what each stored line of a side multiplies
/// one vector of the other side with. Lines that are not stored are complete, like the first, and have no gradient.
pub(super) struct Expansion {
    pub(super) gradient: Vec<f64>,
    pub(super) curvature: Vec<f64>,
}

impl Expansion {
    /// The expanded log likelihood of a weight and a vector.
    pub(super) fn value(&self, log_weight: f64, vector: &[f64]) -> f64 {
        let (weight, lines) = (log_weight.exp(), vector.iter().zip(&self.gradient).zip(&self.curvature));
        lines.map(|((value, gradient), curvature)| weight * value * (gradient - 0.5 * weight * value * curvature)).sum()
    }

    /// That of a weight, with the vector integrated out over `lines` lines.
    pub(super) fn marginal(&self, log_weight: f64, lines: usize) -> f64 {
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
    pub(super) fn place(&self, log_weight: f64, deviates: &mut [f64]) {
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
    pub(super) fn standardise(&self, log_weight: f64, vector: &mut [f64]) {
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

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::linalg::Rows;
    use crate::numeric::normals;

    #[test]
    fn every_form_of_a_surface_gives_the_plain_matrix_products() {
        let rng = &mut chain_rng(1, 0);
        for (short, long) in [(1, 1), (3, 64), (7, 150)] {
            let factors = [short, long].map(|lines| normals((1, lines), rng).exp());
            let (slopes, curvatures) = (normals((short, long), rng), factors[0].t().dot(&factors[1]));
            let plane = |values: &Array2<f64>| {
                let mut plane = Plane::zeros(short, long);
                plane.assign(0, values.view());
                plane
            };
            let entry = |((short, long), slope): ((usize, usize), &f64)| Entry {
                lines: [short as u32, long as u32],
                slope: *slope as f32,
                curvature: curvatures[[short, long]] as f32,
            };
            for surface in [
                Surface::Dense { slopes: plane(&slopes), curvatures: plane(&curvatures) },
                Surface::Separable {
                    slopes: plane(&slopes),
                    curvatures: factors.each_ref().map(|all| all.flat().to_vec()),
                },
                Surface::Sparse { lines: [short, long], entries: slopes.indexed_iter().map(entry).collect() },
            ] {
                for (is_long, slopes, curvatures) in
                    [(false, slopes.view(), curvatures.view()), (true, slopes.t(), curvatures.t())]
                {
                    let direction = normals((slopes.ncols(), 1), rng).into_flat();
                    let (gradient, curvature) = (slopes.dot(&direction), curvatures.dot(&direction.pow2()));
                    let expansion = surface.expand(is_long, &direction.to_vec(), 0.0);
                    let terms = gradient
                        .iter()
                        .zip(&curvature)
                        .map(|(g, c)| 0.25 * g * g / (1.0 + 0.25 * c) - (0.25 * c).ln_1p());
                    assert!((expansion.marginal(0.5_f64.ln(), gradient.len()) - 0.5 * terms.sum::<f64>()).abs() < 1e-3);
                    assert!(expansion.gradient.iter().zip(&gradient).all(|(own, plain)| (own - plain).abs() < 1e-4));
                    assert!(
                        expansion.curvature.iter().zip(&curvature).all(|(own, plain)| (own / plain - 1.0).abs() < 1e-5)
                    );
                }
            }
        }
    }
}
