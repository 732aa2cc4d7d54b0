//! The label column that holds each row's exposure.

use std::path::PathBuf;

use ndarray::Array2;

use crate::error::{Error, Result};
use crate::read::{Input, NumberFormat};
use crate::texts::Texts;
use crate::words;

/// Reads the exposures of the blocks of one pass, in order.
pub(super) struct Exposure {
    path: PathBuf,
    /// The column's name and its place among the labels.
    column: Option<(String, usize)>,
    format: NumberFormat,
    rows_done: usize,
}

impl Exposure {
    pub(super) fn new(input: &Input) -> Result<Self> {
        let path = input.outline().path.clone();
        let find = |name: &String| match input.label_position(name) {
            Some(position) => Ok((name.clone(), position)),
            None => Err(Error::file(&path, format!("the exposure, {name:?}, must be a column of a wide table"))),
        };
        let column = input.options().exposure.as_ref().map(find).transpose()?;
        Ok(Self { path, column, format: NumberFormat::new(input.options(), input.outline().decimal), rows_done: 0 })
    }

    /// The next block's exposures, as rows x 1, if there is an exposure.
    pub(super) fn of(&mut self, labels: &[Texts]) -> Result<Option<Array2<f64>>> {
        let Some((name, position)) = &self.column else { return Ok(None) };
        let cells = &labels[*position];
        let mut exposures = Array2::zeros((cells.len(), 1));
        for (exposure, cell) in exposures.iter_mut().zip(cells.iter()) {
            self.rows_done += 1;
            *exposure = (self.format.parse(cell.as_bytes()).filter(|number| number.is_finite() && *number > 0.0))
                .ok_or_else(|| {
                    let problem = format!("{} is not a positive number", words::quote(cell));
                    Error::file(&self.path, format!("row {} of the exposure, {name:?}: {problem}", self.rows_done))
                })?;
        }
        Ok(Some(exposures))
    }
}
