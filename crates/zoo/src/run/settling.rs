//! When a fit has settled: its chains show no trend, agree, and give the answer to a stated precision.

use ndarray::{Array2, Axis};
use rayon::prelude::*;
use stickbreak_diagnostics::mcse_mean;

use crate::run::convergence::{dimension_counts, mode};
use crate::signal::record::Record;

/// The Monte Carlo error allowed the mean dimension: this much, or this share of it.
const DIMENSION_ERROR: [f64; 2] = [0.25, 0.01];
/// That allowed a strength or the noise: this share of its posterior sd, or this share of its value.
const SHARE_OF_SD: f64 = 0.18;
const SHARE_OF_VALUE: f64 = 0.007;
/// Errors are themselves estimates, so among many strengths this share may exceed theirs, by up to a factor of 2.
const EXCUSED_SHARE: f64 = 0.1;
/// The halves of a run may differ by this many allowed errors, which is 2 sds of their difference at the limit.
const TREND_ERRORS: f64 = 4.0;
/// A false dimension fades among the weakest, so this many of those are watched for a trend.
const WEAKEST: usize = 3;
const STRAY_ERROR: f64 = 0.001;
const FEWEST_DRAWS: usize = 16;

/// What the draws of one quantity say of its mean.
pub(crate) struct Precision {
    pub(crate) mean: f64,
    sd: f64,
    /// From the spread within the chains or between them, whichever gives more.
    pub(crate) error: f64,
    /// The mean of the later half of the draws less that of the earlier.
    trend: f64,
}

impl Precision {
    pub(crate) fn new(chains: &[&[Record]], value: impl Fn(&Record) -> f64) -> Self {
        let values =
            Array2::from_shape_fn((chains.len(), chains[0].len()), |(chain, draw)| value(&chains[chain][draw]));
        let (means, sd) = (values.sum_axis(Axis(1)) / values.ncols() as f64, values.std(0.0));
        let between = if chains.len() > 1 { means.std(1.0) / (chains.len() as f64).sqrt() } else { 0.0 };
        let (earlier, later) = values.view().split_at(Axis(1), values.ncols() / 2);
        let trend = later.mean().zip(earlier.mean()).map_or(0.0, |(later, earlier)| later - earlier);
        Self {
            mean: means.sum() / chains.len() as f64,
            sd,
            error: if sd > 0.0 { mcse_mean(values.view()).max(between) } else { 0.0 },
            trend,
        }
    }

    /// Its error and its trend, each over what is allowed, where `unit` is the size of its value.
    fn excess(&self, unit: f64) -> [f64; 2] {
        self.over((SHARE_OF_SD * self.sd).max(SHARE_OF_VALUE * unit))
    }

    fn over(&self, allowed: f64) -> [f64; 2] {
        [self.error, self.trend / TREND_ERRORS].map(|size| size / allowed.max(f64::MIN_POSITIVE))
    }
}

pub(crate) struct Settling {
    pub(crate) dimension: Precision,
    /// The largest error and the largest trend, each over what is allowed.
    pub(crate) error: f64,
    pub(crate) trend: f64,
}

impl Settling {
    /// The chains must be of one length, and not empty.
    pub(crate) fn new(chains: &[&[Record]]) -> Self {
        Self::of_dimensions(chains, mode(&dimension_counts(chains.iter().copied().flatten())))
    }

    /// The same, with this many dimensions taken for detectable.
    pub(crate) fn of_dimensions(chains: &[&[Record]], detectable: usize) -> Self {
        let (first, dimension) = (&chains[0][0], Precision::new(chains, |record| record.dimension as f64));
        let strength = |index: usize| {
            // On a log scale, since a strength has a long tail where some column's noise may be tiny.
            Precision::new(chains, |record| record.strengths()[index].max(1e-9).ln()).excess(1.0)
        };
        let strengths: Vec<[f64; 2]> = (0..detectable).into_par_iter().map(strength).collect();
        let mut errors: Vec<f64> = strengths.iter().map(|[error, _]| *error).collect();
        errors.sort_by(|first, second| second.total_cmp(first));
        let usual =
            errors.get((EXCUSED_SHARE * detectable as f64) as usize).map_or(0.0, |error| error.max(0.5 * errors[0]));
        let fading = strengths.iter().rev().take(WEAKEST).map(|[_, trend]| trend).sum::<f64>()
            / WEAKEST.min(detectable).max(1) as f64;

        let mut excesses =
            vec![[usual, fading], dimension.over(DIMENSION_ERROR[0].max(DIMENSION_ERROR[1] * dimension.mean))];
        for (place, quantity) in first.blocks.iter().enumerate() {
            let noise = || Precision::new(chains, |record| record.blocks[place].values[0]);
            match quantity.name {
                "mean_log_noise" => excesses.push(noise().excess(1.0)),
                // What matters of a dispersion is the sd that it gives a count, and a tiny one gives none.
                "dispersion" => {
                    let own = Precision::new(chains, |record| record.typical_dispersion.sqrt());
                    excesses.push(own.excess(own.mean.max(0.5)));
                }
                // While strays are still being found, what they will explain passes for dimensions.
                "stray_share" => {
                    let own = noise();
                    excesses.push([0.0, own.over((SHARE_OF_SD * own.sd).max(STRAY_ERROR).max(0.9 * own.error))[1]]);
                }
                _ => {}
            }
        }
        let largest = |part: usize| {
            excesses
                .iter()
                .map(|own| own[part].abs())
                .fold(0.0, |largest, own| if own <= largest { largest } else { own })
        };
        let error = if chains[0].len() * chains.len() < 2 * FEWEST_DRAWS || chains[0].len() < FEWEST_DRAWS {
            f64::INFINITY
        } else {
            largest(0)
        };
        Self { dimension, error, trend: largest(1) }
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.error <= 1.0 && self.trend <= 1.0
    }

    /// Whether the earlier draws were still on their way: their trend is more than chance gives.
    pub(crate) fn is_drifting(&self) -> bool {
        self.trend > 1.0 && self.trend > 0.9 * self.error
    }
}
