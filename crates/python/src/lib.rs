//! `stickbreak._core`, the compiled part of the Python package. It converts values and calls the libraries.
//!
//! Nothing here is public in Python: `python/stickbreak` wraps it, and `_core.pyi` gives its types.

mod arrow;
mod choices;
mod error;
mod fitted;
mod passes;
mod source;
mod worker;

use std::ffi::OsString;

use pyo3::prelude::*;

// Elsewhere, two copies of mimalloc in one process can claim the same thread-local slot, and pyarrow has one.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: stickbreak_cli::Allocator = stickbreak_cli::Allocator;

/// Runs the `stickbreak` command and returns its exit status. It takes over Ctrl-C, so it must be all that a process does.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| stickbreak_cli::run(arguments))
}

#[pymodule(name = "_core")]
fn extension(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<fitted::Fitted>()?;
    module.add_class::<passes::Pass>()?;
    module.add_function(wrap_pyfunction!(passes::fit_in_passes, module)?)?;
    module.add_function(wrap_pyfunction!(passes::merge_sums, module)?)?;
    module.add_function(wrap_pyfunction!(command, module)?)
}
