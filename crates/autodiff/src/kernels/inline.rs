//! Branch-free building blocks for loops that run inside [`vectorized`](super::vectorized).
//!
//! They give the same results anywhere, but outside it each multiply-add is a library call, and slow.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, SQRT_2};

use super::{Lanes, Math};

/// What rounding ln 2 to an `f64` leaves out.
const LN_2_REMAINDER: f64 = 2.319_046_813_846_299_6e-17;
const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// Chebyshev interpolant of (eʳ − 1 − r)/r² on |r| ≤ ½ ln 2, lowest power first.
const EXP_SERIES: [f64; 10] = [
    0.5000000000000001,
    0.16666666666666669,
    0.041666666666624164,
    0.008333333333330065,
    0.0013888888917196719,
    0.00019841269863040545,
    2.4801521322368692e-05,
    2.7557268480310024e-06,
    2.7620075879983367e-07,
    2.5100375832561234e-08,
];

/// Chebyshev interpolant of (2 artanh(s)/s − 2)/s² in s², on |s| ≤ 3 − 2√2, lowest power first.
const LN_SERIES: [f64; 7] = [
    0.666666666666667,
    0.39999999999899505,
    0.28571428625975487,
    0.2222221113479508,
    0.18182889125261723,
    0.15331721600556042,
    0.14616449685043406,
];

/// The exponential function.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    exp_and_m1(x).0
}

/// Both `eˣ` and `eˣ − 1`, the second accurate for small `x`.
#[inline(always)]
pub fn exp_and_m1(x: f64) -> (f64, f64) {
    // Adding this rounds to an integer, and leaves it in the low bits with twice the exponent's bias added.
    const ROUNDER: f64 = 1.5 * TWO_TO_52 + 2046.0;
    let x = x.clamp(-746.0, 710.0);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let power = rounded - ROUNDER;
    let r = power.mul_add(-LN_2_REMAINDER, power.mul_add(-LN_2, x));

    let pair = |index: usize| EXP_SERIES[index + 1].mul_add(r, EXP_SERIES[index]);
    let r2 = r * r;
    let r4 = r2 * r2;
    let series = pair(8).mul_add(r4, pair(6).mul_add(r2, pair(4))).mul_add(r4, pair(2).mul_add(r2, pair(0)));
    let excess = series.mul_add(r2, r);

    // Two factors, so that overflow and gradual underflow come out of the multiplication.
    let exponent = rounded.to_bits();
    let half = exponent >> 1;
    let result = (excess + 1.0) * f64::from_bits(half << 52) * f64::from_bits((exponent - half) << 52);
    (result, if power == 0.0 { excess } else { result - 1.0 })
}

/// The natural logarithm.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let subnormal = x < f64::MIN_POSITIVE;
    let normal = if subnormal { x * TWO_TO_52 } else { x };
    let bias = if subnormal { TWO_TO_52 + 1075.0 } else { TWO_TO_52 + 1023.0 };

    // Split into 2^power · (1 + f), with 1 + f between √½ and √2.
    let shifted = normal.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let power = f64::from_bits((shifted >> 52) | TWO_TO_52.to_bits()) - bias;
    let f = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;

    let result = ln_reduced(power, f, f / (2.0 + f));

    let at_edge = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    let result = if x > 0.0 { result } else { at_edge };
    if x == f64::INFINITY { x } else { result }
}

/// `ln(2^power · (1 + f))`, given `s = f / (2 + f)`, for `1 + f` between √½ and √2.
#[inline(always)]
fn ln_reduced(power: f64, f: f64, s: f64) -> f64 {
    let s2 = s * s;
    let s4 = s2 * s2;
    let pair = |index: usize| LN_SERIES[index + 1].mul_add(s2, LN_SERIES[index]);
    let series = LN_SERIES[6].mul_add(s4, pair(4)).mul_add(s4 * s4, pair(2).mul_add(s4, pair(0)));
    // 2s = f − s·f, which keeps the rounding of s out of the leading term.
    power.mul_add(LN_2, s.mul_add(series.mul_add(s2, -f), f))
}

/// `ln(1 + x)`, accurate for small `x`.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    Lanes::ln_1p(x)
}

/// `ln(1 + x)` for `x` from 0 to 1, where it needs no exponent and has no special cases.
#[inline(always)]
pub(super) fn ln_1p_of_fraction(x: f64) -> f64 {
    let (power, f) = if x > SQRT_2 - 1.0 { (1.0, x.mul_add(0.5, -0.5)) } else { (0.0, x) };
    ln_reduced(power, f, f / (2.0 + f))
}

/// Independent partial sums: enough to fill the vector units while each addition is in flight.
const WIDE: usize = 16;
const NARROW: usize = 4;

#[inline(always)]
fn reduce(x: &[f64], y: &[f64], step: impl Fn(f64, f64, f64) -> f64) -> f64 {
    let length = x.len().min(y.len());
    let ((x_wide, x), (y_wide, y)) = (x[..length].as_chunks::<WIDE>(), y[..length].as_chunks::<WIDE>());
    let mut total = 0.0;
    if !x_wide.is_empty() {
        let mut wide = [0.0; WIDE];
        for (x, y) in x_wide.iter().zip(y_wide) {
            for lane in 0..WIDE {
                wide[lane] = step(x[lane], y[lane], wide[lane]);
            }
        }
        let mut narrow = [0.0; NARROW];
        for lane in 0..NARROW {
            narrow[lane] = (wide[lane] + wide[lane + 8]) + (wide[lane + 4] + wide[lane + 12]);
        }
        total = lane_sum(narrow);
    }
    let ((x_narrow, x), (y_narrow, y)) = (x.as_chunks::<NARROW>(), y.as_chunks::<NARROW>());
    let mut narrow = [0.0; NARROW];
    for (x, y) in x_narrow.iter().zip(y_narrow) {
        for lane in 0..NARROW {
            narrow[lane] = step(x[lane], y[lane], narrow[lane]);
        }
    }
    for (&x, &y) in x.iter().zip(y) {
        total = step(x, y, total);
    }
    total + ((narrow[0] + narrow[2]) + (narrow[1] + narrow[3]))
}

/// Kept out of line: seeing the horizontal sum makes the compiler narrow the loops that feed it.
#[inline(never)]
pub(super) fn lane_sum(lanes: [f64; NARROW]) -> f64 {
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
}

/// The inner product, over the length of the shorter slice.
#[inline(always)]
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    reduce(x, y, f64::mul_add)
}

/// The sum of the values.
#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    reduce(values, values, |value, _, total| total + value)
}

/// Adds `alpha * x` to `y`, over the length of the shorter slice.
#[inline(always)]
pub fn axpy(alpha: f64, x: &[f64], y: &mut [f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y = alpha.mul_add(*x, *y);
    }
}

/// Adds the elementwise product of `a` and `b` to `y`, over the length of the shortest slice.
#[inline(always)]
pub fn add_product(a: &[f64], b: &[f64], y: &mut [f64]) {
    for ((y, a), b) in y.iter_mut().zip(a).zip(b) {
        *y = a.mul_add(*b, *y);
    }
}
