//! Putting a finished folder in the place of an earlier one, so that a kill at any moment leaves one of them whole.
//!
//! The two are exchanged in one step, after the user's own files have been linked into the new one. Where the folder
//! itself must stay, because it has such files or is the working folder, it is then brought up to date out of sight
//! and exchanged back.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::file::parent;

/// Both folders' files, as relative paths.
pub(super) struct Swap<'a> {
    pub(super) unfinished: &'a Path,
    pub(super) target: &'a Path,
    pub(super) marker: &'a str,
    pub(super) new: &'a [String],
    /// What an earlier run wrote in the target.
    pub(super) earlier: &'a [String],
    /// The target's other files.
    pub(super) foreign: &'a [String],
}

impl Swap<'_> {
    /// Whatever is left at `unfinished` afterwards is for the caller to remove.
    pub(super) fn run(&self) -> io::Result<()> {
        let holds_working_folder = std::env::current_dir().is_ok_and(|folder| folder.starts_with(self.target));
        // A mount point has the unfinished folder inside it, and cannot be renamed.
        let is_exchanged = !self.unfinished.starts_with(self.target)
            && self.link_foreign_files().and_then(|()| exchange(self.unfinished, self.target)).is_ok();
        if !is_exchanged {
            return self.update(self.target, self.unfinished, |from, to| fs::rename(from, to));
        }
        if holds_working_folder || !self.foreign.is_empty() {
            // If this fails the target is already whole, with every file of the user's.
            let _ = (self.update(self.unfinished, self.target, |from, to| fs::hard_link(from, to)))
                .and_then(|()| super::file::sync_folders(self.unfinished))
                .and_then(|()| exchange(self.unfinished, self.target));
        }
        Ok(())
    }

    fn link_foreign_files(&self) -> io::Result<()> {
        for name in self.foreign {
            let (original, link) = (self.target.join(name), self.unfinished.join(name));
            if fs::symlink_metadata(&original)?.is_dir() {
                fs::create_dir_all(link)?;
            } else {
                fs::create_dir_all(parent(&link))?;
                fs::hard_link(original, free_name(link))?;
            }
        }
        super::file::sync_folders(self.unfinished)
    }

    /// Replaces the earlier files in `folder` by the new ones in `source`, with no marker in place meanwhile. Nothing
    /// is copied, so space cannot run out.
    fn update(&self, folder: &Path, source: &Path, bring: fn(&Path, &Path) -> io::Result<()>) -> io::Result<()> {
        let is_marker = |name: &&String| *name == self.marker;
        for name in self.earlier.iter().filter(is_marker).chain(self.earlier.iter().filter(|name| !is_marker(name))) {
            let path = folder.join(name);
            fs::remove_file(&path)?;
            // Only an empty folder can be removed this way.
            let _ = path.ancestors().skip(1).take_while(|&above| above != folder).try_for_each(fs::remove_dir);
        }
        for name in self.new.iter().filter(|name| !is_marker(name)).chain(self.new.iter().filter(is_marker)) {
            let path = folder.join(name);
            let is_in_the_way = |taken: &&Path| taken.is_file() || (*taken == path && taken.symlink_metadata().is_ok());
            if let Some(taken) = path.ancestors().find(is_in_the_way) {
                fs::rename(taken, free_name(taken.to_owned()))?;
            }
            fs::create_dir_all(parent(&path))?;
            bring(&source.join(name), &path)?;
        }
        Ok(())
    }
}

/// A user's file that has the name of one of ours is kept as `name.kept`.
fn free_name(mut path: PathBuf) -> PathBuf {
    while fs::symlink_metadata(&path).is_ok() {
        path.as_mut_os_string().push(".kept");
    }
    path
}

/// Swaps two folders: in one step where the system can, and otherwise by three renames.
fn exchange(unfinished: &Path, target: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, unfinished, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    exchange_by_renames(unfinished, target)
}

fn exchange_by_renames(unfinished: &Path, target: &Path) -> io::Result<()> {
    let aside = free_name(unfinished.with_added_extension("kept"));
    fs::rename(target, &aside)?;
    if let Err(reason) = fs::rename(unfinished, target) {
        return fs::rename(&aside, target).and(Err(reason));
    }
    // The exchange is made, so a failure here only leaves the earlier folder under a hidden name.
    let _ = fs::rename(aside, unfinished);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renames_exchange_two_folders_or_leave_the_target() {
        let scratch = tempfile::tempdir().unwrap();
        let [new, old] = ["new", "old"].map(|name| scratch.path().join(name));
        fs::create_dir_all(old.join("earlier")).unwrap();
        assert!(exchange_by_renames(&new, &old).is_err() && old.join("earlier").exists());
        fs::create_dir_all(new.join("later")).unwrap();
        exchange_by_renames(&new, &old).unwrap();
        assert!(old.join("later").exists() && new.join("earlier").exists());
    }
}
