//! The data less the signal, and the sums over them that a sweep needs.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, s};
use stickbreak_autodiff::kernels::{axpy, vectorized};

use crate::data::scatter::Complete;
use crate::data::sparse_rows::SparseRows;
use crate::gibbs::normal::latents::WorkingRows;
use crate::gibbs::plane::Plane;
use crate::gibbs::quadratic::{Entry, Quadratic};
use crate::linalg::{LineMajor, Rows, add_product, column_squares, product, row_major, scale_columns};
use crate::parallel::{CELLS_IN_CACHE, in_pieces, split};
use crate::signal::factors::{Factors, Side};

/// Those of dense rows are worked out a block at a time, as they are needed, and never held whole.
pub(crate) struct Residuals<'a> {
    working: &'a WorkingRows,
    long: Side,
    /// The vectors of the stored rows, and the columns' vectors times their weights.
    rows: &'a Array2<f64>,
    columns: Array2<f64>,
}

impl<'a> Residuals<'a> {
    pub(crate) fn new(working: &'a WorkingRows, factors: &'a Factors) -> Self {
        let columns = factors.weighted(Side::Columns, 0..factors.len());
        Self { working, long: factors.long_side(), rows: &factors.vectors[Side::Rows], columns }
    }

    /// The numbers of short and of long lines.
    fn lines(&self) -> [usize; 2] {
        short_first(self.long, self.rows.ncols(), self.columns.ncols())
    }

    /// The rows and the columns that some long lines cover.
    fn ranges(&self, lines: Range<usize>) -> [Range<usize>; 2] {
        if self.long == Side::Rows { [lines, 0..self.columns.ncols()] } else { [0..self.rows.ncols(), lines] }
    }

    /// Those of some long lines, as rows x columns. Stored rows beyond the data's are zero.
    fn block(&self, data: &Complete, lines: Range<usize>) -> Array2<f64> {
        let [rows, columns] = self.ranges(lines);
        let mut block = Array2::zeros((rows.len(), columns.len()));
        for (place, row) in (rows.start..rows.end.min(data.values.nrows())).enumerate() {
            block.line_mut(place).copy_from_slice(&data.values.line(row)[columns.clone()]);
        }
        let (rows, columns) =
            (row_major(self.rows.slice(s![.., rows])), row_major(self.columns.slice(s![.., columns])));
        add_product(&mut block, -1.0, rows.t(), columns.view());
        block
    }

    /// Calls `visit` with the row, the column and the residual of each cell of a sparse table.
    #[inline(always)]
    fn for_each_cell(&self, data: &SparseRows, mut visit: impl FnMut(usize, usize, f64)) {
        let (rows, columns) = (LineMajor::new(self.rows.view()), LineMajor::new(self.columns.view()));
        vectorized(
            #[inline(always)]
            || {
                for row in 0..data.len() {
                    for (column, value) in data.row(row) {
                        visit(row, column, value - rows.dot(row, &columns, column));
                    }
                }
            },
        );
    }

    /// Each column's sum of squares, and its product with each of some vectors over the stored rows.
    pub(crate) fn sums(&self, vectors: ArrayView2<'_, f64>) -> (Vec<f64>, Array2<f64>) {
        let ([short, long], width) = (self.lines(), self.columns.ncols());
        let mut squares = vec![0.0; width];
        let data = match self.working {
            WorkingRows::Dense(data) => data,
            WorkingRows::Sparse(data, ..) => {
                let (rows, mut pull) = (LineMajor::new(vectors), LineMajor::zeros(vectors.nrows(), width));
                self.for_each_cell(
                    data,
                    #[inline(always)]
                    |row, column, residual| {
                        squares[column] += residual * residual;
                        pull.add(column, residual, &rows, row);
                    },
                );
                return (squares, pull.to_array(width));
            }
        };
        let pieces = in_pieces(long, short * long, |lines| {
            let [_, own] = self.ranges(lines.clone());
            let (mut squares, mut pull) = (vec![0.0; own.len()], Array2::zeros((vectors.nrows(), own.len())));
            for lines in split(lines.clone(), lines.len().div_ceil((CELLS_IN_CACHE / short.max(1)).max(64))) {
                let ([rows, columns], block) = (self.ranges(lines.clone()), self.block(data, lines));
                let columns = columns.start - own.start..columns.end - own.start;
                axpy(1.0, &column_squares(&block), &mut squares[columns.clone()]);
                let mut pull = pull.slice_mut(s![.., columns]);
                pull += &product(vectors.slice(s![.., rows]), block.view());
            }
            (own, squares, pull)
        });
        let mut pull = Array2::zeros((vectors.nrows(), width));
        for (columns, own_squares, own_pull) in pieces {
            axpy(1.0, &own_squares, &mut squares[columns.clone()]);
            pull.slice_mut(s![.., columns]).scaled_add(1.0, &own_pull);
        }
        (squares, pull)
    }

    pub(crate) fn quadratic(&self, precisions: Vec<f64>) -> Quadratic {
        let [short, long] = self.lines();
        match self.working {
            WorkingRows::Dense(data) => {
                let slopes = Plane::from_blocks(short, long, |lines| {
                    let block =
                        scale_columns(self.block(data, lines.clone()), &precisions[self.ranges(lines)[1].clone()]);
                    if self.long == Side::Rows { block.reversed_axes() } else { block }
                });
                Quadratic::Separable {
                    slopes,
                    curvatures: short_first(self.long, vec![1.0; self.rows.ncols()], precisions),
                }
            }
            WorkingRows::Sparse(data, ..) => {
                let mut entries = Vec::with_capacity(data.len_of_cells());
                self.for_each_cell(
                    data,
                    #[inline(always)]
                    |row, column, residual| {
                        let (lines, curvature) =
                            (short_first(self.long, row as u32, column as u32), precisions[column]);
                        entries.push(Entry {
                            lines,
                            slope: (residual * curvature) as f32,
                            curvature: curvature as f32,
                        });
                    },
                );
                Quadratic::Sparse { lines: [short, long], entries }
            }
        }
    }
}

fn short_first<T>(long: Side, of_rows: T, of_columns: T) -> [T; 2] {
    if long == Side::Rows { [of_columns, of_rows] } else { [of_rows, of_columns] }
}
