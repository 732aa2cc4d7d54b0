//! The rank test of simulation-based calibration (Säilynoja, Bürkner and Vehtari 2022; Modrák et al. 2023).
//!
//! When data come from the prior, the true value of any quantity has a uniform rank among exact posterior draws.

use std::ops::RangeInclusive;

use rand::{Rng, RngExt};
use statrs::function::factorial::ln_factorial;

use crate::Error;
use crate::error::require_count;

/// Below this share of the largest, values are rounding noise.
const NEGLIGIBLE: f64 = 1e-10;

/// More points than this add time but no power.
const MAX_POINTS: usize = 100;

const MAX_SIMULATIONS: usize = 100_000;

/// Sets to zero the values under 1e-10 of the largest in size, so that they tie. Apply it to each set of singular
/// values or weights, whose smallest members are all rounding noise.
pub fn tie_negligible(values: &mut [f64]) {
    let largest =
        values.iter().filter(|value| value.is_finite()).fold(0.0, |largest: f64, value| largest.max(value.abs()));
    values.iter_mut().filter(|value| value.abs() < NEGLIGIBLE * largest).for_each(|value| *value = 0.0);
}

/// How many of the nearly independent `draws` lie below `truth`. Ties are broken at random, and values under 1e-10 of
/// the largest are ties.
pub fn rank(truth: f64, draws: impl IntoIterator<Item = f64>, rng: &mut impl Rng) -> Result<usize, Error> {
    let mut values: Vec<f64> = std::iter::once(truth).chain(draws).collect();
    if values.iter().any(|value| value.is_nan()) {
        return Err(Error::NotANumber);
    }
    tie_negligible(&mut values);
    let below = values.iter().filter(|&&value| value < values[0]).count();
    let tied = values.iter().filter(|&&value| value == values[0]).count();
    Ok(below + rng.random_range(0..tied))
}

/// How uniform one quantity's ranks are.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Uniformity {
    /// The gamma statistic: the smallest two-sided binomial tail probability of the ECDF at any point.
    pub gamma: f64,
    /// The exact probability that uniform ranks give a gamma this small.
    pub p_value: f64,
    /// The ECDF of the ranks at each of [`RankTest::points`].
    pub ecdf: Vec<f64>,
}

/// Bounds on the ECDF at each of [`RankTest::points`], which may be touched but not crossed.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Band {
    /// The lower bounds.
    pub lower: Vec<f64>,
    /// The upper bounds.
    pub upper: Vec<f64>,
}

/// A place where the ECDF is checked.
#[derive(Debug, Clone)]
struct Point {
    /// The ECDF counts the ranks below this one.
    rank: usize,
    /// The share of uniform ranks that it would count.
    level: f64,
    /// The two-sided tail probability of each count.
    tails: Vec<f64>,
}

impl Point {
    /// The counts whose tail probability exceeds `gamma`.
    fn allowed(&self, gamma: f64) -> Option<RangeInclusive<usize>> {
        // Mirror-image points have equal tails, up to rounding.
        let likely = |tail: &f64| *tail > gamma * (1.0 + 1e-9);
        Some(self.tails.iter().position(likely)?..=self.tails.iter().rposition(likely)?)
    }
}

/// The distribution of the ECDF of uniform ranks. One test serves every quantity of a calibration.
#[derive(Debug, Clone)]
pub struct RankTest {
    simulations: usize,
    draws: usize,
    points: Vec<Point>,
    log_factorials: Vec<f64>,
}

impl RankTest {
    /// For ranks between 0 and `draws`, one from each of at most 100,000 `simulations`.
    pub fn new(simulations: usize, draws: usize) -> Result<Self, Error> {
        require_count("simulations", simulations, 1)?;
        require_count("draws", draws, 1)?;
        if simulations > MAX_SIMULATIONS {
            return Err(Error::TooManySimulations { limit: MAX_SIMULATIONS });
        }
        let log_factorials = (0..=simulations as u64).map(ln_factorial).collect();
        let mut test = Self { simulations, draws, points: Vec::new(), log_factorials };
        let (count, ranks) = (draws.min(MAX_POINTS), draws as f64 + 1.0);
        let point = |index: usize| {
            let rank = (index as f64 * ranks / (count + 1) as f64).round();
            Point { rank: rank as usize, level: rank / ranks, tails: test.binomial_tails(rank / ranks) }
        };
        test.points = (1..=count).map(point).collect();
        Ok(test)
    }

