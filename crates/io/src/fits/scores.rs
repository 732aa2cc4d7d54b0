//! The table of rows: their scores, their factor scores and their surprise.

use std::path::Path;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use stickbreak_zoo::{Estimate, Fit, Inspection, Misfit, Question};

use super::facts::RowFacts;
use super::misfits::{MisfitWriter, Misfits};
use super::saved::SavedFit;
use super::tables::{estimate_columns, numbered_columns, side_by_side};
use crate::error::{Error, Result};
use crate::read::{Carry, Input};
use crate::table::{Block, Column, Content};
use crate::texts::Texts;
use crate::write::{Output, TableWriter};

/// The most rows in a [`ScoreSample`].
const SAMPLE_ROWS: usize = 5000;

/// The mean scores and the labels of up to 5000 evenly spaced rows, and the worst of all the rows.
#[derive(Clone, Debug, Default)]
pub struct ScoreSample {
    /// Rows x dimensions.
    pub scores: Array2<f64>,
    /// The name and the cells of each label column.
    pub labels: Vec<(String, Texts)>,
    /// The position and the surprise of each of those rows.
    pub surprises: Vec<(usize, f64)>,
    /// The values of the first row, if the rows were read again.
    pub first_row: Vec<f64>,
    /// The rows and the cells that fit worst.
    pub misfits: Misfits,
}

/// Writes a line for each row, after its labels, or after its number if it has none.
pub(super) struct ScoreWriter<'a> {
    writer: TableWriter,
    out: Output,
    fit: &'a Fit,
    is_numbered: bool,
    rows_done: usize,
}

impl<'a> ScoreWriter<'a> {
    pub(super) fn create(out: Output, mut columns: Vec<Column>, fit: &'a Fit) -> Result<Self> {
        let is_numbered = columns.is_empty() && !out.is_array();
        columns.extend(is_numbered.then(|| Column::new("row_number", Content::Integer)));
        columns.extend(estimate_columns("score", fit.loadings().ncols()));
        columns.extend(numbered_columns("factor", fit.factors().map_or(0, |factors| factors.count()), ""));
        columns.extend((fit.question() != Question::MeanImage).then(|| Column::new("surprise", Content::Real)));
        Ok(Self { writer: TableWriter::create(&out, columns)?, out, fit, is_numbered, rows_done: 0 })
    }

    /// `surprise` is empty for the rows of a mean image.
    pub(super) fn write(&mut self, labels: &[Texts], Estimate { mean, sd }: &Estimate, surprise: &[f64]) -> Result<()> {
        let shape = (mean.nrows(), usize::from(self.is_numbered));
        let numbers = Array2::from_shape_fn(shape, |(row, _)| (self.rows_done + row + 1) as f64);
        let factors = self.fit.factor_scores(mean.view()).map_err(Error::model(self.out.path()))?;
        let mut parts: Vec<ArrayView2<'_, f64>> = vec![numbers.view(), mean.view(), sd.view(), factors.view()];
        parts.extend((!surprise.is_empty()).then(|| ArrayView1::from(surprise).insert_axis(Axis(1))));
        self.rows_done += mean.nrows();
        self.writer.write(labels, side_by_side(&parts).view())
    }

    pub(super) fn finish(self) -> Result<()> {
        self.writer.finish()
    }
}

/// Writes `scores.parquet` and `strays.parquet` from a second pass. A fit that keeps its rows' scores gives its own.
pub(super) fn write_scores(folder: &Path, saved: &SavedFit, input: &Input) -> Result<ScoreSample> {
    let (fit, source, kept) = (&saved.fit, &saved.description.path, saved.fit.scores());
    let out = Output::from(folder.join("scores.parquet"));
    match kept {
        // A stack's scores are those of the rows of its mean image.
        Some(scores) if fit.question() == Question::MeanImage => {
            let mut writer = ScoreWriter::create(out, Vec::new(), fit)?;
            writer.write(&[], &scores, &[])?;
            return writer.finish().map(|()| ScoreSample { scores: scores.mean, ..ScoreSample::default() });
        }
        // A covariance matrix has no rows to score.
        _ if input.options().observations.is_some() => return Ok(ScoreSample::default()),
        _ => {}
    }
    let columns = input.label_columns()?;
    let labels = columns.iter().map(|column| (column.name.clone(), Texts::default())).collect();
    let mut sample = ScoreSample { labels, ..ScoreSample::default() };
    let mut strays = MisfitWriter::create(
        folder.join("strays.parquet").into(),
        columns.clone(),
        &saved.features,
        fit.weighs_rows(),
    )?;
    let (mut writer, mut facts) = (ScoreWriter::create(out, columns, fit)?, RowFacts::to_predict(input, fit)?);
    let total = saved.description.rows;
    let (step, mut sampled) = (total.div_ceil(SAMPLE_ROWS).max(1), Vec::new());
    input.for_each_batch(Carry::Labels, |Block { values, labels }| {
        let rows = writer.rows_done..writer.rows_done + values.nrows();
        if rows.end > total {
            return Err(Error::changed(source));
        }
        let (scores, misfit) = facts.predict(values.view(), &labels, |query| match &kept {
            Some(Estimate { mean, sd }) => {
                let [mean, sd] = [mean, sd].map(|all| all.slice(s![rows.clone(), ..]).to_owned());
                Ok((Estimate { mean, sd }, fit.misfit(query)?))
            }
            None => {
                let Inspection { scores, surprise, noise_scales, strays } = fit.inspect(query)?;
                Ok((scores, Misfit { surprise, noise_scales, strays }))
            }
        })?;
        sample.first_row.extend(values.rows().into_iter().take(usize::from(rows.start == 0)).flatten());
        for row in (rows.start.next_multiple_of(step) - rows.start..rows.len()).step_by(step) {
            sampled.extend(scores.mean.row(row));
            sample.surprises.push((rows.start + row, misfit.surprise[row]));
            sample.labels.iter_mut().zip(&labels).for_each(|((_, some), cells)| some.push(cells.get(row)));
        }
        strays.write(rows.start, &labels, &misfit)?;
        writer.write(&labels, &scores, &misfit.surprise)
    })?;
    let scores = Array2::from_shape_vec((total.div_ceil(step), fit.loadings().ncols()), sampled);
    let scores = scores.map_err(|_| Error::changed(source))?;
    writer.finish()?;
    Ok(ScoreSample { scores, misfits: strays.finish()?, ..sample })
}
