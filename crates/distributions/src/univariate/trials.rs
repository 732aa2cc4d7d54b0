//! Successes in a fixed number of trials.

use rand::Rng;
use stickbreak_autodiff::kernels::Math;
use stickbreak_autodiff::special::{LN_SQRT_TAU, Stirling};
use stickbreak_autodiff::{Domain, Operand};

use super::tails::{self, Dual, LnTail};
use super::{Family, Point, Prepared, Univariate, pad};
use crate::random;

/// How far a binomial log mass is below its peak.
pub(super) struct Deviance {
    pub(super) drop: f64,
    /// The derivative of the log mass with respect to the shift.
    pub(super) slope: f64,
    /// `ln(1 − share + share · exp(shift))`.
    pub(super) log_scale: f64,
}

/// The rarer outcome was seen `rare` times in `total`, which is `share` of them. `shift` is its log odds, less those
/// that were observed if it was seen at all.
#[inline(always)]
pub(super) fn deviance<M: Math>(rare: f64, total: f64, share: f64, shift: f64) -> Deviance {
    /// From here on `log_scale` is linear in the shift, and the exponential would soon overflow.
    const LINEAR_FROM: f64 = 600.0;
    let (odds, excess) = M::exp_and_m1(shift.min(LINEAR_FROM));
    let (growth, weight, gain) =
        if rare == 0.0 { (odds, total, 0.0) } else { (share * excess, total - rare, rare * shift) };
    let log_scale = M::ln_1p(growth) + (shift - LINEAR_FROM).max(0.0);
    Deviance { drop: total * log_scale - gain, slope: -weight * (growth / (1.0 + growth)), log_scale }
}

/// The log mass at its peak: the normal approximation's, corrected by the errors of Stirling's formula.
#[inline(always)]
pub(super) fn ln_peak<M: Math>(precision: f64, stirling_errors: f64) -> f64 {
    0.5 * M::ln(precision) - LN_SQRT_TAU + stirling_errors
}

pub(super) fn logistic(log_odds: f64) -> f64 {
    (1.0 + (-log_odds).exp()).recip()
}

/// One trial, 0 or 1, given the log odds of a 1.
#[derive(Clone, Copy, Debug)]
pub struct BernoulliLogit;

impl BernoulliLogit {
    /// With these log odds.
    pub fn new<L: Operand>(log_odds: L) -> Univariate<Self, (L,)> {
        Univariate::new((log_odds,))
    }
}

impl Family for BernoulliLogit {
    const NAME: &'static str = "BernoulliLogit";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Binary), ("the log odds", Domain::Extended)];
    const PREPARED_FROM: &'static [usize] = &[];
    const PREPARED_LEN: usize = 0;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, log_odds, ..] = Dual::inputs(point);
        tails::binomial(x, 1.0, log_odds, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>(_: Point) -> Prepared {
        [0.0; 5]
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, log_odds, ..]: Point, _: Prepared) -> (f64, Point) {
        let sign = 2.0 * x - 1.0;
        let (loss, miss) = M::softplus(-sign * log_odds);
        (-loss, pad([0.0, sign * miss]))
    }

    fn draw([_, log_odds, ..]: Point, rng: &mut dyn Rng) -> f64 {
        Bernoulli::draw(pad([0.0, logistic(log_odds)]), rng)
    }
}

/// One trial, 0 or 1. [`BernoulliLogit`] is faster and more accurate under a logit link.
#[derive(Clone, Copy, Debug)]
pub struct Bernoulli;

impl Bernoulli {
    /// With this probability of a 1.
    pub fn new<P: Operand>(probability: P) -> Univariate<Self, (P,)> {
        Univariate::new((probability,))
    }
}

