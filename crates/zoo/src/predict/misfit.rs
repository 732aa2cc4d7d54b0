//! How badly each row fits, and which of its cells are doubtful.

use std::collections::BTreeMap;

use ndarray::Array2;
use stickbreak_autodiff::kernels::{axpy, inline, vectorized};

use crate::family::counts::{CountCell, CountFamily, CountLaw, CountNoises, with_law};
use crate::family::latent::{ColumnCells, ColumnLaw, Treatment};
use crate::family::outliers::Contamination;
use crate::fit::parts::Estimate;
use crate::fit::predictor::Predictor;
use crate::linalg::Rows;
use crate::predict::family::{RowBlock, Unknowns};
use crate::predict::latent::{FOLLOWED_DRAWS, FollowedRows};
use crate::predict::tracker::RowTracker;
use crate::signal::row_model::RowModel;

/// A cell is listed when it is at least this likely to be a stray.
const LEAST_DOUBT: f64 = 0.5;
/// A cell is looked at closely when its prior odds of being a stray, times e to half its squared misfit, pass this.
const SUSPICIOUS_ODDS: f64 = 0.25;

/// A cell that the fit doubts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stray {
    /// Its row among those that were given.
    pub row: usize,
    /// Its column.
    pub column: usize,
    /// What it holds.
    pub value: f64,
    /// What the rest of its row would have it hold.
    pub expected: f64,
    /// The probability that it is a stray, or a stand-in for a gap.
    pub probability: f64,
}

/// How well some rows fit.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Misfit {
    /// Larger the worse a row fits, in nats: half the squared error of its worst cell given its other cells, plus the
    /// surprise at its overall noise. An ordinary row of 30 cells has about 3.
    pub surprise: Vec<f64>,
    /// Each row's noise over that of a typical row.
    pub noise_scales: Vec<f64>,
    /// The cells that are more likely strays than not, row by row.
    pub strays: Vec<Stray>,
}

/// The scores of some rows, and how well they fit.
#[derive(Debug, Clone, PartialEq)]
pub struct Inspection {
    /// As [`Fit::project`](crate::Fit::project) gives them.
    pub scores: Estimate,
    /// See [`Misfit::surprise`].
    pub surprise: Vec<f64>,
    /// See [`Misfit::noise_scales`].
    pub noise_scales: Vec<f64>,
    /// See [`Misfit::strays`].
    pub strays: Vec<Stray>,
}

/// How far a value's log density is under the highest, where its logarithm has that of a Gamma of mean 1.
fn surprise_at(value: f64, shape: f64) -> f64 {
    shape * (value - 1.0 - value.ln())
}

/// The place of each of a column's cells that is not a gap, and half its squared misfit.
fn misfits(law: &ColumnLaw, cells: ColumnCells<'_>) -> impl Iterator<Item = (usize, f64)> {
    (0..cells.codes.len()).filter(move |&cell| !cells.codes[cell].is_nan()).map(move |cell| {
        let ([lower, upper], mean) = (law.interval(cells.codes[cell]), cells.means[cell]);
        (cell, 0.5 * ((lower - mean).max(mean - upper).max(0.0) / cells.sds[cell]).powi(2))
    })
}

impl Misfit {
    /// That of this many rows which fit perfectly.
    pub(crate) fn none(rows: usize) -> Self {
        Self { surprise: vec![0.0; rows], noise_scales: vec![1.0; rows], strays: Vec::new() }
    }

    pub(crate) fn with_scores(self, scores: Estimate) -> Inspection {
        Inspection { scores, surprise: self.surprise, noise_scales: self.noise_scales, strays: self.strays }
    }

    /// From the worst cells of real rows and their noise variances over a typical row's.
    fn of_reals(worst: &[f64], variances: &[f64], counts: &[f64], shape: Option<f64>) -> Self {
        let surprise = |row: usize| {
            let ratio = variances[row].max(1.0);
            worst[row]
                + shape.map_or_else(|| surprise_at(ratio, 0.5 * counts[row]), |shape| surprise_at(ratio.recip(), shape))
        };
        let noise_scales = variances.iter().map(|variance| variance.sqrt()).collect();
        Self { surprise: (0..worst.len()).map(surprise).collect(), noise_scales, strays: Vec::new() }
    }
}

