//! The signal, effects + covariates + A·diag(w)·Bᵀ, its stick-breaking prior, and what is kept of a draw of it.

pub(crate) mod factors;
pub(crate) mod record;
pub(crate) mod row_model;
pub(crate) mod stick;
pub(crate) mod strength;