    /// Where the ECDF is checked, which is also its expected value there.
    pub fn points(&self) -> Vec<f64> {
        self.points.iter().map(|point| point.level).collect()
    }

    /// Tests one quantity's ranks. Among several quantities, compare each p-value with the false-alarm rate divided by
    /// their number.
    pub fn evaluate(&self, ranks: &[usize]) -> Result<Uniformity, Error> {
        if ranks.len() != self.simulations || ranks.iter().any(|&rank| rank > self.draws) {
            return Err(Error::Ranks { simulations: self.simulations, draws: self.draws });
        }
        let count = |point: &Point| ranks.iter().filter(|&&rank| rank < point.rank).count();
        let counts: Vec<usize> = self.points.iter().map(count).collect();
        let gamma = self.points.iter().zip(&counts).map(|(point, &count)| point.tails[count]).fold(1.0, f64::min);
        let ecdf = counts.iter().map(|&count| count as f64 / self.simulations as f64).collect();
        Ok(Uniformity { gamma, p_value: self.exit_probability(gamma), ecdf })
    }

    /// The simultaneous band that an ECDF leaves just when its p-value is at most `false_alarm_rate`.
    pub fn band(&self, false_alarm_rate: f64) -> Band {
        // By Bonferroni's inequality the lower end is safe. Every point allows some count at any gamma below 1.
        let (mut safe, mut risky) = (false_alarm_rate.clamp(1e-300, 0.5) / self.points.len() as f64, 0.99_f64);
        let allowed = |gamma| self.points.iter().filter_map(|point| point.allowed(gamma)).collect::<Vec<_>>();
        while risky > safe * (1.0 + 1e-7) {
            let middle = safe.sqrt() * risky.sqrt();
            if self.exit_probability(middle) <= false_alarm_rate { safe = middle } else { risky = middle }
        }
        let share = |count: &usize| *count as f64 / self.simulations as f64;
        let (lower, upper) = allowed(safe).iter().map(|counts| (share(counts.start()), share(counts.end()))).unzip();
        Band { lower, upper }
    }

    /// Each tail is summed from its own end, so that the smallest keep their relative accuracy.
    fn binomial_tails(&self, level: f64) -> Vec<f64> {
        let (total, factorials) = (self.simulations, &self.log_factorials);
        let (log_hit, log_miss) = (level.ln(), (-level).ln_1p());
        let mass = |count: usize| {
            let log_ways = factorials[total] - factorials[count] - factorials[total - count];
            (log_ways + count as f64 * log_hit + (total - count) as f64 * log_miss).exp()
        };
        let masses: Vec<f64> = (0..=total).map(mass).collect();
        let (mut tails, mut below, mut above) = (vec![1.0_f64; total + 1], 0.0, 0.0);
        for (up, down) in (0..=total).zip((0..=total).rev()) {
            (below, above) = (below + masses[up], above + masses[down]);
            tails[up] = tails[up].min(2.0 * below);
            tails[down] = tails[down].min(2.0 * above);
        }
        tails
    }

    /// The probability that the ECDF has a tail of at most `gamma` somewhere.
    ///
    /// The counts are a Poisson process conditioned on its total, so each stretch is one convolution. The paths are
    /// added up as they first leave; one minus those that stay would lose a small answer to rounding.
    fn exit_probability(&self, gamma: f64) -> f64 {
        let total = self.simulations;
        let poisson = |count: usize, share: f64| {
            let mean = share * total as f64;
            (count as f64 * mean.ln() - mean - self.log_factorials[count]).exp()
        };
        let (mut inside, mut lowest, mut level, mut exited) = (vec![1.0], 0, 0.0, 0.0);
        for point in &self.points {
            let Some(allowed) = point.allowed(gamma) else { return 1.0 };
            let (share, mut reached) = (point.level - level, vec![0.0; total + 1]);
            for added in 0..=total - lowest {
                let mass = poisson(added, share);
                if mass > 1e-20 * gamma {
                    reached[lowest + added..].iter_mut().zip(&inside).for_each(|(to, from)| *to += mass * from);
                } else if added as f64 > share * total as f64 {
                    break;
                }
            }
            let outside = reached.iter().enumerate().filter(|(count, mass)| **mass > 0.0 && !allowed.contains(count));
            exited += outside.map(|(count, mass)| mass * poisson(total - count, 1.0 - point.level)).sum::<f64>();
            (inside, lowest, level) = (reached[allowed.clone()].to_vec(), *allowed.start(), point.level);
        }
        (exited / poisson(total, 1.0)).min(1.0)
    }
}
