//! Passes over the cells of counts, a block of lines at a time, in whichever precision the counts allow.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, s};
use stickbreak_autodiff::kernels::{axpy, inline, vectorized};

use crate::data::layer::Layer;
use crate::family::count_cells::{CellRun, Scratch, for_each_run};
use crate::gibbs::plane::Plane;
use crate::linalg::{Real, Rows, product, product_into, transposed};
use crate::parallel::{CELLS_IN_CACHE, split};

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

/// The layers of counts, line by line along one side.
pub(crate) enum CountLines {
    Single(Vec<Layer<f32>>),
    Double(Arc<[Layer]>),
}

impl CountLines {
    pub(crate) fn new(layers: Arc<[Layer]>) -> Self {
        // A term is the difference of two products of about y·ln y, and 1 + √√y is within a factor of 2 of that ln y.
        let square = |sum: f64, value: &f64| sum + (value * (1.0 + value.sqrt().sqrt())).powi(2);
        let size = layers.iter().map(|layer| layer.sums.fold(0.0, square)).sum::<f64>().sqrt();
        match size * f32::EPSILON.wide() < MOST_ROUNDING_ERROR {
            true => Self::Single(layers.iter().map(Layer::to_single).collect()),
            false => Self::Double(layers),
        }
    }

    /// For lines whose linear predictors are `offset` plus `design`ᵀ times their unknowns.
    pub(crate) fn pass(&self, design: &Array2<f64>, offset: &[f64]) -> Box<dyn Pass + '_> {
        match self {
            Self::Single(layers) => Box::new(Typed::new(layers, design, offset)),
            Self::Double(layers) => Box::new(Typed::new(layers, design, offset)),
        }
    }
}

/// What one pass learns of the cells' Fisher information.
pub(crate) struct Survey {
    /// Without the terms that the histogram gives.
    pub(crate) log_likelihood: f64,
    /// The information summed along each line, and along each line of the other side.
    pub(crate) own: Vec<f64>,
    pub(crate) across: Vec<f64>,
    /// That of each cell, if it was asked for.
    pub(crate) cells: Option<Array2<f64>>,
}

impl Survey {
    /// Adds the lines that follow these.
    pub(crate) fn join(mut self, later: Self) -> Self {
        self.log_likelihood += later.log_likelihood;
        self.own.extend(later.own);
        axpy(1.0, &later.across, &mut self.across);
        if let (Some(cells), Some(later)) = (&mut self.cells, later.cells) {
            cells.append(Axis(0), later.view()).expect("lines have one width");
        }
        self
    }
}

/// Unknowns are components x lines. Log likelihoods lack the terms that the histogram gives.
pub(crate) trait Pass {
    /// Chooses the lines of [`gradient`](Self::gradient), in rising order. At first they are all of them.
    fn focus(&mut self, lines: &[usize]);

    /// The gradient of the log likelihood of those lines. Each line's own is added to `densities`.
    fn gradient(
        &mut self,
        unknowns: ArrayView2<'_, f64>,
        dispersion: f64,
        densities: Option<&mut [f64]>,
    ) -> Array2<f64>;

