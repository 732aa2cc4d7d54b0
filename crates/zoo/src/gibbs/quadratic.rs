//! A quadratic expansion of the log likelihood in the signal of every cell, which is all that a weak component sees.
//!
//! It is held in single precision, since reading it over and over is the whole cost of the moves that use it.

use crate::linalg::Real;
use stickbreak_autodiff::kernels::dot;

use crate::gibbs::expansion::Expansion;
use crate::gibbs::plane::Plane;

/// A cell of a sparse table.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    /// Its short line and its long line.
    pub(crate) lines: [u32; 2],
    pub(crate) slope: f32,
    pub(crate) curvature: f32,
}

/// The first derivative of the log likelihood by each cell's signal, and the negated second.
pub(crate) enum Quadratic {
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

impl Quadratic {
    /// The cost of a product, in cells of a plane.
    pub(crate) fn work(&self) -> usize {
        match self {
            Self::Dense { slopes, .. } => 2 * slopes.len(),
            Self::Separable { slopes, .. } => slopes.len(),
            Self::Sparse { entries, .. } => 20 * entries.len(),
        }
    }

    /// The derivatives for each long line, or each short one, along a vector of the other side. Its entries on lines
    /// that are not stored have the squared length `hidden_square`.
    pub(crate) fn expand(&self, long: bool, direction: &[f64], hidden_square: f64) -> Expansion {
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
        for (short, long) in [(1, 1), (3, 64), (7, 150), (400, 1400)] {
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
            for quadratic in [
                Quadratic::Dense { slopes: plane(&slopes), curvatures: plane(&curvatures) },
                Quadratic::Separable {
                    slopes: plane(&slopes),
                    curvatures: factors.each_ref().map(|all| all.flat().to_vec()),
                },
                Quadratic::Sparse { lines: [short, long], entries: slopes.indexed_iter().map(entry).collect() },
            ] {
                for (is_long, slopes, curvatures) in
                    [(false, slopes.view(), curvatures.view()), (true, slopes.t(), curvatures.t())]
                {
                    let direction = normals((slopes.ncols(), 1), rng).into_flat();
                    let (gradient, curvature) = (slopes.dot(&direction), curvatures.dot(&direction.pow2()));
                    let expansion = quadratic.expand(is_long, &direction.to_vec(), 0.0);
                    let terms = gradient
                        .iter()
                        .zip(&curvature)
                        .map(|(g, c)| 0.25 * g * g / (1.0 + 0.25 * c) - (0.25 * c).ln_1p());
                    assert!((expansion.marginal(0.5_f64.ln(), gradient.len()) - 0.5 * terms.sum::<f64>()).abs() < 1e-3);
                    assert!(expansion.gradient.iter().zip(&gradient).all(|(own, plain)| (own - plain).abs() < 1e-3));
                    assert!(
                        expansion.curvature.iter().zip(&curvature).all(|(own, plain)| (own / plain - 1.0).abs() < 1e-5)
                    );
                }
            }
        }
    }
}
