//! A table of Arrow arrays, from Parquet or from memory, read column by column in parallel.

mod fields;
mod memory;
pub(super) mod numbers;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_buffer::ScalarBuffer;
use arrow_schema::SchemaRef;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

pub(super) use self::fields::{Origin, member};
pub(super) use self::memory::Batches;
use self::numbers::Fault;
use super::frame::{self, BLOCK_CELLS, Frame, Schema, Visit};
use super::number::{self, NumberFormat};
use super::options::{Decimal, ReadOptions};
use super::rewrite::{BatchRewriter, Plan, Rewriter, Stored};
use crate::error::{AtArrow, Error, Place, Result};
use crate::limits::{self, MAX_PIXELS};
use crate::table::Block;
use crate::texts::Texts;
use crate::words;
use crate::write::{self, Output, Sink};

/// With fewer rows in a block, the cost of each call to the decoder shows.
const FEWEST_BLOCK_ROWS: usize = 512;
/// So many numbers fill a cache line.
const FIELDS_PER_LINE: usize = 8;
/// Starting a reader costs in proportion to the table's width.
const MOST_READERS: usize = 32;

/// Some columns of one part, a few rows at a time.
pub(super) type Columns = Box<dyn Iterator<Item = Result<Vec<ArrayRef>>> + Send>;

/// A table in parts that share a schema: the files of a folder, or batches.
pub(super) trait Parts: Send + Sync {
    /// Such as `a Parquet file`.
    fn format(&self) -> String;

    fn schema(&self) -> &SchemaRef;

    /// The number of rows in each part. There is at least one part.
    fn rows(&self) -> &[usize];

    fn open(&self, part: usize) -> Result<Arc<dyn Part>>;

    fn place(&self, part: usize, row: usize) -> Place;

    /// Whether the table is partitioned by this column.
    fn is_key(&self, _root: usize) -> bool {
        false
    }

    /// Fails if the table is no longer what was opened.
    fn check_unchanged(&self) -> Result<()> {
        Ok(())
    }

    /// Where to send all the rows again, in order, with only these columns changed.
    fn sink(&self, out: &Output, schema: SchemaRef, _changed: &[usize]) -> Result<Box<dyn Sink + '_>> {
        write::sink(out, schema)
    }
}

pub(super) trait Part: Send + Sync {
    /// These columns, which are in order and at least one, `step` rows at a time.
    fn read(&self, roots: &[usize], step: usize) -> Result<Columns>;

    /// False where statistics rule it out, which spares decoding most columns twice.
    fn may_count_rows(&self, _root: usize) -> bool {
        true
    }
}

pub(super) struct ArrowFrame {
    path: PathBuf,
    parts: Box<dyn Parts>,
    origins: Vec<Origin>,
    schema: Schema,
    format: NumberFormat,
}

/// Some neighbouring fields of one part, which one thread reads.
struct Reader<'a> {
    fields: &'a [usize],
    /// Dropped after the part's last row, so that a very wide table does not hold a decoder per column.
    columns: Option<Columns>,
}

/// The rows of one block.
struct Span<'a> {
    source: &'a dyn Part,
    part: usize,
    /// Counted in the part, and in the table.
    first_row: (usize, usize),
    rows: usize,
    step: usize,
}

impl ArrowFrame {
    pub(super) fn open(path: &Path, parts: Box<dyn Parts>, options: &ReadOptions) -> Result<Self> {
        let format = NumberFormat::new(options, Decimal::Point);
        let (fields, origins) = fields::of(path, parts.as_ref(), &format)?;
        limits::check_columns(path, fields.iter().fold(0, |width, field| field.width().saturating_add(width)))?;
        let rows = Some(parts.rows().iter().sum());
        let schema = Schema {
            format: parts.format(),
            fields,
            has_header: true,
            decimal: Decimal::Point,
            rows,
            notes: Vec::new(),
        };
        Ok(Self { path: path.to_owned(), parts, origins, schema, format })
    }

    fn width(&self, fields: &[usize]) -> usize {
        fields.iter().map(|&field| self.schema.fields[field].width()).sum()
    }

