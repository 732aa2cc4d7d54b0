//! Passes over the cells of counts, a block of lines at a time, in whichever precision the counts allow.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2, s};
use stickbreak_autodiff::kernels::vectorized;

use crate::data::layer::Layer;
use crate::data::sparse_counts::StoredCounts;
use crate::data::sparse_rows::Lists;
use crate::family::counts::{CountCell, CountFamily, CountLaw, CountNoises, with_law};
use crate::gibbs::counts::runs::{CellRun, RunNoise, Tile, for_each_run};
use crate::gibbs::plane::Plane;
use crate::linalg::{Real, Rows, add_product, gather_columns, product, product_into, transposed};
use crate::parallel::{CELLS_IN_CACHE, split};
use crate::signal::factors::Side;

/// Single precision is used while its rounding error in the whole log likelihood is estimated at under this. The error
/// changes with the last bits of the unknowns, so it favours no region; it only blurs a few Metropolis decisions.
const MOST_ROUNDING_ERROR: f64 = 0.25;

/// Consecutive runs of lines whose cells fit the cache together, yet make a matrix product worth its set-up.
pub(crate) fn blocks(lines: Range<usize>, width: usize) -> impl Iterator<Item = Range<usize>> {
    const FEWEST_LINES: usize = 64;
    let count = lines.len().div_ceil((CELLS_IN_CACHE / width.max(1)).max(FEWEST_LINES));
    split(lines, count)
}

/// The stretches in which lines of this width are worked on, so that a block of them stays in the second-level cache.
fn spans(width: usize) -> impl Iterator<Item = Range<usize>> {
    const LONGEST: usize = 576;
    /// A multiple of the cells that a matrix product holds in registers.
    const GRAIN: usize = 48;
    let length = width.div_ceil(width.div_ceil(LONGEST)).next_multiple_of(GRAIN);
    (0..width).step_by(length).map(move |start| start..width.min(start + length))
}

/// The counts line by line along one side, with their family.
pub(crate) struct CountLines {
    side: Side,
    family: CountFamily,
    store: Precision,
}

enum Precision {
    Single(StoredCounts<f32>),
    Double(StoredCounts),
}

/// The lines of one side as regressions: each one's linear predictors are `offsets`ᵀ times its known values plus
/// `design`ᵀ times its unknowns.
#[derive(Clone, Copy)]
pub(crate) struct LineModel<'a> {
    pub(crate) design: &'a Array2<f64>,
    pub(crate) offsets: &'a Array2<f64>,
    /// Known vectors x lines.
    pub(crate) known: &'a Array2<f64>,
    pub(crate) noises: &'a CountNoises,
    /// For each line, the cells to take for gaps.
    pub(crate) strays: Option<&'a Lists>,
}

impl CountLines {
    pub(crate) fn new(counts: &StoredCounts, side: Side, family: CountFamily) -> Self {
        // A term is the difference of two products of about y·ln y, and 1 + √√y is within a factor of 2 of that ln y.
        let size = counts.total(|value| (value * (1.0 + value.sqrt().sqrt())).powi(2)).sqrt();
        let is_single = size * f32::EPSILON.wide() < MOST_ROUNDING_ERROR;
        Self {
            side,
            family,
            store: if is_single { Precision::Single(counts.to_single()) } else { Precision::Double(counts.clone()) },
        }
    }

    pub(crate) fn under<'a>(&'a self, model: LineModel<'a>) -> Box<dyn Passes + 'a> {
        with_law!(self.family, Law => match &self.store {
            Precision::Single(counts) => Box::new(Shared::<_, Law>::new(counts, self.side, model)),
            Precision::Double(counts) => Box::new(Shared::<_, Law>::new(counts, self.side, model)),
        })
    }
}

/// A function of a cell.
#[derive(Clone, Copy)]
pub(crate) enum CellValue {
    Term,
    Score,
    Curvature,
    Information,
    /// The count itself; −1 in a gap.
    Count,
    /// The logarithm of the count over its mean, each with a pseudocount, cut off at this size.
    LogRatio(f64),
}

