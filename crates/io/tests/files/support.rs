//! Fixtures and scratch files.

use std::fs;
use std::path::{Path, PathBuf};

use ndarray::{Array2, ArrayView2};
use proptest::test_runner::{Config, RngSeed};
use stickbreak_io::{Block, Data, Input, Output, ReadOptions, Table, Values};
use tempfile::TempDir;

pub(crate) const NAN: f64 = f64::NAN;

/// What most fixtures hold.
pub(crate) fn grid() -> Array2<f64> {
    Array2::from_shape_fn((6, 3), |(row, column)| ((7 * row + 5 * column + 2) % 11) as f64)
}

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/inputs").join(name)
}

/// A made-up table in a layout that people really save.
pub(crate) fn case(name: &str) -> PathBuf {
    fixture("../cases").join(name)
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Writes the input again with this value in its gaps.
#[track_caller]
pub(crate) fn fill_with(value: f64, data: impl Into<Data>, options: &ReadOptions, out: impl Into<Output>) {
    // Every cell is overwritten, since only those in gaps are to count.
    let fill = |block: &mut Block| {
        block.values.fill(value);
        Ok(())
    };
    Input::open(data, options).unwrap().rewrite(out, fill).unwrap();
}

pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }
}

/// An input that was read whole.
pub(crate) struct Read {
    pub(crate) features: Vec<String>,
    pub(crate) table: Table,
}

impl Read {
    pub(crate) fn label(&self, name: &str) -> Vec<&str> {
        let position = self.table.description.labels.iter().position(|label| label == name);
        self.table.labels[position.unwrap_or_else(|| panic!("{name} is not a label"))].iter().collect()
    }

    /// NaN equals NaN here.
    #[track_caller]
    pub(crate) fn assert_values(&self, expected: ArrayView2<'_, f64>) {
        let comparable = |values: ArrayView2<'_, f64>| values.mapv(|value| (!value.is_nan()).then_some(value));
        assert_eq!(comparable(self.table.values.view()), comparable(expected), "{}", self.table.description);
    }

    #[track_caller]
    pub(crate) fn assert_says(&self, words: &[&str]) {
        assert_has(&self.table.description.to_string(), words);
    }
}

pub(crate) fn try_read(path: &Path, options: &ReadOptions) -> Result<Read, String> {
    let input = Input::open(path, options).map_err(|error| error.to_string())?;
    let table = input.collect().map_err(|error| error.to_string())?;
    Ok(Read { features: input.features().names().collect(), table })
}

#[track_caller]
pub(crate) fn read(path: &Path) -> Read {
    try_read(path, &ReadOptions::default()).unwrap()
}

pub(crate) fn try_text(contents: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Read, String> {
    try_read(&Scratch::new().file("data.csv", contents), options)
}

#[track_caller]
pub(crate) fn text(contents: impl AsRef<[u8]>) -> Read {
    try_text(contents, &ReadOptions::default()).unwrap()
}

pub(crate) fn options(change: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    let mut options = ReadOptions::default();
    change(&mut options);
    options
}

pub(crate) fn counts() -> ReadOptions {
    options(|options| options.values = Values::Counts)
}

pub(crate) fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

#[track_caller]
pub(crate) fn assert_has(message: &str, words: &[&str]) {
    for word in words {
        assert!(message.contains(word), "{word:?} is not in: {message}");
    }
}

#[track_caller]
pub(crate) fn assert_fails<T>(result: Result<T, impl ToString>, words: &[&str]) {
    assert_has(&result.err().expect("it should fail").to_string(), words);
}
