//! CSV, TSV and their relatives, parsed in parallel.

mod chunks;
mod layout;
mod patch;
mod records;
mod sample;
mod source;
mod typed;

use rayon::prelude::*;

pub(super) use self::chunks::{Chunk, Chunks};
use self::layout::Layout;
use self::patch::Patcher;
use self::records::Records;
use self::sample::Sample;
use self::source::Origin;
#[cfg(feature = "workbooks")]
pub(super) use self::source::Sheet;
pub(super) use self::source::Text;
use super::frame::{Frame, Schema, Visit};
use super::number::{self, NumberFormat, Spelling};
use super::options::{Decimal, ReadOptions};
use super::rewrite::{BatchRewriter, Plan, Rewriter};
use crate::error::{Error, Place, Result};
use crate::table::Block;
use crate::texts::Texts;
use crate::words;
use crate::write::{self, Format, Output};

const CHUNKS_PER_BLOCK: usize = 32;

pub(super) struct TextFrame {
    text: Text,
    delimiter: u8,
    line_end: &'static str,
    format: NumberFormat,
    /// The offsets of the line below any title, and of the first row of data.
    top: usize,
    body_start: usize,
    skips_empty_rows: bool,
    schema: Schema,
}

/// Where a field's cells go in one pass.
#[derive(Clone, Copy)]
enum Slot {
    Skip,
    Value(usize, Spelling),
    Label(usize),
}

/// The rows of one chunk.
struct Part {
    rows: usize,
    values: Vec<f64>,
    labels: Vec<Texts>,
}

/// Finding a fault's line takes a pass over the file, so only the first fault becomes an error.
struct Fault {
    offset: usize,
    kind: FaultKind,
}

enum FaultKind {
    NotText(Vec<u8>),
    OpenQuote,
    SwallowedRows,
    Ragged { cells: usize },
    NotANumber { field: usize, cell: String },
}

impl TextFrame {
    pub(super) fn open(text: Text, options: &ReadOptions) -> Result<Self> {
        let sample = Sample::read(&text, options)?;
        let mut options = options.clone();
        options.dialect.decimal = options.dialect.decimal.or_else(|| sample.mark_beside_grouping(&options));
        let options = &options;
        let decimal = sample.decimal(options)?;
        let format = NumberFormat::new(options, decimal);
        let Layout { fields, has_header, top, body_start, mut notes } =
            Layout::infer(&sample, &format, options.dialect.header)?;
        let (delimiter, line_end) = (sample.delimiter, sample.line_end);
        let kind = match (&text.origin, delimiter) {
            (Origin::Sheet(sheet), _) => {
                notes.extend_from_slice(&sheet.notes);
                format!("the sheet {:?}", sheet.name)
            }
            (_, b',') => "text separated by commas".to_owned(),
            (_, b';') => "text separated by semicolons".to_owned(),
            (_, b'\t') => "text separated by tabs".to_owned(),
            (_, b' ') => "text separated by spaces".to_owned(),
            (_, other) => format!("text separated by {:?}", char::from(other)),
        };
        let commas = if decimal == Decimal::Comma { ", with decimal commas" } else { "" };
        let schema = Schema { format: format!("{kind}{commas}"), fields, has_header, decimal, rows: None, notes };
        Ok(Self { text, delimiter, line_end, format, top, body_start, skips_empty_rows: false, schema })
    }

