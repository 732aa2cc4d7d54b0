//! Fused vector loops over counts, a run of cells at a time.

use std::ops::Range;

use stickbreak_autodiff::kernels::{inline, vectorized};

use crate::data::layer::{Layer, lines_per_run};
use crate::family::counts::{CountCell, CountNoises, of_column};
use crate::linalg::Real;
use crate::signal::factors::Side;

/// The dispersion and the odds against a dropout of each cell of a run.
#[derive(Clone, Default)]
pub(crate) struct RunNoise<T> {
    cells: [Vec<T>; 2],
    /// The same for each line, if they differ by line and not along one.
    by_line: Option<[Vec<T>; 2]>,
}

impl<T: Real> RunNoise<T> {
    /// For some lines of this side and this width.
    pub(crate) fn new(noises: &CountNoises, side: Side, lines: &[usize], width: usize) -> Self {
        let (lists, run) = ([&noises.dispersions, &noises.keep_odds], lines_per_run(width).min(lines.len()));
        if side == Side::Columns && lists.iter().any(|list| list.len() > 1) {
            let by_line = lists.map(|list| lines.iter().map(|&line| T::of(of_column(list, line))).collect());
            return Self { cells: [(); 2].map(|()| vec![T::zero(); run * width]), by_line: Some(by_line) };
        }
        let tile =
            |list: &Vec<f64>| (0..width).map(|cell| T::of(of_column(list, cell))).collect::<Vec<T>>().repeat(run);
        Self { cells: lists.map(tile), by_line: None }
    }

    #[inline(always)]
    fn of_run(&mut self, lines: Range<usize>, width: usize) -> &[Vec<T>; 2] {
        for (cells, values) in self.cells.iter_mut().zip(self.by_line.iter().flatten()) {
            cells.chunks_exact_mut(width).zip(&values[lines.clone()]).for_each(|(cells, &value)| cells.fill(value));
        }
        &self.cells
    }
}

/// One layer's cells on a few consecutive lines, with their means worked out.
pub(crate) struct CellRun<'a, T> {
    /// Its lines and its cells among those of the linear predictors.
    pub(crate) lines: Range<usize>,
    cells: Range<usize>,
    sums: &'a [T],
    counts: &'a [T],
    log_means: &'a [T],
    means: &'a [T],
    values: &'a mut [T],
    is_first_layer: bool,
}

impl<T: Real> CellRun<'_, T> {
    #[inline(always)]
    fn for_each(&self, noise: &mut RunNoise<T>, targets: &mut [T], visit: impl Fn(&mut T, CountCell<T>)) {
        let (count, [dispersions, keep_odds]) =
            (targets.len(), noise.of_run(self.lines.clone(), self.cells.len() / self.lines.len()));
        let (sums, counts, log_means) = (&self.sums[..count], &self.counts[..count], &self.log_means[..count]);
        let (means, dispersions, keep_odds) = (&self.means[..count], &dispersions[..count], &keep_odds[..count]);
        for (at, target) in (0..count).zip(targets) {
            let (sum, count, log_mean, mean) = (sums[at], counts[at], log_means[at], means[at]);
            visit(
                target,
                CountCell { sum, count, log_mean, mean, dispersion: dispersions[at], keep_odds: keep_odds[at] },
            );
        }
    }

    /// Sums a function of each cell over the layers, into its place among the linear predictors' cells.
    #[inline(always)]
    pub(crate) fn sum_into(&self, noise: &mut RunNoise<T>, totals: &mut [T], function: impl Fn(CountCell<T>) -> T) {
        let totals = &mut totals[self.cells.clone()];
        if self.is_first_layer {
            totals.fill(T::zero());
        }
        self.for_each(
            noise,
            totals,
            #[inline(always)]
            |total, cell| *total += function(cell),
        );
    }

    /// A function of each cell.
    #[inline(always)]
    fn evaluate(&mut self, noise: &mut RunNoise<T>, function: impl Fn(CountCell<T>) -> T) -> &[T] {
        let values = std::mem::take(&mut self.values);
        self.for_each(
            noise,
            values,
            #[inline(always)]
            |value, cell| *value = function(cell),
        );
        self.values = values;
        self.values
    }

    /// Its sum.
    #[inline(always)]
    pub(crate) fn total(&mut self, noise: &mut RunNoise<T>, function: impl Fn(CountCell<T>) -> T) -> f64 {
        wide_sum(self.evaluate(noise, function))
    }

    /// Adds a function of each cell to its line's total, in the double precision that long sums need.
    #[inline(always)]
    pub(crate) fn add_to_lines(
        &mut self,
        noise: &mut RunNoise<T>,
        totals: &mut [f64],
        function: impl Fn(CountCell<T>) -> T,
    ) {
        let (lines, width) = (self.lines.clone(), self.cells.len() / self.lines.len());
        for (total, line) in totals[lines].iter_mut().zip(self.evaluate(noise, function).chunks_exact(width)) {
            *total += wide_sum(line);
        }
    }
}

#[inline(always)]
pub(crate) fn wide_sum<T: Real>(values: &[T]) -> f64 {
    const AT_ONCE: usize = 256;
    let (mut total, mut wide) = (0.0, [0.0; AT_ONCE]);
    for values in values.chunks(AT_ONCE) {
        // A loop of its own, since one that mixes precisions runs at the pace of the wider.
        wide.iter_mut().zip(values).for_each(|(wide, value)| *wide = value.wide());
        total += inline::sum(&wide[..values.len()]);
    }
    total
}

/// Calls `visit` on each layer of each run of `linear`, which holds the linear predictors of the lines from `first`
/// on. Mark it `#[inline(always)]`.
#[inline(always)]
pub(crate) fn for_each_run<T: Real>(
    layers: &[Layer<T>],
    first: usize,
    linear: &[T],
    buffer: &mut Vec<T>,
    mut visit: impl FnMut(CellRun<'_, T>),
) {
    let width = layers[0].sums.ncols();
    let (count, step) = (linear.len() / width, lines_per_run(width));
    buffer.resize(3 * step.min(count) * width, T::zero());
    vectorized(
        #[inline(always)]
        || {
            for start in (0..count).step_by(step) {
                let lines = start..count.min(start + step);
                let cells = lines.start * width..lines.end * width;
                let (log_means, rest) = buffer[..3 * cells.len()].split_at_mut(cells.len());
                let (means, values) = rest.split_at_mut(cells.len());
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
                    visit(CellRun { lines, cells, sums, counts, log_means, means, values, is_first_layer });
                }
            }
        },
    );
}
