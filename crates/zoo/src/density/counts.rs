//! The factorization on the tape.

use std::ops::Range;
use std::sync::Arc;

use stickbreak_autodiff::kernels::matrix::{Factor, add_matrix_product};
use stickbreak_autodiff::kernels::{axpy, inline, vectorized};
use stickbreak_model::prelude::*;
use stickbreak_samplers::ChainRng;

use crate::data::histogram::Histogram;
use crate::density::signal::Signal;
use crate::density::{Density, Draw};
use crate::family::count_cells::{Cell, Scratch, for_each_run};
use crate::gibbs::State;
use crate::gibbs::counts::pass::blocks;
use crate::gibbs::counts::{Counts, Problem};
use crate::parallel::{in_pieces, piece_count};
use crate::signal::factors::Side;

pub(crate) struct CountDensity {
    problem: Arc<Problem>,
    signal: Signal,
}

impl CountDensity {
    pub(crate) fn new(state: &State<Counts>) -> Self {
        Self { problem: state.likelihood.problem.clone(), signal: Signal::new(state, &Side::BOTH) }
    }
}

impl Model for CountDensity {
    fn define(&self, m: &Scope) {
        let (problem, signal) = (self.problem.clone(), &self.signal);
        let (rows, design) = (signal.rows(m), signal.design(m));
        let intercept = m.param("intercept", Normal::new(0.0, problem.priors.intercept_sd));
        let [row_effects, offsets] = match problem.with_effects {
            true => [signal.effects(m, Side::Rows), signal.effects(m, Side::Columns) + intercept],
            false => [m.var(0.0), intercept],
        };
        let dispersion = match problem.overdispersed {
            true => m.param("root_dispersion", HalfNormal::new(problem.priors.dispersion_scale)).square(),
            false => m.var(0.0),
        };
        if let Some(histogram) = &problem.histogram {
            m.factor("normaliser", log_normaliser(histogram, dispersion));
        }
        let inputs = [rows, design, row_effects, offsets, dispersion];
        let mut terms = Terms::default();
        let cells = m.tape().scalar_function(inputs, move |inputs, partials| terms.of_all(&problem, inputs, partials));
        m.factor("counts", cells);
    }
}

impl Density<Counts> for CountDensity {
    fn parameters(&self, state: &State<Counts>) -> Values {
        let values = self.signal.parameters(&state.factors).with("intercept", state.likelihood.intercept);
        match self.problem.overdispersed {
            true => values.with("root_dispersion", state.likelihood.dispersion.value.sqrt()),
            false => values,
        }
    }

    fn restore(&self, draw: &Draw<'_>, state: &mut State<Counts>, _: &mut ChainRng) {
        self.signal.restore(draw, &mut state.factors);
        state.likelihood.intercept = draw.scalar("intercept");
        if self.problem.overdispersed {
            state.likelihood.dispersion.value = draw.scalar("root_dispersion").powi(2);
        }
    }

    fn is_normalised(&self) -> bool {
        self.problem.histogram.is_some()
    }
}

/// [`Histogram::log_normaliser`] on the tape: the log likelihood of the values at mean 1, less its cells' terms.
fn log_normaliser<'m>(histogram: &Histogram, dispersion: Var<'m>) -> Var<'m> {
    let tape = dispersion.tape();
    if dispersion.is_constant() {
        return tape.var(histogram.log_normaliser(dispersion.value()));
    }
    let (values, times): (Vec<f64>, Vec<f64>) = histogram.bins.iter().copied().unzip();
    let ([count, sum], size) = (histogram.totals(), dispersion.recip());
    NegativeBinomial::new(1.0, size).pointwise(tape.var(values)).dot(times) + (sum + count * size) * dispersion.ln_1p()
}