    /// The cells of each of the reader's fields.
    fn read(&self, reader: &mut Reader<'_>, span: &Span<'_>) -> Result<Vec<ArrayRef>> {
        let mut roots: Vec<_> = reader.fields.iter().filter_map(|&field| self.origins[field].root()).collect();
        roots.sort_unstable();
        roots.dedup();
        let mut arrays = Vec::new();
        if !roots.is_empty() {
            let mut columns = reader.columns.take().map_or_else(|| span.source.read(&roots, span.step), Ok)?;
            let next = columns.next().transpose()?.filter(|next| next.iter().all(|array| array.len() == span.rows));
            arrays = next.ok_or_else(|| self.parts.place(span.part, span.first_row.0).error("a column is damaged"))?;
            reader.columns = (span.first_row.0 + span.rows < self.parts.rows()[span.part]).then_some(columns);
        }
        let column = |root| arrays[roots.partition_point(|&own| own < root)].clone();
        let cells = |&field: &usize| self.origins[field].cells(column, span.first_row.1..span.first_row.1 + span.rows);
        reader.fields.iter().map(cells).collect::<Result<_, _>>().in_table(&self.path)
    }

    fn numbers(&self, field: usize, cells: &ArrayRef, span: &Span<'_>) -> Result<ScalarBuffer<f64>> {
        let field = &self.schema.fields[field];
        let at = |row: usize| self.parts.place(span.part, span.first_row.0 + row).in_column(&field.name);
        if numbers::is_text(cells.data_type()) {
            let parse = |(row, cell): (usize, &str)| {
                let number = self.format.parse_as(field.spelling, cell.as_bytes());
                number.ok_or_else(|| at(row).error(number::not_a_number(cell, field.spelling)))
            };
            return Texts::from_array(cells).in_table(&self.path)?.iter().enumerate().map(parse).collect();
        }
        numbers::numbers(cells, field.width()).map_err(|fault| match fault {
            Fault::Length { row, length } => {
                let own = words::count(length, "element");
                at(row).error(format!("the list has {own}, but the others have {}", field.width()))
            }
            Fault::Arrow(reason) => Error::file(&self.path, format!("column {:?}: {reason}", field.name)),
        })
    }

    /// Lays the reader's fields side by side in `cells`.
    fn fill(&self, reader: &mut Reader<'_>, mut cells: ArrayViewMut2<'_, f64>, span: &Span<'_>) -> Result<()> {
        let arrays = self.read(reader, span)?;
        let mut first = 0;
        for (fields, arrays) in reader.fields.chunks(FIELDS_PER_LINE).zip(arrays.chunks(FIELDS_PER_LINE)) {
            let columns = fields.iter().zip(arrays).map(|(&field, array)| self.numbers(field, array, span));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            if let Ok(full_line) = <&[_; FIELDS_PER_LINE]>::try_from(&columns[..])
                && self.width(fields) == FIELDS_PER_LINE
            {
                // A fixed width lets the compiler write each row with a few vector stores.
                let columns = full_line.each_ref().map(|column| &column[..span.rows]);
                let mut own = cells.slice_mut(s![.., first..first + FIELDS_PER_LINE]);
                for (row, mut line) in (0..span.rows).zip(own.rows_mut()) {
                    if let Some(line) = line.as_slice_mut().and_then(<[f64]>::first_chunk_mut::<FIELDS_PER_LINE>) {
                        line.iter_mut().zip(&columns).for_each(|(cell, column)| *cell = column[row]);
                    }
                }
                first += FIELDS_PER_LINE;
                continue;
            }
            for column in &columns {
                let width = column.len() / span.rows;
                let column =
                    ArrayView2::from_shape((span.rows, width), column).map_err(|_| Error::changed(&self.path))?;
                cells.slice_mut(s![.., first..first + width]).assign(&column);
                first += width;
            }
        }
        Ok(())
    }

