//! Finding columns that repeat an earlier one, perhaps in other units.

use rayon::prelude::*;
use stickbreak_samplers::chain_rng;

use crate::data::scatter::Complete;
use crate::data::sparse_rows::SparseRows;
use crate::linalg::{Rows, row_major};
use crate::numeric::normal;

/// Two columns are one when they leave less than this share of each other's variance unexplained.
const UNEXPLAINED: f64 = 1e-11;
/// Columns with different gaps can only be compared pair by pair, which is done up to this many columns x cells.
const MOST_PAIRWISE_WORK: usize = 500_000_000;
const FEWEST_SHARED_ROWS: usize = 8;

/// `column` is `intercept + slope * original`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Repeat {
    pub(crate) column: usize,
    pub(crate) original: usize,
    pub(crate) intercept: f64,
    pub(crate) slope: f64,
}

struct ByColumn<'a> {
    complete: &'a Complete,
    dense: ndarray::Array2<f64>,
    sparse: SparseRows,
}

impl ByColumn<'_> {
    fn repeat(&self, original: usize, column: usize) -> Option<Repeat> {
        let mut sums = [0.0; 5];
        let mut add = |one: f64, x: f64, y: f64| {
            sums.iter_mut().zip([one * x, one * y, x * x, x * y, y * y]).for_each(|(sum, term)| *sum += term);
        };
        let rows = self.complete.ones.iter().zip(self.dense.line(original)).zip(self.dense.line(column));
        rows.for_each(|((&one, &x), &y)| add(one, x, y));
        let (mut shared, mut others) = (self.complete.count, self.sparse.row(column).peekable());
        for (row, x) in self.sparse.row(original) {
            while others.next_if(|other| other.0 < row).is_some() {}
            if let Some((_, y)) = others.next_if(|other| other.0 == row) {
                add(1.0, x, y);
                shared += 1;
            }
        }
        let count = shared as f64;
        let [x, y, xx, xy, yy] = sums.map(|sum| sum / count);
        let (xx, xy, yy) = (xx - x * x, xy - x * y, yy - y * y);
        // A few shared rows of two sparse columns can agree by chance.
        let own = self.complete.count + self.sparse.columns.get(column).len();
        let same =
            shared >= FEWEST_SHARED_ROWS.max(own / 3) && xx.min(yy) > 0.1 && xy * xy > (1.0 - UNEXPLAINED) * xx * yy;
        same.then(|| Repeat { column, original, intercept: y - x * xy / xx, slope: xy / xx })
    }

    /// For each column, the earlier ones that have the same inner product with a random vector, but for sign.
    fn lookalikes(&self) -> Vec<Vec<usize>> {
        let rng = &mut chain_rng(0, 0);
        let probe: Vec<f64> = (0..self.dense.ncols() + self.sparse.width).map(|_| normal(rng)).collect();
        let (dense, sparse) = probe.split_at(self.dense.ncols());
        let scale = ((self.complete.count + self.sparse.width) as f64).sqrt();
        let print = |column: usize| {
            let partial: f64 = self.sparse.row(column).map(|(row, value)| value * sparse[row]).sum();
            ((stickbreak_autodiff::kernels::dot(self.dense.line(column), dense) + partial).abs() / scale, column)
        };
        let mut prints: Vec<(f64, usize)> = (0..self.dense.nrows()).map(print).collect();
        prints.sort_by(|first, second| first.0.total_cmp(&second.0));
        let mut lookalikes = vec![Vec::new(); prints.len()];
        for run in prints.chunk_by(|first, second| second.0 - first.0 < 1e-6) {
            let mut columns: Vec<usize> = run.iter().map(|print| print.1).collect();
            columns.sort_unstable();
            for (position, &column) in columns.iter().enumerate() {
                lookalikes[column] = columns[..position.min(16)].to_vec();
            }
        }
        lookalikes
    }
}

/// The repeats among standardised columns. No original is itself a repeat.
pub(crate) fn find(complete: &Complete, partial: &SparseRows) -> Vec<Repeat> {
    let columns = ByColumn { complete, dense: row_major(complete.values.t()), sparse: partial.transposed() };
    let pairwise =
        partial.len() > 0 && partial.width * (partial.len_of_cells() + complete.values.len()) <= MOST_PAIRWISE_WORK;
    let lookalikes = (!pairwise).then(|| columns.lookalikes());
    let first = |column: usize| match &lookalikes {
        Some(lookalikes) => lookalikes[column].iter().find_map(|&original| columns.repeat(original, column)),
        None => (0..column).find_map(|original| columns.repeat(original, column)),
    };
    let found: Vec<Option<Repeat>> = (0..partial.width).into_par_iter().map(first).collect();
    found.iter().flatten().filter(|repeat| found[repeat.original].is_none()).copied().collect()
}
