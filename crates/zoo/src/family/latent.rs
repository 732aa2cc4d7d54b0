//! The families of `pca`. Under each, a cell is a view of a latent normal value, and is held as a *code*.

use serde::{Deserialize, Serialize};
use stickbreak_autodiff::kernels::vectorized;

use crate::family::continuous::Continuous;
use crate::family::graded::Graded;
use crate::family::outliers::{Contamination, KindCounts};
use crate::row_rng::RowStreams;

/// How `pca` takes a column's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Treatment {
    /// As they are.
    Real,
    /// As their logarithms.
    Log,
    /// As ordered levels, such as ratings or yes and no.
    Ordinal,
}

/// Some cells of one column, with the mean and the sd of each one's latent value.
#[derive(Clone, Copy)]
pub(crate) struct ColumnCells<'a> {
    /// NaN in a gap.
    pub(crate) codes: &'a [f64],
    pub(crate) means: &'a [f64],
    pub(crate) sds: &'a [f64],
}

/// The log likelihood of one cell, and its derivatives.
#[derive(Default)]
pub(crate) struct CellDensity {
    pub(crate) value: f64,
    pub(crate) by_mean: f64,
    pub(crate) by_log_sd: f64,
    pub(crate) by_contamination: Contamination,
    /// The chance that the cell is a stray or a stand-in.
    pub(crate) doubt: f64,
}

/// What every such family does.
pub(crate) trait LatentFamily: Sync {
    fn treatment(&self) -> Treatment;

    /// The size of a latent unit on the scale that the column is taken on.
    fn unit(&self) -> f64;

    /// The code of a value that is not a gap.
    fn encode(&self, value: f64) -> f64;

    /// The latent values that a code stands for.
    fn interval(&self, code: f64) -> [f64; 2];

    /// If the column leaves its latent scale free, the point about which it does.
    fn pivot(&self) -> Option<f64> {
        None
    }

    /// The least variance that its noise may have.
    fn least_noise(&self) -> f64 {
        0.0
    }

    /// A latent value to start from, which is never far out.
    fn first_latent(&self, code: f64) -> f64;

    /// Draws the latent value of each cell that is not a gap.
    fn redraw(
        &self,
        cells: ColumnCells<'_>,
        shares: Contamination,
        streams: &mut RowStreams,
        latents: &mut [f64],
    ) -> KindCounts;

    /// Where the code is a latent value, the density is on the latent scale.
    fn density(&self, code: f64, mean: f64, sd: f64, shares: Contamination) -> CellDensity;

    /// The log slope of the code by the value.
    fn log_jacobian(&self, code: f64) -> f64;

    /// The share that a cell keeps of its latent value's information about the mean.
    fn information(&self, mean: f64, sd: f64) -> f64;

    /// The value that a latent value is recorded as, given a uniform draw.
    fn decode(&self, latent: f64, shares: Contamination, uniform: f64) -> f64;

    /// The mean of that.
    fn expected(&self, mean: f64, sd: f64, shares: Contamination) -> f64;

    fn is_sound(&self) -> bool;
}

/// A column's family. A new one is registered here.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum ColumnLaw {
    Continuous(Continuous),
    Graded(Graded),
}

impl std::ops::Deref for ColumnLaw {
    type Target = dyn LatentFamily;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Continuous(law) => law,
            Self::Graded(law) => law,
        }
    }
}

impl ColumnLaw {
    /// Turns values into codes. Gaps stay NaN.
    pub(crate) fn encode_all(&self, values: &mut [f64]) {
        self.map_all(values, |law, value| law.encode(value));
    }

    /// Turns codes into latent values to start from.
    pub(crate) fn start_all(&self, codes: &mut [f64]) {
        self.map_all(codes, |law, code| law.first_latent(code));
    }

    /// The match stands outside the loop, so that each family's function is inlined into it.
    #[inline(always)]
    fn map_all(&self, cells: &mut [f64], change: impl Fn(&dyn LatentFamily, f64) -> f64) {
        let cells = cells.iter_mut().filter(|cell| !cell.is_nan());
        vectorized(
            #[inline(always)]
            || match self {
                Self::Continuous(law) => cells.for_each(|cell| *cell = change(law, *cell)),
                Self::Graded(law) => cells.for_each(|cell| *cell = change(law, *cell)),
            },
        );
    }

    /// The shares of stand-ins to start from: all of a pile that lies far out, and none of another.
    pub(crate) fn first_end_shares(&self) -> [f64; 2] {
        match self {
            Self::Continuous(law) => law.piles.map(|pile| pile.map_or(0.0, |pile| pile.distant_share.max(1e-4))),
            Self::Graded(_) => [0.0; 2],
        }
    }

    /// Learns from a fit so far, given the shape of its rows' weights and its shares of stand-ins at each end. Returns
    /// the share of the column that is now taken for gaps.
    pub(crate) fn revise(&mut self, row_shape: f64, end_shares: &mut [f64; 2]) -> f64 {
        match self {
            Self::Continuous(law) => law.settle_stand_ins(end_shares),
            Self::Graded(law) => {
                law.place_cuts(row_shape);
                0.0
            }
        }
    }

    /// The values that are taken for gaps.
    pub(crate) fn stand_ins(&self) -> Vec<f64> {
        match self {
            Self::Continuous(law) => {
                law.piles.iter().flatten().filter(|pile| pile.is_stand_in).map(|pile| pile.value).collect()
            }
            Self::Graded(law) => law.stand_ins.clone(),
        }
    }

    /// Whether each end has a pile that may hold stand-ins among censored values.
    pub(crate) fn open_ends(&self) -> [bool; 2] {
        match self {
            Self::Continuous(law) => law.piles.map(|pile| pile.is_some_and(|pile| !pile.is_stand_in)),
            Self::Graded(_) => [false; 2],
        }
    }
}
