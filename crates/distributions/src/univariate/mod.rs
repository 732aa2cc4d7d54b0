//! Families of single numbers. Each gives its formulas once, and they serve plain numbers, scalars on a tape and
//! vectorised nodes.

mod counts;
mod location_scale;
mod node;
mod normal;
mod positive;
mod tails;
mod trials;
mod unit;

use std::marker::PhantomData;

use rand::Rng;
use stickbreak_autodiff::kernels::{Math, Scalar};
use stickbreak_autodiff::{Domain, Operand, Shape, Tape, Var};

pub use counts::{NegativeBinomial, NegativeBinomialLog, Poisson, PoissonLog};
pub use location_scale::{Cauchy, HalfCauchy, HalfNormal, Laplace, LogNormal, StudentT};
pub use normal::Normal;
pub use positive::{Exponential, Gamma, InverseGamma};
pub use tails::{LnTail, Tail};
pub use trials::{Bernoulli, BernoulliLogit, Binomial, BinomialLogit};
pub use unit::{Beta, Uniform};

use crate::distribution::no_distribution_function;
use crate::error::check;
use crate::{Bounds, Constraint, Distribution, Error};

/// A variate and then the arguments, or the partial derivatives with respect to them. The rest is padding.
pub type Point = [f64; 4];

/// What [`Family::prepare`] works out. The rest is padding.
pub type Prepared = [f64; 5];

/// The formulas of a family. Mark them `#[inline(always)]` and use `M`'s functions, and they will be vectorised.
pub trait Family: Sized + 'static {
    /// The name in error messages.
    const NAME: &'static str;
    /// The name and domain of the variate, and then of each argument.
    const INPUTS: &'static [(&'static str, Domain)];
    /// Which inputs [`prepare`](Self::prepare) reads.
    const PREPARED_FROM: &'static [usize];
    /// How many numbers it returns, padding aside.
    const PREPARED_LEN: usize;
    /// The distribution function and its complement, which censoring and truncation need.
    const LN_TAIL: Option<LnTail> = None;

    /// The costly work that involves only some inputs. It is done once for all elements if those are scalars, and
    /// once for all gradients if they are constants.
    fn prepare<M: Math>(point: Point) -> Prepared;

    /// The log density and its partial derivatives. Inputs outside their domains may give anything.
    fn evaluate<M: Math>(point: Point, prepared: Prepared) -> (f64, Point);

    /// A random variate, given valid arguments.
    fn draw(point: Point, rng: &mut dyn Rng) -> f64;

    /// The support, given the inputs. By default it follows from the variate's domain.
    fn support<'t>(inputs: [Var<'t>; 4]) -> Option<Bounds<'t>> {
        let bound = |value: f64| Some(inputs[0].tape().var(value));
        match Self::INPUTS[0].1 {
            Domain::Extended | Domain::Real => Some(Bounds::NONE),
            Domain::Positive | Domain::NonNegative => Some(Bounds { lower: bound(0.0), upper: None }),
            Domain::Probability => Some(Bounds { lower: bound(0.0), upper: bound(1.0) }),
            Domain::Count | Domain::Binary => None,
        }
    }

    /// Records the log density, of each element or in `total`, where each input is a scalar or has the given `shape`.
    /// A family overrides this to give a special case a faster node.
    fn record<'t>(inputs: [Var<'t>; 4], shape: Shape, total: bool) -> Var<'t> {
        node::record::<Self>(inputs, shape, total)
    }
}

#[inline(always)]
fn pad<const N: usize, const PADDED: usize>(values: [f64; N]) -> [f64; PADDED] {
    let mut padded = [0.0; PADDED];
    padded[..N].copy_from_slice(&values);
    padded
}

#[inline(always)]
fn arguments_are_valid<F: Family>(point: Point) -> bool {
    let holds = |input: usize| input >= F::INPUTS.len() || F::INPUTS[input].1.contains(point[input]);
    holds(1) & holds(2) & holds(3)
}

/// [`Family::evaluate`], with no slope and a value of negative infinity outside the support, or NaN for a bad argument.
#[inline(always)]
fn evaluate_checked<F: Family, M: Math>(point: Point, prepared: Prepared) -> (f64, Point) {
    let (log_density, partials) = F::evaluate::<M>(point, prepared);
    let has_valid_arguments = arguments_are_valid::<F>(point);
    if has_valid_arguments & F::INPUTS[0].1.contains(point[0]) & (log_density > f64::NEG_INFINITY) {
        (log_density, partials)
    } else {
        (if has_valid_arguments { f64::NEG_INFINITY } else { f64::NAN }, [0.0; 4])
    }
}

/// A tuple of up to three arguments of a [`Univariate`].
pub trait Arguments {
    /// `x` and then the arguments, padded with zeros.
    fn after<'t>(&self, x: Var<'t>) -> [Var<'t>; 4];
}

/// [`Arguments`] that are all plain `f64`s.
pub trait PlainArguments {
    /// `x` and then the arguments.
    fn after_number(&self, x: f64) -> Point;
}

