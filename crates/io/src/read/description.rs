//! How an input was read, in plain words.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::source::Outline;
use crate::words;

/// How an input was read: its shape, labels and gaps. Displaying it gives a few plain sentences.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    /// The file or folder.
    pub path: PathBuf,
    /// Such as `a Parquet file in long form`.
    pub format: String,
    /// Rows of the table, or images in the stack.
    pub rows: usize,
    /// Features, or pixels in an image.
    pub columns: usize,
    /// For a stack, each image's height and width.
    pub image_shape: Option<[usize; 2]>,
    /// For a long stack, whether its positions count from 0 and not from 1.
    #[serde(default)]
    pub counts_from_zero: bool,
    /// The number of missing cells.
    pub missing: usize,
    /// The names of the label columns.
    pub labels: Vec<String>,
    /// Each decision that the user may want to overrule.
    pub notes: Vec<String>,
}

impl Description {
    pub(crate) fn new(outline: &Outline, rows: usize, missing: usize) -> Self {
        Self {
            // A path that is not Unicode could not be saved as JSON.
            path: outline.path.to_string_lossy().into_owned().into(),
            format: outline.format.clone(),
            rows,
            columns: outline.features.len(),
            image_shape: outline.image_shape,
            counts_from_zero: outline.counts_from_zero,
            missing,
            labels: outline.labels.clone(),
            notes: outline.notes.clone(),
        }
    }
}

impl fmt::Display for Description {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = match self.image_shape {
            Some([height, width]) => format!("{} of {height} x {width}", words::count(self.rows, "image")),
            None => format!("{} x {}", words::count(self.rows, "row"), words::count(self.columns, "column")),
        };
        let share = 100.0 * self.missing as f64 / (self.rows as f64 * self.columns as f64);
        let gaps = match self.missing {
            0 => "no gaps".to_owned(),
            missing => format!("{} ({share:.1}%)", words::count(missing, "missing cell")),
        };
        let labels = if self.labels.is_empty() { "none".to_owned() } else { words::list(&self.labels) };
        write!(formatter, "Read {} as {}: {shape}, {gaps}. Labels: {labels}.", self.path.display(), self.format)?;
        self.notes.iter().try_for_each(|note| write!(formatter, "\n  {note}"))
    }
}
