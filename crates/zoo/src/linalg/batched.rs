//! Many small Cholesky factorisations at once, one matrix to each vector lane.
//!
//! A library call per matrix spends its time waiting on square roots and divisions; side by side, they overlap.

use ndarray::{Array2, ArrayView2};
use stickbreak_autodiff::kernels::{inline, vectorized};

use super::Rows;

const LANES: usize = 4;
type Lane = [f64; LANES];

/// `sum + sign * left * right`, lane by lane.
#[inline(always)]
fn fused(sum: Lane, sign: f64, left: Lane, right: Lane) -> Lane {
    std::array::from_fn(|lane| (sign * left[lane]).mul_add(right[lane], sum[lane]))
}

#[inline(always)]
fn times(left: Lane, right: Lane) -> Lane {
    std::array::from_fn(|lane| left[lane] * right[lane])
}

/// Where a row of a packed lower triangle starts.
#[inline(always)]
fn triangle(row: usize) -> usize {
    row * (row + 1) / 2
}

/// A components x lines matrix stored line by line, padded to whole vectors, for gathering some of its lines.
pub(crate) struct LineMajor {
    size: usize,
    width: usize,
    values: Vec<Lane>,
}

impl LineMajor {
    pub(crate) fn zeros(size: usize, lines: usize) -> Self {
        let width = size.div_ceil(LANES);
        Self { size, width, values: vec![[0.0; LANES]; width * lines] }
    }

    pub(crate) fn new(matrix: ArrayView2<'_, f64>) -> Self {
        let mut lines = Self::zeros(matrix.nrows(), matrix.ncols());
        for (line, values) in matrix.columns().into_iter().enumerate() {
            lines.line_mut(line).as_flattened_mut().iter_mut().zip(values).for_each(|(slot, value)| *slot = *value);
        }
        lines
    }

    /// Back to components x lines.
    pub(crate) fn to_array(&self, lines: usize) -> Array2<f64> {
        Array2::from_shape_fn((self.size, lines), |(component, line)| self.line(line).as_flattened()[component])
    }

    #[inline(always)]
    fn line(&self, line: usize) -> &[Lane] {
        &self.values[line * self.width..][..self.width]
    }

    #[inline(always)]
    fn line_mut(&mut self, line: usize) -> &mut [Lane] {
        &mut self.values[line * self.width..][..self.width]
    }

    /// The inner product of one of these lines with one of `other`'s.
    #[inline(always)]
    pub(crate) fn dot(&self, line: usize, other: &Self, other_line: usize) -> f64 {
        let pairs = self.line(line).iter().zip(other.line(other_line));
        let sum = pairs.fold([0.0; LANES], |sum, (left, right)| fused(sum, 1.0, *left, *right));
        (sum[0] + sum[2]) + (sum[1] + sum[3])
    }

    /// Adds `factor` times one of `other`'s lines to one of these.
    #[inline(always)]
    pub(crate) fn add(&mut self, line: usize, factor: f64, other: &Self, other_line: usize) {
        for (sum, value) in self.line_mut(line).iter_mut().zip(other.line(other_line)) {
            *sum = fused(*sum, 1.0, [factor; LANES], *value);
        }
    }
}

/// One symmetric matrix under construction. Only its lower triangle is read.
pub(crate) struct Square {
    width: usize,
    values: Vec<Lane>,
    gathered: Vec<Lane>,
}

impl Square {
    /// Lines gathered before they are multiplied: few enough to stay in the first-level cache.
    const GATHER: usize = 64;

    fn new(size: usize) -> Self {
        let width = size.div_ceil(LANES);
        let zeros = |count| vec![[0.0; LANES]; count];
        Self { width, values: zeros(width * width * LANES), gathered: zeros(width * Self::GATHER) }
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, row: usize) -> &mut [f64] {
        self.values[row * self.width..][..self.width].as_flattened_mut()
    }

    /// Adds `factor` times a matrix.
    #[inline(always)]
    pub(crate) fn add_matrix(&mut self, factor: f64, matrix: &Array2<f64>) {
        for row in 0..matrix.nrows() {
            inline::axpy(factor, &matrix.line(row)[..=row], self.row_mut(row));
        }
    }

