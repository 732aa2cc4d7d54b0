//! The one check that every cell passes, whatever file it came from.

use rayon::prelude::*;

use super::options::{ReadOptions, Values};

/// Turns the user's numeric markers into NaN, and finds cells that the model cannot take.
pub(crate) struct CellCheck {
    values: Values,
    markers: Vec<f64>,
}

/// The first cell that failed.
pub(crate) struct BadCell {
    pub(crate) offset: usize,
    pub(crate) problem: String,
}

impl CellCheck {
    pub(crate) fn new(options: &ReadOptions) -> Self {
        let numbers = options.missing.iter().filter_map(|marker| marker.trim().parse::<f64>().ok());
        // A file of 32-bit floats holds the marker rounded.
        let markers = numbers.flat_map(|marker| [marker, f64::from(marker as f32)]).collect();
        Self { values: options.values, markers }
    }

    pub(crate) fn is_missing(&self, cell: f64) -> bool {
        cell.is_nan() || self.markers.contains(&cell)
    }

    /// Returns the number of missing cells.
    pub(crate) fn apply(&self, cells: &mut [f64]) -> Result<usize, BadCell> {
        let tallies = cells.par_chunks_mut(1 << 16).map(|cells| self.tally(cells));
        let (missing, accepted) = tallies.reduce(|| (0, 0), |left, right| (left.0 + right.0, left.1 + right.1));
        if missing + accepted < cells.len()
            && let Some(offset) = cells.iter().position(|&cell| !cell.is_nan() && !self.accepts(cell))
        {
            return Err(BadCell { offset, problem: problem(cells[offset]) });
        }
        Ok(missing)
    }

    /// How many cells are missing, and how many are acceptable. The loops have no branches, so they vectorise.
    fn tally(&self, cells: &mut [f64]) -> (usize, usize) {
        for &marker in &self.markers {
            cells.iter_mut().for_each(|cell| *cell = if *cell == marker { f64::NAN } else { *cell });
        }
        let accepted = match self.values {
            Values::Real => cells.iter().filter(|cell| cell.is_finite()).count(),
            Values::Counts => cells.iter().filter(|&&cell| is_count(cell)).count(),
        };
        let missing = if accepted == cells.len() { 0 } else { cells.iter().filter(|cell| cell.is_nan()).count() };
        (missing, accepted)
    }

    fn accepts(&self, cell: f64) -> bool {
        match self.values {
            Values::Real => cell.is_finite(),
            Values::Counts => is_count(cell),
        }
    }
}

/// Whether this is a whole number from 0.
pub(crate) fn is_count(cell: f64) -> bool {
    // From here up every float is whole, so adding it rounds; `trunc` would be a call per cell on plain x86-64.
    const WHOLE_FROM: f64 = (1_u64 << 52) as f64;
    (0.0..f64::INFINITY).contains(&cell) & ((cell >= WHOLE_FROM) | ((cell + WHOLE_FROM) - WHOLE_FROM == cell))
}

fn problem(cell: f64) -> String {
    if cell.is_infinite() {
        format!("{cell} is not a finite number. To treat it as a gap, give --missing={cell}")
    } else {
        format!("{cell} is not a count (a whole number from 0). For real values, use `stickbreak pca`")
    }
}
