use rand::Rng;
use stickbreak_autodiff::{Domain, Operand, Shape, Tape, Var};

use super::rows::{self, RowFamily};
use super::{is_simplex, require_simplex};
use crate::error::check;
use crate::{Constraint, Distribution, Error, random};

/// One of several categories, numbered from 0.
#[derive(Clone, Copy, Debug)]
pub struct Categorical<W> {
    weights: W,
    logits: bool,
}

impl<W: Operand> Categorical<W> {
    /// With this vector of probabilities, or a matrix with a row for each variate.
    pub fn new(probabilities: W) -> Self {
        Self { weights: probabilities, logits: false }
    }

    /// With probabilities in proportion to the exponentials of a vector, or of each row of a matrix.
    pub fn from_logits(logits: W) -> Self {
        Self { weights: logits, logits: true }
    }

    fn weights<'t>(&self, tape: &'t Tape) -> Var<'t> {
        let weights = self.weights.to_var(tape);
        if self.logits {
            weights.require("Categorical", "each logit", Domain::Extended);
        } else {
            require_simplex(weights, "Categorical", "the probabilities");
        }
        weights
    }

    fn record<'t>(&self, x: Var<'t>, total: bool) -> Var<'t> {
        let weights = self.weights(x.tape());
        let (_, categories) = weights.shape().rows_and_columns();
        require_labels(x, "Categorical", categories);
        let record = if self.logits { rows::record::<Logits> } else { rows::record::<Probabilities> };
        record("Categorical", x, x.shape(), weights, total)
    }
}

impl<W: Operand> Distribution for Categorical<W> {
    fn shape(&self, tape: &Tape) -> Shape {
        self.weights(tape).shape().one_per_row()
    }

    fn support<'t>(&self, _: &'t Tape) -> Option<Constraint<'t>> {
        None
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        self.record(x, false)
    }

    fn log_density<'t>(&self, x: Var<'t>) -> Var<'t> {
        self.record(x, true)
    }

    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        let weights = self.weights(tape);
        let (_, categories) = weights.shape().rows_and_columns();
        let probabilities = if self.logits { weights.softmax() } else { weights };
        let probabilities = probabilities.broadcast_to((shape.len(), categories)).to_vec();
        check(tape)?;
        Ok(probabilities.chunks_exact(categories.max(1)).map(|row| random::category(row, rng) as f64).collect())
    }
}

pub(super) fn require_labels(x: Var, operation: &'static str, categories: usize) {
    x.require_that(operation, "the value", "a category, numbered from 0", |labels| {
        let offender = labels.iter().position(|&label| index(label, categories).is_none());
        offender.map(|position| (Some(position), labels[position]))
    });
}

fn index(label: f64, categories: usize) -> Option<usize> {
    Some(label as usize).filter(|&index| index < categories && index as f64 == label)
}

struct Probabilities;

impl RowFamily for Probabilities {
    fn kernel(label: &[f64], probabilities: &[f64]) -> f64 {
        index(label[0], probabilities.len()).map_or(f64::NEG_INFINITY, |index| probabilities[index].ln())
    }

    fn kernel_gradient(label: &[f64], probabilities: &[f64], input: usize, weight: f64, adjoint: &mut [f64]) {
        if let (1, Some(index)) = (input, index(label[0], probabilities.len())) {
            adjoint[index] += weight / probabilities[index];
        }
    }

    fn normalizer(probabilities: &[f64]) -> f64 {
        if is_simplex(probabilities) { 0.0 } else { f64::NAN }
    }

    fn normalizer_gradient(_: &[f64], _: f64, _: f64, _: &mut [f64]) {}
}

struct Logits;

impl RowFamily for Logits {
    fn kernel(label: &[f64], logits: &[f64]) -> f64 {
        index(label[0], logits.len()).map_or(f64::NEG_INFINITY, |index| logits[index])
    }

    fn kernel_gradient(label: &[f64], logits: &[f64], input: usize, weight: f64, adjoint: &mut [f64]) {
        if let (1, Some(index)) = (input, index(label[0], logits.len())) {
            adjoint[index] += weight;
        }
    }

    fn normalizer(logits: &[f64]) -> f64 {
        let largest = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        -largest - logits.iter().map(|logit| (logit - largest).exp()).sum::<f64>().ln()
    }

    fn normalizer_gradient(logits: &[f64], value: f64, weight: f64, adjoint: &mut [f64]) {
        adjoint.iter_mut().zip(logits).for_each(|(adjoint, logit)| *adjoint -= weight * (logit + value).exp());
    }
}
