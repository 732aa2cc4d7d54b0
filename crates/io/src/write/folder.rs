//! An output folder, filled under a hidden name and then put in place.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::file::{UNFINISHED, parent, resolved};
use crate::error::{AtPath, Error, Result};

/// How to recognise a folder that this library wrote: by a JSON file in it that lists its files.
#[derive(Clone, Copy, Debug)]
pub struct FolderKind {
    /// Such as `a stickbreak fit`.
    pub description: &'static str,
    /// The JSON file's name. It is put in place last, so a folder that has it is whole.
    pub marker: &'static str,
    /// The JSON pointer to the list.
    pub file_list: &'static str,
}

/// A folder being written. Dropped before [`commit`](Self::commit), it leaves everything as it was.
pub struct OutputFolder {
    target: PathBuf,
    kind: FolderKind,
    replace: bool,
    unfinished: TempDir,
}

impl OutputFolder {
    /// Fails, without touching anything, unless `path` is new, empty, or of this kind and to be replaced.
    pub fn check(path: &Path, kind: FolderKind, replace: bool) -> Result<()> {
        Self::create(path, kind, replace).map(drop)
    }

    /// Starts a folder that [`commit`](Self::commit) will put at `path`.
    pub fn create(path: &Path, kind: FolderKind, replace: bool) -> Result<Self> {
        replaceable_files(path, kind, replace)?;
        let target = resolved(path).at(path)?;
        // Parents that do not exist yet are made only on commit.
        let beside = target.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&target);
        let start_in = |folder: &Path| tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(folder);
        let unfinished = match start_in(beside) {
            Ok(unfinished) if !is_mount_point(&target) => unfinished,
            Err(reason) if !target.exists() => return Err(reason).at(path),
            _ => start_in(&target).at(path)?,
        };
        if let Ok(earlier) = fs::metadata(&target) {
            fs::set_permissions(unfinished.path(), earlier.permissions()).at(path)?;
        }
        Ok(Self { target, kind, replace, unfinished })
    }

    /// Where to write the folder's files until it is committed.
    pub fn path(&self) -> &Path {
        self.unfinished.path()
    }

    /// The files written so far, for the marker to list.
    pub fn files(&self) -> Result<Vec<String>> {
        files_under(self.path())
    }

    /// Writes the marker and puts the folder in place. Files that the earlier marker did not list are kept.
    pub fn commit(self, marker: &impl serde::Serialize) -> Result<()> {
        let marker_path = self.path().join(self.kind.marker);
        let json = serde_json::to_string_pretty(marker).at(&marker_path)? + "\n";
        fs::write(&marker_path, json)
            .and_then(|()| File::options().write(true).open(&marker_path)?.sync_data())
            .at(&self.target)?;
        if !self.target.exists() {
            fs::create_dir_all(parent(&self.target))
                .and_then(|()| fs::rename(self.path(), &self.target))
                .at(&self.target)?;
            return Ok(());
        }
        // The fit may have taken minutes, so the folder is looked at again.
        let ours = replaceable_files(&self.target, self.kind, self.replace)?;
        let is_all_ours = files_under(&self.target)?.len() == ours.len();
        let holds_working_folder = std::env::current_dir().is_ok_and(|folder| folder.starts_with(&self.target));
        // After an exchange, dropping `unfinished` removes the earlier folder.
        if is_all_ours && !holds_working_folder && exchange(self.path(), &self.target).is_ok() {
            return Ok(());
        }
        self.move_files_in(&ours)
    }

    /// Replaces files one by one, with no marker in place meanwhile. Only renames are left to do, so space cannot run out.
    fn move_files_in(&self, ours: &[String]) -> Result<()> {
        let marker = self.kind.marker;
        for name in ours.iter().filter(|&name| name == marker).chain(ours.iter().filter(|&name| name != marker)) {
            let path = self.target.join(name);
            fs::remove_file(&path).at(&path)?;
            // Only an empty folder can be removed this way.
            let _ = path.ancestors().skip(1).take_while(|&folder| folder != self.target).try_for_each(fs::remove_dir);
        }
        let mut files = self.files()?;
        files.sort_by_key(|name| name == marker);
        for name in files {
            let path = self.target.join(&name);
            fs::create_dir_all(parent(&path)).and_then(|()| move_aside(&path)).at(&path)?;
            fs::rename(self.path().join(&name), &path).at(&path)?;
        }
        Ok(())
    }
}

/// The files at `path` that an earlier run wrote, or an error if the folder may not be written to.
fn replaceable_files(path: &Path, kind: FolderKind, replace: bool) -> Result<Vec<String>> {
    if fs::symlink_metadata(path).is_err() {
        return Ok(Vec::new());
    }
    if !path.is_dir() {
        return Err(Error::file(path, "it exists and is not a folder"));
    }
    let is_unfinished = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(UNFINISHED);
    if fs::read_dir(path).at(path)?.all(|entry| entry.as_ref().is_ok_and(is_unfinished)) {
        return Ok(Vec::new());
    }
    let marker = fs::read(path.join(kind.marker)).ok().and_then(|json| serde_json::from_slice::<Value>(&json).ok());
    let Some(listed) = marker.as_ref().and_then(|marker| marker.pointer(kind.file_list)?.as_array()) else {
        let problem =
            format!("the folder is not empty and is not {}, so it is left alone. Choose another", kind.description);
        return Err(Error::file(path, problem));
    };
    if !replace {
        return Err(Error::file(path, format!("it already holds {}. Give --force to replace it", kind.description)));
    }
    // Names come from the walk and never from the list, which could point outside the folder.
    let listed: HashSet<_> = listed.iter().filter_map(Value::as_str).chain([kind.marker]).collect();
    let mut files = files_under(path)?;
    files.retain(|name| listed.contains(name.as_str()));
    Ok(files)
}

/// Relative paths with `/`, of everything but the folders that have something in them. Links are not followed.
fn files_under(folder: &Path) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let entry = entry.at(folder)?;
        if !entry.file_type().is_dir() || fs::read_dir(entry.path()).at(folder)?.next().is_none() {
            let parts = entry.path().iter().skip(folder.iter().count()).map(|part| part.to_string_lossy());
            files.push(parts.collect::<Vec<_>>().join("/"));
        }
    }
    Ok(files)
}

/// Keeps a user's file that has the name of one of ours, as `name.kept`.
fn move_aside(path: &Path) -> io::Result<()> {
    let mut free = path.to_owned();
    while fs::symlink_metadata(&free).is_ok() {
        free.as_mut_os_string().push(".kept");
    }
    if free == path { Ok(()) } else { fs::rename(path, free) }
}

/// Files cannot be renamed into another file system.
#[cfg(unix)]
fn is_mount_point(folder: &Path) -> bool {
    let device = |path| fs::metadata(path).map(|metadata| std::os::unix::fs::MetadataExt::dev(&metadata));
    matches!((device(folder), device(parent(folder))), (Ok(own), Ok(above)) if own != above)
}

#[cfg(not(unix))]
fn is_mount_point(_: &Path) -> bool {
    false
}

/// Swaps two folders in one step.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(left: &Path, right: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, left, CWD, right, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
