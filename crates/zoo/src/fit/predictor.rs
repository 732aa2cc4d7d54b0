//! The posterior draws that a fit keeps, to predict from.

use std::sync::OnceLock;

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use crate::data::columns::Columns;
use crate::signal::row_model::RowModel;

/// The posterior draws that a fit keeps for predictions.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Predictor {
    pub(crate) family: Family,
    pub(crate) models: Vec<RowModel>,
    pub(crate) seed: u64,
    #[serde(skip)]
    pub(crate) scorer: OnceLock<Scorer>,
}

/// The distribution of a cell, and the scale on which the model sees the data.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Family {
    Real(Columns),
    Counts { with_exposure: bool },
}

/// The posterior of a complete real row's scores, for all draws at once.
#[derive(Debug, Clone)]
pub(crate) struct Scorer {
    /// Side by side: the mean map, and then how some of the draws' maps differ from it.
    pub(crate) slopes: Array2<f64>,
    pub(crate) intercepts: Array1<f64>,
    pub(crate) variance: Array1<f64>,
}
