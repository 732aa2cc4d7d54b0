//! A Gaussian as an affine map of standard normal noise.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use ndarray::Array2;

use super::Family;
use crate::vector::{add_scaled, dot, update_each};

/// The distribution of `mean + diag(scale) (I + mixing) noise`.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Gaussian {
    pub(super) mean: Vec<f64>,
    pub(super) scale: Vec<f64>,
    /// A strictly lower triangle, row after row. It is empty for the mean-field family.
    pub(super) mixing: Vec<f64>,
}

/// Where a row of the triangle is stored.
#[inline(always)]
pub(super) fn row(index: usize) -> Range<usize> {
    let end = index * (index + 1) / 2;
    end - index..end
}

impl Gaussian {
    pub(super) fn independent(mean: Vec<f64>, scale: Vec<f64>, family: Family) -> Self {
        let entries = if family == Family::FullRank { row(mean.len()).start } else { 0 };
        Self { mean, scale, mixing: vec![0.0; entries] }
    }

    pub(super) fn standard(dim: usize, family: Family) -> Self {
        Self::independent(vec![0.0; dim], vec![1.0; dim], family)
    }

    pub(super) fn dim(&self) -> usize {
        self.mean.len()
    }

    /// The rows that have entries in `mixing`.
    #[inline(always)]
    pub(super) fn mixed_rows(&self) -> Range<usize> {
        1..if self.mixing.is_empty() { 1 } else { self.dim() }
    }

    /// Multiplies by `I + mixing`.
    #[inline(always)]
    pub(super) fn mix(&self, values: &mut [f64]) {
        for index in self.mixed_rows().rev() {
            values[index] += dot(&self.mixing[row(index)], &values[..index]);
        }
    }

    /// Multiplies by the inverse transpose of `I + mixing`.
    #[inline(always)]
    pub(super) fn unmix_transposed(&self, values: &mut [f64]) {
        for index in self.mixed_rows().rev() {
            let factor = -values[index];
            add_scaled(&mut values[..index], factor, &self.mixing[row(index)]);
        }
    }

    /// Turns noise into a point.
    pub(super) fn place(&self, values: &mut [f64]) {
        dispatch!(Level::new(), _ => {
            self.mix(values);
            update_each(values, [&self.mean, &self.scale], |value, [mean, scale]| mean + scale * value);
        });
    }

    /// Turns a gradient with respect to a point into one with respect to its noise.
    pub(super) fn pull_back(&self, gradient: &mut [f64]) {
        dispatch!(Level::new(), _ => {
            update_each(gradient, [&self.scale], |value, [scale]| value * scale);
            for index in self.mixed_rows() {
                let factor = gradient[index];
                add_scaled(&mut gradient[..index], factor, &self.mixing[row(index)]);
            }
        });
    }

    /// The distribution of the points that `self` makes of noise drawn from `inner`.
    pub(super) fn compose(&self, inner: &Self) -> Self {
        let mut mean = inner.mean.clone();
        self.place(&mut mean);
        let mut mixing = inner.mixing.clone();
        dispatch!(Level::new(), _ => for index in self.mixed_rows() {
            let product = &mut mixing[row(index)];
            for (through, outer) in self.mixing[row(index)].iter().enumerate() {
                let factor = outer * inner.scale[through] / inner.scale[index];
                add_scaled(&mut product[..through], factor, &inner.mixing[row(through)]);
                product[through] += factor;
            }
        });
        Self { mean, scale: self.scale.iter().zip(&inner.scale).map(|(outer, inner)| outer * inner).collect(), mixing }
    }

    /// Minus the log density at the mean.
    pub(super) fn log_normalizer(&self) -> f64 {
        self.scale.iter().map(|scale| scale.ln()).sum::<f64>() + 0.5 * self.dim() as f64 * std::f64::consts::TAU.ln()
    }

    /// The marginal standard deviations.
    pub(super) fn sd(&self) -> Vec<f64> {
        let mut sd = self.scale.clone();
        for index in self.mixed_rows() {
            sd[index] *= (1.0 + dot(&self.mixing[row(index)], &self.mixing[row(index)])).sqrt();
        }
        sd
    }

    /// The lower Cholesky factor of the covariance.
    pub(super) fn cholesky(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.dim(), self.dim()), |(index, column)| {
            self.scale[index] * self.mixing[row(index)].get(column).copied().unwrap_or(f64::from(column == index))
        })
    }
}
