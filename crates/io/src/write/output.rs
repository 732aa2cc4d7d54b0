//! Where a table goes, and in which format.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;

use crate::error::{Error, Result};

/// Where a table goes: to a file, whose extension names its format, or to record batches in memory.
#[derive(Clone, Debug)]
pub struct Output {
    path: PathBuf,
    /// Clones share the batches, so the caller's handle sees what a writer's received.
    batches: Option<Arc<Mutex<Vec<RecordBatch>>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Memory,
    #[cfg(feature = "parquet")]
    Parquet,
    Npy,
    Text {
        delimiter: u8,
    },
}

impl Output {
    /// An output in memory. Pass a reference to it, and then [take its batches](Self::take_batches).
    pub fn memory() -> Self {
        Self { path: "the output in memory".into(), batches: Some(Arc::default()) }
    }

    /// The table that was last written here: at least one batch, all of one schema. A file has none.
    pub fn take_batches(&self) -> Vec<RecordBatch> {
        self.exchange(Vec::new())
    }

    pub(super) fn exchange(&self, batches: Vec<RecordBatch>) -> Vec<RecordBatch> {
        let held = self.batches.as_ref().map(|held| held.lock().unwrap_or_else(PoisonError::into_inner));
        held.map(|mut held| std::mem::replace(&mut *held, batches)).unwrap_or_default()
    }

    /// The file, or a name for messages.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether writing here would replace this file, or a file in this folder.
    #[cfg_attr(not(feature = "fits"), allow(dead_code, reason = "only predictions must spare their input"))]
    pub(crate) fn replaces(&self, other: &Path) -> bool {
        let is_within = || match (self.path.canonicalize(), other.canonicalize()) {
            (Ok(own), Ok(other)) => own.starts_with(other),
            _ => false,
        };
        self.batches.is_none() && (super::is_same_file(&self.path, other) || is_within())
    }

    /// Whether it holds bare numbers, with no labels.
    pub(crate) fn is_array(&self) -> bool {
        matches!(self.format(), Ok(Format::Npy))
    }

    pub(crate) fn format(&self) -> Result<Format> {
        match (extension(&self.path).as_str(), is_gzip(&self.path)) {
            _ if self.batches.is_some() => Ok(Format::Memory),
            #[cfg(feature = "parquet")]
            ("parquet" | "pq" | "parq", false) => Ok(Format::Parquet),
            ("npy", false) => Ok(Format::Npy),
            ("csv", _) => Ok(Format::Text { delimiter: b',' }),
            ("tsv" | "txt" | "tab" | "dat" | "data", _) => Ok(Format::Text { delimiter: b'\t' }),
            _ => Err(Error::file(
                &self.path,
                "an output's format follows its extension, which must be .parquet, .npy, .csv, .tsv or .txt. \
                 Text may add .gz",
            )),
        }
    }
}

impl<P: AsRef<Path>> From<P> for Output {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().to_owned(), batches: None }
    }
}

impl From<&Output> for Output {
    fn from(output: &Output) -> Self {
        output.clone()
    }
}

pub(super) fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// In lower case, and looking past a final `.gz`.
pub(crate) fn extension(path: &Path) -> String {
    let inner = path.file_stem().filter(|_| is_gzip(path)).map_or(path, Path::new);
    inner.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
