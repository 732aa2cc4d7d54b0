//! The data less the signal, and the sums over them that a sweep needs.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis, s};
use stickbreak_autodiff::kernels::{axpy, vectorized};

use crate::data::sparse_rows::SparseRows;
use crate::gibbs::plane::Plane;
use crate::gibbs::quadratic::{Entry, Quadratic};
use crate::linalg::{LineMajor, Rows, add_product, column_squares, product, row_major, scale_columns};
use crate::parallel::{CELLS_IN_CACHE, in_pieces, split};
use crate::signal::factors::{Factors, Side};

/// The last of the stored rows, which have gaps.
#[derive(Clone, Copy)]
pub(crate) enum Partial<'a> {
    None,
    /// With NaN in the gaps.
    Dense(&'a Array2<f64>),
    Sparse(&'a SparseRows),
}

/// Those of the dense rows are worked out a block at a time, as they are needed, and never held whole.
pub(crate) struct Residuals<'a> {
    complete: &'a Array2<f64>,
    partial: Partial<'a>,
    long: Side,
    /// The vectors of all the stored rows but sparse ones, and the columns' vectors times their weights.
    rows: ArrayView2<'a, f64>,
    columns: Array2<f64>,
    /// Laid out like the values of the sparse rows.
    sparse: Vec<f64>,
}

impl<'a> Residuals<'a> {
    /// `complete` holds the first of the stored rows. Any between them and the partial ones are zero.
    pub(crate) fn new(complete: &'a Array2<f64>, partial: Partial<'a>, factors: &'a Factors) -> Self {
        let (all, columns) = (&factors.vectors[Side::Rows], factors.weighted(Side::Columns, 0..factors.len()));
        let sparse_count = if let Partial::Sparse(sparse) = partial { sparse.len() } else { 0 };
        let ((rows, sparse_rows), mut sparse) = (all.view().split_at(Axis(1), all.ncols() - sparse_count), Vec::new());
        if let Partial::Sparse(cells) = partial {
            let (rows, columns) = (LineMajor::new(sparse_rows), LineMajor::new(columns.view()));
            sparse.reserve(cells.len_of_cells());
            for_each_cell(
                cells,
                &cells.values,
                #[inline(always)]
                |row, column, value| sparse.push(value - rows.dot(row, &columns, column)),
            );
        }
        Self { complete, partial, long: factors.long_side(), rows, columns, sparse }
    }

    /// The numbers of short and of long lines in the dense rows.
    fn lines(&self) -> [usize; 2] {
        short_first(self.long, self.rows.ncols(), self.columns.ncols())
    }

    /// The rows and the columns that some long lines cover.
    fn ranges(&self, lines: Range<usize>) -> [Range<usize>; 2] {
        if self.long == Side::Rows { [lines, 0..self.columns.ncols()] } else { [0..self.rows.ncols(), lines] }
    }

    /// The data of some long lines, as rows x columns with NaN in the gaps.
    fn values(&self, lines: Range<usize>) -> Array2<f64> {
        let [rows, columns] = self.ranges(lines);
        let with_gaps = if let Partial::Dense(values) = self.partial { Some(values) } else { None };
        let first_with_gaps = self.rows.ncols() - with_gaps.map_or(0, |values| values.nrows());
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        for row in rows.clone() {
            match with_gaps.zip(row.checked_sub(first_with_gaps)) {
                Some((with_gaps, row)) => values.extend_from_slice(&with_gaps.line(row)[columns.clone()]),
                None if row < self.complete.nrows() => {
                    values.extend_from_slice(&self.complete.line(row)[columns.clone()])
                }
                None => values.resize(values.len() + columns.len(), 0.0),
            }
        }
        Array2::from_shape_vec((rows.len(), columns.len()), values).expect("whole rows")
    }

