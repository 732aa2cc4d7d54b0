//! Real-valued data, gathered a block of rows at a time.

use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use crate::data::covariance::rows_with_covariance;
use crate::data::covariates::Covariates;
use crate::data::scatter::{Scatter, is_tall};
use crate::data::shape::{DataShape, list};
use crate::data::sparse_rows::SparseRows;
use crate::error::Error;
use crate::linalg::Rows;
use crate::parallel::CELLS_IN_CACHE;
use crate::row_rng::scramble;

/// Beyond this, sums of squares overflow.
const LARGEST_VALUE: f64 = 1e150;
const MOST_COLUMNS: usize = 1_000_000;
/// The most cells that are held as they are: those of wide data, and of rows with gaps.
const MOST_HELD: usize = 500_000_000;
/// A table is long once it has this many values, and this many rows for each column.
const LONG_CELLS: usize = 1 << 21;
const LONG_ROWS: usize = 40;
/// Past this many values, a long table that cannot be read again keeps only the scatter matrix of its complete rows.
const FOLDED_FROM: usize = 1 << 25;
const CELLS_PER_FOLD: usize = 1 << 20;
/// A sample takes runs of this many rows, which still show what carries over from one to the next.
const RUN: usize = 64;

pub(crate) fn check_finite(rows: ArrayView2<'_, f64>, first_row: usize) -> Result<(), Error> {
    if !rows.fold(false, |any, value| any | (value.abs() > LARGEST_VALUE)) {
        return Ok(());
    }
    let bad = rows.indexed_iter().find(|(_, value)| value.abs() > LARGEST_VALUE);
    bad.map_or(Ok(()), |((row, column), &value)| Err(Error::NotFinite { row: first_row + row, column, value }))
}

/// Some of a table's rows, with their places in it.
#[derive(Debug, Clone)]
pub(crate) struct NumberedRows {
    pub(crate) cells: SparseRows,
    pub(crate) numbers: Vec<usize>,
}

impl NumberedRows {
    fn new(columns: usize) -> Self {
        Self { cells: SparseRows::new(columns), numbers: Vec::new() }
    }

    fn push(&mut self, number: usize, cells: impl Iterator<Item = (usize, f64)>) {
        self.cells.push(cells);
        self.numbers.push(number);
    }

    /// Those whose index and number pass a test.
    pub(crate) fn filter(&self, mut keep: impl FnMut(usize, usize) -> bool) -> Self {
        let mut kept = Self::new(self.cells.width);
        for (row, &number) in self.numbers.iter().enumerate().filter(|&(row, &number)| keep(row, number)) {
            kept.push(number, self.cells.row(row));
        }
        kept
    }

    fn is_long(&self) -> bool {
        let (rows, columns, values) = (self.cells.len(), self.cells.width, self.cells.len_of_cells());
        values > LONG_CELLS && rows >= LONG_ROWS * columns && 2 * values >= rows * columns
    }
}

/// Whether a row is in a sample that has been halved this often.
fn is_sampled(number: usize, halvings: u32) -> bool {
    scramble((number / RUN) as u64 + 1).trailing_zeros() >= halvings
}

/// A table for [`BayesianPca`](crate::BayesianPca), with NaN in its gaps.
#[derive(Debug, Clone)]
pub struct RealData {
    pub(crate) rows: usize,
    /// Those of them that were never pushed.
    unseen: usize,
    missing: usize,
    pub(crate) names: Option<Vec<String>>,
    pub(crate) covariates: Covariates,
    image: Option<(usize, usize)>,
    /// Every row that has values, until the table is long. From then on, a random sample of them.
    pub(crate) sample: NumberedRows,
    halvings: u32,
    /// The rows of a long table, unless they are in `folded` or will be read again.
    pub(crate) held: Option<NumberedRows>,
    /// Complete rows that are not yet in `folded`.
    unfolded: Vec<f64>,
    folded: Option<Scatter>,
    /// Whether only a covariance matrix was given.
    pub(crate) is_summary: bool,
    /// The sum and the number of each column's values.
    totals: [Vec<f64>; 2],
}

impl RealData {
    /// A table of this width, with no rows yet.
    ///
    /// Past 33 million values, the complete rows of a tall table are reduced as they arrive, and then only plain normal
    /// noise can be fitted. If the rows can be read again, use [`sampled`](Self::sampled).
    pub fn new(columns: usize) -> Result<Self, Error> {
        Ok(Self { held: Some(NumberedRows::new(columns)), ..Self::sampled(columns)? })
    }

