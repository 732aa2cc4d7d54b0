//! A matrix in single precision, laid out so that its products with vectors of either side stream through it.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};
use ndarray::{Array2, ArrayView2, ArrayViewMut1, Axis, azip};
use rayon::prelude::*;
use stickbreak_autodiff::kernels::axpy;

use crate::linalg::{Real, Rows};
use crate::parallel::{CELLS_IN_CACHE, in_pieces, piece_count};

const LANES: usize = 16;
const VECTORS: usize = 4;
/// The long lines that are summed together in registers.
const TILE: usize = VECTORS * LANES;

/// Aligned, since a load across two cache lines counts twice.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Strip([[f32; LANES]; VECTORS]);

impl Strip {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, vector: usize) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0[vector])
    }
}

/// Copies short lines x long lines into the strips of consecutive tiles.
fn assign<'a, T: Real>(tiles: impl Iterator<Item = &'a mut [Strip]>, values: ArrayView2<'_, T>) {
    for (tile, values) in tiles.zip(values.axis_chunks_iter(Axis(1), TILE)) {
        for (strip, values) in tile.iter_mut().zip(values.rows()) {
            let cells = ArrayViewMut1::from(&mut strip.0.as_flattened_mut()[..values.len()]);
            azip!((cell in cells, value in values) *cell = value.wide() as f32);
        }
    }
}

/// One value for each cell. A *long* line is one of the side that has more of them.
pub(crate) struct Plane {
    long: usize,
    /// Tiles of long lines x short lines, padded with zeros.
    strips: Array2<Strip>,
}

impl Plane {
    pub(crate) fn zeros(short: usize, long: usize) -> Self {
        Self { long, strips: Array2::default((long.div_ceil(TILE), short)) }
    }

    pub(crate) fn len(&self) -> usize {
        self.strips.len() * TILE
    }

    /// From a function that gives the cells of some long lines, as short lines x those.
    pub(crate) fn from_blocks(short: usize, long: usize, block: impl Fn(Range<usize>) -> Array2<f64> + Sync) -> Self {
        let (mut plane, tiles) = (Self::zeros(short, long), CELLS_IN_CACHE.div_ceil(short * TILE));
        let fill = |(index, strips): (usize, &mut [Strip])| {
            let lines = index * tiles * TILE..long.min((index + 1) * tiles * TILE);
            assign(strips.chunks_mut(short), block(lines).view());
        };
        match piece_count(long, short * long) {
            1 => plane.strips.flat_mut().chunks_mut(tiles * short).enumerate().for_each(fill),
            _ => plane.strips.flat_mut().par_chunks_mut(tiles * short).enumerate().for_each(fill),
        }
        plane
    }

    /// Sets the cells of the short lines from `first` on, which are the rows of `values`.
    pub(crate) fn assign<T: Real>(&mut self, first: usize, values: ArrayView2<'_, T>) {
        let short = self.strips.ncols();
        assign(self.strips.flat_mut().chunks_mut(short).map(|tile| &mut tile[first..]), values);
    }

    /// For each long line, or each short one, the sum of its cells times a vector over the other side.
    pub(crate) fn along(&self, long: bool, vector: &[f64]) -> Vec<f64> {
        let pieces = in_pieces(self.long, self.len(), |lines| {
            let tiles = lines.start.div_ceil(TILE)..lines.end.div_ceil(TILE);
            dispatch!(Level::new(), simd => match long {
                true => self.along_long(simd, tiles, vector),
                false => self.along_short(simd, tiles, vector),
            })
        });
        let join = |mut earlier: Vec<f64>, later: Vec<f64>| {
            if long {
                earlier.extend(later)
            } else {
                axpy(1.0, &later, &mut earlier)
            }
            earlier
        };
        pieces.into_iter().reduce(join).unwrap_or_default()
    }

    #[inline(always)]
    fn along_long<S: Simd>(&self, simd: S, tiles: Range<usize>, vector: &[f64]) -> Vec<f64> {
        let factors: Vec<f32> = vector.iter().map(|&value| value as f32).collect();
        let mut totals = vec![0.0; tiles.len() * TILE];
        for (tile, totals) in tiles.clone().zip(totals.as_chunks_mut::<TILE>().0) {
            let mut sums = [f32x16::splat(simd, 0.0); VECTORS];
            for (strip, &factor) in self.strips.line(tile).iter().zip(&factors) {
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum = strip.load(simd, vector).mul_add(f32x16::splat(simd, factor), *sum);
                }
            }
            let mut narrow = Strip::default();
            for (sum, narrow) in sums.into_iter().zip(&mut narrow.0) {
                sum.store_slice(narrow);
            }
            totals.iter_mut().zip(narrow.0.as_flattened()).for_each(|(total, sum)| *total = sum.wide());
        }
        totals.truncate(self.long - tiles.start * TILE);
        totals
    }

    #[inline(always)]
    fn along_short<S: Simd>(&self, simd: S, tiles: Range<usize>, vector: &[f64]) -> Vec<f64> {
        let mut sums = vec![f32x16::splat(simd, 0.0); self.strips.ncols()];
        // Last tiles first: after the other product they are the ones still in cache.
        for (tile, values) in vector.chunks(TILE).enumerate().take(tiles.end).skip(tiles.start).rev() {
            let mut factors = Strip::default();
            factors.0.as_flattened_mut().iter_mut().zip(values).for_each(|(factor, &value)| *factor = value as f32);
            for (strip, sum) in self.strips.line(tile).iter().zip(&mut sums) {
                for vector in 0..VECTORS {
                    *sum = strip.load(simd, vector).mul_add(factors.load(simd, vector), *sum);
                }
            }
        }
        let mut totals = Vec::with_capacity(sums.len());
        for sum in sums {
            let (low, high) = sum.split();
            let (low, high) = (low + high).split();
            let quarter = low + high;
            totals.push(((quarter[0] + quarter[2]) + (quarter[1] + quarter[3])).wide());
        }
        totals
    }
}
