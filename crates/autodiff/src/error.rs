use crate::{MAX_VALUES, Shape};

/// Why a computation could not be recorded.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two operands do not fit together.
    #[error("{operation} cannot combine {left} with {right}")]
    Mismatch {
        /// What was being computed.
        operation: &'static str,
        /// The first operand's shape.
        left: Shape,
        /// The second operand's shape.
        right: Shape,
    },
    /// An operand has the wrong kind of shape.
    #[error("{operation} needs {expected}, not {found}")]
    Shape {
        /// What was being computed.
        operation: &'static str,
        /// What it takes, in words.
        expected: &'static str,
        /// What it was given.
        found: Shape,
    },
    /// An index is past the end.
    #[error("index {index} is out of range for {shape} (indices start at 0)")]
    Index {
        /// The offending index.
        index: usize,
        /// The shape of what was indexed.
        shape: Shape,
    },
    /// An argument has a value that the operation is not defined for.
    #[error("{operation}: {argument} must be {requirement}, but {} {value}", subject(*.index))]
    Domain {
        /// What was being computed.
        operation: &'static str,
        /// The argument's name.
        argument: &'static str,
        /// What it must be, in words.
        requirement: &'static str,
        /// Where in an array the offending value is, from 0.
        index: Option<usize>,
        /// The offending value.
        value: f64,
    },
    /// An operation does not apply to what it was given. It holds what is needed, in words.
    #[error("{0}")]
    Unsupported(&'static str),
    /// A value from one tape was used on another.
    #[error("a value that belongs to another tape was used")]
    ForeignValue,
    /// The computation holds more than [`MAX_VALUES`] numbers.
    #[error("the computation holds more than {MAX_VALUES} numbers")]
    TooLarge,
}

fn subject(index: Option<usize>) -> String {
    index.map_or_else(|| "is".to_owned(), |index| format!("at index {index} it is"))
}
