//! The table of predictive intervals that imputing writes on request.

use ndarray::Array2;
use stickbreak_zoo::Imputation;

use crate::error::Result;
use crate::read::Input;
use crate::table::{Block, Column, Content, Features, Index, LabelType};
use crate::texts::Texts;
use crate::write::{Output, TableWriter};

/// Where to write an interval for each filled cell, and the probability that it should hold.
#[derive(Clone, Copy, Debug)]
pub struct Intervals<'a> {
    /// A file, or memory.
    pub out: &'a Output,
    /// Such as 0.9.
    pub level: f64,
}

/// A missing cell, with its column's place on each side.
pub(super) struct Gap {
    pub(super) row: usize,
    pub(super) in_fit: usize,
    pub(super) in_input: usize,
}

/// Writes one line per gap: its row's labels, its column and row, and its mean and interval.
pub(super) struct IntervalWriter {
    writer: TableWriter,
    pub(super) level: f64,
    rows_done: usize,
}

impl IntervalWriter {
    pub(super) fn create(Intervals { out, level }: Intervals<'_>, input: &Input) -> Result<Self> {
        let mut columns = input.label_columns()?;
        columns.iter_mut().for_each(|label| label.index = Index::No);
        columns.push(Column::new("row_number", Content::Integer));
        columns.push(Column::new("column", Content::Label(LabelType::Text)));
        columns.extend(["mean", "lower", "upper"].map(|name| Column::new(name, Content::Real)));
        Ok(Self { writer: TableWriter::create(out, columns)?, level, rows_done: 0 })
    }

    pub(super) fn write(
        &mut self,
        block: &Block,
        gaps: &[Gap],
        imputation: &Imputation,
        features: &Features,
    ) -> Result<()> {
        let mut labels: Vec<Texts> =
            block.labels.iter().map(|cells| cells.select(gaps.iter().map(|gap| gap.row))).collect();
        labels.push(gaps.iter().map(|gap| features.name(gap.in_fit)).collect());
        let line = |gap: &Gap| {
            let cell = [gap.row, gap.in_fit];
            [
                (self.rows_done + gap.row + 1) as f64,
                imputation.mean[cell],
                imputation.lower[cell],
                imputation.upper[cell],
            ]
        };
        let values = Array2::from(gaps.iter().map(line).collect::<Vec<_>>());
        self.rows_done += block.values.nrows();
        self.writer.write(&labels, values.view())
    }

    pub(super) fn finish(self) -> Result<()> {
        self.writer.finish()
    }
}
