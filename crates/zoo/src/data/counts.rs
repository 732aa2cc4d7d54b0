//! Counts, reduced to what the likelihood needs: each cell's sum and number of observations, and a histogram.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayView3, Axis};

use crate::data::covariates::Covariates;
use crate::data::histogram::{Histogram, Tally};
use crate::data::layer::Layer;
use crate::data::shape::{DataShape, checked_rows};
use crate::data::sparse_counts::{SparseCounts, StoredCounts};
use crate::data::stack::StackSums;
use crate::error::Error;
use crate::linalg::row_major;

const LARGEST_COUNT: f64 = (1u64 << 53) as f64;
/// The most cells of a table or of one image, and of the images that differ in exposure together.
pub(crate) const MOST_STORED_CELLS: usize = 200_000_000;

/// The most cells of a sparse table, zeros included, since each costs arithmetic.
const MOST_SPARSE_CELLS: usize = 50_000_000_000;
const MOST_SPARSE_LINES: usize = 50_000_000;

#[inline(always)]
fn is_count_or_gap(value: f64) -> bool {
    // Adding 2⁵² rounds anything smaller to a whole number, and anything larger is whole already.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    value.is_nan()
        | ((0.0..=LARGEST_COUNT).contains(&value) & ((value >= ROUNDER) | ((value + ROUNDER) - ROUNDER == value)))
}

/// Checks that rows hold counts or gaps, and that their exposures fit them and are positive.
pub(crate) fn check_counts(
    rows: ArrayView2<'_, f64>,
    exposure: Option<ArrayView2<'_, f64>>,
    first_row: usize,
) -> Result<(), Error> {
    if !rows.fold(true, |all, &value| all & is_count_or_gap(value))
        && let Some(((row, column), &value)) = rows.indexed_iter().find(|(_, value)| !is_count_or_gap(**value))
    {
        return Err(Error::NotACount { row: first_row + row, column, value });
    }
    let Some(exposure) = exposure else { return Ok(()) };
    if exposure.broadcast(rows.dim()).is_none() {
        return Err(Error::Shape(format!(
            "an exposure of shape {:?} does not fit counts of shape {:?}",
            exposure.dim(),
            rows.dim()
        )));
    }
    match exposure.indexed_iter().find(|(_, value)| !(value.is_finite() && **value > 0.0)) {
        Some(((row, _), value)) => {
            Err(Error::Setting(format!("row {} has exposure {value}, which is not positive", first_row + row + 1)))
        }
        None => Ok(()),
    }
}

/// Counts for a [`Factorization`](crate::Factorization): one table, or a stack of images.
#[derive(Debug, Clone)]
pub struct CountData {
    pub(crate) shape: DataShape,
    pub(crate) counts: StoredCounts,
    pub(crate) covariates: Covariates,
    pub(crate) histogram: Option<Histogram>,
    pub(crate) with_exposure: bool,
    /// Some rows or images as they were given, and their exposures.
    pub(crate) sample: Array2<f64>,
    pub(crate) sample_exposure: Option<Array2<f64>>,
}

impl CountData {
    /// A table with NaN in its gaps. A zero is data. Its `exposure` multiplies each mean: give one for each cell, each
    /// row (n x 1) or each column (1 x d).
    pub fn table(counts: ArrayView2<'_, f64>, exposure: Option<ArrayView2<'_, f64>>) -> Result<Self, Error> {
        Error::limit("the number of cells", counts.len(), MOST_STORED_CELLS)?;
        check_counts(counts, exposure, 0)?;
        let (rows, columns) = counts.dim();
        let exposure = exposure.as_ref().and_then(|exposure| exposure.broadcast(counts.dim()));
        let chosen = checked_rows(rows, columns);
        Ok(Self {
            shape: DataShape {
                images: None,
                rows,
                columns,
                missing: counts.iter().filter(|value| value.is_nan()).count(),
            },
            counts: StoredCounts::Dense([Layer::of_table(counts, exposure)].into()),
            covariates: Covariates::new(),
            histogram: Some(Histogram::of(counts.iter().copied())),
            with_exposure: exposure.is_some(),
            sample: counts.select(Axis(0), &chosen),
            sample_exposure: exposure.map(|exposure| exposure.select(Axis(0), &chosen)),
        })
    }

    /// A table given as compressed sparse rows: row i has the `counts` from `row_starts[i]` up to the next start, in
    /// the columns that `column_indices` gives there. Every other cell is 0. It is held in this form.
    pub fn sparse(
        columns: usize,
        row_starts: Vec<usize>,
        column_indices: Vec<u32>,
        counts: Vec<u32>,
    ) -> Result<Self, Error> {
        let rows = row_starts.len().saturating_sub(1);
        Error::limit("the number of rows or of columns", rows.max(columns), MOST_SPARSE_LINES)?;
        Error::limit("the number of cells", rows.saturating_mul(columns), MOST_SPARSE_CELLS)?;
        let sparse = SparseCounts::new(columns, row_starts, column_indices, counts)?;
        let mut tally = Tally::default();
        sparse.counts().for_each(|count| tally.add(count));
        tally.add_zeros((rows * columns - sparse.counts().len()) as u64);
        Ok(Self {
            shape: DataShape { images: None, rows, columns, missing: 0 },
            sample: sparse.expand(&checked_rows(rows, columns)).sums,
            counts: StoredCounts::Sparse(Arc::new(sparse)),
            covariates: Covariates::new(),
            histogram: Some(tally.finish()),
            with_exposure: false,
            sample_exposure: None,
        })
    }

