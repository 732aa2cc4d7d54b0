//! An output folder, filled under a hidden name and then put in place.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::file::{self, UNFINISHED, parent, resolved};
use super::swap::Swap;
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

    /// Fails if replacing the folder at `path` would remove `input`.
    pub fn check_spares(path: &Path, kind: FolderKind, input: &Path) -> Result<()> {
        let earlier = replaceable_files(path, kind, true)?;
        let holds_input = |name: &String| {
            let file = path.join(name);
            file.ancestors().take_while(|part| part.starts_with(path)).any(|part| file::is_same_file(part, input))
        };
        if earlier.iter().any(holds_input) {
            let problem = format!("replacing it would lose the input, {}. Choose another folder", input.display());
            return Err(Error::file(path, problem));
        }
        Ok(())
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

    /// If an earlier result is at the folder's path, leaves it there and takes a free name beside it, which ends in
    /// `suffix` and is returned.
    pub fn give_way(&mut self, suffix: &str) -> Option<PathBuf> {
        if !self.target.join(self.kind.marker).exists() {
            return None;
        }
        let name = format!("{}-{suffix}", self.target.file_name().unwrap_or_default().to_string_lossy());
        let names = std::iter::once(name.clone()).chain((2_u32..).map(|number| format!("{name}-{number}")));
        let free = names.map(|name| parent(self.path()).join(name)).find(|path| path.symlink_metadata().is_err())?;
        self.target.clone_from(&free);
        Some(free)
    }

    /// Writes the marker and puts the folder in place. Files that the earlier marker did not list are kept.
    pub fn commit(self, marker: &impl serde::Serialize) -> Result<()> {
        let (unfinished, target) = (self.path(), self.target.as_path());
        let json = serde_json::to_string_pretty(marker).at(target)? + "\n";
        fs::write(unfinished.join(self.kind.marker), json).at(target)?;
        let new = self.files()?;
        new.par_iter().try_for_each(|name| file::sync_path(&unfinished.join(name))).at(target)?;
        file::sync_folders(unfinished).at(target)?;
        if target.exists() {
            // The fit may have taken minutes, so the folder is looked at again.
            let earlier = replaceable_files(target, self.kind, self.replace)?;
            let mut foreign = files_under(target)?;
            foreign.retain(|name| !earlier.contains(name));
            Swap { unfinished, target, marker: self.kind.marker, new: &new, earlier: &earlier, foreign: &foreign }
                .run()
                .and_then(|()| file::sync_folders(target))
                .at(target)?;
        } else {
            fs::create_dir_all(parent(target)).and_then(|()| fs::rename(unfinished, target)).at(target)?;
        }
        file::sync_path(parent(target)).at(target)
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
