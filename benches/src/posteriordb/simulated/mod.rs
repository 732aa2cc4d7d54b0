//! Ten posteriors that are not Gaussian regressions: time series, hierarchies and other likelihoods.
//!
//! Their data are simulated, the same on every run, as JSON that Stan can read too.

mod hierarchies;
mod regressions;
mod series;

use rand::RngExt;
use serde::Deserialize;
use serde_json::Value;
pub use series::Arma;
use stickbreak_model::distributions::random::normal;
use stickbreak_model::samplers::{ChainRng, chain_rng};

use super::{Entry, entry};

/// A posterior, and the source of its data.
#[derive(Clone, Copy, Debug)]
pub struct Simulated {
    /// Its name and its model.
    pub entry: Entry,
    simulate: fn(&mut ChainRng) -> Value,
}

impl Simulated {
    /// The text of its `data.json`.
    pub fn data(&self) -> String {
        (self.simulate)(&mut chain_rng(1, 0)).to_string()
    }
}

/// All ten.
pub const SIMULATED: [Simulated; 10] = [
    Simulated { entry: entry::<Arma>("arma"), simulate: series::arma },
    Simulated { entry: entry::<series::Volatility>("volatility"), simulate: series::volatility },
    Simulated { entry: entry::<series::HiddenMarkov>("hidden_markov"), simulate: series::hidden_markov },
    Simulated { entry: entry::<hierarchies::VaryingSlopes>("varying_slopes"), simulate: hierarchies::varying_slopes },
    Simulated { entry: entry::<hierarchies::ItemResponse>("item_response"), simulate: hierarchies::item_response },
    Simulated { entry: entry::<hierarchies::GroupedCounts>("grouped_counts"), simulate: hierarchies::grouped_counts },
    Simulated { entry: entry::<regressions::Logistic>("logistic"), simulate: regressions::logistic },
    Simulated { entry: entry::<regressions::Graded>("graded"), simulate: regressions::graded },
    Simulated { entry: entry::<regressions::Robust>("robust"), simulate: regressions::robust },
    Simulated { entry: entry::<regressions::Survival>("survival"), simulate: regressions::survival },
];

/// Rows of predictors, and a response for each.
#[derive(Debug, Deserialize)]
struct Rows {
    #[serde(rename = "D")]
    predictors: usize,
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
}

fn normals(count: usize, sd: f64, rng: &mut ChainRng) -> Vec<f64> {
    (0..count).map(|_| sd * normal(rng)).collect()
}

/// Predictors whose correlations are all a half, and a linear combination of them with an sd of about 1.
fn design(rows: usize, predictors: usize, rng: &mut ChainRng) -> (Vec<Vec<f64>>, Vec<f64>) {
    let coefficients = normals(predictors, (predictors as f64).sqrt().recip(), rng);
    let row = |_| {
        let shared = normal(rng);
        let row: Vec<f64> = (0..predictors).map(|_| (shared + normal(rng)) / 2f64.sqrt()).collect();
        let combination: f64 = row.iter().zip(&coefficients).map(|(x, coefficient)| x * coefficient).sum();
        (row, combination)
    };
    (0..rows).map(row).unzip()
}

/// A group for each row. The first groups are much larger than the last.
fn uneven_groups(rows: usize, groups: usize, rng: &mut ChainRng) -> Vec<usize> {
    (0..rows).map(|_| (rng.random::<f64>().powi(2) * groups as f64) as usize).collect()
}

#[cfg(test)]
mod tests {
    use stickbreak_model::prelude::*;

    use super::*;

    #[test]
    fn every_model_takes_its_data() {
        for simulated in SIMULATED {
            let model = (simulated.entry.load)(&simulated.data()).unwrap();
            let posterior = Posterior::new(&*model).unwrap();
            assert_eq!(posterior.check(&vec![0.1; posterior.dim()]).and(posterior.check_derivatives()), Ok(()));
        }
    }

    #[test]
    fn chains_that_start_where_a_recursion_explodes_still_mix() {
        let arma: Arma = serde_json::from_str(&SIMULATED[0].data()).unwrap();
        for seed in 1..=30 {
            let summary = Nuts::default().seed(seed).draws(100).sample(&arma).unwrap().summary();
            assert!(summary.quantities.iter().all(|quantity| quantity.rhat < 1.1), "seed {seed}:\n{summary}");
        }
    }
}
