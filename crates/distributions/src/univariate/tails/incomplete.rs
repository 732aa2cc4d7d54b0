//! The regularised incomplete gamma and beta functions, on the log scale, with derivatives in their shapes.
//!
//! The continued fractions are 8.9.1, 8.9.2 and 8.17.22 of the NIST Digital Library of Mathematical Functions.

use stickbreak_autodiff::kernels::{Math, Scalar};
use stickbreak_autodiff::special::{digamma, digamma_difference, ln_gamma, ln_gamma_difference};

use super::{Dual, Tail};

/// The logarithm of `first + a₁ / (b₁ + a₂ / (b₂ + …))` by Lentz's method, where `term(n)` is `(aₙ, bₙ)`.
fn ln_continued_fraction(first: Dual, term: impl Fn(u32) -> (Dual, Dual)) -> Dual {
    /// The terms needed grow at most as the square root of the shapes.
    const MAX_TERMS: u32 = 1_000_000;

    let (mut total, mut ahead, mut behind, mut quiet) = (first, first, Dual::from(0.0), 0);
    for n in 1..MAX_TERMS {
        let (a, b) = term(n);
        behind = Dual::from(1.0) / (b + a * behind);
        ahead = b + a / ahead;
        let change = ahead * behind;
        total = total * change;
        // At a whole shape the value is exact after finitely many terms, but its derivative is not.
        let moves = (change.value - 1.0).abs() > 1e-15 || change.partials.iter().any(|slope| slope.abs() > 1e-12);
        // Odd and even terms may differ greatly in size, so one of each must be small.
        quiet = if moves { 0 } else { quiet + 1 };
        if quiet == 2 {
            return total.ln();
        }
    }
    f64::NAN.into()
}

/// A tail of the gamma distribution of rate 1, at `exp(log_x)`.
pub(crate) fn gamma(shape: Dual, log_x: Dual, tail: Tail) -> Dual {
    let x = log_x.value.exp();
    if log_x.value == f64::NEG_INFINITY || x == f64::INFINITY {
        return tail.at_end(x > 0.0);
    }
    let [a, ..] = Dual::inputs([shape.value, 0.0, 0.0, 0.0]);
    // The log density of the logarithm.
    let front = a * log_x.value - x - a.map(ln_gamma(a.value), digamma(a.value));
    let nearer = if x < a.value + 1.0 { Tail::Below } else { Tail::Above };
    let fraction = match nearer {
        Tail::Below => ln_continued_fraction(a, |n| {
            let half = f64::from(n / 2);
            (if n % 2 == 1 { -(a + half) * x } else { (half * x).into() }, a + f64::from(n))
        }),
        Tail::Above => ln_continued_fraction(-a + (x + 1.0), |n| {
            let n = f64::from(n);
            ((a - n) * n, -a + (x + 2.0 * n + 1.0))
        }),
    };
    let own = tail.given(nearer, front - fraction);
    let by_log_x = tail.sign() * (front.value - own.value).exp();
    Dual::of_two(own.value, (shape, own.partials[0]), (log_x, by_log_x))
}

/// A tail of the beta distribution, at the point with these log odds.
pub(crate) fn beta(first: Dual, second: Dual, log_odds: Dual, tail: Tail) -> Dual {
    if log_odds.value.is_infinite() {
        return tail.at_end(log_odds.value > 0.0);
    }
    let [a, b, ..] = Dual::inputs([first.value, second.value, 0.0, 0.0]);
    let [(minus_log_x, rest), (minus_log_rest, x)] = [-log_odds.value, log_odds.value].map(Scalar::softplus);
    let (small, large) = (a.value.min(b.value), a.value.max(b.value));
    let ln_beta = Dual::of_two(
        ln_gamma(small) - ln_gamma_difference(large, small),
        (a, -digamma_difference(a.value, b.value)),
        (b, -digamma_difference(b.value, a.value)),
    );
    // The log density of the log odds.
    let front = -(a * minus_log_x + b * minus_log_rest + ln_beta);
    let is_low = x < (a.value + 1.0) / (a.value + b.value + 2.0);
    let (nearer, a, b, x) = if is_low { (Tail::Below, a, b, x) } else { (Tail::Above, b, a, rest) };
    let fraction = ln_continued_fraction(1.0.into(), |n| {
        let (half, top) = (f64::from(n / 2), a + f64::from(n));
        let numerator = if n % 2 == 1 { -(a + half) * (a + b + half) } else { (b - half) * half };
        (numerator * x / ((a + f64::from(n - 1)) * top), 1.0.into())
    });
    let own = tail.given(nearer, front - a.ln() - fraction);
    let by_shapes = Dual::of_two(own.value, (first, own.partials[0]), (second, own.partials[1]));
    by_shapes + log_odds.map(0.0, tail.sign() * (front.value - own.value).exp())
}
