//! What every way of following rows of real values through the posterior draws shares.

use ndarray::{Array2, ArrayView2};

use crate::family::latent::ColumnCells;
use crate::family::outliers::Contamination;
use crate::gibbs::normal::block::RowLaw;
use crate::linalg::{Rows, column_squares, scale_columns};
use crate::numeric::gamma;
use crate::predict::family::Unknowns;
use crate::row_rng::{RowRng, RowStreams, fingerprint};

/// Is shown each column's cells, with their shares of outliers and the row of each.
pub(crate) type Watch<'a> = &'a mut dyn FnMut(usize, ColumnCells<'_>, Contamination, &[u32]);

/// Some rows on their way through the draws.
pub(crate) trait Follower {
    /// Redraws all that the rows leave unknown.
    fn step(&mut self, law: &RowLaw, watch: Watch<'_>) -> Unknowns<'_>;
}

/// A row's stream comes from its values, and not from its place.
pub(crate) fn streams_of(values: &Array2<f64>, seed: u64) -> RowStreams {
    let cells = |row: usize| values.line(row).iter().copied().enumerate().filter(|cell| !cell.1.is_nan());
    RowStreams::new(seed, (0..values.nrows()).map(|row| fingerprint(cells(row))))
}

/// Draws the unknowns of rows that have these numbers of values, squared distances and latent `cells`.
///
/// What multiplies each row's noise is drawn from its residuals alone. Its weight also answers to its scores, and so
/// understates the noise of a row that is noisy and no more.
pub(crate) fn draw_unknowns<'a>(
    law: &RowLaw,
    [counts, squares]: [&[f64]; 2],
    [mean, deviations]: [Array2<f64>; 2],
    cells: ArrayView2<'a, f64>,
    streams: &mut RowStreams,
) -> Unknowns<'a> {
    let (shape, size) = (law.row_shape().unwrap_or(f64::MAX), mean.nrows() as f64);
    let (explained, spare) = (column_squares(&mean), column_squares(&deviations));
    let scale = |(row, rng): (usize, &mut RowRng)| {
        let freedom = (counts[row] - (size - spare[row]).max(0.0)).max(0.0);
        ((shape + 0.5 * (squares[row] - explained[row]).max(0.0)) / gamma(shape + 0.5 * freedom, rng).max(1e-12)).sqrt()
    };
    let scales: Vec<f64> = streams.rngs.iter_mut().enumerate().map(scale).collect();
    let draw = scale_columns(deviations, &scales) + &mean;
    Unknowns { draw, mean: Some(mean), scales: Some(scales), cells: Some(cells) }
}
