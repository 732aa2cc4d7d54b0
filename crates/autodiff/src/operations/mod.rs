//! The built-in operations, as methods of [`Var`](crate::Var) and [`Tape`](crate::Tape).

mod arithmetic;
mod binary;
mod index;
mod join;
mod linear;
mod reduce;
mod unary;
