//! The table as the model sees it: columns set aside and standardised, dependences found, tall data reduced.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, Axis};
use stickbreak_samplers::chain_rng;

use crate::data::columns::{Column, Columns};
use crate::data::reals::RealData;
use crate::data::scatter::{Complete, is_tall};
use crate::data::sparse_rows::{Shorter, SparseRows, is_dense};
use crate::data::{dependence, repeats};
use crate::error::Error;
use crate::gibbs::normal::refill::Refill;
use crate::linalg::{
    Rows, column_squares, inverse_root, orthonormal, product, row_major, scale_columns, scale_rows, squared_norm,
};
use crate::numeric::{mean, normal};

/// Noise of this sd, in units of the data's, keeps the arithmetic sound when the data have none of their own.
pub(crate) const NOISE_FLOOR: f64 = 1e-4;
const BASIC_NOISE_FLOOR: f64 = 1e-6;
const FEWEST_ROWS: usize = 3;
const MOST_NAMED: usize = 8;

/// How much is done to the columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Preparation {
    /// Only empty ones are set aside.
    AsGiven,
    Standardised,
}

pub(crate) struct PreparedTable {
    pub(crate) map: Columns,
    pub(crate) complete: Complete,
    pub(crate) partial: SparseRows,
    /// The same with NaN in the gaps, unless those are so many that matrix products would not pay.
    pub(crate) dense_partial: Option<Array2<f64>>,
    /// The partial rows' cells or gaps, by row and by column.
    pub(crate) by_row: Shorter,
    pub(crate) by_column: Shorter,
    /// The same again for drawing their gaps, once a chain has asked for it.
    pub(crate) refill: OnceLock<Refill>,
    /// The number of values in each column.
    pub(crate) counts: Vec<f64>,
    /// The sum of squares of all the values, over their number.
    pub(crate) mean_square: f64,
    /// The noise variance of an average row of the data, over that of the stored rows, which may have been evened out.
    pub(crate) noise_ratio: f64,
}

/// Rows, some complete and some not.
struct Cells {
    complete: Complete,
    partial: SparseRows,
}

impl Cells {
    /// The count, mean and sd of each column.
    fn moments(&self) -> Vec<(usize, f64, f64)> {
        let cells = || (0..self.partial.len()).flat_map(|row| self.partial.row(row));
        let (mut counts, mut sums) = (vec![self.complete.count; self.partial.width], self.complete.sums());
        cells().for_each(|(column, value)| (counts[column], sums[column]) = (counts[column] + 1, sums[column] + value));
        let means: Array1<f64> = sums.iter().zip(&counts).map(|(sum, &count)| sum / count as f64).collect();
        let mut squares = column_squares(&self.complete.less(means.view()));
        cells().for_each(|(column, value)| squares[column] += (value - means[column]).powi(2));
        (0..counts.len())
            .map(|column| (counts[column], means[column], (squares[column] / counts[column] as f64).sqrt()))
            .collect()
    }

    /// The cells in the columns of a map. Rows that it completes join the complete ones, and empty ones go.
    fn mapped(&self, map: &Columns) -> Self {
        let originals = map.originals();
        let centres: Array1<f64> = map.columns.iter().map(|column| column.centre).collect();
        let scales: Vec<f64> = originals.iter().map(|&column| map.columns[column].unit.recip()).collect();
        let values = row_major(self.complete.less(centres.view()).select(Axis(1), &originals).view());
        let mut complete =
            Complete { values: scale_columns(values, &scales), ones: self.complete.ones.clone(), ..self.complete };
        let (mut partial, mut cells) = (SparseRows::new(originals.len()), Vec::new());
        for row in 0..self.partial.len() {
            cells.clear();
            cells.extend(self.partial.row(row).filter_map(|(column, value)| {
                let Column { source, centre, unit } = map.columns[column];
                Some((source?, (value - centre) / unit))
            }));
            cells.sort_by_key(|cell| cell.0);
            cells.dedup_by_key(|cell| cell.0);
            match cells.len() {
                0 => {}
                count if count < originals.len() => partial.push(cells.iter().copied()),
                _ => complete.append(&cells.iter().map(|cell| cell.1).collect::<Vec<_>>()),
            }
        }
        Self { complete, partial }
    }

    fn reduce_and_add_noise(&mut self, sd: f64) {
        let rng = &mut chain_rng(0, 0);
        self.partial.values.iter_mut().for_each(|value| *value += sd * normal(rng));
        if is_tall(self.complete.count, self.partial.width) {
            let mut scatter = self.complete.clone().into_scatter();
            scatter.matrix.diag_mut().mapv_inplace(|square| square + self.complete.count as f64 * sd * sd);
            self.complete = scatter.to_rows();
        } else {
            self.complete.values.mapv_inplace(|value| value + sd * normal(rng));
        }
    }
}

