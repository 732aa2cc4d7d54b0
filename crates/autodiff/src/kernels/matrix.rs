//! Products, factors and solves on row-major slices. None of them allocates.
//!
//! Every function panics if the lengths of its slices disagree with the sizes that it is given.

use faer::{Accum, MatMut, MatRef, Par};

use super::{inline, vectorized};

/// One factor of [`add_matrix_product`].
#[derive(Clone, Copy, Debug)]
pub struct Factor<'a>(MatRef<'a, f64>);

impl<'a> Factor<'a> {
    /// Views `values` as a matrix.
    pub fn new(values: &'a [f64], rows: usize, columns: usize) -> Self {
        Self(MatRef::from_row_major_slice(values, rows, columns))
    }

    /// The transposed view.
    pub fn transpose(self) -> Self {
        Self(self.0.transpose())
    }
}

/// Adds `scale · left · right` to `output`.
pub fn add_matrix_product(scale: f64, left: Factor, right: Factor, output: &mut [f64]) {
    // Posed as its transpose, whose output is column-major: the layout that faer is fastest on.
    let output = MatMut::from_column_major_slice_mut(output, right.0.ncols(), left.0.nrows());
    faer::linalg::matmul::matmul(output, Accum::Add, right.0.transpose(), left.0.transpose(), scale, Par::Seq);
}

/// Rows handled in one pass, so that the vector beside them is loaded a quarter as often.
const GROUP: usize = 4;

#[inline(always)]
fn group(matrix: &[f64], first_row: usize, columns: usize) -> [&[f64]; GROUP] {
    let row = |offset: usize| &matrix[(first_row + offset) * columns..][..columns];
    [row(0), row(1), row(2), row(3)]
}

/// Adds `weightsᵀ · matrix` to `output`.
pub fn add_weighted_rows(weights: &[f64], matrix: &[f64], output: &mut [f64]) {
    vectorized(
        #[inline(always)]
        || {
            let columns = output.len();
            let (groups, rest) = weights.as_chunks::<GROUP>();
            for (index, &[w0, w1, w2, w3]) in groups.iter().enumerate() {
                let [r0, r1, r2, r3] = group(matrix, index * GROUP, columns);
                for ((((total, r0), r1), r2), r3) in output.iter_mut().zip(r0).zip(r1).zip(r2).zip(r3) {
                    *total = w3.mul_add(*r3, w2.mul_add(*r2, w1.mul_add(*r1, w0.mul_add(*r0, *total))));
                }
            }
            for (row, &weight) in (groups.len() * GROUP..).zip(rest) {
                inline::axpy(weight, &matrix[row * columns..][..columns], output);
            }
        },
    );
}

/// Adds `matrix · vector` to `output`.
pub fn add_row_products(matrix: &[f64], vector: &[f64], output: &mut [f64]) {
    vectorized(
        #[inline(always)]
        || {
            let columns = vector.len();
            let (groups, rest) = output.as_chunks_mut::<GROUP>();
            for (row, total) in (groups.len() * GROUP..).zip(rest) {
                *total += inline::dot(&matrix[row * columns..][..columns], vector);
            }
            // Last rows first: after `add_weighted_rows` on a large matrix they are the ones still in cache.
            for (index, totals) in groups.iter_mut().enumerate().rev() {
                add_group_products(group(matrix, index * GROUP, columns), vector, totals);
            }
        },
    );
}

#[inline(always)]
fn add_group_products(rows: [&[f64]; GROUP], vector: &[f64], totals: &mut [f64; GROUP]) {
    const LANES: usize = 8;
    let (chunks, tail) = vector.as_chunks::<LANES>();
    if !chunks.is_empty() {
        let mut sums = [[0.0; LANES]; GROUP];
        let chunked = |row: usize| rows[row].as_chunks::<LANES>().0;
        for ((((v, r0), r1), r2), r3) in chunks.iter().zip(chunked(0)).zip(chunked(1)).zip(chunked(2)).zip(chunked(3)) {
            for (sums, row) in sums.iter_mut().zip([r0, r1, r2, r3]) {
                for lane in 0..LANES {
                    sums[lane] = row[lane].mul_add(v[lane], sums[lane]);
                }
            }
        }
        for (total, s) in totals.iter_mut().zip(sums) {
            *total += inline::lane_sum([s[0] + s[4], s[1] + s[5], s[2] + s[6], s[3] + s[7]]);
        }
    }
    for (column, &value) in (chunks.len() * LANES..).zip(tail) {
        for (total, row) in totals.iter_mut().zip(rows) {
            *total = row[column].mul_add(value, *total);
        }
    }
}

/// Writes the transpose of `matrix`, which has `columns` columns, to `output`.
pub fn transpose(matrix: &[f64], columns: usize, output: &mut [f64]) {
    let Some(rows) = matrix.len().checked_div(columns) else { return };
    for (row, values) in matrix.chunks_exact(columns).enumerate() {
        for (column, &value) in values.iter().enumerate() {
            output[column * rows + row] = value;
        }
    }
}

