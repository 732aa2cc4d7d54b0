//! The labelled tables of a fit: scores, loadings and patterns.

use std::path::Path;

use ndarray::{Array2, ArrayView2, Axis, s};
use stickbreak_zoo::{Estimate, Fit, Question};

use super::saved::SavedFit;
use crate::error::{Error, Result};
use crate::read::{Carry, Input};
use crate::table::{Block, Column, Content, LabelType};
use crate::texts::Texts;
use crate::write::{self, Output, TableWriter};

/// The most rows in a [`ScoreSample`].
const SAMPLE_ROWS: usize = 5000;
/// Patterns are products of the other two tables, so past this many lines they are not worth their size.
const MOST_PATTERN_LINES: usize = 1 << 20;

/// The mean scores and the labels of up to 5000 evenly spaced rows.
#[derive(Clone, Debug, Default)]
pub struct ScoreSample {
    /// Rows x dimensions.
    pub scores: Array2<f64>,
    /// The name and the cells of each label column.
    pub labels: Vec<(String, Texts)>,
    /// The values of the first row, if the rows were read again.
    pub first_row: Vec<f64>,
}

/// Writes the means and sds of each row's dimensions, after its labels, or after its number if it has none.
pub(super) struct EstimateWriter {
    writer: TableWriter,
    is_numbered: bool,
    rows_done: usize,
}

impl EstimateWriter {
    /// The columns are `name_1`, `name_2` and so on, and then `name_1_sd` and so on.
    pub(super) fn create(out: impl Into<Output>, mut columns: Vec<Column>, name: &str, fit: &Fit) -> Result<Self> {
        let out = out.into();
        let is_numbered = columns.is_empty() && !out.is_array();
        columns.extend(is_numbered.then(|| Column::new("row_number", Content::Integer)));
        for suffix in ["", "_sd"] {
            let dimensions = 1..=fit.loadings().ncols();
            columns
                .extend(dimensions.map(|dimension| Column::new(format!("{name}_{dimension}{suffix}"), Content::Real)));
        }
        Ok(Self { writer: TableWriter::create(out, columns)?, is_numbered, rows_done: 0 })
    }

    pub(super) fn write(&mut self, labels: &[Texts], mean: ArrayView2<'_, f64>, sd: ArrayView2<'_, f64>) -> Result<()> {
        let ((rows, dimensions), first) = (mean.dim(), usize::from(self.is_numbered));
        let mut values = Array2::zeros((rows, first + 2 * dimensions));
        values
            .slice_mut(s![.., ..first])
            .iter_mut()
            .zip(self.rows_done + 1..)
            .for_each(|(cell, row)| *cell = row as f64);
        values.slice_mut(s![.., first..first + dimensions]).assign(&mean);
        values.slice_mut(s![.., first + dimensions..]).assign(&sd);
        self.rows_done += rows;
        self.writer.write(labels, values.view())
    }

    pub(super) fn finish(self) -> Result<()> {
        self.writer.finish()
    }
}

/// The scores of the rows that were fitted: the fit's own if it keeps them, and otherwise from a second pass.
pub(super) fn write_scores(path: &Path, saved: &SavedFit, input: &Input) -> Result<ScoreSample> {
    let (fit, source) = (&saved.fit, &saved.description.path);
    let kept = fit.scores();
    let kept = kept.as_ref();
    // A stack's scores are those of the rows of its mean image.
    let columns = if fit.question() == Question::MeanImage { Vec::new() } else { input.label_columns()? };
    let mut labels: Vec<_> = columns.iter().map(|column| (column.name.clone(), Texts::default())).collect();
    let mut writer = EstimateWriter::create(path, columns, "score", fit)?;
    let total = kept.map_or(saved.description.rows, |kept| kept.mean.nrows());
    let (step, is_labelled) = (total.div_ceil(SAMPLE_ROWS).max(1), !labels.is_empty());
    let (mut sampled, mut first_row) = (Vec::new(), Vec::new());
    let mut write = |first: usize, cells: &[Texts], mean: ArrayView2<'_, f64>, sd: ArrayView2<'_, f64>| {
        for row in (first.next_multiple_of(step) - first..mean.nrows()).step_by(step) {
            sampled.extend(mean.row(row));
            labels.iter_mut().zip(cells).for_each(|((_, sample), cells)| sample.push(cells.get(row)));
        }
        writer.write(cells, mean, sd)
    };

    match kept {
        Some(kept) if !is_labelled => write(0, &[], kept.mean.view(), kept.sd.view())?,
        Some(kept) if let Some(cells) = input.held_labels() => write(0, cells, kept.mean.view(), kept.sd.view())?,
        _ => {
            let mut first = 0;
            input.for_each_batch(Carry::Labels, |Block { values, labels }| {
                let rows = first..first + values.nrows();
                first_row.extend(values.rows().into_iter().take(usize::from(first == 0)).flatten());
                first = rows.end;
                match kept {
                    _ if rows.end > total => Err(Error::changed(source)),
                    Some(Estimate { mean, sd }) => {
                        write(rows.start, &labels, mean.slice(s![rows.clone(), ..]), sd.slice(s![rows, ..]))
                    }
                    None => {
                        let Estimate { mean, sd } = fit.project(&values).map_err(Error::model(source))?;
                        write(rows.start, &labels, mean.view(), sd.view())
                    }
                }
            })?;
        }
    }
    writer.finish()?;
    let scores = Array2::from_shape_vec((total.div_ceil(step), fit.loadings().ncols()), sampled);
    Ok(ScoreSample { scores: scores.map_err(|_| Error::changed(source))?, labels, first_row })
}

/// One line per column.
pub(super) fn write_loadings(path: &Path, saved: &SavedFit) -> Result<()> {
    let fit = &saved.fit;
    let Estimate { mean, sd } = &fit.components().loadings;
    let (label_type, names) = match fit.question() {
        Question::MeanImage => (LabelType::Integer, (1..=mean.nrows()).map(|column| column.to_string()).collect()),
        _ => (LabelType::Text, saved.features.names().collect()),
    };
    let label = Column::new("column", Content::Label(label_type));
    let mut writer = EstimateWriter::create(path, vec![label], "loading", fit)?;
    writer.write(&[names], mean.view(), sd.view())?;
    writer.finish()
}

/// One line per dimension and cell, for as many leading dimensions as fit within the limit. With no patterns, no file.
pub(super) fn write_patterns(path: &Path, fit: &Fit) -> Result<()> {
    let cells = fit.shape().rows.saturating_mul(fit.shape().columns).max(1);
    let mut patterns = (0..MOST_PATTERN_LINES / cells).map_while(|dimension| fit.pattern(dimension)).peekable();
    let Some(mut running_sum) = patterns.peek().map(|first| Array2::<f64>::zeros(first.dim())) else { return Ok(()) };
    let mut lines = Vec::new();
    for (pattern, dimension) in patterns.zip(1..) {
        running_sum += &pattern;
        for (((row, column), &value), &sum) in pattern.indexed_iter().zip(&running_sum) {
            lines.push([f64::from(dimension), (row + 1) as f64, (column + 1) as f64, value, sum]);
        }
    }
    let mut columns = Vec::from(["dimension", "row", "col"].map(|name| Column::new(name, Content::Integer)));
    columns.push(Column::new("pattern", Content::Real));
    // Loadings alone, with no scores to weigh them, do not add up to anything.
    columns.extend(fit.components().scores.is_some().then(|| Column::new("running_sum", Content::Real)));
    let lines = Array2::from(lines);
    let values = lines.slice_axis(Axis(1), (..columns.len()).into());
    write::write_table(path, columns, &[], values)
}
