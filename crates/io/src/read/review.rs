//! What shows only in a whole table: lines that sum others, and that it is a matrix of pairs rather than of cases.
//!
//! A table is watched while it is read for a fit, so a clean one is read only once.

use std::collections::BTreeSet;

use ndarray::{Array2, ArrayView2, Axis, s};

use super::frame::Visit;
use super::source::{Carry, Outline, Source};
use super::square::Square;
use super::sums::Sums;
use crate::error::{Place, Result};
use crate::table::{Block, Column, Features};

/// Columns are judged by the first rows: about so many cells, and within these numbers of rows.
const SAMPLE_CELLS: usize = 1 << 16;
const SAMPLE_ROWS: [usize; 2] = [12, 200];
/// The cells to visit in trying the columns at which a sum may start.
const SEARCH_CELLS: usize = 1 << 19;

pub(super) struct Review {
    rows: Sums,
    sample: Array2<f64>,
}

/// Lines are counted from 0, in order.
pub(super) struct Findings {
    pub(super) rows: Vec<usize>,
    pub(super) columns: Vec<usize>,
    pub(super) square: Option<Square>,
}

impl Review {
    pub(super) fn new(width: usize) -> Self {
        Self { rows: Sums::new(width), sample: Array2::zeros((0, width)) }
    }

    pub(super) fn push(&mut self, values: ArrayView2<'_, f64>) {
        let wanted = (SAMPLE_CELLS / values.ncols().max(1)).clamp(SAMPLE_ROWS[0], SAMPLE_ROWS[1]) - self.sample.nrows();
        // The widths are the same, so this cannot fail.
        let _ = self.sample.append(Axis(0), values.slice(s![..wanted.min(values.nrows()), ..]));
        values.rows().into_iter().for_each(|row| self.rows.push(row.as_slice().unwrap_or_default()));
    }

    pub(super) fn finish(self, rows: usize) -> Findings {
        let (sampled, width) = self.sample.dim();
        let square = (rows == width).then(|| Square::of(self.sample.slice(s![.., ..sampled]))).flatten();
        let by_column = self.sample.t();
        let by_column = by_column.as_standard_layout();
        let lines: Vec<_> = by_column.as_slice().unwrap_or_default().chunks(sampled.max(1)).enumerate().collect();
        let reversed: Vec<_> = lines.iter().rev().copied().collect();
        // Columns such as a year may stand beside those that are summed, and a total may stand on either side.
        let mut columns = BTreeSet::new();
        for start in 0..(SEARCH_CELLS / (2 * sampled * width).max(1)).clamp(1, 16).min(width) {
            for lines in [&lines[start..], &reversed[start..]] {
                let mut sums = Sums::new(sampled);
                lines.iter().for_each(|(_, line)| sums.push(line));
                columns.extend(sums.finish().into_iter().map(|line| lines[line].0));
            }
        }
        // A table with no noise can be all sums of each other, and is then the model's to explain.
        let is_few = |found: usize, all: usize| 2 * found < all;
        let columns = if is_few(columns.len(), width) { columns.into_iter().collect() } else { Vec::new() };
        Findings {
            rows: Some(self.rows.finish()).filter(|found| is_few(found.len(), rows)).unwrap_or_default(),
            columns,
            square,
        }
    }
}

/// A source without some of its rows and columns.
pub(super) struct Trimmed {
    whole: Box<dyn Source>,
    dropped_rows: Vec<usize>,
    kept_columns: Vec<usize>,
    outline: Outline,
}

impl Trimmed {
    pub(super) fn new(whole: Box<dyn Source>, Findings { rows, columns, .. }: Findings, notes: Vec<String>) -> Self {
        let mut outline = whole.outline().clone();
        let kept_columns: Vec<_> =
            (0..outline.features.len()).filter(|own| columns.binary_search(own).is_err()).collect();
        let names = kept_columns.iter().map(|&column| outline.features.name(column)).collect();
        // Stand-ins keep their numbers and count as names, so that the same file matches the fit again.
        if !columns.is_empty() {
            outline.features = Features::Named(names);
        }
        outline.rows = outline.rows.map(|all| all - rows.len());
        outline.notes.extend(notes);
        Self { whole, dropped_rows: rows, kept_columns, outline }
    }
}

impl Source for Trimmed {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()> {
        let mut first = 0;
        self.whole.scan(carry, &mut |Block { values, labels }| {
            let is_kept = |row: &usize| self.dropped_rows.binary_search(&(first + row)).is_err();
            let rows: Vec<_> = (0..values.nrows()).filter(is_kept).collect();
            first += values.nrows();
            let cell = |(row, column): (usize, usize)| values[[rows[row], self.kept_columns[column]]];
            let values = Array2::from_shape_fn((rows.len(), self.kept_columns.len()), cell);
            let labels = labels.iter().map(|cells| cells.select(rows.iter().copied())).collect();
            if rows.is_empty() { Ok(()) } else { visit(Block { values, labels }) }
        })
    }

    fn label_columns(&self) -> Result<Vec<Column>> {
        self.whole.label_columns()
    }

    fn locate(&self, row: usize, feature: usize) -> Place {
        let row = self.dropped_rows.iter().fold(row, |row, &dropped| row + usize::from(dropped <= row));
        self.whole.locate(row, self.kept_columns[feature])
    }
}
