//! Sizes past which input is refused before memory is spent on it.

use std::io::{self, Read};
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
/// Entries of a sparse matrix that are not zero.
pub const MAX_SPARSE_ENTRIES: usize = 500_000_000;
/// Rows or columns of a sparse matrix.
pub const MAX_SPARSE_SIDE: usize = 50_000_000;
/// Cells of a sparse matrix, zeros included.
pub const MAX_SPARSE_CELLS: u64 = 100_000_000_000;
/// Cells of a workbook's sheet, without its empty rows and columns.
pub const MAX_SHEET_CELLS: usize = 50_000_000;
/// Bytes of a workbook once it is inflated.
pub const MAX_WORKBOOK_BYTES: u64 = 2000 << 20;
/// How many times its own size a compressed file may inflate to, once that is over [`FREELY_INFLATED_BYTES`].
pub const MAX_INFLATION: u64 = 250;
/// What any compressed file may inflate to.
pub const FREELY_INFLATED_BYTES: u64 = 256 << 20;

pub(crate) fn check_sparse(path: &Path, [rows, columns]: [usize; 2], entries: usize) -> Result<()> {
    let limit = if entries > MAX_SPARSE_ENTRIES {
        format!("{MAX_SPARSE_ENTRIES} entries")
    } else if rows.max(columns) > MAX_SPARSE_SIDE {
        format!("{MAX_SPARSE_SIDE} rows or columns")
    } else if rows as u64 * columns as u64 > MAX_SPARSE_CELLS {
        format!("{MAX_SPARSE_CELLS} cells")
    } else {
        return Ok(());
    };
    Err(Error::too_large(path, format!("{rows} x {columns} with {entries} entries is over the limit of {limit}")))
}

pub(crate) fn most_inflated(length: u64) -> u64 {
    length.saturating_mul(MAX_INFLATION).max(FREELY_INFLATED_BYTES)
}

fn inflates_too_far() -> String {
    let free = FREELY_INFLATED_BYTES >> 20;
    format!("it inflates past the limit of {MAX_INFLATION} times its size and {free} MB. Save it uncompressed")
}

#[cfg(any(feature = "hdf5", feature = "workbooks"))]
pub(crate) fn check_inflated(path: &Path, inflated: u64, length: u64) -> Result<()> {
    if inflated > most_inflated(length) { Err(Error::too_large(path, inflates_too_far())) } else { Ok(()) }
}

/// Reads what a compressed file inflates to, and fails at the limit.
pub(crate) struct Inflating<R> {
    inflated: R,
    left: u64,
}

impl<R> Inflating<R> {
    /// `length` is that of the compressed file.
    pub(crate) fn new(inflated: R, length: u64) -> Self {
        Self { inflated, left: most_inflated(length) }
    }
}

impl<R: Read> Read for Inflating<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged =
            |reason: io::Error| io::Error::new(reason.kind(), format!("it is cut short or damaged ({reason})"));
        let count = self.inflated.read(buffer).map_err(damaged)?;
        self.left = self.left.checked_sub(count as u64).ok_or_else(|| io::Error::other(inflates_too_far()))?;
        Ok(count)
    }
}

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
