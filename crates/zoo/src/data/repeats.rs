//! Finding columns that repeat an earlier one, perhaps in other units.

use rayon::prelude::*;
use stickbreak_samplers::chain_rng;

use crate::data::sparse_rows::SparseRows;
use crate::numeric::normal;

/// Two columns are one when they leave less than this share of each other's variance unexplained.
const UNEXPLAINED: f64 = 1e-11;
/// Columns with different gaps can only be compared pair by pair, which is done up to this many columns x cells.
const MOST_PAIRWISE_WORK: usize = 50_000_000;
const FEWEST_SHARED_ROWS: usize = 8;

/// `column` is `intercept + slope * original`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Repeat {
    pub(crate) column: usize,
    pub(crate) original: usize,
    pub(crate) intercept: f64,
    pub(crate) slope: f64,
}

/// Each column as a row.
struct ByColumn(SparseRows);

impl ByColumn {
    fn repeat(&self, original: usize, column: usize) -> Option<Repeat> {
        let mut sums = [0.0; 5];
        let mut add = |x: f64, y: f64| {
            sums.iter_mut().zip([x, y, x * x, x * y, y * y]).for_each(|(sum, term)| *sum += term);
        };
        let (mut shared, mut others) = (0, self.0.row(column).peekable());
        for (row, x) in self.0.row(original) {
            while others.next_if(|other| other.0 < row).is_some() {}
            if let Some((_, y)) = others.next_if(|other| other.0 == row) {
                add(x, y);
                shared += 1;
            }
        }
        let count = shared as f64;
        let [x, y, xx, xy, yy] = sums.map(|sum| sum / count);
        let (xx, xy, yy) = (xx - x * x, xy - x * y, yy - y * y);
        // A few shared rows of two sparse columns can agree by chance.
        let own = self.0.columns.get(column).len();
        let same =
            shared >= FEWEST_SHARED_ROWS.max(own / 3) && xx.min(yy) > 0.1 && xy * xy > (1.0 - UNEXPLAINED) * xx * yy;
        same.then(|| Repeat { column, original, intercept: y - x * xy / xx, slope: xy / xx })
    }

    /// For each column, the earlier ones that have the same inner product with a random vector, but for sign.
    fn lookalikes(&self) -> Vec<Vec<usize>> {
        let rng = &mut chain_rng(0, 0);
        let probe: Vec<f64> = (0..self.0.width).map(|_| normal(rng)).collect();
        let scale = (self.0.width as f64).sqrt();
        let print = |column: usize| {
            (self.0.row(column).map(|(row, value)| value * probe[row]).sum::<f64>().abs() / scale, column)
        };
        let mut prints: Vec<(f64, usize)> = (0..self.0.len()).map(print).collect();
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
pub(crate) fn find(rows: &SparseRows) -> Vec<Repeat> {
    let (columns, values) = (ByColumn(rows.transposed()), rows.len_of_cells());
    let pairwise = values < rows.len() * rows.width && rows.width * values <= MOST_PAIRWISE_WORK;
    let lookalikes = (!pairwise).then(|| columns.lookalikes());
    let first = |column: usize| match &lookalikes {
        Some(lookalikes) => lookalikes[column].iter().find_map(|&original| columns.repeat(original, column)),
        None => (0..column).find_map(|original| columns.repeat(original, column)),
    };
    let found: Vec<Option<Repeat>> = (0..rows.width).into_par_iter().map(first).collect();
    found.iter().flatten().filter(|repeat| found[repeat.original].is_none()).copied().collect()
}
