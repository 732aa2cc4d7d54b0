//! What default fits answer on the data that users bring, and the laws that their predictions obey.

mod awkward_counts;
mod awkward_reals;
mod check;
mod covariates;
mod data;
mod factors;
mod flawed_counts;
mod flawed_reals;
mod imputation;
mod long_tables;
mod noisy_rows;
mod prediction;
mod refusals;
mod threads;