    /// A table that keeps only a sample of its rows once it [is long](Self::is_long), for
    /// [`BayesianPca::fit_in_passes`](crate::BayesianPca::fit_in_passes).
    pub fn sampled(columns: usize) -> Result<Self, Error> {
        Error::limit("the number of columns", columns, MOST_COLUMNS)?;
        Ok(Self {
            rows: 0,
            unseen: 0,
            missing: 0,
            names: None,
            covariates: Covariates::new(),
            image: None,
            sample: NumberedRows::new(columns),
            halvings: 0,
            held: None,
            unfolded: Vec::new(),
            folded: None,
            is_summary: false,
            totals: [(); 2].map(|()| vec![0.0; columns]),
        })
    }

    /// A stack with no images yet. Each row that is pushed is one image, row by row.
    pub fn images(height: usize, width: usize) -> Result<Self, Error> {
        Ok(Self { image: Some((height, width)), ..Self::new(height.saturating_mul(width))? })
    }

    /// A table of which only some cells are known, each as its row, its column and its value, in any order.
    pub fn from_cells(rows: usize, columns: usize, mut cells: Vec<(usize, usize, f64)>) -> Result<Self, Error> {
        Error::limit("the number of rows", rows, MOST_HELD)?;
        let mut data = Self::new(columns)?;
        cells.par_sort_unstable_by_key(|&(row, column, _)| (row, column));
        if let Some((row, column, _)) = cells.iter().find(|cell| cell.0 >= rows || cell.1 >= columns) {
            return Err(Error::Shape(format!("row {}, column {} is outside the table", row + 1, column + 1)));
        }
        if let Some(pair) = cells.windows(2).find(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1)) {
            return Err(Error::Shape(format!("row {}, column {} is given twice", pair[0].0 + 1, pair[0].1 + 1)));
        }
        if let Some(&(row, column, value)) = cells.iter().find(|cell| cell.2.abs() > LARGEST_VALUE) {
            return Err(Error::NotFinite { row, column, value });
        }
        cells.retain(|cell| !cell.2.is_nan());
        let mut rest = cells.as_slice();
        for row in 0..rows {
            let (own, later) = rest.split_at(rest.partition_point(|cell| cell.0 == row));
            own.iter().for_each(|&(_, column, value)| {
                data.totals[0][column] += value;
                data.totals[1][column] += 1.0;
            });
            data.keep(own.iter().map(|&(_, column, value)| (column, value)), own.len());
            rest = later;
        }
        Ok(data)
    }

    /// A table known only by the covariance or correlation matrix of its rows. Its noise is taken to be normal.
    pub fn from_covariance(matrix: ArrayView2<'_, f64>, observations: usize) -> Result<Self, Error> {
        let (rows, scatter) = rows_with_covariance(matrix, observations)?;
        let mut data = Self { is_summary: true, ..Self::sampled(matrix.ncols())? };
        (0..rows.nrows()).for_each(|row| data.sample.push(row, rows.line(row).iter().copied().enumerate()));
        data.totals[1].fill(observations as f64);
        if observations > rows.nrows() {
            (data.halvings, data.held, data.folded) = (1, Some(NumberedRows::new(matrix.ncols())), Some(scatter));
        }
        Ok(Self { rows: observations, ..data })
    }

    /// Names the columns, for the notes that mention them.
    #[must_use]
    pub fn named(self, names: Vec<String>) -> Self {
        Self { names: Some(names), ..self }
    }

    /// Gives the covariates of all the rows.
    #[must_use]
    pub fn with_covariates(self, covariates: Covariates) -> Self {
        Self { covariates, ..self }
    }

    /// Says that the rows pushed so far are a random sample of a table that has `rows` rows, which makes it long. Any
    /// covariates are then those of the sample.
    #[must_use]
    pub fn standing_for(self, rows: usize) -> Self {
        if rows <= self.rows || !is_tall(self.rows, self.columns() + 1) {
            return self;
        }
        let missing = (self.missing as f64 * rows as f64 / self.rows as f64) as usize;
        Self { unseen: self.unseen + rows - self.rows, rows, missing, held: None, ..self }
    }

    /// The rows that were pushed.
    pub(crate) fn rows_seen(&self) -> usize {
        self.rows - self.unseen
    }

    /// Whether some rows are known only through their scatter matrix.
    pub(crate) fn is_reduced(&self) -> bool {
        self.is_summary || self.folded.is_some() || !self.unfolded.is_empty()
    }

    /// Adds rows. After an error, none of them has been added.
    pub fn push(&mut self, rows: ArrayView2<'_, f64>) -> Result<(), Error> {
        let columns = self.columns();
        if rows.ncols() != columns {
            return Err(Error::Shape(format!("the rows have {} columns, and the table has {columns}", rows.ncols())));
        }
        check_finite(rows, self.rows)?;
        let held = self.held.iter().chain([&self.sample]).map(|rows| rows.cells.len_of_cells()).sum();
        Error::limit("the number of cells held in memory", held, MOST_HELD)?;
        // Blocks stay in cache while they are turned row-major.
        for block in rows.axis_chunks_iter(Axis(0), (CELLS_IN_CACHE / columns.max(1)).max(1)) {
            for row in block.as_standard_layout().rows() {
                let (row, [sums, counts]) = (row.to_slice().expect("just made row-major"), &mut self.totals);
                for ((sum, count), value) in sums.iter_mut().zip(counts).zip(row) {
                    *sum += if value.is_nan() { 0.0 } else { *value };
                    *count += if value.is_nan() { 0.0 } else { 1.0 };
                }
                let cells = row.iter().copied().enumerate().filter(|(_, value)| !value.is_nan());
                self.keep(cells, row.iter().filter(|value| !value.is_nan()).count());
            }
        }
        Ok(())
    }

    /// Takes the next row, which has `count` cells.
    fn keep(&mut self, cells: impl Iterator<Item = (usize, f64)> + Clone, count: usize) {
        let (number, columns, is_long) = (self.rows, self.columns(), self.is_long());
        (self.rows, self.missing) = (number + 1, self.missing + columns - count);
        if count == 0 {
            return;
        }
        match &mut self.held {
            Some(held) if count == columns && held.cells.len_of_cells() > FOLDED_FROM => {
                self.unfolded.extend(cells.clone().map(|cell| cell.1));
            }
            Some(held) if is_long => held.push(number, cells.clone()),
            _ => {}
        }
        if self.unfolded.len() >= CELLS_PER_FOLD.max(columns * columns) {
            self.folded = self.folded();
            self.unfolded.clear();
        }
        if is_sampled(number, self.halvings) {
            self.sample.push(number, cells);
        }
        if self.sample.is_long() {
            self.halvings += 1;
            let half = self.sample.filter(|_, number| is_sampled(number, self.halvings));
            let whole = std::mem::replace(&mut self.sample, half);
            if let Some(held) = self.held.as_mut().filter(|_| !is_long) {
                *held = whole;
            }
        }
    }

    /// Whether the table has over 2 million values and over 40 rows for each column, and so is fitted in passes.
    pub fn is_long(&self) -> bool {
        self.halvings > 0 || self.unseen > 0
    }

    /// The complete rows that are not held.
    pub(crate) fn folded(&self) -> Option<Scatter> {
        let columns = self.columns();
        let scatter =
            |rows: &[f64]| Scatter::of(ArrayView2::from_shape((rows.len() / columns, columns), rows).expect("whole"));
        let piece = (CELLS_PER_FOLD / 8 / columns).max(columns) * columns;
        let pieces: Vec<Scatter> = self.unfolded.par_chunks(piece).map(scatter).collect();
        self.folded.clone().into_iter().chain(pieces).reduce(|sum, piece| sum.merge(&piece))
    }

    pub(crate) fn columns(&self) -> usize {
        self.sample.cells.width
    }

    pub(crate) fn shape(&self) -> DataShape {
        let (rows, columns) = self.image.unwrap_or((self.rows, self.columns()));
        DataShape { images: self.image.map(|_| self.rows), rows, columns, missing: self.missing }
    }

    pub(crate) fn means(&self) -> Vec<f64> {
        self.totals[0].iter().zip(&self.totals[1]).map(|(sum, count)| sum / count).collect()
    }

    /// The names of some of the columns, as a list in words.
    pub(crate) fn name(&self, columns: &[usize]) -> String {
        let given = |column: usize| self.names.as_ref().and_then(|names| names.get(column)).cloned();
        list("column", columns.iter().map(|&column| given(column).unwrap_or((column + 1).to_string())))
    }
}
