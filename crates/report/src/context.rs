//! What a report needs to know that a fit does not.

use ndarray::ArrayView2;

/// A column of labels, with one cell for each row of the scores.
#[derive(Debug, Clone, Default)]
pub struct Labels<'a> {
    /// The column's name.
    pub name: &'a str,
    /// Its cells. An empty one has no label.
    pub cells: Vec<&'a str>,
}

/// A row that fits badly.
#[derive(Debug, Clone, Copy)]
pub struct SurprisingRow<'a> {
    /// Its position, from 0.
    pub number: usize,
    /// What to call it.
    pub name: &'a str,
    /// Larger the worse it fits.
    pub surprise: f64,
}

/// A cell that the fit discounted.
#[derive(Debug, Clone, Copy)]
pub struct StrayCell<'a> {
    /// What to call its row.
    pub row: &'a str,
    /// Its column's position, from 0.
    pub column: usize,
    /// What it holds.
    pub value: f64,
    /// What the rest of its row suggests.
    pub expected: f64,
}

/// How well the rows fit, as `Fit::inspect` finds.
#[derive(Debug, Clone, Default)]
pub struct Misfits<'a> {
    /// The position and the surprise of every row, or of an even sample.
    pub surprises: Vec<(usize, f64)>,
    /// The most surprising rows, worst first.
    pub worst_rows: Vec<SurprisingRow<'a>>,
    /// Some of the stray cells, worst first.
    pub strays: Vec<StrayCell<'a>>,
    /// How many there are in all.
    pub stray_count: usize,
}

/// What is known of the data and the run besides the fit. Every part may be left empty.
#[derive(Debug, Clone, Default)]
pub struct Context<'a> {
    /// The name of the data, such as their file's.
    pub source: &'a str,
    /// The names of a table's columns. Columns without one are numbered.
    pub columns: &'a [String],
    /// The scores of some rows, as `Fit::project` gives them. Without them, any that the fit keeps are shown.
    pub scores: Option<ArrayView2<'a, f64>>,
    /// The labels of those rows. The first column that sorts them into groups colours the scores.
    pub labels: &'a [Labels<'a>],
    /// For PCA of images, the pixels of the image whose scores come first. It is rebuilt a dimension at a time.
    pub first_image: &'a [f64],
    /// The rows and the cells that fit worst.
    pub misfits: Misfits<'a>,
    /// The command or the code that repeats the run.
    pub command: &'a str,
    /// How the input was read, a line for each remark.
    pub input_notes: &'a str,
}

impl Context<'_> {
    pub(crate) fn column_name(&self, column: usize) -> String {
        self.columns.get(column).cloned().unwrap_or_else(|| format!("Column {}", column + 1))
    }
}
