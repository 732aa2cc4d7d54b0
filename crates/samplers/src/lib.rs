#![doc = include_str!("../README.md")]

mod advi;
mod control;
mod density;
mod error;
mod lbfgs;
mod normal;
mod nuts;
mod runner;
mod start;
mod vector;
mod warning;

pub use advi::{Advi, AdviFit, ElboPoint, Family};
pub use control::{Cancelled, Control, Progress};
pub use density::{FnDensity, LogDensity};
pub use error::Error;
pub use normal::fill_normal;
pub use nuts::{MetricKind, Nuts, NutsDraw, NutsFit, NutsStats};
pub use runner::{ChainRng, Chains, Kernel, Outcome, Phase, Rounds, Verdict, chain_rng};
pub use warning::Warning;
