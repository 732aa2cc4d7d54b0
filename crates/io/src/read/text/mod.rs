//! CSV, TSV and their relatives, parsed in parallel.

mod chunks;
mod layout;
mod records;
mod sample;

use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use rayon::prelude::*;

use self::chunks::{Chunk, Chunks};
use self::layout::Layout;
use self::records::Records;
use self::sample::Sample;
use super::frame::{Frame, Schema, Visit};
use super::number::{self, NumberFormat};
use super::options::{Decimal, ReadOptions};
use super::source;
use crate::error::{Error, Place, Result};
use crate::table::{Block, Texts};
use crate::words;

const CHUNKS_PER_BLOCK: usize = 32;

pub(super) struct TextFrame {
    path: PathBuf,
    encoding: Option<&'static Encoding>,
    delimiter: u8,
    format: NumberFormat,
    body_start: usize,
    body_line: usize,
    skips_empty_rows: bool,
    schema: Schema,
}

/// Where a field's cells go in one pass.
#[derive(Clone, Copy)]
enum Slot {
    Skip,
    Value(usize),
    Label(usize),
}

/// The rows of one chunk.
struct Part {
    rows: usize,
    values: Vec<f64>,
    labels: Vec<Texts>,
}

/// A fault in a chunk, whose line is known only once the lines before the chunk are counted.
struct Fault {
    offset: usize,
    kind: FaultKind,
}

enum FaultKind {
    NotUtf8,
    OpenQuote,
    Ragged { cells: usize },
    NotANumber { field: usize, cell: String },
}

impl TextFrame {
    pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let encoding = options.dialect.encoding.as_deref().map(|name| find_encoding(path, name)).transpose()?;
        let sample = Sample::read(path, encoding, options)?;
        let decimal = sample.decimal(path, options)?;
        let format = NumberFormat::new(options, decimal);
        let Layout { fields, has_header, body_start, notes } =
            Layout::infer(path, &sample, &format, options.dialect.header)?;
        let delimiters = match sample.delimiter {
            b',' => "commas".to_owned(),
            b';' => "semicolons".to_owned(),
            b'\t' => "tabs".to_owned(),
            b' ' => "spaces".to_owned(),
            other => format!("{:?}", char::from(other)),
        };
        let commas = if decimal == Decimal::Comma { ", with decimal commas" } else { "" };
        Ok(Self {
            path: path.to_owned(),
            encoding,
            delimiter: sample.delimiter,
            format,
            body_start,
            body_line: sample.line_number(body_start),
            skips_empty_rows: false,
            schema: Schema {
                format: format!("text separated by {delimiters}{commas}"),
                fields,
                has_header,
                decimal,
                rows: None,
                notes,
            },
        })
    }

    fn chunks(&self) -> Result<Chunks<'_>> {
        Chunks::new(&self.path, self.encoding, self.delimiter, self.body_start)
    }

    /// Moves to the next record that is a row, and says whether there was one.
    fn next_row(&self, records: &mut Records<'_>) -> bool {
        while records.advance() {
            if !(self.skips_empty_rows && records.cells().all(|cell| cell.trim_ascii().is_empty())) {
                return true;
            }
        }
        false
    }

    fn parse(&self, chunk: &Chunk, slots: &[Slot], width: usize, labels: usize) -> Result<Part, Fault> {
        if let Some(offset) = sample::first_non_text(&chunk.bytes) {
            return Err(Fault { offset, kind: FaultKind::NotUtf8 });
        }
        let mut part = Part { rows: 0, values: Vec::new(), labels: vec![Texts::default(); labels] };
        let mut records = Records::new(&chunk.bytes, self.delimiter);
        let mut last_start = 0;
        while self.next_row(&mut records) {
            let fault = |kind| Fault { offset: records.start(), kind };
            let ragged = || fault(FaultKind::Ragged { cells: records.cells().count() });
            if chunk.has_open_quote {
                last_start = records.start();
                continue;
            }
            part.values.resize(part.values.len() + width, 0.0);
            let row = &mut part.values[part.rows * width..];
            let mut cells = records.cells();
            for (field, &slot) in slots.iter().enumerate() {
                let cell = cells.next().ok_or_else(ragged)?;
                match slot {
                    Slot::Skip => {}
                    Slot::Value(column) => {
                        row[column] = self.format.parse(cell).ok_or_else(|| match records.cells().count() {
                            // A cell too many or too few moves text into numeric columns, and is the real fault.
                            count if count != slots.len() && !self.is_padded(&records) => ragged(),
                            _ => {
                                fault(FaultKind::NotANumber { field, cell: String::from_utf8_lossy(cell).into_owned() })
                            }
                        })?;
                    }
                    Slot::Label(label) => part.labels[label].push(records::clean(&String::from_utf8_lossy(cell))),
                }
            }
            if cells.next().is_some() && !self.is_padded(&records) {
                return Err(ragged());
            }
            part.rows += 1;
        }
        if chunk.has_open_quote { Err(Fault { offset: last_start, kind: FaultKind::OpenQuote }) } else { Ok(part) }
    }

    /// Whether the record has extra cells, all empty, as spreadsheets and trailing delimiters leave.
    fn is_padded(&self, records: &Records<'_>) -> bool {
        let mut extra = records.cells().skip(self.schema.fields.len()).peekable();
        extra.peek().is_some() && extra.all(|cell| cell.trim_ascii().is_empty())
    }

    /// Reads the file again as far as `find` returns an offset in a chunk, and gives that offset's line.
    fn line_of(&self, mut find: impl FnMut(&Chunk) -> Option<usize>) -> Place {
        let mut line = self.body_line;
        for chunk in self.chunks().into_iter().flatten().map_while(Result::ok) {
            let found = find(&chunk);
            line += chunks::count_lines(&chunk.bytes[..found.unwrap_or(usize::MAX).min(chunk.bytes.len())]);
            if found.is_some() {
                break;
            }
        }
        Place::new(&self.path, format!("line {line}"))
    }

    fn error(&self, chunk: usize, Fault { offset, kind }: Fault) -> Error {
        let mut numbers = 0..;
        let place = self.line_of(|_| (numbers.next() == Some(chunk)).then_some(offset));
        let fields = &self.schema.fields;
        match kind {
            FaultKind::NotUtf8 => sample::not_utf8(place),
            FaultKind::OpenQuote => place.error("a quote opens here and never closes"),
            FaultKind::NotANumber { field, cell } => {
                place.in_column(&fields[field].name).error(number::not_a_number(&cell))
            }
            FaultKind::Ragged { cells } => {
                let detail = match fields.get(cells) {
                    Some(field) => format!("it ends before column {:?}", field.name),
                    None => format!("column {} is one too many", fields.len() + 1),
                };
                place.error(format!("the row has {}, not {}: {detail}", words::count(cells, "cell"), fields.len()))
            }
        }
    }
}

