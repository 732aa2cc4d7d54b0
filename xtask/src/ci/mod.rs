//! `ci`: what each crate may depend on, and what a library may do.

mod dependencies;
mod layers;
mod source;

use std::fs;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::workspace::{Package, Workspace, root};
use source::Power;

/// Check the boundaries between the crates. `.ci/run` runs this with every other check.
#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {}

/// What one crate is allowed.
struct Boundary {
    /// Its name, less `stickbreak-`.
    name: &'static str,
    /// The crates of this workspace that it may depend on.
    uses: &'static [&'static str],
    /// Which of [`RESTRICTED`] it may depend on.
    restricted: &'static [&'static str],
    powers: &'static [Power],
}

/// Families of outside crates that only some of ours may see. `arrow` stands for `arrow-array` as well.
const RESTRICTED: [&str; 3] = ["anyhow", "arrow", "parquet"];
const LIBRARIES: &[&str] = &["autodiff", "diagnostics", "distributions", "io", "model", "report", "samplers", "zoo"];
const EVERYTHING: &[Power] = &[Power::Print, Power::Process, Power::Environment, Power::Files];

const fn pure(name: &'static str, uses: &'static [&'static str]) -> Boundary {
    Boundary { name, uses, restricted: &[], powers: &[] }
}

const BOUNDARIES: &[Boundary] = &[
    pure("autodiff", &[]),
    pure("diagnostics", &[]),
    pure("distributions", &["autodiff"]),
    pure("samplers", &["diagnostics"]),
    pure("model", &["autodiff", "diagnostics", "distributions", "samplers"]),
    pure("zoo", &["autodiff", "diagnostics", "distributions", "model", "samplers"]),
    pure("report", &["diagnostics", "zoo"]),
    Boundary {
        restricted: &["arrow", "parquet"],
        powers: &[Power::Environment, Power::Files],
        ..pure("io", &["diagnostics", "zoo"])
    },
    Boundary { restricted: &["anyhow"], powers: EVERYTHING, ..pure("cli", LIBRARIES) },
    // It asks for the process's id, to notice a fork.
    Boundary { restricted: &["arrow"], powers: &[Power::Process], ..pure("python", &["cli", "io", "zoo"]) },
];

impl Boundary {
    fn of(package: &str) -> Option<&'static Self> {
        BOUNDARIES.iter().find(|boundary| package.strip_prefix("stickbreak-") == Some(boundary.name))
    }
}

pub(crate) fn run(_: &Arguments) -> Result<()> {
    let workspace = Workspace::load()?;
    let mut breaches = dependencies::breaches(&workspace);
    for package in workspace.members() {
        if let Some(boundary) = Boundary::of(&package.name) {
            breaches.extend(source_breaches(package, boundary)?);
        }
    }
    breaches.extend(layers::breaches(&root().join("crates/zoo/src"))?);
    breaches.iter().for_each(|breach| println!("{breach}"));
    ensure!(breaches.is_empty(), "{} breaches of the boundaries in xtask/src/ci/mod.rs", breaches.len());
    println!("All {} crates keep to their boundaries, and the zoo to its layers.", BOUNDARIES.len());
    Ok(())
}

fn source_breaches(package: &Package, boundary: &Boundary) -> Result<Vec<String>> {
    let mut breaches = Vec::new();
    for entry in WalkDir::new(package.folder().join("src")).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let shown = path.strip_prefix(root()).unwrap_or(&path).display();
            let uses = source::powers_used(&fs::read_to_string(&path)?).with_context(|| shown.to_string())?;
            let denied = uses.into_iter().filter(|(_, power)| !boundary.powers.contains(power));
            breaches.extend(denied.map(|(line, power)| format!("{shown}:{line}: {} may not {power}", package.name)));
        }
    }
    Ok(breaches)
}