    /// Multiplies the means of each row of a [`sparse`](Self::sparse) table by its exposure.
    pub fn with_row_exposure(mut self, exposure: ArrayView1<'_, f64>) -> Result<Self, Error> {
        let (DataShape { rows, columns, .. }, exposure) = (self.shape, exposure.insert_axis(Axis(1)));
        let StoredCounts::Sparse(sparse) = &mut self.counts else {
            return Err(Error::Setting("a dense table or a stack takes its exposure as it is made".into()));
        };
        check_counts(Array2::zeros((rows, 1)).view(), Some(exposure), 0)?;
        let exposure = exposure.broadcast((rows, 1)).unwrap_or(exposure);
        Arc::make_mut(sparse).log_exposures[0] = exposure.iter().map(|exposure| exposure.ln()).collect();
        Ok(Self {
            with_exposure: true,
            sample_exposure: Some(exposure.select(Axis(0), &checked_rows(rows, columns))),
            ..self
        })
    }

    /// Gives the covariates of a table's rows.
    #[must_use]
    pub fn with_covariates(self, covariates: Covariates) -> Self {
        Self { covariates, ..self }
    }

    /// A stack of images x rows x columns, with NaN in its gaps.
    pub fn stack(images: ArrayView3<'_, f64>) -> Result<Self, Error> {
        let (_, height, width) = images.dim();
        let mut sums = StackSums::new(height, width)?;
        for image in images.outer_iter() {
            sums.push(row_major(image).into_flat().insert_axis(Axis(0)).view(), None)?;
        }
        Ok(sums.finish())
    }

    /// A stack that is already reduced to each pixel's sum and number of values.
    ///
    /// The `histogram` pairs each value with how often it occurs. Without it only the basic model can be fitted, and
    /// its log likelihood lacks a constant.
    pub fn reduced(
        sums: ArrayView2<'_, f64>,
        counts: ArrayView2<'_, f64>,
        histogram: Option<&[(u64, u64)]>,
    ) -> Result<Self, Error> {
        Error::limit("the number of cells", sums.len(), MOST_STORED_CELLS)?;
        if sums.dim() != counts.dim() {
            return Err(Error::Shape(format!(
                "the sums have shape {:?}, and the counts {:?}",
                sums.dim(),
                counts.dim()
            )));
        }
        check_counts(sums, None, 0).and_then(|()| check_counts(counts, None, 0))?;
        let [sums, counts] =
            [sums, counts].map(|values| row_major(values).mapv_into(|value| if value.is_nan() { 0.0 } else { value }));
        if let Some(((row, column), _)) = sums.indexed_iter().find(|(cell, sum)| **sum > 0.0 && counts[*cell] == 0.0) {
            return Err(Error::Shape(format!("row {}, column {} has a sum but no observations", row + 1, column + 1)));
        }
        let histogram = histogram.map(|pairs| Histogram::new(pairs.iter().copied()));
        let (totals, differs) = ([counts.sum(), sums.sum()], |(a, b): (f64, f64)| (a - b).abs() > 1e-12 * a);
        if let Some(own) =
            histogram.as_ref().map(Histogram::totals).filter(|own| totals.into_iter().zip(*own).any(differs))
        {
            return Err(Error::Shape(format!(
                "the histogram has {} values that sum to {}, but the cells have {} that sum to {}",
                own[0], own[1], totals[0], totals[1]
            )));
        }
        let ((rows, columns), images) = (sums.dim(), counts.fold(0.0, |most: f64, count| most.max(*count)));
        let missing = (images * counts.len() as f64 - totals[0]) as usize;
        Ok(Self {
            shape: DataShape { images: Some(images as usize), rows, columns, missing },
            counts: StoredCounts::Dense([Layer::new(sums, counts.view(), Array2::zeros((1, columns)).view())].into()),
            covariates: Covariates::new(),
            histogram,
            with_exposure: false,
            sample: Array2::zeros((0, rows * columns)),
            sample_exposure: None,
        })
    }

    /// The mean of each column, or of each pixel.
    pub(crate) fn means(&self, by_column: &StoredCounts) -> Vec<f64> {
        let StoredCounts::Dense(layers) = &self.counts else { return column_means(by_column) };
        if self.shape.images.is_none() {
            return column_means(by_column);
        }
        let zeros = Array2::<f64>::zeros((self.shape.rows, self.shape.columns));
        let add = |(sums, counts), layer: &Layer| (sums + &layer.sums, counts + layer.counts());
        let (sums, counts): (Array2<f64>, Array2<f64>) = layers.iter().fold((zeros.clone(), zeros), add);
        (sums / counts).into_iter().collect()
    }
}

fn column_means(by_column: &StoredCounts) -> Vec<f64> {
    by_column.margins(&[], |_, _, count| count).into_iter().map(|[sum, count, _]| sum / count).collect()
}
