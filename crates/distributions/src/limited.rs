//! Distributions of single numbers that are seen only within limits.

use rand::Rng;
use stickbreak_autodiff::{Domain, Operand, Shape, Tape, Var};

use crate::choose::choose;
use crate::error::check;
use crate::restricted::{narrowed, widened};
use crate::{Bounds, Constraint, Distribution, Error, random};

/// Two limits, either of which may be infinite.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits<L, U>(pub(crate) L, pub(crate) U);

impl<L: Operand, U: Operand> Limits<L, U> {
    fn on<'t>(&self, tape: &'t Tape) -> [Var<'t>; 2] {
        [self.0.to_var(tape), self.1.to_var(tape)]
    }

    /// `terms`, with negative infinity where `x` is beyond a limit.
    fn confine<'t>(&self, x: Var<'t>, terms: Var<'t>) -> Var<'t> {
        choose(self.excess(x), f64::NEG_INFINITY, terms)
    }

    /// How far `x` is beyond a limit, which is negative inside them.
    fn excess<'t>(&self, x: Var<'t>) -> Var<'t> {
        let [lower, upper] = self.on(x.tape());
        (lower - x).max(x - upper)
    }

    fn require_within(&self, x: Var, operation: &'static str) {
        self.on(x.tape()).iter().for_each(|limit| limit.require(operation, "each limit", Domain::Extended));
        self.excess(x).require_that(operation, "a value's distance beyond the limits", "0", |excesses| {
            excesses.iter().position(|&excess| excess > 0.0).map(|index| (Some(index), excesses[index]))
        });
    }

    fn elements(&self, tape: &Tape, shape: Shape) -> Result<[Vec<f64>; 2], Error> {
        let limits = self.on(tape).map(|limit| limit.broadcast_to(shape).to_vec());
        check(tape).map(|()| limits)
    }
}

/// A distribution of which values beyond two limits are never seen, as made by [`Distribution::truncated`].
///
/// Its density is rescaled for the mass that is lost, so it serves as a likelihood. The limits themselves can be seen.
#[derive(Clone, Copy, Debug)]
pub struct Truncated<D, L, U> {
    pub(crate) inner: D,
    pub(crate) limits: Limits<L, U>,
}

impl<D: Distribution, L: Operand, U: Operand> Truncated<D, L, U> {
    fn ln_mass<'t>(&self, tape: &'t Tape) -> Var<'t> {
        let [lower, upper] = self.limits.on(tape);
        let ln_mass = self.inner.ln_probability(lower, upper);
        ln_mass.require("truncation", "the log probability between the limits", Domain::Real);
        ln_mass
    }
}

impl<D: Distribution, L: Operand, U: Operand> Distribution for Truncated<D, L, U> {
    fn shape(&self, tape: &Tape) -> Shape {
        widened(self.inner.shape(tape), self.limits.on(tape))
    }

    fn support<'t>(&self, tape: &'t Tape) -> Option<Constraint<'t>> {
        let is_open = |limit: &Var| limit.is_constant() && limit.with_values(|x| x.iter().all(|x| x.is_infinite()));
        let [lower, upper] = self.limits.on(tape).map(|limit| Some(limit).filter(|limit| !is_open(limit)));
        narrowed(&self.inner, Bounds { lower, upper }, false, tape)
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        self.limits.confine(x, self.inner.pointwise(x) - self.ln_mass(x.tape()))
    }

    fn log_density<'t>(&self, x: Var<'t>) -> Var<'t> {
        self.limits.require_within(x, "truncation");
        let ln_mass = self.limits.confine(x, -self.ln_mass(x.tape()).broadcast_to(widened(self.shape(x.tape()), [x])));
        self.inner.log_density(x) + ln_mass.sum()
    }

    fn ln_probability<'t>(&self, from: Var<'t>, to: Var<'t>) -> Var<'t> {
        let [lower, upper] = self.limits.on(from.tape());
        self.inner.ln_probability(from.max(lower), to.min(upper)) - self.ln_mass(from.tape())
    }

    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        let ln_masses = self.ln_mass(tape).broadcast_to(shape).to_vec();
        draw_between(&self.inner, &self.limits.elements(tape, shape)?, &ln_masses, tape, shape, rng)
    }
}

