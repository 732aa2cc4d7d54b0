//! The precision matrices H of a block of lines, each held as a T with TTᵀ = H⁻¹.

use std::ops::Mul;

use ndarray::Array2;
use stickbreak_autodiff::kernels::vectorized;

use super::{BatchedCholesky, Eigen, Rows, combine, inverse_root, product};
use crate::numeric::sum_of_logs;

/// Acts on components x lines matrices. Every H is the identity, from the prior, plus information from the data.
pub(crate) enum Metric<'a> {
    /// All lines have the same information.
    Shared(Array2<f64>),
    /// Each line has a multiple of the same information, so one eigenbasis serves all.
    Separable { basis: &'a Array2<f64>, scales: Array2<f64> },
    /// The same for unknowns that are held in that basis.
    Diagonal(Array2<f64>),
    /// Each line has its own.
    PerLine(BatchedCholesky),
}

fn scales(eigenvalues: &[f64], multiples: &[f64]) -> Array2<f64> {
    let mut scales = Array2::zeros((eigenvalues.len(), multiples.len()));
    vectorized(
        #[inline(always)]
        || {
            for (row, value) in eigenvalues.iter().enumerate() {
                for (scale, multiple) in scales.line_mut(row).iter_mut().zip(multiples) {
                    *scale = value.mul_add(*multiple, 1.0).sqrt().recip();
                }
            }
        },
    );
    scales
}

impl<'a> Metric<'a> {
    pub(crate) fn shared(mut information: Array2<f64>) -> Self {
        information.diag_mut().mapv_inplace(|value| value + 1.0);
        Self::Shared(inverse_root(information))
    }

    pub(crate) fn separable(information: &'a Eigen, multiples: &[f64]) -> Self {
        Self::Separable { basis: &information.vectors, scales: scales(&information.values, multiples) }
    }

    pub(crate) fn diagonal(eigenvalues: &[f64], multiples: &[f64]) -> Self {
        Self::Diagonal(scales(eigenvalues, multiples))
    }

    /// Tᵀ times gradients: their form in coordinates where every H is the identity.
    pub(crate) fn whiten(&self, mut gradients: Array2<f64>) -> Array2<f64> {
        match self {
            Self::Shared(root) => product(root.t(), gradients.view()),
            Self::Separable { basis, scales } => combine(product(basis.view(), gradients.view()), scales, f64::mul),
            Self::Diagonal(scales) => combine(gradients, scales, f64::mul),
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
            Self::Separable { basis, scales } => product(basis.t(), combine(steps, scales, f64::mul).view()),
            Self::Diagonal(scales) => combine(steps, scales, f64::mul),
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
            Self::Separable { scales, .. } | Self::Diagonal(scales) => sum_of_logs(scales.iter().copied().collect()),
            Self::PerLine(factors) => -factors.log_determinant(),
        }
    }
}
