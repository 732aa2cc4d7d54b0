//! Passes over the cells of counts, a block of lines at a time, in whichever precision the counts allow.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::{Array2, ArrayView2, s};
use stickbreak_autodiff::kernels::vectorized;

use crate::data::layer::Layer;
use crate::data::sparse_counts::StoredCounts;
use crate::data::sparse_rows::Lists;
use crate::family::counts::{CountCell, CountFamily, CountLaw, CountNoises, with_law};
use crate::gibbs::counts::runs::{RunNoise, for_each_run};
use crate::gibbs::plane::Plane;
use crate::linalg::{Real, Rows, gather_columns, product, product_into, transposed};
use crate::parallel::{CELLS_IN_CACHE, split};
use crate::signal::factors::Side;

/// Single precision is used while its rounding error in the whole log likelihood is estimated at under this. The error
/// changes with the last bits of the unknowns, so it favours no region; it only blurs a few Metropolis decisions.
const MOST_ROUNDING_ERROR: f64 = 0.25;

/// Consecutive runs of lines whose cells fit the cache together, yet make a matrix product worth its set-up.
pub(crate) fn blocks(lines: Range<usize>, width: usize) -> impl Iterator<Item = Range<usize>> {
    /// Wide lines go 128 at a time, until those would overflow the last cache too.
    const MOST_CELLS: usize = 1 << 20;
    let fewest = (MOST_CELLS / width.max(1)).clamp(16, 128);
    let count = lines.len().div_ceil((CELLS_IN_CACHE / width.max(1)).max(fewest));
    split(lines, count)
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

    pub(crate) fn pass<'a>(&'a self, model: LineModel<'a>) -> Box<dyn Pass + 'a> {
        with_law!(self.family, Law => match &self.store {
            Precision::Single(counts) => Box::new(Typed::<_, Law>::new(counts, self.side, model)),
            Precision::Double(counts) => Box::new(Typed::<_, Law>::new(counts, self.side, model)),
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

/// Work on the lines in focus. Unknowns are components x those lines. Log likelihoods lack their normalising terms.
pub(crate) trait Pass {
    /// Chooses the lines, in rising order.
    fn focus(&mut self, lines: &[usize]);

    /// Sets the lines' unknowns, for the calls that take none.
    fn predict(&mut self, unknowns: ArrayView2<'_, f64>);

    /// The gradient of the log likelihood. Each line's own is added to `densities`.
    fn gradient(&mut self, unknowns: ArrayView2<'_, f64>, densities: Option<&mut [f64]>) -> Array2<f64>;

    /// Each line's log likelihood under each of some noises.
    fn terms(&mut self, noises: &[CountNoises]) -> Vec<Vec<f64>>;

    /// Works out a function of each cell, for the calls that follow.
    fn evaluate(&mut self, value: CellValue);

    /// The product of those values with vectors over a line's cells, as vectors x lines.
    fn along(&self, vectors: &Array2<f64>) -> Array2<f64>;

    /// Their product with vectors over the lines, as vectors x cells.
    fn across(&self, vectors: &Array2<f64>) -> Array2<f64>;

    /// Those of one line.
    fn read(&self, line: usize, values: &mut Vec<f64>);

    /// Copies them to the short lines of a plane, from `first` on.
    fn store(&self, plane: &mut Plane, first: usize);
}

struct Typed<'a, T: Real, Law> {
    counts: &'a StoredCounts<T>,
    side: Side,
    model: LineModel<'a>,
    lines: Vec<usize>,
    /// Layers in which the lines in focus are consecutive, and the first of them.
    focus: (Cow<'a, [Layer<T>]>, usize),
    noise: RunNoise<T>,
    /// The design and then the offsets.
    design: Array2<T>,
    /// The design alone, as cells x components, which spares the product a transposition of the cells.
    by_cell: Option<Array2<T>>,
    /// The unknowns and then the known values of the lines in focus.
    inputs: Array2<T>,
    linear: Vec<T>,
    values: Vec<T>,
    scratch: Vec<T>,
    law: std::marker::PhantomData<Law>,
}

#[inline(always)]
fn log_ratio<T: Real>(cell: CountCell<T>, largest: T) -> T {
    let (count, mean) = (cell.sum + T::of(PSEUDOCOUNT), cell.count.mul_add(cell.mean, T::of(PSEUDOCOUNT)));
    let size = ((count - mean).abs() / if count < mean { count } else { mean }).vector_ln_1p();
    let size = if size > largest { largest } else { size };
    if count < mean { -size } else { size }
}

impl<'a, T: Real, Law> Typed<'a, T, Law> {
    fn new(counts: &'a StoredCounts<T>, side: Side, model: LineModel<'a>) -> Self {
        let values = model.design.flat().iter().chain(model.offsets.flat()).map(|&value| T::of(value)).collect();
        let shape = (model.design.nrows() + model.offsets.nrows(), model.offsets.ncols());
        Self {
            counts,
            side,
            model,
            lines: Vec::new(),
            focus: (Cow::Borrowed(&[]), 0),
            noise: RunNoise::default(),
            design: Array2::from_shape_vec(shape, values).expect("one offset per cell"),
            by_cell: None,
            inputs: Array2::default((0, 0)),
            linear: Vec::new(),
            values: Vec::new(),
            scratch: Vec::new(),
            law: std::marker::PhantomData,
        }
    }

    fn values(&self) -> ArrayView2<'_, T> {
        ArrayView2::from_shape((self.lines.len(), self.design.ncols()), &self.values).expect("one for each cell")
    }
}

impl<T: Real, Law: CountLaw> Pass for Typed<'_, T, Law> {
    fn focus(&mut self, lines: &[usize]) {
        let LineModel { design, known, noises, strays, .. } = self.model;
        let strays = strays.filter(|strays| lines.iter().any(|&line| !strays.get(line).is_empty()));
        self.focus = match self.counts {
            StoredCounts::Dense(layers) if strays.is_none() && lines[lines.len() - 1] - lines[0] < lines.len() => {
                (Cow::Borrowed(layers), lines[0])
            }
            _ => (Cow::Owned(self.counts.select(lines)), 0),
        };
        if let Some(strays) = strays {
            let cells = lines
                .iter()
                .enumerate()
                .flat_map(|(index, &line)| strays.get(line).iter().map(move |&cell| [index, cell as usize]));
            self.focus.0.to_mut()[0].leave_out(cells);
        }
        self.noise = RunNoise::new(noises, self.side, lines, self.design.ncols());
        self.inputs = Array2::zeros((self.design.nrows(), lines.len()));
        self.inputs.slice_mut(s![design.nrows().., ..]).assign(&gather_columns(known.view(), lines).mapv(T::of));
        self.lines = lines.to_vec();
        [&mut self.linear, &mut self.values]
            .into_iter()
            .for_each(|cells| cells.resize(lines.len() * self.design.ncols(), T::zero()));
    }

    fn predict(&mut self, unknowns: ArrayView2<'_, f64>) {
        vectorized(
            #[inline(always)]
            || {
                for (component, values) in unknowns.rows().into_iter().enumerate() {
                    let values = values.to_slice().expect("unknowns are row-major");
                    self.inputs
                        .line_mut(component)
                        .iter_mut()
                        .zip(values)
                        .for_each(|(own, &value)| *own = T::of(value));
                }
            },
        );
        product_into(&mut self.linear, self.inputs.t(), self.design.view());
    }

    fn gradient(&mut self, unknowns: ArrayView2<'_, f64>, mut densities: Option<&mut [f64]>) -> Array2<f64> {
        self.predict(unknowns);
        let Self { focus, linear, scratch, noise, values, .. } = self;
        for_each_run(
            &focus.0,
            focus.1,
            linear,
            scratch,
            #[inline(always)]
            |mut run| {
                run.sum_into(
                    noise,
                    values,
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
        let own = self.design.slice(s![..unknowns.nrows(), ..]);
        let by_cell = self.by_cell.take().unwrap_or_else(|| transposed(own, |value| value));
        let by_line = product(self.values(), by_cell.view());
        self.by_cell = Some(by_cell);
        transposed(by_line.view(), T::wide)
    }

    fn terms(&mut self, noises: &[CountNoises]) -> Vec<Vec<f64>> {
        let start =
            |noises| (RunNoise::new(noises, self.side, &self.lines, self.design.ncols()), vec![0.0; self.lines.len()]);
        let mut all: Vec<(RunNoise<T>, Vec<f64>)> = noises.iter().map(start).collect();
        for_each_run(
            &self.focus.0,
            self.focus.1,
            &self.linear,
            &mut self.scratch,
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
        all.into_iter().map(|(_, totals)| totals).collect()
    }

    fn evaluate(&mut self, value: CellValue) {
        let Self { focus, linear, scratch, noise, values, .. } = self;
        for_each_run(
            &focus.0,
            focus.1,
            linear,
            scratch,
            #[inline(always)]
            |run| match value {
                CellValue::Term => run.sum_into(
                    noise,
                    values,
                    #[inline(always)]
                    |cell| Law::term(cell),
                ),
                CellValue::Score => run.sum_into(
                    noise,
                    values,
                    #[inline(always)]
                    |cell| Law::score(cell),
                ),
                CellValue::Curvature => run.sum_into(
                    noise,
                    values,
                    #[inline(always)]
                    |cell| Law::curvature(cell),
                ),
                CellValue::Information => run.sum_into(
                    noise,
                    values,
                    #[inline(always)]
                    |cell| Law::information(cell),
                ),
                CellValue::Count => run.sum_into(
                    noise,
                    values,
                    #[inline(always)]
                    |cell| if cell.count == T::zero() { -T::one() } else { cell.sum },
                ),
                CellValue::LogRatio(largest) => run.sum_into(
                    noise,
                    values,
                    #[inline(always)]
                    |cell| log_ratio(cell, T::of(largest)),
                ),
            },
        );
    }

    fn along(&self, vectors: &Array2<f64>) -> Array2<f64> {
        transposed(product(self.values(), transposed(vectors.view(), T::of).view()).view(), T::wide)
    }

    fn across(&self, vectors: &Array2<f64>) -> Array2<f64> {
        product(vectors.mapv(T::of).view(), self.values()).mapv(T::wide)
    }

    fn read(&self, line: usize, values: &mut Vec<f64>) {
        values.clear();
        values
            .extend(self.values[line * self.design.ncols()..][..self.design.ncols()].iter().map(|value| value.wide()));
    }

    fn store(&self, plane: &mut Plane, first: usize) {
        plane.assign(first, self.values());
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
            let mut pass = lines.pass(LineModel { design: &design, offsets, known, noises: &noises[0], strays: None });
            pass.focus(&(0..1500).collect::<Vec<_>>());
            pass.predict(unknowns.view());
            pass.terms(&noises).iter().map(|terms| terms.iter().sum()).collect::<Vec<f64>>()
        });
        for (own, exact) in single.iter().zip(&double) {
            assert!(((own - single[0]) - (exact - double[0])).abs() < MOST_ROUNDING_ERROR, "{own} and {exact}");
        }
    }
}
