//! Whether the errors of several runs are no more than Monte Carlo error explains.

use std::fmt;

use serde::Serialize;
use stickbreak_model::autodiff::special::{normal_cdf, normal_quantile};

use super::Accuracy;

/// How often a right sampler may fail a whole check. Half goes to the single runs, and half to their averages.
const FALSE_ALARMS: f64 = 0.01;
/// The sizes at which the tails of the errors are counted.
const TAILS: [f64; 3] = [2.0, 3.0, 4.0];

/// An estimate less its reference, and the Monte Carlo error of each.
#[derive(Debug, Clone, Copy)]
pub(super) struct Miss {
    pub(super) by: f64,
    pub(super) own_error: f64,
    pub(super) reference_error: f64,
}

impl Miss {
    /// Its size in combined errors. Infinite if undefined.
    fn z(self) -> f64 {
        Some(self.by.abs() / self.own_error.hypot(self.reference_error))
            .filter(|z| !z.is_nan())
            .unwrap_or(f64::INFINITY)
    }
}

/// The errors in every mean and sd, over some seeds.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Errors {
    /// The largest in any one run, in combined Monte Carlo errors.
    pub(super) max_z: f64,
    /// The same for the average of all the runs, which shows a bias too small for one run to.
    pub(super) bias_z: f64,
    /// The means and sds in a run.
    estimates: usize,
    /// Those of all runs.
    comparisons: usize,
    /// Each estimate less its average over the seeds, in its own Monte Carlo errors. The reference's error, which all
    /// seeds share, plays no part, so these should be standard normal.
    #[serde(skip)]
    scatter: Vec<f64>,
}

impl Errors {
    pub(crate) fn of<'a>(runs: impl IntoIterator<Item = &'a Accuracy>) -> Self {
        let runs: Vec<&[Miss]> = runs.into_iter().map(|run| run.misses.as_slice()).collect();
        let (seeds, estimates) = (runs.len() as f64, runs.first().map_or(0, |misses| misses.len()));
        let mut errors = Self { estimates, comparisons: estimates * runs.len(), ..Self::default() };
        for estimate in 0..estimates {
            let misses = || runs.iter().map(|misses| misses[estimate]);
            let average = Miss {
                by: misses().map(|miss| miss.by).sum::<f64>() / seeds,
                own_error: misses().map(|miss| miss.own_error.powi(2)).sum::<f64>().sqrt() / seeds,
                ..runs[0][estimate]
            };
            errors.max_z = misses().map(Miss::z).fold(errors.max_z, f64::max);
            errors.bias_z = errors.bias_z.max(average.z());
            if runs.len() > 1 {
                let unbiased = (seeds / (seeds - 1.0)).sqrt();
                errors.scatter.extend(misses().map(|miss| unbiased * (miss.by - average.by) / miss.own_error));
            }
        }
        errors
    }

    pub(crate) fn pooled<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        parts.into_iter().fold(Self::default(), |mut all, part| {
            (all.max_z, all.bias_z) = (all.max_z.max(part.max_z), all.bias_z.max(part.bias_z));
            all.estimates += part.estimates;
            all.comparisons += part.comparisons;
            all.scatter.extend(&part.scatter);
            all
        })
    }

    /// The sd of the errors from seed to seed, in units of those that the runs claim.
    pub(super) fn spread(&self) -> f64 {
        (self.scatter.iter().map(|z| z * z).sum::<f64>() / self.scatter.len() as f64).sqrt()
    }

    /// Whether these are within the limits of a check that makes `all` the comparisons.
    pub(crate) fn pass_among(&self, all: &Self) -> bool {
        self.max_z <= limit(all.comparisons) && self.bias_z <= limit(all.estimates)
    }
}

/// Bonferroni's limit on the size of this many standard normal errors, which need not be independent.
fn limit(comparisons: usize) -> f64 {
    -normal_quantile(FALSE_ALARMS / 4.0 / comparisons as f64)
}

impl fmt::Display for Errors {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (runs, averages) = (limit(self.comparisons), limit(self.estimates));
        write!(
            formatter,
            "limits: {runs:.2} on {} errors of single runs, and {averages:.2} on {} of their averages; \
             a right sampler fails at most {}% of checks",
            self.comparisons,
            self.estimates,
            100.0 * FALSE_ALARMS,
        )?;
        if self.scatter.is_empty() {
            return Ok(());
        }
        write!(formatter, "\nfrom seed to seed: an sd of {:.3} Monte Carlo errors", self.spread())?;
        TAILS.into_iter().try_for_each(|size| {
            let count = self.scatter.iter().filter(|z| z.abs() > size).count();
            let expected = 2.0 * normal_cdf(-size) * self.scatter.len() as f64;
            write!(formatter, "; {count} beyond {size} ({expected:.1} if normal)")
        })
    }
}

#[cfg(test)]
mod tests {
    use stickbreak_model::distributions::random::normal;
    use stickbreak_model::samplers::chain_rng;

    use super::*;

    /// Twenty runs of 100 estimates, which claim an error of 1.
    fn errors(seed: u64, bias: f64, sd: f64) -> Errors {
        let mut rng = chain_rng(seed, 0);
        let mut miss = |_| Miss { by: bias + sd * normal(&mut rng), own_error: 1.0, reference_error: 0.0 };
        let runs: Vec<_> =
            (0..20).map(|_| Accuracy { ess: 1.0, rhat: 1.0, misses: (0..100).map(&mut miss).collect() }).collect();
        Errors::of(&runs)
    }

    #[test]
    fn honest_errors_pass_and_a_small_bias_or_understated_errors_do_not() {
        let passes = |errors: Errors| errors.pass_among(&errors);
        assert!((0..300).filter(|&seed| !passes(errors(seed, 0.0, 1.0))).count() <= 8);
        assert!((errors(1, 0.0, 1.0).spread() - 1.0).abs() < 0.05);
        assert!(!passes(errors(1, 0.7, 1.0)) && !passes(errors(1, 0.0, 1.6)) && !passes(errors(1, f64::NAN, 1.0)));
    }
}
