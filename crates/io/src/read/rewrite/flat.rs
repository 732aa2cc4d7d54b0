//! Record batches as a text table, which has a column for each member of a record and each number of a list.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use ndarray::{Array2, ArrayView2, s};

use super::Plan;
use crate::error::{AtArrow, Result};
use crate::read::arrow::{Origin, numbers};
use crate::read::frame::{Field, Holds};
use crate::table::{Column, Content, LabelType};
use crate::texts::Texts;
use crate::write::{Output, Sink, TableWriter};

pub(super) struct Flat {
    out: Output,
    writer: TableWriter,
    columns: Vec<(Origin, Content)>,
    rows_done: usize,
}

impl Flat {
    pub(super) fn create(plan: &Plan<'_>, fields: &[Field], origins: &[Origin], schema: SchemaRef) -> Result<Self> {
        let empty = RecordBatch::new_empty(schema);
        let mut columns = Vec::new();
        for (position, (field, origin)) in fields.iter().zip(origins).enumerate() {
            let cells = origin.cells(|root| empty.column(root).clone(), 0..0).in_table(plan.out.path())?;
            // Any other number is written as a label is, since a double could not hold all its digits.
            let content = match field.holds {
                Holds::Lists(length) if plan.fields.binary_search(&position).is_ok() => Content::List(length),
                _ if *cells.data_type() == DataType::Float64 => Content::Real,
                _ => Content::Label(LabelType::Text),
            };
            columns.push(Column { index: field.index, ..Column::new(&field.name, content) });
        }
        let contents = origins.iter().cloned().zip(columns.iter().map(|column| column.content)).collect();
        Ok(Self {
            out: plan.out.clone(),
            writer: TableWriter::create(plan.out, columns)?,
            columns: contents,
            rows_done: 0,
        })
    }

    fn block(&self, arrays: &[ArrayRef], rows: usize) -> Result<(Vec<Texts>, Array2<f64>), ArrowError> {
        let mut values = Array2::zeros((rows, self.columns.iter().map(|(_, content)| content.width()).sum()));
        let (mut labels, mut first) = (Vec::new(), 0);
        for (origin, content) in &self.columns {
            let cells = origin.cells(|root| arrays[root].clone(), self.rows_done..self.rows_done + rows)?;
            match content.width() {
                0 => labels.push(Texts::from_array(&cells)?),
                width => {
                    let numbers = numbers::numbers(&cells, width)?;
                    let numbers = ArrayView2::from_shape((rows, width), &numbers);
                    let numbers = numbers.map_err(|reason| ArrowError::ExternalError(reason.into()))?;
                    values.slice_mut(s![.., first..first + width]).assign(&numbers);
                    first += width;
                }
            }
        }
        Ok((labels, values))
    }
}

impl Sink for Flat {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let (labels, values) = self.block(batch.columns(), batch.num_rows()).in_table(self.out.path())?;
        self.rows_done += batch.num_rows();
        self.writer.write(&labels, values.view())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.writer.finish()
    }
}
