//! The size of a data set, and of the sample of it that is set by for checks.

use serde::{Deserialize, Serialize};

/// The size of the data as they were given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataShape {
    /// The number of images, if the data are a stack.
    pub images: Option<usize>,
    /// The rows of the table, or of each image.
    pub rows: usize,
    /// The columns of the table, or of each image.
    pub columns: usize,
    /// The cells that have no value.
    pub missing: usize,
}

/// How many rows of this width to set by for the check.
pub(crate) fn rows_to_check(columns: usize) -> usize {
    (30_000 / columns.max(1)).clamp(32, 1024)
}

/// How many images of a stack of counts. No row of theirs has to be told from the others, so large ones can be few.
pub(crate) fn images_to_check(pixels: usize) -> usize {
    rows_to_check(pixels).min((130_000 / pixels.max(1)).max(8))
}
