//! `package`: the crates as they would be published, and as users would install them.

mod install;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use crate::workspace::{Package, Workspace, cargo, output_of};

const NEEDED: [&str; 3] = ["README.md", "LICENSE-APACHE", "LICENSE-MIT"];
/// What stands before a path in source code, and whether that path starts at the crate's root.
const PATH_MARKS: [(&str, bool); 3] =
    [("include_str!(\"", false), ("include_bytes!(\"", false), ("CARGO_MANIFEST_DIR\")).join(\"", true)];

/// Package every published crate, and check that each holds the files that it names.
#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// Also try these ways of installing, outside the checkout; all three if none is named. Each compiles the crates
    #[arg(long, num_args = 0.., value_delimiter = ',', default_missing_values = ["crates", "git", "samplers"])]
    install: Vec<install::Route>,
}

/// A crate, unpacked from its archive.
struct Unpacked {
    name: String,
    folder: PathBuf,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (workspace, scratch) = (Workspace::load()?, tempfile::tempdir()?);
    let published: Vec<&Package> = workspace.members().filter(|package| package.is_published()).collect();
    let chosen = published.iter().flat_map(|package| ["--package", &package.name]);
    output_of(cargo().args(["package", "--quiet", "--no-verify", "--allow-dirty"]).args(chosen))?;

    let (mut crates, mut complete) = (Vec::new(), true);
    for Package { name, version, .. } in published {
        let archive = workspace.target_directory.join(format!("package/{name}-{version}.crate"));
        output_of(Command::new("tar").arg("-xzf").arg(&archive).current_dir(&scratch))?;
        let folder = scratch.path().join(format!("{name}-{version}"));
        let lacking = lacking(&folder)?;
        let verdict = if lacking.is_empty() { "complete".into() } else { format!("lacks {}", lacking.join(", ")) };
        println!("{name}: {} kB, {verdict}", archive.metadata()?.len().div_ceil(1000));
        complete &= lacking.is_empty();
        crates.push(Unpacked { name: name.clone(), folder });
    }
    ensure!(complete, "some packages lack files");
    let target = workspace.target_directory.join("install");
    arguments.install.iter().try_for_each(|route| route.check(&crates, &target))
}

/// The files that a package should hold and does not.
fn lacking(folder: &Path) -> Result<Vec<String>> {
    let mut lacking: Vec<String> =
        NEEDED.into_iter().filter(|name| !folder.join(name).is_file()).map(Into::into).collect();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let file = entry?.into_path();
        if file.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(&file)?;
            for (mark, is_from_root) in PATH_MARKS {
                let place = |named| if is_from_root { folder.join(named) } else { file.with_file_name(named) };
                let named = source.split(mark).skip(1).filter_map(|rest| rest.split('"').next());
                lacking.extend(named.filter(|named| !place(*named).exists()).map(Into::into));
            }
        }
    }
    Ok(lacking)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_licence_or_an_included_file_that_is_absent_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let source = r#"include_str!("../README.md"); include_bytes!("../data.bin");"#;
        fs::create_dir(folder.path().join("src")).unwrap();
        for (name, text) in [("README.md", ""), ("LICENSE-MIT", ""), ("src/lib.rs", source)] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        assert_eq!(lacking(folder.path()).unwrap(), ["LICENSE-APACHE", "../data.bin"]);
    }
}
