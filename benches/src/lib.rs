//! Inputs shared by the criterion benchmarks.

pub mod posteriordb;
