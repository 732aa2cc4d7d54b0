//! A random stream for each row, so that a row's draws do not depend on the rows that come with it.

use std::convert::Infallible;
use std::ops::Range;

/// SplitMix64 (Steele, Lea and Flood 2014). A loop over many of them runs in vector lanes.
#[derive(Clone, Copy)]
pub(crate) struct RowRng(u64);

/// Scrambles the bits of a number, one to one.
#[inline(always)]
pub(crate) fn scramble(bits: u64) -> u64 {
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// A number that all but identifies some cells, each given as its column and its value.
pub(crate) fn fingerprint(cells: impl Iterator<Item = (usize, f64)>) -> u64 {
    let term = |(column, value): (usize, f64)| scramble((value + 0.0).to_bits() ^ scramble(column as u64 + 1));
    cells.map(term).fold(0, u64::wrapping_add)
}

impl RowRng {
    pub(crate) fn new(seed: u64, row: u64) -> Self {
        Self(scramble(scramble(seed) ^ row))
    }

    #[inline(always)]
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        scramble(self.0)
    }

    /// A uniform draw that is neither 0 nor 1.
    #[inline(always)]
    pub(crate) fn uniform(&mut self) -> f64 {
        f64::from_bits(1f64.to_bits() | (self.bits() >> 12)) - (1.0 - 0.5 * f64::EPSILON)
    }

    /// The same in single precision.
    #[inline(always)]
    pub(crate) fn single_uniform(&mut self) -> f32 {
        f32::from_bits(1f32.to_bits() | (self.bits() >> 41) as u32) - (1.0 - 0.5 * f32::EPSILON)
    }
}

impl rand::TryRng for RowRng {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.bits() >> 32) as u32)
    }

    #[inline(always)]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.bits())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.fill_with(|| self.bits() as u8);
        Ok(())
    }
}

/// The streams of some rows.
pub(crate) struct RowStreams {
    pub(crate) rngs: Vec<RowRng>,
    /// For each row a uniform draw, which serves any number of rare events: each divides it by its chance of not
    /// happening, and happens if that takes it to 1.
    pub(crate) levels: Vec<f64>,
}

impl RowStreams {
    pub(crate) fn new(seed: u64, rows: impl Iterator<Item = u64>) -> Self {
        let mut rngs: Vec<RowRng> = rows.map(|row| RowRng::new(seed, row)).collect();
        Self { levels: rngs.iter_mut().map(RowRng::uniform).collect(), rngs }
    }

    pub(crate) fn consecutive(seed: u64, rows: Range<usize>) -> Self {
        Self::new(seed, rows.map(|row| row as u64))
    }
}
