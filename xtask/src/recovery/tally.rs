//! Counting a family's answers.

use std::fmt;

use serde::Serialize;
use stickbreak_diagnostics::quantile;

/// One data set, fitted.
#[derive(Debug, Clone, Serialize)]
pub(super) struct Trial {
    pub(super) shape: Vec<usize>,
    pub(super) dimension: usize,
    pub(super) seconds: f64,
    pub(super) answer: Result<Answer, String>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub(super) struct Answer {
    pub(super) estimate: usize,
    pub(super) probability_of_truth: f64,
    pub(super) settled: bool,
    pub(super) steps: usize,
    pub(super) warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct Tally {
    pub(super) family: &'static str,
    right: usize,
    too_few: usize,
    too_many: usize,
    failed: usize,
    settled: usize,
    median_seconds: f64,
    pub(super) trials: Vec<Trial>,
}

impl Tally {
    pub(super) const HEADER: &str = "| Family | Right | Too few | Too many | Failed | Settled | Median seconds |
|---|--:|--:|--:|--:|--:|--:|";

    pub(super) fn new(family: &'static str, trials: Vec<Trial>) -> Self {
        let count = |is: fn(&Answer, usize) -> bool| {
            trials.iter().filter(|trial| trial.answer.as_ref().is_ok_and(|answer| is(answer, trial.dimension))).count()
        };
        let mut seconds: Vec<f64> = trials.iter().map(|trial| trial.seconds).collect();
        seconds.sort_by(f64::total_cmp);
        Self {
            family,
            right: count(|answer, truth| answer.estimate == truth),
            too_few: count(|answer, truth| answer.estimate < truth),
            too_many: count(|answer, truth| answer.estimate > truth),
            failed: trials.len() - count(|_, _| true),
            settled: count(|answer, _| answer.settled),
            median_seconds: quantile(&seconds, 0.5),
            trials,
        }
    }

    pub(super) fn passes(&self, floor_percent: u8) -> bool {
        self.failed == 0 && 100 * self.right >= usize::from(floor_percent) * self.trials.len()
    }

    /// A line on each fit that failed, was wrong or did not settle.
    pub(super) fn faults(&self) -> impl Iterator<Item = String> {
        self.trials.iter().zip(1..).filter_map(|(Trial { shape, dimension, answer, .. }, number)| {
            let fault = match answer {
                Err(error) => format!("failed: {error}"),
                Ok(answer) if answer.estimate == *dimension && answer.settled => return None,
                Ok(Answer { estimate, probability_of_truth, settled, .. }) => format!(
                    "found {estimate}, with {probability_of_truth:.2} on the truth{}",
                    if *settled { "" } else { ", and did not settle" }
                ),
            };
            Some(format!("- {} {number}, of shape {shape:?} and dimension {dimension}: {fault}", self.family))
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { family, right, too_few, too_many, failed, settled, median_seconds, trials } = self;
        let all = trials.len();
        write!(
            formatter,
            "| {family} | {right} of {all} | {too_few} | {too_many} | {failed} | {settled} | {median_seconds:.2} |"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fits of dimension 3 with these estimates, where `None` is an error.
    fn tally(estimates: &[Option<usize>]) -> Tally {
        let trial = |estimate: &Option<usize>| {
            let answer = estimate.map(|estimate| Answer { estimate, settled: true, ..Answer::default() });
            Trial { shape: vec![9, 9], dimension: 3, seconds: 1.0, answer: answer.ok_or("no start".into()) }
        };
        Tally::new("toy", estimates.iter().map(trial).collect())
    }

    #[test]
    fn a_family_fails_under_the_floor_or_with_one_error() {
        let mixed = tally(&[3, 3, 2, 4, 5].map(Some));
        assert_eq!((mixed.right, mixed.too_few, mixed.too_many, mixed.faults().count()), (2, 1, 2, 3));
        assert!(mixed.passes(40) && !mixed.passes(41));
        assert!(!tally(&[Some(3), Some(3), None]).passes(0));
    }
}