/// The names of some of the data's columns, as a list in words.
fn name(data: &RealData, columns: &[usize]) -> String {
    let given = |column: usize| data.names.as_ref().and_then(|names| names.get(column)).cloned();
    let names: Vec<String> =
        columns.iter().take(MOST_NAMED).map(|&column| given(column).unwrap_or((column + 1).to_string())).collect();
    let rest =
        if columns.len() > MOST_NAMED { format!(" and {} more", columns.len() - MOST_NAMED) } else { String::new() };
    format!("column{} {}{rest}", if columns.len() == 1 { "" } else { "s" }, names.join(", "))
}

/// Sets aside the columns that do not vary, and gives the rest their centres and units.
fn screen(
    data: &RealData,
    moments: &[(usize, f64, f64)],
    preparation: Preparation,
    notes: &mut Vec<String>,
) -> Columns {
    let (mut aside, mut kept) = ([const { Vec::new() }; 3], 0..);
    let mut classify = |(index, &(count, centre, unit)): (usize, &(usize, f64, f64))| {
        let (lowest, highest) = (data.lowest[index], data.highest[index]);
        // Values that differ only in their last bits were meant to be one.
        let constant = highest - lowest <= 4.0 * f64::EPSILON * highest.abs() || unit == 0.0;
        let (reason, centre, unit) = match count {
            0 => (0, f64::NAN, f64::NAN),
            _ if preparation == Preparation::AsGiven => return Column { source: kept.next(), centre: 0.0, unit: 1.0 },
            1 => (1, lowest, f64::NAN),
            _ if constant => (2, lowest, 0.0),
            _ => return Column { source: kept.next(), centre, unit },
        };
        aside[reason].push(index);
        Column { source: None, centre, unit }
    };
    let map = Columns::independent(moments.iter().enumerate().map(&mut classify).collect());
    for (columns, reason) in aside.iter().zip(["as empty", "for having a single value", "as constant"]) {
        notes.extend((!columns.is_empty()).then(|| format!("Set aside {reason}: {}.", name(data, columns))));
    }
    map
}

/// The map with each repeated column pointed at its original, if that changes anything and leaves two columns.
fn without_repeats(data: &RealData, map: &Columns, cells: &Cells, notes: &mut Vec<String>) -> Option<Columns> {
    let (repeats, originals) = (repeats::find(&cells.complete, &cells.partial), map.originals());
    if repeats.is_empty() || repeats.len() + 2 > map.width() {
        return None;
    }
    let mut columns = map.columns.clone();
    let is_repeat = |source: usize| repeats.binary_search_by_key(&source, |repeat| repeat.column).is_ok();
    for (source, old) in (0..map.width()).filter(|&source| !is_repeat(source)).enumerate() {
        columns[originals[old]].source = Some(source);
    }
    for repeat in &repeats {
        let (Column { centre, unit, .. }, source) =
            (columns[originals[repeat.column]], columns[originals[repeat.original]].source);
        columns[originals[repeat.column]] =
            Column { source, centre: centre + unit * repeat.intercept, unit: unit * repeat.slope };
    }
    let [copies, sources] = [false, true].map(|source| {
        repeats.iter().map(|repeat| originals[if source { repeat.original } else { repeat.column }]).collect::<Vec<_>>()
    });
    notes.push(format!("Set aside as repeated: {} (the same as {}).", name(data, &copies), name(data, &sources)));
    Some(Columns::independent(columns))
}

fn add_dependences(data: &RealData, map: &mut Columns, cells: &Cells, notes: &mut Vec<String>) {
    let (originals, sample) = (map.originals(), data.sample());
    let units: Vec<f64> = originals.iter().map(|&column| map.columns[column].unit).collect();
    let rounding =
        originals.iter().zip(&units).map(|(&column, &unit)| dependence::rounding_variance(sample.column(column), unit));
    let constraints = dependence::find(&cells.complete, &cells.partial, &rounding.collect::<Vec<_>>());
    if constraints.is_empty() {
        return;
    }
    // The data are taken to have been projected in their own units, as they are when a row's mean is removed.
    let smallest = units.iter().copied().fold(f64::INFINITY, f64::min);
    let scales: Vec<f64> = units.iter().map(|unit| (smallest / unit).max(1e-3).powi(2)).collect();
    let directions = scale_columns(row_major(constraints.view()), &scales);
    let root = inverse_root(product(directions.view(), constraints.t()));
    map.lost = product(product(root.view(), root.t()).view(), directions.view());
    let involved = (0..map.width()).filter(|&column| constraints.column(column).iter().any(|&weight| weight != 0.0));
    let count = constraints.nrows();
    notes.push(format!(
        "Found {count} exact linear dependence{} among {}. The model was fitted in the remaining subspace.",
        if count == 1 { "" } else { "s" },
        name(data, &involved.map(|column| originals[column]).collect::<Vec<_>>())
    ));
    map.constraints = constraints;
}

