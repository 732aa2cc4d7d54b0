//! Inputs shared by the criterion benchmarks.

pub mod posteriordb;
pub mod user_models;
