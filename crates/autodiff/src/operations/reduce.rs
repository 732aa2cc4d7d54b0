//! Sums of several kinds.

use crate::kernels;
use crate::{Backward, Operation, Shape, Var};

/// The sum of each row, of `columns` elements.
struct RowSums {
    columns: usize,
}

impl Operation<1> for RowSums {
    fn forward(&mut self, [input]: [&[f64]; 1], output: &mut [f64], _: &mut [f64]) {
        for (row, total) in output.iter_mut().enumerate() {
            *total = kernels::sum(&input[row * self.columns..][..self.columns]);
        }
    }

    fn backward(&mut self, mut pass: Backward<'_, 1>) {
        let Some(adjoint) = pass.adjoints.of(0) else { return };
        for (row, weight) in pass.output_adjoint.iter().enumerate() {
            adjoint[row * self.columns..][..self.columns].iter_mut().for_each(|adjoint| *adjoint += weight);
        }
    }
}

/// `ln Σ eˣ` of each row. Keeps the shifted exponentials in scratch memory, and after them each row's sum of those.
struct RowLnSumExp {
    rows: usize,
    columns: usize,
}

impl Operation<1> for RowLnSumExp {
    fn scratch_len(&self) -> usize {
        self.rows * (self.columns + 1)
    }

    fn forward(&mut self, [input]: [&[f64]; 1], output: &mut [f64], scratch: &mut [f64]) {
        let (terms, totals) = scratch.split_at_mut(input.len());
        let width = self.columns.max(1);
        output.fill(0.0);
        for ((row, terms), shift) in input.chunks_exact(width).zip(terms.chunks_exact_mut(width)).zip(&mut *output) {
            let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            *shift = if largest.is_finite() { largest } else { 0.0 };
            terms.iter_mut().zip(row).for_each(|(term, x)| *term = x - *shift);
        }
        kernels::exp_in_place(terms);
        for (row, (result, total)) in output.iter_mut().zip(totals).enumerate() {
            *total = terms[row * self.columns..][..self.columns].iter().sum();
            *result += total.ln();
        }
    }

    fn backward(&mut self, mut pass: Backward<'_, 1>) {
        let Some(adjoint) = pass.adjoints.of(0) else { return };
        let (terms, totals) = pass.scratch.split_at(adjoint.len());
        let width = self.columns.max(1);
        let rows = adjoint.chunks_exact_mut(width).zip(terms.chunks_exact(width));
        for (((adjoint, terms), &total), weight) in rows.zip(totals).zip(pass.output_adjoint) {
            let scale = if total == 0.0 { 0.0 } else { weight / total };
            adjoint.iter_mut().zip(terms).for_each(|(adjoint, term)| *adjoint += scale * term);
        }
    }
}

struct CumulativeSum;

impl Operation<1> for CumulativeSum {
    fn forward(&mut self, [input]: [&[f64]; 1], output: &mut [f64], _: &mut [f64]) {
        let mut total = 0.0;
        for (x, y) in input.iter().zip(output) {
            total += x;
            *y = total;
        }
    }

    fn backward(&mut self, mut pass: Backward<'_, 1>) {
        let mut total = 0.0;
        for (weight, adjoint) in pass.output_adjoint.iter().zip(pass.adjoints.of(0).unwrap_or_default()).rev() {
            total += weight;
            *adjoint += total;
        }
    }
}

impl Var<'_> {
    /// The sum of all the elements.
    pub fn sum(self) -> Self {
        self.reshape(self.len()).row_sums()
    }

    /// The mean of all the elements.
    pub fn mean(self) -> Self {
        self.sum() * (self.len() as f64).recip()
    }

    /// The sum of each row of a matrix, as a vector. A vector is one row, and gives a scalar.
    pub fn row_sums(self) -> Self {
        match self.shape().rows_and_columns() {
            (_, 1) => self.reshape(self.shape().one_per_row()),
            (_, columns) => self.tape().apply(RowSums { columns }, [self], self.shape().one_per_row()),
        }
    }

    /// The sum of each column of a matrix, as a vector.
    pub fn column_sums(self) -> Self {
        let Shape::Matrix(rows, _) = self.shape() else { return self.wrong_shape("column_sums", "a matrix") };
        self.tape().var(1.0).broadcast_to(rows).dot(self)
    }

    /// `ln Σ eˣ` without overflow: a scalar for a vector, and one element for each row of a matrix.
    pub fn ln_sum_exp(self) -> Self {
        let (rows, columns) = self.shape().rows_and_columns();
        self.tape().apply(RowLnSumExp { rows, columns }, [self], self.shape().one_per_row())
    }

    /// The logarithm of [`softmax`](Self::softmax).
    pub fn ln_softmax(self) -> Self {
        match self.shape() {
            Shape::Matrix(rows, _) => self - self.ln_sum_exp().reshape((rows, 1)),
            _ => self - self.ln_sum_exp(),
        }
    }

    /// The exponentials of a vector, or of each row of a matrix, scaled to sum to 1.
    pub fn softmax(self) -> Self {
        self.ln_softmax().exp()
    }

    /// The running sums of a vector.
    pub fn cumulative_sum(self) -> Self {
        let Shape::Vector(_) = self.shape() else { return self.wrong_shape("cumulative_sum", "a vector") };
        self.tape().apply(CumulativeSum, [self], self.shape())
    }
}
