//! Reference summaries, and the distance of a fit from them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use stickbreak_model::diagnostics::{Draws, Summary, ess_squares};

use super::errors::Miss;

/// One row of a `reference.csv`.
#[derive(Debug, Deserialize)]
pub(crate) struct Reference {
    pub(crate) parameter: String,
    mean: f64,
    sd: f64,
    mcse_mean: f64,
    mcse_sd: f64,
}

pub(super) fn read(path: &Path) -> Result<Vec<Reference>> {
    let rows =
        csv::Reader::from_path(path).and_then(|mut reader| reader.deserialize().collect::<csv::Result<Vec<_>>>());
    let rows = rows.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!rows.is_empty(), "{} has no rows", path.display());
    Ok(rows)
}

impl From<Summary> for Reference {
    fn from(Summary { name, mean, sd, mcse_mean, mcse_sd, .. }: Summary) -> Self {
        Self { parameter: name, mean, sd, mcse_mean, mcse_sd }
    }
}

/// How one run's draws of the reference's parameters compare with it.
pub(crate) struct Accuracy {
    /// The smallest bulk ESS, tail ESS or ESS of squared deviations. An undefined one counts as none.
    pub(crate) ess: f64,
    pub(crate) rhat: f64,
    /// Of each mean and each sd.
    pub(super) misses: Vec<Miss>,
}

impl Accuracy {
    pub(crate) fn of(reference: &[Reference], draws: &Draws) -> Result<Self> {
        let mut accuracy = Self { ess: f64::INFINITY, rhat: 0.0, misses: Vec::new() };
        for row in reference {
            let chains =
                draws.get(&row.parameter).with_context(|| format!("there are no draws of `{}`", row.parameter))?;
            let own = Summary::new(&row.parameter, chains);
            let sizes = [own.ess_bulk, own.ess_tail, ess_squares(chains)];
            accuracy.ess = sizes.into_iter().fold(accuracy.ess, |least, ess| least.min(ess.max(0.0)));
            accuracy.rhat = accuracy.rhat.max(own.rhat);
            accuracy.misses.extend([
                Miss { by: own.mean - row.mean, own_error: own.mcse_mean, reference_error: row.mcse_mean },
                Miss { by: own.sd - row.sd, own_error: own.mcse_sd, reference_error: row.mcse_sd },
            ]);
        }
        Ok(accuracy)
    }
}
