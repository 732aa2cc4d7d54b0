//! Rotated factors with their uncertainty.
//!
//! Each draw's standardised loadings are rotated by themselves, and their order and signs are then matched to one
//! reference (Poworoznek, Ferrari and Dunson, arXiv 2107.13783).

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use stickbreak_samplers::chain_rng;

use crate::fit::parts::{Estimate, Moments};
use crate::fit::predictor::Family;
use crate::fit::rotation::{Turned, nearest_orthogonal};
use crate::linalg::{column_squares, eigen, gram, product, row_major, scale_columns};
use crate::numeric::normals;
use crate::settings::Rotation;

/// Columns x factors² x steps, for the reference and again for the draws. Past it, fewer starts and draws are used.
const WORK: usize = 100_000_000;
/// What a step costs besides its products, in the same units.
const STEP_OVERHEAD: usize = 15_000;
const MOST_STARTS: usize = 8;
const STEPS_FOR_REFERENCE: usize = 300;
/// A draw starts from the reference, and so has less far to go.
const STEPS_FOR_DRAW: usize = 30;
const FEWEST_DRAWS: usize = 16;

/// The major dimensions, turned so that each column loads on few of them. The factor with most variance comes first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RotatedFactors {
    /// How they were turned.
    pub rotation: Rotation,
    /// Columns x factors: what one sd of a factor adds to a column, in that column's sds.
    pub loadings: Estimate,
    /// The share of each column's variance that the factors explain.
    pub communalities: Vec<f64>,
    /// Factors x factors.
    pub correlations: Estimate,
    /// The share of the standardised columns' variance that each factor explains.
    pub variance_shares: Vec<f64>,
    /// Leading dimensions x factors: a row's whitened scores times this are its factor scores.
    pub(crate) scoring: Array2<f64>,
}

impl RotatedFactors {
    /// The number of factors.
    pub fn count(&self) -> usize {
        self.variance_shares.len()
    }

    /// The factor on which a column loads most, unless it loads on none.
    pub fn home(&self, column: usize) -> Option<usize> {
        home(self.loadings.mean.row(column))
    }

    /// Every column that loads on a factor, the largest loading first.
    pub fn leading_columns(&self, factor: usize) -> Vec<usize> {
        let sizes = self.loadings.mean.column(factor).mapv(f64::abs);
        let mut columns: Vec<usize> = (0..sizes.len()).filter(|&column| sizes[column] > 0.0).collect();
        columns.sort_by(|&one, &other| sizes[other].total_cmp(&sizes[one]));
        columns
    }

    /// `draws` are of the standardised canonical loadings, as dimensions x the model's columns.
    pub(crate) fn new(draws: &[Array2<f64>], count: usize, rotation: Rotation, family: &Family) -> Option<Self> {
        let first = draws.first().filter(|first| (1..=first.nrows()).contains(&count))?;
        let mean = draws.iter().fold(Array2::zeros(first.dim()), |sum, draw| sum + draw) / draws.len() as f64;
        let affordable = WORK / (mean.ncols() * count * count + STEP_OVERHEAD);
        let (basis, axes) = leading_axes(&mean, count);
        let reference = simplest(&axes, rotation, affordable);

        let turn = |draw: &Array2<f64>| {
            let (_, own) = leading_axes(draw, count);
            let alignment = nearest_orthogonal(&product(axes.view(), own.t())).unwrap_or_else(|| Array2::eye(count));
            let start = product(reference.turn.view(), alignment.view());
            let turned = Turned::search(rotation, &own, start, STEPS_FOR_DRAW);
            let places = matching(product(reference.loadings.view(), turned.loadings.t()));
            (turned.arranged(&places), column_squares(&own))
        };
        let stride = draws.len().div_ceil((affordable / STEPS_FOR_DRAW).max(FEWEST_DRAWS));
        let turned: Vec<_> = draws.par_iter().step_by(stride).map(turn).collect();
        let places = presentation(turned.iter().map(|(draw, _)| draw));

        let [mut loadings, mut correlations, mut communalities, mut shares] = [(); 4].map(|()| Moments::default());
        for (draw, explained) in turned {
            let (draw, explained) = (draw.arranged(&places), Array1::from(explained).insert_axis(Axis(0)));
            loadings.add(in_data_columns(family, &draw.loadings).t());
            communalities.add(in_data_columns(family, &explained).mapv(f64::abs).view());
            correlations.add(gram(draw.turn.view()).view());
            shares.add((variances(&draw) / mean.ncols() as f64).insert_axis(Axis(0)).view());
        }
        Some(Self {
            rotation,
            loadings: loadings.finish(),
            communalities: communalities.finish().mean.into_iter().collect(),
            correlations: correlations.finish(),
            variance_shares: shares.finish().mean.into_iter().collect(),
            scoring: product(basis.t(), reference.arranged(&places).turn.t()),
        })
    }

