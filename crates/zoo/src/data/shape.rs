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

/// Some things of a kind in words, such as "rows 3, 8 and 12 more".
pub(crate) fn list(kind: &str, names: impl ExactSizeIterator<Item = String>) -> String {
    const MOST_NAMED: usize = 8;
    let count = names.len();
    let rest = if count > MOST_NAMED { format!(" and {} more", count - MOST_NAMED) } else { String::new() };
    format!(
        "{kind}{} {}{rest}",
        if count == 1 { "" } else { "s" },
        names.take(MOST_NAMED).collect::<Vec<_>>().join(", ")
    )
}

/// Which rows of a table those are.
pub(crate) fn checked_rows(rows: usize, columns: usize) -> Vec<usize> {
    (0..rows).step_by(rows.div_ceil(rows_to_check(columns)).max(1)).collect()
}
