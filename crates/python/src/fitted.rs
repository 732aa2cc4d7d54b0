//! A fit, and all that can be asked of it.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::{Array2, ArrayView2};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use serde_json::json;
use stickbreak_io::limits::MAX_CELLS;
use stickbreak_io::{Carry, FittedFile, Input, Intervals, NewInput, Output, SavedFit, ScoreSample};
use stickbreak_zoo::{Estimate, Fit, FitRecord, SHARES};

use crate::arrow::Batches;
use crate::choices::Choices;
use crate::error::{Failure, Result};
use crate::source::Source;
use crate::worker::Runner;

#[pyclass(frozen, module = "stickbreak._core")]
pub(crate) struct Fitted(Arc<State>);

#[expect(clippy::large_enum_variant, reason = "there is one for each fit, and it is on the heap")]
enum State {
    /// With its data, whose rows the folder and the report describe. Those that the caller could change have a digest.
    Fresh {
        file: FittedFile,
        digest: Option<u64>,
    },
    Restored(SavedFit),
}

impl State {
    fn saved(&self) -> &SavedFit {
        match self {
            Self::Fresh { file, .. } => file.saved(),
            Self::Restored(saved) => saved,
        }
    }

    /// The fit with its data, if they are still what was fitted.
    fn with_data(&self) -> Option<&FittedFile> {
        let Self::Fresh { file, digest } = self else { return None };
        digest.is_none_or(|digest| digest_of(file.input()).is_ok_and(|now| now == digest)).then_some(file)
    }
}

fn digest_of(input: &Input) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    input.for_each_block(Carry::Nothing, |block| {
        // The hasher itself would take longer than reading does.
        let mix = |sum: u64, cell: &f64| (sum.rotate_left(23) ^ cell.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        hasher.write_u64(block.values.iter().fold(0, mix));
        Ok(())
    })?;
    Ok(hasher.finish())
}

impl From<SavedFit> for Fitted {
    fn from(saved: SavedFit) -> Self {
        Self(Arc::new(State::Restored(saved)))
    }
}

