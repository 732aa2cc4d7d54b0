//! Dense counts with one dispersion and no covariates on the tape, in fused loops.

use std::ops::Range;
use std::sync::Arc;

use stickbreak_autodiff::kernels::matrix::{Factor, add_matrix_product};
use stickbreak_autodiff::kernels::{axpy, inline, vectorized};
use stickbreak_model::prelude::*;
use stickbreak_samplers::ChainRng;

use crate::data::histogram::Histogram;
use crate::data::layer::Layer;
use crate::data::sparse_counts::StoredCounts;
use crate::density::signal::Signal;
use crate::density::{Density, Draw};
use crate::family::counts::{CountFamily, CountLaw, CountNoises};
use crate::family::negative_binomial::log_normaliser;
use crate::family::{negative_binomial, poisson};
use crate::gibbs::State;
use crate::gibbs::counts::Counts;
use crate::gibbs::counts::pass::blocks;
use crate::gibbs::counts::problem::CountProblem;
use crate::gibbs::counts::runs::{RunNoise, Tile, for_each_run};
use crate::parallel::{in_pieces, piece_count};
use crate::signal::factors::Side;

pub(crate) struct CountDensity {
    problem: Arc<CountProblem>,
    layers: Arc<[Layer]>,
    signal: Signal,
}

impl CountDensity {
    /// `None` unless the counts are of that kind.
    pub(crate) fn new(state: &State<Counts>) -> Option<Self> {
        let problem = state.likelihood.problem.clone();
        let is_plain =
            matches!(problem.family, CountFamily::Poisson | CountFamily::NegativeBinomial) && problem.terms.is_empty();
        let StoredCounts::Dense(layers) = problem.counts.clone() else { return None };
        is_plain.then(|| Self { problem, layers, signal: Signal::new(state, &Side::BOTH) })
    }
}

/// The parameters that every density of counts has.
pub(crate) fn shared_parameters(signal: &Signal, State { factors, likelihood, .. }: &State<Counts>) -> Values {
    let values = signal.parameters(factors).with("intercept", likelihood.intercept);
    if likelihood.problem.is_overdispersed() {
        values.with("root_dispersion", likelihood.dispersions.centre.sqrt())
    } else {
        values
    }
}

/// The inverse of [`shared_parameters`].
pub(crate) fn restore_shared(signal: &Signal, draw: &Draw<'_>, State { factors, likelihood, .. }: &mut State<Counts>) {
    signal.restore(draw, factors);
    likelihood.intercept = draw.scalar("intercept");
    if likelihood.problem.is_overdispersed() {
        likelihood.dispersions.centre = draw.scalar("root_dispersion").powi(2);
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
        let dispersion = match problem.is_overdispersed() {
            true => m.param("root_dispersion", HalfNormal::new(problem.priors.dispersion_scale)).square(),
            false => m.var(0.0),
        };
        if let Some(histogram) = &problem.histogram {
            m.factor("normaliser", normaliser(histogram, dispersion));
        }
        let inputs = [rows, design, row_effects, offsets, dispersion];
        let (mut terms, layers) = (Terms::default(), self.layers.clone());
        let cells = m.tape().scalar_function(inputs, move |inputs, partials| {
            terms.of_all(&layers, problem.with_effects, inputs, partials)
        });
        m.factor("counts", cells);
    }
}

impl Density<Counts> for CountDensity {
    fn parameters(&self, state: &State<Counts>) -> Values {
        shared_parameters(&self.signal, state)
    }

    fn restore(&self, draw: &Draw<'_>, state: &mut State<Counts>, _: &mut ChainRng) {
        restore_shared(&self.signal, draw, state);
    }

    fn is_normalised(&self) -> bool {
        self.problem.histogram.is_some()
    }
}

