//! The posterior predictive check: do the data look like what the fit would make?

use ndarray::{Array1, Array2};
use rand::RngExt;
use rayon::prelude::*;
use stickbreak_autodiff::kernels::axpy;
use stickbreak_samplers::chain_rng;

use crate::error::Error;
use crate::fit::check::{CheckStatistic, PredictiveCheck};
use crate::fit::predictor::Predictor;
use crate::linalg::Rows;
use crate::predict::NewRows;
use crate::signal::row_model::RowModel;

const REPLICATES: usize = 10;
const BINS: usize = 40;
/// A statistic is flagged when it is this many simulated sds too high, and this many times its simulated value.
const SURPRISING_SDS: f64 = 4.0;
const MATERIAL_RATIO: f64 = 1.25;

/// Each statistic's name, and what it means for the count when the data have too much of it.
const STATISTICS: [(&str, &str); 5] = [
    (
        "residual variance",
        "The data vary more than the noise model allows. The excess is counted as dimensions, so the count may be high.",
    ),
    (
        "residual kurtosis",
        "The noise has heavier tails than the model allows. An extreme cell can pass for a weak dimension, so the count \
         may be somewhat high.",
    ),
    (
        "spread of noise across rows",
        "Some rows are noisier than others, which predictions do not allow for. Noisy rows can pass for weak dimensions, \
         so the count may be high.",
    ),
    (
        "spread of noise across columns",
        "Some columns are noisier than the model allows. Noisy columns can pass for weak dimensions, so the count may be \
         high.",
    ),
    (
        "share of zeros",
        "The data have more zeros than the model expects. If some stand for missing values, mark them so; as they are, \
         they hide weak dimensions and can add false ones.",
    ),
];

/// The coefficient of variation of the mean squares of some lines, from their sums and counts.
fn spread(lines: &[[f64; 2]]) -> f64 {
    let means: Array1<f64> = lines.iter().filter(|[_, count]| *count > 0.0).map(|[sum, count]| sum / count).collect();
    means.mean().map_or(0.0, |mean| means.std(0.0) / mean)
}

/// The [`STATISTICS`] of the cells that are not NaN.
fn statistics(values: &Array2<f64>, expected: &Array2<f64>, variance: &Array2<f64>) -> [f64; 5] {
    let (mut rows, mut columns) = (vec![[0.0; 2]; values.nrows()], vec![[0.0; 2]; values.ncols()]);
    let (mut count, mut squares, mut fourths, mut zeros) = (0.0, 0.0, 0.0, 0.0);
    for (row, of_row) in rows.iter_mut().enumerate() {
        let cells = values.line(row).iter().zip(expected.line(row)).zip(variance.line(row)).zip(&mut columns);
        for (((value, expected), variance), of_column) in cells.filter(|(((value, _), _), _)| !value.is_nan()) {
            let square = (value - expected).powi(2) / variance.max(f64::MIN_POSITIVE);
            for line in [&mut *of_row, of_column] {
                *line = [line[0] + square, line[1] + 1.0];
            }
            (count, squares, fourths) = (count + 1.0, squares + square, fourths + square * square);
            zeros += f64::from(u8::from(*value == 0.0));
        }
    }
    [squares / count, fourths * count / (squares * squares), spread(&rows), spread(&columns), zeros / count]
}

/// Equal bins over all but the most extreme values; for counts, each holds as many whole numbers.
fn edges(mut values: Vec<f64>, whole: bool) -> Vec<f64> {
    let (count, trimmed) = (values.len(), values.len() / 500);
    let [low, high] = [trimmed, count - 1 - trimmed].map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
    let (low, high) = if whole { (low - 0.5, high + 0.5) } else { (low, high) };
    let width = ((high - low) / BINS as f64).max(f64::MIN_POSITIVE);
    let width = if whole { width.ceil() } else { width };
    (0..=(((high - low) / width).ceil() as usize).clamp(1, BINS)).map(|edge| low + edge as f64 * width).collect()
}

fn add_to_histogram(shares: &mut [f64], edges: &[f64], values: &Array2<f64>, weight: f64) {
    let density = (edges[1] - edges[0]).recip();
    for value in values.iter().filter(|value| !value.is_nan()) {
        shares[(((value - edges[0]) * density) as usize).min(shares.len() - 1)] += weight;
    }
}

fn judge(index: usize, replicates: &[[[f64; 5]; 2]]) -> CheckStatistic {
    let [observed, simulated] =
        [0, 1].map(|side| replicates.iter().map(|pair| pair[side][index]).collect::<Array1<f64>>());
    let simulated_sd = simulated.std(1.0);
    let [observed, simulated] = [observed, simulated].map(|values| values.mean().unwrap_or(f64::NAN));
    let flagged = observed > simulated + SURPRISING_SDS * simulated_sd && observed > MATERIAL_RATIO * simulated + 0.01;
    let (name, meaning) = STATISTICS[index];
    let warning =
        flagged.then(|| format!("{meaning} (The {name} is {observed:.2}, against {simulated:.2} in simulations.)"));
    CheckStatistic { name: name.into(), observed, simulated, simulated_sd, warning }
}

impl Predictor {
    pub(crate) fn check(&self, sample: NewRows<'_>) -> Result<Option<PredictiveCheck>, Error> {
        self.check_rows(sample)?;
        let counts = self.family.is_discrete();
        let all: Vec<usize> = (0..sample.values.nrows()).collect();
        let mut checks = self.in_blocks(sample, &all, all.len().max(1), |_, block, rng| {
            let present: Vec<f64> = block.values.iter().copied().filter(|value| !value.is_nan()).collect();
            let weight = (present.len() as f64).recip();
            let edges = (!present.is_empty()).then(|| edges(present, counts))?;
            let (mut observed, mut simulated) = (vec![0.0; edges.len() - 1], vec![0.0; edges.len() - 1]);
            add_to_histogram(&mut observed, &edges, &block.values, weight);
            let mut draws = Vec::new();
            self.family.condition(&block, self.spread(REPLICATES), rng, |_, unknowns, _| draws.push(unknowns.draw));
            let seed = rng.random();
            let replicate = |(index, model): (usize, &RowModel)| {
                let rng = &mut chain_rng(seed, index);
                let expected = self.family.expected(model, &draws[index], block.exposure.as_ref());
                let variance =
                    Array2::from_shape_fn(expected.dim(), |cell| self.family.variance(model, cell.1, expected[cell]));
                let (mut replicate, mut shares) = (block.values.clone(), vec![0.0; edges.len() - 1]);
                for (cell, value) in replicate.indexed_iter_mut().filter(|(_, value)| !value.is_nan()) {
                    *value = self.family.draw_cell(model, cell.1, expected[cell], rng);
                }
                add_to_histogram(&mut shares, &edges, &replicate, weight);
                ([&block.values, &replicate].map(|values| statistics(values, &expected, &variance)), shares)
            };
            let models: Vec<&RowModel> = self.spread(REPLICATES).collect();
            let (replicates, shares): (Vec<_>, Vec<_>) = models.into_par_iter().enumerate().map(replicate).unzip();
            shares.iter().for_each(|shares| axpy(1.0 / REPLICATES as f64, shares, &mut simulated));
            let statistics =
                (0..STATISTICS.len() - usize::from(!counts)).map(|index| judge(index, &replicates)).collect();
            Some(PredictiveCheck { statistics, edges, observed, simulated })
        });
        Ok(checks.pop().and_then(|(_, check)| check))
    }
}
