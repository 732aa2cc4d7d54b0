//! A fit with the account of its data, and the file that keeps them.
//!
//! `fit.bin` is a signature, the format version, a CRC-32 of the rest, and then MessagePack with named fields, which
//! keeps NaN and lets a field be added without a new version.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use crc32fast::Hasher;
use serde::{Deserialize, Serialize};
use stickbreak_zoo::Fit;

use crate::error::{AtPath, Error, Result};
use crate::read::{Description, ReadOptions};
use crate::table::Features;
use crate::write::{ArvizData, FolderKind};

/// The version of the saved form that this library writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// How a fit's folder is recognised.
pub const FIT_FOLDER: FolderKind =
    FolderKind { description: "a stickbreak fit", marker: "summary.json", file_list: "/stickbreak_files" };

const STATE_FILE: &str = "fit.bin";
const SIGNATURE: &[u8] = b"stickbreak fit\n\0";

/// A fit, and what it takes to read more data of the same kind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedFit {
    pub(super) fit: Fit,
    pub(super) features: Features,
    pub(super) description: Description,
    pub(super) options: ReadOptions,
}

struct Checksummed {
    file: File,
    hasher: Hasher,
}

impl Write for Checksummed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|&written| self.hasher.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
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
        let damaged =
            |detail: &dyn std::fmt::Display| refusal(format!("the fit is damaged ({detail}). Fit the data again"));
        let check_version = |version: u64| match version {
            0 => Err(damaged(&"it has no format version")),
            version if version <= FORMAT_VERSION.into() => Ok(()),
            version => Err(refusal(format!(
                "the fit has format version {version}, which is newer than this stickbreak's, {FORMAT_VERSION}. Upgrade stickbreak"
            ))),
        };

        fs::metadata(folder).at(folder)?;
        let marker = FIT_FOLDER.marker;
        let summary =
            fs::read(folder.join(marker)).map_err(|reason| refusal(format!("not a saved fit ({marker}: {reason})")))?;
        let summary =
            serde_json::from_slice::<Versioned>(&summary).map_err(|reason| damaged(&format!("{marker}: {reason}")))?;
        check_version(summary.format_version)?;

        let bytes = fs::read(folder.join(STATE_FILE)).map_err(|reason| damaged(&format!("{STATE_FILE}: {reason}")))?;
        let parts = bytes.strip_prefix(SIGNATURE).and_then(|rest| {
            let (version, rest) = rest.split_first_chunk()?;
            let (checksum, state) = rest.split_first_chunk()?;
            Some((u32::from_le_bytes(*version), u32::from_le_bytes(*checksum), state))
        });
        let (version, checksum, state) = parts.ok_or_else(|| damaged(&format!("{STATE_FILE} has no signature")))?;
        check_version(version.into())?;
        if crc32fast::hash(state) != checksum {
            return Err(damaged(&format!("{STATE_FILE} does not match its checksum")));
        }
        let saved: Self = rmp_serde::from_slice(state).map_err(|reason| damaged(&reason))?;
        saved.fit.validate().map_err(|reason| damaged(&reason))?;
        if saved.features.len() != saved.fit.observed_mean().len() {
            return Err(damaged(&"its names do not match its columns"));
        }
        Ok(saved)
    }

    pub(super) fn write_state(&self, folder: &Path) -> Result<()> {
        let path = folder.join(STATE_FILE);
        let head = |checksum: u32| [SIGNATURE, &FORMAT_VERSION.to_le_bytes(), &checksum.to_le_bytes()].concat();
        let write = || {
            let mut file = File::create(&path)?;
            file.write_all(&head(0))?;
            let mut state = BufWriter::with_capacity(1 << 16, Checksummed { file, hasher: Hasher::new() });
            rmp_serde::encode::write_named(&mut state, self).map_err(|reason| match reason {
                rmp_serde::encode::Error::InvalidValueWrite(reason) => reason.into(),
                reason => io::Error::other(reason),
            })?;
            let Checksummed { mut file, hasher } = state.into_inner()?;
            file.rewind()?;
            file.write_all(&head(hasher.finalize()))?;
            file.sync_data()
        };
        write().at(&path)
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
