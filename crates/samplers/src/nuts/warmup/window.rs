//! The moments of a chain's window, and what they say about several chains together.

use fearless_simd::{Level, dispatch};

use super::history::{History, level_band};

use crate::nuts::chain::NutsChain;
use crate::nuts::metric::Metric;
use crate::vector::{add_scaled, update_each};

/// Chains whose means differ by this many combined sds, in any coordinate, are in different places.
const APART: f64 = 5.0;

/// The mean and the variance of each coordinate of some vectors.
pub(super) struct Moments {
    pub(super) mean: Vec<f64>,
    pub(super) variance: Vec<f64>,
    /// The mean squared difference between neighbours, which is twice the variance for independent draws.
    jump: Vec<f64>,
}

impl Moments {
    fn of<'a>(count: usize, row: impl Fn(usize) -> &'a [f64]) -> Self {
        let (first, share) = (row(0), 1.0 / count as f64);
        let [mut mean, mut variance, mut jump] = [(); 3].map(|()| vec![0.0; first.len()]);
        dispatch!(Level::new(), _ => {
            // Measured from the first row, the variance of a coordinate that never moved is exactly zero.
            for index in 1..count {
                update_each(&mut mean, [row(index), first], |sum, [value, first]| sum + share * (value - first));
                update_each(&mut jump, [row(index), row(index - 1)], |sum, [to, from]| sum + share * (to - from).powi(2));
            }
            add_scaled(&mut mean, 1.0, first);
            for index in 0..count {
                update_each(&mut variance, [row(index), &mean], |sum, [value, mean]| sum + share * (value - mean).powi(2));
            }
        });
        Self { mean, variance, jump }
    }
}

/// One chain's recent draws, summarised.
pub(super) struct Window<'a> {
    pub(super) history: &'a History,
    pub(super) metric: &'a Metric,
    pub(super) positions: Moments,
    pub(super) gradients: Moments,
    /// Of the log density.
    pub(super) level: Moments,
}

impl<'a> Window<'a> {
    pub(super) fn new(chain: &'a NutsChain<'_>) -> Self {
        let history = &chain.history;
        Self {
            history,
            metric: chain.metric(),
            positions: Moments::of(history.len(), |draw| history.position(draw)),
            gradients: Moments::of(history.len(), |draw| history.gradient(draw)),
            level: Moments::of(history.len(), |draw| &history.log_densities()[draw..=draw]),
        }
    }

    /// The variances of the latest `draws` and of their gradients, once the stretches of `metric` are undone.
    pub(super) fn unstretched_variances(&self, metric: &Metric, draws: usize) -> [Vec<f64>; 2] {
        let (history, draws) = (self.history, draws.min(self.history.len()));
        let [mut displacement, mut gradient, mut spreads, mut slopes] = [(); 4].map(|()| vec![0.0; history.dim()]);
        let share = 1.0 / draws as f64;
        dispatch!(Level::new(), _ => for draw in history.len() - draws..history.len() {
            update_each(&mut displacement, [history.position(draw), &self.positions.mean], |_, [x, mean]| x - mean);
            update_each(&mut gradient, [history.gradient(draw), &self.gradients.mean], |_, [g, mean]| g - mean);
            metric.unstretch(&mut displacement, &mut gradient);
            update_each(&mut spreads, [&displacement], |sum, [value]| sum + share * value * value);
            update_each(&mut slopes, [&gradient], |sum, [value]| sum + share * value * value);
        });
        [spreads, slopes]
    }

    /// The moments of the draws along the stretched directions of `metric`.
    fn projected(&self, metric: &Metric) -> Moments {
        let (count, rank, mut coordinates) = (self.history.len(), metric.rank(), Vec::new());
        (0..count).for_each(|draw| metric.project(self.history.position(draw), &mut coordinates));
        Moments::of(count, |draw| &coordinates[draw * rank..][..rank])
    }

    /// Whether two chains are at the same height and in the same place, so that one metric can serve both.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        let band = level_band(self.history.dim());
        let spread = 2.0 * self.level.variance[0].min(other.level.variance[0]).sqrt();
        let variance = |window: &Self, at: usize| window.positions.variance[at].max(window.metric.sd(at).powi(2));
        let near = |at: usize| {
            let distance = self.positions.mean[at] - other.positions.mean[at];
            distance * distance < APART * APART * (variance(self, at) + variance(other, at))
        };
        (self.level.mean[0] - other.level.mean[0]).abs() < band.max(spread.min(3.0 * band))
            && (0..self.history.dim()).all(near)
    }
}

/// The mean over all draws of a figure that each window has.
pub(super) fn pooled(windows: &[&Window<'_>], figure: impl Fn(&Window<'_>) -> f64) -> f64 {
    let total: f64 = windows.iter().map(|window| window.history.len() as f64 * figure(window)).sum();
    total / draw_count(windows) as f64
}

pub(super) fn draw_count(windows: &[&Window<'_>]) -> usize {
    windows.iter().map(|window| window.history.len()).sum()
}

/// The effective draws of whichever mixes slowest: a coordinate, a stretched direction of `metric` or the log density.
pub(super) fn effective_draws(windows: &[&Window<'_>], metric: &Metric) -> f64 {
    let projected: Vec<Moments> = windows.iter().map(|window| window.projected(metric)).collect();
    let coordinates = lowest_efficiency(&windows.iter().map(|window| &window.positions).collect::<Vec<_>>());
    let directions = lowest_efficiency(&projected.iter().collect::<Vec<_>>());
    // A flat density has one level, which is no sign of slow mixing.
    let flat = windows.iter().all(|window| window.level.variance[0] == 0.0);
    let level =
        if flat { 1.0 } else { lowest_efficiency(&windows.iter().map(|window| &window.level).collect::<Vec<_>>()) };
    draw_count(windows) as f64 * coordinates.min(directions).min(level)
}

/// The effective share of the draws in the slowest coordinate, were it a first-order autoregression. Differences
/// between the chains count as variance that the jumps have yet to cross.
fn lowest_efficiency(chains: &[&Moments]) -> f64 {
    let efficiency = |at: usize| {
        let centre = chains.iter().map(|chain| chain.mean[at]).sum::<f64>() / chains.len() as f64;
        let variance: f64 = chains.iter().map(|chain| chain.variance[at] + (chain.mean[at] - centre).powi(2)).sum();
        let jump: f64 = chains.iter().map(|chain| chain.jump[at]).sum();
        if jump > 0.0 { jump / (4.0 * variance - jump).max(jump) } else { 0.0 }
    };
    (0..chains[0].mean.len()).map(efficiency).fold(1.0, f64::min)
}