    /// Their residuals, with 0 in the gaps.
    fn block(&self, lines: Range<usize>) -> Array2<f64> {
        let ([rows, columns], mut block) = (self.ranges(lines.clone()), self.values(lines));
        let (rows, columns) =
            (row_major(self.rows.slice(s![.., rows])), row_major(self.columns.slice(s![.., columns])));
        add_product(&mut block, -1.0, rows.t(), columns.view());
        if let Partial::Dense(_) = self.partial {
            block.mapv_inplace(|residual| if residual.is_nan() { 0.0 } else { residual });
        }
        block
    }

    /// Each column's sum of squares, and its product with each of some vectors over the stored rows.
    pub(crate) fn sums(&self, vectors: ArrayView2<'_, f64>) -> (Vec<f64>, Array2<f64>) {
        let [short, long] = self.lines();
        let pieces = in_pieces(long, short * long, |lines| {
            let [_, own] = self.ranges(lines.clone());
            let (mut squares, mut pull) = (vec![0.0; own.len()], Array2::zeros((vectors.nrows(), own.len())));
            for lines in split(lines.clone(), lines.len().div_ceil((CELLS_IN_CACHE / short.max(1)).max(64))) {
                let ([rows, columns], block) = (self.ranges(lines.clone()), self.block(lines));
                let columns = columns.start - own.start..columns.end - own.start;
                axpy(1.0, &column_squares(&block), &mut squares[columns.clone()]);
                let mut pull = pull.slice_mut(s![.., columns]);
                pull += &product(vectors.slice(s![.., rows]), block.view());
            }
            (own, squares, pull)
        });
        let (mut squares, mut pull) =
            (vec![0.0; self.columns.ncols()], Array2::zeros((vectors.nrows(), self.columns.ncols())));
        for (columns, own_squares, own_pull) in pieces {
            axpy(1.0, &own_squares, &mut squares[columns.clone()]);
            pull.slice_mut(s![.., columns]).scaled_add(1.0, &own_pull);
        }
        let Partial::Sparse(sparse) = self.partial else { return (squares, pull) };
        let rows = LineMajor::new(vectors.slice(s![.., self.rows.ncols()..]));
        let mut rest = LineMajor::zeros(vectors.nrows(), sparse.width);
        for_each_cell(
            sparse,
            &self.sparse,
            #[inline(always)]
            |row, column, residual| {
                squares[column] += residual * residual;
                rest.add(column, residual, &rows, row);
            },
        );
        (squares, pull + rest.to_array(sparse.width))
    }

    pub(crate) fn quadratic(&self, precisions: Vec<f64>) -> Quadratic {
        let ([short, long], dense_rows) = (self.lines(), self.rows.ncols());
        let weighted = |block, lines| scale_columns(block, &precisions[self.ranges(lines)[1].clone()]);
        let plane = |block: &(dyn Fn(Range<usize>) -> Array2<f64> + Sync)| {
            Plane::from_blocks(short, long, |lines| {
                let block = weighted(block(lines.clone()), lines);
                if self.long == Side::Rows { block.reversed_axes() } else { block }
            })
        };
        let slopes = || plane(&|lines| self.block(lines));
        match self.partial {
            Partial::None => Quadratic::Separable {
                slopes: slopes(),
                curvatures: short_first(self.long, vec![1.0; dense_rows], precisions),
            },
            Partial::Dense(_) => {
                let present = |lines| self.values(lines).mapv_into(|value| if value.is_nan() { 0.0 } else { 1.0 });
                Quadratic::Dense { slopes: slopes(), curvatures: plane(&present) }
            }
            Partial::Sparse(sparse) => {
                let entry = |row: usize, column: usize, residual: f64| Entry {
                    lines: short_first(self.long, row as u32, column as u32),
                    slope: (residual * precisions[column]) as f32,
                    curvature: precisions[column] as f32,
                };
                let mut entries = Vec::with_capacity(short * long + self.sparse.len());
                entries.extend(
                    self.block(0..long).indexed_iter().map(|((row, column), &residual)| entry(row, column, residual)),
                );
                for_each_cell(sparse, &self.sparse, |row, column, residual| {
                    entries.push(entry(dense_rows + row, column, residual))
                });
                Quadratic::Sparse { lines: short_first(self.long, dense_rows + sparse.len(), sparse.width), entries }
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