    pub(crate) fn is_sound(&self, columns: usize, dimensions: usize) -> bool {
        let count = self.count();
        [&self.loadings.mean, &self.loadings.sd].iter().all(|part| part.dim() == (columns, count))
            && [&self.correlations.mean, &self.correlations.sd].iter().all(|part| part.dim() == (count, count))
            && self.communalities.len() == columns
            && self.scoring.ncols() == count
            && self.scoring.nrows() <= dimensions
    }
}

/// The first `count` principal axes of some loadings, after the combinations of dimensions that make them.
fn leading_axes(loadings: &Array2<f64>, count: usize) -> (Array2<f64>, Array2<f64>) {
    let basis = row_major(eigen(gram(loadings.view()).view()).vectors.slice(s![..count, ..]));
    let axes = product(basis.view(), loadings.view());
    (basis, axes)
}

/// The best of as many searches as some `affordable` steps allow. Among hundreds of factors even one is cut short.
fn simplest(axes: &Array2<f64>, rotation: Rotation, affordable: usize) -> Turned {
    let starts = (affordable / STEPS_FOR_REFERENCE).clamp(1, MOST_STARTS);
    let steps = (10 * affordable).clamp(2 * STEPS_FOR_DRAW, STEPS_FOR_REFERENCE);
    let count = axes.nrows();
    let search = |index: usize| {
        let random = (index > 0).then(|| nearest_orthogonal(&normals((count, count), &mut chain_rng(0, index))));
        let start = random.flatten().unwrap_or_else(|| Array2::eye(count));
        // An oblique search from far away can collapse two factors into one.
        let orthogonal = Turned::search(Rotation::Varimax, axes, start, steps / 3);
        Turned::search(rotation, axes, orthogonal.turn, steps)
    };
    let searches: Vec<Turned> = (0..starts).into_par_iter().map(search).collect();
    let best = searches.into_iter().min_by(|one, other| one.criterion.total_cmp(&other.criterion));
    best.expect("there is at least one start")
}

/// The variance that each factor explains, with half of what it shares with each other one.
fn variances(turned: &Turned) -> Array1<f64> {
    (gram(turned.turn.view()) * gram(turned.loadings.view())).sum_axis(Axis(1))
}

/// The factors in order of their variance over these draws, each with the sign that suits most of its own columns.
fn presentation<'a>(draws: impl Iterator<Item = &'a Turned>) -> Vec<(usize, f64)> {
    let parts = draws.map(|draw| (variances(draw), draw.loadings.clone()));
    let (variances, loadings) = parts.reduce(|sum, draw| (sum.0 + draw.0, sum.1 + draw.1)).unwrap_or_default();
    let mut balances = vec![0.0; variances.len()];
    for column in loadings.columns() {
        home(column).into_iter().for_each(|factor| balances[factor] += column[factor]);
    }
    let mut places: Vec<(usize, f64)> = balances.into_iter().map(f64::signum).enumerate().collect();
    places.sort_by(|one, other| variances[other.0].total_cmp(&variances[one.0]));
    places
}

/// The largest of one column's loadings, unless all are 0.
fn home(loadings: ArrayView1<'_, f64>) -> Option<usize> {
    let largest = (0..loadings.len()).max_by(|&one, &other| loadings[one].abs().total_cmp(&loadings[other].abs()));
    largest.filter(|&factor| loadings[factor].abs() > 0.0)
}

/// For each of the reference's factors (rows), the draw's factor (column) that agrees with it, best pairs first.
fn matching(agreement: Array2<f64>) -> Vec<(usize, f64)> {
    let mut pairs: Vec<((usize, usize), f64)> = agreement.indexed_iter().map(|(pair, &value)| (pair, value)).collect();
    pairs.sort_by(|one, other| other.1.abs().total_cmp(&one.1.abs()));
    let (mut places, mut taken) = (vec![None; agreement.nrows()], vec![false; agreement.ncols()]);
    for ((row, column), value) in pairs {
        if places[row].is_none() && !taken[column] {
            (places[row], taken[column]) = (Some((column, value.signum())), true);
        }
    }
    places.into_iter().flatten().collect()
}

/// Rows of pure numbers about the model's columns, for the data's. A column that was set aside gets 0.
fn in_data_columns(family: &Family, rows: &Array2<f64>) -> Array2<f64> {
    let spread = family.loadings(rows);
    let inverse = |unit: f64| if unit > 0.0 { unit.recip() } else { 0.0 };
    let inverses: Vec<f64> = family.units(spread.ncols()).into_iter().map(inverse).collect();
    scale_columns(spread, &inverses)
}