fn too_little(what: &str, needed: usize, found: usize) -> Result<(), Error> {
    let message = || format!("pca needs at least {needed} {what}, and the data have {found}");
    if found < needed { Err(Error::TooLittleData(message())) } else { Ok(()) }
}

impl PreparedTable {
    /// Also returns the mean of each of the data's columns. Any `row_factors` multiply the rows, which must be complete
    /// and not reduced.
    pub(crate) fn new(
        data: &RealData,
        preparation: Preparation,
        row_factors: Option<Vec<f64>>,
        notes: &mut Vec<String>,
    ) -> Result<(Self, Vec<f64>), Error> {
        too_little("rows", FEWEST_ROWS, data.rows)?;
        too_little("columns", 2, data.columns())?;
        let varying = data.lowest.iter().zip(&data.highest).filter(|(low, high)| low < high).count();
        if varying == 0 {
            too_little("columns that vary", 2, varying)?;
        }
        let given = Cells { complete: data.complete(), partial: data.partial.clone() };
        let moments = given.moments();
        let mut map = screen(data, &moments, preparation, notes);
        too_little("columns that vary", 2, map.width())?;
        let mut cells = given.mapped(&map);
        if preparation == Preparation::Standardised {
            if let Some(fewer) = without_repeats(data, &map, &cells, notes) {
                (cells, map) = (given.mapped(&fewer), fewer);
            }
            add_dependences(data, &mut map, &cells, notes);
        }
        too_little("rows with values", FEWEST_ROWS, cells.complete.count + cells.partial.len())?;

        let mut noise_ratio = 1.0;
        if let Some(ones) = row_factors {
            noise_ratio = ones.iter().map(|factor| factor.powi(-2)).sum::<f64>() / ones.len() as f64;
            cells.complete =
                Complete { values: scale_rows(cells.complete.values, ones.iter().copied()), ones, ..cells.complete };
        }
        let counts: Vec<f64> = cells.moments().into_iter().map(|(count, ..)| count as f64).collect();
        let squares = squared_norm(cells.complete.values.flat()) + squared_norm(&cells.partial.values);
        let mean_square = squares / counts.iter().sum::<f64>();
        let floor = if preparation == Preparation::Standardised { NOISE_FLOOR } else { BASIC_NOISE_FLOOR };
        cells.reduce_and_add_noise(floor * mean_square.sqrt());
        let Cells { complete, partial } = cells;
        let (by_row, by_column) =
            (partial.shorter_lists(), partial.columns.transposed(partial.width).shorter(partial.len()));
        let held = complete.values.len() + partial.len_of_cells();
        let dense_partial =
            is_dense(held, complete.values.len() + partial.len() * partial.width).then(|| partial.to_dense(f64::NAN));
        let table = Self {
            map,
            complete,
            partial,
            dense_partial,
            refill: OnceLock::new(),
            by_row,
            by_column,
            counts,
            mean_square,
            noise_ratio,
        };
        Ok((table, moments.into_iter().map(|(_, mean, _)| mean).collect()))
    }

    pub(crate) fn rows(&self) -> usize {
        self.complete.count + self.partial.len()
    }

    pub(crate) fn columns(&self) -> usize {
        self.map.width()
    }

    /// The size of an average row's signal over that of the stored rows', given their noise variances. Evening out
    /// rows that differ in overall scale shrinks both, so the signal makes up what the noise leaves of the variance.
    pub(crate) fn signal_ratio(&self, variances: &[f64]) -> f64 {
        let noise = mean(variances);
        let ratio = (1.0 - self.noise_ratio * noise) / (self.mean_square - noise).max(f64::MIN_POSITIVE);
        ratio.max(1.0).min(self.noise_ratio).sqrt()
    }

    /// The columns, less one for each dependence.
    pub(crate) fn rank(&self) -> usize {
        self.columns() - self.map.constraints.nrows()
    }

    /// Orthonormal rows along which the model lets rows vary freely, since the data say nothing there.
    pub(crate) fn lost_directions(&self) -> Array2<f64> {
        orthonormal(self.map.lost.view())
    }
}
