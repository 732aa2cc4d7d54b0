use super::inline;

/// The elementary functions, so that one formula serves both single values and vectorised loops.
pub trait Math {
    /// The exponential function.
    fn exp(x: f64) -> f64;
    /// Both `eˣ` and `eˣ − 1`.
    fn exp_and_m1(x: f64) -> (f64, f64);
    /// The natural logarithm.
    fn ln(x: f64) -> f64;

    /// `ln(1 + x)`.
    #[inline(always)]
    fn ln_1p(x: f64) -> f64 {
        let rounded = 1.0 + x;
        let correction = (x - (rounded - 1.0)) / rounded;
        Self::ln(rounded) + if correction.is_nan() { 0.0 } else { correction }
    }

    /// `ln(1 + x)` for `x` from 0 to 1.
    #[inline(always)]
    fn ln_1p_of_fraction(x: f64) -> f64 {
        Self::ln_1p(x)
    }

    /// `ln(1 + eˣ)` and its derivative, the logistic function.
    #[inline(always)]
    fn softplus(x: f64) -> (f64, f64) {
        let small = Self::exp(-x.abs());
        let (floor, numerator) = if x > 0.0 { (x, 1.0) } else { (0.0, small) };
        (floor + Self::ln_1p_of_fraction(small), numerator / (1.0 + small))
    }
}

/// The standard library's functions, which are the fastest for one value at a time.
#[derive(Clone, Copy, Debug)]
pub struct Scalar;

impl Math for Scalar {
    #[inline(always)]
    fn exp(x: f64) -> f64 {
        x.exp()
    }

    #[inline(always)]
    fn exp_and_m1(x: f64) -> (f64, f64) {
        if x.abs() < 0.5 {
            let excess = x.exp_m1();
            (excess + 1.0, excess)
        } else {
            let result = x.exp();
            (result, result - 1.0)
        }
    }

    #[inline(always)]
    fn ln(x: f64) -> f64 {
        x.ln()
    }
}

/// The functions of [`inline`], for loops inside [`vectorized`](super::vectorized).
#[derive(Clone, Copy, Debug)]
pub struct Lanes;

impl Math for Lanes {
    #[inline(always)]
    fn exp(x: f64) -> f64 {
        inline::exp(x)
    }

    #[inline(always)]
    fn exp_and_m1(x: f64) -> (f64, f64) {
        inline::exp_and_m1(x)
    }

    #[inline(always)]
    fn ln(x: f64) -> f64 {
        inline::ln(x)
    }

    #[inline(always)]
    fn ln_1p_of_fraction(x: f64) -> f64 {
        inline::ln_1p_of_fraction(x)
    }
}
