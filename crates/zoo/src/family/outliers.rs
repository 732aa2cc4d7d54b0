//! How far a table departs from its families: rows of unequal scale, stray cells, and cells put at a column's end.

use serde::{Deserialize, Serialize};
use stickbreak_samplers::ChainRng;

use crate::family::stray_counts::StrayCounts;
use crate::numeric::{dirichlet, mean};

/// The Beta prior of the share of strays among real values.
pub(crate) const STRAY_PRIOR: [f64; 2] = [1.0, 100.0];
/// The Dirichlet prior of a real column's stand-ins: the shape of each end that has a pile, and that of other cells.
pub(crate) const STAND_IN_PRIOR: [f64; 2] = [0.5, 10.0];
/// The mean and the sd of the normal prior on the logarithm of [`Outliers::row_shape`].
pub(crate) const ROW_SHAPE_PRIOR: [f64; 2] = [3.0, 1.5];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Outliers {
    /// Each real row's covariance is divided by a Gamma weight of mean 1 and this shape. Counts have none.
    pub(crate) row_shape: Option<f64>,
    /// The chance that a cell comes from a broad law that ignores the signal.
    pub(crate) stray_share: f64,
    /// For each column, the chance that a cell is put at its lowest value, and at its highest, whatever the signal.
    /// For counts the first is that of a dropout.
    pub(crate) end_shares: Vec<[f64; 2]>,
    /// For counts, each column's own chance of a stray, of which `stray_share` is the mean; and the law of its strays.
    #[serde(default)]
    pub(crate) stray_shares: Vec<f64>,
    #[serde(default)]
    pub(crate) stray_laws: Vec<StrayCounts>,
}

impl Outliers {
    /// From each column's shares of dropouts and of strays.
    pub(crate) fn of_counts([dropouts, strays]: [&[f64]; 2], stray_laws: Vec<StrayCounts>) -> Self {
        let end_shares = dropouts.iter().map(|&dropout| [dropout, 0.0]).collect();
        Self { row_shape: None, stray_share: mean(strays), end_shares, stray_shares: strays.to_vec(), stray_laws }
    }

    pub(crate) fn stray_law(&self, column: usize) -> StrayCounts {
        self.stray_laws.get(column).copied().unwrap_or_default()
    }
}

/// The shares of one column.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Contamination {
    pub(crate) stray: f64,
    pub(crate) ends: [f64; 2],
}

impl Contamination {
    pub(crate) fn of(outliers: Option<&Outliers>, column: usize) -> Self {
        let stray = |all: &Outliers| all.stray_shares.get(column).copied().unwrap_or(all.stray_share);
        outliers.map_or(Self::default(), |all| Self { stray: stray(all), ends: all.end_shares[column] })
    }
}

/// How many of a column's cells were drawn as each kind.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct KindCounts {
    pub(crate) ordinary: f64,
    pub(crate) strays: f64,
    pub(crate) ends: [f64; 2],
}

impl std::ops::AddAssign for KindCounts {
    fn add_assign(&mut self, other: Self) {
        self.ordinary += other.ordinary;
        self.strays += other.strays;
        self.ends = [self.ends[0] + other.ends[0], self.ends[1] + other.ends[1]];
    }
}

/// A draw of the share of strays, given the kinds of all the cells that could be one.
pub(crate) fn draw_stray_share(counts: &[KindCounts], rng: &mut ChainRng) -> f64 {
    let mut all = KindCounts::default();
    counts.iter().for_each(|column| all += *column);
    dirichlet([STRAY_PRIOR[0] + all.strays, STRAY_PRIOR[1] + all.ordinary], rng)[0]
}
