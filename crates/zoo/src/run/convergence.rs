//! When a fit has converged.

use ndarray::Array2;
use rayon::prelude::*;
use stickbreak_diagnostics::{Mixing, mixing};

use crate::signal::record::{Record, Role};

const RHAT: f64 = 1.01;
const LOOSE_RHAT: f64 = 1.05;
const ESS: f64 = 400.0;

/// The quantity that is furthest from having converged.
#[derive(Debug, Clone)]
pub(crate) struct Laggard {
    pub(crate) name: String,
    pub(crate) mixing: Mixing,
    /// Roughly how many times as long the run needs to be. It is over 1.
    pub(crate) shortfall: f64,
}

/// How often each dimension was drawn, from 0.
pub(crate) fn dimension_counts<'a>(records: impl Iterator<Item = &'a Record>) -> Vec<usize> {
    records.fold(Vec::new(), |mut counts, record| {
        counts.resize(counts.len().max(record.dimension + 1), 0);
        counts[record.dimension] += 1;
        counts
    })
}

/// The most frequent dimension; of two, the smaller.
pub(crate) fn mode(counts: &[usize]) -> usize {
    (0..counts.len()).rev().max_by_key(|&dimension| counts[dimension]).unwrap_or(0)
}

/// `None` if every gate is passed. The chains must be of one length, and not empty.
pub(crate) fn laggard(chains: &[&[Record]]) -> Option<Laggard> {
    let first = &chains[0][0];
    let detectable = mode(&dimension_counts(chains.iter().copied().flatten()));
    let worst = |loose: bool| {
        let gates = first.blocks.iter().enumerate().flat_map(|(position, block)| {
            let count = match block.role {
                Role::Gate if !loose => block.values.len(),
                Role::Spectrum { .. } if !loose => detectable.min(block.values.len()),
                Role::LooseGate if loose => block.values.len(),
                _ => 0,
            };
            (0..count).map(move |index| (position, index))
        });
        let judge = |(block, index): (usize, usize)| {
            let shape = (chains.len(), chains[0].len());
            let values = Array2::from_shape_fn(shape, |(chain, draw)| chains[chain][draw].blocks[block].values[index]);
            // A column that was set aside has no noise to mix.
            if loose && values.iter().all(|&value| value == 0.0 || value.is_nan()) {
                return None;
            }
            let mixing = mixing(values.view());
            let shortfall = match loose {
                true => (mixing.rhat - 1.0) / (LOOSE_RHAT - 1.0),
                false => ((mixing.rhat - 1.0) / (RHAT - 1.0)).max(ESS / mixing.ess_bulk),
            };
            let shortfall = if shortfall.is_nan() { f64::INFINITY } else { shortfall };
            (shortfall > 1.0).then(|| Laggard { name: first.name(block, index), mixing, shortfall })
        };
        let failures: Vec<Laggard> = gates.collect::<Vec<_>>().into_par_iter().filter_map(judge).collect();
        failures.into_iter().max_by(|first, second| first.shortfall.total_cmp(&second.shortfall))
    };
    // There may be thousands of loose gates, so they wait until the others pass.
    worst(false).or_else(|| worst(true))
}
