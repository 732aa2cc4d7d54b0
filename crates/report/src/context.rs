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

/// What is known of the data and the run besides the fit. Every part may be left empty.
#[derive(Debug, Clone, Default)]
pub struct Context<'a> {
    /// The name of the data, such as their file's.
    pub source: &'a str,
    /// The names of a table's columns. Columns without one are numbered.
    pub columns: &'a [String],
    /// The scores of some rows, as rows x dimensions. Without them, those that the fit keeps are shown, if any.
    pub scores: Option<ArrayView2<'a, f64>>,
    /// The labels of those rows. The first column that sorts them into groups colours the scores.
    pub labels: &'a [Labels<'a>],
    /// For PCA of images, the pixels of the image whose scores come first. It is rebuilt a dimension at a time.
    pub first_image: &'a [f64],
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
