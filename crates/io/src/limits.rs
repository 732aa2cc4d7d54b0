//! Sizes past which input is refused before memory is spent on it.

use std::path::Path;

use crate::error::{Error, Result};

/// Features in a table.
pub const MAX_COLUMNS: usize = 1_000_000;
/// Pixels in one image: 4096 x 4096.
pub const MAX_PIXELS: usize = 1 << 24;
/// Cells held in memory at once, at 8 bytes each. Streamed input has no limit on its rows.
pub const MAX_CELLS: usize = 250_000_000;
/// Lines of a long table.
pub const MAX_LONG_LINES: usize = 100_000_000;
/// Bytes in one line of a text table.
pub const MAX_LINE_BYTES: usize = 64 << 20;

pub(crate) fn check_columns(path: &Path, columns: usize) -> Result<()> {
    if columns > MAX_COLUMNS {
        return Err(Error::too_large(path, format!("{columns} columns are over the limit of {MAX_COLUMNS}")));
    }
    Ok(())
}

pub(crate) fn check_pixels(path: &Path, [height, width]: [usize; 2]) -> Result<()> {
    if height.saturating_mul(width) > MAX_PIXELS {
        let problem = format!("an image of {height} x {width} is over the limit of {MAX_PIXELS} pixels");
        return Err(Error::too_large(path, problem));
    }
    Ok(())
}

pub(crate) fn check_cells(path: &Path, rows: usize, columns: usize) -> Result<()> {
    if rows.saturating_mul(columns) > MAX_CELLS {
        let problem = format!("{rows} x {columns} cells must be held in memory, and the limit is {MAX_CELLS} cells");
        return Err(Error::too_large(path, problem));
    }
    Ok(())
}

/// Makes room for `additional` items, with an error where a plain `Vec` would abort the process.
pub(crate) fn reserve<T>(path: &Path, items: &mut Vec<T>, additional: usize) -> Result<()> {
    items.try_reserve(additional).map_err(|_| {
        let megabytes = (items.len().saturating_add(additional)).saturating_mul(size_of::<T>()) >> 20;
        Error::too_large(
            path,
            format!("holding it needs {megabytes} MB, which is over the limit on this process's memory"),
        )
    })
}
