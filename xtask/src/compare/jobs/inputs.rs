//! Simulated inputs of one rank, for the jobs that vary their shape.

use std::path::PathBuf;

use anyhow::Result;
use stickbreak_benches::tables;
use stickbreak_io::Content;

use crate::compare::bench::{Bench, write_table};

const RANK: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Complete,
    /// With this percentage of its cells hidden.
    Gaps(u8),
    SparseCounts,
    /// Images of this height.
    Images(usize),
}

/// Writes an input of this many rows or images, and of this many columns or pixels, and describes it.
pub(super) fn make_input(
    bench: &Bench,
    kind: Kind,
    shape @ (rows, columns): (usize, usize),
) -> Result<(PathBuf, String)> {
    let (content, table, remark) = match kind {
        Kind::Complete => (Content::Real, tables::real(shape, RANK), String::new()),
        Kind::Gaps(percent) => {
            let table = tables::with_gaps(tables::real(shape, RANK), f64::from(percent) / 100.0);
            (Content::Real, table, format!(", {percent}% gaps"))
        }
        Kind::SparseCounts => (Content::Integer, tables::counts(shape, RANK, tables::SPARSE), ", sparse counts".into()),
        Kind::Images(height) => {
            let stack = tables::images(rows, (height, columns / height), RANK).mapv(|count| count as u16);
            return Ok((
                bench.save_array("input", &stack)?,
                format!("{rows} images of {height} x {}", columns / height),
            ));
        }
    };
    let path = bench.scratch("input.parquet");
    write_table(&path, content, &table)?;
    Ok((path, format!("{rows} x {columns}{remark}")))
}
