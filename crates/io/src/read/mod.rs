//! From a path to blocks of numbers.
//!
//! Text and Parquet files are [`frame::Frame`]s: named columns with no meaning yet. `wide` and `long` give a frame
//! its meaning and make it a [`source::Source`], which arrays and image folders are from the start. [`Input`]
//! checks and counts whatever a source yields.

mod check;
mod description;
mod frame;
#[cfg(feature = "images")]
mod images;
mod input;
mod long;
mod npy;
mod number;
mod open;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod roles;
mod source;
mod text;
mod transposed;
mod wide;

pub use description::Description;
pub use input::{Input, Table};
pub use long::{ReducedStack, Triplets};
pub use options::{Absent, Decimal, Dialect, LongColumns, ReadOptions, Values};
pub use source::Carry;
#[cfg(feature = "fits")]
pub(crate) use {number::NumberFormat, options::Expected};
