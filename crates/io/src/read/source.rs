//! What every form of input has in common once it is open.

use std::path::{Path, PathBuf};

use ndarray::{Array2, ArrayView2};

use super::frame::{BLOCK_CELLS, Visit};
use super::long::{ReducedStack, Triplets};
use super::options::{Decimal, ReadOptions};
use super::rewrite::Rewriter;
use super::sparse::Rows;
use crate::error::{Error, Place, Result};
use crate::table::{Column, Content, Features, LabelType};
use crate::texts::Texts;
use crate::write::Output;

/// Which of the columns that are not features a pass carries along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carry {
    /// None, which is fastest.
    Nothing,
    /// The labels.
    Labels,
}

/// What is known of an input before a pass over it.
#[derive(Clone, Debug)]
pub(crate) struct Outline {
    pub(crate) path: PathBuf,
    /// Such as `a Parquet file in long form`.
    pub(crate) format: String,
    pub(crate) features: Features,
    /// The mark in numbers that are carried as labels.
    #[cfg_attr(not(feature = "fits"), allow(dead_code, reason = "only exposures and covariates are such numbers"))]
    pub(crate) decimal: Decimal,
    pub(crate) image_shape: Option<[usize; 2]>,
    pub(crate) counts_from_zero: bool,
    pub(crate) is_long: bool,
    /// Whether features come from Spark's vectors, which may be sparse.
    pub(crate) has_vectors: bool,
    pub(crate) rows: Option<usize>,
    /// The value of a cell that a long table has no line for.
    pub(crate) absent_value: f64,
    pub(crate) labels: Vec<String>,
    /// Why fitting it as it was read would answer the wrong question.
    pub(crate) doubt: Option<String>,
    pub(crate) notes: Vec<String>,
}

impl Outline {
    pub(crate) fn new(path: &Path, format: String, features: Features, rows: Option<usize>) -> Self {
        let image_shape = if let Features::Pixels(shape) = features { Some(shape) } else { None };
        Self {
            path: path.to_owned(),
            format,
            features,
            decimal: Decimal::Point,
            image_shape,
            counts_from_zero: false,
            is_long: false,
            has_vectors: false,
            rows,
            absent_value: f64::NAN,
            labels: Vec::new(),
            doubt: None,
            notes: Vec::new(),
        }
    }

    pub(crate) fn rows_per_block(&self) -> usize {
        (BLOCK_CELLS / self.features.len().max(1)).max(1)
    }
}

/// Rows of features, with their labels.
pub(crate) trait Source: Send + Sync {
    fn outline(&self) -> &Outline;

    /// One pass. Where blocks end does not depend on the number of threads.
    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()>;

    /// The columns of those blocks' labels, which by default are text.
    fn label_columns(&self) -> Result<Vec<Column>> {
        Ok(self.outline().labels.iter().map(|name| Column::new(name, Content::Label(LabelType::Text))).collect())
    }

    /// Where a cell, counted from 0, is in the file.
    fn locate(&self, row: usize, feature: usize) -> Place {
        let outline = self.outline();
        let position = match outline.features {
            Features::Pixels([_, width]) => {
                format!("image {}, row {}, column {}", row + 1, feature / width + 1, feature % width + 1)
            }
            Features::Named(_) => format!("row {}, column {:?}", row + 1, outline.features.name(feature)),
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

    fn sparse(&self) -> Option<&Rows> {
        None
    }

    /// Every row's labels, if they are at hand without a pass.
    fn held_labels(&self) -> Option<&[Texts]> {
        None
    }

    /// Present where the rows are those of a frame, which can be written again with all its columns.
    fn rewriter<'a>(&'a self, _out: &'a Output, _options: &'a ReadOptions) -> Result<Option<Box<dyn Rewriter + 'a>>> {
        Ok(None)
    }

    /// Present where the file's lines are not the table's rows, so that writing it again needs the whole table.
    fn rearranged(&self) -> Option<&dyn Rearranged> {
        None
    }
}

/// A source whose file is laid out differently from its table.
pub(crate) trait Rearranged {
    /// Writes the file again, in its own layout, with `values` in its gaps.
    fn write_with(&self, values: ArrayView2<'_, f64>, out: &Output) -> Result<()>;
}

/// Shapes cells that were gathered row by row.
pub(crate) fn matrix(path: &Path, rows: usize, columns: usize, cells: Vec<f64>) -> Result<Array2<f64>> {
    Array2::from_shape_vec((rows, columns), cells).map_err(|_| Error::changed(path))
}
