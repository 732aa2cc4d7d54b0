//! How often each count occurs: all that the normalising terms of the likelihood need.

use std::collections::BTreeMap;

/// Counts under this are tallied in an array.
const SMALL: usize = 1 << 16;

#[derive(Debug, Clone, Default)]
pub(crate) struct Tally {
    small: Vec<u64>,
    large: BTreeMap<u64, u64>,
}

impl Tally {
    /// Takes a count, and ignores NaN.
    #[inline]
    pub(crate) fn add(&mut self, value: f64) {
        if value < SMALL as f64 {
            let value = value as u32 as usize;
            if value >= self.small.len() {
                self.small.resize(value + 1, 0);
            }
            self.small[value] += 1;
        } else if !value.is_nan() {
            *self.large.entry(value as u64).or_default() += 1;
        }
    }

    pub(crate) fn finish(self) -> Histogram {
        Histogram::new((0..).zip(self.small).chain(self.large))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Histogram {
    /// Each value that occurs, and how often.
    pub(crate) bins: Vec<(f64, f64)>,
    log_factorials: f64,
}

impl Histogram {
    pub(crate) fn new(pairs: impl Iterator<Item = (u64, u64)>) -> Self {
        let bins: Vec<(f64, f64)> =
            pairs.filter(|pair| pair.1 > 0).map(|(value, times)| (value as f64, times as f64)).collect();
        let log_factorials = bins.iter().map(|(value, times)| times * libm::lgamma(value + 1.0)).sum();
        Self { bins, log_factorials }
    }

    /// The number of values, and their sum.
    pub(crate) fn totals(&self) -> [f64; 2] {
        self.bins.iter().fold([0.0; 2], |[count, sum], (value, times)| [count + times, sum + times * value])
    }

    /// The part of the log likelihood that does not involve the means: Σ ln(Γ(y + φ) / (Γ(φ) φʸ y!)), with φ the
    /// reciprocal of the dispersion.
    pub(crate) fn log_normaliser(&self, dispersion: f64) -> f64 {
        const STIRLING_FROM: f64 = 20.0;
        let size = dispersion.recip();
        let correction = |x: f64| (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * x * x)) / (x * x)) / x;
        let (log_gamma, log_size) = (libm::lgamma(size), size.ln());
        let rising = |value: f64| match size < STIRLING_FROM {
            true => libm::lgamma(value + size) - log_gamma - value * log_size,
            false => {
                (value + size - 0.5) * (value * dispersion).ln_1p() - value + correction(value + size)
                    - correction(size)
            }
        };
        let rising =
            if size.is_finite() { self.bins.iter().map(|&(value, times)| times * rising(value)).sum() } else { 0.0 };
        rising - self.log_factorials
    }
}
