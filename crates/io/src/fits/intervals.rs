//! The table of predictive intervals that imputing writes on request.

use std::path::Path;

use ndarray::Array2;
use stickbreak_zoo::Imputation;

use crate::error::Result;
use crate::read::{Carry, Input};
use crate::table::{Block, Column, Content, Features, LabelType, Texts};
use crate::write::TableWriter;

/// Where to write an interval for each filled cell, and the probability that it should hold.
#[derive(Clone, Copy, Debug)]
pub struct Intervals<'a> {
    /// A `.parquet`, `.csv` or `.tsv` file.
    pub path: &'a Path,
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
    /// Where the labels are among all that a rewritten block carries.
    labels: Vec<usize>,
    rows_done: usize,
}

impl IntervalWriter {
    pub(super) fn create(Intervals { path, level }: Intervals<'_>, input: &Input) -> Result<Self> {
        let mut columns: Vec<_> =
            input.label_columns()?.into_iter().map(|label| Column::new(label.name, label.content)).collect();
        let labels = columns.iter().filter_map(|label| input.label_position(&label.name, Carry::Everything)).collect();
        columns.push(Column::new("row_number", Content::Integer));
        columns.push(Column::new("column", Content::Label(LabelType::Text)));
        columns.extend(["mean", "lower", "upper"].map(|name| Column::new(name, Content::Real)));
        Ok(Self { writer: TableWriter::create(path, columns)?, level, labels, rows_done: 0 })
    }

    pub(super) fn write(
        &mut self,
        block: &Block,
        gaps: &[Gap],
        imputation: &Imputation,
        features: &Features,
    ) -> Result<()> {
        let label = |&label: &usize| gaps.iter().map(|gap| block.labels[label].get(gap.row)).collect();
        let mut labels: Vec<Texts> = self.labels.iter().map(label).collect();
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
