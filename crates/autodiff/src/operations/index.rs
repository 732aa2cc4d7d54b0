//! Selecting and rearranging elements. Indices start at 0, and consecutive elements are viewed at no cost.

use std::ops::{Bound, RangeBounds};

use crate::kernels::matrix;
use crate::{Backward, Error, Operation, Shape, Var};

/// Takes runs of `width` elements. The second input holds where each run starts, as the bits of its numbers, so that
/// the list needs no memory of its own.
struct Gather {
    width: usize,
}

impl Operation<2> for Gather {
    fn forward(&mut self, [source, starts]: [&[f64]; 2], output: &mut [f64], _: &mut [f64]) {
        let starts = starts.iter().map(|start| start.to_bits() as usize);
        match self.width {
            0 | 1 => output.iter_mut().zip(starts).for_each(|(y, start)| *y = source[start]),
            width => {
                for (run, start) in output.chunks_exact_mut(width).zip(starts) {
                    run.copy_from_slice(&source[start..][..width]);
                }
            }
        }
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        let Some(adjoint) = pass.adjoints.of(0) else { return };
        let (weights, starts) = (pass.output_adjoint, pass.inputs[1]);
        match self.width {
            0 | 1 => {
                // Data are often sorted by group. Four distant streams keep each addition from waiting for the last.
                let quarter = weights.len() / 4;
                let mut add = |index: usize| adjoint[starts[index].to_bits() as usize] += weights[index];
                (0..quarter).for_each(|index| (0..4).for_each(|stream| add(stream * quarter + index)));
                (4 * quarter..weights.len()).for_each(add);
            }
            width => {
                for (run, start) in weights.chunks_exact(width).zip(starts) {
                    adjoint[start.to_bits() as usize..]
                        .iter_mut()
                        .zip(run)
                        .for_each(|(adjoint, weight)| *adjoint += weight);
                }
            }
        }
    }
}

/// Adds elements to zeros: the reverse of [`Gather`].
struct Scatter;

impl Operation<2> for Scatter {
    fn forward(&mut self, [source, positions]: [&[f64]; 2], output: &mut [f64], _: &mut [f64]) {
        output.fill(0.0);
        source.iter().zip(positions).for_each(|(x, position)| output[position.to_bits() as usize] += x);
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        for (adjoint, position) in pass.adjoints.of(0).unwrap_or_default().iter_mut().zip(pass.inputs[1]) {
            *adjoint += pass.output_adjoint[position.to_bits() as usize];
        }
    }
}

/// Repeats each element `times` times.
struct Repeat {
    times: usize,
}

impl Operation<1> for Repeat {
    fn forward(&mut self, [source]: [&[f64]; 1], output: &mut [f64], _: &mut [f64]) {
        output.chunks_exact_mut(self.times.max(1)).zip(source).for_each(|(run, &x)| run.fill(x));
    }

    fn backward(&mut self, mut pass: Backward<'_, 1>) {
        let runs = pass.output_adjoint.chunks_exact(self.times.max(1));
        for (adjoint, run) in pass.adjoints.of(0).unwrap_or_default().iter_mut().zip(runs) {
            *adjoint += crate::kernels::sum(run);
        }
    }
}

struct Transpose {
    rows: usize,
    columns: usize,
}

impl Operation<1> for Transpose {
    fn forward(&mut self, [source]: [&[f64]; 1], output: &mut [f64], _: &mut [f64]) {
        matrix::transpose(source, self.columns, output);
    }

    fn backward(&mut self, mut pass: Backward<'_, 1>) {
        let Some(adjoint) = pass.adjoints.of(0) else { return };
        for (column, weights) in pass.output_adjoint.chunks_exact(self.rows.max(1)).enumerate() {
            for (row, weight) in weights.iter().enumerate() {
                adjoint[row * self.columns + column] += weight;
            }
        }
    }
}

