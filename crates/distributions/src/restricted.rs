use rand::Rng;
use stickbreak_autodiff::{Operand, Shape, Tape, Var};

use crate::error::check;
use crate::{Bounds, Constraint, Distribution, Error};

/// A prior confined to bounds, or to increasing vectors, as by a declaration in Stan.
///
/// The density is **not** rescaled for the mass that is cut off. With constant arguments and bounds that changes
/// nothing, and this is the truncated distribution. Otherwise it is the joint density that is confined, and
/// `Flat.between(0.0, 1.0 - a)` is flat on a triangle where `Uniform::new(0.0, 1.0 - a)` is not.
///
/// It is the support that enforces the restriction; the log density is that of the unrestricted distribution.
#[derive(Clone, Copy, Debug)]
pub struct Restricted<D, L, U> {
    pub(crate) inner: D,
    pub(crate) lower: Option<L>,
    pub(crate) upper: Option<U>,
    pub(crate) ordered: bool,
}

impl<D: Distribution, L: Operand, U: Operand> Restricted<D, L, U> {
    fn bounds<'t>(&self, tape: &'t Tape) -> Bounds<'t> {
        Bounds {
            lower: self.lower.as_ref().map(|lower| lower.to_var(tape)),
            upper: self.upper.as_ref().map(|upper| upper.to_var(tape)),
        }
    }
}

impl<D: Distribution, L: Operand, U: Operand> Distribution for Restricted<D, L, U> {
    fn shape(&self, tape: &Tape) -> Shape {
        let Bounds { lower, upper } = self.bounds(tape);
        widened(self.inner.shape(tape), lower.into_iter().chain(upper))
    }

    fn support<'t>(&self, tape: &'t Tape) -> Option<Constraint<'t>> {
        narrowed(&self.inner, self.bounds(tape), self.ordered, tape)
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        self.inner.pointwise(x)
    }

    fn log_density<'t>(&self, x: Var<'t>) -> Var<'t> {
        self.inner.log_density(x)
    }

    fn is_normalized(&self) -> bool {
        false
    }

    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        draw_within(&self.inner, self.bounds(tape), self.ordered, tape, shape, rng)
    }
}

/// `shape`, stretched to fit each of the values that it can.
pub(crate) fn widened<'t>(shape: Shape, values: impl IntoIterator<Item = Var<'t>>) -> Shape {
    values.into_iter().fold(shape, |shape, value| shape.broadcast(value.shape()).unwrap_or(shape))
}

/// The part of a distribution's support that is within bounds, and perhaps in order.
pub(crate) fn narrowed<'t>(
    distribution: &dyn Distribution,
    own: Bounds<'t>,
    ordered: bool,
    tape: &'t Tape,
) -> Option<Constraint<'t>> {
    let (inner, ordered) = match distribution.support(tape)? {
        Constraint::Bounded(bounds) => (bounds, ordered),
        Constraint::Ordered(bounds) => (bounds, true),
        _ => {
            let (expected, found) = ("a prior whose elements are free or merely bounded", distribution.shape(tape));
            tape.fail(stickbreak_autodiff::Error::Shape { operation: "a restriction", expected, found }, &[]);
            (Bounds::NONE, false)
        }
    };
    let bounds = Bounds {
        lower: own.lower.into_iter().chain(inner.lower).reduce(Var::max),
        upper: own.upper.into_iter().chain(inner.upper).reduce(Var::min),
    };
    Some(if ordered { Constraint::Ordered(bounds) } else { Constraint::Bounded(bounds) })
}

/// Rejection sampling, which replaces only the independent variates that are out of bounds.
fn draw_within(
    inner: &dyn Distribution,
    bounds: Bounds,
    ordered: bool,
    tape: &Tape,
    shape: Shape,
    rng: &mut dyn Rng,
) -> Result<Vec<f64>, Error> {
    const ATTEMPTS: usize = 10_000;

    let mut values = inner.draw(tape, shape, rng)?;
    let densities = inner.pointwise(tape.var(&values).reshape(shape));
    let [lower, upper] = [(bounds.lower, f64::NEG_INFINITY), (bounds.upper, f64::INFINITY)]
        .map(|(bound, none)| bound.unwrap_or_else(|| tape.var(none)).broadcast_to(shape));
    check(tape)?;
    if ![densities, lower, upper].iter().all(Var::is_constant) {
        return Err(Error::DependentRestriction);
    }
    let (lower, upper) = (lower.to_vec(), upper.to_vec());

    // Sorting conditions on order only where the elements are exchangeable.
    let sorts = ordered && inner.shape(tape) == Shape::Scalar;
    let rejects_order = ordered && !sorts;
    let width = if rejects_order { values.len() } else { values.len() / densities.len().max(1) }.max(1);
    let is_refused = |values: &[f64], start: usize| {
        let within = (start..start + width).all(|index| lower[index] < values[index] && values[index] < upper[index]);
        !within || (rejects_order && !values.is_sorted())
    };
    let mut refused: Vec<usize> = (0..values.len()).step_by(width).collect();
    for _ in 0..ATTEMPTS {
        refused.retain(|&start| is_refused(&values, start));
        if refused.is_empty() {
            if sorts {
                values.sort_by(f64::total_cmp);
            }
            return Ok(values);
        }
        let fresh = inner.draw(tape, shape, rng)?;
        refused.iter().for_each(|&start| values[start..][..width].copy_from_slice(&fresh[start..][..width]));
    }
    Err(Error::NarrowRestriction)
}
