//! What a job works with: its data, a scratch folder, and our own command.

use std::ffi::OsStr;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use ndarray::Array2;
use serde::Deserialize;
use stickbreak_diagnostics::Summary;
use stickbreak_io::{Column, Content, Input, ReadOptions};
use tempfile::TempDir;

use super::Arguments;
use super::jobs::NotGiven;
use crate::workspace;

/// The exit status of a fit that was saved without having converged.
const NOT_CONVERGED: i32 = 3;

pub(super) struct Bench<'a> {
    pub(super) arguments: &'a Arguments,
    binary: &'a Path,
    scratch: TempDir,
}

/// A whole process, as `benches/peers/measure.py` saw it.
#[derive(Debug, Deserialize)]
pub(super) struct Process {
    status: i32,
    output: String,
    pub(super) seconds: f64,
    pub(super) cpu_seconds: f64,
    pub(super) megabytes: f64,
}

/// What the jobs need of a fit's `summary.json`.
#[derive(Debug, Deserialize)]
pub(super) struct Fitted {
    /// The first version had no such verdict.
    #[serde(default)]
    pub(super) settled: bool,
    pub(super) dimension: Dimension,
    pub(super) elbo: Option<f64>,
    pub(super) timing: Stages,
    pub(super) quantities: Vec<Summary>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Dimension {
    pub(super) estimate: usize,
}

#[derive(Debug, Deserialize)]
pub(super) struct Stages {
    pub(super) reading: f64,
    pub(super) fitting: f64,
    pub(super) summarising: f64,
    pub(super) writing: f64,
}

impl<'a> Bench<'a> {
    pub(super) fn new(arguments: &'a Arguments, binary: &'a Path) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("scratch-").tempdir_in(arguments.rivals.cache()?)?;
        Ok(Self { arguments, binary, scratch })
    }

    pub(super) fn threads(&self) -> usize {
        self.arguments.threads.into()
    }

    /// `usual`, or `tiny` if the job is only being tried out.
    pub(super) fn sized<T>(&self, usual: T, tiny: T) -> T {
        if self.arguments.quick { tiny } else { usual }
    }

    /// A path that is removed when the job ends.
    pub(super) fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// A third party's file, from `--data`.
    pub(super) fn data(&self, name: &str) -> Result<PathBuf> {
        let path = self.arguments.data.as_ref().map(|folder| folder.join(name)).filter(|path| path.exists());
        Ok(path::absolute(path.ok_or_else(|| NotGiven(format!("it needs {name} in the folder of --data")))?)?)
    }

    /// Saves a table for a rival.
    pub(super) fn save_array(&self, name: &str, table: &impl ndarray_npy::WriteNpyExt) -> Result<PathBuf> {
        let path = self.scratch(&format!("{name}.npy"));
        ndarray_npy::write_npy(&path, table)?;
        Ok(path)
    }

    /// Runs `stickbreak WORDS PATHS --out OUT`, replacing any earlier output.
    pub(super) fn command(&self, words: &str, paths: &[&Path], out: &Path, threads: usize) -> Result<Process> {
        let mut command = Command::new("python3");
        command.arg("-BS").arg(workspace::root().join("benches/peers/measure.py")).arg(self.binary);
        command.args(words.split_whitespace()).args(paths).args([OsStr::new("--out"), out.as_os_str()]);
        let output = command.args(["--force", "--quiet", "--threads", &threads.to_string()]).output();
        let output = output.context("cannot start python3, which measures memory")?;
        let process: Process = serde_json::from_slice(&output.stdout)
            .with_context(|| format!("cannot measure stickbreak: {}", String::from_utf8_lossy(&output.stderr)))?;
        ensure!([0, NOT_CONVERGED].contains(&process.status), "`stickbreak {words}` failed: {}", process.output);
        Ok(process)
    }

    /// Runs a command that fits, into the scratch folder `fit`.
    pub(super) fn fit(&self, words: &str, input: &Path, threads: usize) -> Result<(Process, Fitted)> {
        let out = self.scratch("fit");
        let process = self.command(words, &[input], &out, threads)?;
        Ok((process, serde_json::from_slice(&fs::read(out.join("summary.json"))?)?))
    }
}

/// The binary to time, built if none was given.
pub(super) fn binary(arguments: &Arguments) -> Result<PathBuf> {
    if let Some(binary) = &arguments.binary {
        ensure!(binary.is_file(), "--binary: {} is not a file", binary.display());
        return Ok(path::absolute(binary)?);
    }
    let build = ["build", "--release", "--package", "stickbreak-cli"];
    workspace::output_of(workspace::cargo().args(build))?;
    Ok(std::env::current_exe()?.with_file_name("stickbreak"))
}

pub(super) fn hardware(threads: usize) -> String {
    let cpu = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = cpu.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':')).map(|(_, name)| name);
    let vectors = [(" avx512f", " with AVX-512"), (" avx2", " with AVX2")].into_iter().find(|set| cpu.contains(set.0));
    let name = name.map_or(std::env::consts::ARCH, str::trim);
    format!("{name}{}, {threads} threads", vectors.map_or("", |set| set.1))
}

pub(super) fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> Result<T> {
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(work))
}

/// The result of `work`, and its seconds.
pub(super) fn timed<T, E: Into<anyhow::Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<(T, f64)> {
    let started = Instant::now();
    let result = work().map_err(Into::into)?;
    Ok((result, started.elapsed().as_secs_f64()))
}

/// The numeric columns of a table.
pub(super) fn read_table(path: &Path) -> Result<Array2<f64>> {
    Ok(Input::open(path, &ReadOptions::default())?.collect()?.values)
}

pub(super) fn write_table(path: &Path, content: Content, table: &Array2<f64>) -> Result<()> {
    let columns = (0..table.ncols()).map(|column| Column::new(format!("c{column}"), content)).collect();
    Ok(stickbreak_io::write_table(path, columns, &[], table.view())?)
}
