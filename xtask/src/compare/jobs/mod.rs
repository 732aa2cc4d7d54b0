//! The comparisons. Each fills one section of the page.

mod faces;
mod growth;
mod imputation;
mod inputs;
mod plumbing;
mod posteriors;
mod ratings;
mod shapes;
mod tables;
mod zoo;

use std::fmt;

use anyhow::Result;

use super::bench::Bench;
use super::section::Section;

pub(super) struct Job {
    pub(super) name: &'static str,
    pub(super) run: fn(&Bench, &mut Section) -> Result<()>,
}

pub(super) const JOBS: [Job; 13] = [
    Job { name: "faces-advi", run: faces::advi },
    Job { name: "faces-exact", run: faces::exact },
    Job { name: "basic-pca", run: zoo::basic_pca },
    Job { name: "adaptive", run: zoo::adaptive },
    Job { name: "tables", run: tables::run },
    Job { name: "imputation", run: imputation::run },
    Job { name: "ratings", run: ratings::run },
    Job { name: "growth", run: growth::run },
    Job { name: "posteriordb", run: posteriors::run },
    Job { name: "summaries", run: plumbing::summaries },
    Job { name: "reading", run: plumbing::reading },
    Job { name: "shapes", run: shapes::run },
    Job { name: "threads", run: shapes::threads },
];

/// Data that the project does not ship were not given, so the job is skipped.
#[derive(Debug)]
pub(super) struct NotGiven(pub(super) String);

impl fmt::Display for NotGiven {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for NotGiven {}

/// The data of one case, or `None` with a note that it was skipped.
fn optional_data(bench: &Bench, section: &mut Section, name: &str) -> Option<std::path::PathBuf> {
    bench.data(name).inspect_err(|reason| section.notes.push(format!("One case was skipped: {reason}."))).ok()
}
