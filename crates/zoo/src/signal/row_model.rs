//! What one posterior draw says about a row.

use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use crate::family::outliers::Outliers;
use crate::linalg::{Rows, add_product, product, row_major};

/// A row's linear predictor is `offset`, plus `covariates`ᵀ times its terms, plus `design`ᵀ times its unknowns.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct RowModel {
    pub(crate) design: Array2<f64>,
    pub(crate) offset: Vec<f64>,
    /// Each column's variance for real values. For counts, each column's dispersion, or one for all.
    pub(crate) noise: Vec<f64>,
    /// The canonical scores are `scoring` times the leading unknowns less `centre`.
    pub(crate) scoring: Array2<f64>,
    pub(crate) centre: Vec<f64>,
    #[serde(default)]
    pub(crate) covariates: Array2<f64>,
    /// How `centre` moves with each of those terms, as terms x leading unknowns, if it does.
    #[serde(default)]
    pub(crate) centre_slopes: Array2<f64>,
    #[serde(default)]
    pub(crate) outliers: Option<Outliers>,
}

impl RowModel {
    pub(crate) fn size(&self) -> usize {
        self.design.len() + self.covariates.len() + self.offset.len() + self.noise.len()
    }

    /// What a unit of each known vector adds to a row: the ones first, and then the covariates' terms.
    pub(crate) fn offsets(&self) -> Array2<f64> {
        let values = self.offset.iter().chain(&self.covariates).copied().collect();
        Array2::from_shape_vec((1 + self.covariates.nrows(), self.offset.len()), values).expect("whole lines")
    }

    /// Sets what [`offsets`](Self::offsets) gives. With no known vector, the offset is 0.
    pub(crate) fn with_offsets(self, offsets: &Array2<f64>) -> Self {
        match offsets.nrows() {
            0 => Self { offset: vec![0.0; offsets.ncols()], covariates: offsets.clone(), ..self },
            _ => Self { offset: offsets.line(0).to_vec(), covariates: row_major(offsets.slice(s![1.., ..])), ..self },
        }
    }

    /// Rows x columns, from unknowns x rows and known vectors x rows.
    pub(crate) fn linear(&self, unknowns: &Array2<f64>, known: &Array2<f64>) -> Array2<f64> {
        let mut linear = product(known.t(), self.offsets().view());
        add_product(&mut linear, 1.0, unknowns.t(), self.design.view());
        linear
    }
}
