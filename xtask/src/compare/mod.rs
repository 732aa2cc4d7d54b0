//! `compare`: stickbreak beside its rivals, whose programs are in `benches/peers/`.

mod bench;
mod jobs;
mod page;
mod peer;
mod rivals;
mod section;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;

use crate::workspace;
use bench::Bench;
use jobs::{JOBS, Job, NotGiven};
use section::Section;

const PAGE: &str = "docs/performance.md";

/// Time stickbreak beside its rivals, and print the tables of docs/performance.md.
#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// Run only these jobs
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(JOBS.map(|job| job.name)))]
    only: Vec<String>,
    /// Run nothing, and use the results that earlier runs saved
    #[arg(long, conflicts_with_all = ["only", "quick"])]
    saved: bool,
    /// Put every saved result into docs/performance.md
    #[arg(long, conflicts_with = "quick")]
    write: bool,
    /// Try the jobs with tiny settings, which compiles the rivals' models but measures and saves nothing of use
    #[arg(long)]
    quick: bool,
    /// The threads that every program may use
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..))]
    threads: u16,
    /// Holds the files that docs/performance.md lists
    #[arg(long, value_name = "FOLDER", help_heading = "Data")]
    data: Option<PathBuf>,
    /// Holds a folder for each posterior, as for `cargo xtask posteriordb`
    #[arg(long, value_name = "FOLDER", help_heading = "Data")]
    posteriordb: Option<PathBuf>,
    /// For the job `posteriordb`: use the rivals' runs from last time, and time only stickbreak again
    #[arg(long, help_heading = "Programs")]
    reuse_rivals: bool,
    /// For the job `shapes`: ten times the rows or images, which takes about 4 GB of disk, and is not saved
    #[arg(long, help_heading = "Data")]
    tenfold: bool,
    /// For the job `shapes`: the sweeps of each chain, half of them warm-up
    #[arg(long, default_value_t = 20, help_heading = "Data", value_parser = clap::value_parser!(u32).range(8..))]
    sweeps: u32,
    /// The stickbreak to time [default: a release build of this checkout]
    #[arg(long, value_name = "FILE", help_heading = "Programs")]
    binary: Option<PathBuf>,
    /// For the jobs `tables` and `growth`: another stickbreak to time beside it
    #[arg(long, value_name = "FILE", help_heading = "Programs")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    rivals: rivals::Options,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let results = arguments.rivals.cache()?.join("results");
    fs::create_dir_all(&results).with_context(|| format!("cannot create {}", results.display()))?;
    let mut failed = Vec::new();
    if !arguments.saved {
        let is_chosen = |job: &&Job| arguments.only.is_empty() || arguments.only.iter().any(|name| name == job.name);
        let binary = bench::binary(arguments)?;
        for job in JOBS.iter().filter(is_chosen) {
            // One job's failure should not cost the others their minutes.
            match run_job(job, arguments, &binary, &results) {
                Ok(()) => {}
                Err(error) if error.is::<NotGiven>() => println!("Skipped `{}`: {error}.\n", job.name),
                Err(error) => {
                    eprintln!("`{}` failed: {error:#}", job.name);
                    failed.push(job.name);
                }
            }
        }
    }
    if !arguments.quick {
        let sections = page::saved_sections(&results)?;
        if arguments.saved {
            sections.iter().for_each(|section| println!("## {}\n\n{section}", section.name));
        }
        println!("## summary\n\n{}", page::summary(&sections));
        if arguments.write {
            page::write(&workspace::root().join(PAGE), &sections)?;
        }
    }
    ensure!(failed.is_empty(), "these jobs failed: {}", failed.join(", "));
    Ok(())
}

fn run_job(job: &Job, arguments: &Arguments, binary: &Path, results: &Path) -> Result<()> {
    eprintln!("Running `{}`", job.name);
    let (started, bench) = (Instant::now(), Bench::new(arguments, binary)?);
    let mut section = Section::new(job.name, bench::hardware(bench.threads()));
    bench::on_threads(bench.threads(), || (job.run)(&bench, &mut section))??;
    eprintln!("`{}` took {:.0} s", job.name, started.elapsed().as_secs_f64());
    println!("## {}\n\n{section}", section.name);
    // A job that was varied takes another name, and has no place in the page.
    if !arguments.quick && section.name == job.name {
        fs::write(results.join(format!("{}.json", section.name)), serde_json::to_string_pretty(&section)?)?;
    }
    Ok(())
}
