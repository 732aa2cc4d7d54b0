//! A scratch folder to run the program in, and data of a known dimension.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use ndarray::Array2;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand_distr::{Distribution, Poisson, StandardNormal};
use serde_json::Value;
use stickbreak_io::{Input, ReadOptions, Table};
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_stickbreak");
/// For a test that is not about convergence.
pub(crate) const BRIEFLY: &str = "--chains 2 --draws 40 --until converged";

pub(crate) struct Folder(TempDir);

pub(crate) struct Run {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Run {
    /// Checks the exit status, and that the program said these things on either stream.
    #[track_caller]
    pub(crate) fn ends(self, status: i32, words: &[&str]) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.status, Some(status), "{said}");
        words.iter().for_each(|word| assert!(said.contains(word), "{word:?} is not in: {said}"));
        self
    }
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs the program in a shell that has first run `setup`.
    #[cfg(unix)]
    pub(crate) fn run_after(&self, setup: &str, arguments: &str) -> Run {
        let script = format!("{setup}; exec \"$0\" {arguments}");
        Command::new("sh").args(["-c", &script, PROGRAM]).current_dir(&self.0).output().unwrap().into()
    }

    /// Runs a fit that is too short to converge, and so is saved with status 3.
    #[track_caller]
    pub(crate) fn fit_briefly(&self, arguments: &str) -> Run {
        self.run(&format!("{arguments} {BRIEFLY}")).ends(3, &["Saved in"])
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// Writes a CSV file whose rows are labelled `s0`, `s1`, … and whose columns are `c0`, `c1`, … in the given order.
    pub(crate) fn write_columns(&self, name: &str, values: &Array2<f64>, order: &[usize]) {
        let header: String = order.iter().map(|column| format!(",c{column}")).collect();
        let line = |row| {
            order.iter().fold(format!("s{row}"), |line, &column| format!("{line},{}", values[[row, column]])) + "\n"
        };
        self.write(name, format!("sample{header}\n{}", (0..values.nrows()).map(line).collect::<String>()));
    }

    pub(crate) fn write_table(&self, name: &str, values: &Array2<f64>) {
        self.write_columns(name, values, &Vec::from_iter(0..values.ncols()));
    }

    pub(crate) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn summary(&self, fit: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{fit}/summary.json"))).unwrap()
    }

    pub(crate) fn table(&self, name: &str) -> Table {
        Input::open(self.path(name), &ReadOptions::default()).unwrap().collect().unwrap()
    }

    /// The names in a folder, hidden ones included.
    pub(crate) fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Copies one of the readers' fixtures here.
    pub(crate) fn add_fixture(&self, name: &str) {
        fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/inputs").join(name), self.path(name))
            .unwrap();
    }
}

fn normals(shape: (usize, usize), rng: &mut ChaCha8Rng) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || StandardNormal.sample(rng))
}

/// 120 x 12 of the given rank, plus noise of sd 0.5.
pub(crate) fn real(rank: usize) -> Array2<f64> {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    normals((120, rank), rng).dot(&normals((rank, 12), rng)) + 0.5 * normals((120, 12), rng)
}

/// 60 x 20 Poisson counts whose log means have a pattern of rank 2.
pub(crate) fn counts() -> Array2<f64> {
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    let log_means = 3.0 + 0.4 * normals((60, 2), rng).dot(&normals((2, 20), rng));
    log_means.mapv(|log_mean| Poisson::new(log_mean.exp()).unwrap().sample(rng))
}

/// The same with every seventh cell hidden.
pub(crate) fn with_gaps(values: &Array2<f64>) -> Array2<f64> {
    let mut gappy = values.clone();
    gappy.iter_mut().step_by(7).for_each(|cell| *cell = f64::NAN);
    gappy
}

/// The observed cells as lines of a long table, under this header.
pub(crate) fn long_form(header: &str, values: &Array2<f64>) -> String {
    let observed = values.indexed_iter().filter(|(_, value)| !value.is_nan());
    observed.fold(format!("{header}\n"), |file, ((row, column), value)| file + &format!("s{row},c{column},{value}\n"))
}
