//! Stick breaking, in log space throughout: with a small concentration the later weights underflow.

use rand::Rng;
use stickbreak_autodiff::{Backward, Domain, Operand, Operation, Shape, Tape, Var};

use crate::error::check;
use crate::{Constraint, Distribution, Error, random};

/// The *logarithms* of the weights of a stick that is broken into a fixed number of pieces.
///
/// Each break takes a Beta(1, concentration) share of what is left, and the last piece is the remainder. As a
/// parameter, the unconstrained numbers are the logits of those shares.
#[derive(Clone, Copy, Debug)]
pub struct StickBreaking<C> {
    concentration: C,
    pieces: usize,
}

impl<C: Operand> StickBreaking<C> {
    /// A stick in `pieces` pieces. The smaller the `concentration`, the more the first ones take.
    pub fn new(concentration: C, pieces: usize) -> Self {
        Self { concentration, pieces }
    }

    fn concentration<'t>(&self, tape: &'t Tape) -> Var<'t> {
        let concentration = self.concentration.to_var(tape);
        concentration.require("StickBreaking", "the concentration", Domain::Positive);
        if concentration.shape() == Shape::Scalar {
            concentration
        } else {
            concentration.wrong_shape("StickBreaking", "a scalar concentration")
        }
    }

    /// The log density of the logits of the shares.
    fn logit_density<'t>(&self, log_shares: Var<'t>, log_weights: Var<'t>) -> Var<'t> {
        let tape = log_weights.tape();
        if log_weights.shape() != self.shape(tape) || self.pieces == 0 {
            return log_weights.wrong_shape("StickBreaking", "one weight for each piece, and at least one piece");
        }
        let (concentration, breaks) = (self.concentration(tape), self.pieces - 1);
        concentration.ln() * breaks + log_shares.sum() + concentration * log_weights.at(breaks)
    }
}

impl<C: Operand> Distribution for StickBreaking<C> {
    fn shape(&self, _: &Tape) -> Shape {
        Shape::Vector(self.pieces)
    }

    fn support<'t>(&self, _: &'t Tape) -> Option<Constraint<'t>> {
        Some(Constraint::LogSimplex)
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        let log_shares = Constraint::LogSimplex.unconstrain(x).ln_logistic();
        self.logit_density(log_shares, x) - x.at(self.pieces.saturating_sub(1))
    }

    fn constrain<'t>(&self, _: &Constraint<'t>, logits: Var<'t>, _: Shape) -> (Var<'t>, Var<'t>) {
        let log_shares = logits.ln_logistic();
        let value = log_weights(log_shares, logits);
        (value, self.logit_density(log_shares, value))
    }

    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        let concentration = self.concentration(tape).value();
        let logits = tape.constant_with(Constraint::LogSimplex.free_shape(shape), |logits| {
            for logit in logits {
                let log_left = -random::exponential(rng) / concentration;
                *logit = (-log_left.exp_m1()).ln() - log_left;
            }
        });
        let (value, _) = self.constrain(&Constraint::LogSimplex, logits, shape);
        check(tape).map(|()| value.to_vec())
    }
}

/// From the logarithms of the shares, and their logits, to the logarithms of the weights.
struct Break;

impl Operation<2> for Break {
    fn forward(&mut self, [log_shares, logits]: [&[f64]; 2], log_weights: &mut [f64], _: &mut [f64]) {
        let mut log_left = 0.0;
        for ((log_share, logit), log_weight) in log_shares.iter().zip(logits).zip(&mut *log_weights) {
            *log_weight = log_left + log_share;
            log_left += log_share - logit;
        }
        log_weights[logits.len()] = log_left;
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        let weights = pass.output_adjoint;
        // A share counts towards its own piece, and what it leaves towards every later one.
        for (input, own, later_sign) in [(0, 1.0, 1.0), (1, 0.0, -1.0)] {
            let mut later = 0.0;
            for (piece, adjoint) in pass.adjoints.of(input).unwrap_or_default().iter_mut().enumerate().rev() {
                later += weights[piece + 1];
                *adjoint += own * weights[piece] + later_sign * later;
            }
        }
    }
}

/// The log weights of the pieces, of which there is one more than there are breaks.
pub(crate) fn log_weights<'t>(log_shares: Var<'t>, logits: Var<'t>) -> Var<'t> {
    logits.tape().apply(Break, [log_shares, logits], logits.len() + 1)
}

/// The inverse of [`log_weights`]: each piece against all the later ones.
pub(crate) fn logits(log_weights: Var) -> Var {
    let tape = log_weights.tape();
    let mut log_later = tape.var(f64::NEG_INFINITY);
    let reversed = tape.stack(log_weights.iter().rev().zip(log_weights.iter().rev().skip(1)).map(|(next, own)| {
        log_later = next.ln_add_exp(log_later);
        own - log_later
    }));
    tape.stack(reversed.iter().rev())
}
