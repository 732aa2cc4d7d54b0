use rand::Rng;
use stickbreak_autodiff::special::{digamma, ln_gamma};
use stickbreak_autodiff::{Domain, Operand, Shape, Tape, Var};

use super::rows::{self, RowFamily};
use super::{is_simplex, require_simplex};
use crate::error::check;
use crate::{Constraint, Distribution, Error, random};

/// The Dirichlet distribution, of a simplex vector or of each row of a matrix.
#[derive(Clone, Copy, Debug)]
pub struct Dirichlet<C> {
    concentrations: C,
}

impl<C: Operand> Dirichlet<C> {
    /// With this vector of concentrations, or a matrix with a row for each variate.
    pub fn new(concentrations: C) -> Self {
        Self { concentrations }
    }

    fn concentrations<'t>(&self, tape: &'t Tape) -> Var<'t> {
        let concentrations = self.concentrations.to_var(tape);
        concentrations.require("Dirichlet", "each concentration", Domain::Positive);
        concentrations
    }

    fn record<'t>(&self, x: Var<'t>, total: bool) -> Var<'t> {
        let concentrations = self.concentrations(x.tape());
        if concentrations.shape().rows_and_columns().1 != x.shape().rows_and_columns().1 {
            return x.mismatch("Dirichlet", concentrations);
        }
        rows::record::<Formulas>("Dirichlet", x, x.shape().one_per_row(), concentrations, total)
    }
}

impl<C: Operand> Distribution for Dirichlet<C> {
    fn shape(&self, tape: &Tape) -> Shape {
        self.concentrations(tape).shape()
    }

    fn support<'t>(&self, _: &'t Tape) -> Option<Constraint<'t>> {
        Some(Constraint::Simplex)
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        self.record(x, false)
    }

    fn log_density<'t>(&self, x: Var<'t>) -> Var<'t> {
        require_simplex(x, "Dirichlet", "the value");
        self.record(x, true)
    }

    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        let concentrations = self.concentrations(tape).broadcast_to(shape).to_vec();
        let logs: Vec<f64> = concentrations.iter().map(|&shape| random::ln_gamma(shape, rng)).collect();
        let shares = tape.var(logs).reshape(shape).softmax().max(f64::MIN_POSITIVE);
        check(tape).map(|()| shares.to_vec())
    }
}

struct Formulas;

impl RowFamily for Formulas {
    fn kernel(x: &[f64], concentrations: &[f64]) -> f64 {
        let terms = x.iter().zip(concentrations).filter(|&(_, &shape)| shape != 1.0);
        if is_simplex(x) { terms.map(|(x, shape)| (shape - 1.0) * x.ln()).sum() } else { f64::NEG_INFINITY }
    }

    fn kernel_gradient(x: &[f64], concentrations: &[f64], input: usize, weight: f64, adjoint: &mut [f64]) {
        for ((x, shape), adjoint) in x.iter().zip(concentrations).zip(adjoint) {
            *adjoint += weight * if input == 0 { (shape - 1.0) / x.max(f64::MIN_POSITIVE) } else { x.ln() };
        }
    }

    fn normalizer(concentrations: &[f64]) -> f64 {
        if !concentrations.iter().all(|&shape| shape > 0.0) {
            return f64::NAN;
        }
        ln_gamma(concentrations.iter().sum()) - concentrations.iter().copied().map(ln_gamma).sum::<f64>()
    }

    fn normalizer_gradient(concentrations: &[f64], _: f64, weight: f64, adjoint: &mut [f64]) {
        let of_total = digamma(concentrations.iter().sum());
        adjoint
            .iter_mut()
            .zip(concentrations)
            .for_each(|(adjoint, &shape)| *adjoint += weight * (of_total - digamma(shape)));
    }
}
