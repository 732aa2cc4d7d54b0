//! Reference summaries, and the distance of a fit from them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use stickbreak_model::diagnostics::Summary;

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

impl Reference {
    /// The larger of the errors in the mean and the sd, in combined Monte Carlo errors. Infinite if undefined.
    fn distance(&self, ours: &Summary) -> f64 {
        let in_mean = (ours.mean - self.mean).abs() / ours.mcse_mean.hypot(self.mcse_mean);
        let in_sd = (ours.sd - self.sd).abs() / ours.mcse_sd.hypot(self.mcse_sd);
        if in_mean.is_nan() || in_sd.is_nan() { f64::INFINITY } else { in_mean.max(in_sd) }
    }
}

/// The worst figures among the reference's parameters.
pub(crate) struct Accuracy {
    pub(crate) ess: f64,
    pub(crate) z: f64,
    pub(crate) rhat: f64,
}

impl Accuracy {
    pub(crate) fn of<'a>(reference: &[Reference], summary: impl Fn(&str) -> Option<&'a Summary>) -> Result<Self> {
        reference.iter().try_fold(Self { ess: f64::INFINITY, z: 0.0, rhat: 0.0 }, |worst, row| {
            let own = summary(&row.parameter).with_context(|| format!("the model has no `{}`", row.parameter))?;
            // An undefined ESS counts as none.
            let ess = worst.ess.min(own.ess_bulk.max(0.0));
            Ok(Self { ess, z: worst.z.max(row.distance(own)), rhat: worst.rhat.max(own.rhat) })
        })
    }
}
