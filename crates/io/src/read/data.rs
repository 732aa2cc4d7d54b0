//! What there is to read: a path, or data in memory.

use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use ndarray::Array2;

use super::lent::LentArray;
use super::sparse::SparseMatrix;

/// What an [`Input`](crate::Input) reads. Any path converts to it. Data in memory have a name, for messages.
pub struct Data {
    pub(super) path: PathBuf,
    pub(super) held: Option<Held>,
}

pub(super) enum Held {
    Batches(Vec<RecordBatch>),
    Array(Array2<f64>),
    Lent(LentArray),
    Sparse(Box<SparseMatrix>),
}

impl Data {
    /// Record batches of one schema. Their labels and features are those of the same table in a Parquet file.
    pub fn batches(name: &str, batches: Vec<RecordBatch>) -> Self {
        Self { path: name.into(), held: Some(Held::Batches(batches)) }
    }

    /// A table with no names, like an `.npy` file. NaN is a gap.
    pub fn array(name: &str, values: Array2<f64>) -> Self {
        Self { path: name.into(), held: Some(Held::Array(values)) }
    }

    /// An array that stays with its owner.
    pub fn lent(name: &str, array: LentArray) -> Self {
        Self { path: name.into(), held: Some(Held::Lent(array)) }
    }

    /// A sparse table, whose absent entries are zeros.
    pub fn sparse(name: &str, matrix: SparseMatrix) -> Self {
        Self { path: name.into(), held: Some(Held::Sparse(Box::new(matrix))) }
    }

    /// The path, or the name.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl<P: AsRef<Path>> From<P> for Data {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().to_owned(), held: None }
    }
}
