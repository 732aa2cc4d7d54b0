//! Data as the models hold them: columns and their kinds, blocks of rows, and statistics that merge.

pub(crate) mod columns;
pub(crate) mod counts;
pub(crate) mod covariance;
pub(crate) mod covariates;
pub(crate) mod dependence;
pub(crate) mod histogram;
pub(crate) mod layer;
pub(crate) mod prepared;
pub(crate) mod reals;
pub(crate) mod repeats;
pub(crate) mod scatter;
pub(crate) mod shape;
pub(crate) mod sparse_counts;
pub(crate) mod sparse_rows;
pub(crate) mod stack;
