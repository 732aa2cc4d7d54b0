//! What every form of input has in common once it is open.

use std::path::{Path, PathBuf};

use ndarray::{Array2, ArrayView2};

use super::frame::{BLOCK_CELLS, Visit};
use super::long::{ReducedStack, Triplets};
use super::options::Decimal;
use crate::error::{Error, Place, Result};
use crate::table::{Column, Content, Features, LabelType};

/// Which of the columns that are not features a pass carries along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carry {
    /// None, which is fastest.
    Nothing,
    /// The labels.
    Labels,
    /// The labels and the columns that were left out.
    Everything,
}

/// What is known of an input before a pass over it.
#[derive(Clone, Debug)]
pub(crate) struct Outline {
    pub(crate) path: PathBuf,
    /// Such as `a Parquet file in long form`.
    pub(crate) format: String,
    pub(crate) features: Features,
    /// Whether the file had a line of names, or was of a kind that never has one.
    pub(crate) has_header: bool,
    /// The mark in numbers that are carried as labels.
    #[cfg_attr(not(feature = "fits"), allow(dead_code, reason = "only an exposure is such a number"))]
    pub(crate) decimal: Decimal,
    pub(crate) image_shape: Option<[usize; 2]>,
    pub(crate) counts_from_zero: bool,
    pub(crate) rows: Option<usize>,
    /// The value of a cell that a long table has no line for.
    pub(crate) absent_value: f64,
    pub(crate) labels: Vec<String>,
    /// The file's columns that writing it again would lose.
    pub(crate) uncopied: Vec<String>,
    pub(crate) notes: Vec<String>,
}

impl Outline {
    pub(crate) fn new(path: &Path, format: String, features: Features, rows: Option<usize>) -> Self {
        let image_shape = if let Features::Pixels(shape) = features { Some(shape) } else { None };
        Self {
            path: path.to_owned(),
            format,
            features,
            has_header: true,
            decimal: Decimal::Point,
            image_shape,
            counts_from_zero: false,
            rows,
            absent_value: f64::NAN,
            labels: Vec::new(),
            uncopied: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn rows_per_block(&self) -> usize {
        (BLOCK_CELLS / self.features.len().max(1)).max(1)
    }

    /// The given labels, and then the features.
    pub(crate) fn columns_after(&self, labels: impl IntoIterator<Item = Column>, carry: Carry) -> Vec<Column> {
        let labels = labels.into_iter().filter(|_| carry != Carry::Nothing);
        labels.chain(self.features.names().map(|name| Column::new(name, Content::Real))).collect()
    }
}

/// Rows of features, with their labels.
pub(crate) trait Source: Send + Sync {
    fn outline(&self) -> &Outline;

    /// One pass. Where blocks end does not depend on the number of threads.
    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()>;

    /// The columns of those blocks, in the file's order. By default the labels come first, and are text.
    fn columns(&self, carry: Carry) -> Result<Vec<Column>> {
        let outline = self.outline();
        let labels = outline.labels.iter().map(|name| Column::new(name, Content::Label(LabelType::Text)));
        Ok(outline.columns_after(labels, carry))
    }

    /// The names of those blocks' labels.
    fn carried_names(&self, carry: Carry) -> Vec<String> {
        if carry == Carry::Nothing { Vec::new() } else { self.outline().labels.clone() }
    }

    /// Where a cell, counted from 0, is in the file.
    fn locate(&self, row: usize, feature: usize) -> Place {
        let outline = self.outline();
        let position = match outline.features {
            Features::Pixels([_, width]) => {
                format!("image {}, row {}, column {}", row + 1, feature / width + 1, feature % width + 1)
            }
            _ => format!("row {}, column {}", row + 1, feature + 1),
        };
        Place::new(&outline.path, position)
    }

    fn triplets(&self) -> Option<&Triplets> {
        None
    }

    fn reduced(&self) -> Option<&ReducedStack> {
        None
    }

    /// Present where the file's lines are not the table's rows, so that writing it again needs the whole table.
    fn rearranged(&self) -> Option<&dyn Rearranged> {
        None
    }
}

/// A source whose file is laid out differently from its table.
pub(crate) trait Rearranged {
    /// Writes the file again, in its own layout, with `values` in place of its cells.
    fn write_with(&self, values: ArrayView2<'_, f64>, out: &Path) -> Result<()>;
}

/// Shapes cells that were gathered row by row.
pub(crate) fn matrix(path: &Path, rows: usize, columns: usize, cells: Vec<f64>) -> Result<Array2<f64>> {
    Array2::from_shape_vec((rows, columns), cells).map_err(|_| Error::changed(path))
}
