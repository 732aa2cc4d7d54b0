//! Tables of pairs: correlations, covariances and distances.

use ndarray::{Array2, ArrayView2};

/// A square table that is symmetric, or has only one triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Square {
    Correlations,
    Covariances,
    Distances,
    Other,
}

impl Square {
    pub(super) fn of(table: ArrayView2<'_, f64>) -> Option<Self> {
        let side = table.nrows();
        let pairs = || (0..side).flat_map(|row| (0..row).map(move |column| (row, column)));
        let is_empty = |cell: &dyn Fn(usize, usize) -> f64| pairs().all(|(row, column)| cell(row, column).is_nan());
        let is_triangle =
            is_empty(&|row, column| table[[row, column]]) != is_empty(&|row, column| table[[column, row]]);
        let is_mirrored = |(row, column): (usize, usize)| {
            let (below, above) = (table[[row, column]], table[[column, row]]);
            (below.is_nan() && above.is_nan()) || (below - above).abs() <= 1e-4 * (below.abs() + above.abs()) + 1e-12
        };
        if side < 3 || table.ncols() != side || !(is_triangle || pairs().all(is_mirrored)) {
            return None;
        }
        let whole = completed(table);
        let (diagonal, mut others) = (whole.diag(), pairs().map(|pair| (whole[pair], pair)));
        let is_bounded = |(cell, (row, column)): (f64, (usize, usize))| {
            cell.is_nan() || cell * cell <= 1.001 * diagonal[row] * diagonal[column]
        };
        Some(match diagonal.iter().all(|&cell| cell > 0.0) && others.all(is_bounded) {
            true if diagonal.iter().all(|cell| (cell - 1.0).abs() < 1e-6) => Self::Correlations,
            true => Self::Covariances,
            false if diagonal.iter().all(|&cell| cell == 0.0) => Self::Distances,
            // Mostly empty tables are symmetric by chance.
            false if pairs().filter(|&pair| whole[pair].abs() > 0.0).count() < side => return None,
            false => Self::Other,
        })
    }

    pub(super) fn describe(self) -> String {
        let kind = match self {
            Self::Correlations => "a correlation matrix",
            Self::Covariances => "a covariance matrix",
            Self::Distances => "a matrix of distances or links",
            Self::Other => "a matrix of pairs",
        };
        format!("is square and symmetric, like {kind}, so its rows may not be observations")
    }
}

/// The table with each gap taken from the other triangle. An empty diagonal is that of correlations.
pub(super) fn completed(table: ArrayView2<'_, f64>) -> Array2<f64> {
    let has_diagonal = table.diag().iter().any(|cell| !cell.is_nan());
    Array2::from_shape_fn(table.dim(), |(row, column)| match (table[[row, column]], table[[column, row]]) {
        _ if row == column && !has_diagonal => 1.0,
        (own, other) if own.is_nan() || other.is_nan() => own.max(other),
        (own, other) => own.midpoint(other),
    })
}
