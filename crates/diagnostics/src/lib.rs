#![doc = include_str!("../README.md")]

mod autocovariance;
mod calibration;
mod compare;
mod draws;
mod energy;
mod error;
mod loo;
mod mixing;
mod psis;
mod ranks;
mod split;
mod summary;
mod table;

pub use calibration::{
    Band, Calibrated, CalibratedQuantity, Calibration, FailedFit, RankTest, Trial, Uniformity, rank, tie_negligible,
};
pub use compare::{Comparison, Ranked, compare};
pub use draws::Draws;
pub use energy::ebfmi;
pub use error::Error;
pub use loo::Loo;
pub use mixing::{Mixing, ess_squares, mcse_mean, mixing};
pub use psis::Psis;
pub use summary::{Status, Summary, median, quantile};
pub use table::Table;