/// By rejection, and for the variates that this leaves, by inverting the distribution function.
fn draw_between(
    inner: &dyn Distribution,
    [lower, upper]: &[Vec<f64>; 2],
    ln_masses: &[f64],
    tape: &Tape,
    shape: Shape,
    rng: &mut dyn Rng,
) -> Result<Vec<f64>, Error> {
    const REJECTION_ROUNDS: usize = 32;

    let mut values = vec![f64::NAN; shape.len()];
    let mut pending: Vec<usize> = (0..shape.len()).collect();
    for _ in 0..REJECTION_ROUNDS {
        let fresh = inner.draw(tape, shape, rng)?;
        pending.iter().for_each(|&index| values[index] = fresh[index]);
        pending.retain(|&index| !(lower[index]..=upper[index]).contains(&values[index]));
        if pending.is_empty() {
            return Ok(values);
        }
    }

    // Bisection over the floats in their order ends in 64 steps, and lands exactly on a count.
    let mut searches: Vec<_> = (pending.iter())
        .map(|&index| (index, ln_masses[index] - random::exponential(rng), [lower[index], upper[index]].map(rank)))
        .collect();
    // The other variates get an interval that costs nothing.
    let (mut starts, mut ends) = (vec![f64::INFINITY; shape.len()], vec![f64::INFINITY; shape.len()]);
    pending.iter().for_each(|&index| starts[index] = lower[index]);
    let starts = tape.var(starts).reshape(shape);
    let middle = |[low, high]: [i64; 2]| (low >> 1) + (high >> 1) + (low & high & 1);
    for _ in 0..u64::BITS {
        searches.iter().for_each(|&(index, _, range)| ends[index] = unrank(middle(range)));
        let reached = inner.ln_probability(starts, tape.var(&ends).reshape(shape)).to_vec();
        check(tape)?;
        for (index, target, range) in searches.iter_mut().filter(|(.., [low, high])| low < high) {
            let middle = middle(*range);
            *range = if reached[*index] >= *target { [range[0], middle] } else { [middle + 1, range[1]] };
        }
    }
    searches.iter().for_each(|&(index, _, [_, high])| values[index] = unrank(high));
    Ok(values)
}

/// The place of a float among all of them, counted from zero.
fn rank(x: f64) -> i64 {
    x.abs().to_bits() as i64 * if x < 0.0 { -1 } else { 1 }
}

fn unrank(rank: i64) -> f64 {
    f64::from_bits(rank.unsigned_abs()).copysign(rank as f64)
}

/// A distribution of which a value beyond a limit is seen as that limit, as made by [`Distribution::censored`].
#[derive(Clone, Copy, Debug)]
pub struct Censored<D, L, U> {
    pub(crate) inner: D,
    pub(crate) limits: Limits<L, U>,
}

impl<D: Distribution, L: Operand, U: Operand> Distribution for Censored<D, L, U> {
    fn shape(&self, tape: &Tape) -> Shape {
        widened(self.inner.shape(tape), self.limits.on(tape))
    }

    fn support<'t>(&self, _: &'t Tape) -> Option<Constraint<'t>> {
        None
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        let [lower, upper] = self.limits.on(x.tape());
        let (from, to) = (choose(upper - x, f64::NEG_INFINITY, x), choose(x - lower, f64::INFINITY, x));
        let terms = choose(-self.limits.excess(x), self.inner.pointwise(x), self.inner.ln_probability(from, to));
        self.limits.confine(x, terms)
    }

    fn log_density<'t>(&self, x: Var<'t>) -> Var<'t> {
        self.limits.require_within(x, "censoring");
        self.pointwise(x).sum()
    }

    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        let [lower, upper] = self.limits.elements(tape, shape)?;
        let values = self.inner.draw(tape, shape, rng)?.into_iter().zip(lower).zip(upper);
        Ok(values.map(|((value, lower), upper)| value.max(lower).min(upper)).collect())
    }
}
