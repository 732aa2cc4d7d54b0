//! Updating the dispersions of negative binomial counts.
//!
//! Each move draws among the points of a lattice through the current value, all of which share one pass over the means.

use rand::RngExt;
use stickbreak_samplers::ChainRng;

use crate::family::negative_binomial::LEAST_DISPERSION;
use crate::numeric::{mean, normal, slice};
use crate::settings::Priors;

/// The points of a lattice. More of them over-relax a move further, which pays when the unknowns are over a tenth as
/// many as the observations, and so trade off against the dispersion.
const FEW_POINTS: usize = 4;
const MANY_POINTS: usize = 8;
/// Their distance apart, in conditional sds.
const SPACING: f64 = 1.3;
/// Columns are pinned if their data leave under this share of the variance that the pooling gives them.
const PINNED_SHARE: f64 = 0.3;
/// The half-normal scale of [`Dispersions::spread`].
pub(crate) const SPREAD_SCALE: f64 = 1.0;

/// One scalar's lattice.
#[derive(Clone, Copy)]
struct Lattice {
    spacing: f64,
    /// In the current move: the spacing with its jitter, and the place of the current value.
    step: f64,
    own: usize,
}

impl Lattice {
    fn new(spacing: f64) -> Self {
        Self { spacing, step: spacing, own: 0 }
    }

    fn lay(&mut self, points: usize, rng: &mut ChainRng) {
        (self.step, self.own) = (self.spacing * (0.4 * normal(rng)).exp(), rng.random_range(0..points));
    }

    fn offset(&self, point: usize) -> f64 {
        (point as f64 - self.own as f64) * self.step
    }

    /// Chooses a point, given the log density at each. In warm-up, the spacing follows their curvature.
    fn choose(&mut self, densities: &[f64], tuning: bool, rng: &mut ChainRng) -> usize {
        if tuning {
            let near = &densities[self.own.saturating_sub(1).min(densities.len() - 4)..];
            let bend = 0.5 * (near[1] + near[2] - near[0] - near[3]);
            // A steep slope calls for long steps, however sharp the bend.
            let slope = (near[3] - near[0]).abs() / 3.0;
            let change = if bend.is_nan() {
                0.5
            } else {
                (SPACING / bend.max(0.1).sqrt()).max(0.3 * slope / bend.max(0.1)).clamp(0.01, 4.0)
            };
            // Half of the way at once from far off, and gently from near.
            let change = change * self.step / self.spacing;
            let pace = if (0.4..2.5).contains(&change) { 0.15 } else { 0.7 };
            self.spacing = (self.spacing * change.powf(pace)).min(1.0);
        }
        opposite(densities, self.own, rng)
    }
}

/// The dispersion of column d is `centre`·exp(`spread`·δ_d), with standard normal δ. A stack has only the centre.
#[derive(Clone)]
pub(crate) struct Dispersions {
    pub(crate) centre: f64,
    pub(crate) spread: f64,
    pub(crate) deviations: Vec<f64>,
    /// Those of the root of the centre and of the spread, and those of the columns' log dispersions.
    shared: [Lattice; 2],
    own: Vec<Lattice>,
    points: usize,
    moves: usize,
    /// Whether warm-up found that the columns' own data say more of them than their pooling does.
    are_pinned: bool,
}

/// The log likelihood of each column, or of all at once, under each of some sets of dispersions.
pub(crate) type Judgement<'a> = &'a dyn Fn(&[Vec<f64>]) -> Vec<Vec<f64>>;

impl Dispersions {
    /// With a deviation for each of `columns`, which may be none.
    pub(crate) fn new(centre: f64, columns: usize, observations: f64, unknowns: usize) -> Self {
        Self {
            centre,
            spread: if columns > 0 { 0.5 } else { 0.0 },
            deviations: vec![0.0; columns],
            shared: [Lattice::new((2.0 / observations.sqrt()).min(0.1)); 2],
            own: vec![Lattice::new(0.4); columns],
            points: if columns == 0 && 10.0 * unknowns as f64 > observations { MANY_POINTS } else { FEW_POINTS },
            moves: 0,
            are_pinned: false,
        }
    }