/// The derivative of a cell's negative binomial term by the logarithm of the dispersion.
#[inline(always)]
fn by_log_dispersion(cell: Cell<f64>, dispersion: f64, size: f64) -> f64 {
    let excess = dispersion * cell.mean;
    let share = excess / (1.0 + excess);
    cell.count * size * (inline::ln_1p(excess) - share) - cell.sum * share
}

/// The cells' terms of the log likelihood, with room to work them out.
#[derive(Clone, Default)]
struct Terms {
    buffer: Vec<f64>,
    scratch: Scratch<f64>,
}

impl Terms {
    fn of_all(&mut self, problem: &Problem, inputs: [&[f64]; 5], mut partials: [&mut [f64]; 5]) -> f64 {
        let of_lines = |terms: &mut Self, lines, partials: [&mut [f64]; 5]| {
            vectorized(
                #[inline(always)]
                || terms.of_lines(problem, lines, inputs, partials),
            )
        };
        let (height, cells) = (problem.layers[0].sums.nrows(), problem.size());
        if piece_count(height, cells) == 1 {
            return of_lines(self, 0..height, partials);
        }
        let pieces = in_pieces(height, cells, |lines| {
            let mut own = inputs.map(|input| vec![0.0; input.len()]);
            (of_lines(&mut Self::default(), lines, own.each_mut().map(Vec::as_mut_slice)), own)
        });
        for (_, own) in &pieces {
            partials.iter_mut().zip(own).for_each(|(partial, own)| axpy(1.0, own, partial));
        }
        pieces.iter().map(|(total, _)| total).sum()
    }

    /// Log means are rows x design plus effects and offsets. Without effects, one offset serves every cell.
    #[inline(always)]
    fn of_lines(
        &mut self,
        Problem { layers, with_effects, .. }: &Problem,
        chosen: Range<usize>,
        [rows, design, row_effects, offsets, dispersion]: [&[f64]; 5],
        [by_rows, by_design, by_row_effects, by_offsets, by_dispersion]: [&mut [f64]; 5],
    ) -> f64 {
        let (width, dispersion, size) = (layers[0].sums.ncols(), dispersion[0], dispersion[0].recip());
        let components = design.len() / width;
        let (design, mut total) = (Factor::new(design, components, width), 0.0);
        for lines in blocks(chosen, width) {
            let own = lines.start * components..lines.end * components;
            let rows = Factor::new(&rows[own.clone()], lines.len(), components);
            self.buffer.resize(2 * lines.len() * width, 0.0);
            let (linear, scores) = self.buffer.split_at_mut(lines.len() * width);
            if *with_effects {
                for (line, effect) in linear.chunks_exact_mut(width).zip(&row_effects[lines.clone()]) {
                    line.iter_mut().zip(offsets).for_each(|(cell, offset)| *cell = effect + offset);
                }
            } else {
                linear.fill(offsets[0]);
            }
            add_matrix_product(1.0, rows, design, linear);
            for_each_run(
                layers,
                lines.start,
                linear,
                &mut self.scratch,
                #[inline(always)]
                |mut run| {
                    total += inline::sum(run.terms(dispersion));
                    if size.is_finite() {
                        run.sum_into(scores, |cell| cell.score(dispersion));
                        by_dispersion[0] += size
                            * inline::sum(run.map(
                                #[inline(always)]
                                |cell| by_log_dispersion(cell, dispersion, size),
                            ));
                    } else {
                        run.sum_into(scores, Cell::residual);
                    }
                },
            );
            if *with_effects {
                for (line, by_effect) in scores.chunks_exact(width).zip(&mut by_row_effects[lines.clone()]) {
                    *by_effect = inline::sum(line);
                    inline::axpy(1.0, line, by_offsets);
                }
            } else {
                by_offsets[0] += inline::sum(scores);
            }
            let scores = Factor::new(scores, lines.len(), width);
            add_matrix_product(1.0, scores, design.transpose(), &mut by_rows[own]);
            add_matrix_product(1.0, rows.transpose(), scores, by_design);
        }
        total
    }
}