impl Predictor {
    /// The squared misfit, halved, beyond which a cell may be a stray.
    fn suspicious_misfit(&self) -> f64 {
        self.models[0].outliers.as_ref().map_or(f64::INFINITY, |outliers| (SUSPICIOUS_ODDS / outliers.stray_share).ln())
    }

    /// The misfit of real rows under one draw, and whether each is plain: exact in every cell, with none suspicious.
    pub(crate) fn screen(&self, block: &RowBlock) -> (Misfit, Vec<bool>) {
        let (laws, law, count) = (self.laws(), &self.row_laws()[0], block.values.nrows());
        let mut own = FollowedRows::new(&block.values, block.known.clone(), &laws, self.is_robust(), self.seed);
        let (squares, shape) = (own.complete(law, false).squares, law.row_shape());
        let prior = 2.0 * shape.unwrap_or(0.0);
        let variances: Vec<f64> =
            (0..count).map(|row| (prior + squares[row]) / (prior + own.rows.counts[row]).max(1.0)).collect();
        if shape.is_some() {
            own.latents.weights = variances.iter().map(|variance| variance.recip()).collect();
        }
        let (mut worst, mut is_exact) = (vec![0.0; count], vec![true; count]);
        law.for_each_column(&own.rows, &mut own.latents, |column, cells, values| {
            misfits(&laws[column], cells).for_each(|(row, misfit)| worst[row] = misfit.max(worst[row]));
            let is_continuous = laws[column].treatment() != Treatment::Ordinal;
            (0..count).for_each(|row| is_exact[row] &= is_continuous & (values[row] == cells.codes[row]));
        });
        let limit = self.suspicious_misfit();
        let is_plain = is_exact.into_iter().zip(&worst).map(|(is_exact, worst)| is_exact && *worst < limit).collect();
        (Misfit::of_reals(&worst, &variances, &own.rows.counts, shape), is_plain)
    }

    /// The misfit of rows under a robust model, whose unknowns `visit` is shown on the way.
    pub(crate) fn follow_misfit(&self, block: &RowBlock, mut visit: impl FnMut(&RowModel, Unknowns<'_>)) -> Misfit {
        let (laws, count, limit) = (self.laws(), block.values.nrows(), self.suspicious_misfit());
        let (share, last) = ((FOLLOWED_DRAWS as f64).recip(), laws.len() - 1);
        let [mut worst, mut mean_worst, mut weights] = [(); 3].map(|()| vec![0.0_f64; count]);
        // For each doubtful cell: the sum of its doubts, and those of its latent mean and sd weighted by them.
        let mut doubts = BTreeMap::<[usize; 2], [f64; 3]>::new();
        let watch = &mut |column: usize, cells: ColumnCells<'_>, shares: Contamination, rows: &[u32]| {
            let (law, may_stand_in) =
                (&laws[column], shares.ends.iter().any(|share| *share > 0.01) || !laws[column].stand_ins().is_empty());
            let may_stray = law.treatment() != Treatment::Ordinal;
            for (cell, misfit) in misfits(law, cells) {
                let (row, code, mean, sd) =
                    (rows[cell] as usize, cells.codes[cell], cells.means[cell], cells.sds[cell]);
                worst[row] = worst[row].max(misfit);
                if may_stray && misfit > limit || may_stand_in && code.is_infinite() {
                    let doubt = share * law.density(code, mean, sd, shares).doubt;
                    axpy(doubt, &[1.0, mean, sd], doubts.entry([row, column]).or_default());
                }
            }
            if column == last {
                mean_worst.iter_mut().zip(&mut worst).for_each(|(mean, worst)| *mean += share * std::mem::take(worst));
            }
        };
        self.follow(block, FOLLOWED_DRAWS, watch, |model, unknowns| {
            (0..count).for_each(|row| weights[row] += share * unknowns.scale(row).powi(-2));
            visit(model, unknowns);
        });
        let stray = |([row, column], [probability, mean, sd]): ([usize; 2], [f64; 3])| {
            let expected = laws[column].expected(mean / probability, sd / probability, Contamination::default());
            Stray { row, column, value: block.values[[row, column]], expected, probability: probability.min(1.0) }
        };
        let variances: Vec<f64> = weights.iter().map(|weight| weight.recip()).collect();
        let strays = doubts.into_iter().filter(|(_, [doubt, ..])| *doubt >= LEAST_DOUBT).map(stray).collect();
        Misfit {
            strays,
            ..Misfit::of_reals(&mean_worst, &variances, &vec![0.0; count], self.row_laws()[0].row_shape())
        }
    }

