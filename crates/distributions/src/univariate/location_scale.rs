//! Families with a location and a scale, and their folded and exponentiated relatives.

use std::f64::consts::{LN_2, PI};

use rand::Rng;
use stickbreak_autodiff::kernels::Math;
use stickbreak_autodiff::special::{LN_SQRT_TAU, Stirling};
use stickbreak_autodiff::{Domain, Operand};

use super::tails::{self, Dual, LnTail};
use super::{Family, Normal, Point, Prepared, Univariate, pad};
use crate::random;

/// The density of the absolute value of a symmetric family at location 0.
#[inline(always)]
fn folded<F: Family, M: Math>([x, scale, ..]: Point, prepared: Prepared) -> (f64, Point) {
    let (log_density, [by_x, _, by_scale, _]) = F::evaluate::<M>([x, 0.0, scale, 0.0], prepared);
    (log_density + LN_2, pad([by_x, by_scale]))
}

/// `ln(1 + z²)` and `z / (1 + z²)`, even where z² overflows.
#[inline(always)]
fn heavy_tail<M: Math>(z: f64) -> (f64, f64) {
    let (square_or_size, power, numerator, denominator) =
        if z.abs() > 1e100 { (z.abs(), 2.0, 1.0, z) } else { (z * z, 1.0, z, 1.0 + z * z) };
    (power * M::ln_1p(square_or_size), numerator / denominator)
}

/// The absolute value of a normal variate of mean 0.
#[derive(Clone, Copy, Debug)]
pub struct HalfNormal;

impl HalfNormal {
    /// With this sd before folding.
    pub fn new<S: Operand>(sd: S) -> Univariate<Self, (S,)> {
        Univariate::new((sd,))
    }
}

impl Family for HalfNormal {
    const NAME: &'static str = "HalfNormal";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::NonNegative), ("the sd", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[1];
    const PREPARED_LEN: usize = 2;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, sd, ..] = Dual::inputs(point);
        tails::half_normal(x / sd, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([_, sd, ..]: Point) -> Prepared {
        Normal::prepare::<M>([0.0, 0.0, sd, 0.0])
    }

    #[inline(always)]
    fn evaluate<M: Math>(point: Point, prepared: Prepared) -> (f64, Point) {
        folded::<Normal, M>(point, prepared)
    }

    fn draw([_, sd, ..]: Point, rng: &mut dyn Rng) -> f64 {
        Normal::draw([0.0, 0.0, sd, 0.0], rng).abs()
    }
}

/// The exponential of a normal variate.
#[derive(Clone, Copy, Debug)]
pub struct LogNormal;

impl LogNormal {
    /// With this mean and standard deviation of the logarithm.
    pub fn new<L: Operand, S: Operand>(mean: L, sd: S) -> Univariate<Self, (L, S)> {
        Univariate::new((mean, sd))
    }
}

impl Family for LogNormal {
    const NAME: &'static str = "LogNormal";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Positive), ("the mean", Domain::Real), ("the sd", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[2];
    const PREPARED_LEN: usize = 2;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, mean, sd, _] = Dual::inputs(point);
        tails::normal((x.ln() - mean) / sd, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>(point: Point) -> Prepared {
        Normal::prepare::<M>(point)
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, mean, sd, _]: Point, prepared: Prepared) -> (f64, Point) {
        let log = M::ln(x);
        let (log_density, [by_log, by_mean, by_sd, _]) = Normal::evaluate::<M>([log, mean, sd, 0.0], prepared);
        (log_density - log, pad([(by_log - 1.0) / x, by_mean, by_sd]))
    }

    fn draw(point: Point, rng: &mut dyn Rng) -> f64 {
        Normal::draw(point, rng).exp()
    }
}

/// The Cauchy distribution.
#[derive(Clone, Copy, Debug)]
pub struct Cauchy;

impl Cauchy {
    /// With this median and half-width.
    pub fn new<L: Operand, S: Operand>(location: L, scale: S) -> Univariate<Self, (L, S)> {
        Univariate::new((location, scale))
    }
}

impl Family for Cauchy {
    const NAME: &'static str = "Cauchy";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Real), ("the location", Domain::Real), ("the scale", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[2];
    const PREPARED_LEN: usize = 2;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, location, scale, _] = Dual::inputs(point);
        tails::cauchy((x - location) / scale, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([_, _, scale, _]: Point) -> Prepared {
        pad([scale.recip(), -M::ln(PI * scale)])
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, location, ..]: Point, [inverse_scale, peak, ..]: Prepared) -> (f64, Point) {
        let z = (x - location) * inverse_scale;
        let (log_tail, ratio) = heavy_tail::<M>(z);
        let pull = 2.0 * ratio * inverse_scale;
        (peak - log_tail, pad([-pull, pull, (2.0 * ratio * z - 1.0) * inverse_scale]))
    }

    fn draw([_, location, scale, _]: Point, rng: &mut dyn Rng) -> f64 {
        location + scale * (PI * (random::uniform(rng) - 0.5)).tan()
    }
}

