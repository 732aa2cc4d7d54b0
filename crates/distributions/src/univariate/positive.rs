//! The gamma family and its relatives, written about the mean so that huge shapes lose no digits.

use rand::Rng;
use stickbreak_autodiff::kernels::Math;
use stickbreak_autodiff::special::{LN_SQRT_TAU, Stirling};
use stickbreak_autodiff::{Domain, Operand};

use super::tails::{self, Dual, LnTail};
use super::{Family, Point, Prepared, Univariate, pad};
use crate::random;

/// `a ln a − a − ln Γ(a)`, and its derivative.
#[inline(always)]
fn gamma_peak<M: Math>(shape: f64) -> (f64, f64) {
    let stirling = Stirling::at::<M>(shape);
    (0.5 * M::ln(shape) - LN_SQRT_TAU - stirling.error, stirling.digamma_gap)
}

/// The exponential distribution.
#[derive(Clone, Copy, Debug)]
pub struct Exponential;

impl Exponential {
    /// With mean `1 / rate`.
    pub fn new<R: Operand>(rate: R) -> Univariate<Self, (R,)> {
        Univariate::new((rate,))
    }
}

impl Family for Exponential {
    const NAME: &'static str = "Exponential";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::NonNegative), ("the rate", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[1];
    const PREPARED_LEN: usize = 2;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, rate, ..] = Dual::inputs(point);
        tails::exponential(x * rate, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([_, rate, ..]: Point) -> Prepared {
        pad([M::ln(rate), rate.recip()])
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, rate, ..]: Point, [log_rate, mean, ..]: Prepared) -> (f64, Point) {
        (log_rate - rate * x, pad([-rate, mean - x]))
    }

    fn draw([_, rate, ..]: Point, rng: &mut dyn Rng) -> f64 {
        random::exponential(rng) / rate
    }
}

/// The gamma distribution.
#[derive(Clone, Copy, Debug)]
pub struct Gamma;

impl Gamma {
    /// With mean `shape / rate`.
    pub fn new<A: Operand, R: Operand>(shape: A, rate: R) -> Univariate<Self, (A, R)> {
        Univariate::new((shape, rate))
    }
}

impl Family for Gamma {
    const NAME: &'static str = "Gamma";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::NonNegative), ("the shape", Domain::Positive), ("the rate", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[1, 2];
    const PREPARED_LEN: usize = 3;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, shape, rate, _] = Dual::inputs(point);
        tails::gamma(shape, x.ln() + rate.ln(), tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([_, shape, rate, _]: Point) -> Prepared {
        let ((peak, peak_slope), mean) = (gamma_peak::<M>(shape), shape / rate);
        pad([mean, peak - M::ln(mean), peak_slope])
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, shape, rate, _]: Point, [mean, at_mean, peak_slope, ..]: Prepared) -> (f64, Point) {
        let ratio = x / mean;
        let log_ratio = M::ln(ratio);
        let (power, power_slope) =
            if shape == 1.0 { (0.0, 0.0) } else { ((shape - 1.0) * log_ratio, (shape - 1.0) / x) };
        (at_mean + (power - shape * (ratio - 1.0)), pad([power_slope - rate, log_ratio + peak_slope, mean - x]))
    }

    fn draw([_, shape, rate, _]: Point, rng: &mut dyn Rng) -> f64 {
        (random::ln_gamma(shape, rng) - rate.ln()).exp().max(f64::MIN_POSITIVE)
    }
}

/// The reciprocal of a gamma variate.
#[derive(Clone, Copy, Debug)]
pub struct InverseGamma;

impl InverseGamma {
    /// `scale` is the rate of that gamma variate.
    pub fn new<A: Operand, S: Operand>(shape: A, scale: S) -> Univariate<Self, (A, S)> {
        Univariate::new((shape, scale))
    }
}

impl Family for InverseGamma {
    const NAME: &'static str = "InverseGamma";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Positive), ("the shape", Domain::Positive), ("the scale", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[1, 2];
    const PREPARED_LEN: usize = 3;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, shape, scale, _] = Dual::inputs(point);
        tails::gamma(shape, scale.ln() - x.ln(), tail.other()).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([_, shape, scale, _]: Point) -> Prepared {
        let ((peak, peak_slope), centre) = (gamma_peak::<M>(shape), scale / shape);
        pad([centre, peak - M::ln(centre), peak_slope])
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, shape, ..]: Point, [centre, at_centre, peak_slope, ..]: Prepared) -> (f64, Point) {
        let ratio = centre / x;
        let (log_ratio, excess) = (M::ln(ratio), shape * (ratio - 1.0));
        let partials = [(excess - 1.0) / x, log_ratio + peak_slope, (1.0 - ratio) / centre];
        (at_centre + ((shape + 1.0) * log_ratio - excess), pad(partials))
    }

    fn draw([_, shape, scale, _]: Point, rng: &mut dyn Rng) -> f64 {
        (scale.ln() - random::ln_gamma(shape, rng)).exp().min(f64::MAX)
    }
}
