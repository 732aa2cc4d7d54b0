//! A labelled table, written block by block in the format that its extension names.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ndarray::ArrayView2;

use super::csv::CsvEncoder;
use super::file::OutputFile;
use crate::error::{AtPath, Error, Result};
use crate::table::{self, Column, Content, Texts};

/// Turns blocks into the bytes of one format.
pub(super) trait Encoder: Send {
    fn write(&mut self, labels: &[Texts], values: ArrayView2<'_, f64>) -> io::Result<()>;

    fn finish(self: Box<Self>) -> io::Result<File>;
}

/// Where in a block a column's cells are.
#[derive(Clone)]
pub(super) enum Cells {
    Label(usize),
    Values(Range<usize>),
}

/// Writes a `.parquet`, `.csv` or `.tsv` file. Nothing appears at the path until [`finish`](Self::finish).
pub struct TableWriter {
    path: PathBuf,
    file: OutputFile,
    encoder: Box<dyn Encoder>,
    /// The numbers of label columns and of columns of values.
    widths: (usize, usize),
}

#[derive(Clone, Copy)]
enum Format {
    #[cfg(feature = "parquet")]
    Parquet,
    Text {
        delimiter: u8,
    },
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase().as_str() {
            #[cfg(feature = "parquet")]
            "parquet" => Ok(Self::Parquet),
            "csv" => Ok(Self::Text { delimiter: b',' }),
            "tsv" => Ok(Self::Text { delimiter: b'\t' }),
            _ => {
                Err(Error::file(path, "an output's format follows its extension, which must be .parquet, .csv or .tsv"))
            }
        }
    }
}

impl TableWriter {
    /// Fails if the path's extension is not that of a known format, so that no work is done in vain.
    pub fn check(path: &Path) -> Result<()> {
        Format::of(path).map(drop)
    }

    /// Starts a table with these columns. A repeated name gets a suffix.
    pub fn create(path: &Path, columns: Vec<Column>) -> Result<Self> {
        Self::with_header(path, columns, true)
    }

    /// `has_header` concerns text only.
    pub(crate) fn with_header(path: &Path, mut columns: Vec<Column>, has_header: bool) -> Result<Self> {
        let format = Format::of(path)?;
        table::make_unique(columns.iter_mut().map(|column| &mut column.name));
        let mut widths = (0, 0);
        let place = |column: Column| {
            let cells = match column.content {
                Content::Label(_) => Cells::Label(widths.0),
                content => Cells::Values(widths.1..widths.1 + content.width()),
            };
            widths = (widths.0 + usize::from(matches!(cells, Cells::Label(_))), widths.1 + column.content.width());
            (column, cells)
        };
        let columns: Vec<_> = columns.into_iter().map(place).collect();
        let (file, handle) = OutputFile::create(path)?;
        let encoder: Box<dyn Encoder> = match format {
            #[cfg(feature = "parquet")]
            Format::Parquet => Box::new(super::parquet::ParquetEncoder::new(handle, columns).at(path)?),
            Format::Text { delimiter } => Box::new(CsvEncoder::new(handle, columns, delimiter, has_header).at(path)?),
        };
        Ok(Self { path: path.to_owned(), file, encoder, widths })
    }

    /// Adds one row per row of `values`. NaN and empty labels are written as missing.
    pub fn write(&mut self, labels: &[Texts], values: ArrayView2<'_, f64>) -> Result<()> {
        let given = (labels.len(), values.ncols());
        if given != self.widths {
            let problem = format!("a block has {given:?} label and value columns, but the table has {:?}", self.widths);
            return Err(Error::file(&self.path, problem));
        }
        self.encoder.write(labels, values).at(&self.path)
    }

    /// Puts the file in place.
    pub fn finish(self) -> Result<()> {
        self.file.commit(self.encoder.finish().at(&self.path)?)
    }
}

/// Writes a table that is whole in memory.
pub fn write_table(path: &Path, columns: Vec<Column>, labels: &[Texts], values: ArrayView2<'_, f64>) -> Result<()> {
    let mut writer = TableWriter::create(path, columns)?;
    writer.write(labels, values)?;
    writer.finish()
}
