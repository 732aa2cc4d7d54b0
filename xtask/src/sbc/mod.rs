//! `sbc`: simulation-based calibration of every sampler, and of deliberately broken ones.

mod case;
mod mutants;
mod output;
mod user_models;
mod verdict;
mod zoo;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use stickbreak_diagnostics::Calibration;

use case::{Case, Method};
use verdict::{Outcome, Run};

/// The draws among which each true value is ranked. Against a bias, more would add far more time than power.
const DRAWS: usize = 20;
const SIMULATIONS: u32 = 1000;
const QUICK_SIMULATIONS: u32 = 100;

/// Fit data drawn from each model's prior, and test that the truth has a uniform rank among the draws.
#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// Only the cases whose names contain one of these, such as pca, basic, gaps or regression
    #[arg(long, alias = "model", value_delimiter = ',')]
    models: Vec<String>,
    /// Only these methods
    #[arg(long, alias = "method", value_delimiter = ',')]
    methods: Vec<Method>,
    /// The simulations in each case [default: 1000]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    simulations: Option<u32>,
    /// The seed, which fixes the result on any number of threads
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Run 100 simulations in each case
    #[arg(long, conflicts_with_all = ["simulations", "mutants"])]
    quick: bool,
    /// Run deliberately broken samplers instead, and fail unless each is caught
    #[arg(long)]
    mutants: bool,
    /// Space the ranked draws this many times further apart, which tells slow mixing from a wrong sampler
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    thin: u16,
    /// Print JSON instead of the table
    #[arg(long)]
    json: bool,
    /// The folder for the table, the JSON and the plots [default: target/sbc, or target/sbc-mutants]
    #[arg(long)]
    out: Option<PathBuf>,
}

impl Arguments {
    fn chosen_cases(&self) -> Result<Vec<Case>> {
        let mut cases = if self.mutants {
            mutants::cases()
        } else {
            zoo::cases().into_iter().chain(user_models::cases()).collect()
        };
        for part in &self.models {
            let mut names: Vec<&str> = cases.iter().map(|case| case.name.as_str()).collect();
            names.dedup();
            ensure!(names.iter().any(|name| name.contains(part)), "`{part}` is in none of {}", names.join(", "));
        }
        cases.retain(|case| self.models.is_empty() || self.models.iter().any(|part| case.name.contains(part)));
        cases.retain(|case| self.methods.is_empty() || self.methods.contains(&case.method));
        ensure!(!cases.is_empty(), "none of these models runs under any of these methods");
        Ok(cases)
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let cases = arguments.chosen_cases()?;
    let default_folder = if arguments.mutants { "target/sbc-mutants" } else { "target/sbc" };
    let folder = arguments.out.clone().unwrap_or_else(|| default_folder.into());
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;

    let simulations = arguments.simulations.unwrap_or(if arguments.quick { QUICK_SIMULATIONS } else { SIMULATIONS });
    let bar = ProgressBar::new(u64::from(simulations) * cases.len() as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?);
    let ticker = bar.clone();
    let progress = Arc::new(move || ticker.inc(1));
    let calibration =
        Calibration { simulations: simulations as usize, draws: DRAWS, seed: arguments.seed, progress: Some(progress) };
    let (mut outcomes, count) = (Vec::new(), cases.len());
    for (index, case) in cases.into_iter().enumerate() {
        let (started, title) = (Instant::now(), case.title());
        bar.set_message(title.clone());
        let result = (case.calibrate)(arguments.thin.into(), &calibration).with_context(|| title.clone())?;
        let seconds = started.elapsed().as_secs_f64();
        // A log file gets no bar.
        if !std::io::stderr().is_terminal() {
            eprintln!("[{}/{count}] {title}: {seconds:.1} s", index + 1);
        }
        outcomes.push(Outcome { case, result, seconds });
    }
    bar.finish_and_clear();

    let run = Run { seed: arguments.seed, outcomes };
    let (table, json) = (output::markdown(&run), output::json(&run)?);
    println!("{}", if arguments.json { &json } else { &table });
    output::save(&run, &table, &json, &folder)?;
    eprintln!("The table, the JSON and the plots are in {}", folder.display());
    let wrong: Vec<String> = run.wrong().map(|outcome| outcome.case.title()).collect();
    ensure!(wrong.is_empty(), "calibration failed: {}", wrong.join("; "));
    Ok(())
}
