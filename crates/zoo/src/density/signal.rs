//! [`Factors`] and their [`WeightPrior`] as statements on the tape.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2, s};
use stickbreak_model::prelude::*;

use crate::density::Draw;
use crate::gibbs::State;
use crate::linalg::{Rows, row_major};
use crate::numeric::log_add;
use crate::signal::factors::{Factors, Side, Sides};
use crate::signal::stick::{WeightPrior, Weighting, log_length};

const EFFECTS: Sides<&str> = Sides(["row_effects", "column_effects"]);
const EFFECT_SDS: Sides<&str> = Sides(["row_effect_sd", "column_effect_sd"]);

/// The unknowns of a signal.
pub(crate) struct Signal {
    prior: WeightPrior,
    lines: Sides<usize>,
    free: Range<usize>,
    /// Those of some state, for the weights that are not learned.
    log_weights: Vec<f64>,
    /// The known vectors over the columns.
    known_columns: Array2<f64>,
    /// The sides whose vectors are parameters, and not integrated out.
    sides: &'static [Side],
}

impl Signal {
    pub(crate) fn new<L>(State { factors, prior, .. }: &State<L>, sides: &'static [Side]) -> Self {
        let (free, log_weights) = (factors.free.clone(), factors.log_weights.clone());
        let known_columns = row_major(factors.part(Side::Columns, factors.known(Side::Columns)));
        Self { prior: *prior, lines: factors.lines, free, log_weights, known_columns, sides }
    }

