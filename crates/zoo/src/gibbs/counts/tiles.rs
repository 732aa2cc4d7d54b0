//! How a [`Pass`] does its work: a product for each tile of lines and cells, and a vector loop over the result.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2, s};
use stickbreak_autodiff::kernels::vectorized;

use crate::data::layer::Layer;
use crate::data::sparse_counts::StoredCounts;
use crate::family::counts::{CountCell, CountLaw, CountNoises};
use crate::gibbs::counts::pass::{CellValue, LineModel, PSEUDOCOUNT, Pass, Passes};
use crate::gibbs::counts::runs::{CellRun, RunNoise, Tile, for_each_run, room};
use crate::gibbs::plane::Plane;
use crate::linalg::{Real, Rows, add_product, gather_columns, product, product_into, transposed};
use crate::signal::factors::Side;

/// The stretches in which lines of this width are worked on, so that a block of them stays in the second-level cache.
fn spans(width: usize) -> impl Iterator<Item = Range<usize>> {
    const LONGEST: usize = 576;
    /// A multiple of the cells that a matrix product holds in registers.
    const GRAIN: usize = 48;
    let length = width.div_ceil(width.div_ceil(LONGEST)).next_multiple_of(GRAIN);
    (0..width).step_by(length).map(move |start| start..width.min(start + length))
}

/// A stretch of the lines' cells, with its part of a model.
struct Span<T> {
    cells: Range<usize>,
    /// The design and then the offsets.
    design: Array2<T>,
    /// The design alone, as cells x components, which spares a product the transposition of the cells.
    by_cell: OnceLock<Array2<T>>,
}

/// Counts in one precision under one model.
pub(crate) struct Shared<'a, T, Law> {
    counts: &'a StoredCounts<T>,
    side: Side,
    model: LineModel<'a>,
    spans: Vec<Span<T>>,
    law: PhantomData<fn() -> Law>,
}

/// The lines in focus.
#[derive(Default)]
struct Focus<'a, T: Real> {
    lines: Vec<usize>,
    /// Layers in which they are consecutive, and the first of them.
    layers: Cow<'a, [Layer<T>]>,
    first: usize,
    /// Their unknowns and then their known values.
    inputs: Array2<T>,
    linear: Vec<T>,
    scratch: Vec<T>,
}

struct Typed<'a, T: Real, Law> {
    shared: &'a Shared<'a, T, Law>,
    focus: Focus<'a, T>,
    noise: RunNoise<T>,
    /// For each function, lines x cells.
    values: Vec<Vec<T>>,
}

#[inline(always)]
fn log_ratio<T: Real>(cell: CountCell<T>, largest: T) -> T {
    let (count, mean) = (cell.sum + T::of(PSEUDOCOUNT), cell.count.mul_add(cell.mean, T::of(PSEUDOCOUNT)));
    let size = ((count - mean).abs() / if count < mean { count } else { mean }).vector_ln_1p();
    let size = if size > largest { largest } else { size };
    if count < mean { -size } else { size }
}

impl<'a, T: Real, Law> Shared<'a, T, Law> {
    pub(crate) fn new(counts: &'a StoredCounts<T>, side: Side, model: LineModel<'a>) -> Self {
        let span = |cells: Range<usize>| {
            let shape = (model.design.nrows() + model.offsets.nrows(), cells.len());
            let mut values = Vec::with_capacity(shape.0 * shape.1);
            for line in [model.design, model.offsets].iter().flat_map(|all| all.flat().chunks_exact(all.ncols())) {
                values.extend(line[cells.clone()].iter().map(|&value| T::of(value)));
            }
            let design = Array2::from_shape_vec(shape, values).expect("one offset per cell");
            Span { cells, design, by_cell: OnceLock::new() }
        };
        Self { counts, side, model, spans: spans(model.offsets.ncols()).map(span).collect(), law: PhantomData }
    }

    fn width(&self) -> usize {
        self.model.offsets.ncols()
    }
}

impl<T: Real, Law: CountLaw> Passes for Shared<'_, T, Law> {
    fn pass(&self) -> Box<dyn Pass + '_> {
        Box::new(Typed { shared: self, focus: Focus::default(), noise: RunNoise::default(), values: Vec::new() })
    }
}

impl<T: Real> Focus<'_, T> {
    /// Calls `visit` on each run of a span. Mark it `#[inline(always)]`.
    #[inline(always)]
    fn for_each_run(&mut self, span: &Span<T>, visit: impl FnMut(CellRun<'_, T>)) {
        let linear = room(&mut self.linear, self.lines.len() * span.cells.len());
        product_into(linear, self.inputs.t(), span.design.view());
        let tile = Tile { lines: self.first..self.first + self.lines.len(), span: span.cells.clone() };
        for_each_run(&self.layers, tile, linear, &mut self.scratch, visit);
    }
}

impl<T: Real, Law> Typed<'_, T, Law> {
    fn values(&self, function: usize) -> ArrayView2<'_, T> {
        let shape = (self.focus.lines.len(), self.shared.width());
        ArrayView2::from_shape(shape, &self.values[function]).expect("one for each cell")
    }
}

