//! The fits that are handed to other programs, written through the calls that users have.

use std::path::{Path, PathBuf};

use anyhow::Result;
use stickbreak_diagnostics::{Draws, Summary};
use stickbreak_io::{ArvizData, FileModel, FittedFile, ReadOptions, SavedFit, write_draws};
use stickbreak_model::prelude::*;
use stickbreak_zoo::{BayesianPca, Factorization};

use crate::reproduce::example_file;

/// A fit's files, and what we say of their contents.
pub(super) struct Saved {
    pub(super) title: &'static str,
    pub(super) draws: PathBuf,
    pub(super) zarr: PathBuf,
    pub(super) quantities: Vec<Summary>,
    /// The sampler's statistics, which only the Zarr store holds.
    pub(super) statistics: Vec<Summary>,
}

pub(super) fn write_all(folder: &Path) -> Result<Vec<Saved>> {
    Ok(vec![
        zoo("basic PCA by NUTS", &BayesianPca::basic().dimensions(1), "book.csv", &folder.join("pca"))?,
        zoo("factorization by Gibbs", &Factorization::new(), "tiny.npy", &folder.join("factorize"))?,
        own_model(&folder.join("schools"))?,
    ])
}

fn zoo(title: &'static str, model: &impl FileModel, example: &str, out: &Path) -> Result<Saved> {
    FittedFile::new(model, example_file(example), &ReadOptions::default(), |_| {})?.save(out, false)?;
    let (saved, zarr) = (SavedFit::load(out)?, out.with_extension("zarr"));
    saved.export(&zarr, false)?;
    let statistics = saved.fit().sampler_statistics().map(Draws::summarize).unwrap_or_default();
    Ok(Saved {
        title,
        draws: out.join("draws.parquet"),
        zarr,
        quantities: saved.fit().quantities().to_vec(),
        statistics,
    })
}

/// Rubin's (1981) eight schools.
fn schools(m: &Scope) {
    let (effects, errors) = ([28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]);
    let [effects, errors] = [effects, errors].map(|values| values.map(f64::from).to_vec());
    let mu = m.param("mu", Normal::new(0.0, 5.0));
    let tau = m.param("tau", HalfCauchy::new(5.0));
    let theta = m.record("theta", mu + tau * m.params("z", 8, Normal::standard()));
    m.observe("y", &effects, Normal::new(theta, &errors));
}

fn own_model(out: &Path) -> Result<Saved> {
    let fit = Nuts::default().sample(&schools)?;
    let (statistics, log_likelihood) = (fit.run().statistics(), fit.log_likelihood()?);
    let (draws, zarr) = (out.with_extension("parquet"), out.with_extension("zarr"));
    write_draws(&draws, fit.draws())?;
    ArvizData::new(fit.draws()).sample_stats(&statistics).log_likelihood(&log_likelihood).write_zarr(&zarr, false)?;
    let quantities = fit.summary().quantities;
    Ok(Saved { title: "a user's model by NUTS", draws, zarr, quantities, statistics: statistics.summarize() })
}
