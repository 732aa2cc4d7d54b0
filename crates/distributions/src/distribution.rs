use rand::Rng;
use stickbreak_autodiff::{Operand, Shape, Tape, Var};

use crate::constraint::plus;
use crate::error::check;
use crate::limited::Limits;
use crate::{Bounds, Censored, Constraint, Error, Restricted, Truncated};

/// A distribution whose arguments may be numbers, data or values on a tape.
///
/// A value larger than [`shape`](Self::shape) holds several independent variates. Densities include every
/// normalising constant, and are negative infinity outside the support. An argument out of range gives NaN, which
/// not even a mixture can hide.
pub trait Distribution {
    /// The smallest shape of a value that uses all the arguments.
    fn shape(&self, tape: &Tape) -> Shape;

    /// Where the values lie, or `None` if they are discrete.
    fn support<'t>(&self, tape: &'t Tape) -> Option<Constraint<'t>>;

    /// The log density of each independent variate in `x`: each element, or each row for a multivariate family.
    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t>;

    /// A random value of the given shape, row by row, at the arguments' present values.
    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error>;

    /// The log density of all of `x`.
    fn log_density<'t>(&self, x: Var<'t>) -> Var<'t> {
        self.pointwise(x).sum()
    }

    /// The log probability of a value from `lower` to `upper`, both included, for each element. A limit may be infinite.
    ///
    /// Families of single numbers have it, as do their mixtures and truncations. For others it fails the recording.
    fn ln_probability<'t>(&self, lower: Var<'t>, upper: Var<'t>) -> Var<'t> {
        let _ = upper;
        no_distribution_function(lower)
    }

    /// Whether the density integrates to 1, as a likelihood must.
    fn is_normalized(&self) -> bool {
        true
    }

    /// Maps unconstrained numbers into `support`, which is this distribution's. Returns the value and the log density
    /// of those numbers, Jacobian included.
    fn constrain<'t>(&self, support: &Constraint<'t>, free: Var<'t>, shape: Shape) -> (Var<'t>, Var<'t>) {
        let (value, log_jacobian) = support.constrain(free, shape);
        (value, plus(self.log_density(value), log_jacobian))
    }

    /// The log density of plain numbers, for a distribution whose arguments are plain too.
    fn evaluate(&self, x: impl Operand) -> Result<f64, Error>
    where
        Self: Sized,
    {
        let tape = Tape::new();
        let log_density = self.log_density(tape.var(x)).value();
        check(&tape).map(|()| log_density)
    }

    /// One random value, row by row, of a distribution whose arguments are plain numbers.
    fn simulate(&self, rng: &mut impl Rng) -> Result<Vec<f64>, Error>
    where
        Self: Sized,
    {
        let tape = Tape::new();
        self.draw(&tape, self.shape(&tape), rng)
    }

    /// This distribution, given that its value is from `lower` to `upper`. A limit may be infinite.
    fn truncated<L: Operand, U: Operand>(self, lower: L, upper: U) -> Truncated<Self, L, U>
    where
        Self: Sized,
    {
        Truncated { inner: self, limits: Limits(lower, upper) }
    }

    /// This distribution, with each value beyond a limit recorded as that limit. A limit may be infinite.
    fn censored<L: Operand, U: Operand>(self, lower: L, upper: U) -> Censored<Self, L, U>
    where
        Self: Sized,
    {
        Censored { inner: self, limits: Limits(lower, upper) }
    }

    /// This prior, [restricted](Restricted) to positive values.
    fn positive(self) -> Restricted<Self, f64, f64>
    where
        Self: Sized,
    {
        self.above(0.0)
    }

    /// This prior, [restricted](Restricted) to values above `lower`.
    fn above<L: Operand>(self, lower: L) -> Restricted<Self, L, f64>
    where
        Self: Sized,
    {
        Restricted { inner: self, lower: Some(lower), upper: None, ordered: false }
    }

    /// This prior, [restricted](Restricted) to values below `upper`.
    fn below<U: Operand>(self, upper: U) -> Restricted<Self, f64, U>
    where
        Self: Sized,
    {
        Restricted { inner: self, lower: None, upper: Some(upper), ordered: false }
    }

    /// This prior, [restricted](Restricted) to an interval.
    fn between<L: Operand, U: Operand>(self, lower: L, upper: U) -> Restricted<Self, L, U>
    where
        Self: Sized,
    {
        Restricted { inner: self, lower: Some(lower), upper: Some(upper), ordered: false }
    }

    /// This prior, [restricted](Restricted) to increasing vectors.
    fn ordered(self) -> Restricted<Self, f64, f64>
    where
        Self: Sized,
    {
        Restricted { inner: self, lower: None, upper: None, ordered: true }
    }
}

pub(crate) fn no_distribution_function(limit: Var) -> Var {
    limit
        .tape()
        .fail(stickbreak_autodiff::Error::Unsupported("censoring and truncation need a distribution function"), &[])
}

/// The improper prior with density 1 everywhere. `Flat.positive()` and the like are flat on the constrained scale.
#[derive(Clone, Copy, Debug)]
pub struct Flat;

impl Distribution for Flat {
    fn shape(&self, _: &Tape) -> Shape {
        Shape::Scalar
    }

    fn support<'t>(&self, _: &'t Tape) -> Option<Constraint<'t>> {
        Some(Constraint::Bounded(Bounds::NONE))
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        x.tape().constant_with(x.shape(), |_| {})
    }

    fn draw(&self, _: &Tape, _: Shape, _: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        Err(Error::Improper)
    }

    fn is_normalized(&self) -> bool {
        false
    }
}
