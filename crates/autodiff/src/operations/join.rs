//! Joining values into larger ones.

use std::ops::Range;

use crate::operation::Node;
use crate::{Error, Operand, Shape, Slot, Tape, Var};

/// Copies values from anywhere earlier on the tape. Their addresses follow its output, as the bits of numbers.
struct Join {
    output: Range<usize>,
}

impl Join {
    fn sources<'a>(&self, after_output: &'a [f64]) -> impl Iterator<Item = usize> + use<'a> {
        after_output[..self.output.len()].iter().map(|address| address.to_bits() as usize)
    }
}

impl Node for Join {
    fn reads(&self, values: &[f64], read: &mut dyn FnMut(Range<usize>)) {
        self.sources(&values[self.output.end..]).for_each(|address| read(address..address + 1));
    }

    fn output(&self) -> Range<usize> {
        self.output.clone()
    }

    fn forward(&mut self, values: &mut [f64]) {
        let (earlier, rest) = values.split_at_mut(self.output.start);
        let (output, after_output) = rest.split_at_mut(self.output.len());
        output.iter_mut().zip(self.sources(after_output)).for_each(|(value, address)| *value = earlier[address]);
    }

    fn backward(&mut self, values: &mut [f64], adjoints: &mut [f64]) {
        let (earlier, weights) = adjoints.split_at_mut(self.output.start);
        self.sources(&values[self.output.end..]).zip(weights).for_each(|(address, weight)| earlier[address] += *weight);
    }
}

impl Tape {
    /// Scalars as a vector, or vectors of one length as the rows of a matrix.
    pub fn stack(&self, parts: impl IntoIterator<Item: Operand>) -> Var<'_> {
        self.join(parts, |parts| match parts.first().map_or(Shape::Scalar, Slot::shape) {
            left if let Some(other) = parts.iter().find(|part| part.shape() != left) => {
                Err(Error::Mismatch { operation: "stack", left, right: other.shape() })
            }
            Shape::Scalar => Ok(Shape::Vector(parts.len())),
            Shape::Vector(length) => Ok(Shape::Matrix(parts.len(), length)),
            found => Err(Error::Shape { operation: "stack", expected: "scalars or vectors", found }),
        })
    }

    /// The elements of all the parts, end to end, as a vector.
    pub fn concatenate(&self, parts: impl IntoIterator<Item: Operand>) -> Var<'_> {
        self.join(parts, |parts| Ok(Shape::Vector(parts.iter().map(|part| part.shape().len()).sum())))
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
            Ok(shape) => {
                let constant = own.iter().all(|part| part.constant);
                self.record(shape, constant, shape.len(), |recording, slot| {
                    let list = recording.values[slot.range().end..].iter_mut();
                    for (address, entry) in own.iter().flat_map(Slot::range).zip(list) {
                        *entry = f64::from_bits(address as u64);
                    }
                    recording.run_node(Join { output: slot.range() }, constant);
                })
            }
            Err(error) => self.fail(error, &[]),
        };
        parts.truncate(first);
        self.recording.borrow_mut().parts = parts;
        joined
    }
}
