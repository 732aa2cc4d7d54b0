//! Installing as a user would, in an empty folder. The routes share a target folder, so dependencies compile once.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::Unpacked;
use crate::workspace::{cargo, output_of, root};

const CLI: &str = "stickbreak-cli";
const SAMPLERS: &str = "stickbreak-samplers";

const USER_PROGRAM: &str = r#"use stickbreak_samplers::{FnDensity, Nuts};

fn main() {
    let density = || {
        FnDensity::new(1, |position: &[f64], gradient: &mut [f64]| {
            gradient[0] = 3.0 - position[0];
            -0.5 * gradient[0] * gradient[0]
        })
    };
    let mean = Nuts::default().run(density).unwrap().positions.mean().unwrap();
    assert!((mean - 3.0).abs() < 0.2, "the mean is {mean}");
}
"#;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub(super) enum Route {
    /// Install the command from the packaged crates, and run the demo
    Crates,
    /// Install the command from this repository's last commit, and run the demo
    Git,
    /// Build and run a new project that depends on stickbreak-samplers alone
    Samplers,
}

impl Route {
    pub(super) fn check(self, crates: &[Unpacked], target: &Path) -> Result<()> {
        let home = tempfile::tempdir()?;
        let cargo = |arguments: &[&str]| {
            let mut command = cargo();
            command.current_dir(&home).env("CARGO_TARGET_DIR", target).args(arguments);
            command
        };
        let install = ["install", "--root", "."];
        match self {
            Self::Crates => {
                let cli =
                    crates.iter().find(|unpacked| unpacked.name == CLI).context("the command was not packaged")?;
                output_of(cargo(&install).arg("--path").arg(&cli.folder).args(patches(crates)))?;
                run_demo(home.path())?;
            }
            Self::Git => {
                output_of(cargo(&install).args(["--git", &format!("file://{}", root().display()), CLI]))?;
                run_demo(home.path())?;
            }
            Self::Samplers => {
                output_of(&mut cargo(&["init", "--quiet", "--vcs", "none", "--name", "user"]))?;
                let manifest = home.path().join("Cargo.toml");
                let dependency = format!("{SAMPLERS} = \"{}\"\n", env!("CARGO_PKG_VERSION"));
                fs::write(&manifest, fs::read_to_string(&manifest)? + &dependency)?;
                fs::write(home.path().join("src/main.rs"), USER_PROGRAM)?;
                let tree = output_of(cargo(&["tree", "--quiet", "--prefix", "none"]).args(patches(crates)))?;
                let heavy = tree.lines().find(|line| line.starts_with("arrow") || line.starts_with("parquet"));
                ensure!(heavy.is_none(), "{SAMPLERS} brings in {}", heavy.unwrap_or_default());
                output_of(cargo(&["run", "--quiet", "--release"]).args(patches(crates)))?;
            }
        }
        println!("{self:?}: installed, and ran outside the checkout");
        Ok(())
    }
}

/// Options that make cargo take our crates from their packages, as if they had been published.
fn patches(crates: &[Unpacked]) -> impl Iterator<Item = String> {
    let libraries = crates.iter().filter(|unpacked| unpacked.name != CLI);
    libraries.map(|Unpacked { name, folder }| format!("--config=patch.crates-io.{name}.path='{}'", folder.display()))
}

fn run_demo(home: &Path) -> Result<()> {
    output_of(Command::new(home.join("bin/stickbreak")).args(["demo", "--quiet"]).current_dir(home))?;
    let reports = WalkDir::new(home).into_iter().flatten().filter(|entry| entry.file_name() == "report.html").count();
    ensure!(reports == 2, "the demo wrote {reports} reports, and should write one for each data set");
    Ok(())
}
