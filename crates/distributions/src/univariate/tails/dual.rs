//! Numbers that carry their partial derivatives, so that a distribution function is written only once.

use std::array;
use std::ops::{Add, Div, Mul, Neg, Sub};

use stickbreak_autodiff::kernels::{Math, Scalar};

use crate::Point;

/// A value, and its derivative with respect to each input of a family.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dual {
    pub(crate) value: f64,
    pub(super) partials: Point,
}

impl Dual {
    /// Each input, with a slope of 1 in its own direction.
    #[inline]
    pub(crate) fn inputs(point: Point) -> [Self; 4] {
        array::from_fn(|input| Self { value: point[input], partials: array::from_fn(|by| f64::from(by == input)) })
    }

    /// A function of this number, given its value and its slope here.
    #[inline]
    pub(super) fn map(self, value: f64, slope: f64) -> Self {
        Self { value, partials: self.partials.map(|partial| partial * slope) }
    }

    /// A function of two numbers, given its value and its slope in each.
    #[inline]
    pub(super) fn of_two(value: f64, (a, by_a): (Self, f64), (b, by_b): (Self, f64)) -> Self {
        Self { value, partials: array::from_fn(|input| a.partials[input] * by_a + b.partials[input] * by_b) }
    }

    pub(crate) fn ln(self) -> Self {
        self.map(self.value.ln(), self.value.recip())
    }

    /// `ln(1 − eˣ)`: the complement of a log probability.
    pub(super) fn ln_1m_exp(self) -> Self {
        let (exp, exp_m1) = Scalar::exp_and_m1(self.value);
        self.map(if exp > 0.5 { (-exp_m1).ln() } else { (-exp).ln_1p() }, exp / exp_m1)
    }

    pub(crate) fn logit(self) -> Self {
        let (p, rest) = (self.value, 1.0 - self.value);
        self.map((p / rest).ln(), (p * rest).recip())
    }
}

impl From<f64> for Dual {
    fn from(value: f64) -> Self {
        Self { value, partials: [0.0; 4] }
    }
}

impl From<Dual> for (f64, Point) {
    fn from(dual: Dual) -> Self {
        (dual.value, dual.partials)
    }
}

impl Neg for Dual {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(-self.value, -1.0)
    }
}

/// Defines operators from formulas for the value and both slopes.
macro_rules! operators {
    ($($operator:ident $method:ident($a:ident, $b:ident) => $formula:expr;)*) => {$(
        impl<R: Into<Dual>> $operator<R> for Dual {
            type Output = Self;

            #[inline]
            fn $method(self, other: R) -> Self {
                let other = other.into();
                let formula = |$a: f64, $b: f64| $formula;
                let (value, by_self, by_other) = formula(self.value, other.value);
                Self::of_two(value, (self, by_self), (other, by_other))
            }
        }
    )*};
}

operators! {
    Add add(a, b) => (a + b, 1.0, 1.0);
    Sub sub(a, b) => (a - b, 1.0, -1.0);
    Mul mul(a, b) => (a * b, b, a);
    Div div(a, b) => (a / b, b.recip(), -a / b / b);
}
