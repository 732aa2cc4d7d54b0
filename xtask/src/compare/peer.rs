//! Running a rival's script, and judging its draws with our own diagnostics. `protocol.py` is the other end.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use ndarray::Array3;
use serde::Deserialize;
use serde_json::{Value, json};
use stickbreak_diagnostics::{Draws, Summary};

use super::bench::Bench;
use super::section::Section;
use crate::workspace;

/// A script in `benches/peers/`, and what it needs.
pub(super) struct Peer {
    script: &'static str,
    python: PathBuf,
    cmdstan: Option<(PathBuf, String)>,
    blas_threads: usize,
}

/// One run of one rival.
#[derive(Debug, Deserialize)]
pub(super) struct Run {
    pub(super) case: String,
    pub(super) program: String,
    /// The time limit, if it was stopped.
    pub(super) seconds: f64,
    pub(super) stopped: bool,
    figures: HashMap<String, f64>,
    names: Vec<String>,
    draws: Option<PathBuf>,
}

impl Peer {
    pub(super) fn new(bench: &Bench, script: &'static str) -> Result<Self> {
        Ok(Self::with_own_python(bench, script, bench.arguments.rivals.python()?))
    }

    pub(super) fn with_own_python(bench: &Bench, script: &'static str, python: PathBuf) -> Self {
        Self { script, python, cmdstan: None, blas_threads: bench.threads() }
    }

    pub(super) fn with_cmdstan(self, bench: &Bench) -> Result<Self> {
        Ok(Self { cmdstan: Some(bench.arguments.rivals.cmdstan()?), ..self })
    }

    /// Chains already fill the threads, and a threaded BLAS under each would slow them all.
    pub(super) fn with_parallel_chains(self) -> Self {
        Self { blas_threads: 1, ..self }
    }

    /// Runs the script with one argument.
    pub(super) fn call(&self, bench: &Bench, argument: impl AsRef<std::ffi::OsStr>) -> Result<()> {
        let cache = bench.arguments.rivals.cache()?;
        let mut command = Command::new(&self.python);
        command.arg("-B").arg(workspace::root().join("benches/peers").join(self.script)).arg(argument);
        command.env("PYTHONWARNINGS", "ignore::FutureWarning");
        // nutpie compiles with Numba, so PyTensor's own C compiler would only add to the wait.
        command.env("PYTENSOR_FLAGS", format!("cxx=,base_compiledir={}", cache.join("pytensor").display()));
        command.envs(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"].map(|name| (name, self.blas_threads.to_string())));
        workspace::output_of(&mut command).map(drop).context(self.script)
    }

    /// Sends `job` to the script, and notes the versions that it used in `section`.
    pub(super) fn run(&self, bench: &Bench, section: &mut Section, job: Value) -> Result<Vec<Run>> {
        #[derive(Deserialize)]
        struct Reply {
            versions: Vec<String>,
            runs: Vec<Run>,
        }
        let (cmdstan, version) = self.cmdstan.clone().unzip();
        let request = json!({
            "cache": bench.arguments.rivals.cache()?, "scratch": bench.scratch(""), "cmdstan": cmdstan.unwrap_or_default(),
            "threads": bench.threads(), "quick": bench.arguments.quick, "job": job,
        });
        self.call(bench, request.to_string())?;
        let reply: Reply = serde_json::from_slice(&fs::read(bench.scratch("reply.json"))?)?;
        section.versions.extend(version.into_iter().chain(reply.versions));
        Ok(reply.runs)
    }
}

impl Run {
    pub(super) fn figure(&self, name: &str) -> Result<f64> {
        self.figures.get(name).copied().with_context(|| format!("{} gave no {name}", self.program))
    }

    /// As chains x draws x quantities.
    pub(super) fn values(&self) -> Result<Array3<f64>> {
        Ok(ndarray_npy::read_npy(self.draws.as_ref().with_context(|| format!("{} gave no draws", self.program))?)?)
    }

    pub(super) fn named_draws(&self) -> Result<Draws> {
        Ok(Draws::new(self.names.clone(), self.values()?)?)
    }

    pub(super) fn summaries(&self) -> Result<Vec<Summary>> {
        Ok(self.named_draws()?.summarize())
    }
}

/// The worst of some quantities' diagnostics.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Worst {
    pub(super) ess: f64,
    pub(super) rhat: f64,
    /// The distance of a mean from ours, in combined Monte Carlo errors.
    pub(super) z: f64,
}

impl Worst {
    /// Over the quantities that `ours` has. One whose diagnostics are undefined has not mixed at all.
    pub(super) fn of(summaries: &[Summary], ours: &[Summary]) -> Result<Self> {
        let or = |value: f64, otherwise| if value.is_nan() { otherwise } else { value };
        ours.iter().try_fold(Self { ess: f64::INFINITY, rhat: 0.0, z: 0.0 }, |worst, ours| {
            let own = summaries.iter().find(|summary| summary.name == ours.name);
            let own = own.with_context(|| format!("there are no draws of `{}`", ours.name))?;
            let z = (own.mean - ours.mean).abs() / own.mcse_mean.hypot(ours.mcse_mean);
            Ok(Self {
                ess: worst.ess.min(or(own.ess_bulk, 0.0)),
                rhat: worst.rhat.max(or(own.rhat, f64::INFINITY)),
                z: worst.z.max(or(z, f64::INFINITY)),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn a_quantity_that_never_moved_is_the_worst_and_a_missing_one_is_an_error() {
        let moving = Array2::from_shape_fn((4, 100), |(chain, draw)| ((100 * chain + draw) as f64).powi(2).sin());
        let ours = [Summary::new("a", moving.view()), Summary::new("b", moving.view())];
        let theirs = [ours[0].clone(), Summary::new("b", Array2::ones((4, 100)).view())];
        assert_eq!(Worst::of(&ours, &ours).unwrap(), Worst { ess: ours[0].ess_bulk, rhat: ours[0].rhat, z: 0.0 });
        let worst = Worst::of(&theirs, &ours).unwrap();
        assert!(worst.ess == 0.0 && worst.rhat.is_infinite() && worst.z > 10.0, "{worst:?}");
        assert!(Worst::of(&theirs[..1], &ours).is_err());
    }
}
