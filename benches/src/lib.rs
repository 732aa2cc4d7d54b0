//! Inputs shared by the criterion benchmarks and by `cargo xtask compare`.

pub mod posteriordb;
pub mod tables;
pub mod user_models;

/// Runs the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/your-own-model.md")]
struct YourOwnModel;
