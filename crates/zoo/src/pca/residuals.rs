//! The data less the signal, and the sums over them that a sweep needs.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use stickbreak_autodiff::kernels::vectorized;

use super::sparse::SparseRows;
use crate::gibbs::{Entry, Factors, Plane, Side, Surface};
use crate::linalg::{LineMajor, Rows, add_product, column_squares, product, scale_columns};

/// The last of the stored rows, which have gaps.
#[derive(Clone, Copy)]
pub(super) enum Partial<'a> {
    None,
    /// With NaN in the gaps.
    Dense(&'a Array2<f64>),
    Sparse(&'a SparseRows),
}

pub(super) struct Residuals<'a> {
    partial: Partial<'a>,
    /// Those of all the stored rows but sparse ones, with 0 in the gaps.
    dense: Array2<f64>,
    /// Laid out like the values of the sparse rows.
    sparse: Vec<f64>,
}

impl<'a> Residuals<'a> {
    /// `complete` holds the first of the stored rows. Any between them and the partial ones are zero.
    pub(super) fn new(complete: &Array2<f64>, partial: Partial<'a>, factors: &Factors) -> Self {
        let (rows, columns) = (&factors.vectors[Side::Rows], factors.weighted(Side::Columns, 0..factors.len()));
        let sparse_count = if let Partial::Sparse(sparse) = partial { sparse.len() } else { 0 };
        let (dense_rows, sparse_rows) = rows.view().split_at(Axis(1), rows.ncols() - sparse_count);
        let with_gaps = if let Partial::Dense(values) = partial { values.flat() } else { &[] };
        let shape = (dense_rows.ncols(), columns.ncols());
        let mut values = Vec::with_capacity(shape.0 * shape.1);
        values.extend_from_slice(complete.flat());
        values.resize(shape.0 * shape.1 - with_gaps.len(), 0.0);
        values.extend_from_slice(with_gaps);
        let mut dense = Array2::from_shape_vec(shape, values).expect("whole rows");
        add_product(&mut dense, -1.0, dense_rows.t(), columns.view());
        let cells = dense.flat_mut()[shape.0 * shape.1 - with_gaps.len()..].iter_mut().zip(with_gaps);
        cells.for_each(|(residual, value)| *residual = if value.is_nan() { 0.0 } else { *residual });

        let mut residuals = Self { partial, dense, sparse: Vec::new() };
        if let Partial::Sparse(sparse) = partial {
            let (rows, columns) = (LineMajor::new(sparse_rows), LineMajor::new(columns.view()));
            residuals.sparse.reserve(sparse.len_of_cells());
            for_each_cell(
                sparse,
                &sparse.values,
                #[inline(always)]
                |row, column, value| residuals.sparse.push(value - rows.dot(row, &columns, column)),
            );
        }
        residuals
    }

    /// Each column's sum of squares.
    pub(super) fn squares(&self) -> Vec<f64> {
        let mut squares = column_squares(&self.dense);
        if let Partial::Sparse(sparse) = self.partial {
            for_each_cell(sparse, &self.sparse, |_, column, residual| squares[column] += residual * residual);
        }
        squares
    }

    /// The product of each of some vectors over the stored rows with each column.
    pub(super) fn pull(&self, vectors: ArrayView2<'_, f64>) -> Array2<f64> {
        let (dense_part, sparse_part) = vectors.split_at(Axis(1), self.dense.nrows());
        let pull = product(dense_part, self.dense.view());
        let Partial::Sparse(sparse) = self.partial else { return pull };
        let (rows, mut rest) = (LineMajor::new(sparse_part), LineMajor::zeros(vectors.nrows(), sparse.width));
        for_each_cell(
            sparse,
            &self.sparse,
            #[inline(always)]
            |row, column, residual| rest.add(column, residual, &rows, row),
        );
        pull + rest.to_array(sparse.width)
    }

    pub(super) fn into_surface(self, precisions: Vec<f64>, long: Side) -> Surface {
        let slopes = scale_columns(self.dense, &precisions);
        let plane = |values: &Array2<f64>| {
            let values = if long == Side::Rows { values.t() } else { values.view() };
            let mut plane = Plane::zeros(values.nrows(), values.ncols());
            plane.assign(0, values);
            plane
        };
        match self.partial {
            Partial::None => {
                let curvatures = short_first(long, vec![1.0; slopes.nrows()], precisions);
                Surface::Separable { slopes: plane(&slopes), curvatures }
            }
            Partial::Dense(values) => {
                let mut curvatures = Array2::zeros(slopes.dim()) + ArrayView1::from(&precisions);
                let mut partial = curvatures.slice_mut(s![slopes.nrows() - values.nrows().., ..]);
                partial.zip_mut_with(values, |curvature, value| {
                    *curvature = if value.is_nan() { 0.0 } else { *curvature }
                });
                Surface::Dense { slopes: plane(&slopes), curvatures: plane(&curvatures) }
            }
            Partial::Sparse(sparse) => {
                let entry = |row: usize, column: usize, slope: f64| Entry {
                    lines: short_first(long, row as u32, column as u32),
                    slope: slope as f32,
                    curvature: precisions[column] as f32,
                };
                let mut entries = Vec::with_capacity(slopes.len() + self.sparse.len());
                entries.extend(slopes.indexed_iter().map(|((row, column), &slope)| entry(row, column, slope)));
                for_each_cell(sparse, &self.sparse, |row, column, residual| {
                    entries.push(entry(slopes.nrows() + row, column, residual * precisions[column]));
                });
                Surface::Sparse { lines: short_first(long, slopes.nrows() + sparse.len(), sparse.width), entries }
            }
        }
    }
}

fn short_first<T>(long: Side, of_rows: T, of_columns: T) -> [T; 2] {
    if long == Side::Rows { [of_columns, of_rows] } else { [of_rows, of_columns] }
}

/// Calls `visit` with the row, the column and the entry of `values` of each cell.
#[inline(always)]
fn for_each_cell(rows: &SparseRows, values: &[f64], mut visit: impl FnMut(usize, usize, f64)) {
    vectorized(
        #[inline(always)]
        || {
            for row in 0..rows.len() {
                for (column, value) in rows.row_of(values, row) {
                    visit(row, column, value);
                }
            }
        },
    );
}
