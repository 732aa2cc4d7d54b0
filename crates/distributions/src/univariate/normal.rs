//! The normal family, with nodes of its own for the commonest case of all: one standard deviation for many values.

use rand::Rng;
use stickbreak_autodiff::kernels::{self, Math, Scalar, inline, vectorized};
use stickbreak_autodiff::special::LN_SQRT_TAU;
use stickbreak_autodiff::{Backward, Domain, Operand, Operation, Shape, Var};

use super::tails::{self, Dual, LnTail};
use super::{Family, Point, Prepared, Univariate, node, pad};
use crate::random;

/// The normal distribution.
#[derive(Clone, Copy, Debug)]
pub struct Normal;

impl Normal {
    /// With this mean and standard deviation.
    pub fn new<M: Operand, S: Operand>(mean: M, sd: S) -> Univariate<Self, (M, S)> {
        Univariate::new((mean, sd))
    }

    /// With mean 0 and standard deviation 1.
    pub fn standard() -> Univariate<Self, (f64, f64)> {
        Self::new(0.0, 1.0)
    }
}

impl Family for Normal {
    const NAME: &'static str = "Normal";
    const INPUTS: &'static [(&'static str, Domain)] =
        &[("the value", Domain::Real), ("the mean", Domain::Real), ("the sd", Domain::Positive)];
    const PREPARED_FROM: &'static [usize] = &[2];
    const PREPARED_LEN: usize = 2;
    const LN_TAIL: Option<LnTail> = Some(|point, tail| {
        let [x, mean, sd, _] = Dual::inputs(point);
        tails::normal((x - mean) / sd, tail).into()
    });

    #[inline(always)]
    fn prepare<M: Math>([_, _, sd, _]: Point) -> Prepared {
        pad([sd.recip(), -M::ln(sd) - LN_SQRT_TAU])
    }

    #[inline(always)]
    fn evaluate<M: Math>([x, mean, ..]: Point, [inverse_sd, peak, ..]: Prepared) -> (f64, Point) {
        let z = (x - mean) * inverse_sd;
        (peak - 0.5 * z * z, pad([-z * inverse_sd, z * inverse_sd, (z * z - 1.0) * inverse_sd]))
    }

    fn draw([_, mean, sd, _]: Point, rng: &mut dyn Rng) -> f64 {
        mean + sd * random::normal(rng)
    }

    fn record<'t>(inputs: [Var<'t>; 4], shape: Shape, total: bool) -> Var<'t> {
        let [x, mean, sd, _] = inputs;
        if shape.len() < 2 || sd.shape() != Shape::Scalar {
            return node::record::<Self>(inputs, shape, total);
        }
        if total && mean.shape() == Shape::Scalar && mean.is_constant() && sd.is_constant() && mean == 0.0 && sd == 1.0
        {
            return x.tape().apply(StandardTotal, [x], Shape::Scalar);
        }
        let node = SharedSd { len: shape.len(), sd: f64::NAN, prepared: [f64::NAN; 5], sum_of_squares: 0.0 };
        x.tape().apply(node, [x, mean, sd], if total { Shape::Scalar } else { shape })
    }
}

/// The prior of every non-centred vector. It needs no standardised copy of its values.
struct StandardTotal;

impl Operation<1> for StandardTotal {
    fn forward(&mut self, [x]: [&[f64]; 1], output: &mut [f64], _: &mut [f64]) {
        output[0] = -0.5 * kernels::dot(x, x) - x.len() as f64 * LN_SQRT_TAU;
    }

    fn backward(&mut self, mut pass: Backward<'_, 1>) {
        if let Some(adjoint) = pass.adjoints.of(0) {
            kernels::axpy(-pass.output_adjoint[0], pass.inputs[0], adjoint);
        }
    }
}

/// Keeps the standardised values in scratch memory. The output is the total if it is a scalar, and else pointwise.
struct SharedSd {
    len: usize,
    /// What `prepared` was worked out for.
    sd: f64,
    prepared: Prepared,
    sum_of_squares: f64,
}

impl Operation<3> for SharedSd {
    fn scratch_len(&self) -> usize {
        2 * self.len
    }

    fn forward(&mut self, [x, mean, sd]: [&[f64]; 3], output: &mut [f64], scratch: &mut [f64]) {
        if self.sd != sd[0] {
            self.sd = sd[0];
            let sd = if Domain::Positive.contains(self.sd) { self.sd } else { f64::NAN };
            self.prepared = Normal::prepare::<Scalar>([0.0, 0.0, sd, 0.0]);
        }
        let ([inverse_sd, peak, ..], z) = (self.prepared, &mut scratch[..self.len]);
        vectorized(
            #[inline(always)]
            || {
                match (x, mean) {
                    (&[x], _) => z.iter_mut().zip(mean).for_each(|(z, mean)| *z = (x - mean) * inverse_sd),
                    (_, &[mean]) => z.iter_mut().zip(x).for_each(|(z, x)| *z = (x - mean) * inverse_sd),
                    _ => z.iter_mut().zip(x).zip(mean).for_each(|((z, x), mean)| *z = (x - mean) * inverse_sd),
                }
                if let [total] = output {
                    self.sum_of_squares = inline::dot(z, z);
                    *total = z.len() as f64 * peak - 0.5 * self.sum_of_squares;
                } else {
                    output.iter_mut().zip(z).for_each(|(term, z)| *term = peak - 0.5 * *z * *z);
                }
            },
        );
    }

    fn backward(&mut self, mut pass: Backward<'_, 3>) {
        let inverse_sd = self.prepared[0];
        let (z, weighted) = pass.scratch.split_at_mut(self.len);
        vectorized(
            #[inline(always)]
            || {
                // The derivative with respect to the mean is `scale` times `pulls`.
                let (scale, pulls, excess) = match pass.output_adjoint {
                    &[weight] => (weight * inverse_sd, &*z, self.sum_of_squares - self.len as f64),
                    weights => {
                        weighted.iter_mut().zip(weights).zip(&*z).for_each(|((pull, weight), z)| *pull = weight * z);
                        (inverse_sd, &*weighted, inline::dot(weighted, z) - inline::sum(weights))
                    }
                };
                for (input, scale) in [(0, -scale), (1, scale)] {
                    match pass.adjoints.of(input) {
                        Some([adjoint]) => *adjoint += scale * inline::sum(pulls),
                        Some(adjoint) => inline::axpy(scale, pulls, adjoint),
                        None => {}
                    }
                }
                if let Some([adjoint]) = pass.adjoints.of(2) {
                    *adjoint += scale * excess;
                }
            },
        );
    }
}
