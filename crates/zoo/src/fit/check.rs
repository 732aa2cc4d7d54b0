//! The outcome of the posterior predictive check.

use serde::{Deserialize, Serialize};

/// One feature of the data beside the same feature of simulations from the fit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckStatistic {
    /// What is measured.
    pub name: String,
    /// Its value in the data, averaged over draws.
    pub observed: f64,
    /// Its mean over the simulations.
    pub simulated: f64,
    /// Its sd over the simulations.
    pub simulated_sd: f64,
    /// What the misfit does to the count of dimensions, if there is one.
    pub warning: Option<String>,
}

/// A sample of the data's rows against simulations of the same rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PredictiveCheck {
    /// The features that were compared.
    pub statistics: Vec<CheckStatistic>,
    /// The edges of a histogram of the values, standardised for adaptive PCA. The end bins take all that lies beyond.
    pub edges: Vec<f64>,
    /// The share of observed values in each bin.
    pub observed: Vec<f64>,
    /// The share of simulated values in each bin.
    pub simulated: Vec<f64>,
}
