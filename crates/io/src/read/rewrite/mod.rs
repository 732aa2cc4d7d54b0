//! Writing a table again with some cells filled, and everything else as it was.
//!
//! A [`Rewriter`] makes its own pass over the table, beside the pass that finds the values. Text is patched in place
//! (`text::patch`), and everything else goes through record batches.

mod batches;
mod fill;
mod flat;
mod metadata;

use ndarray::ArrayView2;

pub(super) use self::batches::{BatchRewriter, Stored};
use super::options::ReadOptions;
use crate::error::Result;
use crate::texts::Texts;
use crate::write::Output;

pub(crate) struct Plan<'a> {
    pub(super) out: &'a Output,
    pub(super) options: &'a ReadOptions,
    /// The fields that may be filled, in order.
    pub(super) fields: Vec<usize>,
    /// Whether [`Rewriter::add_lines`] will be called.
    pub(super) adds_lines: bool,
}

pub(crate) trait Rewriter {
    /// Copies the next rows. `fills` has a column for each number in the plan's fields, and is NaN where a cell stays.
    fn write(&mut self, fills: ArrayView2<'_, f64>) -> Result<()>;

    /// After the last row, adds rows with these cells in the key fields and these values in the plan's one field.
    fn add_lines(&mut self, keys: &[(usize, Texts)], values: ArrayView2<'_, f64>) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}