impl<T: Real, Law: CountLaw> Pass for Typed<'_, T, Law> {
    fn focus(&mut self, lines: &[usize]) {
        let (Shared { counts, side, model, .. }, focus) = (self.shared, &mut self.focus);
        let strays = model.strays.filter(|strays| lines.iter().any(|&line| !strays.get(line).is_empty()));
        (focus.layers, focus.first) = match counts {
            StoredCounts::Dense(layers) if strays.is_none() && lines[lines.len() - 1] - lines[0] < lines.len() => {
                (Cow::Borrowed(&**layers), lines[0])
            }
            _ => (Cow::Owned(counts.select(lines)), 0),
        };
        if let Some(strays) = strays {
            let cells = lines
                .iter()
                .enumerate()
                .flat_map(|(index, &line)| strays.get(line).iter().map(move |&cell| [index, cell as usize]));
            focus.layers.to_mut()[0].leave_out(cells);
        }
        let (unknown, known) = (model.design.nrows(), gather_columns(model.known.view(), lines));
        focus.inputs = Array2::zeros((unknown + known.nrows(), lines.len()));
        focus.inputs.slice_mut(s![unknown.., ..]).assign(&known.mapv(T::of));
        focus.lines = lines.to_vec();
        self.noise = RunNoise::new(model.noises, *side, lines, self.shared.width());
    }

    fn set(&mut self, unknowns: ArrayView2<'_, f64>) {
        vectorized(
            #[inline(always)]
            || {
                for (component, values) in unknowns.rows().into_iter().enumerate() {
                    let values = values.to_slice().expect("unknowns are row-major");
                    let inputs = self.focus.inputs.line_mut(component);
                    inputs.iter_mut().zip(values).for_each(|(own, &value)| *own = T::of(value));
                }
            },
        );
    }

    fn gradient(&mut self, unknowns: ArrayView2<'_, f64>, mut densities: Option<&mut [f64]>) -> Array2<f64> {
        self.set(unknowns);
        let Self { shared, focus, noise, values } = self;
        values.resize(1, Vec::new());
        let mut by_line = Array2::zeros((unknowns.ncols(), unknowns.nrows()));
        for span in &shared.spans {
            let shape = (unknowns.ncols(), span.cells.len());
            let scores = room(&mut values[0], shape.0 * shape.1);
            focus.for_each_run(
                span,
                #[inline(always)]
                |mut run| {
                    run.sum_into(
                        noise,
                        (scores, shape.1),
                        #[inline(always)]
                        |cell| Law::score(cell),
                    );
                    if let Some(densities) = &mut densities {
                        run.add_to_lines(
                            noise,
                            densities,
                            #[inline(always)]
                            |cell| Law::term(cell),
                        );
                    }
                },
            );
            let own = span.design.slice(s![..unknowns.nrows(), ..]);
            let by_cell = span.by_cell.get_or_init(|| transposed(own, |value| value));
            let scores = ArrayView2::from_shape(shape, scores).expect("one for each cell");
            add_product(&mut by_line, T::one(), scores, by_cell.view());
        }
        transposed(by_line.view(), T::wide)
    }

    fn terms(&mut self, noises: &[CountNoises]) -> Vec<Vec<f64>> {
        let Self { shared, focus, .. } = self;
        let start =
            |noises| (RunNoise::new(noises, shared.side, &focus.lines, shared.width()), vec![0.0; focus.lines.len()]);
        let mut all: Vec<(RunNoise<T>, Vec<f64>)> = noises.iter().map(start).collect();
        for span in &shared.spans {
            focus.for_each_run(
                span,
                #[inline(always)]
                |mut run| {
                    for (noise, totals) in &mut all {
                        run.add_to_lines(
                            noise,
                            totals,
                            #[inline(always)]
                            |cell| Law::term(cell),
                        );
                    }
                },
            );
        }
        all.into_iter().map(|(_, totals)| totals).collect()
    }

    fn evaluate(&mut self, functions: &[CellValue]) {
        let Self { shared, focus, noise, values } = self;
        let (width, cells) = (shared.width(), focus.lines.len() * shared.width());
        values.resize(functions.len(), Vec::new());
        for span in &shared.spans {
            focus.for_each_run(
                span,
                #[inline(always)]
                |run| {
                    for (function, values) in functions.iter().zip(&mut *values) {
                        let totals = (&mut room(values, cells)[span.cells.start..], width);
                        macro_rules! sum {
                            ($cell:ident => $value:expr) => {
                                run.sum_into(
                                    noise,
                                    totals,
                                    #[inline(always)]
                                    |$cell| $value,
                                )
                            };
                        }
                        match *function {
                            CellValue::Term => sum!(cell => Law::term(cell)),
                            CellValue::Score => sum!(cell => Law::score(cell)),
                            CellValue::Curvature => sum!(cell => Law::curvature(cell)),
                            CellValue::Information => sum!(cell => Law::information(cell)),
                            CellValue::Count => {
                                sum!(cell => if cell.count == T::zero() { -T::one() } else { cell.sum })
                            }
                            CellValue::LogRatio(largest) => sum!(cell => log_ratio(cell, T::of(largest))),
                        }
                    }
                },
            );
        }
    }

    fn along(&self, function: usize, vectors: &Array2<f64>) -> Array2<f64> {
        transposed(product(self.values(function), transposed(vectors.view(), T::of).view()).view(), T::wide)
    }

    fn across(&self, function: usize, vectors: &Array2<f64>) -> Array2<f64> {
        product(vectors.mapv(T::of).view(), self.values(function)).mapv(T::wide)
    }

    fn read(&self, function: usize, line: usize, values: &mut Vec<f64>) {
        values.resize(self.shared.width(), 0.0);
        let own = &self.values[function][line * values.len()..];
        vectorized(
            #[inline(always)]
            || values.iter_mut().zip(own).for_each(|(value, own)| *value = own.wide()),
        );
    }

    fn store(&self, function: usize, plane: &mut Plane, first: usize) {
        plane.assign(first, self.values(function));
    }
}