impl Frame for TextFrame {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn scan(&self, values: &[usize], labels: &[usize], visit: Visit<'_>) -> Result<()> {
        let mut slots = vec![Slot::Skip; self.schema.fields.len()];
        values.iter().enumerate().for_each(|(column, &field)| slots[field] = Slot::Value(column));
        labels.iter().enumerate().for_each(|(label, &field)| slots[field] = Slot::Label(label));
        let mut chunks = self.chunks()?;
        let mut chunks_done = 0;
        loop {
            let round = chunks.by_ref().take(CHUNKS_PER_BLOCK).collect::<Result<Vec<_>>>()?;
            if round.is_empty() {
                return Ok(());
            }
            let parts: Vec<_> =
                round.par_iter().map(|chunk| self.parse(chunk, &slots, values.len(), labels.len())).collect();
            let mut cells = Vec::with_capacity(parts.iter().flatten().map(|part| part.values.len()).sum());
            let (mut rows, mut texts) = (0, vec![Texts::default(); labels.len()]);
            for part in parts {
                let part = part.map_err(|fault| self.error(chunks_done, fault))?;
                cells.extend_from_slice(&part.values);
                texts.iter_mut().zip(&part.labels).for_each(|(whole, part)| whole.append(part));
                rows += part.rows;
                chunks_done += 1;
            }
            if rows > 0 {
                visit(Block { values: source::matrix(&self.path, rows, values.len(), cells)?, labels: texts })?;
            }
        }
    }

    fn locate(&self, row: usize) -> Place {
        let mut rows = 0..;
        self.line_of(|chunk| {
            let mut records = Records::new(&chunk.bytes, self.delimiter);
            while self.next_row(&mut records) {
                if rows.next() == Some(row) {
                    return Some(records.start());
                }
            }
            None
        })
    }

    fn skip_empty_rows(&mut self) {
        self.skips_empty_rows = true;
    }
}

fn find_encoding(path: &Path, name: &str) -> Result<&'static Encoding> {
    // Python's names for two common encodings are not among the web's.
    let label = match name.to_ascii_lowercase().as_str() {
        "cp932" => "shift_jis",
        "latin-1" => "latin1",
        _ => name,
    };
    Encoding::for_label(label.as_bytes()).ok_or_else(|| {
        Error::file(path, format!("--encoding {name} is not known. Names such as shift_jis, windows-1252 and gbk are"))
    })
}
