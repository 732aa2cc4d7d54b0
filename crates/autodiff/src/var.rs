use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

use crate::program::Step;
use crate::{Error, Operand, Shape, Tape};

/// A scalar, vector or matrix on a [`Tape`].
///
/// The arithmetic operators work element by element, stretching operands as [`Shape::broadcast`] describes, and take
/// any [`Operand`]. Scalars can be compared, so code may branch on them.
#[derive(Clone, Copy)]
pub struct Var<'t> {
    tape: &'t Tape,
    slot: Slot,
}

/// Where a [`Var`] lives, without the borrow of its tape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    // Small, since it is copied at every operation. Everything fits in 32 bits because of `MAX_VALUES`.
    pub(crate) address: u32,
    rows: u32,
    columns: u32,
    axes: u8,
    pub(crate) constant: bool,
}

impl Slot {
    #[inline(always)]
    pub(crate) const fn new(start: usize, shape: Shape, constant: bool) -> Self {
        let (axes, rows, columns) = match shape {
            Shape::Scalar => (0, 1, 1),
            Shape::Vector(length) => (1, 1, length),
            Shape::Matrix(rows, columns) => (2, rows, columns),
        };
        Self { address: start as u32, rows: rows as u32, columns: columns as u32, axes, constant }
    }

    /// The shape of the value.
    #[inline(always)]
    pub fn shape(&self) -> Shape {
        match self.axes {
            0 => Shape::Scalar,
            1 => Shape::Vector(self.columns as usize),
            _ => Shape::Matrix(self.rows as usize, self.columns as usize),
        }
    }

    /// Whether `part` is this value, or an element, row or slice of it.
    pub fn contains(&self, part: Self) -> bool {
        self.address <= part.address && part.range().end <= self.range().end
    }

    #[inline(always)]
    pub(crate) fn range(&self) -> Range<usize> {
        self.address as usize..self.address as usize + self.rows as usize * self.columns as usize
    }
}

impl<'t> Var<'t> {
    #[inline]
    pub(crate) fn new(tape: &'t Tape, slot: Slot) -> Self {
        Self { tape, slot }
    }

    /// The tape that this value is on.
    #[inline]
    pub fn tape(&self) -> &'t Tape {
        self.tape
    }

    /// Where on its tape this value is.
    #[inline]
    pub fn slot(&self) -> Slot {
        self.slot
    }

    /// Its shape.
    #[inline]
    pub fn shape(&self) -> Shape {
        self.slot.shape()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.slot.range().len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape().is_empty()
    }

    /// Whether the value is the same at every position.
    #[inline]
    pub fn is_constant(&self) -> bool {
        self.slot.constant
    }

    /// The number that a scalar holds. No derivative flows through it.
    ///
    /// Unless it is a constant, the tape can then not be replayed and is recorded afresh at each position, which is
    /// right but several times slower. A comparison, as in `if x > 0.0`, costs that only when its outcome changes.
    pub fn value(&self) -> f64 {
        self.scalar("value").with_values(|values| values[0])
    }

    /// The elements, row by row, at the cost that [`value`](Self::value) describes.
    pub fn to_vec(&self) -> Vec<f64> {
        self.with_values(<[f64]>::to_vec)
    }

    /// Lends the elements to `read`, which must not use the tape, at the cost that [`value`](Self::value) describes.
    pub fn with_values<R>(&self, read: impl FnOnce(&[f64]) -> R) -> R {
        self.tape.recording.borrow_mut().escaped |= !self.is_constant();
        self.peek(read)
    }

    /// Reads the elements for a purpose that does not steer the recording.
    pub(crate) fn peek<R>(&self, read: impl FnOnce(&[f64]) -> R) -> R {
        read(&self.tape.recording.borrow().values[self.slot.range()])
    }

    /// A view of `shape.len()` consecutive elements.
    pub(crate) fn view(self, offset: usize, shape: Shape) -> Self {
        Self::new(self.tape, Slot::new(self.slot.range().start + offset, shape, self.slot.constant))
    }

    /// Fails the recording because `operation` needs something other than this value's shape.
    pub fn wrong_shape(self, operation: &'static str, expected: &'static str) -> Self {
        self.tape.fail(Error::Shape { operation, expected, found: self.shape() }, &[self])
    }

    /// Fails the recording because `operation` cannot combine this value's shape with the other's.
    pub fn mismatch(self, operation: &'static str, other: Self) -> Self {
        self.tape.fail(Error::Mismatch { operation, left: self.shape(), right: other.shape() }, &[self, other])
    }

    fn scalar(self, operation: &'static str) -> Self {
        if self.len() == 1 { self } else { self.wrong_shape(operation, "a scalar") }
    }
}

impl<R: Operand> PartialEq<R> for Var<'_> {
    fn eq(&self, other: &R) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl<R: Operand> PartialOrd<R> for Var<'_> {
    fn partial_cmp(&self, other: &R) -> Option<Ordering> {
        let [a, b] = [*self, other.to_var(self.tape)].map(|side| side.scalar("a comparison").slot);
        let recording = &mut *self.tape.recording.borrow_mut();
        let outcome = recording.values[a.address as usize].partial_cmp(&recording.values[b.address as usize]);
        let guard = Step::Guard { a: a.address, b: b.address, outcome };
        recording.program.run(guard, a.constant && b.constant, &mut recording.values);
        outcome
    }
}

impl fmt::Debug for Var<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.peek(|values| {
            formatter.debug_struct("Var").field("shape", &self.shape()).field("values", &values).finish()
        })
    }
}
