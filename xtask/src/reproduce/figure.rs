//! One figure of a fit beside what it should be.

use std::fmt;

use anyhow::{Context, Result};
use serde::Deserialize;
use stickbreak_zoo::Fit;

/// The most combined Monte Carlo errors by which a mean or an sd may differ from its reference.
const MOST_ERRORS: f64 = 4.0;

pub(super) struct Figure {
    name: String,
    ours: String,
    wanted: String,
    pub(super) holds: bool,
}

#[derive(Deserialize)]
struct Reference {
    quantity: String,
    mean: f64,
    sd: f64,
    mcse_mean: f64,
}

impl Figure {
    pub(super) const HEADER: &str = "| Fit | Figure | Ours | Wanted | Verdict |\n|---|---|---|---|---|";

    pub(super) fn equal<T: PartialEq + ToString>(name: &str, ours: T, wanted: T) -> Self {
        Self { name: name.into(), ours: ours.to_string(), wanted: wanted.to_string(), holds: ours == wanted }
    }

    pub(super) fn at_least(name: &str, ours: Option<f64>, least: f64) -> Self {
        let ours = ours.unwrap_or(f64::NAN);
        Self {
            name: name.into(),
            ours: format!("{ours:.0}"),
            wanted: format!("at least {least}"),
            holds: ours >= least,
        }
    }

    /// The largest of some quantities' values. NaN, or having none, is off.
    pub(super) fn largest<'a>(name: &str, values: impl IntoIterator<Item = (&'a str, f64)>, most: f64) -> Self {
        let sizes = values.into_iter().map(|(quantity, value)| (quantity, value.abs()));
        let (quantity, value) = sizes.max_by(|first, second| first.1.total_cmp(&second.1)).unwrap_or(("", f64::NAN));
        Self {
            name: format!("largest {name}"),
            ours: format!("{value:.3}, for `{quantity}`"),
            wanted: format!("at most {most}"),
            holds: value <= most,
        }
    }

    /// Whether a fit converged, and how far its means and sds lie from a reference posterior's, given as CSV.
    pub(super) fn agreement(fit: &Fit, reference: &str) -> Result<Vec<Self>> {
        let rows: Vec<Reference> =
            csv::Reader::from_reader(reference.as_bytes()).deserialize().collect::<Result<_, _>>()?;
        let (mut means, mut sds) = (Vec::new(), Vec::new());
        for Reference { quantity, mean, sd, mcse_mean } in &rows {
            let ours = fit.quantity(quantity).with_context(|| format!("the fit has no {quantity}"))?;
            means.push((quantity.as_str(), (ours.mean - mean) / ours.mcse_mean.hypot(*mcse_mean)));
            // The references give no error for their sds. It is about that of their means.
            sds.push((quantity.as_str(), (ours.sd - sd) / ours.mcse_sd.hypot(*mcse_mean)));
        }
        let errors =
            |what, errors| Self::largest(&format!("error of {} {what}, in MCSEs", rows.len()), errors, MOST_ERRORS);
        Ok(vec![Self::equal("converged", fit.converged(), true), errors("means", means), errors("sds", sds)])
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, ours, wanted, holds } = self;
        write!(formatter, "{name} | {ours} | {wanted} | {}", if *holds { "ok" } else { "OFF" })
    }
}
