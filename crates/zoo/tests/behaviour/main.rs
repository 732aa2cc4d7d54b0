//! What default fits answer on the data that users bring, and the laws that their predictions obey.

mod awkward_counts;
mod awkward_reals;
mod check;
mod data;
mod factors;
mod imputation;
mod noisy_rows;
mod prediction;
mod refusals;
mod threads;
