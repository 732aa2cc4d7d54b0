//! The standard normal's distribution function and its inverse, without branches, for loops over many cells.

use std::f64::consts::FRAC_1_SQRT_2;

use stickbreak_autodiff::kernels::inline;
use stickbreak_autodiff::special::{LN_SQRT_TAU, normal_ln_interval_and_slopes};

use crate::linalg::Real;

#[inline(always)]
fn polynomial<T: Real, const N: usize>(x: T, highest_first: [f64; N]) -> T {
    let mut sum = T::of(highest_first[0]);
    for coefficient in &highest_first[1..] {
        sum = sum.mul_add(x, T::of(*coefficient));
    }
    sum
}

#[inline(always)]
pub(crate) fn normal_density(x: f64) -> f64 {
    inline::exp((-0.5 * x).mul_add(x, -LN_SQRT_TAU))
}

/// Φ, to a relative error of 1.2e-7 however far into the lower tail (Press and others, Numerical Recipes, 6.2).
#[inline(always)]
pub(crate) fn normal_cdf<T: Real>(x: T) -> T {
    const FIT: [f64; 10] = [
        0.17087277,
        -0.82215223,
        1.48851587,
        -1.13520398,
        0.27886807,
        -0.18628806,
        0.09678418,
        0.37409196,
        1.00002368,
        -1.26551223,
    ];
    // The cut keeps clear of subnormal numbers, which are slow.
    let (most, half) = (T::of(if size_of::<T>() == 8 { 37.0 } else { 11.5 }), T::of(0.5));
    let z = if x.abs() > most { most } else { x.abs() } * T::of(FRAC_1_SQRT_2);
    let t = z.mul_add(half, T::one()).recip();
    let tail = half * t * z.mul_add(-z, polynomial(t, FIT)).vector_exp();
    if x > T::zero() { T::one() - tail } else { tail }
}

/// Its inverse, to a relative error of 1.2e-9, by Acklam's rational functions.
#[inline(always)]
pub(crate) fn normal_quantile(chance: f64) -> f64 {
    const CENTRE: [[f64; 6]; 2] = [
        [
            -39.69683028665376,
            220.9460984245205,
            -275.9285104469687,
            138.357751867269,
            -30.66479806614716,
            2.506628277459239,
        ],
        [-54.47609879822406, 161.5858368580409, -155.6989798598866, 66.80131188771972, -13.28068155288572, 1.0],
    ];
    const TAIL: [[f64; 6]; 2] = [
        [
            -0.007784894002430293,
            -0.3223964580411365,
            -2.400758277161838,
            -2.549732539343734,
            4.374664141464968,
            2.938163982698783,
        ],
        [0.0, 0.007784695709041462, 0.3224671290700398, 2.445134137142996, 3.754408661907416, 1.0],
    ];
    let lesser = if chance > 0.5 { 1.0 - chance } else { chance };
    let lesser = if lesser > 1e-300 { lesser } else { 1e-300 };
    let (offset, root) = (lesser - 0.5, (-2.0 * inline::ln(lesser)).sqrt());
    let centre = [offset * polynomial(offset * offset, CENTRE[0]), polynomial(offset * offset, CENTRE[1])];
    let tail = [polynomial(root, TAIL[0]), polynomial(root, TAIL[1])];
    let in_tail = lesser < 0.02425;
    let lower = (if in_tail { tail[0] } else { centre[0] }) / (if in_tail { tail[1] } else { centre[1] });
    if chance > 0.5 { -lower } else { lower }
}

/// The inverse of Φ for a chance of up to ½, to seven digits (Wichura 1988).
#[inline(always)]
fn single_quantile(chance: f32) -> f32 {
    const CENTRE: [[f64; 4]; 2] =
        [[59.109374720, 159.29113202, 50.434271938, 3.3871327179], [67.187563600, 78.757757664, 17.895169469, 1.0]];
    const TAIL: [[f64; 4]; 2] =
        [[0.17023821103, 1.3067284816, 2.7568153900, 1.4234372777], [0.0, 0.12021132975, 0.73700164250, 1.0]];
    let (offset, root) = (chance - 0.5, (chance.recip() - 1.0).vector_ln_1p().sqrt() - 1.6);
    let near = offset.mul_add(-offset, 0.180625);
    let (centre, tail) = (
        [offset * polynomial(near, CENTRE[0]), polynomial(near, CENTRE[1])],
        [-polynomial(root, TAIL[0]), polynomial(root, TAIL[1])],
    );
    (if near < 0.0 { tail[0] } else { centre[0] }) / (if near < 0.0 { tail[1] } else { centre[1] })
}

