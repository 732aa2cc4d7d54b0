//! CSV and TSV, in which numbers keep every digit and text is never taken for a formula.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::path::Path;

use csv::{ByteRecord, Writer, WriterBuilder};
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::file::TextFile;
use super::table::{Cells, Encoder, Placed};
use crate::error::{AtPath, Result};
use crate::table::{self, Index};
use crate::texts::Texts;

/// The cells that one thread formats at a time, and how many such pieces are held before they are written.
const PIECE_CELLS: usize = 1 << 14;
const PIECES_HELD: usize = 64;

pub(super) struct CsvEncoder {
    file: TextFile,
    cells: Vec<Cells>,
    delimiter: u8,
}

impl CsvEncoder {
    pub(super) fn create(path: &Path, Placed { columns, cells, .. }: Placed, delimiter: u8) -> Result<Self> {
        let mut encoder = Self { file: TextFile::create(path)?, cells, delimiter };
        let names = columns.iter().enumerate().flat_map(|(position, column)| match (position, column.index) {
            (0, Index::Unnamed) => vec![String::new()],
            _ => column.feature_names(),
        });
        let mut writer = encoder.writer();
        writer.write_record(names.map(|name| guarded(&name).into_owned())).at(path)?;
        encoder.file.write(&finished(writer).at(path)?)?;
        Ok(encoder)
    }

    fn writer(&self) -> Writer<Vec<u8>> {
        WriterBuilder::new().delimiter(self.delimiter).from_writer(Vec::new())
    }

    fn format(&self, labels: &[Texts], values: ArrayView2<'_, f64>, rows: Range<usize>) -> io::Result<Vec<u8>> {
        let (mut writer, mut record, mut buffer) = (self.writer(), ByteRecord::new(), zmij::Buffer::new());
        for row in rows {
            record.clear();
            let numbers = values.row(row);
            for cells in &self.cells {
                match cells {
                    Cells::Label(label) => record.push_field(guarded(labels[*label].get(row)).as_bytes()),
                    Cells::Values(range) => {
                        range
                            .clone()
                            .for_each(|column| record.push_field(digits(numbers[column], &mut buffer).as_bytes()));
                    }
                }
            }
            writer.write_byte_record(&record)?;
        }
        finished(writer)
    }
}

impl Encoder for CsvEncoder {
    fn write(&mut self, labels: &[Texts], values: ArrayView2<'_, f64>) -> Result<()> {
        let step = (PIECE_CELLS / (labels.len() + values.ncols()).max(1)).max(1);
        let pieces: Vec<_> =
            (0..values.nrows()).step_by(step).map(|first| first..values.nrows().min(first + step)).collect();
        for held in pieces.chunks(PIECES_HELD) {
            let texts: Vec<_> = held.par_iter().map(|rows| self.format(labels, values, rows.clone())).collect();
            for text in texts {
                let text = text.at(self.file.path())?;
                self.file.write(&text)?;
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.file.commit()
    }
}

fn finished(writer: Writer<Vec<u8>>) -> io::Result<Vec<u8>> {
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// The shortest digits that read back as the same number, and no `.0` on a count.
pub(crate) fn digits(number: f64, buffer: &mut zmij::Buffer) -> &str {
    let digits = if number.is_nan() { "" } else { buffer.format(number) };
    digits.strip_suffix(".0").unwrap_or(digits)
}

/// A leading apostrophe keeps a spreadsheet from running the text. The reader takes it off again.
pub(crate) fn guarded(text: &str) -> Cow<'_, str> {
    if table::is_formula(text) { format!("'{text}").into() } else { text.into() }
}
