//! Joining values into larger ones.

use crate::program::Step;
use crate::{Error, Operand, Shape, Slot, Tape, Var};

impl Tape {
    /// Scalars as a vector, or vectors of one length as the rows of a matrix.
    pub fn stack(&self, parts: impl IntoIterator<Item: Operand>) -> Var<'_> {
        self.join(parts, |parts| match parts.first().map_or(Shape::Scalar, Slot::shape) {
            left if let Some(other) = parts.iter().find(|part| part.shape != left) => {
                Err(Error::Mismatch { operation: "stack", left, right: other.shape })
            }
            Shape::Scalar => Ok(Shape::Vector(parts.len())),
            Shape::Vector(length) => Ok(Shape::Matrix(parts.len(), length)),
            found => Err(Error::Shape { operation: "stack", expected: "scalars or vectors", found }),
        })
    }

    /// The elements of all the parts, end to end, as a vector.
    pub fn concatenate(&self, parts: impl IntoIterator<Item: Operand>) -> Var<'_> {
        self.join(parts, |parts| Ok(Shape::Vector(parts.iter().map(|part| part.shape.len()).sum())))
    }

    fn join(&self, parts: impl IntoIterator<Item: Operand>, shape: fn(&[Slot]) -> Result<Shape, Error>) -> Var<'_> {
        // Making a part may itself join values, so the list is used as a stack.
        let first = self.recording.borrow().parts.len();
        for part in parts {
            let slot = part.to_var(self).slot();
            self.recording.borrow_mut().parts.push(slot);
        }
        self.join_parts(first, shape)
    }

    fn join_parts(&self, first: usize, shape: fn(&[Slot]) -> Result<Shape, Error>) -> Var<'_> {
        let mut parts = std::mem::take(&mut self.recording.borrow_mut().parts);
        let own = &parts[first..];
        let joined = match shape(own) {
            Ok(shape) => self.record(shape, own.iter().all(|part| part.constant), 0, |recording, slot| {
                let sources = own.iter().flat_map(|part| part.range().map(|from| (from as u32, part.constant)));
                for (to, (from, constant)) in (slot.address()..).zip(sources) {
                    recording.program.run(Step::Copy { to, from }, constant, &mut recording.values);
                }
            }),
            Err(error) => self.fail(error, &[]),
        };
        parts.truncate(first);
        self.recording.borrow_mut().parts = parts;
        joined
    }
}
