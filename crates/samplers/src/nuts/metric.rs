//! The inverse mass matrix: a diagonal, corrected in a few directions.

use fearless_simd::{Level, Simd, dispatch};

use crate::ChainRng;
use crate::normal::fill_normal;
use crate::vector::{add_scaled, add_scaled_and_square, dot, sum_over, update_each};

/// The matrix `diag(sd²) + Σ (λ - 1) v vᵀ`, where each axis `v` is `sd` times one of some orthonormal directions.
///
/// Momenta and gradients are held *extended* by their products with the axes. The metric is diagonal on extended
/// vectors, so a leapfrog step multiplies by the axes only twice.
#[derive(Debug, Clone)]
pub(super) struct Metric {
    inverse_sd: Vec<f64>,
    /// `sd²`, followed by `λ - 1` for each axis.
    diagonal: Vec<f64>,
    /// `λ^(-1/2)` for each axis.
    momentum_scales: Vec<f64>,
    axes: Vec<f64>,
}

/// A direction of unit length among coordinates divided by their sd, and the variance along it.
pub(super) struct Stretch {
    pub(super) direction: Vec<f64>,
    pub(super) variance: f64,
}

impl Metric {
    /// The directions must be orthogonal.
    pub(super) fn new(sd: &[f64], stretches: &[Stretch]) -> Self {
        let excess = stretches.iter().map(|stretch| stretch.variance - 1.0);
        Self {
            inverse_sd: sd.iter().map(|sd| sd.recip()).collect(),
            diagonal: sd.iter().map(|sd| sd * sd).chain(excess).collect(),
            momentum_scales: stretches.iter().map(|stretch| stretch.variance.sqrt().recip()).collect(),
            axes: stretches.iter().flat_map(|stretch| stretch.direction.iter().zip(sd).map(|(u, sd)| u * sd)).collect(),
        }
    }

    /// A first guess from one gradient, under which the first step moves each coordinate by about as much.
    pub(super) fn from_gradient(gradient: &[f64]) -> Self {
        let sd: Vec<f64> = gradient.iter().map(|slope| slope.abs().max(1.0).sqrt().recip()).collect();
        Self::new(&sd, &[])
    }

    #[inline(always)]
    pub(super) fn dim(&self) -> usize {
        self.inverse_sd.len()
    }

    pub(super) fn rank(&self) -> usize {
        self.momentum_scales.len()
    }

    pub(super) fn sd(&self, coordinate: usize) -> f64 {
        self.inverse_sd[coordinate].recip()
    }

    /// Half the log determinant.
    pub(super) fn log_volume(&self) -> f64 {
        -self.inverse_sd.iter().chain(&self.momentum_scales).map(|inverse| inverse.ln()).sum::<f64>()
    }

    /// The axes, without the division that `chunks_exact` would cost every step.
    #[inline(always)]
    fn axes(&self) -> impl Iterator<Item = &[f64]> {
        (0..self.momentum_scales.len()).map(|axis| &self.axes[axis * self.dim()..][..self.dim()])
    }

    /// Fills the end of an extended vector from its first `dim` elements.
    #[inline(always)]
    pub(super) fn extend(&self, covector: &mut [f64]) {
        let (plain, products) = covector.split_at_mut(self.dim());
        for (product, axis) in products.iter_mut().zip(self.axes()) {
            *product = dot(axis, plain);
        }
    }

    /// Adds `kick` times an extended gradient to an extended momentum, and returns its squared length.
    #[inline(always)]
    pub(super) fn kick_and_square(&self, simd: impl Simd, momentum: &mut [f64], kick: f64, gradient: &[f64]) -> f64 {
        add_scaled_and_square(simd, momentum, kick, gradient, &self.diagonal)
    }

    /// Kicks a momentum, and lets that carry the position for a `time`. Long vectors are bound by memory, so both
    /// share one pass.
    #[inline(always)]
    pub(super) fn kick_and_drift(
        &self,
        [position, old_momentum, gradient]: [&[f64]; 3],
        kick: f64,
        time: f64,
        [to, momentum]: [&mut [f64]; 2],
    ) {
        let sources = position.iter().zip(&self.diagonal).zip(old_momentum.iter().zip(gradient));
        for ((to, momentum), ((position, diagonal), (old, slope))) in to.iter_mut().zip(&mut *momentum).zip(sources) {
            let kicked = old + kick * slope;
            (*to, *momentum) = (position + time * diagonal * kicked, kicked);
        }
        for (axis, index) in self.axes().zip(self.dim()..) {
            momentum[index] = old_momentum[index] + kick * gradient[index];
            add_scaled(to, time * self.diagonal[index] * momentum[index], axis);
        }
    }

    /// Draws an extended momentum, whose covariance is the inverse of the metric, and returns its squared length.
    pub(super) fn draw_momentum(&self, rng: &mut ChainRng, momentum: &mut [f64]) -> f64 {
        fill_normal(rng, &mut momentum[..self.dim()]);
        dispatch!(Level::new(), _ => {
            let square = dot(&momentum[..self.dim()], &momentum[..self.dim()]);
            update_each(&mut momentum[..self.dim()], [&self.inverse_sd], |noise, [inverse]| noise * inverse);
            self.extend(momentum);
            let (plain, products) = momentum.split_at_mut(self.dim());
            for ((product, scale), axis) in products.iter_mut().zip(&self.momentum_scales).zip(self.axes()) {
                self.add_lowered(plain, *product * (scale - 1.0), axis);
                *product *= scale;
            }
            square
        })
    }

    /// Undoes the stretches in a displacement and a gradient, which leaves them for the diagonal to whiten.
    pub(super) fn unstretch(&self, displacement: &mut [f64], gradient: &mut [f64]) {
        dispatch!(Level::new(), _ => for (axis, scale) in self.axes().zip(&self.momentum_scales) {
            let along = self.along(axis, displacement);
            add_scaled(displacement, along * (scale - 1.0), axis);
            let change = dot(axis, gradient) * (scale.recip() - 1.0);
            self.add_lowered(gradient, change, axis);
        });
    }

    /// The coordinates of a displacement along the stretched directions.
    pub(super) fn project(&self, displacement: &[f64], coordinates: &mut Vec<f64>) {
        dispatch!(Level::new(), _ => for axis in self.axes() {
            coordinates.push(self.along(axis, displacement));
        });
    }

    #[inline(always)]
    fn along(&self, axis: &[f64], displacement: &[f64]) -> f64 {
        sum_over([axis, displacement, &self.inverse_sd], |[axis, value, inverse]| axis * inverse * value * inverse)
    }

    /// Adds a multiple of an axis, turned from a displacement into a momentum.
    #[inline(always)]
    fn add_lowered(&self, covector: &mut [f64], factor: f64, axis: &[f64]) {
        update_each(covector, [axis, &self.inverse_sd], |value, [axis, inverse]| {
            value + factor * axis * inverse * inverse
        });
    }
}
