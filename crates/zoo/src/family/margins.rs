//! Choosing a column's family from its values alone.

use std::collections::HashSet;

use stickbreak_autodiff::kernels::ln_in_place;

use crate::data::prepared::{MOST_LEVELS, moments};
use crate::family::continuous::{Continuous, Pile};
use crate::family::graded::Graded;

/// A pile has at least this many cells, and this share of its column.
const FEWEST_IN_PILE: usize = 4;
const LEAST_PILE_SHARE: f64 = 0.005;
/// Values this many robust sds from the median have no say in a column's centre and unit.
const WILD_SDS: f64 = 6.0;

fn runs(sorted: &[f64]) -> Vec<&[f64]> {
    sorted.chunk_by(|one, next| one == next).collect()
}

/// The mean and the sd of sorted values, without the wild ones.
fn trimmed_moments(sorted: &[f64]) -> [f64; 2] {
    let quantile = |share: f64| sorted[(share * (sorted.len() - 1) as f64).round() as usize];
    let spreads = [0.15, 0.02, 0.0].map(|tail| (quantile(1.0 - tail) - quantile(tail)) / 2.0);
    let reach = WILD_SDS * spreads.into_iter().find(|&spread| spread > 0.0).unwrap_or(0.0);
    let first = sorted.partition_point(|value| *value < quantile(0.5) - reach);
    moments(&sorted[first..sorted.partition_point(|value| *value <= quantile(0.5) + reach)])
}

/// The place of the pile among runs that go inwards from one end. A few other values may lie beyond it.
fn find_pile(inwards: &[&[f64]], total: usize) -> Option<usize> {
    let is_pile = |&place: &usize| {
        let (count, next) = (inwards[place].len(), inwards[place + 1].len());
        let is_large = count >= FEWEST_IN_PILE && count as f64 >= LEAST_PILE_SHARE * total as f64;
        // A zero below positive values has no logarithm, and is taken to be under a limit of detection.
        (is_large && count > if place == 0 { next } else { 4 * next })
            || (place == 0 && inwards[0][0] == 0.0 && inwards[1][0] > 0.0)
    };
    (0..inwards.len().saturating_sub(4).min(3)).rev().find(is_pile)
}

/// A continuous law for sorted values; on a log scale, only if they allow one.
pub(crate) fn continuous(sorted: &[f64], is_log: bool) -> Option<Continuous> {
    let (mut runs, mut piles) = (runs(sorted), [None; 2]);
    for pile in &mut piles {
        *pile = find_pile(&runs, sorted.len()).map(|place| (runs.remove(place), runs[place][0]));
        runs.reverse();
    }
    let mut values = runs.concat();
    if is_log && values[0] <= 0.0 {
        return None;
    }
    let [_, spread] = trimmed_moments(&values);
    let is_distant = |(run, next): (&[f64], f64)| (run[0] - next).abs() > spread;
    for (run, next) in piles.into_iter().flatten().filter(|&pile| !is_distant(pile)) {
        let place = values.partition_point(|value| *value < next);
        values.splice(place..place, std::iter::repeat_n(next, run.len()));
    }
    let (lowest, highest) = (values[0], values[values.len() - 1]);
    if is_log {
        ln_in_place(&mut values);
    }
    let [centre, unit] = trimmed_moments(&values);
    let mut law = Continuous { is_log, ..Continuous::plain([centre, unit]) };
    // A heavy tail has no mean on a log scale, so predictions stop a little beyond the data.
    law.bounds =
        if is_log { [None, Some(highest * (2.0 * unit).exp())] } else { [(lowest >= 0.0).then_some(0.0), None] };
    law.piles = piles.map(|pile| {
        let (run, next) = pile?;
        let distant_share = if is_distant((run, next)) { run.len() as f64 / sorted.len() as f64 } else { 0.0 };
        Some(Pile { value: run[0], limit: law.latent(next), distant_share, is_stand_in: false })
    });
    (unit > 0.0 && unit.is_finite()).then_some(law)
}

/// A graded law for sorted values. An uncommon level far off an otherwise even scale stands in for a gap.
pub(crate) fn graded(sorted: &[f64]) -> Graded {
    let (mut runs, mut stand_ins) = (runs(sorted), Vec::new());
    for _ in 0..2 {
        let steps: Vec<f64> = runs.windows(2).map(|pair| (pair[1][0] - pair[0][0]).abs()).collect();
        let is_off_scale = |outer: usize| {
            let (inner, count) = (&steps[outer..], runs[..outer].iter().map(|run| run.len()).sum::<usize>());
            let is_even = inner.iter().all(|step| (step / inner[0] - 1.0).abs() < 1e-6);
            // A count's tail also ends in lone values, but no one writes 8 for "don't know" only once or twice.
            let is_repeated = count >= FEWEST_IN_PILE || steps[outer - 1] > 20.0 * inner[0];
            is_even && steps[outer - 1] > 2.5 * inner[0] && is_repeated && 4 * count < sorted.len()
        };
        if let Some(outer) = (1..steps.len().min(4)).find(|&outer| is_off_scale(outer)) {
            stand_ins.extend(runs.drain(..outer).map(|run| run[0]));
        }
        runs.reverse();
    }
    Graded::new(&runs, stand_ins)
}

/// Whether columns, each as its sorted values, are graded: those with few values that recur, or all of them if the
/// whole table has few values.
pub(crate) fn are_graded(columns: &[Vec<f64>]) -> Vec<bool> {
    let levels = |sorted: &Vec<f64>| {
        sorted.chunk_by(|one, next| one == next).take(MOST_LEVELS + 1).map(|run| run[0].to_bits()).collect::<Vec<u64>>()
    };
    let levels: Vec<Vec<u64>> = columns.iter().map(levels).collect();
    let is_few = |levels: usize, values: usize| levels <= MOST_LEVELS && 2 * levels <= values;
    let has_one_scale =
        is_few(levels.iter().flatten().collect::<HashSet<_>>().len(), columns.iter().map(Vec::len).sum::<usize>() / 4);
    levels.iter().zip(columns).map(|(levels, values)| has_one_scale || is_few(levels.len(), values.len())).collect()
}
