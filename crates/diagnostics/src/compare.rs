//! Ranking and weighting models by how well they predict.

use std::fmt;

use crate::error::require_count;
use crate::loo::standard_error_of_sum;
use crate::table::write_aligned;
use crate::{Error, Loo};

/// The search for stacking weights ends when the mean log score is provably within this of its best.
const SCORE_TOLERANCE: f64 = 1e-8;
const MAX_ITERATIONS: usize = 20_000;

/// One model's place in a [`Comparison`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Ranked {
    /// The model's name.
    pub name: String,
    /// Its expected log predictive density.
    pub elpd: f64,
    /// How far that is below the best model's.
    pub difference: f64,
    /// The standard error of the difference. A difference under twice this decides nothing.
    pub difference_se: f64,
    /// Its effective number of parameters.
    pub p_loo: f64,
    /// Its share in the mixture of the models that predicts best (Yao, Vehtari, Simpson and Gelman 2018).
    pub weight: f64,
    /// The observations whose terms are unreliable.
    pub unreliable: usize,
}

/// Models of the same observations, the best first. It prints as a table.
#[derive(Debug, Clone, PartialEq)]
pub struct Comparison(pub Vec<Ranked>);

/// Ranks named models by PSIS-LOO. They must have the same observations in the same order.
pub fn compare(models: &[(&str, &Loo)]) -> Result<Comparison, Error> {
    require_count("models", models.len(), 1)?;
    let expected = models[0].1.pointwise.len();
    if let Some((name, loo)) = models.iter().find(|(_, loo)| loo.pointwise.len() != expected) {
        return Err(Error::ObservationCount { model: (*name).to_owned(), found: loo.pointwise.len(), expected });
    }
    let mut models = models.to_vec();
    models.sort_by(|a, b| b.1.elpd.total_cmp(&a.1.elpd));
    let best = models[0].1;
    let rank = |(&(name, loo), weight): (&(&str, &Loo), f64)| {
        let differences: Vec<f64> = best.pointwise.iter().zip(&loo.pointwise).map(|(best, own)| best - own).collect();
        Ranked {
            name: name.to_owned(),
            elpd: loo.elpd,
            difference: best.elpd - loo.elpd,
            difference_se: standard_error_of_sum(&differences),
            p_loo: loo.p_loo,
            weight,
            unreliable: loo.unreliable().len(),
        }
    };
    Ok(Comparison(models.iter().zip(stacking_weights(&models)).map(rank).collect()))
}

/// By expectation maximisation, as for any mixture with known components.
fn stacking_weights(models: &[(&str, &Loo)]) -> Vec<f64> {
    let observations = models[0].1.pointwise.len();
    let relative_densities = |observation: usize| {
        let logs = models.iter().map(move |(_, loo)| loo.pointwise[observation]);
        let largest = logs.clone().fold(f64::NEG_INFINITY, f64::max);
        logs.map(move |log| (log - largest).exp())
    };
    let densities: Vec<f64> = (0..observations).flat_map(relative_densities).collect();
    let mut weights = vec![1.0 / models.len() as f64; models.len()];
    for _ in 0..MAX_ITERATIONS {
        let mut slopes = vec![0.0; models.len()];
        for row in densities.chunks_exact(models.len()) {
            let mixture: f64 = row.iter().zip(&weights).map(|(density, weight)| density * weight).sum();
            let share = (mixture * observations as f64).recip();
            slopes.iter_mut().zip(row).for_each(|(slope, density)| *slope += share * density);
        }
        weights.iter_mut().zip(&slopes).for_each(|(weight, slope)| *weight *= slope);
        if slopes.iter().all(|&slope| slope < 1.0 + SCORE_TOLERANCE) {
            break;
        }
    }
    weights
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |model: &Ranked| {
            let [elpd, difference, se, p_loo] =
                [model.elpd, model.difference, model.difference_se, model.p_loo].map(|value| format!("{value:.1}"));
            [
                model.name.clone(),
                elpd,
                difference,
                se,
                p_loo,
                format!("{:.2}", model.weight),
                model.unreliable.to_string(),
            ]
        };
        let header = ["", "elpd", "below best", "se", "parameters", "weight", "high k-hat"];
        write_aligned(formatter, header, self.0.iter().map(row))
    }
}
