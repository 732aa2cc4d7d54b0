#![doc = include_str!("../README.md")]

mod calibration;
mod draw;
mod figure;
mod number;
mod text;

pub use calibration::{EcdfPanel, ecdf_differences};
pub use figure::Figure;
