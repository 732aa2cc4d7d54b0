//! The log probability of an interval under a family, as one node on the tape.

use stickbreak_autodiff::{Backward, Domain, Operation, Shape, Var};

use super::{Dual, LnTail, Tail};
use crate::Point;

/// The two limits, and then a family's arguments.
type Inputs<T> = [T; 5];

/// Each input is a scalar, or has the given shape.
pub(crate) fn record_interval<'t>(
    ln_tail: LnTail,
    domains: &'static [(&'static str, Domain)],
    inputs: Inputs<Var<'t>>,
    shape: Shape,
) -> Var<'t> {
    let is_open = |limit: Var, end: f64, index: usize| {
        limit.is_constant() && limit.with_values(|values| values.get(index).or(values.first()) == Some(&end))
    };
    let is_certain = |index| is_open(inputs[0], f64::NEG_INFINITY, index) && is_open(inputs[1], f64::INFINITY, index);
    let uncertain = (0..shape.len()).filter(|&index| !is_certain(index)).collect();
    inputs[0].tape().apply(Interval { ln_tail, domains, uncertain }, inputs, shape)
}

/// Its scratch memory holds each uncertain element's partial derivatives.
struct Interval {
    ln_tail: LnTail,
    domains: &'static [(&'static str, Domain)],
    /// The elements whose interval is not the whole line, which under censoring are few. The others stay at 0.
    uncertain: Vec<usize>,
}

impl Interval {
    fn is_discrete(&self) -> bool {
        matches!(self.domains[0].1, Domain::Count | Domain::Binary)
    }

    /// A tail of any point, inside the support or not.
    fn tail(&self, point: Point, tail: Tail) -> (f64, Point) {
        let (start, end) = match self.domains[0].1 {
            Domain::Extended | Domain::Real => (f64::NEG_INFINITY, f64::INFINITY),
            Domain::Positive | Domain::NonNegative => (0.0, f64::INFINITY),
            Domain::Probability => (0.0, 1.0),
            Domain::Count => (-1.0, f64::INFINITY),
            Domain::Binary => (-1.0, 1.0),
        };
        let x = point[0];
        if x <= start || x >= end { tail.at_end(x >= end).into() } else { (self.ln_tail)(point, tail) }
    }

    fn evaluate(&self, [lower, upper, first, second, third]: Inputs<f64>) -> (f64, Inputs<f64>) {
        let mut arguments = self.domains[1..].iter().zip([first, second, third]);
        if lower.is_nan() || upper.is_nan() || !arguments.all(|((_, domain), value)| domain.contains(value)) {
            return (f64::NAN, [0.0; 5]);
        }
        // From here on the lower limit is outside the interval.
        let limits = if self.is_discrete() { [lower.ceil() - 1.0, upper.floor()] } else { [lower, upper] };
        let tail = |limit: usize, tail| self.tail([limits[limit], first, second, third], tail);

        // The smaller of the two tails that hold the interval, less its part beyond the other limit.
        let (above, below) = (tail(0, Tail::Above), tail(1, Tail::Below));
        let (near, (whole, whole_slopes), (excess, excess_slopes)) =
            if above.0 < below.0 { (0, above, tail(1, Tail::Above)) } else { (1, below, tail(0, Tail::Below)) };
        if limits[0] >= limits[1] || excess >= whole {
            return (f64::NEG_INFINITY, [0.0; 5]);
        }
        let [gap, ..] = Dual::inputs([excess - whole, 0.0, 0.0, 0.0]);
        let (kept, [by_excess, ..]) =
            if excess == f64::NEG_INFINITY { (0.0, [0.0; 4]) } else { gap.ln_1m_exp().into() };
        let mut partials = [0.0; 5];
        for (limit, weight, slopes) in [(near, 1.0 - by_excess, whole_slopes), (1 - near, by_excess, excess_slopes)] {
            if weight != 0.0 {
                partials[limit] = if self.is_discrete() { 0.0 } else { weight * slopes[0] };
                (1..4).for_each(|argument| partials[argument + 1] += weight * slopes[argument]);
            }
        }
        (whole + kept, partials)
    }
}

impl Operation<5> for Interval {
    fn scratch_len(&self) -> usize {
        5 * self.uncertain.len()
    }

    fn forward(&mut self, inputs: Inputs<&[f64]>, output: &mut [f64], scratch: &mut [f64]) {
        for (&index, partials) in self.uncertain.iter().zip(scratch.as_chunks_mut().0) {
            let at = |input: usize| inputs[input][index.min(inputs[input].len() - 1)];
            (output[index], *partials) = self.evaluate([at(0), at(1), at(2), at(3), at(4)]);
        }
    }

    fn backward(&mut self, mut pass: Backward<'_, 5>) {
        for input in 0..5 {
            let Some(adjoint) = pass.adjoints.of(input) else { continue };
            for (&index, partials) in self.uncertain.iter().zip(pass.scratch.as_chunks::<5>().0) {
                adjoint[index.min(adjoint.len() - 1)] += pass.output_adjoint[index] * partials[input];
            }
        }
    }
}
