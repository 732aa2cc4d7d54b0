use rand::Rng;
use stickbreak_autodiff::kernels::{self, matrix};
use stickbreak_autodiff::special::LN_SQRT_TAU;
use stickbreak_autodiff::{Backward, Domain, Operand, Operation, Shape, Tape, Var};

use crate::error::check;
use crate::{Bounds, Constraint, Distribution, Error, random};

const NAME: &str = "MultivariateNormal";

/// The multivariate normal distribution, of a vector or of each row of a matrix.
///
/// The mean is a scalar, a vector, or a matrix with a row for each variate.
#[derive(Clone, Copy, Debug)]
pub struct MultivariateNormal<M, S> {
    mean: M,
    spread: S,
    is_factored: bool,
}

impl<M: Operand, S: Operand> MultivariateNormal<M, S> {
    /// With this covariance matrix, of which the lower triangle is read.
    pub fn new(mean: M, covariance: S) -> Self {
        Self { mean, spread: covariance, is_factored: false }
    }

    /// With covariance `L Lᵀ`, where `L` is the lower triangle of `factor`.
    pub fn from_cholesky(mean: M, factor: S) -> Self {
        Self { mean, spread: factor, is_factored: true }
    }

    /// The mean, stretched to `shape`, and the factor.
    fn arguments<'t>(&self, tape: &'t Tape, shape: Shape) -> (Var<'t>, Var<'t>) {
        let (mean, spread) = (self.mean.to_var(tape), self.spread.to_var(tape));
        let (_, size) = shape.rows_and_columns();
        mean.require(NAME, "the mean", Domain::Real);
        if spread.shape() != Shape::Matrix(size, size) {
            let error = stickbreak_autodiff::Error::Mismatch { operation: NAME, left: shape, right: spread.shape() };
            tape.fail(error, &[spread]);
        }
        let factor = if self.is_factored { spread } else { spread.cholesky() };
        factor.diagonal().require(NAME, "the factor's diagonal", Domain::Positive);
        (mean.broadcast_to(shape), factor)
    }

    fn record<'t>(&self, x: Var<'t>, output: Shape) -> Var<'t> {
        x.require(NAME, "the value", Domain::Real);
        let ((mean, factor), (variates, size)) = (self.arguments(x.tape(), x.shape()), x.shape().rows_and_columns());
        x.tape().apply(Node { variates, size }, [x, mean, factor], output)
    }
}

impl<M: Operand, S: Operand> Distribution for MultivariateNormal<M, S> {
    fn shape(&self, tape: &Tape) -> Shape {
        match self.mean.to_var(tape).shape() {
            Shape::Scalar => self.spread.to_var(tape).shape().one_per_row(),
            shape => shape,
        }
    }

    fn support<'t>(&self, _: &'t Tape) -> Option<Constraint<'t>> {
        Some(Constraint::Bounded(Bounds::NONE))
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        self.record(x, x.shape().one_per_row())
    }

    fn log_density<'t>(&self, x: Var<'t>) -> Var<'t> {
        self.record(x, Shape::Scalar)
    }

    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        let ((mean, factor), (_, size)) = (self.arguments(tape, shape), shape.rows_and_columns());
        check(tape)?;
        let (mut values, factor) = (mean.to_vec(), factor.to_vec());
        for variate in values.chunks_exact_mut(size.max(1)) {
            let noise: Vec<f64> = (0..size).map(|_| random::normal(rng)).collect();
            for (row, value) in variate.iter_mut().enumerate() {
                *value += kernels::dot(&factor[row * size..][..=row], &noise);
            }
        }
        Ok(values)
    }
}

/// Its scratch memory holds the whitened residuals and then work space, both with one variate to a column, so that
/// the solves run along the variates. A single output is the total.
struct Node {
    variates: usize,
    size: usize,
}

impl Operation<3> for Node {
    fn scratch_len(&self) -> usize {
        2 * self.variates * self.size
    }

    fn forward(&mut self, [x, mean, factor]: [&[f64]; 3], output: &mut [f64], scratch: &mut [f64]) {
        let (whitened, residuals) = scratch.split_at_mut(x.len());
        residuals.iter_mut().zip(x).zip(mean).for_each(|((residual, x), mean)| *residual = x - mean);
        matrix::transpose(residuals, self.size, whitened);
        matrix::solve_lower(factor, self.size, whitened);

        let peak: f64 = factor.iter().step_by(self.size + 1).map(|pivot| -pivot.ln() - LN_SQRT_TAU).sum();
        if let [total] = output {
            *total = self.variates as f64 * peak - 0.5 * kernels::dot(whitened, whitened);
        } else {
            output.fill(peak);
            for coordinate in whitened.chunks_exact(self.variates.max(1)) {
                output.iter_mut().zip(coordinate).for_each(|(term, z)| *term -= 0.5 * z * z);
            }
        }
    }

    fn backward(&mut self, mut pass: Backward<'_, 3>) {
        let (factor, weights) = (pass.inputs[2], pass.output_adjoint.iter().cycle());
        let (whitened, slopes) = pass.scratch.split_at_mut(self.variates * self.size);
        // The derivatives with respect to the variates.
        slopes.iter_mut().zip(&*whitened).zip(weights.clone()).for_each(|((slope, z), weight)| *slope = -weight * z);
        matrix::solve_lower_transposed(factor, self.size, slopes);

        for (input, sign) in [(0, 1.0), (1, -1.0)] {
            for (variate, row) in
                pass.adjoints.of(input).unwrap_or_default().chunks_exact_mut(self.size.max(1)).enumerate()
            {
                let own = slopes[variate..].iter().step_by(self.variates);
                row.iter_mut().zip(own).for_each(|(adjoint, slope)| *adjoint += sign * slope);
            }
        }
        if let Some(adjoint) = pass.adjoints.of(2) {
            matrix::subtract_lower_product(slopes, whitened, self.size, adjoint);
            let total_weight: f64 = weights.take(self.variates).sum();
            for diagonal in (0..factor.len()).step_by(self.size + 1) {
                adjoint[diagonal] -= total_weight / factor[diagonal];
            }
        }
    }
}
