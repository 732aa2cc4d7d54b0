//! Record batches in memory, as the parts of a table.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::{Columns, Part, Parts};
use crate::error::{Error, Place, Result};
use crate::read::input;

pub(crate) struct Batches {
    name: PathBuf,
    batches: Vec<RecordBatch>,
    rows: Vec<usize>,
}

impl Batches {
    pub(crate) fn new(name: &Path, batches: Vec<RecordBatch>) -> Result<Self> {
        let first = batches.first().ok_or_else(|| input::no_rows(name))?;
        if let Some(odd) = batches.iter().position(|batch| batch.schema_ref().fields() != first.schema_ref().fields()) {
            return Err(Error::file(name, format!("batch {} has other columns or types than the first", odd + 1)));
        }
        Ok(Self { name: name.to_owned(), rows: batches.iter().map(RecordBatch::num_rows).collect(), batches })
    }
}

impl Parts for Batches {
    fn format(&self) -> String {
        "a table in memory".to_owned()
    }

    fn schema(&self) -> &SchemaRef {
        self.batches[0].schema_ref()
    }

    fn rows(&self) -> &[usize] {
        &self.rows
    }

    fn open(&self, part: usize) -> Result<Arc<dyn Part>> {
        Ok(Arc::new(self.batches[part].clone()))
    }

    fn place(&self, part: usize, row: usize) -> Place {
        Place::new(&self.name, format!("row {}", self.rows[..part].iter().sum::<usize>() + row + 1))
    }
}

impl Part for RecordBatch {
    fn read(&self, roots: &[usize], step: usize) -> Result<Columns> {
        let (columns, rows): (Vec<_>, _) =
            (roots.iter().map(|&root| self.column(root).clone()).collect(), self.num_rows());
        let piece =
            move |first: usize| Ok(columns.iter().map(|column| column.slice(first, step.min(rows - first))).collect());
        Ok(Box::new((0..rows).step_by(step).map(piece)))
    }
}