    /// The misfit of counts under the first draw, and their tracker if they have any unknowns.
    pub(crate) fn count_misfit<'a>(
        &'a self,
        block: &'a RowBlock,
        family: CountFamily,
    ) -> (Misfit, Option<RowTracker<'a>>) {
        let (model, count) = (&self.models[0], block.values.nrows());
        let tracker = (!model.design.is_empty()).then(|| RowTracker::new(block, family, model));
        let unknowns = tracker.as_ref().map_or(Array2::zeros((0, count)), |tracker| tracker.unknowns.clone());
        let (linear, law) = (model.linear(&unknowns, &block.known), self.cell(model));
        let noises = CountNoises::new(model.noise.clone(), model.outliers.as_ref());
        let layer = block.layer(family);
        let (mut misfit, mut deviances) = (Misfit::default(), vec![0.0; block.values.ncols()]);
        for row in 0..count {
            with_law!(family, Law => half_deviances::<Law>(layer.run(row..row + 1), linear.line(row), &noises, &mut deviances));
            let values = block.values.line(row).iter().filter(|value| !value.is_nan()).count().max(1) as f64;
            let worst = deviances.iter().copied().fold(0.0, f64::max);
            let variance = 2.0 * (deviances.iter().sum::<f64>() - worst) / values;
            misfit.surprise.push(worst + surprise_at(variance.max(1.0), 0.5 * values));
            misfit.noise_scales.push(variance.max(0.0).sqrt());
        }
        for &(cell, probability) in tracker.iter().flat_map(|tracker| &tracker.doubts) {
            let expected = law.moments(cell.1, linear[cell].exp(), block.exposure(cell))[0];
            misfit.strays.push(Stray { row: cell.0, column: cell.1, value: block.values[cell], expected, probability });
        }
        (misfit, tracker)
    }
}

/// How far each cell's log likelihood is under the best that any mean would give it.
fn half_deviances<Law: CountLaw>(
    [sums, counts, log_exposures]: [&[f64]; 3],
    linear: &[f64],
    noises: &CountNoises,
    deviances: &mut [f64],
) {
    let [dispersions, keep_odds] =
        [&noises.dispersions, &noises.keep_odds].map(|list| list.repeat(linear.len() / list.len()));
    vectorized(
        #[inline(always)]
        || {
            let width = deviances.len();
            let [sums, counts, logs, linear] = [sums, counts, log_exposures, linear].map(|all| &all[..width]);
            let (dispersions, keep_odds) = (&dispersions[..width], &keep_odds[..width]);
            for at in 0..width {
                let (sum, count, log_mean) = (sums[at], counts[at], linear[at] + logs[at]);
                let cell = CountCell {
                    sum,
                    count,
                    log_mean,
                    mean: inline::exp(log_mean),
                    dispersion: dispersions[at],
                    keep_odds: keep_odds[at],
                };
                let mean = Law::best_mean(sum, count).max(1e-30);
                deviances[at] = Law::term(CountCell { mean, log_mean: inline::ln(mean), ..cell }) - Law::term(cell);
            }
        },
    );
}