impl Var<'_> {
    /// The same elements, row by row, in another shape.
    pub fn reshape(self, shape: impl Into<Shape>) -> Self {
        let shape = shape.into();
        if shape.len() == self.len() { self.view(0, shape) } else { self.cannot_become("reshape", shape) }
    }

    /// This value stretched to `shape`, as [`Shape::broadcast`] describes.
    pub fn broadcast_to(self, shape: impl Into<Shape>) -> Self {
        let shape = shape.into();
        let (rows, columns) = shape.rows_and_columns();
        if !self.shape().stretches_to(shape) {
            return self.cannot_become("broadcasting", shape);
        }
        match self.shape().rows_and_columns() {
            own if own == (rows, columns) => self.view(0, shape),
            (1, 1) => self.tape().apply(Repeat { times: shape.len() }, [self], shape),
            (_, 1) => self.tape().apply(Repeat { times: columns }, [self], shape),
            _ => self.runs(columns, rows, |_| 0, shape),
        }
    }

    /// An element of a vector, or a row of a matrix.
    pub fn at(self, index: usize) -> Self {
        match self.shape() {
            Shape::Vector(length) if index < length => self.view(index, Shape::Scalar),
            Shape::Matrix(rows, columns) if index < rows => self.view(index * columns, Shape::Vector(columns)),
            _ => self.out_of_range(index),
        }
    }

    /// The elements of a vector, or the rows of a matrix, in order.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        (0..self.outer().0).map(move |index| self.at(index))
    }

    /// A range of the elements of a vector, or of the rows of a matrix.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let (count, width) = self.outer();
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => count,
        };
        if start > end || end > count {
            return self.out_of_range(if start > end { start } else { end - 1 });
        }
        self.view(start * width, self.with_outer(end - start))
    }

    /// The elements of a vector, or the rows of a matrix, at `indices`: each observation's group effect, say.
    pub fn gather(self, indices: &[usize]) -> Self {
        let (count, width) = self.outer();
        match indices.iter().find(|&&index| index >= count) {
            Some(&index) => self.out_of_range(index),
            None => self.runs(width, indices.len(), |run| indices[run] * width, self.with_outer(indices.len())),
        }
    }

    /// A column of a matrix, as a vector.
    pub fn column(self, index: usize) -> Self {
        match self.shape() {
            Shape::Matrix(rows, columns) if index < columns => {
                self.runs(1, rows, |row| row * columns + index, rows.into())
            }
            Shape::Matrix(..) => self.out_of_range(index),
            _ => self.wrong_shape("column", "a matrix"),
        }
    }

    /// The diagonal of a matrix, as a vector.
    pub fn diagonal(self) -> Self {
        let Shape::Matrix(rows, columns) = self.shape() else { return self.wrong_shape("diagonal", "a matrix") };
        let length = rows.min(columns);
        self.runs(1, length, |index| index * (columns + 1), length.into())
    }

    /// The square matrix with this vector on its diagonal and zeros elsewhere.
    pub fn diagonal_matrix(self) -> Self {
        let Shape::Vector(size) = self.shape() else { return self.wrong_shape("diagonal_matrix", "a vector") };
        self.tape().apply(Scatter, [self, self.positions(size, |index| index * (size + 1))], (size, size))
    }

    /// Zeros of the given shape, with this value's elements added at `positions`, which count row by row.
    pub fn scatter(self, positions: &[usize], shape: impl Into<Shape>) -> Self {
        let shape = shape.into();
        if positions.len() != self.len() {
            return self.cannot_become("scatter", positions.len().into());
        }
        match positions.iter().find(|&&position| position >= shape.len()) {
            Some(&index) => self.tape().fail(Error::Index { index, shape }, &[self]),
            None => self.tape().apply(Scatter, [self, self.positions(self.len(), |index| positions[index])], shape),
        }
    }

    /// The transpose of a matrix.
    pub fn transpose(self) -> Self {
        let Shape::Matrix(rows, columns) = self.shape() else { return self.wrong_shape("transpose", "a matrix") };
        self.tape().apply(Transpose { rows, columns }, [self], (columns, rows))
    }

    /// The number of elements or rows, and the length of each.
    fn outer(self) -> (usize, usize) {
        if let Shape::Matrix(rows, columns) = self.shape() { (rows, columns) } else { (self.len(), 1) }
    }

    fn with_outer(self, count: usize) -> Shape {
        if let Shape::Matrix(_, columns) = self.shape() { Shape::Matrix(count, columns) } else { Shape::Vector(count) }
    }

    fn positions(self, count: usize, position: impl Fn(usize) -> usize) -> Self {
        self.tape().constant_with(count.into(), |list| {
            list.iter_mut().enumerate().for_each(|(index, entry)| *entry = f64::from_bits(position(index) as u64));
        })
    }

    fn runs(self, width: usize, count: usize, start: impl Fn(usize) -> usize, shape: Shape) -> Self {
        self.tape().apply(Gather { width }, [self, self.positions(count, start)], shape)
    }

    fn out_of_range(self, index: usize) -> Self {
        self.tape().fail(Error::Index { index, shape: self.shape() }, &[self])
    }

    fn cannot_become(self, operation: &'static str, right: Shape) -> Self {
        self.tape().fail(Error::Mismatch { operation, left: self.shape(), right }, &[self])
    }
}
