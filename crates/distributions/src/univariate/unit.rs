//! Families on an interval.

use rand::Rng;
use stickbreak_autodiff::kernels::Math;
use stickbreak_autodiff::special::{LN_SQRT_TAU, Stirling};
use stickbreak_autodiff::{Domain, Operand, Var};

use super::tails::{self, Dual, LnTail};
use super::trials::logistic;
use super::{Family, Point, Prepared, Univariate, pad};
use crate::{Bounds, random};

/// `ln(value / centre)`, given also `value − centre`, which has more digits where the two are close.
#[inline(always)]
fn ln_ratio<M: Math>(value: f64, centre: f64, difference: f64) -> f64 {
    let (ratio, excess) = (value / centre, difference / centre);
    M::ln(ratio) + if excess.abs() < 0.5 { (excess - (ratio - 1.0)) / ratio } else { 0.0 }
}

/// The beta distribution.
#[derive(Clone, Copy, Debug)]
pub struct Beta;

impl Beta {
    /// With mean `a / (a + b)`.
    pub fn new<A: Operand, B: Operand>(a: A, b: B) -> Univariate<Self, (A, B)> {
        Univariate::new((a, b))
    }
}

impl Family for Beta {
    const NAME: &'static str = "Beta";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Probability), ("a", Domain::Positive), ("b", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[1, 2];
    const PREPARED_LEN: usize = 5;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, a, b, _] = Dual::inputs(point);
        tails::beta(a, b, x.logit(), tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([_, a, b, _]: Point) -> Prepared {
        let total = a + b;
        let (mean, rest) = (a / total, b / total);
        let (of_a, of_b, of_total) = (Stirling::at::<M>(a), Stirling::at::<M>(b), Stirling::at::<M>(total));
        let at_mean = 0.5 * M::ln(total / (mean * rest)) - LN_SQRT_TAU + (of_total.error - of_a.error - of_b.error);
        [mean, rest, at_mean, of_a.digamma_gap - of_total.digamma_gap, of_b.digamma_gap - of_total.digamma_gap]
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, a, b, _]: Point, [mean, rest, at_mean, by_a, by_b]: Prepared) -> (f64, Point) {
        // About the mean, so that huge shapes lose no digits.
        let offset = if mean < 0.5 { x - mean } else { rest - (1.0 - x) };
        let (log_low, log_high) = (ln_ratio::<M>(x, mean, offset), ln_ratio::<M>(1.0 - x, rest, -offset));
        let (low, low_slope) = if a == 1.0 { (0.0, 0.0) } else { ((a - 1.0) * log_low, (a - 1.0) / x) };
        let (high, high_slope) = if b == 1.0 { (0.0, 0.0) } else { ((b - 1.0) * log_high, (b - 1.0) / (1.0 - x)) };
        (at_mean + (low + high), pad([low_slope - high_slope, log_low + by_a, log_high + by_b]))
    }

    fn draw([_, a, b, _]: Point, rng: &mut dyn Rng) -> f64 {
        let log_odds = random::ln_gamma(a, rng) - random::ln_gamma(b, rng);
        logistic(log_odds).clamp(f64::MIN_POSITIVE, 1f64.next_down())
    }
}

/// The uniform distribution.
#[derive(Clone, Copy, Debug)]
pub struct Uniform;

impl Uniform {
    /// On this interval, whose ends may depend on other parameters.
    pub fn new<L: Operand, U: Operand>(lower: L, upper: U) -> Univariate<Self, (L, U)> {
        Univariate::new((lower, upper))
    }
}

impl Family for Uniform {
    const NAME: &'static str = "Uniform";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Real), ("the lower bound", Domain::Real), ("the upper bound", Domain::Real)];
    const PREPARED_FROM: &'static [usize] = &[1, 2];
    const PREPARED_LEN: usize = 2;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, lower, upper, _] = Dual::inputs(point);
        tails::uniform((x - lower) / (upper - lower), tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([_, lower, upper, _]: Point) -> Prepared {
        pad([-M::ln(upper - lower), (upper - lower).recip()])
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, lower, upper, _]: Point, [log_height, height, ..]: Prepared) -> (f64, Point) {
        let inside = (lower <= x) & (x <= upper) & (lower < upper);
        (if inside { log_height } else { f64::NEG_INFINITY }, pad([0.0, height, -height]))
    }

    fn draw([_, lower, upper, _]: Point, rng: &mut dyn Rng) -> f64 {
        if lower < upper { lower + (upper - lower) * random::uniform(rng) } else { f64::NAN }
    }

    fn support<'t>([_, lower, upper, _]: [Var<'t>; 4]) -> Option<Bounds<'t>> {
        Some(Bounds { lower: Some(lower), upper: Some(upper) })
    }
}
