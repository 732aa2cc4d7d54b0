//! `posteriordb`: accuracy and efficiency of NUTS on ten reference posteriors.

mod errors;
mod measure;
mod reference;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use stickbreak_benches::posteriordb::simulated::Simulated;
use stickbreak_benches::posteriordb::{ENTRIES, Entry};
use stickbreak_model::{Model, Sample};

pub(crate) use errors::Errors;
use measure::Measurement;
pub(crate) use reference::Accuracy;
use reference::Reference;

/// Fit ten posteriors of posteriordb, and compare with their reference means and sds.
#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// Holds a folder for each posterior, with its data.json and reference.csv
    folder: PathBuf,
    /// Print a JSON list instead of a table
    #[arg(long)]
    json: bool,
    /// How many seeds to run; figures are medians over them
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=10_000))]
    seeds: u64,
    /// The first seed
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// Only the posteriors whose names contain one of these
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// The target acceptance for every posterior
    #[arg(long)]
    target_acceptance: Option<f64>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    for part in &arguments.only {
        ensure!(ENTRIES.iter().any(|entry| entry.name.contains(part)), "no posterior's name contains `{part}`");
    }
    let is_chosen =
        |entry: &&Entry| arguments.only.is_empty() || arguments.only.iter().any(|part| entry.name.contains(part));
    if !arguments.json {
        println!("{}", Measurement::HEADER);
    }
    let mut measurements = Vec::new();
    for entry in ENTRIES.iter().filter(is_chosen) {
        let mut problem = Problem::load(entry, &arguments.folder)?;
        problem.target_acceptance = arguments.target_acceptance.or(entry.target_acceptance);
        let first = u64::from(arguments.seed);
        let measurement = problem.measure(first..first + arguments.seeds).with_context(|| entry.name)?;
        if !arguments.json {
            println!("{measurement}");
        }
        measurements.push(measurement);
    }
    let all = Errors::pooled(measurements.iter().map(|row| &row.errors));
    if arguments.json {
        println!("{}", serde_json::to_string_pretty(&measurements)?);
    } else {
        let efficiencies: Vec<f64> = measurements.iter().map(|row| row.ess_per_1000_gradients).collect();
        println!("geometric mean ESS per 1000 gradients: {:.1}", geometric_mean(&efficiencies));
        println!("{all}");
    }
    let wrong: Vec<_> =
        measurements.iter().filter(|row| !row.errors.pass_among(&all)).map(|row| row.posterior).collect();
    ensure!(wrong.is_empty(), "too far from the reference: {}", wrong.join(", "));
    Ok(())
}

/// One posterior with its data and its reference.
pub(crate) struct Problem {
    pub(crate) name: &'static str,
    pub(crate) data: PathBuf,
    pub(crate) reference: Vec<Reference>,
    pub(crate) target_acceptance: Option<f64>,
    model: Box<dyn Model>,
}

impl Problem {
    pub(crate) fn load(entry: &Entry, folder: &Path) -> Result<Self> {
        let folder = folder.join(entry.name);
        let data = folder.join("data.json");
        let text = fs::read_to_string(&data).with_context(|| format!("cannot read {}", data.display()))?;
        let model = (entry.load)(&text).with_context(|| format!("cannot parse {}", data.display()))?;
        let reference = reference::read(&folder.join("reference.csv"))?;
        Ok(Self { name: entry.name, data, reference, target_acceptance: entry.target_acceptance, model })
    }

    /// Writes the data to the file `data`. The reference is a long run of our own, on a seed that no other run takes.
    pub(crate) fn simulate(simulated: &Simulated, data: PathBuf, draws: usize) -> Result<Self> {
        let (Entry { name, load, target_acceptance }, text) = (simulated.entry, simulated.data());
        fs::write(&data, &text).with_context(|| format!("cannot write {}", data.display()))?;
        let mut problem = Self { name, data, reference: Vec::new(), target_acceptance, model: load(&text)? };
        let summary = problem.sampler().seed(u64::MAX).draws(draws).sample(&*problem.model)?.summary();
        problem.reference = summary.quantities.into_iter().map(Reference::from).collect();
        Ok(problem)
    }
}

pub(crate) fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}
