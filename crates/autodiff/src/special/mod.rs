//! The gamma function's relatives and the standard normal law, in forms that keep their digits at extreme arguments.

mod normal;

pub use normal::{normal_cdf, normal_ln_cdf, normal_ln_interval, normal_ln_interval_and_slopes, normal_quantile};

use crate::kernels::{Math, Scalar};

/// ln √(2π).
pub const LN_SQRT_TAU: f64 = 0.918_938_533_204_672_8;

/// What Stirling's approximation leaves out of the log gamma function, and out of its derivative.
///
/// Log densities written with these never subtract two large numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stirling {
    /// `ln Γ(x) − (x − ½) ln x + x − ln √(2π)`.
    pub error: f64,
    /// `ln x − ψ(x)`.
    pub digamma_gap: f64,
}

impl Stirling {
    /// Both remainders at a positive `x`, each to an absolute error of about 1e-14 (relative where it exceeds 1).
    #[inline(always)]
    pub fn at<M: Math>(x: f64) -> Self {
        /// The asymptotic series reach full precision from here on.
        const SHIFT: u8 = 8;
        /// B₂ₖ / 2k, for the Bernoulli numbers B₂ to B₁₆.
        const BERNOULLI: [f64; 8] = [
            1.0 / 12.0,
            -1.0 / 120.0,
            1.0 / 252.0,
            -1.0 / 240.0,
            1.0 / 132.0,
            -691.0 / 32760.0,
            1.0 / 12.0,
            -3617.0 / 8160.0,
        ];

        let shift = f64::from(SHIFT);
        let inverse = if x < shift { x + shift } else { x }.recip();
        let inverse_square = inverse * inverse;
        let (mut error, mut digamma_gap) = (0.0, 0.0);
        for index in (0..BERNOULLI.len()).rev() {
            error = error * inverse_square + BERNOULLI[index] / (2 * index + 1) as f64;
            digamma_gap = digamma_gap * inverse_square + BERNOULLI[index];
        }
        error *= inverse;
        digamma_gap = digamma_gap * inverse_square + 0.5 * inverse;

        if x < shift {
            // Γ(x + 8) = Γ(x) · x (x + 1) … (x + 7). The derivative of that product gives Σ 1/(x + i).
            let (mut product, mut derivative) = (x, 1.0);
            for step in 1..SHIFT {
                derivative = derivative * (x + f64::from(step)) + product;
                product *= x + f64::from(step);
            }
            let ln_ratio = M::ln(x * inverse);
            let inverse_fourth = inverse_square * inverse_square;
            error -= (x - 0.5) * ln_ratio + M::ln(product * inverse_fourth * inverse_fourth) + shift;
            digamma_gap += ln_ratio + derivative / product;
        }
        Self { error, digamma_gap }
    }
}

/// `ln |Γ(x)|`.
pub fn ln_gamma(x: f64) -> f64 {
    libm::lgamma(x)
}

/// The digamma function ψ, the derivative of [`ln_gamma`], for positive `x`.
pub fn digamma(x: f64) -> f64 {
    x.ln() - Stirling::at::<Scalar>(x).digamma_gap
}

/// `ln Γ(x + step) − ln Γ(x)` for positive `x` and `x + step`, accurate however large `x` is.
pub fn ln_gamma_difference(x: f64, step: f64) -> f64 {
    let remainder = Stirling::at::<Scalar>(x + step).error - Stirling::at::<Scalar>(x).error;
    (x - 0.5) * (step / x).ln_1p() + step * ((x + step).ln() - 1.0) + remainder
}

/// `ψ(x + step) − ψ(x)` for positive `x` and `x + step`, accurate however large `x` is.
pub fn digamma_difference(x: f64, step: f64) -> f64 {
    (step / x).ln_1p() + (Stirling::at::<Scalar>(x).digamma_gap - Stirling::at::<Scalar>(x + step).digamma_gap)
}