    /// Adds `factor` times the outer products of some lines of `design`, each first multiplied by its scale.
    #[inline(always)]
    pub(crate) fn add_outer(&mut self, factor: f64, design: &LineMajor, lines: impl Iterator<Item = (usize, f64)>) {
        let mut count = 0;
        for (line, scale) in lines {
            let slots = self.gathered[count * self.width..][..self.width].iter_mut();
            slots.zip(design.line(line)).for_each(|(slot, value)| *slot = times(*value, [scale; LANES]));
            count += 1;
            if count == Self::GATHER {
                self.flush(factor, std::mem::take(&mut count));
            }
        }
        self.flush(factor, count);
    }

    #[inline(always)]
    fn flush(&mut self, factor: f64, count: usize) {
        for row in 0..self.width {
            for column in (0..row).step_by(2) {
                self.tile::<2>(factor, count, row, column);
            }
            if row % 2 == 0 {
                self.tile::<1>(factor, count, row, row);
            }
        }
    }

    /// A block of `LANES` rows by `WIDE` vectors, summed in registers.
    #[inline(always)]
    fn tile<const WIDE: usize>(&mut self, factor: f64, count: usize, row: usize, column: usize) {
        let mut sums = [[[0.0; LANES]; WIDE]; LANES];
        for line in self.gathered[..count * self.width].chunks_exact(self.width) {
            let (left, right) = (&line[row], &line[column..column + WIDE]);
            for inner in 0..LANES {
                for vector in 0..WIDE {
                    sums[inner][vector] = fused(sums[inner][vector], 1.0, [left[inner]; LANES], right[vector]);
                }
            }
        }
        for (inner, sums) in sums.into_iter().enumerate() {
            let targets = &mut self.values[(row * LANES + inner) * self.width + column..][..WIDE];
            for (target, sum) in targets.iter_mut().zip(sums) {
                *target = fused(*target, 1.0, [factor; LANES], sum);
            }
        }
    }
}

/// The Cholesky factors L of one matrix per line, with the reciprocals of their diagonals.
pub(crate) struct BatchedCholesky {
    size: usize,
    lines: usize,
    packed: Vec<Lane>,
}

