//! Judging all the cases of a run together.

use stickbreak_diagnostics::Calibrated;

use super::case::{Case, Method};

pub(super) struct Outcome {
    pub(super) case: Case,
    pub(super) result: Calibrated,
    pub(super) seconds: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Pass,
    Fail,
    /// ADVI is measured, not judged.
    Approximate,
    Caught,
    Missed,
}

impl Verdict {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "FAIL",
            Self::Approximate => "not judged",
            Self::Caught => "caught",
            Self::Missed => "MISSED",
        }
    }
}

pub(super) struct Run {
    pub(super) seed: u64,
    pub(super) outcomes: Vec<Outcome>,
}

impl Run {
    /// The number of quantities that decide the exit status.
    pub(super) fn tests(&self) -> usize {
        let exact = self.outcomes.iter().filter(|outcome| outcome.case.method != Method::Advi);
        exact.map(|outcome| outcome.result.quantities.len()).sum()
    }

    /// The p-value at or under which a quantity fails: Bonferroni's share of the whole run's false-alarm rate.
    pub(super) fn level(&self) -> f64 {
        Calibrated::FALSE_ALARM_RATE / self.tests().max(1) as f64
    }

    pub(super) fn verdict(&self, Outcome { case, result, .. }: &Outcome) -> Verdict {
        // A mutant that only crashes says nothing of the rank test's power.
        let rejected = result.worst().is_some_and(|worst| worst.uniformity.p_value <= self.level());
        match case.method {
            Method::Advi => Verdict::Approximate,
            _ if case.is_mutant && rejected => Verdict::Caught,
            _ if case.is_mutant => Verdict::Missed,
            _ if result.passes_at(self.level()) => Verdict::Pass,
            _ => Verdict::Fail,
        }
    }

    /// The cases that make the run fail.
    pub(super) fn wrong(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().filter(|outcome| matches!(self.verdict(outcome), Verdict::Fail | Verdict::Missed))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array3;
    use rand::RngExt;
    use stickbreak_diagnostics::{Calibration, Draws, Trial};

    use super::*;

    /// Uniform draws of a uniform truth, moved by `bias`. A fit fails with probability `failing`.
    fn outcome(method: Method, is_mutant: bool, bias: f64, failing: f64) -> Outcome {
        let result = Calibration { simulations: 200, draws: 9, ..Calibration::default() }.run(|rng| {
            let values = Array3::from_shape_simple_fn((1, 9, 1), || rng.random::<f64>() + bias);
            let trial =
                Trial { truth: vec![rng.random()], draws: Draws::new(vec!["a".into()], values).unwrap(), redraws: 0 };
            if rng.random_bool(failing) { Err("no start") } else { Ok(trial) }
        });
        let case = Case::new("toy", method, String::new(), |_, _| unreachable!());
        Outcome { case: Case { is_mutant, ..case }, result: result.unwrap(), seconds: 0.0 }
    }

    #[test]
    fn exact_methods_and_mutants_decide_and_advi_does_not() {
        let (outcomes, expected): (Vec<_>, Vec<_>) = [
            (outcome(Method::Nuts, false, 0.0, 0.0), Verdict::Pass),
            (outcome(Method::Gibbs, false, 0.3, 0.0), Verdict::Fail),
            (outcome(Method::Gibbs, false, 0.0, 0.02), Verdict::Fail),
            (outcome(Method::Advi, false, 0.3, 0.02), Verdict::Approximate),
            (outcome(Method::Nuts, true, 0.3, 0.0), Verdict::Caught),
            (outcome(Method::Nuts, true, 0.0, 0.5), Verdict::Missed),
        ]
        .into_iter()
        .unzip();
        let run = Run { seed: 1, outcomes };
        assert_eq!(run.outcomes.iter().map(|outcome| run.verdict(outcome)).collect::<Vec<_>>(), expected);
        assert_eq!((run.level(), run.wrong().count()), (0.001 / 5.0, 3));
    }
}
