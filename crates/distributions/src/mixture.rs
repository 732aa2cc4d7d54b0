use rand::Rng;
use stickbreak_autodiff::{Backward, Operand, Operation, Shape, Tape, Var, kernels};

use crate::error::check;
use crate::multivariate::{is_simplex, require_simplex};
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

    /// The logarithm of the weighted mean of something, given its logarithm at `x` under each component.
    fn ln_average<'t>(&self, x: Var<'t>, logarithm: impl Fn(&dyn Distribution) -> Var<'t>) -> Var<'t> {
        let weights = self.weights(x.tape());
        let (_, components) = weights.shape().rows_and_columns();
        let log_weights = x.tape().apply(LogWeights { components }, [weights], weights.shape());
        let terms = self.components.each().enumerate().map(|(index, component)| match log_weights.shape() {
            Shape::Matrix(..) => logarithm(component) + log_weights.column(index),
            _ => logarithm(component) + log_weights.at(index),
        });
        terms.reduce(Var::ln_add_exp).unwrap_or_else(|| x.wrong_shape("Mixture", "at least one component"))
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
        self.ln_average(x, |component| component.pointwise(x))
    }

    fn ln_probability<'t>(&self, lower: Var<'t>, upper: Var<'t>) -> Var<'t> {
        self.ln_average(lower, |component| component.ln_probability(lower, upper))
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

/// The logarithms of the weights, or NaN if a row of them does not sum to 1. A weight of 0 gets no derivative.
struct LogWeights {
    components: usize,
}

impl Operation<1> for LogWeights {
    fn forward(&mut self, [weights]: [&[f64]; 1], logs: &mut [f64], _: &mut [f64]) {
        if weights.chunks_exact(self.components.max(1)).all(is_simplex) {
            logs.copy_from_slice(weights);
            kernels::ln_in_place(logs);
        } else {
            logs.fill(f64::NAN);
        }
    }

    fn backward(&mut self, mut pass: Backward<'_, 1>) {
        let adjoints = pass.adjoints.of(0).unwrap_or_default();
        for ((adjoint, &weight), slope) in adjoints.iter_mut().zip(pass.inputs[0]).zip(pass.output_adjoint) {
            *adjoint += if weight > 0.0 { slope / weight } else { 0.0 };
        }
    }
}
