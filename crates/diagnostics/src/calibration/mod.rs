//! Simulation-based calibration (Talts et al. 2018): simulate from the prior, fit, and rank the truth among the draws.

mod rank_test;
mod result;

use std::fmt;
use std::sync::Arc;

use ndarray::{Array1, ArrayView1, Axis};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rayon::prelude::*;

pub use rank_test::{Band, RankTest, Uniformity, rank, tie_negligible};
pub use result::{Calibrated, CalibratedQuantity, FailedFit};

use crate::error::require_count;
use crate::{Draws, Error};

/// One data set from the prior, fitted.
#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    /// The true value of each quantity, in the order of the draws' names.
    pub truth: Vec<f64>,
    /// Their posterior draws. Any beyond [`Calibration::draws`] are thinned out evenly.
    pub draws: Draws,
    /// How many data sets were rejected before this one. Reject on a condition of the data, never of the truth.
    pub redraws: usize,
}

/// Settings for a calibration. The default ranks the truth among 99 draws, in each of 1000 simulations.
#[derive(Clone)]
pub struct Calibration {
    /// The number of data sets to simulate and fit.
    pub simulations: usize,
    /// The draws among which each true value is ranked. They must be nearly independent, so fits should take more.
    pub draws: usize,
    /// One seed gives the same result on any number of threads.
    pub seed: u64,
    /// Called from the working threads after each simulation.
    pub progress: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl Default for Calibration {
    fn default() -> Self {
        Self { simulations: 1000, draws: 99, seed: 1, progress: None }
    }
}

impl fmt::Debug for Calibration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Calibration");
        fields.field("simulations", &self.simulations).field("draws", &self.draws).field("seed", &self.seed);
        fields.finish_non_exhaustive()
    }
}

/// What is kept of a trial.
struct Ranking {
    names: Vec<String>,
    ranks: Vec<usize>,
    autocorrelations: Vec<f64>,
    redraws: usize,
}

impl Calibration {
    /// Runs `trial` once for each simulation, each with its own generator, in parallel on the current rayon pool.
    ///
    /// A trial that returns an error, or has a NaN or too few draws, is counted as a failed fit.
    pub fn run<E: fmt::Display>(
        &self,
        trial: impl Fn(&mut ChaCha8Rng) -> Result<Trial, E> + Sync,
    ) -> Result<Calibrated, Error> {
        self.run_boxed(&|rng| trial(rng).map_err(|error| error.to_string()))
    }

    fn run_boxed(
        &self,
        trial: &(dyn Fn(&mut ChaCha8Rng) -> Result<Trial, String> + Sync),
    ) -> Result<Calibrated, Error> {
        // Made first, so that bad settings are refused before any work.
        let planned = RankTest::new(self.simulations, self.draws)?;
        let simulate = |simulation: usize| {
            let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
            rng.set_stream(simulation as u64);
            let ranking =
                trial(&mut rng).and_then(|trial| self.rank(trial, &mut rng).map_err(|error| error.to_string()));
            self.progress.iter().for_each(|progress| progress());
            ranking
        };
        // Fits differ widely in cost, so threads take them one at a time.
        let outcomes: Vec<_> = (0..self.simulations).into_par_iter().with_max_len(1).map(simulate).collect();

        let (mut rankings, mut failures) = (Vec::<Ranking>::new(), Vec::new());
        for (simulation, outcome) in outcomes.into_iter().enumerate() {
            match outcome {
                Ok(ranking) if rankings.first().is_none_or(|first| first.names == ranking.names) => {
                    rankings.push(ranking);
                }
                Ok(_) => return Err(Error::ChangingQuantities { simulation }),
                Err(reason) => failures.push(FailedFit { simulation, reason }),
            }
        }
        let test = if rankings.is_empty() { planned } else { RankTest::new(rankings.len(), self.draws)? };
        let judge = |(index, name): (usize, &String)| {
            let ranks: Vec<usize> = rankings.iter().map(|ranking| ranking.ranks[index]).collect();
            let autocorrelations: Array1<f64> =
                rankings.iter().map(|ranking| ranking.autocorrelations[index]).filter(|own| own.is_finite()).collect();
            let autocorrelation = autocorrelations.mean().unwrap_or(0.0);
            Ok(CalibratedQuantity { name: name.clone(), uniformity: test.evaluate(&ranks)?, autocorrelation, ranks })
        };
        let names = rankings.first().map_or(&[][..], |first| &first.names);
        Ok(Calibrated {
            simulations: self.simulations,
            draws: self.draws,
            redraws: rankings.iter().map(|ranking| ranking.redraws).sum(),
            quantities: names.iter().enumerate().map(judge).collect::<Result<_, Error>>()?,
            failures,
            test,
        })
    }

    fn rank(&self, Trial { truth, draws, redraws }: Trial, rng: &mut ChaCha8Rng) -> Result<Ranking, Error> {
        let (length, total) = (draws.draws_per_chain(), draws.chains() * draws.draws_per_chain());
        let (names, values) = draws.into_parts();
        require_count("draws", total, self.draws)?;
        if truth.len() != names.len() {
            return Err(Error::NameCount { names: names.len(), quantities: truth.len() });
        }
        let (mut ranks, mut autocorrelations) = (Vec::new(), Vec::new());
        for (truth, chains) in truth.into_iter().zip(values.axis_iter(Axis(2))) {
            let places = (1..=self.draws).map(|kept| kept * total / self.draws - 1);
            let thinned: Array1<f64> = places.map(|place| chains[[place / length, place % length]]).collect();
            ranks.push(rank(truth, thinned.iter().copied(), rng)?);
            autocorrelations.push(autocorrelation(thinned.view()));
        }
        Ok(Ranking { names, ranks, autocorrelations, redraws })
    }
}

/// The correlation of neighbours by von Neumann's ratio, whose mean is 0 for independent draws. NaN for a constant.
fn autocorrelation(draws: ArrayView1<'_, f64>) -> f64 {
    let steps: f64 = draws.windows(2).into_iter().map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    1.0 - 0.5 * steps / (draws.var(0.0) * draws.len() as f64)
}
