//! Dense linear algebra on ndarray types. Only this module sees faer.

mod batched;
mod metric;
mod real;

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView2, Axis};
use stickbreak_autodiff::kernels::{inline, vectorized};

pub(crate) use batched::{BatchedCholesky, LineMajor, Square};
pub(crate) use metric::Metric;
pub(crate) use real::Real;

/// Row access to the row-major arrays that this crate allocates.
pub(crate) trait Rows<T> {
    fn line(&self, index: usize) -> &[T];
    fn line_mut(&mut self, index: usize) -> &mut [T];
    fn flat(&self) -> &[T];
    fn flat_mut(&mut self) -> &mut [T];
}

impl<T> Rows<T> for Array2<T> {
    #[inline(always)]
    fn line(&self, index: usize) -> &[T] {
        &self.flat()[index * self.ncols()..][..self.ncols()]
    }

    #[inline(always)]
    fn line_mut(&mut self, index: usize) -> &mut [T] {
        let width = self.ncols();
        &mut self.flat_mut()[index * width..][..width]
    }

    #[inline(always)]
    fn flat(&self) -> &[T] {
        self.as_slice().expect("working arrays are row-major")
    }

    #[inline(always)]
    fn flat_mut(&mut self) -> &mut [T] {
        self.as_slice_mut().expect("working arrays are row-major")
    }
}

/// A row-major copy, whatever the layout of the view.
pub(crate) fn row_major(matrix: ArrayView2<'_, f64>) -> Array2<f64> {
    let mut copy = Array2::zeros(matrix.dim());
    copy.assign(&matrix);
    copy
}

/// The transpose of a row-major matrix, converted. It goes by strips, so that each cache line is visited once.
pub(crate) fn transposed<T: Real, U: Real>(matrix: ArrayView2<'_, T>, convert: impl Fn(T) -> U) -> Array2<U> {
    const STRIP: usize = 8;
    let ((rows, columns), values) = (matrix.dim(), matrix.to_slice().expect("working arrays are row-major"));
    let mut result = Array2::zeros((columns, rows));
    let targets = result.flat_mut();
    for first in (0..rows - rows % STRIP).step_by(STRIP) {
        let strip: [&[T]; STRIP] = std::array::from_fn(|row| &values[(first + row) * columns..][..columns]);
        for (column, target) in (0..columns).zip(targets.chunks_exact_mut(rows)) {
            target[first..first + STRIP].copy_from_slice(&strip.map(|row| convert(row[column])));
        }
    }
    for row in rows - rows % STRIP..rows {
        (0..columns).for_each(|column| targets[column * rows + row] = convert(values[row * columns + column]));
    }
    result
}

/// Some of the columns.
pub(crate) fn gather_columns(matrix: ArrayView2<'_, f64>, columns: &[usize]) -> Array2<f64> {
    let mut values = Vec::with_capacity(matrix.nrows() * columns.len());
    for row in matrix.rows() {
        values.extend(columns.iter().map(|&column| row[column]));
    }
    Array2::from_shape_vec((matrix.nrows(), columns.len()), values).expect("whole rows")
}

/// Combines each entry with that of another matrix.
#[inline(always)]
pub(crate) fn combine(mut matrix: Array2<f64>, other: &Array2<f64>, with: impl Fn(f64, f64) -> f64) -> Array2<f64> {
    vectorized(
        #[inline(always)]
        || matrix.flat_mut().iter_mut().zip(other.flat()).for_each(|(own, &other)| *own = with(*own, other)),
    );
    matrix
}

fn with_view<T: Real, R>(matrix: ArrayView2<'_, T>, body: impl FnOnce(MatRef<'_, T>) -> R) -> R {
    let (rows, columns) = matrix.dim();
    if let Some(values) = matrix.reversed_axes().to_slice().filter(|_| !matrix.is_standard_layout()) {
        return body(MatRef::from_column_major_slice(values, rows, columns));
    }
    let standard = matrix.as_standard_layout();
    body(MatRef::from_row_major_slice(standard.as_slice().expect("just made standard"), rows, columns))
}

fn view_mut(matrix: &mut Array2<f64>) -> MatMut<'_, f64> {
    let (rows, columns) = matrix.dim();
    MatMut::from_row_major_slice_mut(matrix.flat_mut(), rows, columns)
}

/// Halves a large product for any idle threads, by its size alone, so that its rounding does not depend on them.
fn multiply_in_halves<T: Real>(target: MatMut<'_, T>, how: Accum, [left, right]: [MatRef<'_, T>; 2], factor: T) {
    const MOST_AT_ONCE: usize = 1 << 25;
    const FEWEST_LINES: usize = 96;
    let (rows, columns) = (target.nrows(), target.ncols());
    let half = (rows.max(columns) / 2).next_multiple_of(8);
    if rows * columns * left.ncols() <= MOST_AT_ONCE || half < FEWEST_LINES {
        return T::multiply(target, how, [left, right], factor);
    }
    let ((first, second), of_first, of_second) = if rows >= columns {
        let (upper, lower) = left.split_at_row(half);
        (target.split_at_row_mut(half), [upper, right], [lower, right])
    } else {
        let (earlier, later) = right.split_at_col(half);
        (target.split_at_col_mut(half), [left, earlier], [left, later])
    };
    rayon::join(
        || multiply_in_halves(first, how, of_first, factor),
        || multiply_in_halves(second, how, of_second, factor),
    );
}

