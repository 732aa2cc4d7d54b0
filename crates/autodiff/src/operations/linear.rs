//! Matrix products, the Cholesky factor and triangular solves.

use crate::kernels::matrix::{self, Factor};
use crate::kernels::{self, inline, vectorized};
use crate::{Backward, Operand, Operation, Shape, Var};

struct InnerProduct;

impl Operation<2> for InnerProduct {
    fn forward(&mut self, [left, right]: [&[f64]; 2], output: &mut [f64], _: &mut [f64]) {
        output[0] = kernels::dot(left, right);
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        for input in 0..2 {
            if let Some(adjoint) = pass.adjoints.of(input) {
                kernels::axpy(pass.output_adjoint[0], pass.inputs[1 - input], adjoint);
            }
        }
    }
}

/// The product of a matrix, the first input, and a vector on either side of it.
struct MatrixVector {
    vector_first: bool,
}

fn add_product(vector_first: bool, matrix: &[f64], vector: &[f64], output: &mut [f64]) {
    if vector_first {
        matrix::add_weighted_rows(vector, matrix, output);
    } else {
        matrix::add_row_products(matrix, vector, output);
    }
}

impl Operation<2> for MatrixVector {
    fn forward(&mut self, [matrix, vector]: [&[f64]; 2], output: &mut [f64], _: &mut [f64]) {
        output.fill(0.0);
        add_product(self.vector_first, matrix, vector, output);
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        let ([matrix, vector], weights) = (pass.inputs, pass.output_adjoint);
        if let Some(adjoint) = pass.adjoints.of(1) {
            add_product(!self.vector_first, matrix, weights, adjoint);
        }
        if let Some(adjoint) = pass.adjoints.of(0) {
            let (by_row, by_column) = if self.vector_first { (vector, weights) } else { (weights, vector) };
            vectorized(
                #[inline(always)]
                || {
                    for (row, &scale) in adjoint.chunks_exact_mut(by_column.len().max(1)).zip(by_row) {
                        inline::axpy(scale, by_column, row);
                    }
                },
            );
        }
    }
}

struct MatrixProduct {
    rows: usize,
    depth: usize,
    columns: usize,
}

impl MatrixProduct {
    fn factors<'a>(&self, [left, right]: [&'a [f64]; 2]) -> (Factor<'a>, Factor<'a>) {
        (Factor::new(left, self.rows, self.depth), Factor::new(right, self.depth, self.columns))
    }
}

impl Operation<2> for MatrixProduct {
    fn forward(&mut self, inputs: [&[f64]; 2], output: &mut [f64], _: &mut [f64]) {
        let (left, right) = self.factors(inputs);
        output.fill(0.0);
        matrix::add_matrix_product(1.0, left, right, output);
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        let (left, right) = self.factors(pass.inputs);
        let weights = Factor::new(pass.output_adjoint, self.rows, self.columns);
        if let Some(adjoint) = pass.adjoints.of(0) {
            matrix::add_matrix_product(1.0, weights, right.transpose(), adjoint);
        }
        if let Some(adjoint) = pass.adjoints.of(1) {
            matrix::add_matrix_product(1.0, left.transpose(), weights, adjoint);
        }
    }
}

struct Cholesky {
    size: usize,
}

impl Operation<1> for Cholesky {
    fn scratch_len(&self) -> usize {
        self.size * self.size
    }

    fn forward(&mut self, [input]: [&[f64]; 1], output: &mut [f64], _: &mut [f64]) {
        matrix::cholesky(input, self.size, output);
    }

    fn backward(&mut self, mut pass: Backward<'_, 1>) {
        let Some(adjoint) = pass.adjoints.of(0) else { return };
        for row in 0..self.size {
            let lower = row * self.size..=row * self.size + row;
            pass.scratch[lower.clone()].copy_from_slice(&pass.output_adjoint[lower]);
        }
        matrix::cholesky_adjoint(pass.output, self.size, pass.scratch);
        kernels::axpy(1.0, pass.scratch, adjoint);
    }
}

struct TriangularSolve {
    size: usize,
    len: usize,
    transposed: bool,
}

