//! A labelled table, written block by block in the format that its output names.

use std::ops::Range;
use std::path::Path;

use ndarray::ArrayView2;

use super::batches::BatchEncoder;
use super::csv::CsvEncoder;
use super::npy::NpyEncoder;
use super::output::{Format, Output};
use crate::error::{Error, Result};
use crate::table::{self, Column, Content};
use crate::texts::Texts;

/// Turns blocks into one format.
pub(super) trait Encoder: Send {
    fn write(&mut self, labels: &[Texts], values: ArrayView2<'_, f64>) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

/// Where in a block a column's cells are.
pub(super) enum Cells {
    Label(usize),
    Values(Range<usize>),
}

/// Columns of distinct names, each with its place in a block.
pub(crate) struct Placed {
    pub(super) columns: Vec<Column>,
    pub(super) cells: Vec<Cells>,
    /// The numbers of label columns and of columns of values.
    pub(super) widths: (usize, usize),
}

impl Placed {
    pub(crate) fn new(mut columns: Vec<Column>) -> Self {
        table::make_unique(columns.iter_mut().map(|column| &mut column.name));
        let mut widths = (0, 0);
        let place = |column: &Column| {
            let cells = match column.content {
                Content::Label(_) => Cells::Label(widths.0),
                content => Cells::Values(widths.1..widths.1 + content.width()),
            };
            widths = (widths.0 + usize::from(matches!(cells, Cells::Label(_))), widths.1 + column.content.width());
            cells
        };
        let cells = columns.iter().map(place).collect();
        Self { columns, cells, widths }
    }
}

/// Writes Parquet, text, the numbers alone as `.npy`, or record batches in memory. Nothing appears at the
/// [`Output`] until [`finish`](Self::finish).
pub struct TableWriter {
    out: Output,
    encoder: Box<dyn Encoder>,
    widths: (usize, usize),
}

impl TableWriter {
    /// Fails if the path's extension is not that of a known format, so that no work is done in vain.
    pub fn check(path: &Path) -> Result<()> {
        Output::from(path).format().map(drop)
    }

    /// Starts a table with these columns. A repeated name gets a suffix.
    pub fn create(out: impl Into<Output>, columns: Vec<Column>) -> Result<Self> {
        Self::of_images(out.into(), columns, None)
    }

    /// In an array, each row then has this height and width.
    pub(crate) fn of_images(out: Output, columns: Vec<Column>, shape: Option<[usize; 2]>) -> Result<Self> {
        let columns = Placed::new(columns);
        let widths = columns.widths;
        let encoder: Box<dyn Encoder> = match out.format()? {
            Format::Text { delimiter } => Box::new(CsvEncoder::create(out.path(), columns, delimiter)?),
            Format::Npy => Box::new(NpyEncoder::create(out.path(), shape.map_or(vec![widths.1], Vec::from))?),
            _ => Box::new(BatchEncoder::new(&out, columns)?),
        };
        Ok(Self { out, encoder, widths })
    }

    /// Adds one row per row of `values`. NaN and empty labels are written as missing.
    pub fn write(&mut self, labels: &[Texts], values: ArrayView2<'_, f64>) -> Result<()> {
        let given = (labels.len(), values.ncols());
        if given != self.widths {
            let problem = format!("a block has {given:?} label and value columns, but the table has {:?}", self.widths);
            return Err(Error::file(self.out.path(), problem));
        }
        self.encoder.write(labels, values)
    }

    /// Puts the table in place.
    pub fn finish(self) -> Result<()> {
        self.encoder.finish()
    }
}

/// Writes a table that is whole in memory.
pub fn write_table(
    out: impl Into<Output>,
    columns: Vec<Column>,
    labels: &[Texts],
    values: ArrayView2<'_, f64>,
) -> Result<()> {
    let mut writer = TableWriter::create(out, columns)?;
    writer.write(labels, values)?;
    writer.finish()
}
