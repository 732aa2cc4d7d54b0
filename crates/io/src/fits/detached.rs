//! A fit without its data: one that was loaded, or whose rows were never on this machine.

use std::io;
use std::path::Path;

use stickbreak_zoo::Fit;

use super::saved::{FIT_FOLDER, SavedFit};
use super::summary::Summary;
use crate::error::{AtPath, Error, Result};
use crate::read::{Description, Outline, ReadOptions};
use crate::table::Features;
use crate::write::OutputFolder;

impl SavedFit {
    /// The fit of a table that this crate did not read. `format` says what that was, such as `a Spark table`.
    pub fn of_table(fit: Fit, name: &str, format: &str, columns: Vec<String>) -> Result<Self> {
        let (name, shape) = (Path::new(name), fit.shape());
        if columns.len() != fit.observed_mean().len() {
            return Err(Error::file(name, "its names do not match the fit's columns"));
        }
        let outline = Outline::new(name, format.to_owned(), Features::Named(columns), Some(shape.rows));
        let description = Description::new(&outline, shape.rows, shape.missing);
        Ok(Self { fit, features: outline.features, description, options: ReadOptions::default() })
    }

    /// The options that the data were read with.
    pub fn options(&self) -> &ReadOptions {
        &self.options
    }

    /// Writes the fit's folder without the tables that describe rows, and with whatever `add` writes to it.
    pub fn save_with(&self, out: &Path, replace: bool, add: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let folder = OutputFolder::create(out, FIT_FOLDER, replace)?;
        self.write_beside(folder.path(), out, || add(folder.path()).at(out))?;
        let summary = Summary::without_rows(self, folder.files()?);
        folder.commit(&summary)
    }
}
