use rand::Rng;
use stickbreak_autodiff::{Operand, Shape, Tape, Var};

use crate::error::check;
use crate::multivariate::require_simplex;
use crate::{Bounds, Constraint, Distribution, Error, random};

/// The parts of a [`Mixture`]: an array or `Vec` of one kind of distribution, or a tuple of up to four kinds.
pub trait Components {
    /// The components in order.
    fn each(&self) -> impl Iterator<Item = &dyn Distribution>;
}

impl<D: Distribution, const N: usize> Components for [D; N] {
    fn each(&self) -> impl Iterator<Item = &dyn Distribution> {
        self.iter().map(|component| component as _)
    }
}

impl<D: Distribution> Components for Vec<D> {
    fn each(&self) -> impl Iterator<Item = &dyn Distribution> {
        self.iter().map(|component| component as _)
    }
}

macro_rules! tuple {
    ($($kind:ident $index:tt),*) => {
        impl<$($kind: Distribution),*> Components for ($($kind,)*) {
            fn each(&self) -> impl Iterator<Item = &dyn Distribution> {
                [$(&self.$index as &dyn Distribution),*].into_iter()
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);

/// Each variate comes from one of several distributions, and which one is summed out.
#[derive(Clone, Copy, Debug)]
pub struct Mixture<W, C> {
    weights: W,
    components: C,
}

impl<W: Operand, C: Components> Mixture<W, C> {
    /// `weights` sum to 1, with one for each component; a matrix gives each variate its own row of them.
    pub fn new(weights: W, components: C) -> Self {
        Self { weights, components }
    }

    fn weights<'t>(&self, tape: &'t Tape) -> Var<'t> {
        let weights = self.weights.to_var(tape);
        require_simplex(weights, "Mixture", "the weights");
        if weights.shape().rows_and_columns().1 != self.components.each().count() {
            return weights.wrong_shape("Mixture", "one weight for each component");
        }
        if !self.components.each().all(Distribution::is_normalized) {
            return weights.wrong_shape("Mixture", "components that are neither flat nor restricted");
        }
        weights
    }
}

impl<W: Operand, C: Components> Distribution for Mixture<W, C> {
    fn shape(&self, tape: &Tape) -> Shape {
        let widen = |shape: Shape, other| shape.broadcast(other).unwrap_or(shape);
        match self.components.each().map(|component| component.shape(tape)).fold(Shape::Scalar, widen) {
            Shape::Scalar => self.weights(tape).shape().one_per_row(),
            shape => shape,
        }
    }

    fn support<'t>(&self, tape: &'t Tape) -> Option<Constraint<'t>> {
        let union = |left, right| match (left?, right?) {
            (Constraint::Bounded(left), Constraint::Bounded(right)) => Some(Constraint::Bounded(Bounds {
                lower: left.lower.zip(right.lower).map(|(left, right)| left.min(right)),
                upper: left.upper.zip(right.upper).map(|(left, right)| left.max(right)),
            })),
            (left, _) => Some(left),
        };
        self.components.each().map(|component| component.support(tape)).reduce(union)?
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        // The plain logarithm would give a weight of exactly 0 the derivative 0 times infinity.
        let log_weights =
            self.weights(x.tape()).map(|weight| (weight.ln(), if weight > 0.0 { weight.recip() } else { 0.0 }));
        let terms = self.components.each().enumerate().map(|(index, component)| match log_weights.shape() {
            Shape::Matrix(..) => component.pointwise(x) + log_weights.column(index),
            _ => component.pointwise(x) + log_weights.at(index),
        });
        terms.reduce(Var::ln_add_exp).unwrap_or_else(|| x.wrong_shape("Mixture", "at least one component"))
    }

    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        let draws = self.components.each().map(|component| component.draw(tape, shape, rng));
        let draws = draws.collect::<Result<Vec<_>, _>>()?;
        let variates = self.pointwise(tape.constant_with(shape, |_| {})).len();
        let weights = self.weights(tape).broadcast_to((variates, draws.len())).to_vec();
        check(tape)?;
        let width = shape.len() / variates.max(1);
        let chosen = weights.chunks_exact(draws.len()).map(|weights| &draws[random::category(weights, rng)]);
        Ok(chosen.enumerate().flat_map(|(variate, draw)| &draw[variate * width..][..width]).copied().collect())
    }
}
