//! One model under one sampler.

use std::fmt;

use anyhow::Result;
use serde::Serialize;
use stickbreak_diagnostics::{Calibrated, Calibration};

/// A sampler.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub(super) enum Method {
    Gibbs,
    Nuts,
    Advi,
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Gibbs => "Gibbs",
            Self::Nuts => "NUTS",
            Self::Advi => "ADVI",
        })
    }
}

/// Takes a factor by which to lengthen the thinning.
type Calibrate = dyn Fn(usize, &Calibration) -> Result<Calibrated>;

pub(super) struct Case {
    pub(super) name: String,
    pub(super) method: Method,
    /// The size of the data and of the model.
    pub(super) size: String,
    /// Whether the sampler was broken on purpose.
    pub(super) is_mutant: bool,
    /// Whether the zoo's priors were narrowed for it.
    pub(super) is_narrowed: bool,
    pub(super) calibrate: Box<Calibrate>,
}

impl Case {
    pub(super) fn new(
        name: &str,
        method: Method,
        size: String,
        calibrate: impl Fn(usize, &Calibration) -> Result<Calibrated> + 'static,
    ) -> Self {
        Self { name: name.into(), method, size, is_mutant: false, is_narrowed: false, calibrate: Box::new(calibrate) }
    }

    /// The same case under the name of the fault that it has.
    pub(super) fn mutant(self, fault: &str) -> Self {
        Self { name: format!("{}-{fault}", self.name), is_mutant: true, ..self }
    }

    pub(super) fn title(&self) -> String {
        format!("{} under {}", self.name, self.method)
    }
}
