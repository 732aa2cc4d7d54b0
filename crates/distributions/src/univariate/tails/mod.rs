//! The log probability of a tail, for the standard laws that the families are built on.

mod dual;
mod incomplete;
mod interval;

use std::f64::consts::{LN_2, PI};

pub(super) use dual::Dual;
pub(super) use incomplete::{beta, gamma};
pub(super) use interval::record_interval;
use stickbreak_autodiff::special::{LN_SQRT_TAU, normal_ln_cdf, normal_ln_interval_and_slopes};

use super::Point;

/// One side of a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// The values up to the point, and the point itself.
    Below,
    /// The values beyond it.
    Above,
}

/// The log probability of a tail, and its partial derivatives. The arguments are valid, and the point is a value of the
/// variate's domain that is not its last.
pub type LnTail = fn(Point, Tail) -> (f64, Point);

impl Tail {
    pub(super) fn other(self) -> Self {
        if self == Self::Below { Self::Above } else { Self::Below }
    }

    /// Of the slope with respect to the point.
    fn sign(self) -> f64 {
        if self == Self::Below { 1.0 } else { -1.0 }
    }

    /// This tail, from the log probability of the `known` one.
    fn given(self, known: Self, ln_probability: Dual) -> Dual {
        if self == known { ln_probability } else { ln_probability.ln_1m_exp() }
    }

    /// This tail of a point that is above all of the mass, or else below all of it.
    fn at_end(self, is_above_all: bool) -> Dual {
        if is_above_all == (self == Self::Below) { 0.0 } else { f64::NEG_INFINITY }.into()
    }
}

pub(super) fn normal(z: Dual, tail: Tail) -> Dual {
    let x = tail.sign() * z.value;
    let value = normal_ln_cdf(x);
    z.map(value, tail.sign() * (-0.5 * x * x - LN_SQRT_TAU - value).exp())
}

pub(super) fn half_normal(z: Dual, tail: Tail) -> Dual {
    if tail == Tail::Above {
        return normal(z, tail) + LN_2;
    }
    let (value, by_lower, by_upper) = normal_ln_interval_and_slopes(-z.value, z.value);
    z.map(value, by_upper - by_lower)
}

/// The angle of `(x, y)`, as a share of half a turn.
fn angle(y: Dual, x: Dual) -> Dual {
    let scale = (PI * (x.value * x.value + y.value * y.value)).recip();
    Dual::of_two(y.value.atan2(x.value) / PI, (y, x.value * scale), (x, -y.value * scale))
}

pub(super) fn cauchy(z: Dual, tail: Tail) -> Dual {
    angle(1.0.into(), -z * tail.sign()).ln()
}

pub(super) fn half_cauchy(z: Dual, tail: Tail) -> Dual {
    if tail == Tail::Below { angle(z, 1.0.into()).ln() + LN_2 } else { cauchy(z, tail) + LN_2 }
}

/// A symmetric law, from the log probability that a variate's size exceeds a given one.
fn symmetric(z: Dual, tail: Tail, ln_beyond: impl Fn(Dual) -> Dual) -> Dual {
    let outer = if z.value < 0.0 { Tail::Below } else { Tail::Above };
    // A size of exactly 0 would have no logarithm.
    tail.given(outer, ln_beyond(z.map(z.value.abs().max(1e-100), -outer.sign())) - LN_2)
}

pub(super) fn laplace(z: Dual, tail: Tail) -> Dual {
    symmetric(z, tail, |size| -size)
}

pub(super) fn student(freedom: Dual, z: Dual, tail: Tail) -> Dual {
    symmetric(z, tail, |size| beta(freedom * 0.5, 0.5.into(), freedom.ln() - size.ln() * 2.0, Tail::Below))
}

pub(super) fn exponential(z: Dual, tail: Tail) -> Dual {
    tail.given(Tail::Above, -z)
}

/// On the interval from 0 to 1.
pub(super) fn uniform(z: Dual, tail: Tail) -> Dual {
    if z.value <= 0.0 || z.value >= 1.0 { tail.at_end(z.value >= 1.0) } else { tail.given(Tail::Below, z.ln()) }
}

pub(super) fn poisson(count: Dual, log_mean: Dual, tail: Tail) -> Dual {
    gamma(count + 1.0, log_mean, tail.other())
}

pub(super) fn negative_binomial(count: Dual, log_mean: Dual, dispersion: Dual, tail: Tail) -> Dual {
    beta(dispersion, count + 1.0, dispersion.ln() - log_mean, tail)
}

pub(super) fn binomial(count: Dual, trials: f64, log_odds: Dual, tail: Tail) -> Dual {
    if count.value >= trials { tail.at_end(true) } else { beta(count + 1.0, -count + trials, log_odds, tail.other()) }
}
