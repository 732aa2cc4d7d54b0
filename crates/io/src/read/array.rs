//! A table of bare numbers in memory.

use std::path::Path;

use ndarray::{Array2, Axis};

use super::frame::Visit;
use super::source::{Carry, Outline, Source};
use crate::error::Result;
use crate::limits;
use crate::table::{Block, Features};

pub(super) struct Array {
    values: Array2<f64>,
    outline: Outline,
}

impl Array {
    pub(super) fn new(name: &Path, values: Array2<f64>) -> Result<Self> {
        limits::check_columns(name, values.ncols())?;
        let outline = Outline::new(
            name,
            "an array in memory".to_owned(),
            Features::numbered(values.ncols()),
            Some(values.nrows()),
        );
        Ok(Self { values, outline })
    }
}

impl Source for Array {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, _: Carry, visit: Visit<'_>) -> Result<()> {
        let mut blocks = self.values.axis_chunks_iter(Axis(0), self.outline.rows_per_block());
        blocks.try_for_each(|rows| visit(Block { values: rows.as_standard_layout().into_owned(), labels: Vec::new() }))
    }
}
