//! How often each count occurs: all that the normalising terms of the likelihood need.

use std::collections::BTreeMap;

use stickbreak_autodiff::kernels::dot;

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

    pub(crate) fn add_zeros(&mut self, zeros: u64) {
        self.small.resize(self.small.len().max(1), 0);
        self.small[0] += zeros;
    }

    pub(crate) fn finish(self) -> Histogram {
        Histogram::new((0..).zip(self.small).chain(self.large))
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Histogram {
    /// Each value that occurs, in rising order, and how often.
    pub(crate) values: Vec<f64>,
    pub(crate) times: Vec<f64>,
    pub(crate) log_factorials: f64,
}

impl Histogram {
    pub(crate) fn new(pairs: impl Iterator<Item = (u64, u64)>) -> Self {
        let (values, times): (Vec<f64>, Vec<f64>) =
            pairs.filter(|pair| pair.1 > 0).map(|(value, times)| (value as f64, times as f64)).unzip();
        let log_factorials = values.iter().zip(&times).map(|(value, times)| times * libm::lgamma(value + 1.0)).sum();
        Self { values, times, log_factorials }
    }

    /// That of some counts, among which NaN is a gap.
    pub(crate) fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut tally = Tally::default();
        values.into_iter().for_each(|value| tally.add(value));
        tally.finish()
    }

    /// The number of values, and their sum.
    pub(crate) fn totals(&self) -> [f64; 2] {
        [self.times.iter().sum(), dot(&self.values, &self.times)]
    }

    pub(crate) fn zeros(&self) -> f64 {
        if self.values.first() == Some(&0.0) { self.times[0] } else { 0.0 }
    }
}
