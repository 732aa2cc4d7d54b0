//! The log likelihood of a table with the rows' unknowns integrated out, and its partial derivatives.

use ndarray::{Array2, ArrayView2, Axis, s};
use stickbreak_autodiff::kernels::axpy;

use crate::data::scatter::Complete;
use crate::data::sparse_rows::{Shorter, SparseRows};
use crate::gibbs::normal::latents::WorkingRows;
use crate::gibbs::normal::marginal::Marginal;
use crate::gibbs::normal::rows::RowPosterior;
use crate::gibbs::normal::{Gaussian, in_blocks};
use crate::linalg::{Rows, add_product, column_squares, gather_columns, product, row_major, scale_columns};

/// A table's complete rows, reduced if they are many, and those that have gaps.
pub(crate) struct ObservedRows {
    complete: Complete,
    pub(crate) partial: SparseRows,
    lists: Shorter,
    /// The known vectors of the rows that have gaps.
    known: Array2<f64>,
}

impl ObservedRows {
    pub(crate) fn new(Gaussian { table, working, .. }: &Gaussian) -> Self {
        let (codes, mut partial) = (&*table.codes, SparseRows::new(table.columns()));
        if let (WorkingRows::Dense(rows), false) = (&**working, table.has_gaps()) {
            return Self {
                complete: rows.clone(),
                lists: partial.shorter_lists(),
                partial,
                known: Array2::default((0, 0)),
            };
        }
        let (whole, gapped): (Vec<usize>, Vec<usize>) =
            (0..codes.len()).partition(|&row| codes.columns.get(row).len() == codes.width);
        gapped.iter().for_each(|&row| partial.push(codes.row(row)));
        let lines = ndarray::concatenate![
            Axis(0),
            gather_columns(table.known.view(), &whole),
            codes.dense(whole.iter().copied()).t()
        ];
        let complete = Complete::from_lines(row_major(lines.view()), table.known.nrows());
        Self { complete, lists: partial.shorter_lists(), partial, known: gather_columns(table.known.view(), &gapped) }
    }
}

/// Rows are N(offsetsᵀ·known, designᵀ·design + diag(variances)), where the design is unknowns x columns.
pub(crate) fn log_likelihood(
    table: &ObservedRows,
    [design, offsets, variances]: [&[f64]; 3],
    [by_design, by_offsets, by_variances]: [&mut [f64]; 3],
) -> f64 {
    let (complete, columns, mut total) = (&table.complete, variances.len(), 0.0);
    let design = ArrayView2::from_shape((design.len() / columns, columns), design).expect("whole rows");
    let offsets =
        ArrayView2::from_shape((complete.known.nrows(), columns), offsets).expect("a row for each known vector");
    let inverse_sds: Vec<f64> = variances.iter().map(|variance| variance.sqrt().recip()).collect();
    let mut add = |marginal: Marginal, known: ArrayView2<'_, f64>| {
        total += marginal.value;
        axpy(1.0, marginal.by_design.flat(), by_design);
        axpy(1.0, &marginal.by_log_variance, by_variances);
        axpy(1.0, scale_columns(product(known, marginal.residuals.view()), &inverse_sds).flat(), by_offsets);
    };
    if complete.count > 0 {
        add(
            Marginal::new(&complete.less(offsets), complete.count, design.to_owned(), variances),
            complete.known.view(),
        );
    }
    if table.partial.len() > 0 {
        let partial = Partial(RowPosterior::new(design.to_owned(), offsets.to_owned(), variances));
        in_blocks(0..table.partial.len())
            .for_each(|rows| add(partial.marginal(table, rows.clone()), table.known.slice(s![.., rows])));
    }
    by_variances.iter_mut().zip(variances).for_each(|(by_variance, variance)| *by_variance /= variance);
    total
}

/// The model of the rows that have gaps.
struct Partial(RowPosterior);

impl Partial {
    /// By Fisher's identity, the gradient is the mean over the unknowns' posterior of the gradient given them.
    fn marginal(&self, table: &ObservedRows, rows: std::ops::Range<usize>) -> Marginal {
        let conditional = self.0.given_partial(&table.partial, &table.known, &table.lists, rows.clone());
        let scores = conditional.mean();
        let means = product(table.known.slice(s![.., rows.clone()]).t(), self.0.offsets.view());
        let fitted = product(scores.t(), self.0.design.view());
        let (mut present, mut residuals) = (Array2::zeros(fitted.dim()), Array2::zeros(fitted.dim()));
        for (line, row) in rows.enumerate() {
            let (fitted, present, residuals) = (fitted.line(line), present.line_mut(line), residuals.line_mut(line));
            for (column, value) in table.partial.row(row) {
                present[column] = 1.0;
                residuals[column] = (value - means[[line, column]]) * self.0.inverse_sds[column] - fitted[column];
            }
        }

        // Each column's design times the summed covariance of the unknowns of the rows that have that column.
        let mut spread = Array2::zeros(self.0.design.dim());
        for unknown in 0..self.0.design.nrows() {
            let mut unit = Array2::zeros(scores.dim());
            unit.line_mut(unknown).fill(1.0);
            let covariances = conditional.metric.colour(conditional.metric.whiten(unit));
            let sums = scale_columns(product(covariances.view(), present.view()), self.0.design.line(unknown));
            axpy(1.0, sums.flat(), spread.flat_mut());
        }
        let expected = (&spread * &self.0.design).sum_axis(Axis(0)) - present.sum_axis(Axis(0));
        let by_log_variance =
            column_squares(&residuals).into_iter().zip(expected).map(|(square, rest)| 0.5 * (square + rest)).collect();
        let mut by_design = -spread;
        add_product(&mut by_design, 1.0, scores.view(), residuals.view());
        let by_design = scale_columns(by_design, &self.0.inverse_sds);
        Marginal { value: conditional.log_marginal, by_design, by_log_variance, residuals }
    }
}
