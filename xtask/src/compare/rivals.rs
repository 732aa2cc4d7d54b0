//! Finding the rivals, or installing them on first use.

use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace::{self, output_of};

const CMDSTAN: &[&str] = &["cmdstan=2.39.0"];
/// ArviZ 1 needs a newer Python than the other rivals do, and PyMC 5 needs the older ArviZ.
const ARVIZ: &[&str] = &["python=3.12", "arviz=1.3.0"];
const TORCH: &[&str] = &["python=3.11", "pip", "pytorch-cpu"];
const ON_TORCH: &[&str] = &["bipca==1.1.0", "fastglmpca==0.1.2"];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Programs")]
pub(super) struct Options {
    /// Where to keep installed rivals, their compiled models and the results [default: target/peers]
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// A Python environment with benches/peers/requirements.txt [default: made with python3's venv and pip]
    #[arg(long, value_name = "PREFIX")]
    python: Option<PathBuf>,
    /// A conda environment with CmdStan, or a built CmdStan [default: installed with micromamba, mamba or conda]
    #[arg(long, value_name = "PREFIX")]
    cmdstan: Option<PathBuf>,
    /// A Python environment with ArviZ 1 [default: installed likewise]
    #[arg(long, value_name = "PREFIX")]
    arviz: Option<PathBuf>,
    /// A Python environment with PyTorch, BiPCA and fastglmpca [default: installed likewise]
    #[arg(long, value_name = "PREFIX")]
    torch: Option<PathBuf>,
}

impl Options {
    pub(super) fn cache(&self) -> Result<PathBuf> {
        Ok(path::absolute(self.cache.clone().unwrap_or_else(|| workspace::root().join("target/peers")))?)
    }

    /// The interpreter that has the rivals of `requirements.txt`.
    pub(super) fn python(&self) -> Result<PathBuf> {
        let requirements = workspace::root().join("benches/peers/requirements.txt");
        let prefix = self.prefix(&self.python, "python", &fs::read_to_string(&requirements)?, |prefix| {
            output_of(Command::new("python3").args(["-m", "venv"]).arg(prefix))?;
            output_of(Command::new(prefix.join("bin/python")).args(["-m", "pip", "install", "-qr"]).arg(&requirements))
        })?;
        Ok(prefix.join("bin/python"))
    }

    /// The interpreter that has ArviZ 1.
    pub(super) fn arviz(&self) -> Result<PathBuf> {
        Ok(self.prefix(&self.arviz, "arviz", &ARVIZ.join(" "), |prefix| conda(prefix, ARVIZ))?.join("bin/python"))
    }

    /// The interpreter that has the rivals that need PyTorch.
    pub(super) fn torch(&self) -> Result<PathBuf> {
        let prefix = self.prefix(&self.torch, "torch", &[TORCH, ON_TORCH].concat().join(" "), |prefix| {
            conda(prefix, TORCH)?;
            output_of(Command::new(prefix.join("bin/python")).args(["-m", "pip", "install", "-q"]).args(ON_TORCH))
        })?;
        Ok(prefix.join("bin/python"))
    }

    /// CmdStan's own folder, and its name with its version.
    pub(super) fn cmdstan(&self) -> Result<(PathBuf, String)> {
        let prefix = self.prefix(&self.cmdstan, "cmdstan", &CMDSTAN.join(" "), |prefix| conda(prefix, CMDSTAN))?;
        let folder = Some(prefix.join("bin/cmdstan")).filter(|inner| inner.is_dir()).unwrap_or(prefix);
        let makefile = fs::read_to_string(folder.join("makefile")).unwrap_or_default();
        let version = makefile.lines().find_map(|line| line.strip_prefix("CMDSTAN_VERSION :="));
        let version = version.with_context(|| format!("{} holds no CmdStan", folder.display()))?;
        Ok((folder, format!("CmdStan {}", version.trim())))
    }

    /// The environment that was given, or else the cached one, installed again whenever `contents` change.
    fn prefix(
        &self,
        given: &Option<PathBuf>,
        name: &str,
        contents: &str,
        install: impl FnOnce(&Path) -> Result<String>,
    ) -> Result<PathBuf> {
        if let Some(prefix) = given {
            ensure!(prefix.is_dir(), "--{name}: {} is not a folder", prefix.display());
            return Ok(path::absolute(prefix)?);
        }
        let prefix = self.cache()?.join(name);
        let stamp = prefix.with_extension("installed");
        if !prefix.is_dir() || fs::read_to_string(&stamp).ok().as_deref() != Some(contents) {
            eprintln!("Installing into {}", prefix.display());
            install(&prefix)
                .with_context(|| format!("cannot install; give an environment of your own with --{name}"))?;
            fs::write(stamp, contents)?;
        }
        Ok(prefix)
    }
}

fn conda(prefix: &Path, packages: &[&str]) -> Result<String> {
    let is_installed = |program: &&str| Command::new(program).arg("--version").output().is_ok();
    let program = ["micromamba", "mamba", "conda"].into_iter().find(is_installed);
    let mut command = Command::new(program.context("none of micromamba, mamba and conda is on the PATH")?);
    output_of(
        command.args(["create", "-qy", "--override-channels", "-c", "conda-forge", "-p"]).arg(prefix).args(packages),
    )
}
