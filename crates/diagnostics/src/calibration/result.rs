//! What a calibration found.

use std::fmt;

use super::{RankTest, Uniformity};

/// A simulation that gave no ranks.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct FailedFit {
    /// Which one, counted from 0.
    pub simulation: usize,
    /// What went wrong.
    pub reason: String,
}

/// The ranks of one quantity's true values.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct CalibratedQuantity {
    /// Its name.
    pub name: String,
    /// How uniform the ranks are, with no correction for the number of quantities.
    pub uniformity: Uniformity,
    /// The mean correlation of neighbouring ranked draws. Above about 0.2 it alone can crowd the ranks at both ends,
    /// and the fits should be longer.
    pub autocorrelation: f64,
    /// One for each fit that succeeded.
    pub ranks: Vec<usize>,
}

/// The result of a [`Calibration`](super::Calibration). It prints as a table and a verdict.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Calibrated {
    /// The simulations that were run, failed ones included.
    pub simulations: usize,
    /// The draws among which each true value was ranked.
    pub draws: usize,
    /// The data sets that were rejected and drawn again.
    pub redraws: usize,
    /// The simulations that gave no ranks.
    pub failures: Vec<FailedFit>,
    /// The test quantities; none if every fit failed.
    pub quantities: Vec<CalibratedQuantity>,
    /// The test that judged them, which has the points and the bands for a plot.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub test: RankTest,
}

impl Calibrated {
    /// The chance that an exact sampler does not [pass](Self::passes).
    pub const FALSE_ALARM_RATE: f64 = 0.001;

    /// The quantity whose ranks are least uniform.
    pub fn worst(&self) -> Option<&CalibratedQuantity> {
        self.quantities.iter().min_by(|first, second| first.uniformity.p_value.total_cmp(&second.uniformity.p_value))
    }

    /// Whether no fit failed and all ranks are uniform, with Bonferroni's correction for the number of quantities.
    pub fn passes(&self) -> bool {
        self.passes_at(Self::FALSE_ALARM_RATE / self.quantities.len() as f64)
    }

    /// The same with each quantity tested at `level`, for a calibration that is one of several.
    pub fn passes_at(&self, level: f64) -> bool {
        self.failures.is_empty() && self.worst().is_some_and(|worst| worst.uniformity.p_value > level)
    }

    /// The largest distance of any quantity's ECDF from the uniform one: how wrong a stated probability can be.
    pub fn largest_gap(&self) -> f64 {
        let points = self.test.points();
        let heights = self.quantities.iter().flat_map(|quantity| quantity.uniformity.ecdf.iter().zip(&points));
        heights.map(|(found, expected)| (found - expected).abs()).fold(f64::NAN, f64::max)
    }
}

impl fmt::Display for Calibrated {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.quantities.iter().map(|quantity| quantity.name.chars().count()).fold(8, usize::max);
        writeln!(formatter, "{:width$}  {:>8}  autocorrelation", "quantity", "p-value")?;
        for CalibratedQuantity { name, uniformity, autocorrelation, .. } in &self.quantities {
            writeln!(formatter, "{name:width$}  {:8.1e}  {autocorrelation:15.2}", uniformity.p_value)?;
        }
        if let Some(FailedFit { simulation, reason }) = self.failures.first() {
            writeln!(formatter, "simulation {} failed: {reason}", simulation + 1)?;
        }
        let (verdict, failed) = (if self.passes() { "calibrated" } else { "not calibrated" }, self.failures.len());
        writeln!(formatter, "{verdict}: {} simulations, {failed} failed, {} redrawn", self.simulations, self.redraws)
    }
}
