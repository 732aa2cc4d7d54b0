//! An output folder is whole or absent, and never costs the user a file.

use std::fs;
use std::path::Path;

use serde_json::json;
use stickbreak_io::{FolderKind, OutputFolder};

use crate::support::*;

const KIND: FolderKind = FolderKind { description: "a fit", marker: "summary.json", file_list: "/files" };

fn start(path: &Path, files: &[&str], contents: &str) -> OutputFolder {
    let folder = OutputFolder::create(path, KIND, true).unwrap();
    for file in files.iter().map(|name| folder.path().join(name)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, contents).unwrap();
    }
    folder
}

fn write(path: &Path, files: &[&str], contents: &str) {
    let folder = start(path, files, contents);
    let marker = json!({"files": folder.files().unwrap()});
    folder.commit(&marker).unwrap();
}

/// Each file under a folder, but the marker, as `name=contents`.
fn listing(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file() && entry.file_name() != KIND.marker);
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
    files.map(|file| format!("{}={}", name(file.path()), fs::read_to_string(file.path()).unwrap())).collect()
}

#[test]
fn an_earlier_fit_is_replaced_only_on_request() {
    let scratch = Scratch::new();
    let out = scratch.path("runs/fit");
    write(&out, &["a", "figures/b"], "old");
    assert_fails(OutputFolder::check(&out, KIND, false), &["--force"]);
    write(&out, &["c"], "new");
    assert_eq!(listing(&scratch.path("")), ["runs/fit/c=new"]);
}

#[test]
fn an_empty_folder_needs_no_force() {
    let scratch = Scratch::new();
    OutputFolder::check(&scratch.path(""), KIND, false).unwrap();
    write(&scratch.path(""), &["a"], "new");
    assert_eq!(listing(&scratch.path("")), ["a=new"]);
}

#[test]
fn a_write_that_never_ends_leaves_the_earlier_fit() {
    let scratch = Scratch::new();
    let out = scratch.path("fit");
    write(&out, &["a"], "old");
    drop(start(&out, &["a"], "half"));
    assert_eq!(listing(&scratch.path("")), ["fit/a=old"]);

    // A kill runs no destructor.
    let killed = start(&out, &["a"], "half");
    assert!(!killed.path().join(KIND.marker).exists());
    std::mem::forget(killed);
    assert_eq!(listing(&out), ["a=old"]);
}

#[test]
fn a_folder_that_is_not_a_fit_is_left_alone() {
    let scratch = Scratch::new();
    let thesis = scratch.file("work/thesis.txt", "mine");
    assert_fails(OutputFolder::check(&scratch.path("work"), KIND, true), &["not a fit", "left alone"]);
    scratch.file("work/summary.json", "{\"of\": \"something else\"}");
    assert_fails(OutputFolder::check(&scratch.path("work"), KIND, true), &["not a fit"]);
    assert_fails(OutputFolder::check(&thesis, KIND, true), &["not a folder"]);
    assert_eq!(listing(&scratch.path("")), ["work/thesis.txt=mine"]);
}

#[test]
fn the_users_files_in_a_fit_outlive_it() {
    let scratch = Scratch::new();
    let out = scratch.path("fit");
    write(&out, &["a", "figures/b"], "old");
    for name in ["fit/notes", "fit/figures/sketch", "fit/c"] {
        scratch.file(name, "mine");
    }
    write(&out, &["c"], "new");
    assert_eq!(listing(&out), ["c=new", "c.kept=mine", "figures/sketch=mine", "notes=mine"]);
}

/// What a kill would leave at any moment is what another thread sees at that moment.
#[cfg(any(target_os = "linux", target_os = "macos"))]
#[test]
fn a_folder_with_a_users_file_is_whole_at_every_moment_and_stays_the_same_folder() {
    use std::os::unix::fs::MetadataExt;

    let scratch = Scratch::new();
    let out = scratch.path("fit");
    write(&out, &["a", "figures/b"], "old");
    scratch.file("fit/figures/sketch", "mine");
    let identity = || fs::metadata(&out).unwrap().ino();
    let before = identity();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (0..30).for_each(|_| write(&out, &["a", "figures/b"], "new")));
        while !writer.is_finished() {
            // A look that spans an exchange may have followed the folder out of sight, and so is taken again.
            let is_there = |name: &str| (0..3).any(|_| out.join(name).exists());
            assert!([KIND.marker, "a", "figures/b", "figures/sketch"].into_iter().all(is_there));
        }
    });
    assert_eq!((identity(), listing(&scratch.path("")).len()), (before, 3));
}

#[cfg(unix)]
#[test]
fn outputs_have_ordinary_modes_and_private_ones_stay_private() {
    use std::os::unix::fs::PermissionsExt;

    use stickbreak_io::{Column, Content};

    let scratch = Scratch::new();
    let mode = |name: &str| fs::metadata(scratch.path(name)).unwrap().permissions().mode() & 0o777;
    let write_both = || {
        write(&scratch.path("fit"), &["a"], "");
        let columns = vec![Column::new("a", Content::Real)];
        stickbreak_io::write_table(scratch.path("out.csv"), columns, &[], ndarray::array![[1.0]].view()).unwrap();
    };
    scratch.file("plain/file", "");
    write_both();
    assert_eq!((mode("fit"), mode("out.csv")), (mode("plain"), mode("plain/file")));
    for (name, private) in [("fit", 0o700), ("out.csv", 0o600)] {
        fs::set_permissions(scratch.path(name), fs::Permissions::from_mode(private)).unwrap();
    }
    write_both();
    assert_eq!((mode("fit"), mode("out.csv")), (0o700, 0o600));
}
