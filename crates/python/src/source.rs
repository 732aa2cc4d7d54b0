//! Python's data, as something that `stickbreak-io` reads.

use std::io;
use std::ops::Range;

use arrow_array::RecordBatch;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use stickbreak_io::{Data, LentArray, ReadOptions, SparseMatrix};

use crate::arrow;
use crate::error::{Failure, Result};
use crate::worker::Link;

/// The name of the argument, for messages.
const NAME: &str = "X";

/// Data with the options for reading them. It comes from Python's `_source.Source`.
pub(crate) struct Source {
    data: Data,
    options: ReadOptions,
    /// Whether the values are still the caller's, who could change them.
    pub(crate) is_shared: bool,
}

impl Source {
    pub(crate) fn new(source: &Bound<'_, PyAny>) -> Result<Self> {
        let options: String = source.getattr("options")?.extract()?;
        let options = serde_json::from_str(&options).map_err(Failure::value)?;
        let (form, values): (String, _) = (source.getattr("form")?.extract()?, source.getattr("values")?);
        let data = match form.as_str() {
            "table" => Data::batches(NAME, arrow::import(&values)?),
            "sparse" => Data::sparse(NAME, sparse(source)?),
            _ => Data::lent(NAME, lent(source)?),
        };
        Ok(Self { data, options, is_shared: form != "sparse" })
    }

    /// The data, and options under which reading stops on Ctrl-C.
    pub(crate) fn watched(self, link: &Link) -> (Data, ReadOptions) {
        (self.data, ReadOptions { interrupt: link.interrupt.clone(), ..self.options })
    }
}

/// What a matrix has no room for: the names of its columns, and labels for its rows.
fn margins(source: &Bound<'_, PyAny>) -> Result<(Option<Vec<String>>, Option<RecordBatch>)> {
    let labels = source.getattr("labels")?;
    let labels = if labels.is_none() { None } else { arrow::import(&labels)?.pop() };
    Ok((source.getattr("names")?.extract()?, labels))
}

fn lent(source: &Bound<'_, PyAny>) -> Result<LentArray> {
    let shape: Vec<usize> = source.getattr("values")?.getattr("shape")?.extract()?;
    // NumPy converts a block at a time, whatever the type and the strides, so the whole is never copied.
    let read_rows = source.getattr("rows")?.unbind();
    let read = move |rows: Range<usize>| {
        let cells = Python::try_attach(|py| -> PyResult<Vec<f64>> {
            let block: PyReadonlyArray2<'_, f64> = read_rows.bind(py).call1((rows.start, rows.end))?.extract()?;
            Ok(block.as_slice()?.to_vec())
        });
        cells.ok_or_else(|| io::Error::other("Python is shutting down"))?.map_err(io::Error::from)
    };
    let mut array = match shape[..] {
        [rows, columns] => LentArray::table(rows, columns, read),
        [images, height, width] => LentArray::stack(images, [height, width], read),
        _ => return Err(Failure::value(format!("{NAME} must be a table or a stack of images"))),
    };
    let (names, labels) = margins(source)?;
    if let Some(names) = names {
        array = array.named(names);
    }
    Ok(labels.iter().try_fold(array, LentArray::labelled)?)
}

fn sparse(source: &Bound<'_, PyAny>) -> Result<SparseMatrix> {
    type Parts<'py> = (usize, PyReadonlyArray1<'py, usize>, PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, f64>);
    let (columns, row_starts, indices, values): Parts<'_> = source.call_method0("compressed")?.extract()?;
    let (row_starts, indices) = (row_starts.as_array().to_vec(), indices.as_array().to_vec());
    let mut matrix = SparseMatrix::from_rows(columns, &row_starts, indices, values.as_array().iter().copied())?;
    let (names, labels) = margins(source)?;
    if let Some(names) = names {
        matrix = matrix.named(names);
    }
    Ok(labels.iter().try_fold(matrix, SparseMatrix::labelled)?)
}
