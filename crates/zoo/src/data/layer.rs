//! Counts as the likelihood stores them: for each cell a sum, a number of observations and an exposure.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ShapeBuilder, s};

use crate::linalg::{Real, Rows, row_major};

/// Enough cells to fill long vector loops, and few enough for the first-level cache.
const CELLS_PER_RUN: usize = 768;

/// How many lines of this width are worked on together.
pub(crate) fn lines_per_run(width: usize) -> usize {
    // Whole vectors leave no cells to a scalar loop.
    match CELLS_PER_RUN / width.max(1) {
        lines @ ..3 => lines.max(1),
        lines => lines.next_multiple_of(8),
    }
}

/// Observations that share their means, as lines x cells.
#[derive(Debug, Clone)]
pub(crate) struct Layer<T = f64> {
    pub(crate) sums: Array2<T>,
    /// Where all lines are alike, these two hold only one run of them.
    pub(crate) counts: Array2<T>,
    pub(crate) log_exposure: Array2<T>,
}

fn compact(values: ArrayView2<'_, f64>, (lines, width): (usize, usize)) -> Array2<f64> {
    if values.is_empty() || values.rows().into_iter().any(|line| line != values.row(0)) {
        return row_major(values);
    }
    let first = values.slice(s![..1, ..]);
    row_major(first.broadcast((lines.min(lines_per_run(width)), width)).expect("one line fits any number"))
}

impl Layer {
    /// `counts` and `log_exposure` may each be one line, which stands for all.
    pub(crate) fn new(sums: Array2<f64>, counts: ArrayView2<'_, f64>, log_exposure: ArrayView2<'_, f64>) -> Self {
        Self { counts: compact(counts, sums.dim()), log_exposure: compact(log_exposure, sums.dim()), sums }
    }

    /// From counts with NaN in their gaps, and exposures of the same shape.
    pub(crate) fn of_table(counts: ArrayView2<'_, f64>, exposure: Option<ArrayView2<'_, f64>>) -> Self {
        let sums = row_major(counts);
        let present = sums.mapv(|value| f64::from(u8::from(!value.is_nan())));
        let log_exposure = exposure.map_or(Array2::zeros((1, counts.ncols())), |exposure| exposure.mapv(f64::ln));
        let sums = sums.mapv_into(|value| if value.is_nan() { 0.0 } else { value });
        Self::new(sums, present.view(), log_exposure.view())
    }

    fn in_full<'a>(&self, values: &'a Array2<f64>) -> ArrayView2<'a, f64> {
        let stride = if values.nrows() == self.sums.nrows() && !values.is_empty() { values.ncols() } else { 0 };
        ArrayView2::from_shape(self.sums.dim().strides((stride, usize::from(!values.is_empty()))), values.flat())
            .expect("one run or all")
    }

    /// Each cell's number of observations.
    pub(crate) fn counts(&self) -> ArrayView2<'_, f64> {
        self.in_full(&self.counts)
    }

    pub(crate) fn log_exposures(&self) -> ArrayView2<'_, f64> {
        self.in_full(&self.log_exposure)
    }

    pub(crate) fn transposed(&self) -> Self {
        Self::new(row_major(self.sums.t()), self.counts().t(), self.log_exposures().t())
    }

    pub(crate) fn to_single(&self) -> Layer<f32> {
        let [sums, counts, log_exposure] = [&self.sums, &self.counts, &self.log_exposure].map(|all| all.mapv(f32::of));
        Layer { sums, counts, log_exposure }
    }
}

impl<T: Real> Layer<T> {
    /// Some of the lines.
    pub(crate) fn select(&self, lines: &[usize]) -> Self {
        let [sums, counts, log_exposure] = [&self.sums, &self.counts, &self.log_exposure].map(|values| {
            if values.nrows() < self.sums.nrows() {
                return values.clone();
            }
            let chosen: Vec<&[T]> = lines.iter().map(|&line| values.line(line)).collect();
            Array2::from_shape_vec((lines.len(), values.ncols()), chosen.concat()).expect("whole lines")
        });
        Self { sums, counts, log_exposure }
    }

    /// Makes gaps of some cells, each given as its line and its place. A negative sum marks them, which spares lines
    /// that are alike a number of observations for each cell.
    pub(crate) fn leave_out(&mut self, cells: impl Iterator<Item = [usize; 2]>) {
        cells.for_each(|cell| self.sums[cell] = -T::one());
    }

    /// The sums, numbers of observations and log exposures of the cells of at most one run of lines.
    #[inline(always)]
    pub(crate) fn run(&self, lines: Range<usize>) -> [&[T]; 3] {
        let width = self.sums.ncols();
        [&self.sums, &self.counts, &self.log_exposure].map(|values| {
            let first = if values.nrows() == self.sums.nrows() { lines.start } else { 0 };
            &values.flat()[first * width..][..lines.len() * width]
        })
    }
}
