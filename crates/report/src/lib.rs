#![doc = include_str!("../README.md")]

mod calibration;
mod context;
mod draw;
mod figure;
mod figures;
mod number;
mod page;
mod report;
mod text;

pub use calibration::{EcdfPanel, ecdf_differences};
pub use context::{Context, Labels, Misfits, StrayCell, SurprisingRow};
pub use figure::Figure;
pub use figures::main_quantities;
pub use report::Report;
