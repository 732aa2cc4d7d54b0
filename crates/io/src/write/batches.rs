//! Blocks as Arrow record batches, and the places that take those.

use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Float64Array, ListArray, RecordBatch, RecordBatchOptions};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Schema, SchemaRef};
use ndarray::{ArrayView2, Axis, s};
use serde_json::json;

use super::output::Output;
use super::table::{Cells, Encoder, Placed};
use crate::error::{AtArrow, Result};
use crate::table::{Column, Content, Index, LabelType};
use crate::texts::Texts;

/// Takes the batches of one table. Nothing appears until it is finished.
pub(crate) trait Sink: Send {
    fn write(&mut self, batch: RecordBatch) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

/// The sink of an output that is Parquet or in memory.
pub(crate) fn sink(out: &Output, schema: SchemaRef) -> Result<Box<dyn Sink>> {
    Ok(match out.format()? {
        #[cfg(feature = "parquet")]
        super::Format::Parquet => Box::new(super::parquet::ParquetSink::create(out.path(), &schema)?),
        _ => Box::new(Memory { out: out.clone(), schema, batches: Vec::new() }),
    })
}

struct Memory {
    out: Output,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Sink for Memory {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.batches.push(batch);
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if self.batches.is_empty() {
            self.batches.push(RecordBatch::new_empty(self.schema));
        }
        self.out.exchange(self.batches);
        Ok(())
    }
}

/// Turns the blocks of a table into batches.
pub(crate) struct Batcher {
    pub(crate) schema: SchemaRef,
    cells: Vec<Cells>,
}

impl Batcher {
    pub(crate) fn new(Placed { columns, cells, .. }: Placed) -> Self {
        let fields: Vec<_> = columns.iter().map(field).collect();
        Self { schema: Arc::new(Schema::new(fields).with_metadata(pandas_index(&columns))), cells }
    }

    pub(crate) fn batch(&self, labels: &[Texts], values: ArrayView2<'_, f64>) -> Result<RecordBatch, ArrowError> {
        // A few rows at a time, so that they are still in cache when the last column takes its cells.
        const TILE_ROWS: usize = 128;
        let rows = values.nrows();
        let mut numbers: Vec<Vec<f64>> = vec![Vec::new(); self.cells.len()];
        for tile in values.axis_chunks_iter(Axis(0), TILE_ROWS) {
            for (cells, numbers) in self.cells.iter().zip(&mut numbers) {
                let Cells::Values(range) = cells else { continue };
                numbers.reserve_exact(rows * range.len() - numbers.len());
                match range.len() {
                    1 => tile.column(range.start).for_each(|&number| numbers.push(number)),
                    _ => numbers.extend(tile.slice(s![.., range.clone()])),
                }
            }
        }
        let array = |((field, cells), numbers): ((&FieldRef, &Cells), Vec<f64>)| -> Result<ArrayRef, ArrowError> {
            Ok(match (cells, field.data_type()) {
                (Cells::Label(label), data_type) => labels[*label].to_array(data_type, rows)?,
                (Cells::Values(range), DataType::List(element)) => {
                    let offsets = OffsetBuffer::from_lengths(std::iter::repeat_n(range.len(), rows));
                    Arc::new(ListArray::try_new(element.clone(), offsets, Arc::new(with_nulls(numbers)), None)?)
                }
                (_, DataType::Int64) => Arc::new(with_nulls(numbers).unary::<_, Int64Type>(|whole| whole as i64)),
                _ => Arc::new(with_nulls(numbers)),
            })
        };
        let arrays = self.schema.fields().iter().zip(&self.cells).zip(numbers).map(array).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)
    }
}

pub(super) struct BatchEncoder {
    out: Output,
    batcher: Batcher,
    sink: Box<dyn Sink>,
}

impl BatchEncoder {
    pub(super) fn new(out: &Output, columns: Placed) -> Result<Self> {
        let batcher = Batcher::new(columns);
        Ok(Self { out: out.clone(), sink: sink(out, batcher.schema.clone())?, batcher })
    }
}

impl Encoder for BatchEncoder {
    fn write(&mut self, labels: &[Texts], values: ArrayView2<'_, f64>) -> Result<()> {
        self.sink.write(self.batcher.batch(labels, values).in_table(self.out.path())?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.sink.finish()
    }
}

/// NaN becomes null.
pub(crate) fn with_nulls(numbers: Vec<f64>) -> Float64Array {
    let nulls = NullBuffer::new(BooleanBuffer::collect_bool(numbers.len(), |cell| !numbers[cell].is_nan()));
    Float64Array::new(numbers.into(), (nulls.null_count() > 0).then_some(nulls))
}

fn field(column: &Column) -> Field {
    let data_type = match (&column.stored, column.content) {
        (Some(stored), _) => return stored.as_ref().clone().with_name(&column.name).with_nullable(true),
        (_, Content::Real) => DataType::Float64,
        (_, Content::Integer | Content::Label(LabelType::Integer)) => DataType::Int64,
        (_, Content::Label(LabelType::Text)) => DataType::Utf8,
        (_, Content::List(_)) => DataType::List(Arc::new(Field::new("element", DataType::Float64, true))),
    };
    Field::new(&column.name, data_type, true)
}

/// The metadata by which pandas restores its index, if the table has one.
fn pandas_index(columns: &[Column]) -> arrow_schema::Metadata {
    let index: Vec<_> = columns.iter().filter(|column| column.index != Index::No).collect();
    let describe = |column: &&Column| {
        let name = (column.index == Index::Named).then_some(&column.name);
        json!({"name": name, "field_name": column.name, "pandas_type": "object", "numpy_type": "object", "metadata": null})
    };
    let metadata = json!({
        "index_columns": index.iter().map(|column| &column.name).collect::<Vec<_>>(),
        "column_indexes": [],
        "columns": index.iter().map(describe).collect::<Vec<_>>(),
    });
    (!index.is_empty()).then(|| ("pandas", metadata.to_string())).into_iter().collect()
}
