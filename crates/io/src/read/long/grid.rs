//! The size of a long stack's images, from the positions on its lines.

use super::LongFile;
use crate::error::{Error, Result};
use crate::limits;
use crate::read::check;
use crate::table::Block;

/// The range of the image coordinates seen so far.
#[derive(Default)]
pub(super) struct Extent {
    has_zero: bool,
    largest: [usize; 2],
}

impl Extent {
    /// Takes in a block whose second and third numeric columns are the coordinates.
    pub(super) fn include(&mut self, file: &LongFile, first_line: usize, block: &Block) -> Result<()> {
        for (axis, field) in [file.keys.row, file.keys.column].into_iter().enumerate() {
            for (line, &position) in (first_line..).zip(block.values.column(axis + 1)) {
                if !check::is_count(position) {
                    let problem = format!("{position} is not a position in an image (a whole number from 0 or 1)");
                    return Err(file.error(line, field, problem));
                }
                if position > limits::MAX_PIXELS as f64 {
                    let place = file.frame.locate(line).in_column(file.name(field));
                    let limit = format!("the limit of {} pixels", limits::MAX_PIXELS);
                    let problem = format!("{}: position {position} puts the image over {limit}", place.position);
                    return Err(Error::too_large(&place.path, problem));
                }
                self.has_zero |= position == 0.0;
                self.largest[axis] = self.largest[axis].max(position as usize);
            }
        }
        Ok(())
    }

    pub(super) fn grid(&self, file: &LongFile) -> Result<Grid> {
        let fits_from_zero =
            file.options.shape.is_none_or(|[rows, columns]| self.largest[0] < rows && self.largest[1] < columns);
        let origin = usize::from(!(self.has_zero || (file.options.counts_from_zero && fits_from_zero)));
        let seen = self.largest.map(|largest| largest + 1 - origin);
        // Sparse images may never reach their edges, so a stated shape may be the larger.
        let shape = file.options.shape.map_or(seen, |stated| [stated[0].max(seen[0]), stated[1].max(seen[1])]);
        limits::check_pixels(&file.path, shape)?;
        Ok(Grid { origin, shape })
    }
}

/// How coordinates map to pixels.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    /// 0 if any coordinate is 0 or the options say so, and otherwise 1.
    pub(super) origin: usize,
    pub(super) shape: [usize; 2],
}

impl Grid {
    pub(super) fn pixels(self) -> usize {
        self.shape[0] * self.shape[1]
    }

    pub(super) fn pixel(self, row: f64, column: f64) -> Option<usize> {
        let [row, column] = [row, column].map(|position| (position as usize).wrapping_sub(self.origin));
        (row < self.shape[0] && column < self.shape[1]).then(|| row * self.shape[1] + column)
    }
}
