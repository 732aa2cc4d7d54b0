//! The precision matrices H of a block of lines, each held as a T with TTᵀ = H⁻¹.

use ndarray::Array2;
use stickbreak_autodiff::kernels::vectorized;

use super::{Eigen, LaneCholesky, Rows, inverse_root, product};
use crate::numeric::sum_of_logs;

/// Acts on components x lines matrices. Every H is the identity, from the prior, plus information from the data.
pub(crate) enum Metric<'a> {
    /// All lines have the same information.
    Shared(Array2<f64>),
    /// Each line has a multiple of the same information, so one eigenbasis serves all.
    Separable { basis: &'a Array2<f64>, scales: Array2<f64> },
    /// Each line has its own.
    PerLine(LaneCholesky),
}

impl<'a> Metric<'a> {
    pub(crate) fn shared(mut information: Array2<f64>) -> Self {
        information.diag_mut().mapv_inplace(|value| value + 1.0);
        Self::Shared(inverse_root(information))
    }

    pub(crate) fn separable(information: &'a Eigen, multiples: &[f64]) -> Self {
        let mut scales = Array2::zeros((information.values.len(), multiples.len()));
        vectorized(
            #[inline(always)]
            || {
                for (row, value) in information.values.iter().enumerate() {
                    for (scale, multiple) in scales.line_mut(row).iter_mut().zip(multiples) {
                        *scale = value.mul_add(*multiple, 1.0).sqrt().recip();
                    }
                }
            },
        );
        Self::Separable { basis: &information.vectors, scales }
    }

    /// Tᵀ times gradients: their form in coordinates where every H is the identity.
    pub(crate) fn whiten(&self, mut gradients: Array2<f64>) -> Array2<f64> {
        match self {
            Self::Shared(root) => product(root.t(), gradients.view()),
            Self::Separable { basis, scales } => product(basis.view(), gradients.view()) * scales,
            Self::PerLine(factors) => {
                factors.solve_lower(&mut gradients);
                gradients
            }
        }
    }

    /// T times steps taken in those coordinates.
    pub(crate) fn colour(&self, mut steps: Array2<f64>) -> Array2<f64> {
        match self {
            Self::Shared(root) => product(root.view(), steps.view()),
            Self::Separable { basis, scales } => product(basis.t(), (steps * scales).view()),
            Self::PerLine(factors) => {
                factors.solve_upper(&mut steps);
                steps
            }
        }
    }

    /// The sum of ln det T over the block, which has `lines` lines.
    pub(crate) fn log_determinant(&self, lines: usize) -> f64 {
        match self {
            Self::Shared(root) => lines as f64 * sum_of_logs(root.diag().to_vec()),
            Self::Separable { scales, .. } => sum_of_logs(scales.iter().copied().collect()),
            Self::PerLine(factors) => -factors.log_determinant(),
        }
    }
}
