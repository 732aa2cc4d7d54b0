//! The choices that a file cannot make for itself.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::table::Features;

/// How to read an input. The default works everything out from the file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    /// What the cells must be.
    pub values: Values,
    /// The features, and no others. `first:last` is a run of columns.
    pub columns: Vec<String>,
    /// Columns to leave out.
    pub exclude: Vec<String>,
    /// Columns that are labels, even if numeric.
    pub labels: Vec<String>,
    /// For counts, a label column that multiplies the means of each row, such as its time at risk.
    pub exposure: Option<String>,
    /// Columns whose effects are fitted and not counted, each perhaps followed by `=numeric` or `=categorical`.
    pub covariates: Vec<String>,
    /// For `pca`, features or runs of them to take in a given way.
    #[cfg(feature = "fits")]
    pub treatments: Vec<(String, stickbreak_zoo::Treatment)>,
    /// Markers of a missing value, besides the usual ones. A number applies to every format.
    pub missing: Vec<String>,
    /// Scales of answers in words, each from lowest to highest. A column of such words is a feature from 1 up.
    pub order: Vec<Vec<String>>,
    /// Whether to fit the table as it stands: with its totals, and though it looks like correlations or like answers.
    pub as_is: bool,
    /// The input is a correlation or covariance matrix of so many rows.
    pub observations: Option<usize>,
    /// A workbook's sheet. By default, the first with a table of numbers.
    pub sheet: Option<String>,
    /// The layer of an `.h5ad` file to read in place of `X`, or `raw`.
    pub layer: Option<String>,
    /// Whether the file has one row per feature.
    pub transpose: bool,
    /// The height and width of the image that each row holds.
    pub shape: Option<[usize; 2]>,
    /// Whether a long stack counts its positions from 0 even if none is 0, as far as they then fit its `shape`.
    pub counts_from_zero: bool,
    /// The columns of a long table.
    pub long: LongColumns,
    /// What a pair that a long table leaves out means.
    pub absent: Option<Absent>,
    /// For a reduced stack, a table of how often each value occurs.
    #[serde(skip)]
    pub histogram: Option<PathBuf>,
    /// How a text table is written.
    pub dialect: Dialect,
    /// Raised from another thread, this ends reading with [`Error::Interrupted`].
    #[serde(skip)]
    pub interrupt: Arc<AtomicBool>,
}

impl ReadOptions {
    pub(crate) fn check_interrupt(&self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// What an earlier input looked like. It guides the reading of a new one, as far as the new one has the same columns.
#[derive(Clone, Copy)]
pub(crate) struct Expected<'a> {
    pub(crate) features: &'a Features,
    pub(crate) labels: &'a [String],
    pub(crate) long: &'a LongColumns,
}

/// How a covariate acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CovariateKind {
    Numeric,
    Categorical,
}

impl CovariateKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Numeric => "numeric",
            Self::Categorical => "categorical",
        }
    }

    /// One of [`ReadOptions::covariates`], as its name and any kind that follows it.
    pub(crate) fn split(given: &str) -> (&str, Option<Self>) {
        let ends_in = |kind: Self| Some((given.strip_suffix(kind.name())?.strip_suffix('=')?, Some(kind)));
        ends_in(Self::Numeric).or(ends_in(Self::Categorical)).unwrap_or((given, None))
    }
}

/// What the cells of an input must be, where they are not missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Values {
    /// Finite numbers.
    #[default]
    Real,
    /// Whole numbers from 0, however they are stored.
    Counts,
}

/// What a pair that a long table leaves out means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Absent {
    /// It was observed, and was zero.
    Zero,
    /// It was not observed.
    Missing,
}

/// The columns of a long table, where they do not have the usual names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LongColumns {
    /// In place of `row`.
    pub row: Option<String>,
    /// In place of `col`.
    pub column: Option<String>,
    /// In place of `value`.
    pub value: Option<String>,
    /// In place of `image`.
    pub image: Option<String>,
}

impl LongColumns {
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        [&self.row, &self.column, &self.value, &self.image].into_iter().flatten()
    }
}

/// How a text table is written. What is left out is worked out from its first lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dialect {
    /// Such as `shift_jis` or `windows-1252`. Without it, UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// The byte between cells.
    pub delimiter: Option<u8>,
    /// The decimal mark. Given this, the other mark may group thousands.
    pub decimal: Option<Decimal>,
    /// Whether a line of names comes before the data.
    pub header: Option<bool>,
    /// Lines, or a sheet's rows, to leave out: the first and the last of each run, counted from 1.
    pub skip_lines: Vec<[usize; 2]>,
}

impl Dialect {
    pub(crate) fn holds_line(runs: &[[usize; 2]], line: usize) -> bool {
        runs.iter().any(|&[first, last]| (first..=last).contains(&line))
    }
}

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// `1.5`
    Point,
    /// `1,5`
    Comma,
}
