//! A fit with the account of its data, and the file that keeps them.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use stickbreak_zoo::{Fit, FitRecord, LoadError};

use crate::error::{AtPath, Error, Result};
use crate::read::{Description, ReadOptions};
use crate::table::Features;
use crate::write::{ArvizData, FolderKind};

/// How a fit's folder is recognised.
pub const FIT_FOLDER: FolderKind =
    FolderKind { description: "a stickbreak fit", marker: "summary.json", file_list: "/stickbreak_files" };

const STATE_FILE: &str = "fit.bin";

/// A fit, and what it takes to read more data of the same kind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedFit {
    pub(super) fit: Fit,
    pub(super) features: Features,
    pub(super) description: Description,
    pub(super) options: ReadOptions,
}

impl FitRecord for SavedFit {
    fn fit_mut(&mut self) -> &mut Fit {
        &mut self.fit
    }
}

impl SavedFit {
    /// Loads the fit in a folder that [`FittedFile::save`](crate::FittedFile::save) or the command line wrote.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let folder = folder.as_ref();
        let refusal = |problem: String| Error::SavedFit { path: folder.to_owned(), problem };
        let unread = |file: &str, reason: LoadError| match reason {
            LoadError::Damaged(detail) => refusal(LoadError::Damaged(format!("{file}: {detail}")).to_string()),
            reason => refusal(reason.to_string()),
        };
        let damaged = |file: &str, detail: &dyn std::fmt::Display| unread(file, LoadError::Damaged(detail.to_string()));

        fs::metadata(folder).at(folder)?;
        let marker = FIT_FOLDER.marker;
        let summary =
            fs::read(folder.join(marker)).map_err(|reason| refusal(format!("not a saved fit ({marker}: {reason})")))?;
        let summary = serde_json::from_slice::<Versioned>(&summary).map_err(|reason| damaged(marker, &reason))?;
        LoadError::check_version(summary.format_version).map_err(|reason| unread(marker, reason))?;

        let bytes = fs::read(folder.join(STATE_FILE)).map_err(|reason| damaged(STATE_FILE, &reason))?;
        let saved = Self::from_bytes(&bytes).map_err(|reason| unread(STATE_FILE, reason))?;
        if saved.features.len() != saved.fit.observed_mean().len() {
            return Err(damaged(STATE_FILE, &"its names do not match its columns"));
        }
        Ok(saved)
    }

    pub(super) fn write_state(&self, folder: &Path) -> Result<()> {
        let path = folder.join(STATE_FILE);
        fs::write(&path, self.to_bytes()).at(&path)
    }

    /// The same fit, giving scores of unit variance.
    #[must_use]
    pub fn whitened(self) -> Self {
        Self { fit: self.fit.whitened(), ..self }
    }

    /// The posterior.
    pub fn fit(&self) -> &Fit {
        &self.fit
    }

    /// The names of the columns that were fitted.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// How the data were read.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Writes the draws and the sampler's statistics as a Zarr store for ArviZ.
    pub fn export(&self, path: &Path, replace: bool) -> Result<()> {
        let posterior = ArvizData::new(self.fit.draws());
        self.fit.sampler_statistics().into_iter().fold(posterior, ArvizData::sample_stats).write_zarr(path, replace)
    }
}