    /// The rows' free vectors, as rows x components.
    pub(crate) fn rows<'m>(&self, m: &'m Scope) -> Var<'m> {
        m.params("rows", (self.lines[Side::Rows], self.free.len()), Normal::standard())
    }

    /// The columns' free vectors times their weights, as components x columns.
    pub(crate) fn design<'m>(&self, m: &'m Scope) -> Var<'m> {
        let components = self.free.len();
        let columns = m.params("columns", (components, self.lines[Side::Columns]), Normal::standard());
        if self.prior.weighting == Weighting::Equal {
            return columns;
        }
        let mut weights = log_pieces(m, components).exp();
        if let Weighting::ScaledStick { shape, rate } = self.prior.weighting {
            weights *= m.param("scale", Gamma::new(shape, rate));
        }
        columns * weights.reshape((components, 1))
    }

    /// What a unit of each known vector of the other side adds to each line of a side, such as its effect or its mean.
    /// If there is none, a line of zeros.
    pub(crate) fn effects<'m>(&self, m: &'m Scope, side: Side) -> Var<'m> {
        let components = self.effect_components(side);
        if components.is_empty() {
            return m.var(vec![0.0; self.lines[side]]);
        }
        let sds = match self.prior.effect_scale {
            Some(scale) => m.params(EFFECT_SDS[side], components.len(), HalfNormal::new(scale)),
            None => m.var(
                self.log_weights[components.clone()].iter().map(|log_weight| log_weight.exp()).collect::<Vec<_>>(),
            ),
        };
        m.params(EFFECTS[side], (components.len(), self.lines[side]), Normal::standard())
            * sds.reshape((components.len(), 1))
    }

    /// What the rows' unknowns add to each cell, as rows x columns.
    pub(crate) fn unknown_part<'m>(&self, m: &'m Scope) -> Var<'m> {
        let free = self.rows(m).dot(self.design(m));
        if self.known_columns.is_empty() {
            free
        } else {
            free + self.effects(m, Side::Rows).transpose().dot(m.var(&self.known_columns))
        }
    }

    /// What their known vectors add.
    pub(crate) fn known_part<'m>(&self, m: &'m Scope, known: &Array2<f64>) -> Var<'m> {
        if known.is_empty() { m.var(0.0) } else { m.var(row_major(known.t())).dot(self.effects(m, Side::Columns)) }
    }

    /// The components that hold a side's effects.
    fn effect_components(&self, side: Side) -> Range<usize> {
        match side {
            _ if !self.sides.contains(&side) => 0..0,
            Side::Rows => self.free.end..self.log_weights.len(),
            Side::Columns => 0..self.free.start,
        }
    }

    fn all_effects(&self) -> impl Iterator<Item = (Side, Range<usize>)> {
        Side::BOTH.into_iter().map(|side| (side, self.effect_components(side))).filter(|(_, own)| !own.is_empty())
    }

    /// The parameters that stand for these factors.
    pub(crate) fn parameters(&self, factors: &Factors) -> Values {
        let mut values = Values::new().with("columns", factors.part(Side::Columns, self.free.clone()));
        if self.sides.contains(&Side::Rows) {
            values = values.with("rows", factors.part(Side::Rows, self.free.clone()).t());
        }
        for (side, components) in self.all_effects() {
            values = values.with(EFFECTS[side], factors.part(side, components.clone()));
            if self.prior.effect_scale.is_some() {
                values =
                    values.with(EFFECT_SDS[side], ArrayView1::from(&factors.log_weights[components]).exp().to_vec());
            }
        }
        if self.prior.weighting == Weighting::Equal {
            return values;
        }
        let log_weights = &factors.log_weights[self.free.clone()];
        let log_length = log_length(log_weights);
        values = values.with("concentration", factors.concentration).with("breaks", breaks(log_weights));
        if self.prior.weighting == Weighting::Stick { values } else { values.with("scale", log_length.exp()) }
    }

    /// The inverse of [`parameters`](Self::parameters).
    pub(crate) fn restore(&self, draw: &Draw<'_>, factors: &mut Factors) {
        let columns = self.lines[Side::Columns];
        factors.vectors[Side::Columns].flat_mut()[self.free.start * columns..self.free.end * columns]
            .copy_from_slice(draw.get("columns"));
        if self.sides.contains(&Side::Rows) {
            let rows = ArrayView2::from_shape((self.lines[Side::Rows], self.free.len()), draw.get("rows"));
            let mut free = factors.vectors[Side::Rows].slice_mut(s![self.free.clone(), ..]);
            free.assign(&rows.expect("the shape of its statement").t());
        }
        for (side, components) in self.all_effects() {
            let own = draw.get(EFFECTS[side]);
            factors.vectors[side].flat_mut()[components.start * self.lines[side]..][..own.len()].copy_from_slice(own);
            if self.prior.effect_scale.is_some() {
                factors.log_weights[components]
                    .iter_mut()
                    .zip(draw.get(EFFECT_SDS[side]))
                    .for_each(|(log, sd)| *log = sd.ln());
            }
        }
        let log_length = match self.prior.weighting {
            Weighting::Equal => return,
            Weighting::Stick => 0.0,
            Weighting::ScaledStick { .. } => draw.scalar("scale").ln(),
        };
        factors.concentration = draw.scalar("concentration");
        let pieces = factors.log_weights[self.free.clone()].iter_mut().zip(draw.get("log_pieces"));
        pieces.for_each(|(log_weight, piece)| *log_weight = piece + log_length);
    }
}

/// The logarithms of the pieces of a stick of length 1.
///
/// A share is Beta(1, γ) exactly when its break, −ln(1 − share), is Exponential(γ). The logarithm of that has light
/// tails, while the share's logit is about 1/γ when γ is small, and so has no mean.
fn log_pieces(m: &Scope, pieces: usize) -> Var<'_> {
    let concentration = m.param("concentration", Gamma::new(1.0, 1.0));
    let breaks = m.params("breaks", pieces - 1, Exponential::new(concentration));
    let log_shares = m.tape().concatenate([(-breaks).ln_1m_exp(), m.var(0.0)]);
    m.record("log_pieces", log_shares - m.tape().concatenate([m.var(0.0), breaks.cumulative_sum()]))
}

/// The breaks that cut a stick in proportion to these weights.
fn breaks(log_weights: &[f64]) -> Vec<f64> {
    let (mut breaks, mut log_later) = (vec![0.0; log_weights.len() - 1], f64::NEG_INFINITY);
    for (piece, own) in breaks.iter_mut().enumerate().rev() {
        log_later = log_add(log_later, log_weights[piece + 1]);
        *own = log_add(0.0, log_weights[piece] - log_later);
    }
    breaks
}
