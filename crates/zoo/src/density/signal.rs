//! [`Factors`] and their [`WeightPrior`] as statements on the tape.

use std::ops::Range;

use ndarray::{ArrayView2, s};
use stickbreak_model::prelude::*;

use crate::density::Draw;
use crate::gibbs::State;
use crate::linalg::Rows;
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
    /// The sides whose vectors are parameters, and not integrated out.
    sides: &'static [Side],
}

impl Signal {
    pub(crate) fn new<L>(State { factors, prior, .. }: &State<L>, sides: &'static [Side]) -> Self {
        let (free, log_weights) = (factors.free.clone(), factors.log_weights.clone());
        Self { prior: *prior, lines: factors.lines, free, log_weights, sides }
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

    /// What is added to every cell of each line of a side: its effect or its mean, and otherwise 0.
    pub(crate) fn effects<'m>(&self, m: &'m Scope, side: Side) -> Var<'m> {
        let Some(component) = self.effect(side) else { return m.var(vec![0.0; self.lines[side]]) };
        let sd = match self.prior.effect_scale {
            Some(scale) => m.param(EFFECT_SDS[side], HalfNormal::new(scale)),
            None => m.var(self.log_weights[component].exp()),
        };
        m.params(EFFECTS[side], self.lines[side], Normal::standard()) * sd
    }

    /// The component that holds a side's effects.
    fn effect(&self, side: Side) -> Option<usize> {
        let mut components = match side {
            Side::Rows => self.free.end..self.log_weights.len(),
            Side::Columns => 0..self.free.start,
        };
        components.next().filter(|_| self.sides.contains(&side))
    }

    fn all_effects(&self) -> impl Iterator<Item = (Side, usize)> {
        Side::BOTH.into_iter().filter_map(|side| Some((side, self.effect(side)?)))
    }

    /// The parameters that stand for these factors.
    pub(crate) fn parameters(&self, factors: &Factors) -> Values {
        let mut values = Values::new().with("columns", factors.part(Side::Columns, self.free.clone()));
        if self.sides.contains(&Side::Rows) {
            values = values.with("rows", factors.part(Side::Rows, self.free.clone()).t());
        }
        for (side, component) in self.all_effects() {
            values = values.with(EFFECTS[side], factors.vectors[side].line(component));
            if self.prior.effect_scale.is_some() {
                values = values.with(EFFECT_SDS[side], factors.log_weights[component].exp());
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
        for (side, component) in self.all_effects() {
            factors.vectors[side].line_mut(component).copy_from_slice(draw.get(EFFECTS[side]));
            if self.prior.effect_scale.is_some() {
                factors.log_weights[component] = draw.scalar(EFFECT_SDS[side]).ln();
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
