//! The tables of a fit that describe its columns: loadings, factors and patterns.

use std::path::Path;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use stickbreak_zoo::{Estimate, Fit, Question};

use super::saved::SavedFit;
use crate::error::Result;
use crate::table::{Column, Content, LabelType};
use crate::write;

/// Patterns are products of the other two tables, so past this many lines they are not worth their size.
const MOST_PATTERN_LINES: usize = 1 << 20;

/// `name_1`, `name_2` and so on, each with the suffix.
pub(super) fn numbered_columns(name: &str, count: usize, suffix: &str) -> Vec<Column> {
    (1..=count).map(|number| Column::new(format!("{name}_{number}{suffix}"), Content::Real)).collect()
}

/// Those of the means, and then `name_1_sd` and so on.
pub(super) fn estimate_columns(name: &str, count: usize) -> Vec<Column> {
    [numbered_columns(name, count, ""), numbered_columns(name, count, "_sd")].concat()
}

/// Parts of one height, in one array that is laid out row by row.
pub(super) fn side_by_side(parts: &[ArrayView2<'_, f64>]) -> Array2<f64> {
    let mut whole = Array2::zeros((parts[0].nrows(), parts.iter().map(|part| part.ncols()).sum()));
    parts.iter().fold(0, |first, part| {
        whole.slice_mut(s![.., first..first + part.ncols()]).assign(part);
        first + part.ncols()
    });
    whole
}

/// One line per column.
pub(super) fn write_loadings(path: &Path, saved: &SavedFit) -> Result<()> {
    let fit = &saved.fit;
    let Estimate { mean, sd } = &fit.components().loadings;
    let (label_type, names) = match fit.question() {
        Question::MeanImage => (LabelType::Integer, (1..=mean.nrows()).map(|column| column.to_string()).collect()),
        _ => (LabelType::Text, saved.features.names().collect()),
    };
    let columns = [vec![Column::new("column", Content::Label(label_type))], estimate_columns("loading", mean.ncols())];
    write::write_table(path, columns.concat(), &[names], side_by_side(&[mean.view(), sd.view()]).view())
}

/// One line per column. With no factors, no file.
pub(super) fn write_factors(path: &Path, saved: &SavedFit) -> Result<()> {
    let Some(factors) = saved.fit.factors() else { return Ok(()) };
    let mut columns = vec![Column::new("column", Content::Label(LabelType::Text))];
    columns.extend(estimate_columns("factor", factors.count()));
    columns.push(Column::new("communality", Content::Real));
    let communalities = ArrayView1::from(&factors.communalities).insert_axis(Axis(1));
    let values = side_by_side(&[factors.loadings.mean.view(), factors.loadings.sd.view(), communalities]);
    write::write_table(path, columns, &[saved.features.names().collect()], values.view())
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
