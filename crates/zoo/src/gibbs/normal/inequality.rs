//! Rows that differ in their noise, which the model takes to be alike: how much they do, and how to even them out.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use stickbreak_diagnostics::median;
use stickbreak_samplers::ChainRng;

use crate::data::columns::Columns;
use crate::data::prepared::NOISE_FLOOR;
use crate::data::sparse_rows::SparseRows;
use crate::gibbs::normal::rows::RowPosterior;
use crate::linalg::{Rows, column_squares, principal_axes, scale_columns, scale_rows, squared_norm};
use crate::numeric::normals;
use crate::signal::factors::reduce;
use crate::signal::row_model::RowModel;

/// Rows are taken to be alike unless the estimate is this many standard errors, and large enough to matter.
const SURPRISING_ERRORS: f64 = 4.0;
const MATERIAL: f64 = 0.02;
/// The share of a row's cells beyond which the allowance for its scores would only magnify chance.
const MOST_ABSORBED: f64 = 0.5;

/// Rows as the model sees them. Without the floor of noise, an exact signal would seem to be unequal noise.
fn as_fitted(map: &Columns, rows: ArrayView2<'_, f64>, rng: &mut ChainRng) -> Array2<f64> {
    normals((rows.nrows(), map.width()), rng) * NOISE_FLOOR + map.standardise(rows)
}

/// The relative variance of the noise variances of some rows, given a posterior draw with this many dimensions.
///
/// It is the covariance of the squared residuals of two cells of one row, which heavy tails leave at 0.
pub(crate) fn of_rows(
    map: &Columns,
    rows: ArrayView2<'_, f64>,
    model: &RowModel,
    dimensions: usize,
    rng: &mut ChainRng,
) -> f64 {
    let (values, mut sparse) = (as_fitted(map, rows, rng), SparseRows::new(map.width()));
    (0..values.nrows()).for_each(|row| sparse.push_dense(values.line(row).iter().copied()));
    let posterior = RowPosterior::new(model.design.clone(), model.offset.clone(), &model.noise);
    let fitted = model.linear(&posterior.given_partial(&sparse, &sparse.shorter_lists(), 0..sparse.len()).draw(rng));

    let (mut squares, mut fourths, mut products, mut pairs) = (0.0, 0.0, 0.0, 0.0);
    for row in 0..sparse.len() {
        let cells =
            sparse.row(row).map(|(column, value)| (value - fitted[[row, column]]).powi(2) / model.noise[column]);
        let [count, sum, own] =
            cells.fold([0.0; 3], |[count, sum, own], cell| [count + 1.0, sum + cell, own + cell * cell]);
        (squares, fourths) = (squares + sum, fourths + own);
        (products, pairs) = (products + sum * sum - own, pairs + count * (count - 1.0));
    }
    let cells = sparse.len_of_cells() as f64;
    let unit = (squares / cells).powi(2);
    let (covariance, error) = (products / pairs / unit - 1.0, (fourths / cells / unit - 1.0) * (2.0 / pairs).sqrt());
    // Along the dimensions, a drawn score replaces the row's own noise by the model's.
    let absorbed = (dimensions as f64 * sparse.len() as f64 / cells).min(MOST_ABSORBED);
    if covariance > MATERIAL.max(SURPRISING_ERRORS * error) { covariance / (1.0 - absorbed).powi(2) } else { 0.0 }
}

/// For complete rows whose columns have these noise variances, the factors that give all rows the same noise. Their
/// mean square is 1.
///
/// A row's leverage h under a ridge of the median eigenvalue hardly notices a signal of low rank, and h / (1 − h) is
/// in proportion to its noise variance: the Dyson equalizer of Landa and Kluger.
pub(crate) fn row_factors(map: &Columns, rows: ArrayView2<'_, f64>, variances: &[f64], rng: &mut ChainRng) -> Vec<f64> {
    /// Each round centres the columns better than the last.
    const ROUNDS: usize = 3;
    /// A row that was filled with the column means has no noise at all, and must not outweigh the rest.
    const LEAST_SHARE_OF_MEDIAN: f64 = 0.125;
    let rows = scale_columns(
        as_fitted(map, rows, rng),
        &variances.iter().map(|variance| variance.sqrt().recip()).collect::<Vec<_>>(),
    );
    let mut precisions = Array1::ones(rows.nrows());
    for _ in 0..ROUNDS {
        let centred = &rows - &(precisions.dot(&rows) / precisions.sum()).insert_axis(Axis(0));
        let axes = principal_axes(reduce(scale_rows(centred, precisions.sqrt()).view()).view());
        let eigenvalues: Vec<f64> = (0..axes.nrows()).map(|axis| squared_norm(axes.line(axis))).collect();
        let ridge = median(eigenvalues.clone());
        let leverages =
            column_squares(&scale_rows(axes, eigenvalues.iter().map(|value| (value + ridge).sqrt().recip())));
        let noises: Vec<f64> =
            leverages.iter().zip(&precisions).map(|(own, precision)| own / (1.0 - own).max(1e-9) / precision).collect();
        let floor = LEAST_SHARE_OF_MEDIAN * median(noises.clone());
        precisions = noises.into_iter().map(|noise| noise.max(floor).recip()).collect();
        precisions *= rows.nrows() as f64 / precisions.sum();
    }
    precisions.sqrt().to_vec()
}
