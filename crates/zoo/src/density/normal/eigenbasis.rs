//! Basic PCA of a complete tall table, in the eigenbasis of its scatter matrix.
//!
//! Neither the prior nor the likelihood changes when the components are rotated, so the loadings may be taken
//! trapezoidal: component k is zero along the first k − 1 eigenvectors and positive along the next. By Bartlett's
//! decomposition, the square of that element is χ² with K − k + 1 degrees of freedom, and the later ones stay standard
//! normal. This leaves the posterior with no symmetry, and a gradient that costs O(DK²).

use std::sync::Arc;

use ndarray::{Array2, s};
use stickbreak_autodiff::kernels::matrix::{self, Factor, add_matrix_product};
use stickbreak_autodiff::kernels::{inline, vectorized};
use stickbreak_model::prelude::*;
use stickbreak_samplers::ChainRng;

use crate::density::{Density, Draw};
use crate::gibbs::State;
use crate::gibbs::normal::Gaussian;
use crate::linalg::{Eigen, Rows, eigen, gram, product};
use crate::numeric::LN_2PI;
use crate::signal::factors::Side;

pub(crate) struct Eigenbasis {
    scatter: Arc<Eigen>,
    rows: usize,
    components: usize,
    noise_scale: f64,
}

impl Eigenbasis {
    /// `None` unless the model and the table are of that kind.
    pub(crate) fn new(State { factors, likelihood, .. }: &State<Gaussian>) -> Option<Self> {
        let complete = likelihood.reduced().filter(|_| likelihood.table.has_eigenbasis_form())?;
        Some(Self {
            scatter: Arc::new(eigen(gram(complete.values.t()).view())),
            rows: complete.count,
            components: factors.len(),
            noise_scale: likelihood.noise.priors.noise_scale,
        })
    }
}

impl Model for Eigenbasis {
    fn define(&self, m: &Scope) {
        let (components, columns) = (self.components, self.scatter.values.len());
        let shapes: Vec<f64> = (1..=components).rev().map(|freedom| 0.5 * freedom as f64).collect();
        let squares = m.param("squared_diagonal", Gamma::new(shapes, 0.5));
        let rest = m.params("off_diagonal", components * (2 * columns - components - 1) / 2, Normal::standard());
        let noise_sd = m.param("noise_sd", HalfCauchy::new(self.noise_scale));
        let mut likelihood = Likelihood::new(self);
        let values = m.tape().scalar_function([squares, rest, noise_sd], move |inputs, partials| {
            vectorized(
                #[inline(always)]
                || likelihood.evaluate(inputs, partials),
            )
        });
        m.factor("values", values);
    }
}

impl Density<Gaussian> for Eigenbasis {
    fn parameters(&self, state: &State<Gaussian>) -> Values {
        let loadings = trapezoidal(product(state.factors.vectors[Side::Columns].view(), self.scatter.vectors.t()));
        let rest: Vec<f64> = (0..self.components).flat_map(|row| &loadings.line(row)[row + 1..]).copied().collect();
        Values::new()
            .with("squared_diagonal", loadings.diag().mapv(|value| value * value))
            .with("off_diagonal", rest)
            .with("noise_sd", state.likelihood.noise.variances[0].sqrt())
    }

    fn restore(&self, draw: &Draw<'_>, State { factors, likelihood, .. }: &mut State<Gaussian>, rng: &mut ChainRng) {
        let mut loadings = Array2::zeros(factors.vectors[Side::Columns].dim());
        unpack(draw.get("squared_diagonal"), draw.get("off_diagonal"), loadings.flat_mut());
        factors.vectors[Side::Columns] = product(loadings.view(), self.scatter.vectors.view());
        likelihood.noise.variances.fill(draw.scalar("noise_sd").powi(2));
        likelihood.draw_rows(factors, 0.0, rng);
    }

    fn target_acceptance(&self) -> f64 {
        0.8
    }
}

/// Turns the rows, by Givens rotations, until the diagonal is positive with zeros below it.
fn trapezoidal(mut matrix: Array2<f64>) -> Array2<f64> {
    for pivot in 0..matrix.nrows() {
        for row in pivot + 1..matrix.nrows() {
            let (sin, cos) = matrix[[row, pivot]].atan2(matrix[[pivot, pivot]]).sin_cos();
            let (upper, lower) = matrix.multi_slice_mut((s![pivot, ..], s![row, ..]));
            for (upper, lower) in upper.into_iter().zip(lower) {
                (*upper, *lower) = (cos * *upper + sin * *lower, cos * *lower - sin * *upper);
            }
        }
        let sign = matrix[[pivot, pivot]].signum();
        matrix.line_mut(pivot).iter_mut().for_each(|value| *value *= sign);
    }
    matrix
}

