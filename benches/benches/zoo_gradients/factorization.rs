//! The basic factorization, differentiated by hand.

use ndarray::{Array3, Axis};
use stickbreak_autodiff::kernels::matrix::{Factor, add_matrix_product};
use stickbreak_autodiff::kernels::{inline, vectorized};
use stickbreak_samplers::LogDensity;

const INTERCEPT_PRECISION: f64 = 0.01;

/// A position holds the rows' vectors, the columns' vectors, ln γ, the logarithm of each break −ln(1 − share), and the
/// intercept.
pub(crate) struct ByHand {
    shape: (usize, usize),
    images: f64,
    sums: Vec<f64>,
    breaks: Vec<f64>,
    weights: Vec<f64>,
    /// The stick that each break leaves.
    left: Vec<f64>,
    /// The columns' vectors times their weights.
    design: Vec<f64>,
    /// Log means, and then the derivatives by them.
    cells: Vec<f64>,
}

impl ByHand {
    pub(crate) fn new(stack: &Array3<f64>, components: usize) -> Self {
        let (images, height, width) = stack.dim();
        Self {
            shape: (height, width),
            images: images as f64,
            sums: stack.sum_axis(Axis(0)).into_iter().collect(),
            breaks: vec![0.0; components - 1],
            weights: vec![0.0; components],
            left: vec![0.0; components - 1],
            design: vec![0.0; components * width],
            cells: vec![0.0; height * width],
        }
    }

    #[inline(always)]
    fn break_stick(&mut self, log_breaks: &[f64]) {
        for ((own, kept), &log) in self.breaks.iter_mut().zip(&mut self.left).zip(log_breaks) {
            *own = inline::exp(log);
            *kept = inline::exp_and_m1(-*own).1;
        }
        let mut stick = 1.0;
        for (weight, left) in self.weights.iter_mut().zip(&mut self.left) {
            *weight = -stick * *left;
            stick -= *weight;
            *left = stick;
        }
        self.weights[log_breaks.len()] = stick;
    }

    #[inline(always)]
    fn evaluate(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        let ((height, width), components) = (self.shape, self.weights.len());
        let (vectors, rest) = position.split_at((height + width) * components);
        let (rows, columns) = vectors.split_at(height * components);
        let (log_concentration, log_breaks, intercept) = (rest[0], &rest[1..components], rest[components]);
        self.break_stick(log_breaks);
        for ((design, column), weight) in
            self.design.chunks_exact_mut(width).zip(columns.chunks_exact(width)).zip(&self.weights)
        {
            design.iter_mut().zip(column).for_each(|(design, value)| *design = weight * value);
        }
        let (left, design) = (Factor::new(rows, height, components), Factor::new(&self.design, components, width));
        self.cells.fill(intercept);
        add_matrix_product(1.0, left, design, &mut self.cells);
        let linear = inline::dot(&self.sums, &self.cells);
        self.cells.iter_mut().for_each(|cell| *cell = self.images * inline::exp(*cell));
        let likelihood = linear - inline::sum(&self.cells);
        self.cells.iter_mut().zip(&self.sums).for_each(|(cell, sum)| *cell = sum - *cell);

        let (by_rows, by_rest) = gradient.split_at_mut(rows.len());
        let (by_columns, by_rest) = by_rest.split_at_mut(columns.len());
        let scores = Factor::new(&self.cells, height, width);
        by_rows.iter_mut().zip(rows).for_each(|(slope, value)| *slope = -value);
        add_matrix_product(1.0, scores, design.transpose(), by_rows);
        by_columns.fill(0.0);
        add_matrix_product(1.0, left.transpose(), scores, by_columns);

        let (concentration, mut later) = (log_concentration.exp(), 0.0);
        for (k, (slopes, column)) in
            by_columns.chunks_exact_mut(width).zip(columns.chunks_exact(width)).enumerate().rev()
        {
            let (by_weight, weight) = (inline::dot(slopes, column), self.weights[k]);
            slopes.iter_mut().zip(column).for_each(|(slope, value)| *slope = weight * *slope - value);
            if k + 1 < components {
                by_rest[1 + k] = 1.0 + self.breaks[k] * (by_weight * self.left[k] - later - concentration);
            }
            later += by_weight * weight;
        }
        let rate = concentration * (1.0 + inline::sum(&self.breaks));
        by_rest[0] = components as f64 - rate;
        by_rest[components] = inline::sum(&self.cells) - INTERCEPT_PRECISION * intercept;
        let squares = inline::dot(vectors, vectors) + INTERCEPT_PRECISION * intercept * intercept;
        likelihood - 0.5 * squares + components as f64 * log_concentration - rate + inline::sum(log_breaks)
    }
}

impl LogDensity for ByHand {
    fn dim(&self) -> usize {
        (self.shape.0 + self.shape.1 + 1) * self.weights.len() + 1
    }

    fn value_and_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        vectorized(
            #[inline(always)]
            || self.evaluate(position, gradient),
        )
    }
}
