//! Poisson and negative binomial counts.
//!
//! Each log mass is its value where the mean equals the count, plus a deviance, so counts of 10¹² lose no digits.

use rand::Rng;
use stickbreak_autodiff::kernels::Math;
use stickbreak_autodiff::special::{LN_SQRT_TAU, Stirling};
use stickbreak_autodiff::{Domain, Operand};

use super::tails::{self, Dual, LnTail};
use super::trials::{Deviance, deviance, ln_peak};
use super::{Family, Point, Prepared, Univariate, pad};
use crate::random;

/// The Poisson distribution, given the logarithm of its mean.
#[derive(Clone, Copy, Debug)]
pub struct PoissonLog;

impl PoissonLog {
    /// With mean `exp(log_mean)`.
    pub fn new<L: Operand>(log_mean: L) -> Univariate<Self, (L,)> {
        Univariate::new((log_mean,))
    }
}

impl Family for PoissonLog {
    const NAME: &'static str = "PoissonLog";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Count), ("the log mean", Domain::Extended)];
    const PREPARED_FROM: &'static [usize] = &[0];
    const PREPARED_LEN: usize = 2;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, log_mean, ..] = Dual::inputs(point);
        tails::poisson(x, log_mean, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([x, ..]: Point) -> Prepared {
        let log = M::ln(x);
        if x == 0.0 { [0.0; 5] } else { pad([log, -0.5 * log - LN_SQRT_TAU - Stirling::at::<M>(x).error]) }
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, log_mean, ..]: Point, [centre, peak, ..]: Prepared) -> (f64, Point) {
        let shift = log_mean - centre;
        let (ratio, excess) = M::exp_and_m1(shift);
        if x == 0.0 { (-ratio, pad([0.0, -ratio])) } else { (peak + x * (shift - excess), pad([0.0, -x * excess])) }
    }

    fn draw([_, log_mean, ..]: Point, rng: &mut dyn Rng) -> f64 {
        random::poisson(log_mean.exp(), rng)
    }
}

/// The Poisson distribution. [`PoissonLog`] is faster under a log link.
#[derive(Clone, Copy, Debug)]
pub struct Poisson;

impl Poisson {
    /// With this mean.
    pub fn new<L: Operand>(mean: L) -> Univariate<Self, (L,)> {
        Univariate::new((mean,))
    }
}

impl Family for Poisson {
    const NAME: &'static str = "Poisson";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Count), ("the mean", Domain::NonNegative)];
    const PREPARED_FROM: &'static [usize] = &[0];
    const PREPARED_LEN: usize = 2;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, mean, ..] = Dual::inputs(point);
        tails::poisson(x, mean.ln(), tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>(point: Point) -> Prepared {
        PoissonLog::prepare::<M>(point)
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, mean, ..]: Point, prepared: Prepared) -> (f64, Point) {
        let (log_mass, _) = PoissonLog::evaluate::<M>(pad([x, M::ln(mean)]), prepared);
        (log_mass, pad([0.0, if x == 0.0 { -1.0 } else { x / mean - 1.0 }]))
    }

    fn draw([_, mean, ..]: Point, rng: &mut dyn Rng) -> f64 {
        random::poisson(mean, rng)
    }
}

/// The negative binomial distribution, given the logarithm of its mean.
#[derive(Clone, Copy, Debug)]
pub struct NegativeBinomialLog;

impl NegativeBinomialLog {
    /// With mean `m = exp(log_mean)` and variance `m + m² / dispersion`.
    pub fn new<L: Operand, D: Operand>(log_mean: L, dispersion: D) -> Univariate<Self, (L, D)> {
        Univariate::new((log_mean, dispersion))
    }
}

impl Family for NegativeBinomialLog {
    const NAME: &'static str = "NegativeBinomialLog";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Count), ("the log mean", Domain::Extended), ("the dispersion", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[0, 2];
    const PREPARED_LEN: usize = 4;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, log_mean, dispersion, _] = Dual::inputs(point);
        tails::negative_binomial(x, log_mean, dispersion, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([x, _, dispersion, _]: Point) -> Prepared {
        let total = x + dispersion;
        let (of_dispersion, of_total) = (Stirling::at::<M>(dispersion), Stirling::at::<M>(total));
        let centre = M::ln(if x == 0.0 { dispersion } else { x });
        let peak =
            ln_peak::<M>(dispersion / total / x, of_total.error - of_dispersion.error - Stirling::at::<M>(x).error);
        let peak_slope = of_dispersion.digamma_gap - of_total.digamma_gap;
        pad([centre, x.min(dispersion) / total, if x == 0.0 { 0.0 } else { peak }, peak_slope])
    }

    #[inline(always)]
    fn evaluate<M: Math>(
        [x, log_mean, dispersion, _]: Point,
        [centre, share, peak, peak_slope, _]: Prepared,
    ) -> (f64, Point) {
        // As a function of the mean this is a binomial mass, with `x` successes and `dispersion` failures.
        let shift = log_mean - centre;
        let (sign, skipped) = if x > dispersion { (-1.0, shift) } else { (1.0, 0.0) };
        let Deviance { drop, slope, log_scale } = deviance::<M>(x.min(dispersion), x + dispersion, share, sign * shift);
        let by_log_mean = sign * slope;
        (peak - drop, pad([0.0, by_log_mean, peak_slope - (log_scale + skipped) - by_log_mean / dispersion]))
    }

    fn draw([_, log_mean, dispersion, _]: Point, rng: &mut dyn Rng) -> f64 {
        random::negative_binomial(log_mean.exp(), dispersion, rng)
    }
}

/// The negative binomial distribution. [`NegativeBinomialLog`] is faster under a log link.
#[derive(Clone, Copy, Debug)]
pub struct NegativeBinomial;

impl NegativeBinomial {
    /// With this mean, and variance `mean + mean² / dispersion`.
    pub fn new<L: Operand, D: Operand>(mean: L, dispersion: D) -> Univariate<Self, (L, D)> {
        Univariate::new((mean, dispersion))
    }
}

impl Family for NegativeBinomial {
    const NAME: &'static str = "NegativeBinomial";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Count), ("the mean", Domain::NonNegative), ("the dispersion", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[0, 2];
    const PREPARED_LEN: usize = 4;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, mean, dispersion, _] = Dual::inputs(point);
        tails::negative_binomial(x, mean.ln(), dispersion, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>(point: Point) -> Prepared {
        NegativeBinomialLog::prepare::<M>(point)
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, mean, dispersion, _]: Point, prepared: Prepared) -> (f64, Point) {
        let (log_mass, [_, by_log_mean, by_dispersion, _]) =
            NegativeBinomialLog::evaluate::<M>(pad([x, M::ln(mean), dispersion]), prepared);
        (log_mass, pad([0.0, if mean == 0.0 { -1.0 } else { by_log_mean / mean }, by_dispersion]))
    }

    fn draw([_, mean, dispersion, _]: Point, rng: &mut dyn Rng) -> f64 {
        random::negative_binomial(mean, dispersion, rng)
    }
}
