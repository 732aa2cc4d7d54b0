//! One output file, written under a hidden name and then renamed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{AtPath, Error, Result};

/// Starts the name of everything unfinished. Hidden names are skipped by the readers, ours and others'.
pub(super) const UNFINISHED: &str = ".stickbreak-unfinished-";

/// Dropped before [`commit`](Self::commit), it leaves nothing behind, and any earlier file as it was.
pub(super) struct OutputFile {
    target: PathBuf,
    unfinished: TempPath,
}

impl OutputFile {
    pub(super) fn create(path: &Path) -> Result<(Self, File)> {
        // Through a symbolic link, it is the file that is replaced and not the link.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let earlier = fs::metadata(&target).ok();
        if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
            return Err(Error::file(path, "it exists and is not an ordinary file"));
        }
        fs::create_dir_all(parent(&target)).at(path)?;
        // `create_new` gives the ordinary mode, where a temporary file's would be private.
        let made = tempfile::Builder::new().prefix(UNFINISHED).make_in(parent(&target), |name| File::create_new(name));
        let (file, unfinished) = made.at(path)?.into_parts();
        if let Some(earlier) = earlier {
            file.set_permissions(earlier.permissions()).at(path)?;
        }
        Ok((Self { target, unfinished }, file))
    }

    pub(super) fn commit(self, file: File) -> Result<()> {
        // Some file systems report a full disk only here.
        file.sync_data().at(&self.target)?;
        self.unfinished.persist(&self.target).at(&self.target)
    }
}

/// The path with its links followed, or merely made absolute if nothing is there yet.
pub(super) fn resolved(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}

/// Whether writing to one path would replace what is at the other.
pub(crate) fn is_same_file(left: &Path, right: &Path) -> bool {
    matches!((resolved(left), resolved(right)), (Ok(left), Ok(right)) if left == right)
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