    /// The log likelihood of some of the lines at each of some dispersions.
    fn totals(&mut self, unknowns: ArrayView2<'_, f64>, chosen: Range<usize>, dispersions: &[f64]) -> Vec<f64>;

    fn survey(
        &mut self,
        unknowns: ArrayView2<'_, f64>,
        chosen: Range<usize>,
        dispersion: f64,
        keep_cells: bool,
    ) -> Survey;

    /// The first and the negated second derivative of each cell's term.
    fn derivatives(&mut self, unknowns: ArrayView2<'_, f64>, dispersion: f64) -> [Plane; 2];
}

struct Typed<'a, T: Real> {
    layers: &'a [Layer<T>],
    /// Layers in which the lines in focus are consecutive, and the first of them.
    focus: (Cow<'a, [Layer<T>]>, usize),
    /// The design, and the offset as one more row of it.
    design: Array2<T>,
    /// The design alone, as cells x components, which spares the product a transposition of the cells.
    by_cell: Option<Array2<T>>,
    linear: Vec<T>,
    outputs: [Vec<T>; 2],
    scratch: Scratch<T>,
}

impl<'a, T: Real> Typed<'a, T> {
    fn new(layers: &'a [Layer<T>], design: &Array2<f64>, offset: &[f64]) -> Self {
        let values = design.flat().iter().chain(offset).map(|&value| T::of(value)).collect();
        let design = Array2::from_shape_vec((design.nrows() + 1, offset.len()), values).expect("one offset per cell");
        Self {
            layers,
            focus: (Cow::Borrowed(layers), 0),
            design,
            by_cell: None,
            linear: Vec::new(),
            outputs: Default::default(),
            scratch: Scratch::default(),
        }
    }

    fn width(&self) -> usize {
        self.design.ncols()
    }

    /// Works out the linear predictors of some lines, and makes room for this many outputs of their cells.
    fn predict(&mut self, unknowns: ArrayView2<'_, f64>, outputs: usize) {
        let mut extended = Array2::ones((self.design.nrows(), unknowns.ncols()));
        vectorized(
            #[inline(always)]
            || {
                for (component, values) in unknowns.rows().into_iter().enumerate() {
                    let values = values.to_slice().expect("unknowns are row-major");
                    extended.line_mut(component).iter_mut().zip(values).for_each(|(own, &value)| *own = T::of(value));
                }
            },
        );
        let cells = unknowns.ncols() * self.width();
        self.outputs[..outputs].iter_mut().chain([&mut self.linear]).for_each(|values| values.resize(cells, T::zero()));
        product_into(&mut self.linear, extended.t(), self.design.view());
    }

    /// Calls `visit` on each run of the chosen lines, with the first of its lines. Mark it `#[inline(always)]`.
    #[inline(always)]
    fn scan(
        &mut self,
        unknowns: ArrayView2<'_, f64>,
        chosen: Range<usize>,
        mut visit: impl FnMut(usize, CellRun<'_, T>),
    ) {
        for lines in blocks(chosen, self.width()) {
            self.predict(unknowns.slice(s![.., lines.clone()]), 0);
            let Self { layers, linear, scratch, .. } = self;
            for_each_run(
                layers,
                lines.start,
                linear,
                scratch,
                #[inline(always)]
                |run| visit(lines.start + run.lines.start, run),
            );
        }
    }

    fn output(&self, index: usize) -> ArrayView2<'_, T> {
        let shape = (self.linear.len() / self.width(), self.width());
        ArrayView2::from_shape(shape, &self.outputs[index]).expect("one for each cell")
    }
}

impl<T: Real> Pass for Typed<'_, T> {
    fn focus(&mut self, lines: &[usize]) {
        self.focus = match lines[lines.len() - 1] - lines[0] < lines.len() {
            true => (Cow::Borrowed(self.layers), lines[0]),
            false => (self.layers.iter().map(|layer| layer.select(lines)).collect(), 0),
        };
    }

    fn gradient(
        &mut self,
        unknowns: ArrayView2<'_, f64>,
        dispersion: f64,
        mut densities: Option<&mut [f64]>,
    ) -> Array2<f64> {
        self.predict(unknowns, 1);
        let (width, narrow, scores) = (self.width(), T::of(dispersion), &mut self.outputs[0]);
        for_each_run(
            &self.focus.0,
            self.focus.1,
            &self.linear,
            &mut self.scratch,
            #[inline(always)]
            |mut run| {
                run.sum_into(scores, |cell| cell.score(narrow));
                if let Some(densities) = &mut densities {
                    for (density, terms) in
                        densities[run.lines.clone()].iter_mut().zip(run.terms(dispersion).chunks_exact(width))
                    {
                        *density += inline::sum(terms);
                    }
                }
            },
        );
        let by_cell = self.by_cell.take().unwrap_or_else(|| transposed(self.design.slice(s![..-1, ..]), |value| value));
        let by_line = product(self.output(0), by_cell.view());
        self.by_cell = Some(by_cell);
        transposed(by_line.view(), T::wide)
    }

    fn totals(&mut self, unknowns: ArrayView2<'_, f64>, chosen: Range<usize>, dispersions: &[f64]) -> Vec<f64> {
        let mut totals = vec![0.0; dispersions.len()];
        self.scan(
            unknowns,
            chosen,
            #[inline(always)]
            |_, mut run| {
                for (total, &dispersion) in totals.iter_mut().zip(dispersions) {
                    *total += inline::sum(run.terms(dispersion));
                }
            },
        );
        totals
    }

    fn survey(
        &mut self,
        unknowns: ArrayView2<'_, f64>,
        chosen: Range<usize>,
        dispersion: f64,
        keep_cells: bool,
    ) -> Survey {
        let (count, width, narrow) = (chosen.len(), self.width(), T::of(dispersion));
        let cells = keep_cells.then(|| Array2::zeros((count, width)));
        let mut survey = Survey { log_likelihood: 0.0, own: vec![0.0; count], across: vec![0.0; width], cells };
        self.scan(
            unknowns,
            chosen.clone(),
            #[inline(always)]
            |first, mut run| {
                survey.log_likelihood += inline::sum(run.terms(dispersion));
                let information = run.map(|cell| cell.information(narrow));
                for (line, values) in (first - chosen.start..).zip(information.chunks_exact(width)) {
                    survey.own[line] += inline::sum(values);
                    inline::axpy(1.0, values, &mut survey.across);
                    if let Some(cells) = &mut survey.cells {
                        inline::axpy(1.0, values, cells.line_mut(line));
                    }
                }
            },
        );
        survey
    }

    fn derivatives(&mut self, unknowns: ArrayView2<'_, f64>, dispersion: f64) -> [Plane; 2] {
        let (mut planes, narrow) = ([(); 2].map(|()| Plane::zeros(unknowns.ncols(), self.width())), T::of(dispersion));
        for lines in blocks(0..unknowns.ncols(), self.width()) {
            self.predict(unknowns.slice(s![.., lines.clone()]), 2);
            let [scores, curvatures] = &mut self.outputs;
            for_each_run(
                self.layers,
                lines.start,
                &self.linear,
                &mut self.scratch,
                #[inline(always)]
                |run| {
                    run.sum_into(scores, |cell| cell.score(narrow));
                    run.sum_into(curvatures, |cell| cell.curvature(narrow));
                },
            );
            planes.iter_mut().enumerate().for_each(|(index, plane)| plane.assign(lines.start, self.output(index)));
        }
        planes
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
        let (design, unknowns, offset) = (normals((2, 120), rng) * 0.2, normals((2, 1500), rng), [6.0; 120]);
        let means = (product(unknowns.t(), design.view()) + offset[0]).exp();
        let layers: Arc<[Layer]> =
            [Layer::of_table(means.mapv(|mean| negative_binomial(mean, 50.0, rng)).view(), None)].into();
        let single = CountLines::new(layers.clone());
        assert!(matches!(single, CountLines::Single(_)));
        let dispersions: Vec<f64> = (0..20).map(|step| 0.02 + 1e-5 * f64::from(step)).collect();
        let [single, double] = [single, CountLines::Double(layers)]
            .map(|cells| cells.pass(&design, &offset).totals(unknowns.view(), 0..1500, &dispersions));
        for (own, exact) in single.iter().zip(&double) {
            assert!(((own - single[0]) - (exact - double[0])).abs() < MOST_ROUNDING_ERROR, "{own} and {exact}");
        }
    }
}
