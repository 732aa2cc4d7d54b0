//! From a path, or data in memory, to blocks of numbers.
//!
//! Text, workbooks, Parquet and record batches are [`frame::Frame`]s: named columns with no meaning yet. `wide` and
//! `long` give a frame its meaning and make it a [`source::Source`], which arrays, sparse matrices and images are from
//! the start. [`Input`] checks and counts whatever a source yields.

mod answers;
mod array;
mod arrow;
mod check;
mod data;
mod description;
mod frame;
mod gather;
#[cfg(feature = "images")]
mod images;
mod input;
mod lent;
mod long;
mod npy;
mod number;
mod open;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod review;
mod rewrite;
mod roles;
mod sequence;
mod source;
mod sparse;
mod square;
mod stamp;
mod sums;
mod text;
mod transposed;
mod wide;
#[cfg(feature = "workbooks")]
mod workbook;

pub use data::Data;
pub use description::Description;
pub use input::{Input, Table};
pub use lent::LentArray;
pub use long::{ReducedStack, Triplets};
pub use options::{Absent, Decimal, Dialect, LongColumns, ReadOptions, Values};
pub use source::Carry;
pub use sparse::{SparseCounts, SparseMatrix};
#[cfg(feature = "fits")]
pub(crate) use {
    number::NumberFormat,
    options::{CovariateKind, Expected},
    source::Outline,
};
