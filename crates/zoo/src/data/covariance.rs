//! A table that is known only by its covariance matrix.

use ndarray::{Array1, Array2, ArrayView2, s};
use stickbreak_samplers::chain_rng;

use crate::data::scatter::Scatter;
use crate::error::Error;
use crate::linalg::{Eigen, centre_rows, eigen, gram, orthonormal, product, scale_columns, scale_rows};
use crate::numeric::normals;

const MOST_COLUMNS: usize = 10_000;
/// A published matrix is rounded, which leaves it this far from symmetric, or from positive, on the scale of
/// correlations.
const ROUNDING: f64 = 0.011;

/// Rows of mean 0 that have exactly this covariance, and the scatter matrix of all the observations. The rows are as
/// many as those, or if they are very many, enough to make a tall table.
pub(crate) fn rows_with_covariance(
    matrix: ArrayView2<'_, f64>,
    observations: usize,
) -> Result<(Array2<f64>, Scatter), Error> {
    let columns = matrix.ncols();
    let refuse =
        |problem: &str| Err(Error::Shape(format!("this is not a covariance or correlation matrix: {problem}")));
    Error::limit("the number of columns of a covariance matrix", columns, MOST_COLUMNS)?;
    if matrix.nrows() != columns || !matrix.iter().all(|value| value.is_finite()) {
        return refuse("it must be square, with a number in every cell");
    }
    if matrix.diag().iter().any(|variance| *variance <= 0.0) {
        return refuse("its diagonal must be positive");
    }
    if observations < 3 {
        return Err(Error::TooLittleData(format!("pca needs at least 3 observations, and was given {observations}")));
    }
    let sds: Vec<f64> = matrix.diag().iter().map(|variance| variance.sqrt()).collect();
    let correlations =
        Array2::from_shape_fn(matrix.dim(), |(one, other)| matrix[[one, other]] / (sds[one] * sds[other]));
    if (&correlations - &correlations.t()).iter().any(|difference| difference.abs() > ROUNDING) {
        return refuse("it is not symmetric");
    }
    // Negative eigenvalues come back as 0, which raises their sum above the trace.
    let Eigen { values, vectors } = eigen(correlations.view());
    if values.iter().sum::<f64>() > columns as f64 * (1.0 + ROUNDING) {
        return refuse("no data could have such correlations");
    }

    let rows = observations.min(4 * columns + 200);
    let rank = columns.min(rows - 1);
    let axes = scale_columns(scale_rows(vectors, values.into_iter().map(f64::sqrt)), &sds);
    let axes = axes.slice(s![..rank, ..]);
    let scores = orthonormal(centre_rows(normals((rank, rows), &mut chain_rng(0, 0))).0.view());
    let freedom = (observations - 1) as f64;
    let scatter = Scatter { count: observations, mean: Array1::zeros(columns), matrix: gram(axes.t()) * freedom };
    Ok((product(scores.t(), axes) * (freedom * rows as f64 / observations as f64).sqrt(), scatter))
}