    fn chunks(&self) -> Result<Chunks<'_>> {
        Chunks::new(&self.text, self.delimiter, self.body_start)
    }

    fn is_row(&self, records: &Records<'_>) -> bool {
        !(self.skips_empty_rows && records.cells().all(|cell| cell.trim_ascii().is_empty()))
    }

    /// Moves to the next record that is a row, and says whether there was one.
    fn next_row(&self, records: &mut Records<'_>) -> bool {
        while records.advance() {
            if self.is_row(records) {
                return true;
            }
        }
        false
    }

    fn slots(&self, values: &[usize], labels: &[usize]) -> Vec<Slot> {
        let fields = &self.schema.fields;
        let mut slots = vec![Slot::Skip; fields.len()];
        values
            .iter()
            .enumerate()
            .for_each(|(column, &field)| slots[field] = Slot::Value(column, fields[field].spelling));
        labels.iter().enumerate().for_each(|(label, &field)| slots[field] = Slot::Label(label));
        slots
    }

    fn parse(&self, chunk: &Chunk, slots: &[Slot], width: usize, labels: usize) -> Result<Part, Fault> {
        if self.text.first_non_text(&chunk.bytes).is_some() {
            return Err(Fault { offset: chunk.start, kind: FaultKind::NotText(chunk.bytes.clone()) });
        }
        let has_quotes = memchr::memchr(b'"', &chunk.bytes).is_some();
        let mut part = Part { rows: 0, values: Vec::new(), labels: vec![Texts::default(); labels] };
        let mut records = Records::new(&chunk.bytes, self.delimiter);
        let mut last_start = 0;
        while self.next_row(&mut records) {
            let fault = |kind| Fault { offset: chunk.start + records.start(), kind };
            let ragged = || fault(FaultKind::Ragged { cells: records.cells().count() });
            if chunk.has_open_quote {
                last_start = chunk.start + records.start();
                continue;
            }
            if has_quotes && records.spans_lines() && records.cells().any(|cell| self.holds_rows(cell)) {
                return Err(fault(FaultKind::SwallowedRows));
            }
            part.values.resize(part.values.len() + width, 0.0);
            let row = &mut part.values[part.rows * width..];
            let mut cells = records.cells();
            for (field, &slot) in slots.iter().enumerate() {
                let cell = cells.next().ok_or_else(ragged)?;
                match slot {
                    Slot::Skip => {}
                    Slot::Value(column, spelling) => {
                        row[column] =
                            self.format.parse_as(spelling, cell).ok_or_else(|| match records.cells().count() {
                                // A cell too many or too few moves text into numeric columns, and is the real fault.
                                count if count != slots.len() && !self.is_padded(&records) => ragged(),
                                _ => fault(FaultKind::NotANumber {
                                    field,
                                    cell: String::from_utf8_lossy(cell).into_owned(),
                                }),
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

    /// Whether a quoted cell runs over a line end and has a whole row's numbers in it, as between two stray quotes.
    fn holds_rows(&self, cell: &[u8]) -> bool {
        let pieces = || cell.split(|byte| [self.delimiter, b'\n', b'\r'].contains(byte));
        let numbers = pieces().filter(|piece| self.format.parse(piece).is_some_and(f64::is_finite)).count();
        let numeric = self.schema.fields.iter().filter(|field| field.holds == super::frame::Holds::Numbers).count();
        matches!(self.text.origin, Origin::File(_))
            && memchr::memchr2(b'\n', b'\r', cell).is_some()
            && memchr::memchr_iter(self.delimiter, cell).count() + 1 >= self.schema.fields.len()
            && 2 * numbers > numeric
    }

    /// Whether the record has extra cells, all empty, as spreadsheets and trailing delimiters leave.
    fn is_padded(&self, records: &Records<'_>) -> bool {
        let mut extra = records.cells().skip(self.schema.fields.len()).peekable();
        extra.peek().is_some() && extra.all(|cell| cell.trim_ascii().is_empty())
    }

    fn error(&self, Fault { offset, kind }: Fault) -> Error {
        let (place, fields) = (|| self.text.place(offset), &self.schema.fields);
        match kind {
            FaultKind::NotText(bytes) => self.text.not_text(&bytes, offset),
            FaultKind::OpenQuote => place().error("a quote opens here and never closes"),
            FaultKind::SwallowedRows => place().error(
                "a quote opens here and closes only in a later row. Remove it, or write the cell between quotes with \
                 its own quotes doubled",
            ),
            FaultKind::NotANumber { field, cell } => {
                place().in_column(&fields[field].name).error(number::not_a_number(&cell, fields[field].spelling))
            }
            FaultKind::Ragged { cells } => {
                let detail = match fields.get(cells) {
                    Some(field) => format!("it ends before column {:?}", field.name),
                    None => format!("column {} is one too many", fields.len() + 1),
                };
                let (own, advice) = (words::count(cells, "cell"), "If it is not data, give --skip-lines");
                place().error(format!("the row has {own}, not {}: {detail}. {advice}", fields.len()))
            }
        }
    }

    /// The delimiter of an output that is a patched copy of this file. It changes only where the name says so.
    fn delimiter_in(&self, out: &Output) -> Option<u8> {
        match (write::extension(out.path()).as_str(), out.format()) {
            _ if matches!(self.text.origin, Origin::Sheet(_)) => None,
            ("csv", _) if self.delimiter == b';' => Some(b';'),
            (own, Ok(Format::Text { .. }) | Err(_)) if own == write::extension(&self.text.path) => Some(self.delimiter),
            ("csv" | "tsv" | "tab", Ok(Format::Text { delimiter })) => Some(delimiter),
            (_, Ok(Format::Text { .. })) => Some(self.delimiter),
            _ => None,
        }
    }
}

impl Frame for TextFrame {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn scan(&self, values: &[usize], labels: &[usize], visit: Visit<'_>) -> Result<()> {
        let slots = self.slots(values, labels);
        let mut chunks = self.chunks()?;
        let mut next_block = || loop {
            let round = chunks.by_ref().take(CHUNKS_PER_BLOCK).collect::<Result<Vec<_>>>()?;
            if round.is_empty() {
                return Ok(None);
            }
            let parts: Vec<_> =
                round.par_iter().map(|chunk| self.parse(chunk, &slots, values.len(), labels.len())).collect();
            let mut cells = Vec::with_capacity(parts.iter().flatten().map(|part| part.values.len()).sum());
            let (mut rows, mut texts) = (0, vec![Texts::default(); labels.len()]);
            for part in parts {
                let part =
                    part.map_err(|fault| self.text.check_unchanged().err().unwrap_or_else(|| self.error(fault)))?;
                cells.extend_from_slice(&part.values);
                texts.iter_mut().zip(&part.labels).for_each(|(whole, part)| whole.append(part));
                rows += part.rows;
            }
            if rows > 0 {
                let values = super::source::matrix(&self.text.path, rows, values.len(), cells)?;
                return Ok(Some(Block { values, labels: texts }));
            }
        };
        super::frame::visit_one_behind(std::iter::from_fn(|| next_block().transpose()), visit)?;
        self.text.check_unchanged()
    }

    fn locate(&self, row: usize) -> Place {
        let mut rows = 0..;
        let start = self.chunks().into_iter().flatten().map_while(Result::ok).find_map(|chunk| {
            let mut records = Records::new(&chunk.bytes, self.delimiter);
            while self.next_row(&mut records) {
                if rows.next() == Some(row) {
                    return Some(chunk.start + records.start());
                }
            }
            None
        });
        self.text.place(start.unwrap_or(usize::MAX))
    }

    fn skip_empty_rows(&mut self) {
        self.skips_empty_rows = true;
    }

    fn rewriter<'a>(&'a self, plan: Plan<'a>) -> Result<Box<dyn Rewriter + 'a>> {
        if let Some(delimiter) = self.delimiter_in(plan.out) {
            return Ok(Box::new(Patcher::new(self, plan, delimiter)?));
        }
        let (stored, out) = (typed::stored(self, &plan.fields)?, plan.out);
        Ok(Box::new(BatchRewriter::new(self, stored, plan, |schema, _| write::sink(out, schema))?))
    }
}
