//! Maps from unconstrained numbers onto the supports of distributions.

use std::f64::consts::LN_2;

use stickbreak_autodiff::{Domain, Shape, Var};

use crate::stick;

/// Limits on each element, which may depend on other parameters.
#[derive(Clone, Copy, Debug)]
pub struct Bounds<'t> {
    /// What every element is above.
    pub lower: Option<Var<'t>>,
    /// What every element is below.
    pub upper: Option<Var<'t>>,
}

/// A set of values, with a smooth one-to-one map onto it from unconstrained numbers.
#[derive(Clone, Copy, Debug)]
pub enum Constraint<'t> {
    /// Each element is within bounds.
    Bounded(Bounds<'t>),
    /// An increasing vector within scalar bounds.
    Ordered(Bounds<'t>),
    /// A positive vector that sums to 1, or a matrix of such rows.
    Simplex,
    /// The logarithm of a simplex vector.
    LogSimplex,
    /// The lower Cholesky factor of a correlation matrix.
    CorrelationCholesky,
}

impl<'t> Bounds<'t> {
    /// No limits.
    pub const NONE: Self = Self { lower: None, upper: None };

    /// Increasing in every case, so that order is kept.
    fn constrain(self, free: Var<'t>) -> (Var<'t>, Var<'t>) {
        let fitted = |bound: Var<'t>| {
            bound.require("a constraint", "each bound", Domain::Real);
            if bound.shape().stretches_to(free.shape()) { bound } else { bound.mismatch("a bound", free) }
        };
        match (self.lower.map(fitted), self.upper.map(fitted)) {
            (None, None) => (free, free.tape().var(0.0)),
            (Some(lower), None) => (plus(free.exp(), lower), free.sum()),
            (None, Some(upper)) => (upper - (-free).exp(), -free.sum()),
            (Some(lower), Some(upper)) => {
                let width = upper - lower;
                width.require("a constraint", "the upper bound minus the lower", Domain::Positive);
                let log_slope = 2.0 * free.ln_logistic() - free + width.ln();
                (plus(width * free.logistic(), lower), log_slope.sum())
            }
        }
    }

    fn unconstrain(self, value: Var<'t>) -> Var<'t> {
        match (self.lower, self.upper) {
            (None, None) => value,
            (Some(lower), None) => (value - lower).ln(),
            (None, Some(upper)) => -(upper - value).ln(),
            (Some(lower), Some(upper)) => ((value - lower) / (upper - value)).ln(),
        }
    }
}

/// `a + b`. Many bounds, log Jacobians and log densities are 0, which is not worth a step on the tape.
pub(crate) fn plus<'t>(a: Var<'t>, b: Var<'t>) -> Var<'t> {
    let is_zero = |term: Var| term.is_constant() && term.shape() == Shape::Scalar && term == 0.0;
    match (is_zero(a), is_zero(b)) {
        (_, true) => a,
        (true, _) => b,
        _ => a + b,
    }
}

impl<'t> Constraint<'t> {
    /// The shape of the unconstrained numbers behind a value of `shape`.
    pub fn free_shape(&self, shape: Shape) -> Shape {
        let (rows, columns) = shape.rows_and_columns();
        let fewer = columns.saturating_sub(1);
        match (self, shape) {
            (Self::Bounded(_) | Self::Ordered(_), _) => shape,
            (Self::Simplex | Self::LogSimplex, Shape::Matrix(..)) => Shape::Matrix(rows, fewer),
            (Self::Simplex | Self::LogSimplex, _) => Shape::Vector(fewer),
            (Self::CorrelationCholesky, _) => Shape::Vector(columns.saturating_mul(fewer) / 2),
        }
    }

    /// The value of `shape` that `free` stands for, and the log of the map's Jacobian determinant.
    ///
    /// The determinant leaves out the elements that the others fix: a simplex's last, and a factor's diagonal.
    pub fn constrain(&self, free: Var<'t>, shape: Shape) -> (Var<'t>, Var<'t>) {
        let tape = free.tape();
        let free = free.reshape(self.free_shape(shape));
        match (*self, shape) {
            // The tape has failed, perhaps because the shape is absurdly large.
            _ if free.shape() != self.free_shape(shape) => (free, free),
            (Self::Bounded(bounds), _) => bounds.constrain(free),
            (Self::Ordered(bounds), Shape::Vector(1..)) => constrain_ordered(bounds, free),
            (Self::Simplex, Shape::Vector(1..)) => {
                let logs = simplex_logs(free);
                (logs.exp(), logs.sum())
            }
            (Self::Simplex, Shape::Matrix(_, 1..)) => {
                let logs = tape.stack(free.iter().map(simplex_logs)).reshape(shape);
                (logs.exp(), logs.sum())
            }
            (Self::LogSimplex, Shape::Vector(length @ 1..)) => {
                let logs = stick::log_weights(free.ln_logistic(), free);
                (logs, logs.at(length - 1))
            }
            (Self::CorrelationCholesky, Shape::Matrix(rows, columns)) if rows == columns => {
                constrain_correlation(free, rows)
            }
            _ => {
                let failed = tape.constant_with(shape, |_| {}).wrong_shape("the constraint", self.needs());
                (failed, failed)
            }
        }
    }

    fn needs(&self) -> &'static str {
        if matches!(self, Self::CorrelationCholesky) { "a square matrix" } else { "a vector that is not empty" }
    }

    /// The inverse of [`constrain`](Self::constrain). Only a value in the set comes back from a round trip.
    pub fn unconstrain(&self, value: Var<'t>) -> Var<'t> {
        let tape = value.tape();
        let simplex = |row: Var<'t>| {
            let logits = stick::logits(row.ln());
            logits - even_logits(logits)
        };
        match (*self, value.shape()) {
            (Self::Bounded(bounds), _) => bounds.unconstrain(value),
            (Self::Ordered(Bounds { lower: Some(lower), upper: None }), Shape::Vector(1..)) => {
                tape.concatenate([value.at(0) - lower, gaps(value)]).ln()
            }
            (Self::Ordered(bounds), Shape::Vector(1..)) => {
                let unbounded = bounds.unconstrain(value);
                tape.concatenate([unbounded.at(0), gaps(unbounded).ln()])
            }
            (Self::Simplex, Shape::Vector(1..)) => simplex(value),
            (Self::Simplex, Shape::Matrix(_, 1..)) => tape.stack(value.iter().map(simplex)),
            (Self::LogSimplex, Shape::Vector(1..)) => stick::logits(value),
            (Self::CorrelationCholesky, Shape::Matrix(rows, columns)) if rows == columns => {
                unconstrain_correlation(value, rows)
            }
            _ => value.wrong_shape("the constraint", self.needs()),
        }
    }
}

