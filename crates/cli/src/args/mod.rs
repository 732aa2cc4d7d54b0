//! The commands and their options. Doc comments here are the text of `--help`.

mod input;
mod model;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use clap_complete::Shell;

use self::input::InputArgs;
pub(crate) use self::model::{FactorizeArgs, FitArgs, PcaArgs};

const EXAMPLES: &str = "\
Examples:
  stickbreak demo
  stickbreak pca measurements.csv --out fit
  stickbreak factorize counts.parquet --out fit
  stickbreak impute fit measurements.csv --out filled.csv

Exit status:
  0 done, 1 bad input or a failure, 2 bad usage, 3 saved but neither converged nor settled, 130 interrupted";

/// How many dimensions does my data have? Bayesian PCA and stick-breaking factorization.
#[derive(Parser)]
#[command(name = "stickbreak", version, after_help = EXAMPLES, arg_required_else_help = true)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Replace an earlier result at --out
    #[arg(long, global = true, help_heading = "General")]
    pub(crate) force: bool,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "General")]
    pub(crate) json: bool,
    /// Print no progress and no notes
    #[arg(long, short, global = true, help_heading = "General")]
    pub(crate) quiet: bool,
    /// The number of threads, which never changes the draws [default: one per core]
    #[arg(long, global = true, help_heading = "General", value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub(crate) threads: Option<u16>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Fit the wines and the handwritten digits that come with the program
    #[command(after_help = "Examples:\n  stickbreak demo\n  stickbreak demo --out examples")]
    Demo(DemoArgs),
    /// Find the dimension of counts: one table, or a stack of images
    #[command(after_help = "\
Examples:
  stickbreak factorize counts.parquet --out fit
  stickbreak factorize photos/ --out fit --model basic --method advi
  stickbreak factorize plays.csv --row user --col song --value plays --absent zero --out fit")]
    Factorize(FactorizeArgs),
    /// Find the dimension of real values, with gaps allowed; a stack has one row per image
    #[command(after_help = "\
Examples:
  stickbreak pca measurements.csv --out fit
  stickbreak pca survey.csv --covariates age,site --treat q1:q25=ordinal --out fit
  stickbreak pca genes.tsv --transpose --missing=-999 --out fit
  stickbreak pca pixels.parquet --shape 28x28 --dimensions 20 --out fit")]
    Pca(PcaArgs),
    /// Write INPUT again with its gaps filled by posterior means, or by draws
    #[command(after_help = "\
Examples:
  stickbreak impute fit measurements.csv --out filled.csv
  stickbreak impute fit measurements.csv --out filled.csv --intervals intervals.csv --level 0.95
  stickbreak impute fit survey.csv --out imputations.csv --draws 20")]
    Impute(ImputeArgs),
    /// Write the scores of new rows, with their uncertainty and how surprising each row is
    #[command(after_help = "Examples:\n  stickbreak project fit new-rows.csv --out scores.csv")]
    Project(ProjectArgs),
    /// Write new rows or images, drawn from the posterior predictive distribution
    #[command(after_help = "Examples:\n  stickbreak simulate fit --rows 1000 --out simulated.parquet")]
    Simulate(SimulateArgs),
    /// Write a fit's draws as a Zarr store for ArviZ
    #[command(after_help = "Examples:\n  stickbreak export fit --out fit.zarr")]
    Export(ExportArgs),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Examples:\n  source <(stickbreak completions bash)")]
    Completions {
        /// The shell
        shell: Shell,
    },
}

#[derive(Args)]
pub(crate) struct DemoArgs {
    /// The folder for the two data sets and their fits [default: stickbreak-demo, which each demo replaces]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// The seed of the random numbers
    #[arg(long, default_value_t = 1)]
    pub(crate) seed: u64,
}

#[derive(Args)]
pub(crate) struct ApplyArgs {
    /// A folder that `factorize` or `pca` wrote
    #[arg(value_name = "DIR")]
    pub(crate) fit: PathBuf,
    /// The file to write: .parquet, .csv, .tsv or .npy
    #[arg(long, value_name = "FILE")]
    pub(crate) out: PathBuf,
    #[command(flatten)]
    pub(crate) input: InputArgs,
}

#[derive(Args)]
pub(crate) struct ImputeArgs {
    /// Also write a table with one line per gap: its mean and its predictive interval
    #[arg(long, value_name = "FILE")]
    pub(crate) intervals: Option<PathBuf>,
    /// The probability that an interval holds its cell's value
    #[arg(long, default_value_t = 0.9, requires = "intervals", value_parser = probability)]
    pub(crate) level: f64,
    /// For multiple imputation: write M completed tables, numbered by a column .imputation
    #[arg(long, value_name = "M", conflicts_with = "intervals", value_parser = value_parser!(u16).range(1..=250))]
    pub(crate) draws: Option<u16>,
    /// The seed of those draws
    #[arg(long, default_value_t = 1, requires = "draws")]
    pub(crate) seed: u64,
    #[command(flatten)]
    pub(crate) apply: ApplyArgs,
}

#[derive(Args)]
pub(crate) struct ProjectArgs {
    /// Give scores of unit variance [default: as the fit gives them]
    #[arg(long)]
    pub(crate) whiten: bool,
    #[command(flatten)]
    pub(crate) apply: ApplyArgs,
}

#[derive(Args)]
pub(crate) struct SimulateArgs {
    /// A folder that `factorize` or `pca` wrote
    #[arg(value_name = "DIR")]
    pub(crate) fit: PathBuf,
    /// The file to write: .parquet, .csv, .tsv or .npy
    #[arg(long, value_name = "FILE")]
    pub(crate) out: PathBuf,
    /// The number of rows or images [default: as many as were fitted]
    #[arg(long, visible_alias = "images", value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000_000))]
    pub(crate) rows: Option<u32>,
    /// The seed of the random numbers
    #[arg(long, default_value_t = 1)]
    pub(crate) seed: u64,
}

#[derive(Args)]
pub(crate) struct ExportArgs {
    /// A folder that `factorize` or `pca` wrote
    #[arg(value_name = "DIR")]
    pub(crate) fit: PathBuf,
    /// The store to write
    #[arg(long, value_name = "PATH.zarr")]
    pub(crate) out: PathBuf,
}

fn probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&level| level > 0.0 && level < 1.0).ok_or("give a number between 0 and 1, such as 0.9")
}
