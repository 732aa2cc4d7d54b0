//! The log likelihood of a table with the rows' unknowns integrated out, and its partial derivatives.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use stickbreak_autodiff::kernels::axpy;
use stickbreak_autodiff::kernels::matrix::add_weighted_rows;

use crate::data::prepared::PreparedTable;
use crate::gibbs::normal::in_blocks;
use crate::gibbs::normal::marginal::Marginal;
use crate::gibbs::normal::rows::RowPosterior;
use crate::linalg::{Rows, add_product, column_squares, product, scale_columns};

/// Rows are N(means, designᵀ·design + diag(variances)), where the design is unknowns x columns.
pub(crate) fn log_likelihood(
    table: &PreparedTable,
    [design, means, variances]: [&[f64]; 3],
    [by_design, by_means, by_variances]: [&mut [f64]; 3],
) -> f64 {
    let design = ArrayView2::from_shape((design.len() / means.len(), means.len()), design).expect("whole rows");
    let mut total = 0.0;
    let mut add = |marginal: Marginal, ones: &[f64]| {
        total += marginal.value;
        axpy(1.0, marginal.by_design.flat(), by_design);
        axpy(1.0, &marginal.by_log_variance, by_variances);
        add_weighted_rows(ones, marginal.residuals.flat(), by_means);
    };
    let complete = &table.complete;
    if complete.count > 0 {
        let centred = complete.less(ArrayView1::from(means));
        add(Marginal::new(&centred, complete.count, design.to_owned(), variances), &complete.ones);
    }
    if table.partial.len() > 0 {
        let partial = Partial::new(design, means, variances);
        in_blocks(0..table.partial.len())
            .for_each(|rows| add(partial.marginal(table, rows.clone()), &vec![1.0; rows.len()]));
    }
    for ((by_mean, by_variance), variance) in by_means.iter_mut().zip(by_variances).zip(variances) {
        *by_mean /= variance.sqrt();
        *by_variance /= variance;
    }
    total
}

/// The model of the rows that have gaps.
struct Partial<'a> {
    posterior: RowPosterior,
    /// In units of each column's noise.
    design: Array2<f64>,
    means: &'a [f64],
    inverse_sds: Vec<f64>,
}

impl<'a> Partial<'a> {
    fn new(design: ArrayView2<'_, f64>, means: &'a [f64], variances: &[f64]) -> Self {
        let inverse_sds: Vec<f64> = variances.iter().map(|variance| variance.sqrt().recip()).collect();
        let posterior = RowPosterior::new(design.to_owned(), means.to_vec(), variances);
        Self { posterior, design: scale_columns(design.to_owned(), &inverse_sds), means, inverse_sds }
    }

    /// By Fisher's identity, the gradient is the mean over the unknowns' posterior of the gradient given them.
    fn marginal(&self, table: &PreparedTable, rows: std::ops::Range<usize>) -> Marginal {
        let conditional = self.posterior.given_partial(&table.partial, &table.by_row, rows.clone());
        let scores = conditional.mean();
        let fitted = product(scores.t(), self.design.view());
        let (mut present, mut residuals) = (Array2::zeros(fitted.dim()), Array2::zeros(fitted.dim()));
        for (line, row) in rows.enumerate() {
            let (fitted, present, residuals) = (fitted.line(line), present.line_mut(line), residuals.line_mut(line));
            for (column, value) in table.partial.row(row) {
                present[column] = 1.0;
                residuals[column] = (value - self.means[column]) * self.inverse_sds[column] - fitted[column];
            }
        }

        // Each column's design times the summed covariance of the unknowns of the rows that have that column.
        let mut spread = Array2::zeros(self.design.dim());
        for unknown in 0..self.design.nrows() {
            let mut unit = Array2::zeros(scores.dim());
            unit.line_mut(unknown).fill(1.0);
            let covariances = conditional.metric.colour(conditional.metric.whiten(unit));
            let sums = scale_columns(product(covariances.view(), present.view()), self.design.line(unknown));
            axpy(1.0, sums.flat(), spread.flat_mut());
        }
        let expected = (&spread * &self.design).sum_axis(Axis(0)) - present.sum_axis(Axis(0));
        let by_log_variance =
            column_squares(&residuals).into_iter().zip(expected).map(|(square, rest)| 0.5 * (square + rest)).collect();
        let mut by_design = -spread;
        add_product(&mut by_design, 1.0, scores.view(), residuals.view());
        let by_design = scale_columns(by_design, &self.inverse_sds);
        Marginal { value: conditional.log_marginal, by_design, by_log_variance, residuals }
    }
}
