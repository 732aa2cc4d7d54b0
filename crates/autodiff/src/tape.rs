use std::cell::RefCell;
use std::fmt;
use std::ops::Range;

use crate::operation::Node;
use crate::program::{Program, Step};
use crate::{Error, Operand, Shape, Slot, Var};

/// The most numbers that a tape holds, data and intermediate results included (8 GiB of them).
pub const MAX_VALUES: usize = 1 << 30;

/// A record of one computation, which can be replayed at other inputs and differentiated.
///
/// Operations on [`Var`]s are computed at once and recorded. Whatever depends on no input is computed then and never
/// again. After [`finish`](Self::finish), [`replay`](Self::replay) repeats the rest without the code that recorded it.
/// [`Function`](crate::Function) manages this cycle for a closure.
///
/// Operations do not panic on bad shapes. The first [`Failure`] is kept, and the result is NaN.
pub struct Tape {
    pub(crate) recording: RefCell<Recording>,
}

/// The first error of a recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// What went wrong.
    pub error: Error,
    /// The values involved, for a caller who has names for them.
    pub operands: Vec<Slot>,
}

#[derive(Default)]
pub(crate) struct Recording {
    pub(crate) values: Vec<f64>,
    pub(crate) program: Program,
    /// Set when a value has left the tape, after which nothing is known of what depends on it.
    pub(crate) escaped: bool,
    pub(crate) failure: Option<Failure>,
    /// The parts of the joins in progress.
    pub(crate) parts: Vec<Slot>,
    complaint: Option<Error>,
    finished: bool,
    adjoints: Vec<f64>,
    inputs: Vec<Range<usize>>,
    outputs: Vec<Slot>,
    /// Covers every address whose adjoint is read, and skips large constants and scratch memory.
    varying: Vec<Range<usize>>,
}

/// Stands in for the result of whatever failed.
const FAILED: Slot = Slot::new(0, Shape::Scalar, true);

impl Recording {
    #[cold]
    fn fail(&mut self, error: Error, operands: &[Var]) -> Slot {
        self.failure.get_or_insert_with(|| Failure { error, operands: operands.iter().map(Var::slot).collect() });
        FAILED
    }

    /// Makes zeroed room for a result and for `scratch` more numbers after it, unless the recording has failed.
    #[inline(always)]
    fn allocate(&mut self, shape: Shape, constant: bool, scratch: usize) -> Option<Slot> {
        /// Clearing this many adjoints for nothing is cheaper than starting another range.
        const SMALL_GAP: usize = 64;

        let start = self.values.len();
        let end = start.saturating_add(shape.len());
        if end.saturating_add(scratch) > MAX_VALUES {
            self.fail(Error::TooLarge, &[]);
        }
        if self.failure.is_some() {
            return None;
        }
        self.values.resize(end + scratch, 0.0);
        if !constant {
            match self.varying.last_mut() {
                Some(last) if start - last.end <= SMALL_GAP => last.end = end,
                _ => self.varying.push(start..end),
            }
        }
        Some(Slot::new(start, shape, constant))
    }

    /// Runs the node whose result was allocated last, and keeps it unless that is `constant`.
    pub(crate) fn run_node(&mut self, mut node: impl Node, constant: bool) {
        node.forward(&mut self.values);
        if constant {
            self.values.truncate(node.output().end);
        } else {
            self.program.push_node(node);
        }
    }
}

impl Tape {
    /// An empty tape.
    pub fn new() -> Self {
        let mut tape = Self { recording: RefCell::default() };
        tape.clear();
        tape
    }

    /// Forgets the recording and keeps its memory.
    pub fn clear(&mut self) {
        let recording = self.recording.get_mut();
        recording.values.clear();
        recording.values.push(f64::NAN);
        recording.program.clear();
        recording.inputs.clear();
        recording.outputs.clear();
        recording.varying.clear();
        (recording.escaped, recording.finished) = (false, false);
        (recording.failure, recording.complaint) = (None, None);
    }