/// The absolute value of a Cauchy variate of median 0.
#[derive(Clone, Copy, Debug)]
pub struct HalfCauchy;

impl HalfCauchy {
    /// With this scale before folding.
    pub fn new<S: Operand>(scale: S) -> Univariate<Self, (S,)> {
        Univariate::new((scale,))
    }
}

impl Family for HalfCauchy {
    const NAME: &'static str = "HalfCauchy";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::NonNegative), ("the scale", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[1];
    const PREPARED_LEN: usize = 2;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, scale, ..] = Dual::inputs(point);
        tails::half_cauchy(x / scale, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([_, scale, ..]: Point) -> Prepared {
        Cauchy::prepare::<M>([0.0, 0.0, scale, 0.0])
    }

    #[inline(always)]
    fn evaluate<M: Math>(point: Point, prepared: Prepared) -> (f64, Point) {
        folded::<Cauchy, M>(point, prepared)
    }

    fn draw([_, scale, ..]: Point, rng: &mut dyn Rng) -> f64 {
        Cauchy::draw([0.0, 0.0, scale, 0.0], rng).abs()
    }
}

/// Student's t distribution.
#[derive(Clone, Copy, Debug)]
pub struct StudentT;

impl StudentT {
    /// With these degrees of freedom, location and scale.
    pub fn new<N: Operand, L: Operand, S: Operand>(freedom: N, location: L, scale: S) -> Univariate<Self, (N, L, S)> {
        Univariate::new((freedom, location, scale))
    }
}

impl Family for StudentT {
    const NAME: &'static str = "StudentT";
    const INPUTS: &'static [(&'static str, Domain)] = &[
        ("the value", Domain::Real),
        ("the degrees of freedom", Domain::Positive),
        ("the location", Domain::Real),
        ("the scale", Domain::Positive),
    ];
    const PREPARED_FROM: &'static [usize] = &[1, 3];
    const PREPARED_LEN: usize = 4;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, freedom, location, scale] = Dual::inputs(point);
        tails::student(freedom, (x - location) / scale, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([_, freedom, _, scale]: Point) -> Prepared {
        let (lower, upper) = (Stirling::at::<M>(0.5 * freedom), Stirling::at::<M>(0.5 * freedom + 0.5));
        let inverse = freedom.recip();
        let log_ratio = M::ln_1p(inverse);
        let peak = 0.5 * (freedom * log_ratio - 1.0) + (upper.error - lower.error) - LN_SQRT_TAU - M::ln(scale);
        let peak_slope = 0.5 * ((log_ratio - inverse) + (lower.digamma_gap - upper.digamma_gap));
        pad([scale.recip(), inverse.sqrt(), peak, peak_slope])
    }

    #[inline(always)]
    fn evaluate<M: Math>(
        [x, freedom, location, _]: Point,
        [inverse_scale, inverse_root, peak, peak_slope, _]: Prepared,
    ) -> (f64, Point) {
        let z = (x - location) * inverse_scale * inverse_root;
        let (log_tail, ratio) = heavy_tail::<M>(z);
        let weight = (freedom + 1.0) * ratio;
        let pull = weight * inverse_root * inverse_scale;
        let by_freedom = peak_slope + 0.5 * (weight * z * inverse_root * inverse_root - log_tail);
        (peak - 0.5 * (freedom + 1.0) * log_tail, [-pull, by_freedom, pull, (weight * z - 1.0) * inverse_scale])
    }

    fn draw([_, freedom, location, scale]: Point, rng: &mut dyn Rng) -> f64 {
        let log_precision = random::ln_gamma(0.5 * freedom, rng) - (0.5 * freedom).ln();
        location + scale * random::normal(rng) * (-0.5 * log_precision).exp()
    }
}

/// The Laplace, or double exponential, distribution.
#[derive(Clone, Copy, Debug)]
pub struct Laplace;

impl Laplace {
    /// With this median and mean absolute deviation.
    pub fn new<L: Operand, S: Operand>(location: L, scale: S) -> Univariate<Self, (L, S)> {
        Univariate::new((location, scale))
    }
}

impl Family for Laplace {
    const NAME: &'static str = "Laplace";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Real), ("the location", Domain::Real), ("the scale", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[2];
    const PREPARED_LEN: usize = 2;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, location, scale, _] = Dual::inputs(point);
        tails::laplace((x - location) / scale, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([_, _, scale, _]: Point) -> Prepared {
        pad([scale.recip(), -M::ln(2.0 * scale)])
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, location, ..]: Point, [inverse_scale, peak, ..]: Prepared) -> (f64, Point) {
        let z = (x - location) * inverse_scale;
        let pull = if z == 0.0 { 0.0 } else { inverse_scale.copysign(z) };
        (peak - z.abs(), pad([-pull, pull, (z.abs() - 1.0) * inverse_scale]))
    }

    fn draw([_, location, scale, _]: Point, rng: &mut dyn Rng) -> f64 {
        location + scale * (random::exponential(rng) - random::exponential(rng))
    }
}
