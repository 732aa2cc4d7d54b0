use std::f64::consts::PI;

use rand::Rng;
use stickbreak_autodiff::special::{digamma_difference, ln_gamma_difference};
use stickbreak_autodiff::{Domain, Operand, Shape, Tape, Var};

use super::is_near_one;
use super::rows::{self, RowFamily};
use crate::error::check;
use crate::{Constraint, Distribution, Error, random};

/// The lower Cholesky factor of a correlation matrix `R` with density in proportion to `det(R)^(concentration − 1)`
/// (Lewandowski, Kurowicka and Joe, 2009).
///
/// The rows of the factor are independent unit vectors, and the square of each one's diagonal entry is a beta variate.
#[derive(Clone, Copy, Debug)]
pub struct LkjCholesky<C> {
    size: usize,
    concentration: C,
}

impl<C: Operand> LkjCholesky<C> {
    /// For a `size` x `size` matrix. A concentration of 1 is uniform, and larger ones favour weak correlations.
    pub fn new(size: usize, concentration: C) -> Self {
        Self { size, concentration }
    }

    fn concentration<'t>(&self, tape: &'t Tape, shape: Shape) -> Var<'t> {
        let concentration = self.concentration.to_var(tape);
        concentration.require("LkjCholesky", "the concentration", Domain::Positive);
        if shape != self.shape(tape) {
            let (operation, right) = ("LkjCholesky", self.shape(tape));
            return tape.fail(stickbreak_autodiff::Error::Mismatch { operation, left: shape, right }, &[]);
        }
        if concentration.shape() != Shape::Scalar {
            return concentration.wrong_shape("LkjCholesky", "a scalar concentration");
        }
        concentration
    }
}

impl<C: Operand> Distribution for LkjCholesky<C> {
    fn shape(&self, _: &Tape) -> Shape {
        Shape::Matrix(self.size, self.size)
    }

    fn support<'t>(&self, _: &'t Tape) -> Option<Constraint<'t>> {
        Some(Constraint::CorrelationCholesky)
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        let tape = x.tape();
        let argument = tape.stack([self.concentration(tape, x.shape()), tape.var(self.size)]);
        rows::record::<Formulas>("LkjCholesky", x, Shape::Scalar, argument, true)
    }

    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        let concentration = self.concentration(tape, shape).value();
        let factor = tape.constant_with(shape, |factor| {
            for (row, entries) in factor.chunks_exact_mut(self.size.max(1)).enumerate() {
                entries[..row].fill_with(|| random::normal(rng));
                let log_gamma = random::ln_gamma(diagonal_shape(concentration, self.size, row), rng);
                entries[row] = (2.0 * log_gamma.exp().max(f64::MIN_POSITIVE)).sqrt();
                let length = entries.iter().map(|entry| entry * entry).sum::<f64>().sqrt();
                entries.iter_mut().for_each(|entry| *entry /= length);
            }
        });
        check(tape).map(|()| factor.to_vec())
    }
}

/// The square of a row's diagonal entry is Beta(this, row / 2).
fn diagonal_shape(concentration: f64, size: usize, row: usize) -> f64 {
    concentration + 0.5 * (size - 1 - row) as f64
}

/// For each row after the first: its index, and its [`diagonal_shape`]. The argument is the concentration and the size.
fn later_rows(argument: &[f64]) -> impl Iterator<Item = (usize, f64)> {
    let size = argument[1] as usize;
    (1..size).map(move |row| (row, diagonal_shape(argument[0], size, row)))
}

struct Formulas;

impl RowFamily for Formulas {
    fn kernel(factor: &[f64], argument: &[f64]) -> f64 {
        let size = argument[1] as usize;
        let is_factor = factor.chunks_exact(size).enumerate().all(|(row, entries)| {
            entries[row + 1..].iter().all(|&entry| entry == 0.0) && is_near_one(entries.iter().map(|x| x * x).sum())
        });
        let terms = later_rows(argument).map(|(row, shape)| 2.0 * (shape - 1.0) * factor[row * (size + 1)].ln());
        if is_factor { terms.sum() } else { f64::NEG_INFINITY }
    }

    fn kernel_gradient(factor: &[f64], argument: &[f64], input: usize, weight: f64, adjoint: &mut [f64]) {
        for (row, shape) in later_rows(argument) {
            let diagonal = row * (argument[1] as usize + 1);
            match input {
                0 => adjoint[diagonal] += weight * 2.0 * (shape - 1.0) / factor[diagonal],
                _ => adjoint[0] += weight * 2.0 * factor[diagonal].ln(),
            }
        }
    }

    fn normalizer(argument: &[f64]) -> f64 {
        let term = |(row, shape)| ln_gamma_difference(shape, 0.5 * row as f64) - 0.5 * row as f64 * PI.ln();
        if argument[0] > 0.0 { later_rows(argument).map(term).sum() } else { f64::NAN }
    }

    fn normalizer_gradient(argument: &[f64], _: f64, weight: f64, adjoint: &mut [f64]) {
        adjoint[0] +=
            weight * later_rows(argument).map(|(row, shape)| digamma_difference(shape, 0.5 * row as f64)).sum::<f64>();
    }
}