/// Added to a count and to its mean, so that zeros have a logarithm.
pub(crate) const PSEUDOCOUNT: f64 = 0.5;

/// Counts under one model, which threads share.
pub(crate) trait Passes: Sync {
    fn pass(&self) -> Box<dyn Pass + '_>;
}

/// Work on the lines in focus. Unknowns are components x those lines. Log likelihoods lack their normalising terms.
pub(crate) trait Pass {
    /// Chooses the lines, in rising order.
    fn focus(&mut self, lines: &[usize]);

    /// Sets the lines' unknowns, for the calls that take none.
    fn set(&mut self, unknowns: ArrayView2<'_, f64>);

    /// The gradient of the log likelihood. Each line's own is added to `densities`.
    fn gradient(&mut self, unknowns: ArrayView2<'_, f64>, densities: Option<&mut [f64]>) -> Array2<f64>;

    /// Each line's log likelihood under each of some noises.
    fn terms(&mut self, noises: &[CountNoises]) -> Vec<Vec<f64>>;

    /// Works out some functions of each cell. The calls that follow name one by its place among them.
    fn evaluate(&mut self, functions: &[CellValue]);

    /// The product of a function's values with vectors over a line's cells, as vectors x lines.
    fn along(&self, function: usize, vectors: &Array2<f64>) -> Array2<f64>;

    /// Their product with vectors over the lines, as vectors x cells.
    fn across(&self, function: usize, vectors: &Array2<f64>) -> Array2<f64>;

    /// Those of one line.
    fn read(&self, function: usize, line: usize, values: &mut Vec<f64>);

    /// Copies them to the short lines of a plane, from `first` on.
    fn store(&self, function: usize, plane: &mut Plane, first: usize);
}

/// A stretch of the lines' cells, with its part of a model.
struct Span<T> {
    cells: Range<usize>,
    /// The design and then the offsets.
    design: Array2<T>,
    /// The design alone, as cells x components, which spares a product the transposition of the cells.
    by_cell: OnceLock<Array2<T>>,
}

struct Shared<'a, T, Law> {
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
    fn new(counts: &'a StoredCounts<T>, side: Side, model: LineModel<'a>) -> Self {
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

/// The start of a buffer, which grows if need be.
fn room<T: Real>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    buffer.resize(buffer.len().max(length), T::zero());
    &mut buffer[..length]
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

#[cfg(test)]
mod tests {
    use stickbreak_model::distributions::random::negative_binomial;
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::numeric::normals;

    #[test]
    fn single_precision_gives_the_likelihood_ratios_of_double_on_large_counts() {
        let rng = &mut chain_rng(1, 0);
        let (design, unknowns) = (normals((2, 120), rng) * 0.2, normals((2, 1500), rng));
        let means = (product(unknowns.t(), design.view()) + 6.0).exp();
        let counts = StoredCounts::Dense(
            [Layer::of_table(means.mapv(|mean| negative_binomial(mean, 50.0, rng)).view(), None)].into(),
        );
        let single = CountLines::new(&counts, Side::Rows, CountFamily::NegativeBinomial);
        assert!(matches!(single.store, Precision::Single(_)));
        let double = CountLines { store: Precision::Double(counts), ..single };

        let noise = |step: u8| CountNoises::new(vec![(0.02 + 1e-5 * f32::from(step)).into()], None);
        let noises: Vec<CountNoises> = (0..20).map(noise).collect();
        let (offsets, known) = (&Array2::from_elem((1, 120), 6.0), &Array2::ones((1, 1500)));
        let [single, double] = [single, double].map(|lines| {
            let passes = lines.under(LineModel { design: &design, offsets, known, noises: &noises[0], strays: None });
            let mut pass = passes.pass();
            pass.focus(&(0..1500).collect::<Vec<_>>());
            pass.set(unknowns.view());
            pass.terms(&noises).iter().map(|terms| terms.iter().sum()).collect::<Vec<f64>>()
        });
        for (own, exact) in single.iter().zip(&double) {
            assert!(((own - single[0]) - (exact - double[0])).abs() < MOST_ROUNDING_ERROR, "{own} and {exact}");
        }
    }
}
