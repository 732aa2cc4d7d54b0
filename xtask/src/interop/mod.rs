//! `interop`: our files in the programs that users open them with.

mod fits;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use stickbreak_diagnostics::Summary;

use crate::workspace::{output_of, root};
use fits::Saved;

/// The greatest relative difference between two programs' figures for the same draws.
const TOLERANCE: f64 = 1e-6;

/// Open saved draws in R's posterior, pandas, polars and ArviZ, and compare their summaries with ours.
#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// An Rscript that has the packages posterior and arrow
    #[arg(long, default_value = "Rscript")]
    rscript: PathBuf,
    /// A Python that has pandas, pyarrow and polars
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// A Python that has zarr, and ArviZ 0.23 or 1 [default: the same as --python]
    #[arg(long)]
    arviz_python: Option<PathBuf>,
}

/// A line of the CSV that each script prints: one figure of one quantity in one file.
#[derive(Debug, Deserialize)]
struct Reading {
    file: PathBuf,
    quantity: String,
    figure: String,
    value: f64,
}

type Figure = (&'static str, fn(&Summary) -> f64);

const FIGURES: [Figure; 10] = [
    ("mean", |summary| summary.mean),
    ("sd", |summary| summary.sd),
    ("q05", |summary| summary.q05),
    ("q50", |summary| summary.q50),
    ("q95", |summary| summary.q95),
    ("rhat", |summary| summary.rhat),
    ("ess_bulk", |summary| summary.ess_bulk),
    ("ess_tail", |summary| summary.ess_tail),
    ("mcse_mean", |summary| summary.mcse_mean),
    ("mcse_sd", |summary| summary.mcse_sd),
];
/// How many of [`FIGURES`] need no chains, and so can come from a plain data frame.
const PLAIN: usize = 5;

pub(crate) fn run(Arguments { rscript, python, arviz_python }: &Arguments) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let fits = fits::write_all(folder.path())?;
    let programs = [
        ("R's posterior", rscript, "posterior.R", None),
        ("pandas", python, "summarise.py", Some("pandas")),
        ("polars", python, "summarise.py", Some("polars")),
        ("ArviZ", arviz_python.as_ref().unwrap_or(python), "summarise.py", Some("arviz")),
    ];
    println!("| Program | Fit | Figures | Largest relative difference | At |\n|---|---|--:|--:|---|");
    let mut disagreements = 0;
    for (program, interpreter, script, mode) in programs {
        let is_arviz = mode == Some("arviz");
        let file = |fit: &Saved| if is_arviz { fit.zarr.clone() } else { fit.draws.clone() };
        let script = root().join("xtask/src/interop").join(script);
        let printed = output_of(Command::new(interpreter).arg(script).args(mode).args(fits.iter().map(file)))?;
        let readings: Vec<Reading> =
            csv::Reader::from_reader(printed.as_bytes()).deserialize().collect::<Result<_, _>>().context(program)?;
        for fit in &fits {
            let figures = if is_arviz || mode.is_none() { &FIGURES } else { &FIGURES[..PLAIN] };
            let mut ours = expected(&fit.quantities, figures);
            ours.extend(expected(if is_arviz { &fit.statistics } else { &[] }, &FIGURES[..1]));
            let (difference, at) = largest_difference(&ours, &readings, &file(fit));
            println!("| {program} | {} | {} | {difference:.0e} | {at} |", fit.title, ours.len());
            disagreements += usize::from(difference > TOLERANCE);
        }
    }
    ensure!(disagreements == 0, "{disagreements} summaries differ from ours by more than {TOLERANCE:e}");
    Ok(())
}

/// Each quantity's name, a figure's name and its value. Programs differ on the diagnostics of a constant.
fn expected<'a>(quantities: &'a [Summary], figures: &[Figure]) -> Vec<(&'a str, &'static str, f64)> {
    let all = quantities.iter().flat_map(|summary| {
        let figures = figures.iter().take(if summary.sd > 0.0 { figures.len() } else { PLAIN });
        figures.map(|(figure, of)| (summary.name.as_str(), *figure, of(summary)))
    });
    all.filter(|(.., value)| !value.is_nan()).collect()
}

/// The difference is infinite for a figure that the other program lacks.
fn largest_difference(ours: &[(&str, &str, f64)], readings: &[Reading], file: &Path) -> (f64, String) {
    let theirs: HashMap<(&str, &str), f64> = readings
        .iter()
        .filter(|reading| reading.file == file)
        .map(|reading| ((reading.quantity.as_str(), reading.figure.as_str()), reading.value))
        .collect();
    let differences = ours.iter().map(|&(quantity, figure, value)| {
        let other = theirs.get(&(quantity, figure)).filter(|other| other.is_finite());
        let difference = other.map(|other| (other - value).abs() / value.abs().max(f64::MIN_POSITIVE));
        (difference.unwrap_or(f64::INFINITY), format!("{figure} of `{quantity}`"))
    });
    differences.max_by(|first, second| first.0.total_cmp(&second.0)).unwrap_or((f64::INFINITY, "nothing".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_undefined_or_absent_figure_is_a_difference() {
        let difference = |file: &str, value| {
            let reading = Reading { file: file.into(), quantity: "mu".into(), figure: "sd".into(), value };
            largest_difference(&[("mu", "sd", 2.0)], &[reading], Path::new("a")).0
        };
        let differences =
            [("a", 2.0), ("a", 1.0), ("a", f64::NAN), ("b", 2.0)].map(|(file, value)| difference(file, value));
        assert_eq!(differences, [0.0, 0.5, f64::INFINITY, f64::INFINITY]);
    }
}
