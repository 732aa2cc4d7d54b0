//! What one posterior draw says about a row.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::linalg::add_product;

/// A row's linear predictor is `offset` plus `design`ᵀ times standard normal unknowns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RowModel {
    pub(crate) design: Array2<f64>,
    pub(crate) offset: Vec<f64>,
    /// Each column's variance for real values; the one dispersion for counts.
    pub(crate) noise: Vec<f64>,
    /// The canonical scores are `scoring` times the leading unknowns less `centre`.
    pub(crate) scoring: Array2<f64>,
    pub(crate) centre: Vec<f64>,
}

impl RowModel {
    pub(crate) fn size(&self) -> usize {
        self.design.len() + self.offset.len() + self.noise.len()
    }

    /// Rows x columns, from unknowns x rows.
    pub(crate) fn linear(&self, unknowns: &Array2<f64>) -> Array2<f64> {
        linear_predictor(&self.design, &self.offset, unknowns)
    }
}

pub(crate) fn linear_predictor(design: &Array2<f64>, offset: &[f64], unknowns: &Array2<f64>) -> Array2<f64> {
    let shape = (unknowns.ncols(), offset.len());
    let mut linear = Array2::from_shape_vec(shape, offset.repeat(shape.0)).expect("one offset per cell");
    add_product(&mut linear, 1.0, unknowns.t(), design.view());
    linear
}
