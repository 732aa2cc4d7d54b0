//! Vector kernels on plain slices, compiled for several instruction sets and chosen at run time.
//!
//! The functions here dispatch on every call. To pay for that once around a loop of your own, wrap the loop in
//! [`vectorized`] and call the functions of [`inline`] from it.

pub mod inline;
mod math;
pub mod matrix;

pub use math::{Lanes, Math, Scalar};

/// Runs `body` with the widest vector instructions that this processor has.
///
/// Only code that is inlined into `body` is compiled for them, so mark the closure `#[inline(always)]`, and likewise
/// the functions that it calls. [`f64::mul_add`] is then one instruction, on any processor with fused multiply-add.
#[inline(always)]
pub fn vectorized<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    {
        use fearless_simd::{Level, Simd};
        match Level::new() {
            Level::Avx512(features) => return features.vectorize(body),
            Level::Avx2(features) => return features.vectorize(body),
            _ => {}
        }
    }
    body()
}

#[inline(always)]
fn map_in_place(values: &mut [f64], function: impl Fn(f64) -> f64) {
    vectorized(
        #[inline(always)]
        || {
            for value in values {
                *value = function(*value);
            }
        },
    );
}

/// Replaces each value by its exponential, to within 2 units in the last place.
pub fn exp_in_place(values: &mut [f64]) {
    map_in_place(values, inline::exp);
}

/// Replaces each value by its natural logarithm, to within 2 units in the last place.
pub fn ln_in_place(values: &mut [f64]) {
    map_in_place(values, inline::ln);
}

/// Replaces each value `x` by `ln(1 + x)`, to within 2 units in the last place.
pub fn ln_1p_in_place(values: &mut [f64]) {
    map_in_place(values, inline::ln_1p);
}

/// The inner product, over the length of the shorter slice.
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    vectorized(
        #[inline(always)]
        || inline::dot(x, y),
    )
}

/// Adds `alpha * x` to `y`, over the length of the shorter slice.
pub fn axpy(alpha: f64, x: &[f64], y: &mut [f64]) {
    vectorized(
        #[inline(always)]
        || inline::axpy(alpha, x, y),
    );
}

/// The sum of the values.
pub fn sum(values: &[f64]) -> f64 {
    vectorized(
        #[inline(always)]
        || inline::sum(values),
    )
}
