//! Real-valued data, gathered a block of rows at a time.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::data::scatter::{Complete, Scatter};
use crate::data::shape::{DataShape, rows_to_check};
use crate::data::sparse_rows::SparseRows;
use crate::error::Error;
use crate::linalg::Rows;
use crate::numeric::EvenSample;

/// Beyond this, sums of squares overflow.
const LARGEST_VALUE: f64 = 1e150;
const MOST_COLUMNS: usize = 1_000_000;
/// The most cells that are held as they are: those of wide data, and of rows with gaps.
const MOST_HELD: usize = 500_000_000;
/// Complete rows are folded into the scatter matrix in pieces of about this many cells, several at a time.
const CELLS_PER_PIECE: usize = 1 << 17;
const PIECES: usize = 8;

pub(crate) fn check_finite(rows: ArrayView2<'_, f64>, first_row: usize) -> Result<(), Error> {
    if !rows.fold(false, |any, value| any | (value.abs() > LARGEST_VALUE)) {
        return Ok(());
    }
    let bad = rows.indexed_iter().find(|(_, value)| value.abs() > LARGEST_VALUE);
    bad.map_or(Ok(()), |((row, column), &value)| Err(Error::NotFinite { row: first_row + row, column, value }))
}

/// A table for [`BayesianPca`](crate::BayesianPca), with NaN in its gaps.
///
/// Complete rows of a tall table are reduced as they arrive, so memory grows only with the rows that have gaps.
#[derive(Debug, Clone)]
pub struct RealData {
    pub(crate) rows: usize,
    pub(crate) missing: usize,
    pub(crate) names: Option<Vec<String>>,
    image: Option<(usize, usize)>,
    folded: Option<Scatter>,
    /// Complete rows that are not yet in `folded`.
    held: Vec<f64>,
    pub(crate) partial: SparseRows,
    pub(crate) lowest: Vec<f64>,
    pub(crate) highest: Vec<f64>,
    sample: EvenSample<Vec<f64>>,
}

impl RealData {
    /// A table of this width, with no rows yet.
    pub fn new(columns: usize) -> Result<Self, Error> {
        Error::limit("the number of columns", columns, MOST_COLUMNS)?;
        Ok(Self {
            rows: 0,
            missing: 0,
            names: None,
            image: None,
            folded: None,
            held: Vec::new(),
            partial: SparseRows::new(columns),
            lowest: vec![f64::INFINITY; columns],
            highest: vec![f64::NEG_INFINITY; columns],
            sample: EvenSample::new(rows_to_check(columns)),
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
            data.push_partial(own.iter().map(|&(_, column, value)| (column, value)));
            rest = later;
        }
        Ok(data)
    }

    /// Names the columns, for the notes that mention them.
    #[must_use]
    pub fn named(self, names: Vec<String>) -> Self {
        Self { names: Some(names), ..self }
    }

    /// Adds rows. After an error, none of them has been added.
    pub fn push(&mut self, rows: ArrayView2<'_, f64>) -> Result<(), Error> {
        let columns = self.columns();
        if rows.ncols() != columns {
            return Err(Error::Shape(format!("the rows have {} columns, and the table has {columns}", rows.ncols())));
        }
        check_finite(rows, self.rows)?;
        let held = self.held.len() + self.partial.len_of_cells();
        Error::limit("the number of cells held in memory", held, MOST_HELD)?;
        // Blocks stay in cache while they are turned row-major.
        for block in rows.axis_chunks_iter(Axis(0), (CELLS_PER_PIECE / 8 / columns.max(1)).max(1)) {
            let block = block.as_standard_layout();
            for row in block.rows() {
                self.push_row(row.to_slice().expect("just made row-major"));
            }
        }
        Ok(())
    }

    fn push_row(&mut self, row: &[f64]) {
        if row.iter().fold(row.is_empty(), |any, value| any | value.is_nan()) {
            return self.push_partial(row.iter().copied().enumerate().filter(|(_, value)| !value.is_nan()));
        }
        for ((lowest, highest), &value) in self.lowest.iter_mut().zip(&mut self.highest).zip(row) {
            *lowest = if value < *lowest { value } else { *lowest };
            *highest = if value > *highest { value } else { *highest };
        }
        self.sample.offer(|| row.to_vec());
        self.held.extend_from_slice(row);
        self.rows += 1;
        let piece = (CELLS_PER_PIECE / row.len()).max(row.len());
        if self.held.len() == PIECES * piece * row.len() {
            let scatter =
                |rows: &[f64]| Scatter::of(ArrayView2::from_shape((piece, row.len()), rows).expect("whole rows"));
            let pieces: Vec<Scatter> = self.held.par_chunks(piece * row.len()).map(scatter).collect();
            self.folded = self.folded.take().into_iter().chain(pieces).reduce(|sum, piece| sum.merge(&piece));
            self.held.clear();
        }
    }

    fn push_partial(&mut self, cells: impl Iterator<Item = (usize, f64)> + Clone) {
        let (columns, mut count) = (self.columns(), 0);
        for (column, value) in cells.clone() {
            self.lowest[column] = self.lowest[column].min(value);
            self.highest[column] = self.highest[column].max(value);
            count += 1;
        }
        self.sample.offer(|| {
            let mut row = vec![f64::NAN; columns];
            cells.clone().for_each(|(column, value)| row[column] = value);
            row
        });
        if count > 0 {
            self.partial.push(cells);
        }
        self.missing += columns - count;
        self.rows += 1;
    }

    pub(crate) fn columns(&self) -> usize {
        self.partial.width
    }

    pub(crate) fn shape(&self) -> DataShape {
        let (rows, columns) = self.image.unwrap_or((self.rows, self.columns()));
        DataShape { images: self.image.map(|_| self.rows), rows, columns, missing: self.missing }
    }

    /// An even selection of the rows, as they were given.
    pub(crate) fn sample(&self) -> Array2<f64> {
        let mut sample = Array2::zeros((self.sample.items.len(), self.columns()));
        self.sample.items.iter().enumerate().for_each(|(index, row)| sample.line_mut(index).copy_from_slice(row));
        sample
    }

    /// All the rows, if none has a gap and none has been folded away.
    pub(crate) fn whole_rows(&self) -> Option<ArrayView2<'_, f64>> {
        let rows = ArrayView2::from_shape((self.held.len() / self.columns(), self.columns()), &self.held).ok();
        rows.filter(|_| self.folded.is_none() && self.partial.len() == 0)
    }

    pub(crate) fn complete(&self) -> Complete {
        let shape = (self.held.len() / self.columns(), self.columns());
        let held = Complete::new(Array2::from_shape_vec(shape, self.held.clone()).expect("whole rows"));
        match &self.folded {
            Some(folded) => held.into_scatter().merge(folded).to_rows(),
            None => held,
        }
    }
}
