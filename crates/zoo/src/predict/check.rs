//! The posterior predictive check: do the data look like what the fit would make?

use ndarray::{Array1, Array2};
use rand::RngExt;
use rayon::prelude::*;
use stickbreak_samplers::{ChainRng, chain_rng};

use crate::error::Error;
use crate::fit::check::{CheckStatistic, PredictiveCheck};
use crate::fit::predictor::Predictor;
use crate::linalg::{Rows, combine, row_major};
use crate::predict::Query;
use crate::predict::family::RowBlock;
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
        "Some rows are noisier than the model allows. Noisy rows can pass for weak dimensions, \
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

/// Rows that carry noise over vary together as if they were fewer, which multiplies what is material by `latitude`.
fn judge(index: usize, replicates: &[[[f64; 5]; 2]], latitude: f64) -> CheckStatistic {
    let [observed, simulated] =
        [0, 1].map(|side| replicates.iter().map(|pair| pair[side][index]).collect::<Array1<f64>>());
    let simulated_sd = simulated.std(1.0);
    let [observed, simulated] = [observed, simulated].map(|values| values.mean().unwrap_or(f64::NAN));
    let flagged =
        observed > simulated + SURPRISING_SDS * simulated_sd && observed > latitude * MATERIAL_RATIO * simulated + 0.01;
    let (name, meaning) = STATISTICS[index];
    let warning =
        flagged.then(|| format!("{meaning} (The {name} is {observed:.2}, against {simulated:.2} in simulations.)"));
    CheckStatistic { name: name.into(), observed, simulated, simulated_sd, warning }
}

/// The cells of some rows under one draw, with their laws.
struct Judged<'a> {
    model: &'a RowModel,
    /// Counts, or latent values; NaN in gaps and for stray counts.
    cells: Array2<f64>,
    centres: Array2<f64>,
    scales: Vec<f64>,
}

impl Predictor {
    /// The statistics of the cells and of a simulation of them, and that simulation.
    fn replicate(&self, block: &RowBlock, judged: &Judged<'_>, rng: &mut ChainRng) -> ([[f64; 5]; 2], Array2<f64>) {
        let (Judged { cells, centres, scales, .. }, law) = (judged, self.cell(judged.model));
        let (mut simulated, mut expected, mut variance) = (cells.clone(), centres.clone(), centres.clone());
        for (cell, value) in simulated.indexed_iter_mut().filter(|(_, value)| !value.is_nan()) {
            let size = block.exposure(cell) * scales[cell.0];
            [expected[cell], variance[cell]] = law.moments(cell.1, centres[cell], size);
            // Where a mean is tiny, one count of 1 would swamp every other residual.
            variance[cell] += if judged.model.outliers.is_some() && self.family.map().is_none() { 0.5 } else { 0.0 };
            *value = law.draw(cell.1, centres[cell], size, rng);
        }
        ([cells, &simulated].map(|values| statistics(values, &expected, &variance)), simulated)
    }

    pub(crate) fn check(&self, sample: Query<'_>) -> Result<Option<PredictiveCheck>, Error> {
        let (rows, counts) = (self.check_rows(sample)?, self.family.map().is_none());
        let all = rows.all();
        let mut checks = self.in_blocks(&rows, &all, all.len().max(1), |_, block, rng| {
            let mut draws = Vec::new();
            self.condition(&block, REPLICATES, rng, |model, unknowns, _| {
                let cells =
                    combine(row_major(unknowns.cells.unwrap_or(block.values.view())), &block.values, |own, given| {
                        if given.is_nan() { given } else { own }
                    });
                let scales = (0..all.len()).map(|row| unknowns.scale(row)).collect();
                draws.push(Judged { model, cells, centres: self.centres(model, &unknowns.draw, &block.known), scales });
            });
            let present: Vec<f64> = draws[0].cells.iter().copied().filter(|value| !value.is_nan()).collect();
            let weight = (present.len() as f64).recip();
            let (edges, seed) = ((!present.is_empty()).then(|| edges(present, counts))?, rng.random());
            let replicate = |(index, judged)| self.replicate(&block, judged, &mut chain_rng(seed, index));
            let (replicates, tables): (Vec<_>, Vec<_>) = draws.par_iter().enumerate().map(replicate).unzip();
            let (mut observed, mut simulated) = (vec![0.0; edges.len() - 1], vec![0.0; edges.len() - 1]);
            add_to_histogram(&mut observed, &edges, &draws[0].cells, weight);
            tables.iter().for_each(|table| add_to_histogram(&mut simulated, &edges, table, weight / REPLICATES as f64));
            let latitude = ((1.0 + self.context.carry_over.powi(2)) / (1.0 - self.context.carry_over.powi(2))).sqrt();
            let statistics =
                (0..STATISTICS.len() - usize::from(!counts)).map(|index| judge(index, &replicates, latitude)).collect();
            Some(PredictiveCheck { statistics, edges, observed, simulated })
        });
        Ok(checks.pop().and_then(|(_, check)| check))
    }
}
