//! Checking a model's gradient against finite differences, before a sampler relies on it.

use std::ops::Range;

use rand::RngExt;
use stickbreak_samplers::chain_rng;

use crate::evaluator::{Evaluator, Purpose};
use crate::{Error, Posterior};

/// Several points, since a derivative may be wrong on only one side of a branch.
const POINTS: usize = 6;
/// Statements are checked one by one, and so are parameters, lest a large term hide a small one. Beyond this many,
/// several are checked together.
const MAX_PARTS: usize = 8;

impl Posterior<'_> {
    /// Compares the gradient with finite differences at a few points near the origin, as every fit does first.
    ///
    /// Kinks, jumps and rounding raise no alarm. A model that reads parameters with `value` is not checked, because its
    /// gradient is incomplete by design.
    pub fn check_derivatives(&self) -> Result<(), Error> {
        let blocks = self.layout().blocks();
        let groups = blocks.chunks(blocks.len().div_ceil(MAX_PARTS).max(1));
        let ranges: Vec<_> = groups.map(|group| group[0].start..group[group.len() - 1].end).collect();
        for part in self.term_groups()? {
            let (mut evaluator, mut rng) = (Evaluator::new(self, part), chain_rng(0, 0));
            for _ in 0..POINTS {
                let position = (0..self.dim()).map(|_| rng.random_range(-1.5..1.5)).collect();
                // Unequal weights, so that errors in different coordinates cannot cancel.
                let direction = (0..self.dim()).map(|_| rng.random_range(0.5..1.0)).collect();
                let Some(mut probe) = Probe::new(&mut evaluator, position, direction) else { continue };
                if let Some((at, given, numeric)) = ranges.iter().find_map(|range| probe.find_fault(range.clone())) {
                    return Err(Error::WrongDerivative { name: self.layout().element(at), given, numeric });
                }
            }
        }
        Ok(())
    }

    /// Each costs a recording of the model, so the priors, which are seldom large, go together.
    fn term_groups(&self) -> Result<Vec<Purpose>, Error> {
        let mut evaluator = Evaluator::new(self, Purpose::LogDensity);
        evaluator.evaluate(&vec![0.0; self.dim()])?;
        let sites = evaluator.scope.record.get_mut().sites();
        let count = sites.filter(|(_, site)| site.is_beyond_priors()).count().clamp(1, MAX_PARTS);
        Ok((0..count).map(|index| Purpose::SomeTerms { index, count }).chain([Purpose::Priors]).collect())
    }
}

/// Some terms of the log density, around one point.
struct Probe<'a, 'm> {
    evaluator: &'a mut Evaluator<'m>,
    position: Vec<f64>,
    direction: Vec<f64>,
    value: f64,
    gradient: Vec<f64>,
}

impl<'a, 'm> Probe<'a, 'm> {
    /// `None` where there is no whole gradient to check.
    fn new(evaluator: &'a mut Evaluator<'m>, position: Vec<f64>, direction: Vec<f64>) -> Option<Self> {
        evaluator.evaluate(&position).ok()?;
        let (tape, mut gradient) = (&mut evaluator.scope.tape, vec![0.0; position.len()]);
        // A recording that fails to replay at its own position has had values read from it.
        let value = tape.replay(&position).then(|| tape.outputs().sum::<f64>()).filter(|value| value.is_finite())?;
        tape.gradient(&mut gradient);
        Some(Self { evaluator, position, direction, value, gradient })
    }

    /// A coordinate whose derivative is wrong, with that derivative and the right one.
    fn find_fault(&mut self, range: Range<usize>) -> Option<(usize, f64, f64)> {
        /// With no simple ratio between them, so that rounding cannot make them agree.
        const STEPS: [f64; 4] = [1e-5, 1.37e-4, 2.9e-6, 3.1e-5];
        /// How many times its own uncertainty a difference must be from the gradient.
        const MARGIN: f64 = 100.0;
        const TOLERANCE: f64 = 1e-4;

        let terms = range.clone().map(|at| self.gradient[at] * self.direction[at]);
        let (given, size) = terms.fold((0.0, 0.0_f64), |(sum, size), term| (sum + term, size.max(term.abs())));
        let mut slopes = [0.0; STEPS.len()];
        for (slope, step) in slopes.iter_mut().zip(STEPS) {
            *slope = (self.value_at(&range, step) - self.value_at(&range, -step)) / (2.0 * step);
            let allowed = TOLERANCE * size + MARGIN * f64::EPSILON * (1.0 + self.value.abs()) / step;
            if !((*slope - given).abs() > allowed && slope.is_finite()) {
                return None;
            }
        }
        // Steps that disagree among themselves have met a kink, a jump or noise.
        if slopes.iter().any(|slope| MARGIN * (slope - slopes[0]).abs() > (slopes[0] - given).abs()) {
            return None;
        }
        if range.len() == 1 {
            return Some((range.start, self.gradient[range.start], slopes[0] / self.direction[range.start]));
        }
        let middle = range.start.midpoint(range.end);
        self.find_fault(range.start..middle).or_else(|| self.find_fault(middle..range.end))
    }

    fn value_at(&mut self, range: &Range<usize>, step: f64) -> f64 {
        let mut moved = self.position.clone();
        range.clone().for_each(|at| moved[at] += step * self.direction[at]);
        self.evaluator.evaluate(&moved).map_or(f64::NAN, |()| self.evaluator.scope.tape.outputs().sum())
    }
}
