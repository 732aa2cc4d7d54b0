//! A start for a factorization, from the singular vectors of the log counts.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, s};
use stickbreak_samplers::{ChainRng, Control};

use crate::error::Error;
use crate::gibbs::counts::{Counts, Problem};
use crate::gibbs::{State, counts};
use crate::linalg::{Rows, orthonormal, product};
use crate::numeric::{normal, normals};
use crate::signal::factors::{Factors, Side, Sides};
use crate::signal::stick::{WeightPrior, Weighting, log_length};

const POWER_ITERATIONS: usize = 3;
const CLIMBS: usize = 6;
/// Added to each count and its expectation, so that zeros have a logarithm.
const PSEUDOCOUNT: f64 = 0.5;

/// The sum of each cell's counts, and of its exposures.
fn totals(problem: &Problem) -> (Array2<f64>, Array2<f64>) {
    let layers = &problem.layers;
    let (mut sums, mut exposures) = (Array2::zeros(layers[0].sums.dim()), Array2::zeros(layers[0].sums.dim()));
    for layer in layers.iter() {
        sums += &layer.sums;
        for row in 0..sums.nrows() {
            let [_, counts, log_exposure] = layer.run(row..row + 1);
            let cells = exposures.line_mut(row).iter_mut().zip(counts).zip(log_exposure);
            cells.for_each(|((total, count), &log)| *total += if log == 0.0 { *count } else { count * log.exp() });
        }
    }
    (sums, exposures)
}

/// The log counts, split into an intercept, effects and the rest.
struct Split {
    intercept: f64,
    effects: Sides<Array1<f64>>,
    rest: Array2<f64>,
    /// The share of a pattern that the rest shows. Where counts are sparse, the pseudocount hides most of it.
    visible: f64,
}

fn split(problem: &Problem) -> Split {
    let (sums, mut expected) = totals(problem);
    let mut intercept = ((sums.sum() + PSEUDOCOUNT) / expected.sum()).ln();
    expected *= intercept.exp();
    let mut effects = Sides([sums.nrows(), sums.ncols()].map(Array1::zeros));
    for (side, along) in [(Side::Rows, Axis(1)), (Side::Columns, Axis(0))].into_iter().filter(|_| problem.with_effects)
    {
        let ratios = (sums.sum_axis(along) + PSEUDOCOUNT) / (expected.sum_axis(along) + PSEUDOCOUNT);
        expected *= &ratios.view().insert_axis(along);
        effects[side] = ratios.mapv(f64::ln);
    }
    let visible = expected.fold(0.0, |sum, mean| sum + mean * mean / (mean + PSEUDOCOUNT)) / expected.sum();
    let mut rest = (sums + PSEUDOCOUNT) / (expected + PSEUDOCOUNT);
    stickbreak_autodiff::kernels::ln_in_place(rest.flat_mut());
    for (side, along) in [(Side::Rows, Axis(1)), (Side::Columns, Axis(0))] {
        let means = rest.sum_axis(along) / rest.len_of(along) as f64;
        if problem.with_effects {
            rest -= &means.view().insert_axis(along);
            effects[side] += &means;
            let level = effects[side].sum() / means.len() as f64;
            effects[side] -= level;
            intercept += level;
        } else if side == Side::Rows {
            let level = means.sum() / means.len() as f64;
            rest -= level;
            intercept += level;
        }
    }
    Split { intercept, effects, rest, visible }
}

pub(crate) fn start(
    problem: &Arc<Problem>,
    prior: WeightPrior,
    components: usize,
    control: &Control,
    rng: &mut ChainRng,
) -> Result<State<Counts>, Error> {
    let Split { intercept, effects, rest, visible } = split(problem);
    let lines = Sides([rest.nrows(), rest.ncols()]);
    let (rank, first) = (components.min(rest.nrows()).min(rest.ncols()), usize::from(problem.with_effects));
    let vectors = Sides(lines.0.map(|lines| normals((components + 2 * first, lines), rng)));
    let mut factors = Factors {
        vectors,
        lines,
        log_weights: vec![0.0; components + 2 * first],
        free: first..first + components,
        concentration: 1.0,
    };

    let mut columns = normals((rank, rest.ncols()), rng);
    for _ in 0..POWER_ITERATIONS {
        columns =
            orthonormal(product(orthonormal(product(columns.view(), rest.t()).view()).view(), rest.view()).view());
    }
    // A trace of noise keeps every direction alive when the counts have a lower rank.
    let columns = columns + normals((rank, rest.ncols()), rng) * 1e-6;
    let rows = product(columns.view(), rest.t()) + normals((rank, rest.nrows()), rng) * 1e-5;
    factors.vectors[Side::Rows].slice_mut(s![first..first + rank, ..]).assign(&rows);
    factors.vectors[Side::Columns].slice_mut(s![first..first + rank, ..]).assign(&columns);
    factors.balance(rank);
    // Under weights that are too small the climb would shrink real patterns to nothing, and they are slow to return.
    for component in first..first + rank {
        factors.log_weights[component] -= visible.ln();
        factors.scale(Side::Columns, component, visible);
    }
    (first + rank..factors.free.end)
        .for_each(|piece| factors.log_weights[piece] = factors.log_weights[piece - 1] - 0.3);
    for (side, effect) in counts::effects(&factors).into_iter().filter(|_| problem.with_effects) {
        let sd = effects[side].std(0.0).max(1e-3);
        factors.log_weights[effect] = sd.ln();
        factors.vectors[side].row_mut(effect).assign(&effects[side].mapv(|effect| effect / sd + 1e-3 * normal(rng)));
        factors.vectors[side.other()].row_mut(effect).fill(1.0);
    }
    if prior.weighting == Weighting::Stick {
        let log_length = log_length(&factors.log_weights[factors.free.clone()]);
        for piece in factors.free.clone() {
            factors.log_weights[piece] -= log_length;
            Side::BOTH.into_iter().for_each(|side| factors.scale(side, piece, (0.5 * log_length).exp()));
        }
    }

    let mut likelihood =
        Counts::new(problem.clone(), &factors, intercept, if problem.overdispersed { 0.1 } else { 0.0 });
    for _ in 0..CLIMBS {
        control.check()?;
        likelihood.climb(&mut factors, rng);
    }
    Ok(State { factors, prior, likelihood })
}
