//! Single and double precision behind one trait. Single does twice the work in each vector instruction.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use ndarray::NdFloat;
use stickbreak_autodiff::kernels::inline;

/// The functions are branch-free, for loops inside [`vectorized`](stickbreak_autodiff::kernels::vectorized).
pub(crate) trait Real: NdFloat + Default + Multiply {
    /// A logarithm whose exponential still leaves room for some arithmetic.
    const LARGEST_LOG: Self;

    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
    /// eˣ, for x up to [`LARGEST_LOG`](Self::LARGEST_LOG).
    fn vector_exp(self) -> Self;
    /// ln(1 + x), for x from 0 up.
    fn vector_ln_1p(self) -> Self;
}

/// Kept apart from faer's own traits, whose operators would clash with those of [`NdFloat`].
pub(crate) trait Multiply: Sized {
    fn multiply(target: faer::MatMut<'_, Self>, how: faer::Accum, factors: [faer::MatRef<'_, Self>; 2], scale: Self);
}

impl<T: faer::traits::RealField> Multiply for T {
    fn multiply(target: faer::MatMut<'_, T>, how: faer::Accum, [left, right]: [faer::MatRef<'_, T>; 2], scale: T) {
        faer::linalg::matmul::matmul(target, how, left, right, scale, faer::Par::Seq);
    }
}

impl Real for f64 {
    const LARGEST_LOG: Self = f64::INFINITY;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn wide(self) -> f64 {
        self
    }

    #[inline(always)]
    fn vector_exp(self) -> Self {
        inline::exp(self)
    }

    #[inline(always)]
    fn vector_ln_1p(self) -> Self {
        inline::ln_1p(self)
    }
}

impl Real for f32 {
    const LARGEST_LOG: Self = 70.0;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn wide(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn vector_exp(self) -> Self {
        // Adding this rounds to an integer, and leaves it in the low bits with the exponent's bias added.
        const ROUNDER: f32 = 1.5 * (1 << 23) as f32 + 127.0;
        const LN_2_REMAINDER: f32 = (std::f64::consts::LN_2 - LN_2 as f64) as f32;
        let x = if self < -Self::LARGEST_LOG { -Self::LARGEST_LOG } else { self };
        let rounded = x.mul_add(LOG2_E, ROUNDER);
        let power = rounded - ROUNDER;
        let r = power.mul_add(-LN_2_REMAINDER, power.mul_add(-LN_2, x));
        let square = r * r;
        let high = r.mul_add(1.0 / 5040.0, 1.0 / 720.0).mul_add(square, r.mul_add(1.0 / 120.0, 1.0 / 24.0));
        let excess = high.mul_add(square, r.mul_add(1.0 / 6.0, 0.5)).mul_add(square, r);
        let scale = f32::from_bits(rounded.to_bits() << 23);
        excess.mul_add(scale, scale)
    }

    #[inline(always)]
    fn vector_ln_1p(self) -> Self {
        // Split 1 + x into 2^power · (1 + f), with 1 + f between √½ and √2.
        let shifted = (self + 1.0).to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits());
        let power = (shifted as i32 >> 23) as f32;
        let shrink = f32::from_bits(1f32.to_bits().wrapping_sub(shifted & (u32::MAX << 23)));
        let f = self.mul_add(shrink, shrink - 1.0);
        let s = f / (2.0 + f);
        let square = s * s;
        let series = square.mul_add(2.0 / 9.0, 2.0 / 7.0).mul_add(square, 2.0 / 5.0).mul_add(square, 2.0 / 3.0);
        power.mul_add(LN_2, s.mul_add(series.mul_add(square, -f), f))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_precision_functions_agree_with_std_to_two_units_in_the_last_place() {
        for step in -70_000..=70_000 {
            let x = step as f32 / 1000.0;
            let (exp, tolerance) = (x.vector_exp(), 2.0 * f32::EPSILON.wide());
            assert!((exp.wide() / x.wide().exp() - 1.0).abs() < tolerance, "exp at {x}");
            assert!((exp.vector_ln_1p().wide() / exp.wide().ln_1p() - 1.0).abs() < tolerance, "ln_1p at {exp}");
        }
        assert_eq!(0f32.vector_ln_1p(), 0.0);
        assert!(f32::NAN.vector_exp().is_nan() && f32::NAN.vector_ln_1p().is_nan());
    }
}