impl Family for Bernoulli {
    const NAME: &'static str = "Bernoulli";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Binary), ("the probability", Domain::Probability)];
    const PREPARED_FROM: &'static [usize] = &[];
    const PREPARED_LEN: usize = 0;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, probability, ..] = Dual::inputs(point);
        tails::binomial(x, 1.0, probability.logit(), tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>(_: Point) -> Prepared {
        [0.0; 5]
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, probability, ..]: Point, _: Prepared) -> (f64, Point) {
        let mass = if x == 1.0 { probability } else { 1.0 - probability };
        (M::ln(mass), pad([0.0, (2.0 * x - 1.0) / mass]))
    }

    fn draw([_, probability, ..]: Point, rng: &mut dyn Rng) -> f64 {
        f64::from(random::uniform(rng) < probability)
    }
}

/// The binomial distribution, given the log odds of a success.
#[derive(Clone, Copy, Debug)]
pub struct BinomialLogit;

impl BinomialLogit {
    /// With this many trials, and these log odds.
    pub fn new<N: Operand, L: Operand>(trials: N, log_odds: L) -> Univariate<Self, (N, L)> {
        Univariate::new((trials, log_odds))
    }
}

impl Family for BinomialLogit {
    const NAME: &'static str = "BinomialLogit";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Count), ("the number of trials", Domain::Count), ("the log odds", Domain::Extended)];
    const PREPARED_FROM: &'static [usize] = &[0, 1];
    const PREPARED_LEN: usize = 3;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, trials, log_odds, _] = Dual::inputs(point);
        tails::binomial(x, trials.value, log_odds, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([x, trials, ..]: Point) -> Prepared {
        let (rare, common) = (x.min(trials - x), x.max(trials - x));
        let errors = Stirling::at::<M>(trials).error - Stirling::at::<M>(rare).error - Stirling::at::<M>(common).error;
        let peak = ln_peak::<M>(trials / (rare * common), errors);
        if rare == 0.0 { [0.0; 5] } else { pad([M::ln(rare / common), rare / trials, peak]) }
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, trials, log_odds, _]: Point, [centre, share, peak, ..]: Prepared) -> (f64, Point) {
        let sign = if x > trials - x { -1.0 } else { 1.0 };
        let shift = if trials == 0.0 { 0.0 } else { sign * log_odds - centre };
        let Deviance { drop, slope, .. } = deviance::<M>(x.min(trials - x), trials, share, shift);
        (if x <= trials { peak - drop } else { f64::NEG_INFINITY }, pad([0.0, 0.0, sign * slope]))
    }

    fn draw([_, trials, log_odds, _]: Point, rng: &mut dyn Rng) -> f64 {
        random::binomial(trials, logistic(log_odds), rng)
    }
}

/// The binomial distribution. [`BinomialLogit`] is faster and more accurate under a logit link.
#[derive(Clone, Copy, Debug)]
pub struct Binomial;

impl Binomial {
    /// With this many trials, and this probability of a success.
    pub fn new<N: Operand, P: Operand>(trials: N, probability: P) -> Univariate<Self, (N, P)> {
        Univariate::new((trials, probability))
    }
}

impl Family for Binomial {
    const NAME: &'static str = "Binomial";
    const INPUTS: &'static [(&'static str, Domain)] = &[
        ("the value", Domain::Count),
        ("the number of trials", Domain::Count),
        ("the probability", Domain::Probability),
    ];
    const PREPARED_FROM: &'static [usize] = &[0, 1];
    const PREPARED_LEN: usize = 3;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, trials, probability, _] = Dual::inputs(point);
        tails::binomial(x, trials.value, probability.logit(), tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>(point: Point) -> Prepared {
        BinomialLogit::prepare::<M>(point)
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, trials, probability, _]: Point, prepared: Prepared) -> (f64, Point) {
        let log_odds = M::ln(probability / (1.0 - probability));
        let (log_mass, _) = BinomialLogit::evaluate::<M>(pad([x, trials, log_odds]), prepared);
        let up = if x == 0.0 { 0.0 } else { x / probability };
        let down = if x == trials { 0.0 } else { (trials - x) / (1.0 - probability) };
        (log_mass, pad([0.0, 0.0, up - down]))
    }

    fn draw([_, trials, probability, _]: Point, rng: &mut dyn Rng) -> f64 {
        random::binomial(trials, probability, rng)
    }
}
