//! Elementwise functions of one argument.

use crate::kernels::{Lanes, Math, Scalar, inline, vectorized};
use crate::program::{Step, Unary};
use crate::special::{self, LN_SQRT_TAU};
use crate::{Backward, Operation, Var};

/// Gives a value and its derivative.
trait Formula: Send + 'static {
    fn evaluate<M: Math>(&self, x: f64) -> (f64, f64);
}

impl Formula for Unary {
    #[inline(always)]
    fn evaluate<M: Math>(&self, x: f64) -> (f64, f64) {
        self(x)
    }
}

/// Keeps the derivatives in scratch memory.
struct Map<F> {
    formula: F,
    len: usize,
}

impl<F: Formula> Operation<1> for Map<F> {
    fn scratch_len(&self) -> usize {
        self.len
    }

    fn forward(&mut self, [input]: [&[f64]; 1], output: &mut [f64], derivatives: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || {
                for ((&x, y), derivative) in input.iter().zip(output).zip(derivatives) {
                    (*y, *derivative) = self.formula.evaluate::<Lanes>(x);
                }
            },
        );
    }

    fn backward(&mut self, mut pass: Backward<'_, 1>) {
        if let Some(adjoint) = pass.adjoints.of(0) {
            chain(pass.output_adjoint, pass.scratch, adjoint);
        }
    }
}

/// The chain rule for an input that is as long as the output, or else a scalar.
pub(super) fn chain(output_adjoint: &[f64], derivatives: &[f64], adjoint: &mut [f64]) {
    vectorized(
        #[inline(always)]
        || match adjoint {
            [scalar] => *scalar += inline::dot(output_adjoint, derivatives),
            _ => inline::add_product(output_adjoint, derivatives, adjoint),
        },
    );
}

impl Var<'_> {
    /// Applies a function of your own to each element. It returns its value and its derivative.
    pub fn map(self, function: fn(f64) -> (f64, f64)) -> Self {
        self.unary(function, function)
    }

    fn unary(self, function: Unary, formula: impl Formula) -> Self {
        if self.len() == 1 {
            let step = |to| Step::Unary { to, a: self.slot().address, function };
            return self.tape().step(self.is_constant(), 1, step).view(0, self.shape());
        }
        self.tape().apply(Map { formula, len: self.len() }, [self], self.shape())
    }

    /// The square of each element.
    pub fn square(self) -> Self {
        self * self
    }
}

/// Defines methods from formulas for the value and the derivative, in which `M` is a [`Math`].
macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($x:ident) => $formula:expr;)*) => {
        impl Var<'_> {$(
            $(#[$doc])*
            pub fn $name(self) -> Self {
                struct This;
                impl Formula for This {
                    #[inline(always)]
                    fn evaluate<M: Math>(&self, $x: f64) -> (f64, f64) {
                        $formula
                    }
                }
                self.unary(|x| This.evaluate::<Scalar>(x), This)
            }
        )*}
    };
}

functions! {
    /// `eˣ` of each element.
    exp(x) => { let y = M::exp(x); (y, y) };
    /// `eˣ − 1` of each element.
    exp_m1(x) => { let (derivative, y) = M::exp_and_m1(x); (y, derivative) };
    /// The natural logarithm of each element.
    ln(x) => (M::ln(x), x.recip());
    /// `ln(1 + x)` of each element.
    ln_1p(x) => (M::ln_1p(x), (1.0 + x).recip());
    /// `ln(1 − eˣ)` of each element: the complement of a log probability.
    ln_1m_exp(x) => {
        let (exp, exp_m1) = M::exp_and_m1(x);
        (if exp > 0.5 { M::ln(-exp_m1) } else { M::ln_1p(-exp) }, exp / exp_m1)
    };
    /// The square root of each element.
    sqrt(x) => { let y = x.sqrt(); (y, 0.5 / y) };
    /// `1 / x` of each element.
    recip(x) => { let y = x.recip(); (y, -y * y) };
    /// The absolute value of each element, with derivative 0 at 0.
    abs(x) => (x.abs(), if x == 0.0 { 0.0 } else { x.signum() });
    /// 1 for each positive element and 0 for the others: a choice that, unlike `if`, never needs a new recording.
    heaviside(x) => (if x > 0.0 { 1.0 } else { 0.0 }, 0.0);
    /// `1 / (1 + e⁻ˣ)` of each element.
    logistic(x) => {
        let small = M::exp(-x.abs());
        let large = (1.0 + small).recip();
        (if x > 0.0 { large } else { small * large }, small * large * large)
    };
    /// The logarithm of [`logistic`](Self::logistic), which does not underflow.
    ln_logistic(x) => { let (y, derivative) = M::softplus(-x); (-y, derivative) };
    /// `ln(x / (1 − x))` of each element.
    logit(x) => (M::ln(x / (1.0 - x)), (x * (1.0 - x)).recip());
    /// `ln(1 + eˣ)` of each element.
    softplus(x) => M::softplus(x);
    /// The hyperbolic tangent of each element.
    tanh(x) => {
        let (exp, exp_m1) = M::exp_and_m1(-2.0 * x.abs());
        let inverse = (1.0 + exp).recip();
        ((exp_m1 * inverse).copysign(x), 4.0 * exp * inverse * inverse)
    };
    /// The sine of each element.
    sin(x) => x.sin_cos();
    /// The cosine of each element.
    cos(x) => (x.cos(), -x.sin());
    /// `ln Γ(x)` of each element, for positive `x`.
    ln_gamma(x) => (special::ln_gamma(x), special::digamma(x));
    /// The logarithm of the standard normal distribution function at each element: for probit links and censoring.
    normal_ln_cdf(x) => { let y = special::normal_ln_cdf(x); (y, (-0.5 * x * x - LN_SQRT_TAU - y).exp()) };
}
