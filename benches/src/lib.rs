//! Inputs shared by the criterion benchmarks.

pub mod posteriordb;
pub mod user_models;

/// Runs the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/your-own-model.md")]
struct YourOwnModel;