#[pymethods]
impl Fitted {
    /// Reads what `to_bytes` wrote.
    #[new]
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(SavedFit::from_bytes(bytes).map_err(Failure::value)?.into())
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &py.detach(|| self.0.saved().to_bytes()))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyBytes>,) {
        (self.to_bytes(py),)
    }

    #[staticmethod]
    fn fit(source: &Bound<'_, PyAny>, choices: &str, runner: Runner) -> PyResult<Self> {
        let (py, source, choices) = (source.py(), Source::new(source)?, Choices::parse(choices)?);
        runner.run(py, move |link| {
            let is_shared = source.is_shared;
            let (data, options) = source.watched(link);
            let file = if choices.counts {
                FittedFile::new(&choices.factorization(&link.control), data, &options, |_| {})
            } else {
                FittedFile::new(&choices.pca(&link.control), data, &options, |_| {})
            }?;
            let digest = is_shared.then(|| digest_of(file.input())).transpose()?;
            Ok(Self(Arc::new(State::Fresh { file, digest })))
        })
    }

    #[staticmethod]
    fn load(py: Python<'_>, folder: PathBuf, runner: Runner) -> PyResult<Self> {
        runner.run(py, |_| Ok(SavedFit::load(folder)?.into()))
    }

    /// Writes the command's folder. Returns whether it describes the rows that were fitted.
    fn save(&self, py: Python<'_>, folder: PathBuf, replace: bool, code: String, runner: Runner) -> PyResult<bool> {
        let state = self.0.clone();
        runner.run(py, move |_| {
            let saved = state.saved();
            let add = |folder: &Path, scores: Option<&ScoreSample>| {
                stickbreak_cli::write_report(folder, saved, scores, &code)
            };
            let file = state.with_data();
            match file {
                Some(file) => file.save_with(&folder, replace, add).map(drop),
                None => saved.save_with(&folder, replace, |folder| add(folder, None)),
            }?;
            Ok(file.is_some())
        })
    }

    /// Writes the draws as a Zarr store for ArviZ.
    fn export(&self, py: Python<'_>, store: PathBuf, runner: Runner) -> PyResult<()> {
        let state = self.0.clone();
        runner.run(py, move |_| Ok(state.saved().export(&store, false)?))
    }

    /// All that is small, as JSON.
    fn facts(&self) -> String {
        let saved = self.0.saved();
        let fit = saved.fit();
        let factors = fit.factors().map(|factors| {
            json!({
                "rotation": factors.rotation,
                "communalities": factors.communalities,
                "variance_shares": factors.variance_shares,
            })
        });
        let facts = json!({
            "command": fit.question().command(),
            "features": saved.features().names().collect::<Vec<_>>(),
            "is_named": matches!(saved.features(), stickbreak_io::Features::Named(_)),
            "input": saved.description(),
            "reading": saved.options(),
            "covariates": fit.covariates().into_iter().map(|(name, _)| name).collect::<Vec<_>>(),
            "treatments": fit.treatments(),
            "answer": fit.answer(),
            "notes": fit.notes(),
            "warnings": fit.warnings(),
            "run": fit.run(),
            "chains": fit.draws().chains(),
            "dimension": fit.dimension(),
            "shares": SHARES,
            "sizes": fit.components().sizes,
            "variance_shares": fit.components().variance_shares,
            "whiten": fit.is_whitened(),
            "factors": factors,
            "quantities": fit.quantities(),
        });
        facts.to_string()
    }

    /// The matrices. An estimate is a pair of its mean and its sd.
    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (fit, arrays) = (self.0.saved().fit(), PyDict::new(py));
        let pair = |estimate: &Estimate| (estimate.mean.to_pyarray(py), estimate.sd.to_pyarray(py));
        arrays.set_item("mean", fit.observed_mean().to_pyarray(py))?;
        arrays.set_item("loadings", pair(&fit.components().loadings))?;
        arrays.set_item("scores", fit.scores().as_ref().map(pair))?;
        arrays.set_item("factor_loadings", fit.factors().map(|factors| pair(&factors.loadings)))?;
        arrays.set_item("factor_correlations", fit.factors().map(|factors| pair(&factors.correlations)))?;
        Ok(arrays)
    }

    /// The quantities' names, and their draws as chains x draws x quantities.
    fn draws<'py>(&self, py: Python<'py>) -> (Vec<String>, Bound<'py, numpy::PyArray3<f64>>) {
        let draws = self.0.saved().fit().draws();
        (draws.names().to_vec(), draws.values().to_pyarray(py))
    }

    /// The mean scores of rows that have the fit's columns and nothing else, without the cost of a table.
    fn scores<'py>(&self, rows: PyReadonlyArray2<'py, f64>, runner: Runner) -> PyResult<Bound<'py, PyArray2<f64>>> {
        self.map(rows, &runner, |fit, rows| Ok(fit.project(rows)?.mean))
    }

    /// Such rows with their gaps filled.
    fn filled<'py>(&self, rows: PyReadonlyArray2<'py, f64>, runner: Runner) -> PyResult<Bound<'py, PyArray2<f64>>> {
        self.map(rows, &runner, |fit, rows| fit.impute(rows))
    }

    /// The rows that some scores stand for.
    fn expected<'py>(&self, scores: PyReadonlyArray2<'py, f64>, runner: Runner) -> PyResult<Bound<'py, PyArray2<f64>>> {
        self.map(scores, &runner, Fit::reconstruct)
    }

    /// The table of doubtful cells, as in a fit's folder.
    fn strays(&self, source: &Bound<'_, PyAny>, runner: Runner) -> PyResult<(Batches, Option<String>)> {
        self.tabulate(source, &runner, |input, out| input.strays(out))
    }

    /// The table that `stickbreak impute --draws` writes.
    fn impute_draws(
        &self,
        source: &Bound<'_, PyAny>,
        count: usize,
        seed: u64,
        runner: Runner,
    ) -> PyResult<(Batches, Option<String>)> {
        self.tabulate(source, &runner, move |input, out| input.impute_draws(out, count, seed).map(drop))
    }

    /// The table that `stickbreak project` writes, and a warning about the input if there is one.
    fn project(&self, source: &Bound<'_, PyAny>, runner: Runner) -> PyResult<(Batches, Option<String>)> {
        self.tabulate(source, &runner, |input, out| input.project(out).map(drop))
    }

    /// The tables that `stickbreak impute` writes: the input with its gaps filled, and intervals if there is a level.
    fn impute(
        &self,
        source: &Bound<'_, PyAny>,
        level: Option<f64>,
        runner: Runner,
    ) -> PyResult<((Batches, Batches), Option<String>)> {
        self.apply(source, &runner, move |input| {
            let (out, intervals) = (Output::memory(), Output::memory());
            input.impute(&out, level.map(|level| Intervals { out: &intervals, level }))?;
            Ok((out.into(), intervals.into()))
        })
    }

    /// The table that `stickbreak simulate` writes.
    fn simulate(&self, py: Python<'_>, rows: usize, seed: u64, runner: Runner) -> PyResult<Batches> {
        let state = self.0.clone();
        runner.run(py, move |link| {
            let most = MAX_CELLS / state.saved().features().len().max(1);
            if rows > most {
                return Err(Failure::value(format!("n_samples is {rows}, and at most {most} can be held in memory")));
            }
            let out = Output::memory();
            state.saved().simulate(&out, rows, seed, &link.control)?;
            Ok(out.into())
        })
    }
}

impl Fitted {
    fn map<'py>(
        &self,
        rows: PyReadonlyArray2<'py, f64>,
        runner: &Runner,
        work: fn(&Fit, ArrayView2<'_, f64>) -> std::result::Result<Array2<f64>, stickbreak_zoo::Error>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (py, state, rows) = (rows.py(), self.0.clone(), rows.as_array().as_standard_layout().into_owned());
        Ok(runner.run(py, move |_| Ok(work(state.saved().fit(), rows.view())?))?.into_pyarray(py))
    }

    /// The one table that `write` makes of more data.
    fn tabulate(
        &self,
        source: &Bound<'_, PyAny>,
        runner: &Runner,
        write: impl FnOnce(&NewInput<'_>, &Output) -> stickbreak_io::Result<()> + Send + 'static,
    ) -> PyResult<(Batches, Option<String>)> {
        self.apply(source, runner, |input| {
            let out = Output::memory();
            write(input, &out)?;
            Ok(out.into())
        })
    }

    /// Runs `work` on more data, whose columns are matched to the fit's.
    fn apply<T: Send + 'static>(
        &self,
        source: &Bound<'_, PyAny>,
        runner: &Runner,
        work: impl FnOnce(&NewInput<'_>) -> Result<T> + Send + 'static,
    ) -> PyResult<(T, Option<String>)> {
        let (py, source, state) = (source.py(), Source::new(source)?, self.0.clone());
        runner.run(py, move |link| {
            let (data, options) = source.watched(link);
            let input = state.saved().open(data, &options)?;
            Ok((work(&input)?, input.warning()))
        })
    }
}
