//! A fit whose rows are elsewhere: the driver's side and the executors'. Steps and sums travel as bytes.

use std::sync::{Arc, Mutex, PoisonError};

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use stickbreak_io::SavedFit;
use stickbreak_zoo::{BlockStep, RealData, RowSums};

use crate::choices::Choices;
use crate::error::{Failure, Result};
use crate::fitted::Fitted;
use crate::worker::Runner;

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(Failure::value)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let advice = "The driver and the executors must have the same version of stickbreak";
    rmp_serde::from_slice(bytes).map_err(|reason| Failure::value(format!("{reason}. {advice}")))
}

/// Fits a table of so many rows from a random sample of them. `run_pass` turns a step into its sums over every row.
#[pyfunction]
pub(crate) fn fit_in_passes(
    sample: PyReadonlyArray2<'_, f64>,
    names: Vec<String>,
    rows: usize,
    choices: &str,
    run_pass: Py<PyAny>,
    runner: Runner,
) -> PyResult<Fitted> {
    let (py, sample, choices) = (sample.py(), sample.as_array().to_owned(), Choices::parse(choices)?);
    let run_pass = Arc::new(run_pass);
    runner.run(py, move |link| {
        let mut data = RealData::sampled(names.len())?.named(names.clone());
        data.push(sample.view())?;
        drop(sample);
        let fit = choices.pca(&link.control).fit_in_passes(&data.standing_for(rows), |step: &BlockStep| {
            let (step, run_pass) = (encode(step)?, run_pass.clone());
            let sums = link.on_caller(move |py| run_pass.bind(py).call1((step,))?.extract::<Vec<u8>>())?;
            decode::<RowSums>(&sums)
        })?;
        Ok(SavedFit::of_table(fit, "the frame", "a Spark table", names)?.into())
    })
}

/// One step, and its sums over the rows that it has been given.
#[pyclass(frozen, module = "stickbreak._core")]
pub(crate) struct Pass {
    step: Arc<BlockStep>,
    sums: Arc<Mutex<RowSums>>,
}

#[pymethods]
impl Pass {
    #[new]
    fn new(step: &[u8]) -> Result<Self> {
        Ok(Self { step: Arc::new(decode(step)?), sums: Arc::default() })
    }

    fn add(&self, rows: PyReadonlyArray2<'_, f64>, runner: Runner) -> PyResult<()> {
        let (py, rows, step, sums) = (rows.py(), rows.as_array().to_owned(), self.step.clone(), self.sums.clone());
        runner.run(py, move |_| {
            let more = step.apply(rows.view())?;
            let mut sums = sums.lock().unwrap_or_else(PoisonError::into_inner);
            *sums = std::mem::take(&mut *sums).merge(more);
            Ok(())
        })
    }

    fn sums<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &encode(&*self.sums.lock().unwrap_or_else(PoisonError::into_inner))?))
    }
}

#[pyfunction]
pub(crate) fn merge_sums(parts: Vec<PyBackedBytes>) -> Result<Vec<u8>> {
    encode(&parts.iter().try_fold(RowSums::default(), |sums, part| decode(part).map(|part| sums.merge(part)))?)
}
