//! Several completed copies of one table, one under another, for multiple imputation.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use ndarray::Array2;

use crate::error::{AtArrow, Error, Result};
use crate::table::{Column, Content, LabelType};
use crate::texts::Texts;
use crate::write::{self, Format, Output, Sink, TableWriter};

const NUMBER: &str = ".imputation";

/// Writes tables of one schema, each after a column with its number.
pub(super) struct StackedWriter<'a> {
    out: &'a Output,
    /// Made when the first table shows its columns.
    sink: Option<(SchemaRef, Box<dyn Sink>)>,
    tables_done: i64,
}

/// Text, in which every cell is as it would be shown.
struct Shown {
    out: Output,
    writer: TableWriter,
}

impl Sink for Shown {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let cells: Result<Vec<Texts>, _> = batch.columns().iter().map(Texts::from_array).collect();
        self.writer.write(&cells.in_table(self.out.path())?, Array2::zeros((batch.num_rows(), 0)).view())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.writer.finish()
    }
}

impl<'a> StackedWriter<'a> {
    pub(super) fn new(out: &'a Output) -> Result<Self> {
        if out.format()? == Format::Npy {
            return Err(Error::file(out.path(), format!("an array has no place for {NUMBER}. Write Parquet or text")));
        }
        Ok(Self { out, sink: None, tables_done: 0 })
    }

    fn open(&self, own: &Schema) -> Result<(SchemaRef, Box<dyn Sink>)> {
        if own.column_with_name(NUMBER).is_some() {
            return Err(Error::file(self.out.path(), format!("the input already has a column {NUMBER}")));
        }
        let number = Arc::new(Field::new(NUMBER, DataType::Int64, false));
        let fields: Vec<_> = [number].into_iter().chain(own.fields().iter().cloned()).collect();
        let schema = Arc::new(Schema::new_with_metadata(fields, own.metadata().clone()));
        if !matches!(self.out.format()?, Format::Text { .. }) {
            return Ok((schema.clone(), write::sink(self.out, schema)?));
        }
        let columns = schema.fields().iter().map(|field| Column::new(field.name(), Content::Label(LabelType::Text)));
        let writer = TableWriter::create(self.out, columns.collect())?;
        Ok((schema, Box::new(Shown { out: self.out.clone(), writer })))
    }

    pub(super) fn write(&mut self, table: Vec<RecordBatch>) -> Result<()> {
        self.tables_done += 1;
        for batch in table {
            let (schema, mut sink) = self.sink.take().map_or_else(|| self.open(batch.schema_ref()), Ok)?;
            let number: ArrayRef = Arc::new(Int64Array::from_value(self.tables_done, batch.num_rows()));
            let arrays = [number].into_iter().chain(batch.into_parts().1).collect();
            sink.write(RecordBatch::try_new(schema.clone(), arrays).in_table(self.out.path())?)?;
            self.sink = Some((schema, sink));
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<()> {
        self.sink.map_or(Ok(()), |(_, sink)| sink.finish())
    }
}
