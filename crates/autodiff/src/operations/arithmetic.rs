//! The arithmetic operators.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use ndarray::{Array1, Array2};

use super::unary::chain;
use crate::kernels::{inline, vectorized};
use crate::program::Step;
use crate::{Backward, Operand, Operation, Shape, Var};

#[inline(always)]
fn combine(inputs: [&[f64]; 2], output: &mut [f64], operator: impl Fn(f64, f64) -> f64) {
    vectorized(
        #[inline(always)]
        || match inputs {
            [&[a], right] => output.iter_mut().zip(right).for_each(|(y, &b)| *y = operator(a, b)),
            [left, &[b]] => output.iter_mut().zip(left).for_each(|(y, &a)| *y = operator(a, b)),
            [left, right] => output.iter_mut().zip(left).zip(right).for_each(|((y, &a), &b)| *y = operator(a, b)),
        },
    );
}

/// The chain rule where the derivative is the same for every element.
fn chain_uniform(output_adjoint: &[f64], derivative: f64, adjoint: &mut [f64]) {
    vectorized(
        #[inline(always)]
        || match adjoint {
            [scalar] => *scalar += derivative * inline::sum(output_adjoint),
            _ => inline::axpy(derivative, output_adjoint, adjoint),
        },
    );
}

/// `a + sign · b`.
struct Sum {
    sign: f64,
}

impl Operation<2> for Sum {
    fn forward(&mut self, inputs: [&[f64]; 2], output: &mut [f64], _: &mut [f64]) {
        let sign = self.sign;
        combine(inputs, output, move |a, b| a + sign * b);
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        for (input, sign) in [(0, 1.0), (1, self.sign)] {
            if let Some(adjoint) = pass.adjoints.of(input) {
                chain_uniform(pass.output_adjoint, sign, adjoint);
            }
        }
    }
}

struct Product;

impl Operation<2> for Product {
    fn forward(&mut self, inputs: [&[f64]; 2], output: &mut [f64], _: &mut [f64]) {
        combine(inputs, output, |a, b| a * b);
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        for input in 0..2 {
            match (pass.adjoints.of(input), pass.inputs[1 - input]) {
                (Some(adjoint), &[factor]) => chain_uniform(pass.output_adjoint, factor, adjoint),
                (Some(adjoint), factors) => chain(pass.output_adjoint, factors, adjoint),
                (None, _) => {}
            }
        }
    }
}

/// Each row of a matrix times its own factor, which spares stretching the factors to the matrix's size.
struct ScaleRows {
    columns: usize,
}

impl Operation<2> for ScaleRows {
    fn forward(&mut self, [matrix, factors]: [&[f64]; 2], output: &mut [f64], _: &mut [f64]) {
        let rows = output.chunks_exact_mut(self.columns).zip(matrix.chunks_exact(self.columns));
        vectorized(
            #[inline(always)]
            || {
                for ((output, row), factor) in rows.zip(factors) {
                    output.iter_mut().zip(row).for_each(|(y, x)| *y = x * factor);
                }
            },
        );
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        let ([matrix, factors], columns) = (pass.inputs, self.columns);
        let weights = || pass.output_adjoint.chunks_exact(columns);
        vectorized(
            #[inline(always)]
            || {
                let by_rows = pass.adjoints.of(0).unwrap_or_default().chunks_exact_mut(columns);
                for ((adjoint, weights), &factor) in by_rows.zip(weights()).zip(factors) {
                    inline::axpy(factor, weights, adjoint);
                }
                let by_factors = pass.adjoints.of(1).unwrap_or_default().iter_mut();
                for ((adjoint, weights), row) in by_factors.zip(weights()).zip(matrix.chunks_exact(columns)) {
                    *adjoint += inline::dot(weights, row);
                }
            },
        );
    }
}

impl Var<'_> {
    #[inline]
    fn arithmetic(
        self,
        name: &'static str,
        other: Self,
        operation: impl Operation<2>,
        step: impl FnOnce(u32, u32, u32) -> Step,
    ) -> Self {
        if (self.shape(), other.shape()) != (Shape::Scalar, Shape::Scalar) {
            let (inputs, shape) = self.align(name, other);
            return self.tape().apply(operation, inputs, shape);
        }
        let (a, b) = (self.slot(), other.slot());
        self.tape().step(a.constant && b.constant, 0, |to| step(to, a.address, b.address))
    }

    fn addition(self, other: Self) -> Self {
        self.arithmetic("addition", other, Sum { sign: 1.0 }, |to, a, b| Step::Add { to, a, b })
    }

    fn subtraction(self, other: Self) -> Self {
        self.arithmetic("subtraction", other, Sum { sign: -1.0 }, |to, a, b| Step::Subtract { to, a, b })
    }

    fn multiplication(self, other: Self) -> Self {
        for inputs @ [matrix, factors] in [[self, other], [other, self]] {
            if let Shape::Matrix(rows, columns @ 2..) = matrix.shape()
                && factors.shape() == Shape::Matrix(rows, 1)
            {
                return self.tape().apply(ScaleRows { columns }, inputs, matrix.shape());
            }
        }
        self.arithmetic("multiplication", other, Product, |to, a, b| Step::Multiply { to, a, b })
    }

    /// Each element to a whole power, by repeated multiplication.
    pub fn powi(self, exponent: i32) -> Self {
        let magnitude = exponent.unsigned_abs();
        let Some(top_bit) = magnitude.checked_ilog2() else { return self.tape().var(1.0).broadcast_to(self.shape()) };
        let power = (0..top_bit)
            .rev()
            .fold(self, |power, bit| if (magnitude >> bit) & 1 == 1 { power.square() * self } else { power.square() });
        if exponent < 0 { power.recip() } else { power }
    }
}

impl Neg for Var<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

macro_rules! operator {
    ($operator:ident $method:ident, $assignment:ident $assign:ident => $record:ident) => {
        impl<R: Operand> $operator<R> for Var<'_> {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                self.$record(other.to_var(self.tape()))
            }
        }

        impl<R: Operand> $assignment<R> for Var<'_> {
            fn $assign(&mut self, other: R) {
                *self = self.$method(other);
            }
        }

        operator!($operator $method, $record; f64, &f64, &[f64], &Vec<f64>, &Array1<f64>, &Array2<f64>);
    };
    ($operator:ident $method:ident, $record:ident; $($left:ty),*) => {$(
        impl<'t> $operator<Var<'t>> for $left {
            type Output = Var<'t>;

            fn $method(self, other: Var<'t>) -> Var<'t> {
                self.to_var(other.tape()).$record(other)
            }
        }
    )*};
}

operator!(Add add, AddAssign add_assign => addition);
operator!(Sub sub, SubAssign sub_assign => subtraction);
operator!(Mul mul, MulAssign mul_assign => multiplication);
operator!(Div div, DivAssign div_assign => division);
