//! Families whose variates, or arguments, are vectors and matrices.

mod categorical;
mod dirichlet;
mod lkj;
mod normal;
mod ordered;
mod rows;

pub use categorical::Categorical;
pub use dirichlet::Dirichlet;
pub use lkj::LkjCholesky;
pub use normal::MultivariateNormal;
pub use ordered::{Graded, OrderedLogistic, OrderedProbit};
use stickbreak_autodiff::{Domain, Var};

/// How far from 1 a sum of probabilities may be, which allows for data that were rounded.
const SUM_TOLERANCE: f64 = 1e-6;

fn is_near_one(total: f64) -> bool {
    (total - 1.0).abs() <= SUM_TOLERANCE
}

pub(crate) fn is_simplex(row: &[f64]) -> bool {
    row.iter().all(|&share| share >= 0.0) && is_near_one(row.iter().sum())
}

/// Reports a vector, or a row of a matrix, that is not a set of probabilities.
pub(crate) fn require_simplex(rows: Var, operation: &'static str, argument: &'static str) {
    rows.require(operation, argument, Domain::NonNegative);
    let (_, columns) = rows.shape().rows_and_columns();
    rows.require_that(operation, argument, "shares whose sum is 1", |values| {
        let mut totals = values.chunks_exact(columns.max(1)).map(|row| row.iter().sum());
        totals.find(|&total| !is_near_one(total)).map(|total| (None, total))
    });
}
