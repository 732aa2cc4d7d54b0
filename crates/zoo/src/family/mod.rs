//! The laws of a cell given its linear predictor, one to a file.

pub(crate) mod count_cells;