/// Turns the first `count` uniform draws into standard normal ones between bounds. A draw needs few digits, and single
/// precision halves its cost. Beyond 11 sds it is the nearer bound.
///
/// Each stage is a loop of its own, since one long chain of dependent operations would leave the vector units idle.
#[inline(always)]
pub(crate) fn truncated_normals<const N: usize>(
    lower: &[f32; N],
    upper: &[f32; N],
    draws: &mut [f32; N],
    count: usize,
) {
    let ([mut below, mut within], count) = ([[0.0; N]; 2], count.next_multiple_of(16).min(N));
    // Only the lower tail keeps its digits, so an interval that lies mostly above 0 is reflected.
    for at in 0..count {
        below[at] = normal_cdf(if lower[at] > -upper[at] { -upper[at] } else { lower[at] });
    }
    for at in 0..count {
        within[at] = normal_cdf(if lower[at] > -upper[at] { -lower[at] } else { upper[at] });
    }
    for at in 0..count {
        let (mass, above) = (within[at] - below[at], 1.0 - within[at]);
        let [under, over] = [draws[at].mul_add(mass, below[at]), (1.0 - draws[at]).mul_add(mass, above)];
        let lesser = if under < over { under } else { over };
        let value = single_quantile(if lesser > 1e-30 { lesser } else { 1e-30 });
        let value = if (under < over) == (lower[at] > -upper[at]) { -value } else { value };
        let value = if value < lower[at] { lower[at] } else { value };
        draws[at] = if value > upper[at] { upper[at] } else { value };
    }
}

/// The log chance of an interval of a standard normal, and its derivatives by the mean and by the log sd. It is the
/// term of an ordered probit or of a censored normal in a user's model.
pub(crate) fn log_interval(lower: f64, upper: f64) -> [f64; 3] {
    let (value, by_lower, by_upper) = normal_ln_interval_and_slopes(lower, upper);
    let moment = |bound: f64, slope: f64| if bound.is_finite() { bound * slope } else { 0.0 };
    [value, -by_lower - by_upper, -moment(lower, by_lower) - moment(upper, by_upper)]
}

#[cfg(test)]
mod tests {
    use stickbreak_autodiff::special::normal_ln_cdf;

    use super::*;

    #[test]
    fn the_approximations_agree_with_the_exact_function_and_undo_each_other() {
        for x in (-3500..500).map(|step| f64::from(step) / 100.0) {
            let exact = normal_ln_cdf(x).exp();
            assert!((normal_cdf(x) / exact - 1.0).abs() < 2e-7, "cdf at {x}");
            assert!((normal_quantile(exact) - x).abs() < 1e-7, "quantile at {x}");
            if (-11.0..0.0).contains(&x) {
                let error = f64::from(single_quantile(exact as f32)) - x;
                assert!(error.abs() < if x > -6.0 { 1e-5 } else { 1e-3 }, "single precision at {x}");
            }
        }
    }

    #[test]
    fn a_truncated_draw_stays_within_its_bounds_however_far_out_they_lie() {
        for (lower, upper) in [(-1.0, 2.0), (60.0, f32::INFINITY), (f32::NEG_INFINITY, -60.0), (8.0, 8.1)] {
            for uniform in [1e-16, 0.3, 1.0 - 1e-16] {
                let mut draws = [uniform];
                truncated_normals(&[lower], &[upper], &mut draws, 1);
                let [value] = draws;
                assert!(value.is_finite() && (lower..=upper).contains(&value), "{value}");
            }
        }
    }
}
