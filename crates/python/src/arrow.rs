//! Tables to and from Python, uncopied, by the Arrow PyCapsule interface.

use std::ffi::CStr;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::Schema;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use stickbreak_io::Output;

use crate::error::{Failure, Result};

const STREAM: &CStr = c"arrow_array_stream";

/// The batches of anything that has `__arrow_c_stream__`. There is at least one.
pub(crate) fn import(table: &Bound<'_, PyAny>) -> Result<Vec<RecordBatch>> {
    let capsule = table.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>().map_err(PyErr::from)?;
    let stream = capsule.pointer_checked(Some(STREAM))?.cast::<FFI_ArrowArrayStream>();
    #[expect(unsafe_code, reason = "the interface passes a C pointer")]
    // SAFETY: a capsule of this name holds such a stream, and lives through the call, which moves the stream out and
    // marks the capsule's as released.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr()) }.map_err(Failure::value)?;
    let empty = RecordBatch::new_empty(reader.schema());
    let batches = reader.collect::<std::result::Result<Vec<_>, _>>().map_err(Failure::value)?;
    Ok(if batches.is_empty() { vec![empty] } else { batches })
}

/// A table that `pyarrow.table` takes.
#[pyclass(frozen, module = "stickbreak._core")]
pub(crate) struct Batches(Vec<RecordBatch>);

impl From<Output> for Batches {
    fn from(output: Output) -> Self {
        Self(output.take_batches())
    }
}

#[pymethods]
impl Batches {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface lets a producer ignore the request.
        drop(requested_schema);
        let schema = self.0.first().map_or_else(|| Schema::empty().into(), RecordBatch::schema);
        let reader = RecordBatchIterator::new(self.0.clone().into_iter().map(Ok), schema);
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
    }
}