/// [`log_normaliser`] on the tape: the log likelihood of the values at mean 1, less its cells' terms.
fn normaliser<'m>(histogram: &Histogram, dispersion: Var<'m>) -> Var<'m> {
    let tape = dispersion.tape();
    if dispersion.is_constant() {
        return tape.var(log_normaliser(histogram, dispersion.value()));
    }
    let Histogram { values, times, .. } = histogram.clone();
    let ([count, sum], size) = (histogram.totals(), dispersion.recip());
    stickbreak_model::distributions::NegativeBinomial::new(1.0, size).pointwise(tape.var(values)).dot(times)
        + (sum + count * size) * dispersion.ln_1p()
}

/// The cells' terms of the log likelihood, with room to work them out.
#[derive(Clone, Default)]
struct Terms {
    buffer: Vec<f64>,
    scratch: Vec<f64>,
}

impl Terms {
    fn of_all(
        &mut self,
        layers: &[Layer],
        with_effects: bool,
        inputs: [&[f64]; 5],
        mut partials: [&mut [f64]; 5],
    ) -> f64 {
        let of_lines = |terms: &mut Self, lines, partials: [&mut [f64]; 5]| {
            vectorized(
                #[inline(always)]
                || terms.of_lines(layers, with_effects, lines, inputs, partials),
            )
        };
        let (height, cells) = (layers[0].sums.nrows(), layers.len() * layers[0].sums.len());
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
        layers: &[Layer],
        with_effects: bool,
        chosen: Range<usize>,
        [rows, design, row_effects, offsets, dispersion]: [&[f64]; 5],
        [by_rows, by_design, by_row_effects, by_offsets, by_dispersion]: [&mut [f64]; 5],
    ) -> f64 {
        let (width, dispersion, size) = (layers[0].sums.ncols(), dispersion[0], dispersion[0].recip());
        let components = design.len() / width;
        let is_poisson = dispersion < f64::MIN_POSITIVE.sqrt();
        let mut noise = RunNoise::new(
            &CountNoises::new(vec![dispersion], None),
            Side::Rows,
            &chosen.clone().collect::<Vec<_>>(),
            width,
        );
        let (design, mut total) = (Factor::new(design, components, width), 0.0);
        for lines in blocks(chosen, width) {
            let own = lines.start * components..lines.end * components;
            let rows = Factor::new(&rows[own.clone()], lines.len(), components);
            self.buffer.resize(2 * lines.len() * width, 0.0);
            let (linear, scores) = self.buffer.split_at_mut(lines.len() * width);
            if with_effects {
                for (line, effect) in linear.chunks_exact_mut(width).zip(&row_effects[lines.clone()]) {
                    line.iter_mut().zip(offsets).for_each(|(cell, offset)| *cell = effect + offset);
                }
            } else {
                linear.fill(offsets[0]);
            }
            add_matrix_product(1.0, rows, design, linear);
            #[allow(clippy::redundant_closure, reason = "only an inlined closure gets the vector instructions")]
            for_each_run(
                layers,
                Tile { lines: lines.clone(), span: 0..width },
                linear,
                &mut self.scratch,
                #[inline(always)]
                |mut run| {
                    if is_poisson {
                        total += run.total(
                            &mut noise,
                            #[inline(always)]
                            |cell| poisson::Poisson::term(cell),
                        );
                        return run.sum_into(
                            &mut noise,
                            (scores, width),
                            #[inline(always)]
                            |cell| poisson::Poisson::score(cell),
                        );
                    }
                    type Law = negative_binomial::NegativeBinomial;
                    total += run.total(
                        &mut noise,
                        #[inline(always)]
                        |cell| Law::term(cell),
                    );
                    by_dispersion[0] += size
                        * run.total(
                            &mut noise,
                            #[inline(always)]
                            |cell| Law::term_by_log_dispersion(cell),
                        );
                    run.sum_into(
                        &mut noise,
                        (scores, width),
                        #[inline(always)]
                        |cell| Law::score(cell),
                    );
                },
            );
            if with_effects {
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
