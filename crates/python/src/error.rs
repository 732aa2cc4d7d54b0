//! The libraries' errors and panics, as Python's exceptions.

use std::any::Any;
use std::io;

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use stickbreak_io::Error;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// An exception that has not been raised yet. It can be made without the GIL.
pub(crate) struct Failure(PyErr);

impl Failure {
    pub(crate) fn value(problem: impl ToString) -> Self {
        Self(PyValueError::new_err(problem.to_string()))
    }

    pub(crate) fn panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        let reason = text.unwrap_or("no reason was given");
        Self(PyRuntimeError::new_err(format!("stickbreak met an internal error, which is a bug: {reason}")))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<stickbreak_zoo::Error> for Failure {
    fn from(error: stickbreak_zoo::Error) -> Self {
        match error {
            stickbreak_zoo::Error::Sampler(_) => Self(PyRuntimeError::new_err(error.to_string())),
            _ => Self::value(error),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            // PyO3 picks the subclass of `OSError` by the kind.
            Error::System { ref reason, .. } => Self(io::Error::new(reason.kind(), error.to_string()).into()),
            Error::Interrupted => Self(PyKeyboardInterrupt::new_err(())),
            Error::Model {
                reason: reason @ (stickbreak_zoo::Error::Sampler(_) | stickbreak_zoo::Error::Setting(_)),
                ..
            } => reason.into(),
            _ => Self::value(error),
        }
    }
}