    /// They are rounded to single precision, since a rounding that all of a column's cells shared would add up.
    fn at(centre: f64, spread: f64, deviations: &[f64]) -> Vec<f64> {
        let rounded =
            |value: f64| if centre == 0.0 { 0.0 } else { f64::from(value.clamp(LEAST_DISPERSION, 1e6) as f32) };
        match deviations {
            [] => vec![rounded(centre)],
            _ => deviations.iter().map(|deviation| rounded(centre * (spread * deviation).exp())).collect(),
        }
    }

    /// One for each column, or one for all.
    pub(crate) fn values(&self) -> Vec<f64> {
        Self::at(self.centre, self.spread, &self.deviations)
    }

    /// Moves each dispersion to the best of a few multiples. While they are all falling they fall together: a column
    /// that got ahead would pin the rows to its own noise, and the others could never catch up.
    pub(crate) fn climb(&mut self, judge: Judgement<'_>, priors: &Priors, rng: &mut ChainRng) {
        const FACTORS: [f64; 6] = [0.03, 0.25, 0.6, 1.0, 1.7, 4.0];
        let centres = FACTORS.map(|factor| (factor * self.centre).max(1e-14));
        let fits = judge(&centres.map(|centre| Self::at(centre, self.spread, &self.deviations)));
        let best = |density: &dyn Fn(usize) -> f64| {
            let finite = (0..FACTORS.len()).filter(|&point| density(point).is_finite());
            finite.max_by(|&first, &second| density(first).total_cmp(&density(second))).unwrap_or(3)
        };
        let shared =
            best(&|point| fits[point].iter().sum::<f64>() - 0.5 * centres[point] / priors.dispersion_scale.powi(2));
        if FACTORS[shared] < 1.0 {
            self.centre = centres[shared];
            return;
        }
        for (column, deviation) in self.deviations.iter_mut().enumerate() {
            let moved = |point: usize| *deviation + (centres[point] / centres[shared]).ln() / self.spread;
            *deviation = moved(best(&|point| fits[point][column] - 0.5 * moved(point).powi(2)));
        }
        self.centre = centres[shared];
        self.draw_hierarchy(priors, rng);
    }

    /// Moves the centre or the spread, and every column with it. Either's root may go negative, which reflects it.
    fn move_shared(&mut self, which: usize, judge: Judgement<'_>, priors: &Priors, tuning: bool, rng: &mut ChainRng) {
        let (lattice, current) = (&mut self.shared[which], [self.centre.sqrt(), self.spread]);
        lattice.lay(self.points, rng);
        let candidate = |point: usize| {
            std::array::from_fn(|own| current[own] + if own == which { lattice.offset(point) } else { 0.0 })
        };
        let candidates: Vec<[f64; 2]> = (0..self.points).map(candidate).collect();
        let fits = judge(
            &candidates
                .iter()
                .map(|&[root, spread]| Self::at(root * root, spread, &self.deviations))
                .collect::<Vec<_>>(),
        );
        let density = |([root, spread], fit): (&[f64; 2], Vec<f64>)| {
            fit.iter().sum::<f64>() - 0.5 * ((root / priors.dispersion_scale).powi(2) + (spread / SPREAD_SCALE).powi(2))
        };
        let [root, spread] =
            candidates[lattice.choose(&candidates.iter().zip(fits).map(density).collect::<Vec<_>>(), tuning, rng)];
        (self.centre, self.spread) = (root * root, spread.abs());
        self.deviations.iter_mut().for_each(|deviation| *deviation *= spread.signum());
    }

