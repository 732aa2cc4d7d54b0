//! The log likelihood of counts and its derivatives, a run of cells at a time, in fused vector loops.
//!
//! A cell with sum y over n observations, log mean η = ln μ and dispersion α adds yη − (y + n/α) ln(1 + αμ), which
//! is yη − nμ in the Poisson limit α = 0.

use std::ops::Range;

use stickbreak_autodiff::kernels::vectorized;

use crate::data::layer::{Layer, lines_per_run};
use crate::linalg::Real;

/// One cell at one value of its log mean.
#[derive(Clone, Copy)]
pub(crate) struct Cell<T> {
    pub(crate) sum: T,
    pub(crate) count: T,
    log_mean: T,
    pub(crate) mean: T,
}

impl<T: Real> Cell<T> {
    #[inline(always)]
    fn poisson(self) -> T {
        self.sum * self.log_mean - self.count * self.mean
    }

    #[inline(always)]
    fn negative_binomial(self, dispersion: [T; 2], size: [T; 2]) -> T {
        let log = dispersion[0].mul_add(self.mean, dispersion[1] * self.mean).vector_ln_1p();
        self.sum * (self.log_mean - log) - self.count * size[0].mul_add(log, size[1] * log)
    }

    #[inline(always)]
    pub(crate) fn residual(self) -> T {
        self.sum - self.count * self.mean
    }

    /// The derivative by the log mean.
    #[inline(always)]
    pub(crate) fn score(self, dispersion: T) -> T {
        self.residual() / dispersion.mul_add(self.mean, T::one())
    }

    /// The Fisher information about the log mean.
    #[inline(always)]
    pub(crate) fn information(self, dispersion: T) -> T {
        self.count * self.mean / dispersion.mul_add(self.mean, T::one())
    }

    /// The negated second derivative by the log mean.
    #[inline(always)]
    pub(crate) fn curvature(self, dispersion: T) -> T {
        let excess = dispersion.mul_add(self.mean, T::one());
        dispersion.mul_add(self.sum, self.count) * self.mean / (excess * excess)
    }
}

/// One layer's cells on a few consecutive lines, with their means worked out.
pub(crate) struct CellRun<'a, T> {
    /// Its lines and its cells among those of the linear predictors.
    pub(crate) lines: Range<usize>,
    pub(crate) cells: Range<usize>,
    sums: &'a [T],
    counts: &'a [T],
    log_means: &'a [T],
    means: &'a [T],
    narrow: &'a mut [T],
    wide: &'a mut [f64],
    is_first_layer: bool,
}

impl<T: Real> CellRun<'_, T> {
    #[inline(always)]
    fn for_each<U>(&self, targets: &mut [U], visit: impl Fn(&mut U, Cell<T>)) {
        let cells = self.sums.iter().zip(self.counts).zip(self.log_means).zip(self.means);
        for (target, (((&sum, &count), &log_mean), &mean)) in targets.iter_mut().zip(cells) {
            visit(target, Cell { sum, count, log_mean, mean });
        }
    }

    /// Sums a function of each cell over the layers, into its place among the linear predictors' cells.
    #[inline(always)]
    pub(crate) fn sum_into(&self, totals: &mut [T], function: impl Fn(Cell<T>) -> T) {
        let totals = &mut totals[self.cells.clone()];
        if self.is_first_layer {
            return self.for_each(
                totals,
                #[inline(always)]
                |total, cell| *total = function(cell),
            );
        }
        self.for_each(
            totals,
            #[inline(always)]
            |total, cell| *total += function(cell),
        );
    }

    /// A function of each cell, in the double precision that long sums need.
    #[inline(always)]
    pub(crate) fn map(&mut self, function: impl Fn(Cell<T>) -> T) -> &[f64] {
        if size_of::<T>() == size_of::<f64>() {
            let wide = std::mem::take(&mut self.wide);
            self.for_each(
                wide,
                #[inline(always)]
                |value, cell| *value = function(cell).wide(),
            );
            self.wide = wide;
            return self.wide;
        }
        let narrow = std::mem::take(&mut self.narrow);
        self.for_each(
            narrow,
            #[inline(always)]
            |value, cell| *value = function(cell),
        );
        // A loop of its own, since one that mixes precisions runs at the pace of the wider.
        for (wide, narrow) in self.wide.iter_mut().zip(&*narrow) {
            *wide = narrow.wide();
        }
        self.narrow = narrow;
        self.wide
    }

    /// Each cell's term of the log likelihood.
    #[inline(always)]
    pub(crate) fn terms(&mut self, dispersion: f64) -> &[f64] {
        // Any closer to the Poisson limit, n/α could overflow.
        if dispersion < 1e12 * T::min_positive_value().wide() {
            return self.map(Cell::poisson);
        }
        // Each in two parts, since a rounding that all cells share would add up over the table.
        let [dispersion, size] =
            [dispersion, dispersion.recip()].map(|all| [T::of(all), T::of(all - T::of(all).wide())]);
        self.map(
            #[inline(always)]
            |cell| cell.negative_binomial(dispersion, size),
        )
    }
}

/// Room for the values of one run.
#[derive(Clone, Default)]
pub(crate) struct Scratch<T> {
    buffer: Vec<T>,
    wide: Vec<f64>,
}

/// Calls `visit` on each layer of each run of `linear`, which holds the linear predictors of the lines from `first`
/// on. Mark it `#[inline(always)]`.
#[inline(always)]
pub(crate) fn for_each_run<T: Real>(
    layers: &[Layer<T>],
    first: usize,
    linear: &[T],
    Scratch { buffer, wide }: &mut Scratch<T>,
    mut visit: impl FnMut(CellRun<'_, T>),
) {
    let width = layers[0].sums.ncols();
    let (count, step) = (linear.len() / width, lines_per_run(width));
    let longest = step.min(count) * width;
    buffer.resize(3 * longest, T::zero());
    wide.resize(longest, 0.0);
    vectorized(
        #[inline(always)]
        || {
            for start in (0..count).step_by(step) {
                let lines = start..count.min(start + step);
                let cells = lines.start * width..lines.end * width;
                let (log_means, rest) = buffer[..3 * cells.len()].split_at_mut(cells.len());
                let ((means, narrow), wide) = (rest.split_at_mut(cells.len()), &mut wide[..cells.len()]);
                for (index, layer) in layers.iter().enumerate() {
                    let [sums, counts, log_exposure] = layer.run(first + lines.start..first + lines.end);
                    let sources = linear[cells.clone()].iter().zip(log_exposure);
                    for ((log_mean, mean), (&linear, &log_exposure)) in
                        log_means.iter_mut().zip(&mut *means).zip(sources)
                    {
                        let sum = linear + log_exposure;
                        *log_mean = if sum > T::LARGEST_LOG { T::LARGEST_LOG } else { sum };
                        *mean = log_mean.vector_exp();
                    }
                    let (lines, cells, is_first_layer) = (lines.clone(), cells.clone(), index == 0);
                    visit(CellRun { lines, cells, sums, counts, log_means, means, narrow, wide, is_first_layer });
                }
            }
        },
    );
}
