//! The table that the model is given: without the columns and rows that add nothing, and with its dependences found.

use std::collections::HashSet;

use rayon::prelude::*;

use crate::data::columns::{Column, Columns};
use crate::data::dependence::rounding_variance;
use crate::data::reals::{NumberedRows, RealData};
use crate::data::shape::list;
use crate::data::sparse_rows::SparseRows;
use crate::data::{dependence, repeats};
use crate::error::Error;
use crate::linalg::{inverse_root, product, row_major, scale_columns};
use crate::numeric::mean;
use crate::row_rng::fingerprint;

const FEWEST_ROWS: usize = 3;

pub(crate) struct PreparedTable {
    pub(crate) map: Columns,
    /// The rows that have values, in the model's columns and the data's units.
    pub(crate) rows: NumberedRows,
    /// Each of the model's columns as its values in order.
    pub(crate) sorted: Vec<Vec<f64>>,
    pub(crate) notes: Vec<String>,
}

/// The mean and the sd.
pub(crate) fn moments(values: &[f64]) -> [f64; 2] {
    let centre = mean(values);
    [centre, (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / values.len() as f64).sqrt()]
}

fn sorted_columns(rows: &SparseRows) -> Vec<Vec<f64>> {
    let by_column = rows.transposed();
    let sorted = |column: usize| {
        let mut values: Vec<f64> = by_column.row(column).map(|cell| cell.1 + 0.0).collect();
        values.sort_unstable_by(f64::total_cmp);
        values
    };
    (0..rows.width).into_par_iter().map(sorted).collect()
}

fn too_little(what: &str, needed: usize, found: usize) -> Result<(), Error> {
    let message = || format!("pca needs at least {needed} {what}, and the data have {found}");
    if found < needed { Err(Error::TooLittleData(message())) } else { Ok(()) }
}

/// Sets aside the empty columns and, if `is_screened`, those that do not vary.
fn screen(data: &RealData, sorted: &[Vec<f64>], is_screened: bool, notes: &mut Vec<String>) -> Columns {
    let (mut aside, mut kept) = ([const { Vec::new() }; 3], 0..);
    let mut classify = |(index, values): (usize, &Vec<f64>)| {
        let (reason, centre, unit) = match values[..] {
            [] => (0, f64::NAN, f64::NAN),
            [only] if is_screened => (1, only, f64::NAN),
            // Values that differ only in their last bits were meant to be one.
            [lowest, .., highest] if is_screened && highest - lowest <= 4.0 * f64::EPSILON * highest.abs() => {
                (2, lowest, 0.0)
            }
            _ => return Column { source: kept.next(), centre: 0.0, unit: 1.0 },
        };
        aside[reason].push(index);
        Column { source: None, centre, unit }
    };
    let map = Columns::independent(sorted.iter().enumerate().map(&mut classify).collect());
    for (columns, reason) in aside.iter().zip(["as empty", "for having a single value", "as constant"]) {
        notes.extend((!columns.is_empty()).then(|| format!("Set aside {reason}: {}.", data.name(columns))));
    }
    map
}

impl PreparedTable {
    /// Unless `is_screened`, only empty columns are set aside.
    pub(crate) fn new(data: &RealData, is_screened: bool) -> Result<Self, Error> {
        too_little("rows", FEWEST_ROWS, data.rows)?;
        too_little("columns", 2, data.columns())?;
        let (sorted, mut notes) = (sorted_columns(&data.sample.cells), Vec::new());
        if sorted.iter().all(|values| values.first() == values.last()) {
            too_little("columns that vary", 2, 0)?;
        }
        let map = screen(data, &sorted, is_screened, &mut notes);
        too_little("columns that vary", 2, map.width())?;
        let mut table = Self { map: map.clone(), rows: data.sample.clone(), sorted, notes };
        if map.width() < data.columns() {
            table.take_rows(&data.sample, map);
        }
        if is_screened {
            table.set_aside_repeats(data);
        }
        too_little("rows with values", FEWEST_ROWS, table.rows.cells.len())?;
        Ok(table)
    }

    /// Takes rows in the data's columns into those of a map.
    fn take_rows(&mut self, given: &NumberedRows, map: Columns) {
        let (mut cells, mut row_cells) = (SparseRows::new(map.width()), Vec::new());
        for row in 0..given.cells.len() {
            row_cells.clear();
            row_cells.extend(given.cells.row(row).filter_map(|(column, value)| {
                let Column { source, centre, unit } = map.columns[column];
                Some((source?, (value - centre) / unit))
            }));
            row_cells.sort_by_key(|cell| cell.0);
            row_cells.dedup_by_key(|cell| cell.0);
            cells.push(row_cells.iter().copied());
        }
        let rows = NumberedRows { cells, numbers: given.numbers.clone() };
        self.rows = rows.filter(|row, _| !rows.cells.columns.get(row).is_empty());
        (self.sorted, self.map) = (sorted_columns(&self.rows.cells), map);
    }

