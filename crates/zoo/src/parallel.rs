//! Sharing one large step among whatever threads the chains leave idle.
//!
//! The pieces depend on the size of the work alone, so the results do not depend on the threads.

use std::ops::Range;
use std::sync::OnceLock;

use rand::RngExt;
use rayon::prelude::*;
use stickbreak_samplers::{ChainRng, chain_rng};

/// The cells of a block that stays in the second-level cache.
pub(crate) const CELLS_IN_CACHE: usize = 32_768;
const FEWEST_CELLS: usize = 1 << 18;
const FEWEST_LINES: usize = 64;
const MOST_PIECES: usize = 16;

/// Some lines in `count` consecutive runs of nearly one length.
pub(crate) fn split(lines: Range<usize>, count: usize) -> impl Iterator<Item = Range<usize>> {
    let end = move |piece: usize| lines.start + piece * (lines.end - lines.start) / count;
    (0..count).map(move |piece| end(piece)..end(piece + 1))
}

/// How many pieces this many lines make, which have this many cells in all.
pub(crate) fn piece_count(lines: usize, cells: usize) -> usize {
    1 << (cells / FEWEST_CELLS).min(lines / FEWEST_LINES).clamp(1, MOST_PIECES).ilog2()
}

/// The result of `work` on each piece of the lines, in order.
pub(crate) fn in_pieces<T: Send>(lines: usize, cells: usize, work: impl Fn(Range<usize>) -> T + Sync + Send) -> Vec<T> {
    match piece_count(lines, cells) {
        1 => vec![work(0..lines)],
        count => split(0..lines, count).collect::<Vec<_>>().into_par_iter().map(work).collect(),
    }
}

/// The same for work that draws random numbers.
pub(crate) fn in_random_pieces<T: Send>(
    lines: usize,
    cells: usize,
    rng: &mut ChainRng,
    work: impl Fn(Range<usize>, &mut ChainRng) -> T + Sync,
) -> Vec<T> {
    if piece_count(lines, cells) == 1 {
        return vec![work(0..lines, rng)];
    }
    let seed = rng.random();
    in_pieces(lines, cells, |lines| work(lines.clone(), &mut chain_rng(seed, lines.start)))
}

/// What the cell holds, built if need be before its lock is taken: to wait for the pool inside it could deadlock.
pub(crate) fn get_or_build<T>(cell: &OnceLock<T>, build: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let built = build();
        cell.get_or_init(|| built)
    })
}
