//! CSV and TSV, in which numbers keep every digit and text is never taken for a formula.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

use csv::{ByteRecord, Writer, WriterBuilder};
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::table::{Cells, Encoder};
use crate::table::{self, Column, Index, Texts};

/// The cells that one thread formats at a time, and how many such pieces are held before they are written.
const PIECE_CELLS: usize = 1 << 14;
const PIECES_HELD: usize = 64;

pub(super) struct CsvEncoder {
    file: File,
    cells: Vec<Cells>,
    delimiter: u8,
}

impl CsvEncoder {
    pub(super) fn new(file: File, columns: Vec<(Column, Cells)>, delimiter: u8, has_header: bool) -> io::Result<Self> {
        let (columns, cells): (Vec<_>, _) = columns.into_iter().unzip();
        let mut encoder = Self { file, cells, delimiter };
        if has_header {
            let names = columns.iter().enumerate().flat_map(|(position, column)| match (position, column.index) {
                (0, Index::Unnamed) => vec![String::new()],
                _ => column.feature_names(),
            });
            let mut writer = encoder.writer();
            writer.write_record(names.map(|name| guarded(&name).into_owned()))?;
            encoder.file.write_all(&finished(writer)?)?;
        }
        Ok(encoder)
    }

    fn writer(&self) -> Writer<Vec<u8>> {
        WriterBuilder::new().delimiter(self.delimiter).from_writer(Vec::new())
    }

    fn format(&self, labels: &[Texts], values: ArrayView2<'_, f64>, rows: Range<usize>) -> io::Result<Vec<u8>> {
        let (mut writer, mut record) = (self.writer(), ByteRecord::new());
        for row in rows {
            record.clear();
            let numbers = values.row(row);
            for cells in &self.cells {
                match cells {
                    Cells::Label(label) => record.push_field(guarded(labels[*label].get(row)).as_bytes()),
                    Cells::Values(range) => range.clone().for_each(|column| push_number(numbers[column], &mut record)),
                }
            }
            writer.write_byte_record(&record)?;
        }
        finished(writer)
    }
}

impl Encoder for CsvEncoder {
    fn write(&mut self, labels: &[Texts], values: ArrayView2<'_, f64>) -> io::Result<()> {
        let step = (PIECE_CELLS / (labels.len() + values.ncols()).max(1)).max(1);
        let pieces: Vec<_> =
            (0..values.nrows()).step_by(step).map(|first| first..values.nrows().min(first + step)).collect();
        for held in pieces.chunks(PIECES_HELD) {
            let texts: Vec<_> = held.par_iter().map(|rows| self.format(labels, values, rows.clone())).collect();
            texts.into_iter().try_for_each(|text| self.file.write_all(&text?))?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<File> {
        Ok(self.file)
    }
}

fn finished(writer: Writer<Vec<u8>>) -> io::Result<Vec<u8>> {
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// The shortest digits that read back as the same number, and no `.0` on a count.
fn push_number(number: f64, record: &mut ByteRecord) {
    let mut buffer = zmij::Buffer::new();
    let digits = if number.is_nan() { "" } else { buffer.format(number) };
    record.push_field(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
}

/// A leading apostrophe keeps a spreadsheet from running the text. The reader takes it off again.
fn guarded(text: &str) -> Cow<'_, str> {
    if table::is_formula(text) { format!("'{text}").into() } else { text.into() }
}