/// An inner product that skips the set-up of the wide one where that would cost more than it saves.
#[inline(always)]
fn short_dot(x: &[f64], y: &[f64]) -> f64 {
    if x.len() < 16 { x.iter().zip(y).fold(0.0, |total, (x, y)| x.mul_add(*y, total)) } else { inline::dot(x, y) }
}

/// Writes the lower Cholesky factor of `matrix`, of which only the lower triangle is read, to the lower triangle of
/// `factor`. If the matrix is not positive definite, the factor holds NaN from some row on.
pub fn cholesky(matrix: &[f64], size: usize, factor: &mut [f64]) {
    vectorized(
        #[inline(always)]
        || {
            // By columns, whose entries do not wait for one another.
            for column in 0..size {
                let (above, below) = factor.split_at_mut((column + 1) * size);
                let (known, rest) = above[column * size..].split_at_mut(column);
                let pivot = matrix[column * size + column] - short_dot(known, known);
                rest[0] = if pivot > 0.0 { pivot.sqrt() } else { f64::NAN };
                let inverse = rest[0].recip();
                for (offset, row) in (column + 1..size).enumerate() {
                    let entries = &mut below[offset * size..][..=column];
                    entries[column] = (matrix[row * size + column] - short_dot(known, &entries[..column])) * inverse;
                }
            }
        },
    );
}

/// Turns the adjoint of a Cholesky factor into that of the factored matrix's lower triangle, in place, by running
/// [`cholesky`] backwards.
pub(crate) fn cholesky_adjoint(factor: &[f64], size: usize, adjoint: &mut [f64]) {
    vectorized(
        #[inline(always)]
        || {
            for column in (0..size).rev() {
                let (above, below) = adjoint.split_at_mut((column + 1) * size);
                let (known_adjoint, rest) = above[column * size..].split_at_mut(column);
                let known = &factor[column * size..][..column];
                let inverse = factor[column * size + column].recip();
                let mut pivot_adjoint = rest[0];
                for (offset, row) in (column + 1..size).enumerate() {
                    let entries = &factor[row * size..][..=column];
                    let entry_adjoints = &mut below[offset * size..][..=column];
                    let share = entry_adjoints[column] * inverse;
                    entry_adjoints[column] = share;
                    pivot_adjoint -= share * entries[column];
                    inline::axpy(-share, known, entry_adjoints);
                    inline::axpy(-share, entries, known_adjoint);
                }
                rest[0] = 0.5 * pivot_adjoint * inverse;
                inline::axpy(-pivot_adjoint * inverse, known, known_adjoint);
            }
        },
    );
}

/// Replaces `sides`, a vector or matrix of `size` rows, by `L⁻¹ · sides`, where `L` is the lower triangle of `factor`.
pub fn solve_lower(factor: &[f64], size: usize, sides: &mut [f64]) {
    let Some(columns) = sides.len().checked_div(size) else { return };
    vectorized(
        #[inline(always)]
        || {
            for row in 0..size {
                let weights = &factor[row * size..][..row];
                let (solved, rest) = sides.split_at_mut(row * columns);
                let current = &mut rest[..columns];
                let inverse = factor[row * size + row].recip();
                if let [value] = current {
                    *value = (*value - short_dot(weights, solved)) * inverse;
                } else {
                    for (earlier, &weight) in weights.iter().enumerate() {
                        inline::axpy(-weight, &solved[earlier * columns..][..columns], current);
                    }
                    current.iter_mut().for_each(|value| *value *= inverse);
                }
            }
        },
    );
}

/// Replaces `sides`, a vector or matrix of `size` rows, by `L⁻ᵀ · sides`, where `L` is the lower triangle of `factor`.
pub fn solve_lower_transposed(factor: &[f64], size: usize, sides: &mut [f64]) {
    let Some(columns) = sides.len().checked_div(size) else { return };
    vectorized(
        #[inline(always)]
        || {
            for row in (0..size).rev() {
                let weights = &factor[row * size..][..row];
                let (unsolved, rest) = sides.split_at_mut(row * columns);
                let current = &mut rest[..columns];
                let inverse = factor[row * size + row].recip();
                current.iter_mut().for_each(|value| *value *= inverse);
                if let [value] = current {
                    inline::axpy(-*value, weights, unsolved);
                } else {
                    for (earlier, &weight) in weights.iter().enumerate() {
                        inline::axpy(-weight, current, &mut unsolved[earlier * columns..][..columns]);
                    }
                }
            }
        },
    );
}

/// Subtracts the lower triangle of `left · rightᵀ` from `output`. Both factors have `size` rows.
pub fn subtract_lower_product(left: &[f64], right: &[f64], size: usize, output: &mut [f64]) {
    let Some(columns) = left.len().checked_div(size) else { return };
    vectorized(
        #[inline(always)]
        || {
            for row in 0..size {
                let totals = &mut output[row * size..][..=row];
                match &left[row * columns..][..columns] {
                    [weight] => inline::axpy(-weight, right, totals),
                    weights => {
                        for (other, total) in totals.iter_mut().enumerate() {
                            *total -= short_dot(weights, &right[other * columns..][..columns]);
                        }
                    }
                }
            }
        },
    );
}