fn solve(transposed: bool, factor: &[f64], size: usize, sides: &[f64], solution: &mut [f64]) {
    solution.copy_from_slice(sides);
    if transposed {
        matrix::solve_lower_transposed(factor, size, solution);
    } else {
        matrix::solve_lower(factor, size, solution);
    }
}

impl Operation<2> for TriangularSolve {
    fn scratch_len(&self) -> usize {
        self.len
    }

    fn forward(&mut self, [factor, sides]: [&[f64]; 2], output: &mut [f64], _: &mut [f64]) {
        solve(self.transposed, factor, self.size, sides, output);
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        solve(!self.transposed, pass.inputs[0], self.size, pass.output_adjoint, pass.scratch);
        let by_sides = &*pass.scratch;
        if let Some(adjoint) = pass.adjoints.of(1) {
            kernels::axpy(1.0, by_sides, adjoint);
        }
        if let Some(adjoint) = pass.adjoints.of(0) {
            let (left, right) = if self.transposed { (pass.output, by_sides) } else { (by_sides, pass.output) };
            matrix::subtract_lower_product(left, right, self.size, adjoint);
        }
    }
}

impl Var<'_> {
    /// The matrix product, where a vector is a row on the left and a column on the right. Two vectors give a scalar.
    pub fn dot(self, other: impl Operand) -> Self {
        self.product(other.to_var(self.tape()))
    }

    fn product(self, other: Self) -> Self {
        match (self.shape(), other.shape()) {
            (Shape::Vector(left), Shape::Vector(right)) if left == right => {
                self.tape().apply(InnerProduct, [self, other], Shape::Scalar)
            }
            (Shape::Matrix(rows, depth), Shape::Vector(length)) if depth == length => {
                self.times_vector(other, false, rows)
            }
            (Shape::Vector(length), Shape::Matrix(depth, columns)) if depth == length => {
                other.times_vector(self, true, columns)
            }
            (Shape::Matrix(rows, depth), Shape::Matrix(other_depth, columns)) if depth == other_depth => {
                self.tape().apply(MatrixProduct { rows, depth, columns }, [self, other], (rows, columns))
            }
            _ => self.mismatch("the matrix product", other),
        }
    }

    fn times_vector(self, vector: Self, vector_first: bool, length: usize) -> Self {
        let (rows, columns) = self.shape().rows_and_columns();
        // The kernels run along rows, so tall data are turned once, at no cost to any replay.
        if self.is_constant() && !vector.is_constant() && rows > columns {
            return self.transpose().times_vector(vector, !vector_first, length);
        }
        self.tape().apply(MatrixVector { vector_first }, [self, vector], length)
    }

    /// The lower-triangular `L` with `L Lᵀ` equal to this matrix, of which only the lower triangle is read.
    ///
    /// If the matrix is not positive definite, the factor holds NaN.
    pub fn cholesky(self) -> Self {
        let (size, _) = self.shape().rows_and_columns();
        if self.shape() != Shape::Matrix(size, size) {
            return self.wrong_shape("cholesky", "a square matrix");
        }
        let factor = self.tape().apply(Cholesky { size }, [self], self.shape());
        factor.require_that("cholesky", "each pivot", "positive (the matrix must be positive definite)", |values| {
            values.iter().step_by(size + 1).position(|pivot| pivot.is_nan()).map(|row| (Some(row), f64::NAN))
        });
        factor
    }

    /// `L⁻¹ · sides`, for a vector or matrix `sides`, where `L` is the lower triangle of this matrix.
    pub fn solve_lower(self, sides: impl Operand) -> Self {
        self.solve(sides.to_var(self.tape()), false)
    }

    /// `L⁻ᵀ · sides`, for a vector or matrix `sides`, where `L` is the lower triangle of this matrix.
    pub fn solve_lower_transposed(self, sides: impl Operand) -> Self {
        self.solve(sides.to_var(self.tape()), true)
    }

    fn solve(self, sides: Self, transposed: bool) -> Self {
        match sides.shape() {
            Shape::Vector(size) | Shape::Matrix(size, _) if self.shape() == Shape::Matrix(size, size) => {
                self.tape().apply(TriangularSolve { size, len: sides.len(), transposed }, [self, sides], sides.shape())
            }
            _ => self.mismatch("a triangular solve", sides),
        }
    }
}