fn multiply<T: Real>(target: &mut [T], how: Accum, factor: T, left: ArrayView2<'_, T>, right: ArrayView2<'_, T>) {
    let target = MatMut::from_row_major_slice_mut(target, left.nrows(), right.ncols());
    with_view(left, |left| with_view(right, |right| multiply_in_halves(target, how, [left, right], factor)));
}

/// Adds `factor` times the product of two matrices to `sum`.
pub(crate) fn add_product<T: Real>(sum: &mut Array2<T>, factor: T, left: ArrayView2<'_, T>, right: ArrayView2<'_, T>) {
    if !sum.is_empty() && !left.is_empty() {
        multiply(sum.flat_mut(), Accum::Add, factor, left, right);
    }
}

/// Writes the product of two matrices that are not empty, row by row.
pub(crate) fn product_into<T: Real>(target: &mut [T], left: ArrayView2<'_, T>, right: ArrayView2<'_, T>) {
    multiply(target, Accum::Replace, T::one(), left, right);
}

pub(crate) fn product<T: Real>(left: ArrayView2<'_, T>, right: ArrayView2<'_, T>) -> Array2<T> {
    let mut result = Array2::zeros((left.nrows(), right.ncols()));
    if !result.is_empty() && !left.is_empty() {
        product_into(result.flat_mut(), left, right);
    }
    result
}

/// The inner products of the rows.
pub(crate) fn gram(rows: ArrayView2<'_, f64>) -> Array2<f64> {
    /// Below this size, filling one triangle costs more than it saves.
    const TRIANGULAR_FROM: usize = 32;
    let size = rows.nrows();
    if size < TRIANGULAR_FROM || rows.is_empty() {
        return product(rows, rows.t());
    }
    let mut result = Array2::zeros((size, size));
    with_view(rows, |rows| {
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        let target = view_mut(&mut result);
        triangular::matmul(target, lower, Accum::Replace, rows, full, rows.transpose(), full, 1.0, Par::Seq);
    });
    let values = result.flat_mut();
    for row in 1..size {
        for column in 0..row {
            values[column * size + row] = values[row * size + column];
        }
    }
    result
}

/// Multiplies each column by its factor.
pub(crate) fn scale_columns(mut matrix: Array2<f64>, factors: &[f64]) -> Array2<f64> {
    vectorized(
        #[inline(always)]
        || {
            for row in matrix.flat_mut().chunks_exact_mut(factors.len().max(1)) {
                row.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
            }
        },
    );
    matrix
}

/// Adds each column of `matrix`, times its factor, to that of `sum`.
pub(crate) fn add_scaled_columns(sum: &mut Array2<f64>, matrix: &Array2<f64>, factors: &[f64]) {
    vectorized(
        #[inline(always)]
        || {
            for row in 0..matrix.nrows() {
                inline::add_product(matrix.line(row), factors, sum.line_mut(row));
            }
        },
    );
}

/// Multiplies each row by its factor.
pub(crate) fn scale_rows(mut matrix: Array2<f64>, factors: impl IntoIterator<Item = f64>) -> Array2<f64> {
    for (row, factor) in (0..matrix.nrows()).zip(factors) {
        matrix.line_mut(row).iter_mut().for_each(|value| *value *= factor);
    }
    matrix
}

/// The inner product of each column with that of another matrix.
pub(crate) fn column_products(matrix: &Array2<f64>, other: &Array2<f64>) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.ncols()];
    vectorized(
        #[inline(always)]
        || {
            for row in 0..matrix.nrows() {
                inline::add_product(matrix.line(row), other.line(row), &mut sums);
            }
        },
    );
    sums
}

/// The sum of squares down each column.
pub(crate) fn column_squares(matrix: &Array2<f64>) -> Vec<f64> {
    column_products(matrix, matrix)
}

pub(crate) fn squared_norm(values: &[f64]) -> f64 {
    vectorized(
        #[inline(always)]
        || inline::dot(values, values),
    )
}

/// The upper triangular U with UᵀU equal to the matrix, if that is positive definite.
pub(crate) fn cholesky(mut matrix: Array2<f64>) -> Option<Array2<f64>> {
    let size = matrix.nrows();
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default()));
    let lower = view_mut(&mut matrix).transpose_mut();
    cholesky_in_place(lower, Default::default(), Par::Seq, MemStack::new(&mut scratch), Default::default()).ok()?;
    (0..size).for_each(|row| matrix.line_mut(row)[..row].fill(0.0));
    Some(matrix)
}

/// The upper triangular T with TTᵀ equal to the inverse of the matrix; NaN if that is not positive definite.
pub(crate) fn inverse_root(matrix: Array2<f64>) -> Array2<f64> {
    let shape = matrix.dim();
    cholesky(matrix).map_or_else(|| Array2::from_elem(shape, f64::NAN), |upper| invert_upper(&upper))
}