fn gaps(increasing: Var) -> Var {
    increasing.slice(1..) - increasing.slice(..increasing.len() - 1)
}

fn constrain_ordered<'t>(bounds: Bounds<'t>, free: Var<'t>) -> (Var<'t>, Var<'t>) {
    if let Some(bound) = [bounds.lower, bounds.upper].into_iter().flatten().find(|bound| bound.shape() != Shape::Scalar)
    {
        bound.wrong_shape("an ordered vector", "scalar bounds");
    }
    if let (Some(_), None) = (bounds.lower, bounds.upper) {
        // The first element's distance from the bound is one more gap.
        let (first, log_jacobian) = bounds.constrain(free.at(0));
        let steps = free.tape().concatenate([first, free.slice(1..).exp()]);
        return (steps.cumulative_sum(), log_jacobian + free.slice(1..).sum());
    }
    let increasing = free.tape().concatenate([free.at(0), free.slice(1..).exp()]).cumulative_sum();
    let (value, log_jacobian) = bounds.constrain(increasing);
    (value, log_jacobian + free.slice(1..).sum())
}

/// The logits of the breaks that give equal weights, so that zeros stand for the centre of the simplex.
fn even_logits(logits: Var) -> Var {
    logits.tape().constant_with(logits.shape(), |even| {
        (1..).zip(even.iter_mut().rev()).for_each(|(pieces_left, logit)| *logit = -f64::from(pieces_left).ln());
    })
}

fn simplex_logs(free: Var) -> Var {
    let logits = free + even_logits(free);
    stick::log_weights(logits.ln_logistic(), logits)
}

/// Each entry of a row takes the share tanh(u) of the length that is left, and leaves the share sech(u).
fn constrain_correlation(free: Var, size: usize) -> (Var, Var) {
    let tape = free.tape();
    let (taken, log_left) = (free.tanh(), LN_2 - free - (-2.0 * free).softplus());
    let mut log_jacobian = 2.0 * log_left.sum();
    let (zero, mut next) = (tape.var(0.0), 0);
    let mut log_length = zero;
    let entries = (0..size * size).map(|index| {
        let (row, column) = (index / size, index % size);
        if column >= row {
            return if column == row { std::mem::replace(&mut log_length, zero).exp() } else { zero };
        }
        let entry = taken.at(next) * log_length.exp();
        log_jacobian += log_length;
        log_length += log_left.at(next);
        next += 1;
        entry
    });
    (tape.stack(entries).reshape((size, size)), log_jacobian)
}

fn unconstrain_correlation(factor: Var, size: usize) -> Var {
    let below_diagonal = (0..size).flat_map(|row| (0..row).map(move |column| (factor.at(row), column)));
    factor.tape().stack(below_diagonal.map(|(row, column)| {
        let taken = row.at(column) / row.slice(column..).square().sum().sqrt();
        0.5 * (taken.ln_1p() - (-taken).ln_1p())
    }))
}
