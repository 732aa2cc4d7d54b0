#![doc = include_str!("../README.md")]

mod control;
mod density;
mod runner;

pub use control::{Cancelled, Control, Progress};
pub use density::{FnDensity, LogDensity};
pub use runner::{ChainRng, Chains, Kernel, Outcome, Phase, Rounds, Verdict, chain_rng};