/// The inverse of an upper triangular matrix.
pub(crate) fn invert_upper(upper: &Array2<f64>) -> Array2<f64> {
    let mut inverse = Array2::zeros(upper.dim());
    with_view(upper.view(), |upper| {
        invert_lower_triangular(view_mut(&mut inverse).transpose_mut(), upper.transpose(), Par::Seq);
    });
    inverse
}

/// The eigenvalues of a positive semi-definite matrix, largest first, and its eigenvectors as rows.
#[derive(Clone)]
pub(crate) struct Eigen {
    pub(crate) values: Vec<f64>,
    pub(crate) vectors: Array2<f64>,
}

fn decompose(matrix: ArrayView2<'_, f64>, wanted: ComputeEigenvectors) -> Eigen {
    let size = matrix.nrows();
    let with_vectors = wanted == ComputeEigenvectors::Yes;
    let mut values = vec![0.0; size];
    let mut vectors = Array2::zeros((if with_vectors { size } else { 0 }, size));
    let largest = matrix.diag().fold(0.0, |largest: f64, value| largest.max(*value));
    if largest < f64::MIN_POSITIVE {
        vectors.diag_mut().fill(1.0);
        return Eigen { values, vectors };
    }
    // Negated, so that the ascending order of the solver puts the largest first.
    let scaled = matrix.mapv(|value| -value / largest);
    let mut scratch = MemBuffer::new(self_adjoint_evd_scratch::<f64>(size, wanted, Par::Seq, Default::default()));
    let solved = scaled.iter().all(|value| value.is_finite())
        && with_view(scaled.view(), |scaled| {
            let target = with_vectors.then(|| view_mut(&mut vectors).transpose_mut());
            let (values, stack) = (DiagMut::from_slice_mut(&mut values), MemStack::new(&mut scratch));
            self_adjoint_evd(scaled.transpose(), values, target, Par::Seq, stack, Default::default()).is_ok()
        });
    values.iter_mut().for_each(|value| *value = if solved { (-*value * largest).max(0.0) } else { f64::NAN });
    Eigen { values, vectors }
}

pub(crate) fn eigen(matrix: ArrayView2<'_, f64>) -> Eigen {
    decompose(matrix, ComputeEigenvectors::Yes)
}

/// The singular values, largest first. Those under 1e-7 of the largest are rounding error.
pub(crate) fn singular_values(matrix: ArrayView2<'_, f64>) -> Vec<f64> {
    let inner = gram(if matrix.nrows() <= matrix.ncols() { matrix } else { matrix.t() });
    decompose(inner.view(), ComputeEigenvectors::No).values.into_iter().map(f64::sqrt).collect()
}

/// The right singular vectors as rows, each times its singular value, largest first.
pub(crate) fn principal_axes(matrix: ArrayView2<'_, f64>) -> Array2<f64> {
    product(eigen(gram(matrix).view()).vectors.view(), matrix)
}

/// A square F with FᵀF equal to a positive semi-definite matrix, accurate whatever the units of its columns.
pub(crate) fn root(matrix: &Array2<f64>) -> Array2<f64> {
    cholesky(matrix.clone()).unwrap_or_else(|| {
        let units: Vec<f64> = matrix.diag().iter().map(|value| value.sqrt()).collect();
        let inverses: Vec<f64> = units.iter().map(|&unit| if unit > 0.0 { 1.0 / unit } else { 0.0 }).collect();
        let balanced = scale_rows(scale_columns(matrix.clone(), &inverses), inverses.iter().copied());
        let Eigen { values, vectors } = eigen(balanced.view());
        scale_columns(scale_rows(vectors, values.into_iter().map(f64::sqrt)), &units)
    })
}

/// Rows that span the same space and are orthonormal. Directions of no length become zero.
pub(crate) fn orthonormal(rows: ArrayView2<'_, f64>) -> Array2<f64> {
    let Eigen { values, vectors } = eigen(gram(rows).view());
    let floor = values.first().map_or(0.0, |largest| largest * 1e-14);
    let inverses = values.iter().map(|&value| if value > floor { value.sqrt().recip() } else { 0.0 });
    product(scale_rows(vectors, inverses).view(), rows)
}

/// The inverse of a positive semi-definite matrix, on the directions in which it is not zero.
pub(crate) fn pseudo_inverse(matrix: ArrayView2<'_, f64>) -> Array2<f64> {
    let Eigen { values, vectors } = eigen(matrix);
    let inverses = values.iter().map(|&value| if value > 1e-9 * values[0] { value.recip() } else { 0.0 });
    product(vectors.t(), scale_rows(vectors.clone(), inverses).view())
}

/// The matrix with the mean of each row taken off it, and those means.
pub(crate) fn centre_rows(matrix: Array2<f64>) -> (Array2<f64>, Vec<f64>) {
    let means = matrix.sum_axis(Axis(1)) / matrix.ncols() as f64;
    (matrix - means.view().insert_axis(Axis(1)), means.to_vec())
}
