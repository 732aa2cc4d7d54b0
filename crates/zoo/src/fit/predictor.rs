//! The posterior draws that a fit keeps, to predict from.

use std::sync::OnceLock;

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use crate::data::columns::Columns;
use crate::data::covariates::Coding;
use crate::family::counts::CountFamily;
use crate::family::latent::ColumnLaw;
use crate::gibbs::normal::block::RowLaw;
use crate::signal::row_model::RowModel;

/// The rows whose covariates and weights are kept for simulations.
pub(crate) const SIMULATED_FROM: usize = 1000;

/// The posterior draws that a fit keeps for predictions.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Predictor {
    pub(crate) family: Family,
    pub(crate) models: Vec<RowModel>,
    #[serde(default)]
    pub(crate) context: RowContext,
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
    pub(crate) intercepts: Array2<f64>,
    pub(crate) variance: Array1<f64>,
}

/// What every draw shares about the rows, beside their [`Family`]. A format 1 fit has none of it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RowContext {
    /// The law of each of the model's real columns.
    pub(crate) laws: Vec<ColumnLaw>,
    pub(crate) count_family: Option<CountFamily>,
    pub(crate) coding: Coding,
    /// The covariates of some of the fitted rows, as terms x rows, to simulate with.
    pub(crate) terms: Array2<f64>,
    /// The weights of some of the fitted rows, to simulate with. A fit that had no scout has none.
    pub(crate) weights: Vec<f64>,
    /// The number of real rows that were fitted.
    pub(crate) rows: usize,
    /// The share of a row's noise that carries over to the next.
    pub(crate) carry_over: f64,
    /// Whether the table was, and so new rows are expected to be.
    #[serde(default)]
    pub(crate) is_mostly_gaps: bool,
    #[serde(skip)]
    pub(crate) row_laws: Cache<Vec<RowLaw>>,
}

/// Something that is worked out when it is first needed, and is no part of a fit.
#[derive(Default)]
pub(crate) struct Cache<T>(pub(crate) OnceLock<T>);

impl<T> Clone for Cache<T> {
    fn clone(&self) -> Self {
        Self(OnceLock::new())
    }
}

impl<T> std::fmt::Debug for Cache<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Cache")
    }
}

impl Family {
    /// How the data's columns become the model's, unless they are taken as they are.
    pub(crate) fn map(&self) -> Option<&Columns> {
        match self {
            Self::Real(map) => Some(map),
            Self::Counts { .. } => None,
        }
    }

    /// The size of one model unit in each of the data's columns.
    pub(crate) fn units(&self, columns: usize) -> Vec<f64> {
        self.map().map_or_else(|| vec![1.0; columns], |map| map.units().into_iter().map(f64::abs).collect())
    }

    /// Directions on the model's scale, one to a row, in the data's columns and units.
    pub(crate) fn loadings(&self, axes: &Array2<f64>) -> Array2<f64> {
        self.map().map_or_else(|| axes.clone(), |map| map.loadings(axes))
    }
}

impl Predictor {
    /// The number of the data's columns.
    pub(crate) fn columns(&self) -> usize {
        self.family.map().map_or_else(|| self.models[0].offset.len(), |map| map.columns.len())
    }

    pub(crate) fn is_sound(&self, columns: usize, dimensions: usize) -> bool {
        let (Some(first), RowContext { laws, coding, terms, .. }) = (self.models.first(), &self.context) else {
            return false;
        };
        let (width, unknowns, is_real) = (first.offset.len(), first.design.nrows(), self.family.map().is_some());
        let noises = if is_real || first.outliers.is_some() { width } else { 1 };
        let sound = |model: &RowModel| {
            (model.design.dim(), model.offset.len(), model.noise.len()) == ((unknowns, width), width, noises)
                && model.scoring.dim() == (dimensions, model.centre.len())
                && (unknowns == 0 || model.centre.len() <= unknowns)
                && (model.covariates.nrows(), model.covariates.len()) == (coding.terms(), coding.terms() * width)
                && (model.centre_slopes.is_empty() || model.centre_slopes.dim() == (coding.terms(), model.centre.len()))
                && model.outliers.as_ref().map(|own| own.end_shares.len()) == first.outliers.as_ref().map(|_| width)
        };
        let has_terms = terms.nrows() == coding.terms() && (terms.nrows() == 0 || terms.ncols() > 0);
        let has_laws = (laws.is_empty() || laws.len() == width) && laws.iter().all(|law| law.is_sound());
        self.family.map().is_none_or(|map| map.is_sound(width))
            && has_terms
            && has_laws
            && coding.is_sound()
            && width > 0
            && self.columns() == columns
            && self.models.iter().all(sound)
    }
}
