//! Rewriting through record batches: a column with no gap is handed on as the array that it was read as.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use arrow_schema::{DataType, Schema, SchemaRef};
use ndarray::{ArrayView2, s};

use super::fill::{self, Fills};
use super::flat::Flat;
use super::{Plan, Rewriter, metadata};
use crate::error::{AtArrow, Error, Result};
use crate::read::arrow::Origin;
use crate::read::check::CellCheck;
use crate::read::frame::Frame;
use crate::read::number::{NumberFormat, Spelling};
use crate::texts::Texts;
use crate::write::{self, Format, Output, Sink};

/// A whole table, with every column as it is stored.
pub(crate) struct Stored<'a> {
    pub(crate) schema: SchemaRef,
    /// One for each of the frame's fields.
    pub(crate) origins: Vec<Origin>,
    pub(crate) batches: Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>,
}

/// A field that has gaps.
struct Target {
    root: usize,
    members: Vec<usize>,
    /// Its place among the fills.
    columns: Range<usize>,
    spelling: Spelling,
}

pub(crate) struct BatchRewriter<'a> {
    out: &'a Output,
    stored: Stored<'a>,
    /// What is left of the last batch.
    waiting: RecordBatch,
    targets: Vec<Target>,
    format: NumberFormat,
    schema: SchemaRef,
    sink: Box<dyn Sink + 'a>,
}

impl<'a> BatchRewriter<'a> {
    /// `sink` is given the new schema and the columns that change, and gets the same rows in the same order.
    pub(crate) fn new(
        frame: &dyn Frame,
        stored: Stored<'a>,
        plan: Plan<'a>,
        sink: impl FnOnce(SchemaRef, &[usize]) -> Result<Box<dyn Sink + 'a>>,
    ) -> Result<Self> {
        let format = plan.out.format()?;
        let own = &frame.schema().fields;
        let survey = Survey::take(frame, &plan)?;
        let (mut fields, mut targets, mut first) = (stored.schema.fields().to_vec(), Vec::new(), 0);
        for &field in &plan.fields {
            let columns = first..first + own[field].width();
            first = columns.end;
            if let Origin::Column { root, members } = stored.origins[field].clone()
                && (plan.adds_lines || survey.has_gap[columns.clone()].contains(&true))
            {
                let fits_doubles = !survey.is_past_doubles[columns.clone()].contains(&true);
                fields[root] = fill::retyped(&fields[root], &members, &|own| fill::filled_type(own, fits_doubles));
                // Filling lists the categories anew, as they appear.
                fields[root] = Arc::new(fields[root].as_ref().clone().with_dict_is_ordered(false));
                targets.push(Target { root, members, columns, spelling: own[field].spelling });
            }
        }
        if plan.adds_lines {
            fields.iter_mut().for_each(|field| *field = Arc::new(field.as_ref().clone().with_nullable(true)));
        }
        let metadata = metadata::updated(stored.schema.metadata(), stored.schema.fields(), &fields);
        let schema = Arc::new(Schema::new_with_metadata(fields, metadata));
        let sink = match format {
            Format::Text { .. } => Box::new(Flat::create(&plan, own, &stored.origins, schema.clone())?),
            _ if plan.adds_lines => write::sink(plan.out, schema.clone())?,
            _ => sink(schema.clone(), &targets.iter().map(|target| target.root).collect::<Vec<_>>())?,
        };
        let format = NumberFormat::new(plan.options, frame.schema().decimal);
        let waiting = RecordBatch::new_empty(stored.schema.clone());
        Ok(Self { out: plan.out, stored, waiting, targets, format, schema, sink })
    }

    fn send(&mut self, mut arrays: Vec<ArrayRef>, fills: ArrayView2<'_, f64>) -> Result<()> {
        for Target { root, members, columns, spelling } in &self.targets {
            let fills =
                Fills { values: fills.slice(s![.., columns.clone()]), format: &self.format, spelling: *spelling };
            let field = self.schema.field(*root);
            arrays[*root] = fills.put(&arrays[*root], members, field.data_type()).map_err(|reason| {
                Error::file(self.out.path(), format!("column {:?} cannot be filled: {reason}", field.name()))
            })?;
        }
        let options = RecordBatchOptions::new().with_match_field_names(false);
        self.sink
            .write(RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options).in_table(self.out.path())?)
    }
}

impl Rewriter for BatchRewriter<'_> {
    fn write(&mut self, fills: ArrayView2<'_, f64>) -> Result<()> {
        let mut first = 0;
        while first < fills.nrows() {
            let held = self.waiting.num_rows();
            if held == 0 {
                self.waiting = self.stored.batches.next().ok_or_else(|| Error::changed(self.out.path()))??;
                continue;
            }
            let rows = held.min(fills.nrows() - first);
            let arrays = self.waiting.slice(0, rows).into_parts().1;
            self.waiting = self.waiting.slice(rows, held - rows);
            self.send(arrays, fills.slice(s![first..first + rows, ..]))?;
            first += rows;
        }
        Ok(())
    }

    fn add_lines(&mut self, keys: &[(usize, Texts)], values: ArrayView2<'_, f64>) -> Result<()> {
        let fields = self.stored.schema.fields();
        let mut arrays: Vec<_> = fields.iter().map(|field| new_null_array(field.data_type(), values.nrows())).collect();
        for (key, cells) in keys {
            let root = self.stored.origins[*key]
                .root()
                .filter(|&root| !matches!(fields[root].data_type(), DataType::Struct(_)));
            let root =
                root.ok_or_else(|| Error::file(self.out.path(), "lines can be added only if each key is a column"))?;
            arrays[root] = cells.to_array(fields[root].data_type(), values.nrows()).in_table(self.out.path())?;
        }
        self.send(arrays, values)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        // The input may be the very file that is replaced, which Windows refuses while it is open.
        drop(self.stored);
        self.sink.finish()
    }
}

/// What a first pass shows of each number in the plan's fields, since the types are written before the rows.
struct Survey {
    has_gap: Vec<bool>,
    /// Whether it has a value at which doubles no longer tell whole numbers apart.
    is_past_doubles: Vec<bool>,
}

impl Survey {
    fn take(frame: &dyn Frame, plan: &Plan<'_>) -> Result<Self> {
        let width = plan.fields.iter().map(|&field| frame.schema().fields[field].width()).sum();
        let mut survey = Self { has_gap: vec![false; width], is_past_doubles: vec![false; width] };
        let check = CellCheck::new(plan.options);
        frame.scan(&plan.fields, &[], &mut |block| {
            plan.options.check_interrupt()?;
            for row in block.values.rows() {
                for ((&value, has_gap), is_past) in row.iter().zip(&mut survey.has_gap).zip(&mut survey.is_past_doubles)
                {
                    *has_gap |= check.is_missing(value);
                    *is_past |= value.abs() >= (1_u64 << f64::MANTISSA_DIGITS) as f64;
                }
            }
            Ok(())
        })?;
        Ok(survey)
    }
}
