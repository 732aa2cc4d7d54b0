//! Fused vector loops over counts, a run of cells at a time.

use std::ops::Range;

use stickbreak_autodiff::kernels::{inline, vectorized};

use crate::data::layer::{Layer, lines_per_run};
use crate::family::counts::{CountCell, CountNoises, of_column};
use crate::linalg::Real;
use crate::signal::factors::Side;

/// Some consecutive cells of some consecutive lines of a table.
#[derive(Clone)]
pub(crate) struct Tile {
    pub(crate) lines: Range<usize>,
    pub(crate) span: Range<usize>,
}

/// One property of the noise of each cell of a run.
#[derive(Clone, Default)]
struct RunValues<T> {
    cells: Vec<T>,
    /// That of each line, if it differs by line and not along one.
    by_line: Option<Vec<T>>,
}

impl<T: Real> RunValues<T> {
    #[inline(always)]
    fn of_run(&mut self, Tile { lines, span }: &Tile) -> &[T] {
        let Some(values) = &self.by_line else { return &self.cells[span.start..] };
        let lines = self.cells.chunks_exact_mut(span.len()).zip(&values[lines.clone()]);
        lines.for_each(|(cells, &value)| cells.fill(value));
        &self.cells
    }
}

/// The dispersion and the odds against a dropout of each cell of a run.
#[derive(Clone, Default)]
pub(crate) struct RunNoise<T>([RunValues<T>; 2]);

impl<T: Real> RunNoise<T> {
    /// For some lines of this side and this width.
    pub(crate) fn new(noises: &CountNoises, side: Side, lines: &[usize], width: usize) -> Self {
        let run = lines_per_run(width).min(lines.len());
        Self([&noises.dispersions, &noises.keep_odds].map(|list| {
            if side == Side::Columns && list.len() > 1 {
                let by_line = Some(lines.iter().map(|&line| T::of(list[line])).collect());
                return RunValues { cells: vec![T::zero(); run * width], by_line };
            }
            let line: Vec<T> = (0..width).map(|cell| T::of(of_column(list, cell))).collect();
            RunValues { cells: line.repeat(run), by_line: None }
        }))
    }
}

/// One layer's cells on a few consecutive lines, with their means worked out.
pub(crate) struct CellRun<'a, T> {
    /// Its lines among those of the linear predictors, and its place along them.
    tile: Tile,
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
        let (count, [dispersions, keep_odds]) = (targets.len(), &mut noise.0);
        let (dispersions, keep_odds) = (dispersions.of_run(&self.tile), keep_odds.of_run(&self.tile));
        let (sums, counts, log_means) = (&self.sums[..count], &self.counts[..count], &self.log_means[..count]);
        let (means, dispersions, keep_odds) = (&self.means[..count], &dispersions[..count], &keep_odds[..count]);
        for (at, target) in (0..count).zip(targets) {
            let (sum, count, log_mean, mean) = (sums[at], counts[at], log_means[at], means[at]);
            let (sum, count) = if sum < T::zero() { (T::zero(), T::zero()) } else { (sum, count) };
            visit(
                target,
                CountCell { sum, count, log_mean, mean, dispersion: dispersions[at], keep_odds: keep_odds[at] },
            );
        }
    }

    /// Sums a function of each cell over the layers, into lines that start `stride` apart.
    #[inline(always)]
    pub(crate) fn sum_into(
        &self,
        noise: &mut RunNoise<T>,
        (totals, stride): (&mut [T], usize),
        function: impl Fn(CountCell<T>) -> T,
    ) {
        let totals = &mut totals[self.tile.lines.start * stride..][..self.sums.len()];
        self.for_each(
            noise,
            totals,
            #[inline(always)]
            |total, cell| *total = function(cell) + if self.is_first_layer { T::zero() } else { *total },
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
        let (lines, width) = (self.tile.lines.clone(), self.tile.span.len());
        for (total, line) in totals[lines].iter_mut().zip(self.evaluate(noise, function).chunks_exact(width)) {
            *total += wide_sum(line);
        }
    }
}

#[inline(always)]
fn wide_sum<T: Real>(values: &[T]) -> f64 {
    const LANES: usize = 16;
    let ((whole, rest), mut sums) = (values.as_chunks::<LANES>(), [0.0; LANES]);
    for values in whole {
        for lane in 0..LANES {
            sums[lane] += values[lane].wide();
        }
    }
    rest.iter().fold(inline::sum(&sums), |total, value| total + value.wide())
}

/// The start of a buffer, which grows if need be.
pub(crate) fn room<T: Real>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    buffer.resize(buffer.len().max(length), T::zero());
    &mut buffer[..length]
}

/// Calls `visit` on each layer of each run of a tile, whose linear predictors `linear` holds. Mark it
/// `#[inline(always)]`.
#[inline(always)]
pub(crate) fn for_each_run<T: Real>(
    layers: &[Layer<T>],
    tile: Tile,
    linear: &[T],
    buffer: &mut Vec<T>,
    mut visit: impl FnMut(CellRun<'_, T>),
) {
    let (first, count, span, width) = (tile.lines.start, tile.lines.len(), tile.span, layers[0].sums.ncols());
    let step = if span.len() == width { lines_per_run(width) } else { 1 };
    let buffer = room(buffer, 3 * step.min(count) * span.len());
    vectorized(
        #[inline(always)]
        || {
            for start in (0..count).step_by(step) {
                let lines = start..count.min(start + step);
                let linear = &linear[lines.start * span.len()..lines.end * span.len()];
                let (log_means, rest) = buffer[..3 * linear.len()].split_at_mut(linear.len());
                let (means, values) = rest.split_at_mut(linear.len());
                for (index, layer) in layers.iter().enumerate() {
                    let [sums, counts, log_exposure] = layer.run(first + lines.start..first + lines.end);
                    let (sums, counts) = (&sums[span.start..][..linear.len()], &counts[span.start..]);
                    let sources = linear.iter().zip(&log_exposure[span.start..]);
                    for ((log_mean, mean), (&linear, &log_exposure)) in
                        log_means.iter_mut().zip(&mut *means).zip(sources)
                    {
                        let sum = linear + log_exposure;
                        *log_mean = if sum > T::LARGEST_LOG { T::LARGEST_LOG } else { sum };
                        *mean = log_mean.vector_exp();
                    }
                    let (tile, is_first_layer) = (Tile { lines: lines.clone(), span: span.clone() }, index == 0);
                    visit(CellRun { tile, sums, counts, log_means, means, values, is_first_layer });
                }
            }
        },
    );
}
