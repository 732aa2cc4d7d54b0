//! How much the rows differ in their noise, which the model takes to be alike.

use ndarray::ArrayView2;
use stickbreak_samplers::ChainRng;

use super::columns::Columns;
use super::rows::RowPosterior;
use super::sparse::SparseRows;
use crate::linalg::Rows;
use crate::predict::RowModel;

/// Rows are taken to be alike unless the estimate is this many standard errors, and large enough to matter.
const SURPRISING_ERRORS: f64 = 4.0;
const MATERIAL: f64 = 0.02;
/// The share of a row's cells beyond which the allowance for its scores would only magnify chance.
const MOST_ABSORBED: f64 = 0.5;

/// The relative variance of the noise variances of some rows, given a posterior draw with this many dimensions.
///
/// It is the covariance of the squared residuals of two cells of one row, which heavy tails leave at 0.
pub(super) fn of_rows(
    map: &Columns,
    rows: ArrayView2<'_, f64>,
    model: &RowModel,
    dimensions: usize,
    rng: &mut ChainRng,
) -> f64 {
    let (values, mut sparse) = (map.standardise(rows), SparseRows::new(map.width()));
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