/// Writes the diagonal of the loadings, as components x columns, and what lies to its right.
#[inline(always)]
fn unpack(squares: &[f64], mut rest: &[f64], loadings: &mut [f64]) {
    let columns = loadings.len() / squares.len();
    for (component, (row, square)) in loadings.chunks_exact_mut(columns).zip(squares).enumerate() {
        let own;
        (own, rest) = rest.split_at(columns - component - 1);
        row[component] = square.sqrt();
        row[component + 1..].copy_from_slice(own);
    }
}

/// The log likelihood of loadings W and noise variance v, through M = WWᵀ + vI and the regression R = M⁻¹W.
struct Likelihood {
    scatter: Arc<Eigen>,
    rows: f64,
    /// W, R and the derivative by W, as components x columns.
    wide: [Vec<f64>; 3],
    /// M and then RΛRᵀ, and the factor of M.
    square: [Vec<f64>; 2],
    residual: Vec<f64>,
}

impl Likelihood {
    fn new(model: &Eigenbasis) -> Self {
        let (components, columns) = (model.components, model.scatter.values.len());
        Self {
            scatter: model.scatter.clone(),
            rows: model.rows as f64,
            wide: [(); 3].map(|()| vec![0.0; components * columns]),
            square: [(); 2].map(|()| vec![0.0; components * components]),
            residual: vec![0.0; columns],
        }
    }

    /// The quadratic form of the data, times v. Along the leading eigenvectors the signal may dwarf the noise, so
    /// there the residuals are formed, and not just their inner products.
    #[inline(always)]
    fn squares(&mut self, variance: f64) -> f64 {
        let (eigenvalues, [loadings, regression, weighted]) = (&self.scatter.values, &self.wide);
        let (columns, components) = (eigenvalues.len(), loadings.len() / eigenvalues.len());
        let mut squares = inline::sum(&eigenvalues[components..]);
        for (axis, eigenvalue) in eigenvalues[..components].iter().enumerate() {
            self.residual.fill(0.0);
            self.residual[axis] = 1.0;
            let mut scores = 0.0;
            for (loadings, regression) in loadings.chunks_exact(columns).zip(regression.chunks_exact(columns)) {
                inline::axpy(-regression[axis], loadings, &mut self.residual);
                scores += regression[axis] * regression[axis];
            }
            let tail = axis * columns + components..(axis + 1) * columns;
            squares += eigenvalue * (inline::dot(&self.residual, &self.residual) + variance * scores)
                - inline::dot(&weighted[tail.clone()], &loadings[tail]);
        }
        squares
    }

    #[inline(always)]
    fn evaluate(&mut self, [squares, rest, sd]: [&[f64]; 3], [by_squares, mut by_rest, by_sd]: [&mut [f64]; 3]) -> f64 {
        let (components, columns, rows, variance) = (squares.len(), self.residual.len(), self.rows, sd[0] * sd[0]);
        let ([loadings, regression, slopes], [inner, factor]) = (&mut self.wide, &mut self.square);
        unpack(squares, rest, loadings);
        let design = Factor::new(loadings, components, columns);
        inner.fill(0.0);
        inner.iter_mut().step_by(components + 1).for_each(|diagonal| *diagonal = variance);
        add_matrix_product(1.0, design, design.transpose(), inner);
        matrix::cholesky(inner, components, factor);
        regression.copy_from_slice(loadings);
        matrix::solve_lower(factor, components, regression);
        matrix::solve_lower_transposed(factor, components, regression);
        for (slopes, regression) in slopes.chunks_exact_mut(columns).zip(regression.chunks_exact(columns)) {
            let terms = slopes.iter_mut().zip(regression).zip(&self.scatter.values);
            terms.for_each(|((slope, regression), eigenvalue)| *slope = regression * eigenvalue);
        }
        let quadratic = self.squares(variance) / variance;

        let ([loadings, regression, slopes], [inner, factor]) = (&mut self.wide, &mut self.square);
        let wide = |values| Factor::new(values, components, columns);
        inner.fill(0.0);
        add_matrix_product(1.0, Factor::new(slopes, components, columns), wide(regression).transpose(), inner);
        add_matrix_product(-1.0, Factor::new(inner, components, components), wide(loadings), slopes);
        let precision = variance.recip();
        let terms = slopes.iter_mut().zip(&*regression);
        terms.for_each(|(slope, regression)| *slope = *slope * precision - rows * regression);
        for (component, row) in slopes.chunks_exact(columns).enumerate() {
            let own;
            (own, by_rest) = by_rest.split_at_mut(columns - component - 1);
            by_squares[component] = 0.5 * row[component] / loadings[component * (columns + 1)];
            own.copy_from_slice(&row[component + 1..]);
        }
        let explained: f64 = inner.iter().step_by(components + 1).sum();
        by_sd[0] = (quadratic - explained - rows * (columns as f64 - inline::dot(regression, loadings))) / sd[0];

        let log_factor: f64 = factor.iter().step_by(components + 1).map(|diagonal| diagonal.ln()).sum();
        let log_root = (columns - components) as f64 * sd[0].ln() + log_factor;
        -rows * (0.5 * columns as f64 * LN_2PI + log_root) - 0.5 * quadratic
    }
}
