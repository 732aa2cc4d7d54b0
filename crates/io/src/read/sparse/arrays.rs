//! A matrix from the named arrays in which scipy, AnnData and Cell Ranger all store one.

use std::path::Path;

use super::SparseMatrix;
use super::matrix::expand;
use crate::error::{Error, Result};
use crate::limits::MAX_SPARSE_ENTRIES;

/// A file of named arrays.
pub(super) trait Arrays {
    fn path(&self) -> &Path;

    fn shape(&mut self, name: &str) -> Result<Vec<usize>>;

    /// Gives the array's numbers in pieces, in the order in which they are stored.
    fn read(&mut self, name: &str, visit: &mut dyn FnMut(&[f64])) -> Result<()>;

    fn length(&mut self, name: &str) -> Result<usize> {
        let length = self.shape(name)?.into_iter().fold(1, usize::saturating_mul);
        if length > 2 * MAX_SPARSE_ENTRIES {
            let problem = format!("{name} has {length} numbers, and the limit is {MAX_SPARSE_ENTRIES} entries");
            return Err(Error::too_large(self.path(), problem));
        }
        Ok(length)
    }

    /// Whole numbers. One that is negative or too large becomes `u32::MAX`, which no shape allows.
    fn indices(&mut self, name: &str) -> Result<Vec<u32>> {
        let mut indices = Vec::with_capacity(self.length(name)?);
        self.read(name, &mut |piece| {
            indices.extend(piece.iter().map(|&index| if index >= 0.0 { index as u32 } else { u32::MAX }))
        })?;
        Ok(indices)
    }

    /// The array that states a matrix's numbers of rows and columns.
    fn stated_shape(&mut self, name: &str) -> Result<[usize; 2]> {
        match self.indices(name)?[..] {
            [rows, columns] => Ok([rows as usize, columns as usize]),
            _ => Err(Error::file(self.path(), "its matrix does not have two dimensions")),
        }
    }

    /// A matrix with the values of this array, and as yet no positions for them.
    fn values(&mut self, name: &str, shape: [usize; 2]) -> Result<SparseMatrix> {
        let entries = self.length(name)?;
        let mut matrix = SparseMatrix::new(self.path(), shape, entries)?;
        self.read(name, &mut |piece| piece.iter().for_each(|&value| matrix.values.set(matrix.values.len(), value)))?;
        Ok(matrix)
    }

    /// From `data`, `indices` and `indptr` after this prefix, which compress the rows (axis 0) or the columns.
    fn compressed(&mut self, prefix: &str, shape: [usize; 2], axis: usize) -> Result<SparseMatrix> {
        let mut matrix = self.values(&format!("{prefix}data"), shape)?;
        let starts: Vec<_> =
            self.indices(&format!("{prefix}indptr"))?.into_iter().map(|start| start as usize).collect();
        let lines = expand(self.path(), &starts, shape[axis], matrix.values.len())?;
        let others = self.indices(&format!("{prefix}indices"))?;
        (matrix.rows, matrix.columns) = if axis == 0 { (lines, others) } else { (others, lines) };
        Ok(matrix)
    }

    /// From an array that has every cell, stored row by row (axis 0) or column by column.
    fn dense(&mut self, name: &str, axis: usize) -> Result<SparseMatrix> {
        let [rows, columns] = self.shape(name)?[..] else {
            return Err(Error::file(self.path(), format!("{name} does not have two dimensions")));
        };
        let mut matrix = SparseMatrix::new(self.path(), [rows, columns], rows.saturating_mul(columns))?;
        let mut cells = 0..rows * columns;
        self.read(name, &mut |piece| {
            for (&value, cell) in piece.iter().zip(&mut cells) {
                let (row, column) =
                    if axis == 0 { (cell / columns, cell % columns) } else { (cell % rows, cell / rows) };
                matrix.push(row, column, value);
            }
        })?;
        Ok(matrix)
    }
}
