#![doc = include_str!("../README.md")]

mod autocovariance;
mod draws;
mod energy;
mod error;
mod mixing;
mod psis;
mod ranks;
mod split;
mod summary;
mod table;

pub use draws::Draws;
pub use energy::ebfmi;
pub use error::Error;
pub use mixing::{Mixing, mcse_mean, mixing};
pub use psis::Psis;
pub use summary::{Status, Summary, quantile};
pub use table::Table;