impl BatchedCholesky {
    /// Factorises what `build` makes of the identity for each line. Mark it `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn new(size: usize, lines: usize, mut build: impl FnMut(usize, &mut Square)) -> Self {
        let mut packed = vec![[0.0; LANES]; triangle(size) * lines.div_ceil(LANES)];
        let mut square = Square::new(size);
        vectorized(
            #[inline(always)]
            || {
                for (batch, packed) in packed.chunks_exact_mut(triangle(size).max(1)).enumerate() {
                    for lane in 0..LANES {
                        square.values.fill([0.0; LANES]);
                        (0..size).for_each(|row| square.row_mut(row)[row] = 1.0);
                        if batch * LANES + lane < lines {
                            build(batch * LANES + lane, &mut square);
                        }
                        for row in 0..size {
                            let slots = packed[triangle(row)..][..=row].iter_mut();
                            slots.zip(square.row_mut(row)).for_each(|(slot, value)| slot[lane] = *value);
                        }
                    }
                    factorise(size, packed);
                }
            },
        );
        Self { size, lines, packed }
    }

    /// The sum over lines of ln det L.
    pub(crate) fn log_determinant(&self) -> f64 {
        let mut diagonals = Vec::with_capacity(self.size * self.lines.div_ceil(LANES));
        for packed in self.packed.chunks_exact(triangle(self.size).max(1)) {
            diagonals.extend((0..self.size).map(|row| packed[triangle(row) + row]));
        }
        -crate::numeric::sum_of_logs(diagonals.into_flattened())
    }

    /// Replaces each line's column x by L⁻¹x.
    pub(crate) fn solve_lower(&self, columns: &mut Array2<f64>) {
        self.for_each_batch(
            columns,
            #[inline(always)]
            |packed, x| {
                for row in 0..x.len() {
                    let factor = &packed[triangle(row)..][..=row];
                    let terms = factor[..row].iter().zip(&x[..row]);
                    x[row] = times(terms.fold(x[row], |sum, (l, x)| fused(sum, -1.0, *l, *x)), factor[row]);
                }
            },
        );
    }

    /// Replaces each line's column x by L⁻ᵀx.
    pub(crate) fn solve_upper(&self, columns: &mut Array2<f64>) {
        self.for_each_batch(
            columns,
            #[inline(always)]
            |packed, x| {
                for row in (0..x.len()).rev() {
                    let factor = &packed[triangle(row)..][..=row];
                    let solved = times(x[row], factor[row]);
                    x[row] = solved;
                    for (x, l) in x[..row].iter_mut().zip(factor) {
                        *x = fused(*x, -1.0, *l, solved);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn for_each_batch(&self, columns: &mut Array2<f64>, solve: impl Fn(&[Lane], &mut [Lane])) {
        let (lines, values) = (self.lines, columns.flat_mut());
        let mut x = vec![[0.0; LANES]; self.size];
        vectorized(
            #[inline(always)]
            || {
                for (batch, packed) in self.packed.chunks_exact(triangle(self.size).max(1)).enumerate() {
                    // A short last batch repeats its last line in the spare lanes.
                    let places: [usize; LANES] = std::array::from_fn(|lane| (batch * LANES + lane).min(lines - 1));
                    for (x, row) in x.iter_mut().zip(values.chunks_exact(lines)) {
                        *x = std::array::from_fn(|lane| row[places[lane]]);
                    }
                    solve(packed, &mut x);
                    for (x, row) in x.iter().zip(values.chunks_exact_mut(lines)) {
                        (0..LANES).rev().for_each(|lane| row[places[lane]] = x[lane]);
                    }
                }
            },
        );
    }
}

/// Cholesky by columns, four rows at a time so that their sums do not wait on each other.
#[inline(always)]
fn factorise(size: usize, packed: &mut [Lane]) {
    for column in 0..size {
        let (done, below) = packed.split_at_mut(triangle(column + 1));
        let (pivot_row, pivot) = done[triangle(column)..].split_at_mut(column);
        let square = pivot_row.iter().fold(pivot[0], |sum, value| fused(sum, -1.0, *value, *value));
        let inverse: Lane = std::array::from_fn(|lane| 1.0 / square[lane].sqrt());
        pivot[0] = inverse;
        let mut row = column + 1;
        while row + 4 <= size {
            eliminate::<4>(below, row, pivot_row, inverse);
            row += 4;
        }
        for row in row..size {
            eliminate::<1>(below, row, pivot_row, inverse);
        }
    }
}

#[inline(always)]
fn eliminate<const ROWS: usize>(below: &mut [Lane], first: usize, pivot_row: &[Lane], inverse: Lane) {
    let column = pivot_row.len();
    let starts: [usize; ROWS] = std::array::from_fn(|row| triangle(first + row) - triangle(column + 1));
    let rows: [&[Lane]; ROWS] = std::array::from_fn(|row| &below[starts[row]..][..column]);
    let mut sums: [Lane; ROWS] = std::array::from_fn(|row| below[starts[row] + column]);
    for (index, value) in pivot_row.iter().enumerate() {
        for row in 0..ROWS {
            sums[row] = fused(sums[row], -1.0, rows[row][index], *value);
        }
    }
    for row in 0..ROWS {
        below[starts[row] + column] = times(sums[row], inverse);
    }
}

#[cfg(test)]
mod tests {
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::linalg::{gram, inverse_root, product};
    use crate::numeric::normals;

    #[test]
    fn every_lane_agrees_with_the_dense_factorisation() {
        let rng = &mut chain_rng(1, 0);
        for (size, lines) in [(1, 1), (3, 5), (8, 4), (13, 7), (22, 2)] {
            let design = normals((size, 150), rng);
            let gathered = LineMajor::new(design.view());
            let used = |line: usize| 150 - 20 * line;
            let factors = BatchedCholesky::new(size, lines, |line, square| {
                square.add_outer(0.5, &gathered, (0..used(line)).map(|index| (index, 2.0)));
            });
            let right = normals((size, lines), rng);
            let mut solved = right.clone();
            factors.solve_lower(&mut solved);
            factors.solve_upper(&mut solved);
            let mut log_determinant = 0.0;
            for line in 0..lines {
                let matrix = gram(design.slice(ndarray::s![.., ..used(line)])) * 2.0 + Array2::<f64>::eye(size);
                let back = product(matrix.view(), solved.view());
                assert!((0..size).all(|row| (back[[row, line]] - right[[row, line]]).abs() < 1e-10));
                log_determinant -= inverse_root(matrix).diag().mapv(f64::ln).sum();
            }
            assert!((factors.log_determinant() - log_determinant).abs() < 1e-9);
        }
    }
}