    /// Declares a vector to differentiate with respect to. A position is all the inputs, end to end.
    pub fn input(&self, values: &[f64]) -> Var<'_> {
        self.input_with(values.len().into(), |input| input.copy_from_slice(values))
    }

    /// Declares an input whose values, zero at first, are written by `fill`, which must not use the tape.
    pub fn input_with(&self, shape: Shape, fill: impl FnOnce(&mut [f64])) -> Var<'_> {
        let input = self.leaf(shape, false, fill);
        if !input.is_constant() {
            let (inputs, range) = (&mut self.recording.borrow_mut().inputs, input.slot().range());
            match inputs.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => inputs.push(range),
            }
        }
        input
    }

    /// Puts a number, slice or array on the tape as a constant. A slice of [`Var`]s is stacked.
    pub fn var(&self, operand: impl Operand) -> Var<'_> {
        operand.to_var(self)
    }

    /// A constant whose values, zero at first, are written by `fill`, which must not use the tape.
    #[inline]
    pub fn constant_with(&self, shape: Shape, fill: impl FnOnce(&mut [f64])) -> Var<'_> {
        self.leaf(shape, true, fill)
    }

    #[inline(always)]
    fn leaf(&self, shape: Shape, constant: bool, fill: impl FnOnce(&mut [f64])) -> Var<'_> {
        self.record(shape, constant, 0, |recording, slot| fill(&mut recording.values[slot.range()]))
    }

    /// Allocates a result for `compute` to fill.
    #[inline(always)]
    pub(crate) fn record(
        &self,
        shape: Shape,
        constant: bool,
        scratch: usize,
        compute: impl FnOnce(&mut Recording, Slot),
    ) -> Var<'_> {
        let recording = &mut *self.recording.borrow_mut();
        let slot = recording.allocate(shape, constant, scratch).inspect(|&slot| compute(recording, slot));
        Var::new(self, slot.unwrap_or(FAILED))
    }

    /// Records one scalar step, given the address of its result and followed by room for its `derivatives`.
    #[inline]
    pub(crate) fn step(&self, constant: bool, derivatives: usize, step: impl FnOnce(u32) -> Step) -> Var<'_> {
        self.record(Shape::Scalar, constant, derivatives, |recording, slot| {
            recording.program.run(step(slot.address), constant, &mut recording.values);
        })
    }

    /// Fails the recording, unless it has failed already, and returns NaN to carry on with.
    pub fn fail(&self, error: Error, operands: &[Var]) -> Var<'_> {
        Var::new(self, self.recording.borrow_mut().fail(error, operands))
    }

    /// The first error of this recording.
    pub fn failure(&self) -> Option<Failure> {
        self.recording.borrow().failure.clone()
    }

    pub(crate) fn complain(&self, error: Error) {
        self.recording.borrow_mut().complaint.get_or_insert(error);
    }

    /// The first argument that was out of range at the inputs of this recording. It explains a result that is not
    /// finite.
    pub fn complaint(&self) -> Option<Error> {
        self.recording.borrow().complaint
    }

    /// Ends the recording. From now on only `outputs`, and what they depend on, are kept up to date.
    pub fn finish(&mut self, outputs: impl IntoIterator<Item = Slot>) {
        let recording = self.recording.get_mut();
        let addresses = recording.values.len();
        recording.outputs.clear();
        recording.outputs.extend(outputs.into_iter().filter(|slot| slot.range().end <= addresses));
        recording.program.optimize(&recording.values, &recording.outputs);
        recording.finished = true;
    }

    /// Recomputes the outputs at another position.
    ///
    /// Returns false if the computation must be recorded afresh instead: because a comparison came out differently,
    /// a value was read with [`Var::value`] or the like, or there is no finished recording with that many inputs.
    #[must_use]
    pub fn replay(&mut self, mut position: &[f64]) -> bool {
        let recording = self.recording.get_mut();
        if !recording.finished || recording.escaped || recording.failure.is_some() {
            return false;
        }
        for input in &recording.inputs {
            let Some(values) = position.split_off(..input.len()) else { return false };
            copy(values, &mut recording.values[input.clone()]);
        }
        position.is_empty() && recording.program.forward(&mut recording.values)
    }

    /// The current values in a slot.
    pub fn values(&mut self, slot: Slot) -> &[f64] {
        self.recording.get_mut().values.get(slot.range()).unwrap_or_default()
    }

    /// The elements of all the outputs, end to end.
    #[inline]
    pub fn outputs(&mut self) -> impl Iterator<Item = f64> {
        let Recording { values, outputs, .. } = &*self.recording.get_mut();
        outputs.iter().flat_map(|output| &values[output.range()]).copied()
    }

    /// Writes the gradient of the sum of the [`outputs`](Self::outputs) with respect to the position, as far as there
    /// is room.
    pub fn gradient(&mut self, mut gradient: &mut [f64]) {
        let Recording { values, adjoints, program, inputs, outputs, varying, .. } = self.recording.get_mut();
        if adjoints.len() < values.len() {
            // Fresh zeroed memory, whose pages beside large constants are never touched.
            *adjoints = vec![0.0; values.capacity()];
        }
        varying.iter().for_each(|range| adjoints[range.clone()].fill(0.0));
        for output in &*outputs {
            match &mut adjoints[output.range()] {
                [seed] => *seed += 1.0,
                seeds => seeds.iter_mut().for_each(|seed| *seed += 1.0),
            }
        }
        program.backward(values, adjoints);
        for input in inputs {
            let Some(part) = gradient.split_off_mut(..input.len()) else { return };
            copy(&adjoints[input.clone()], part);
        }
    }
}

/// Most inputs are scalars, for which a call to `memcpy` costs more than the copy.
#[inline(always)]
fn copy(from: &[f64], to: &mut [f64]) {
    match (from, to) {
        ([from], [to]) => *to = *from,
        (from, to) => to.copy_from_slice(from),
    }
}

impl Default for Tape {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Tape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Tape").field("values", &self.recording.borrow().values.len()).finish_non_exhaustive()
    }
}
