//! The laws of a cell given its linear predictor, one to a file.

pub(crate) mod binomial;
pub(crate) mod continuous;
pub(crate) mod counts;
pub(crate) mod dropouts;
pub(crate) mod graded;
pub(crate) mod latent;
pub(crate) mod margins;
pub(crate) mod negative_binomial;
pub(crate) mod normal_tails;
pub(crate) mod outliers;
pub(crate) mod poisson;
pub(crate) mod stray_counts;