    fn move_columns(&mut self, judge: Judgement<'_>, tuning: bool, rng: &mut ChainRng) {
        self.own.iter_mut().for_each(|lattice| lattice.lay(self.points, rng));
        let candidate = |point: usize| {
            let columns = self.deviations.iter().zip(&self.own);
            columns
                .map(|(deviation, lattice)| deviation + lattice.offset(point) / self.spread.max(lattice.spacing))
                .collect()
        };
        let candidates: Vec<Vec<f64>> = (0..self.points).map(candidate).collect();
        let fits = judge(
            &candidates.iter().map(|deviations| Self::at(self.centre, self.spread, deviations)).collect::<Vec<_>>(),
        );
        for (column, lattice) in self.own.iter_mut().enumerate() {
            let densities: Vec<f64> =
                (0..self.points).map(|point| fits[point][column] - 0.5 * candidates[point][column].powi(2)).collect();
            self.deviations[column] = candidates[lattice.choose(&densities, tuning, rng)][column];
        }
    }

    /// Draws the centre and the spread given the columns' dispersions, which stay as they are.
    fn draw_hierarchy(&mut self, priors: &Priors, rng: &mut ChainRng) {
        if self.deviations.is_empty() {
            return;
        }
        let (count, middle) = (self.deviations.len() as f64, mean(&self.deviations));
        let (old, old_spread) = (self.centre.ln(), self.spread);
        let level = old + old_spread * middle;
        let squares = self.deviations.iter().map(|deviation| (old_spread * (deviation - middle)).powi(2)).sum::<f64>();
        let density = |log_centre: f64, log_spread: f64| {
            let misfit = (squares + count * (log_centre - level).powi(2)) * (-2.0 * log_spread).exp();
            let priors = log_centre.exp() / priors.dispersion_scale.powi(2) + (log_spread.exp() / SPREAD_SCALE).powi(2);
            0.5 * (log_centre - priors - misfit) - (count - 1.0) * log_spread
        };
        let log_centre = slice(old, 3.0 * old_spread / count.sqrt(), |log| density(log, old_spread.ln()), rng);
        self.spread = slice(old_spread.ln(), 2.0 / count.sqrt(), |log| density(log_centre, log), rng).exp();
        self.centre = log_centre.exp();
        self.deviations
            .iter_mut()
            .for_each(|deviation| *deviation = (old + old_spread * *deviation - log_centre) / self.spread);
    }

    /// Columns move one by one where their data pin them, and together where they do not, so those moves take turns.
    pub(crate) fn update(&mut self, judge: Judgement<'_>, priors: &Priors, tuning: bool, rng: &mut ChainRng) {
        self.moves += 1;
        match self.moves % 6 {
            _ if self.deviations.is_empty() => self.move_shared(0, judge, priors, tuning, rng),
            0 | 2 | 4 if self.are_pinned && !tuning => {}
            turn @ (0 | 2 | 4) => self.move_shared(usize::from(turn == 0), judge, priors, tuning, rng),
            _ => self.move_columns(judge, tuning, rng),
        }
        if tuning {
            let variance: f64 = self.own.iter().map(|lattice| (lattice.spacing / SPACING).powi(2)).sum();
            self.are_pinned = variance < PINNED_SHARE * self.own.len() as f64 * self.spread.powi(2);
        }
        self.draw_hierarchy(priors, rng);
    }
}

/// The point that has as much probability above it as the current one has below, which over-relaxes a draw.
fn opposite(log_densities: &[f64], own: usize, rng: &mut ChainRng) -> usize {
    let highest = log_densities.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let chances: Vec<f64> = log_densities.iter().map(|log| (log - highest).exp().max(0.0)).collect();
    let mut below = chances[..own].iter().sum::<f64>() + rng.random::<f64>() * chances[own];
    let reached = |&index: &usize| {
        below -= chances[index];
        below < 0.0
    };
    (0..chances.len()).rev().find(reached).unwrap_or(own)
}