    fn block(&self, values: &mut [Reader<'_>], labels: &mut [Reader<'_>], span: &Span<'_>) -> Result<Block> {
        let mut cells = Array2::zeros((span.rows, values.iter().map(|reader| self.width(reader.fields)).sum()));
        let (mut tasks, mut rest) = (Vec::new(), cells.view_mut());
        for reader in values {
            let own;
            (own, rest) = rest.split_at(Axis(1), self.width(reader.fields));
            tasks.push((reader, own));
        }
        let texts = |reader: &mut Reader<'_>| -> Result<Vec<Texts>> {
            self.read(reader, span)?.iter().map(Texts::from_array).collect::<Result<_, _>>().in_table(&self.path)
        };
        let (failure, labels): (_, Vec<_>) = rayon::join(
            || tasks.into_par_iter().find_map_first(|(reader, cells)| self.fill(reader, cells, span).err()),
            || labels.par_iter_mut().map(texts).collect(),
        );
        let labels: Vec<_> = failure.map_or_else(|| labels.into_iter().collect(), Err)?;
        Ok(Block { values: cells, labels: labels.into_iter().flatten().collect() })
    }

    /// Every column, as it is stored.
    fn batches(&self) -> impl Iterator<Item = Result<RecordBatch>> {
        let schema = self.parts.schema();
        let roots: Vec<_> = (0..schema.fields().len()).collect();
        let step = block_rows(self.schema.fields.iter().map(|field| field.width()).sum());
        let read = move |part| self.parts.open(part).and_then(|part| part.read(&roots, step));
        let options = RecordBatchOptions::new().with_match_field_names(false);
        (0..self.parts.rows().len())
            .flat_map(move |part| read(part).unwrap_or_else(|error| Box::new(std::iter::once(Err(error)))))
            .map(move |columns| {
                RecordBatch::try_new_with_options(schema.clone(), columns?, &options).in_table(&self.path)
            })
    }
}

fn block_rows(cells_per_row: usize) -> usize {
    let cells_per_row = cells_per_row.max(1);
    (BLOCK_CELLS / cells_per_row).max(FEWEST_BLOCK_ROWS).min(MAX_PIXELS / cells_per_row).max(1)
}

fn readers(fields: &[usize]) -> Vec<Reader<'_>> {
    let together = match fields.len() {
        few if few < 2 * FIELDS_PER_LINE => 1,
        many => many.div_ceil(MOST_READERS).next_multiple_of(FIELDS_PER_LINE),
    };
    fields.chunks(together).map(|fields| Reader { fields, columns: None }).collect()
}

impl Frame for ArrowFrame {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn scan(&self, values: &[usize], labels: &[usize], visit: Visit<'_>) -> Result<()> {
        let step = block_rows(self.width(values) + labels.len());
        let mut rows_before = 0;
        for (part, &rows) in self.parts.rows().iter().enumerate() {
            let source = self.parts.open(part)?;
            let (mut values, mut labels) = (readers(values), readers(labels));
            let blocks = (0..rows).step_by(step).map(|first| {
                let first_row = (first, rows_before + first);
                let span = Span { source: source.as_ref(), part, first_row, rows: step.min(rows - first), step };
                self.block(&mut values, &mut labels, &span)
            });
            frame::visit_one_behind(blocks, visit)?;
            rows_before += rows;
        }
        self.parts.check_unchanged()
    }

    fn locate(&self, mut row: usize) -> Place {
        let (rows, mut part) = (self.parts.rows(), 0);
        while part + 1 < rows.len() && row >= rows[part] {
            (row, part) = (row - rows[part], part + 1);
        }
        self.parts.place(part, row)
    }

    fn rewriter<'a>(&'a self, plan: Plan<'a>) -> Result<Box<dyn Rewriter + 'a>> {
        let stored = Stored {
            schema: self.parts.schema().clone(),
            origins: self.origins.clone(),
            batches: Box::new(self.batches()),
        };
        let out = plan.out;
        let sink = |schema, changed: &[usize]| self.parts.sink(out, schema, changed);
        Ok(Box::new(BatchRewriter::new(self, stored, plan, sink)?))
    }
}
