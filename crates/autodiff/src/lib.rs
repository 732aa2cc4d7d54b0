#![doc = include_str!("../README.md")]

#[cfg(feature = "check")]
pub mod check;
mod domain;
mod error;
mod function;
pub mod kernels;
mod operand;
mod operation;
mod operations;
mod program;
mod shape;
pub mod special;
mod tape;
mod var;

pub use domain::Domain;
pub use error::Error;
pub use function::Function;
pub use operand::Operand;
pub use operation::{Adjoints, Backward, Operation};
pub use shape::Shape;
pub use tape::{Failure, MAX_VALUES, Tape};
pub use var::{Slot, Var};