    /// The rows with standardised columns, and the mean and the sd of each.
    fn standardised(&self) -> (SparseRows, Vec<[f64; 2]>) {
        let all: Vec<[f64; 2]> = self.sorted.iter().map(|values| moments(values)).collect();
        (self.rows.cells.map(|column, value| (value - all[column][0]) / all[column][1]), all)
    }

    /// Points each repeated column at its original, if that leaves two columns.
    fn set_aside_repeats(&mut self, data: &RealData) {
        let ((standard, all), originals) = (self.standardised(), self.map.originals());
        let repeats = repeats::find(&standard);
        if repeats.is_empty() || repeats.len() + 2 > originals.len() {
            return;
        }
        let mut columns = self.map.columns.clone();
        let is_repeat = |source: usize| repeats.binary_search_by_key(&source, |repeat| repeat.column).is_ok();
        for (source, old) in (0..originals.len()).filter(|&source| !is_repeat(source)).enumerate() {
            columns[originals[old]].source = Some(source);
        }
        for repeat in &repeats {
            let ([own_mean, own_sd], [other_mean, other_sd]) = (all[repeat.column], all[repeat.original]);
            let unit = own_sd * repeat.slope / other_sd;
            let centre = own_mean + own_sd * repeat.intercept - unit * other_mean;
            let is_copy = self.sorted[repeat.column] == self.sorted[repeat.original] && unit > 0.0;
            let [centre, unit] = if is_copy { [0.0, 1.0] } else { [centre, unit] };
            columns[originals[repeat.column]] =
                Column { source: columns[originals[repeat.original]].source, centre, unit };
        }
        let [copies, sources] = [false, true].map(|source| {
            let chosen = repeats.iter().map(|repeat| originals[if source { repeat.original } else { repeat.column }]);
            data.name(&chosen.collect::<Vec<_>>())
        });
        self.notes.push(format!("Set aside as repeated: {copies} (the same as {sources})."));
        self.take_rows(&data.sample, Columns::independent(columns));
    }

    /// Keeps one of the rows that repeat each other in more continuous values than chance could explain.
    pub(crate) fn count_repeated_rows_once(&mut self) {
        let surprise = |values: &Vec<f64>| {
            let runs = || values.chunk_by(|one, next| one == next).map(|run| run.len() as f64 / values.len() as f64);
            if runs().count() > MOST_LEVELS { -runs().map(|share| share * share).sum::<f64>().ln() } else { 0.0 }
        };
        let surprises: Vec<f64> = self.sorted.iter().map(surprise).collect();
        let (cells, mut seen) = (&self.rows.cells, HashSet::new());
        // Pairs of rows are half their number squared, and columns that go together coincide more often.
        let needed = 2.5 * (cells.len() as f64).ln();
        let mut repeated = Vec::new();
        let kept = self.rows.filter(|row, number| {
            let is_telling = |&(column, value): &(usize, f64)| {
                // A value that fills much of its column, as a zero may, says little.
                let values = &self.sorted[column];
                let first = values.partition_point(|other| *other < value);
                values.get(first + values.len() / 10 + 3) != Some(&value)
            };
            let is_repeat = !seen.insert(fingerprint(cells.row(row)))
                && cells.row(row).filter(is_telling).map(|cell| surprises[cell.0]).sum::<f64>() > needed;
            repeated.extend(is_repeat.then_some(number + 1));
            !is_repeat
        });
        if !repeated.is_empty() && kept.cells.len() >= FEWEST_ROWS {
            let rows = list("row", repeated.iter().map(usize::to_string));
            self.notes.push(format!("Counted once, as exact repeats of earlier rows: {rows}."));
            (self.sorted, self.rows) = (sorted_columns(&kept.cells), kept);
        }
    }

    /// Finds the exact linear dependences among the columns, as they hold once those are standardised.
    pub(crate) fn find_dependences(&mut self, data: &RealData) {
        let ((standard, all), originals) = (self.standardised(), self.map.originals());
        let rounding = self.sorted.iter().zip(&all).map(|(values, [_, sd])| rounding_variance(values, *sd));
        let constraints = dependence::find(&standard, &rounding.collect::<Vec<_>>());
        if constraints.is_empty() {
            return;
        }
        // The data are taken to have been projected in their own units, as they are when a row's mean is removed.
        let smallest = all.iter().map(|[_, sd]| *sd).fold(f64::INFINITY, f64::min);
        let scales: Vec<f64> = all.iter().map(|[_, sd]| (smallest / sd).max(1e-3).powi(2)).collect();
        let directions = scale_columns(row_major(constraints.view()), &scales);
        let root = inverse_root(product(directions.view(), constraints.t()));
        self.map.lost = product(product(root.view(), root.t()).view(), directions.view());
        self.map.constraints = constraints;
        let involved = (0..originals.len()).filter(|&source| self.map.is_constrained(source));
        let count = self.map.constraints.nrows();
        self.notes.push(format!(
            "Found {count} exact linear dependence{} among {}. The model was fitted in the remaining subspace.",
            if count == 1 { "" } else { "s" },
            data.name(&involved.map(|source| originals[source]).collect::<Vec<_>>())
        ));
    }
}

/// A column with more distinct values than this is continuous.
pub(crate) const MOST_LEVELS: usize = 20;
