//! The log likelihood of counts and its derivatives, a line of cells at a time, in fused vector loops.
//!
//! A cell with sum y over n observations, log mean η = ln μ and dispersion α adds yη − (y + n/α) ln(1 + αμ), which
//! is yη − nμ in the Poisson limit α = 0.

use ndarray::{Array2, ArrayView2};
use stickbreak_autodiff::kernels::{inline, vectorized};

use crate::linalg::{Rows, row_major};

/// Observations that share their means, as lines x cells.
#[derive(Debug, Clone)]
pub(crate) struct Layer {
    pub(super) sums: Array2<f64>,
    /// Where all lines are alike, these two hold only one.
    pub(super) counts: Array2<f64>,
    log_exposure: Array2<f64>,
}

fn compact(lines: ArrayView2<'_, f64>) -> Array2<f64> {
    let alike = lines.nrows() > 1 && lines.rows().into_iter().all(|line| line == lines.row(0));
    row_major(if alike { lines.slice_move(ndarray::s![..1, ..]) } else { lines })
}

impl Layer {
    pub(super) fn new(sums: Array2<f64>, counts: Array2<f64>, log_exposure: Array2<f64>) -> Self {
        Self { sums, counts: compact(counts.view()), log_exposure: compact(log_exposure.view()) }
    }

    /// From counts with NaN in their gaps, and exposures of the same shape.
    pub(super) fn of_table(counts: ArrayView2<'_, f64>, exposure: Option<ArrayView2<'_, f64>>) -> Self {
        let sums = row_major(counts);
        let present = sums.mapv(|value| f64::from(u8::from(!value.is_nan())));
        let log_exposure = exposure.map_or(Array2::zeros((1, counts.ncols())), |exposure| exposure.mapv(f64::ln));
        Self::new(sums.mapv_into(|value| if value.is_nan() { 0.0 } else { value }), present, log_exposure)
    }

    pub(super) fn transposed(&self) -> Self {
        let turn = |lines: &Array2<f64>| compact(lines.broadcast(self.sums.dim()).expect("one line or all").t());
        Self { sums: row_major(self.sums.t()), counts: turn(&self.counts), log_exposure: turn(&self.log_exposure) }
    }

    /// The sums, numbers of observations and log exposures of a line's cells.
    #[inline(always)]
    pub(super) fn line(&self, line: usize) -> [&[f64]; 3] {
        let own = |lines: &'_ Array2<f64>| line.min(lines.nrows() - 1);
        [self.sums.line(line), self.counts.line(own(&self.counts)), self.log_exposure.line(own(&self.log_exposure))]
    }
}

/// One cell at one value of its log mean.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) sum: f64,
    pub(super) count: f64,
    log_mean: f64,
    pub(super) mean: f64,
}

impl Cell {
    #[inline(always)]
    fn poisson(self) -> f64 {
        self.sum * self.log_mean - self.count * self.mean
    }

    #[inline(always)]
    fn negative_binomial(self, dispersion: f64, size: f64) -> f64 {
        self.sum * self.log_mean - self.count.mul_add(size, self.sum) * inline::ln_1p(dispersion * self.mean)
    }

    /// The derivative by the log mean.
    #[inline(always)]
    pub(super) fn score(self, dispersion: f64) -> f64 {
        (self.sum - self.count * self.mean) / dispersion.mul_add(self.mean, 1.0)
    }

    /// The Fisher information about the log mean.
    #[inline(always)]
    pub(super) fn information(self, dispersion: f64) -> f64 {
        self.count * self.mean / dispersion.mul_add(self.mean, 1.0)
    }

    /// The negated second derivative by the log mean.
    #[inline(always)]
    pub(super) fn curvature(self, dispersion: f64) -> f64 {
        dispersion.mul_add(self.sum, self.count) * self.mean / dispersion.mul_add(self.mean, 1.0).powi(2)
    }
}

/// One layer's cells on one line, with their means worked out.
pub(super) struct Line<'a> {
    sums: &'a [f64],
    counts: &'a [f64],
    log_means: &'a [f64],
    means: &'a [f64],
    scratch: &'a mut [f64],
}

impl Line<'_> {
    #[inline(always)]
    fn cells(&self) -> impl Iterator<Item = Cell> + use<'_> {
        let cells = self.sums.iter().zip(self.counts).zip(self.log_means).zip(self.means);
        cells.map(|(((&sum, &count), &log_mean), &mean)| Cell { sum, count, log_mean, mean })
    }

    /// Adds a function of each cell to its place in `totals`.
    #[inline(always)]
    pub(super) fn add_to(&self, totals: &mut [f64], function: impl Fn(Cell) -> f64) {
        for (total, cell) in totals.iter_mut().zip(self.cells()) {
            *total += function(cell);
        }
    }

    #[inline(always)]
    pub(super) fn log_likelihood(&mut self, dispersion: f64) -> f64 {
        let (terms, size) = (std::mem::take(&mut self.scratch), dispersion.recip());
        terms.fill(0.0);
        if size.is_finite() {
            self.add_to(
                terms,
                #[inline(always)]
                |cell| cell.negative_binomial(dispersion, size),
            );
        } else {
            self.add_to(terms, Cell::poisson);
        }
        self.scratch = terms;
        inline::sum(self.scratch)
    }
}

/// Calls `visit` on each layer of each row of `linear`, which holds the linear predictors of lines from `first` on.
/// Mark it `#[inline(always)]`.
#[inline(always)]
pub(super) fn for_each_line(
    layers: &[Layer],
    first: usize,
    linear: &Array2<f64>,
    mut visit: impl FnMut(usize, Line<'_>),
) {
    let width = linear.ncols();
    let mut buffer = vec![0.0; 3 * width];
    let (log_means, rest) = buffer.split_at_mut(width);
    let (means, scratch) = rest.split_at_mut(width);
    vectorized(
        #[inline(always)]
        || {
            for row in 0..linear.nrows() {
                for layer in layers {
                    let [sums, counts, log_exposure] = layer.line(first + row);
                    let cells =
                        log_means.iter_mut().zip(means.iter_mut()).zip(linear.line(row).iter().zip(log_exposure));
                    for ((log_mean, mean), (linear, log_exposure)) in cells {
                        *log_mean = linear + log_exposure;
                        *mean = inline::exp(*log_mean);
                    }
                    visit(row, Line { sums, counts, log_means, means, scratch });
                }
            }
        },
    );
}