macro_rules! arguments {
    ($plain:ty; $($kind:ident $index:tt),*) => {
        impl<$($kind: Operand),*> Arguments for ($($kind,)*) {
            fn after<'t>(&self, x: Var<'t>) -> [Var<'t>; 4] {
                let mut inputs = [x.tape().var(0.0); 4];
                inputs[0] = x;
                $(inputs[$index + 1] = self.$index.to_var(x.tape());)*
                inputs
            }
        }

        impl PlainArguments for $plain {
            #[inline]
            fn after_number(&self, x: f64) -> Point {
                pad([x, $(self.$index),*])
            }
        }
    };
}

arguments!((f64,); A 0);
arguments!((f64, f64); A 0, B 1);
arguments!((f64, f64, f64); A 0, B 1, C 2);

/// A [`Family`] with its arguments, as made by [`Normal::new`] and the like. The arguments may be scalars or arrays,
/// and are stretched to a common shape.
#[derive(Clone, Copy, Debug)]
pub struct Univariate<F, A> {
    family: PhantomData<F>,
    arguments: A,
}

impl<F: Family, A> Univariate<F, A> {
    /// The member of a family with this tuple of arguments.
    pub fn new(arguments: A) -> Self {
        Self { family: PhantomData, arguments }
    }
}

impl<F: Family, A: PlainArguments> Univariate<F, A> {
    /// The log density, or log mass, at `x`. Negative infinity outside the support; NaN for a bad argument.
    #[inline]
    pub fn ln_pdf(&self, x: f64) -> f64 {
        let point = self.arguments.after_number(x);
        evaluate_checked::<F, Scalar>(point, F::prepare::<Scalar>(point)).0
    }

    /// A random variate. NaN if an argument is out of range.
    pub fn sample(&self, rng: &mut impl Rng) -> f64 {
        let point = self.arguments.after_number(0.0);
        if arguments_are_valid::<F>(point) { F::draw(point, rng) } else { f64::NAN }
    }
}

/// The shape that all the inputs stretch to.
pub(crate) fn common_shape(name: &'static str, inputs: &[Var]) -> Shape {
    let mut widest = &inputs[0];
    for input in inputs.iter().filter(|input| input.shape() != Shape::Scalar) {
        match widest.shape().broadcast(input.shape()) {
            Some(shape) if shape == widest.shape() => {}
            Some(_) => widest = input,
            None => return widest.mismatch(name, *input).shape(),
        }
    }
    widest.shape()
}

impl<F: Family, A: Arguments> Univariate<F, A> {
    /// Checks the arguments, and leaves each input either a scalar or of the shape that is returned.
    fn inputs<'t>(&self, x: Var<'t>) -> ([Var<'t>; 4], Shape) {
        let mut inputs = self.arguments.after(x);
        for (input, &(argument, domain)) in inputs.iter().zip(F::INPUTS).skip(1) {
            input.require(F::NAME, argument, domain);
        }
        let shape = common_shape(F::NAME, &inputs);
        for input in inputs.iter_mut().filter(|input| input.shape() != Shape::Scalar) {
            *input = input.broadcast_to(shape);
        }
        (inputs, shape)
    }
}

impl<F: Family, A: Arguments> Distribution for Univariate<F, A> {
    fn shape(&self, tape: &Tape) -> Shape {
        common_shape(F::NAME, &self.arguments.after(tape.var(0.0)))
    }

    fn support<'t>(&self, tape: &'t Tape) -> Option<Constraint<'t>> {
        F::support(self.arguments.after(tape.var(0.0))).map(Constraint::Bounded)
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        let (inputs, shape) = self.inputs(x);
        F::record(inputs, shape, false)
    }

    fn log_density<'t>(&self, x: Var<'t>) -> Var<'t> {
        let (variate, domain) = F::INPUTS[0];
        x.require(F::NAME, variate, domain);
        let (inputs, shape) = self.inputs(x);
        F::record(inputs, shape, true)
    }

    fn ln_probability<'t>(&self, lower: Var<'t>, upper: Var<'t>) -> Var<'t> {
        let Some(ln_tail) = F::LN_TAIL else { return no_distribution_function(lower) };
        let limits_shape = common_shape(F::NAME, &[lower, upper]);
        let ([lower, first, second, third], shape) = self.inputs(lower.broadcast_to(limits_shape));
        tails::record_interval(ln_tail, F::INPUTS, [lower, upper.broadcast_to(shape), first, second, third], shape)
    }

    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        let (inputs, common) = self.inputs(tape.constant_with(shape, |_| {}));
        if common != shape {
            inputs[0].wrong_shape(F::NAME, "arguments no larger than the value to draw");
        }
        check(tape)?;
        let columns = inputs.map(|input| input.to_vec());
        let point = |index: usize| columns.each_ref().map(|column| column[index.min(column.len() - 1)]);
        Ok((0..shape.len()).map(|index| F::draw(point(index), rng)).collect())
    }
}
