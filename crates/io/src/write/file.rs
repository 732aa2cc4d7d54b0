//! One output file, written under a hidden name and then renamed.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempPath;
use walkdir::WalkDir;

use crate::error::{AtPath, Error, Result};

/// Starts the name of everything unfinished. Hidden names are skipped by the readers, ours and others'.
pub(super) const UNFINISHED: &str = ".stickbreak-unfinished-";

/// Dropped before [`commit`](Self::commit), it leaves nothing behind, and any earlier file as it was.
pub(crate) struct OutputFile {
    target: PathBuf,
    unfinished: TempPath,
}

impl OutputFile {
    pub(crate) fn create(path: &Path) -> Result<(Self, File)> {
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

    pub(crate) fn path(&self) -> &Path {
        &self.target
    }

    pub(crate) fn commit(self, file: File) -> Result<()> {
        // Some file systems report a full disk only here.
        sync(&file).at(&self.target)?;
        drop(file);
        self.unfinished.persist(&self.target).at(&self.target)?;
        sync_path(parent(&self.target)).at(&self.target)
    }
}

/// An output of text, which is compressed if its name ends in `.gz`.
pub(crate) struct TextFile {
    file: OutputFile,
    handle: BufWriter<File>,
    /// Its output is moved on to the file after each write.
    gzip: Option<GzEncoder<Vec<u8>>>,
}

impl TextFile {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        let (file, handle) = OutputFile::create(path)?;
        let gzip = super::output::is_gzip(path).then(|| GzEncoder::new(Vec::new(), Compression::default()));
        Ok(Self { file, handle: BufWriter::with_capacity(1 << 16, handle), gzip })
    }

    pub(crate) fn path(&self) -> &Path {
        self.file.path()
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.gzip {
            Some(gzip) => gzip.write_all(bytes).and_then(|()| self.handle.write_all(&std::mem::take(gzip.get_mut()))),
            None => self.handle.write_all(bytes),
        }
        .at(self.file.path())
    }

    pub(crate) fn commit(mut self) -> Result<()> {
        let rest = self.gzip.map_or(Ok(Vec::new()), GzEncoder::finish);
        rest.and_then(|rest| self.handle.write_all(&rest)).at(self.file.path())?;
        let handle = self.handle.into_inner().at(self.file.path())?;
        self.file.commit(handle)
    }
}

/// Waits until the file is on the disk. Some network and virtual file systems cannot say, which is no failure.
fn sync(file: &File) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match file.sync_all() {
        Err(reason) if matches!(reason.kind(), InvalidInput | PermissionDenied | Unsupported) => Ok(()),
        // macOS has its own codes for "not supported", which the standard library does not sort.
        Err(reason) if cfg!(target_os = "macos") && matches!(reason.raw_os_error(), Some(25 | 45)) => Ok(()),
        synced => synced,
    }
}

/// The same for a file or a folder's list of names. Windows opens no folders, and syncs only what is open to writing.
pub(super) fn sync_path(path: &Path) -> io::Result<()> {
    File::options().read(true).write(cfg!(windows)).open(path).map_or(Ok(()), |file| sync(&file))
}

/// The same for a folder and every folder in it.
pub(super) fn sync_folders(root: &Path) -> io::Result<()> {
    let mut folders = WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
    folders.try_for_each(|folder| sync_path(folder.path()))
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
