//! Elementwise functions of two arguments whose derivatives are worth keeping.

use super::unary::chain;
use crate::kernels::{Lanes, Math, Scalar, vectorized};
use crate::program::Step;
use crate::{Backward, Operand, Operation, Shape, Var, special};

/// Gives a value and both partial derivatives.
trait Formula: Send + 'static {
    fn evaluate<M: Math>(a: f64, b: f64) -> (f64, f64, f64);
}

/// Keeps the partial derivatives in scratch memory.
struct Zip<F> {
    _formula: F,
    len: usize,
}

#[inline(always)]
fn fill<F: Formula>(arguments: impl Iterator<Item = (f64, f64)>, output: &mut [f64], partials: &mut [f64]) {
    let (by_left, by_right) = partials.split_at_mut(output.len());
    for ((((a, b), y), by_a), by_b) in arguments.zip(output).zip(by_left).zip(by_right) {
        (*y, *by_a, *by_b) = F::evaluate::<Lanes>(a, b);
    }
}

impl<F: Formula> Operation<2> for Zip<F> {
    fn scratch_len(&self) -> usize {
        2 * self.len
    }

    fn forward(&mut self, inputs: [&[f64]; 2], output: &mut [f64], partials: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || match inputs {
                [&[a], right] => fill::<F>(right.iter().map(|&b| (a, b)), output, partials),
                [left, &[b]] => fill::<F>(left.iter().map(|&a| (a, b)), output, partials),
                [left, right] => fill::<F>(left.iter().zip(right).map(|(&a, &b)| (a, b)), output, partials),
            },
        );
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        for input in 0..2 {
            if let Some(adjoint) = pass.adjoints.of(input) {
                chain(pass.output_adjoint, &pass.scratch[input * self.len..][..self.len], adjoint);
            }
        }
    }
}

impl Var<'_> {
    /// Both operands, each either a scalar or stretched to their common shape, and that shape.
    #[inline]
    pub(super) fn align(self, operation: &'static str, other: Self) -> ([Self; 2], Shape) {
        match (self.shape(), other.shape()) {
            (Shape::Scalar, shape) | (shape, Shape::Scalar) => ([self, other], shape),
            (left, right) => match left.broadcast(right) {
                Some(shape) => ([self.broadcast_to(shape), other.broadcast_to(shape)], shape),
                None => ([self.mismatch(operation, other); 2], Shape::Scalar),
            },
        }
    }

    fn binary<F: Formula>(self, operation: &'static str, other: Self, formula: F) -> Self {
        let (inputs, shape) = self.align(operation, other);
        if shape != Shape::Scalar {
            return self.tape().apply(Zip { _formula: formula, len: shape.len() }, inputs, shape);
        }
        let [a, b] = inputs.map(|input| input.slot().address);
        let constant = inputs.iter().all(Var::is_constant);
        self.tape().step(constant, 2, |to| Step::Binary { to, a, b, function: F::evaluate::<Scalar> })
    }
}

/// Defines methods from formulas for the value and the partial derivatives, in which `M` is a [`Math`].
macro_rules! functions {
    ($($(#[$doc:meta])* $visibility:vis $name:ident($a:ident, $b:ident) => $formula:expr;)*) => {$(
        mod $name {
            use super::*;

            struct This;

            impl Formula for This {
                #[inline(always)]
                fn evaluate<M: Math>($a: f64, $b: f64) -> (f64, f64, f64) {
                    $formula
                }
            }

            // Not generic, so that the loops are compiled once, here.
            fn record<'t>(left: Var<'t>, right: Var<'t>) -> Var<'t> {
                left.binary(stringify!($name), right, This)
            }

            impl Var<'_> {
                $(#[$doc])*
                $visibility fn $name(self, other: impl Operand) -> Self {
                    record(self, other.to_var(self.tape()))
                }
            }
        }
    )*};
}

functions! {
    pub(crate) division(a, b) => { let y = a / b; let inverse = b.recip(); (y, inverse, -y * inverse) };
    /// Each element to the power of `other`.
    pub pow(a, b) => {
        let y = a.powf(b);
        if a == 0.0 { (y, if b == 0.0 { 0.0 } else { b * a.powf(b - 1.0) }, 0.0) } else { (y, b * y / a, y * M::ln(a)) }
    };
    /// `ln(eᵃ + eᵇ)` of each pair of elements, without overflow.
    pub ln_add_exp(a, b) => {
        // Equal infinities have no difference to speak of.
        let (excess, share) = M::softplus(if a == b { 0.0 } else { -(a - b).abs() });
        if a > b { (a + excess, 1.0 - share, share) } else { (b + excess, share, 1.0 - share) }
    };
    /// The log probability that a standard normal variate lies between each element and `other`.
    pub normal_ln_interval(a, b) => special::normal_ln_interval_and_slopes(a, b);
    /// The larger of each pair of elements.
    pub max(a, b) => if a >= b || a.is_nan() { (a, 1.0, 0.0) } else { (b, 0.0, 1.0) };
    /// The smaller of each pair of elements.
    pub min(a, b) => if a <= b || a.is_nan() { (a, 1.0, 0.0) } else { (b, 0.0, 1.0) };
}
