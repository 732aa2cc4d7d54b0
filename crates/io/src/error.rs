//! What can go wrong with a file, and where.

use std::fmt;
use std::path::{Path, PathBuf};

/// The result of reading or writing.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to read or write. Each message names the file, and says what to do where that is known.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error("{}: {reason}", path.display())]
    System {
        /// The file or folder.
        path: PathBuf,
        /// The system's own account.
        reason: std::io::Error,
    },
    /// A file as a whole cannot be used as asked.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// One line or cell is at fault.
    #[error("{place}: {problem}")]
    Cell {
        /// Where it is.
        place: Place,
        /// What is wrong with it.
        problem: String,
    },
    /// The input is past one of the [`limits`](crate::limits), or past the memory at hand.
    #[error("{}: {problem}", path.display())]
    TooLarge {
        /// The file or folder.
        path: PathBuf,
        /// The size asked for, and the limit.
        problem: String,
    },
    /// The input was written to while it was in use.
    #[error("{}: it changed while it was being read", path.display())]
    Changed {
        /// The file or folder.
        path: PathBuf,
    },
    /// The model cannot take the data or the settings.
    #[cfg(feature = "fits")]
    #[error("{}: {reason}", path.display())]
    Model {
        /// The data's file or folder.
        path: PathBuf,
        /// The model's own account.
        reason: stickbreak_zoo::Error,
    },
    /// A folder does not hold a fit that this version can load.
    #[cfg(feature = "fits")]
    #[error("{}: {problem}", path.display())]
    SavedFit {
        /// The folder.
        path: PathBuf,
        /// Whether the fit is absent, newer or damaged.
        problem: String,
    },
    /// The caller's [`interrupt`](crate::ReadOptions::interrupt) flag was raised, or a fit was cancelled with no draws.
    #[error("interrupted, with nothing yet to save")]
    Interrupted,
}

impl Error {
    pub(crate) fn file(path: &Path, problem: impl fmt::Display) -> Self {
        Self::File { path: path.to_owned(), problem: problem.to_string() }
    }

    /// One pass over a file contradicts another.
    pub(crate) fn changed(path: &Path) -> Self {
        Self::Changed { path: path.to_owned() }
    }

    #[cfg(feature = "fits")]
    pub(crate) fn model(path: &Path) -> impl Fn(stickbreak_zoo::Error) -> Self {
        |reason| match reason {
            stickbreak_zoo::Error::Cancelled(_) => Self::Interrupted,
            reason => Self::Model { path: path.to_owned(), reason },
        }
    }

    pub(crate) fn too_large(path: &Path, problem: String) -> Self {
        Self::TooLarge { path: path.to_owned(), problem }
    }
}

/// A line or a cell of a file, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file.
    pub path: PathBuf,
    /// Such as `line 7, column "height"`.
    pub position: String,
}

impl Place {
    pub(crate) fn new(path: &Path, position: String) -> Self {
        Self { path: path.to_owned(), position }
    }

    pub(crate) fn in_column(mut self, name: &str) -> Self {
        self.position = format!("{}, column {name:?}", self.position);
        self
    }

    pub(crate) fn error(self, problem: impl fmt::Display) -> Error {
        Error::Cell { place: self, problem: problem.to_string() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, {}", self.path.display(), self.position)
    }
}

/// Adds the path that `std::io` errors leave out.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<std::io::Error>> AtPath<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|reason| Error::System { path: path.to_owned(), reason: reason.into() })
    }
}

/// The same for the errors of Arrow and Parquet.
pub(crate) trait AtArrow<T> {
    fn in_table(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<arrow_schema::ArrowError>> AtArrow<T> for Result<T, E> {
    fn in_table(self, path: &Path) -> Result<T> {
        self.map_err(|reason| Error::file(path, reason.into()))
    }
}

/// Runs a decoder of this kind of file. Decoders meet some kinds of damage with a panic.
#[cfg(any(feature = "hdf5", feature = "images", feature = "parquet", feature = "workbooks"))]
pub(crate) fn decode<T, E: fmt::Display>(path: &Path, kind: &str, step: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let reason = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(step)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "its contents contradict each other".to_owned(),
    };
    Err(Error::file(path, format!("not a readable {kind}; it may be cut short or damaged ({reason})")))
}
