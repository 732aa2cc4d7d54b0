//! The metric under which draws and gradients look most like those of a standard normal (Seyboldt, Carlson and
//! Carpenter, arXiv 2603.18845). For a Gaussian it is exact however poorly the draws have mixed.

use faer::Mat;
use fearless_simd::{Level, dispatch};

use super::low_rank::{self, Sample};

use super::window::{Window, draw_count, pooled};
use crate::MetricKind;
use crate::nuts::metric::Metric;
use crate::vector::{add_scaled, sum_over, update_each};

/// The draws from each chain on which two metrics are compared.
const COMPARED: usize = 16;

/// Below this dimension the correction can afford every direction, whatever the diagonal.
const LARGE_DIM: usize = 32;

/// How far an sd may exceed both its last value and the spread of the draws.
const MAX_GROWTH: f64 = 10.0;

/// A new metric, and how it differs from the ones that it replaces.
pub(super) struct Estimate {
    pub(super) metric: Metric,
    /// The ratio of the mean squared whitened gradients, new over old.
    pub(super) stiffening: f64,
    /// The ratio of the misfits, old over new.
    pub(super) improvement: f64,
}

/// Each chain is centred on its own mean, so that a gap between chains never passes for width.
pub(super) fn estimate(windows: &[&Window<'_>], kind: MetricKind) -> Estimate {
    let mut sd = diagonal_sd(windows);
    let mut stretches = Vec::new();
    if kind == MetricKind::Automatic
        && misfit(windows, &sd) > low_rank::HARMLESS_DEPARTURE.powi(2)
        && let Some(correction) = correction(windows, &sd)
    {
        sd.iter_mut().for_each(|sd| *sd *= correction.bulk_variance.sqrt());
        stretches = correction.stretches;
    }
    let metric = Metric::new(&sd, &stretches);
    let [old_spread, old_slope] = whitened_squares(windows, None);
    let [new_spread, new_slope] = whitened_squares(windows, Some(&metric));
    let ratio = |above: f64, below: f64| if (above / below).is_normal() { (above / below).abs() } else { 1.0 };
    let stiffening = ratio(new_slope, old_slope);
    Estimate { metric, stiffening, improvement: (ratio(old_spread, new_spread) / stiffening).sqrt() }
}

fn diagonal_sd(windows: &[&Window<'_>]) -> Vec<f64> {
    let dim = windows[0].history.dim();
    let (mut spreads, mut slopes) = (vec![0.0; dim], vec![0.0; dim]);
    for window in windows {
        // One wide direction inflates every coordinate that it involves, which no few others could make up for.
        let few_axes = dim >= LARGE_DIM && (1..=dim / 4).contains(&window.metric.rank());
        let unstretched = few_axes.then(|| window.unstretched_variances(window.metric, usize::MAX));
        let [spread, slope] =
            unstretched.as_ref().map_or([&window.positions.variance, &window.gradients.variance], <[_; 2]>::each_ref);
        let share = window.history.len() as f64 / draw_count(windows) as f64;
        add_scaled(&mut spreads, share, spread);
        add_scaled(&mut slopes, share, slope);
    }
    let sd = |coordinate: usize| {
        let (spread, slope) = (spreads[coordinate].sqrt(), slopes[coordinate].sqrt());
        let previous = windows[0].metric.sd(coordinate);
        // The gradient is constant where the density is flat or exponential, and everything is for a stuck chain.
        let usable = [(spread / slope).sqrt(), spread].into_iter().find(|sd| (sd * sd).is_normal());
        // Where the density is nearly exponential the ratio is vast, and the draws are a better guide.
        usable.map_or(previous, |sd| sd.min(MAX_GROWTH * spread.max(previous)))
    };
    (0..dim).map(sd).collect()
}

/// The mean of |x + g|² over the latest whitened draws x and gradients g. A direction of variance λ adds
/// (√λ − 1/√λ)², which is at least (ln λ)², so a small total shows that no direction is worth a search.
fn misfit(windows: &[&Window<'_>], sd: &[f64]) -> f64 {
    let inverse_sd: Vec<f64> = sd.iter().map(|sd| sd.recip()).collect();
    pooled(windows, |Window { history, positions, gradients, .. }| {
        let (mut total, draws) = (0.0, COMPARED.min(history.len()));
        dispatch!(Level::new(), _ => for draw in history.len() - draws..history.len() {
            let (x, g) = (history.position(draw), history.gradient(draw));
            let vectors = [x, &positions.mean, &inverse_sd, g, &gradients.mean, sd];
            total += sum_over(vectors, |[x, centre, inverse, g, slope, sd]| {
                ((x - centre) * inverse + (g - slope) * sd).powi(2)
            });
        });
        total / draws as f64
    })
}

/// Fits on the first two thirds of each window, and checks on the rest.
fn correction(windows: &[&Window<'_>], sd: &[f64]) -> Option<low_rank::Correction> {
    let steps = draw_count(windows) as f64 * pooled(windows, |window| window.history.recent_cost(usize::MAX));
    let split = |window: &Window<'_>| window.history.len() - window.history.len() / 3;
    let training: Vec<_> =
        windows.iter().flat_map(|&window| (0..split(window)).map(move |draw| (window, draw))).collect();
    let held_out: Vec<_> = windows
        .iter()
        .flat_map(|&window| (split(window)..window.history.len()).map(move |draw| (window, draw)))
        .collect();
    let width = low_rank::affordable_width(sd.len(), training.len(), steps);
    if width < 2 || held_out.len() < 2 {
        return None;
    }
    low_rank::fit(&scaled_sample(&training, sd), &scaled_sample(&held_out, sd), width)
}

fn scaled_sample(draws: &[(&Window<'_>, usize)], sd: &[f64]) -> Sample {
    let norm = (draws.len() as f64).sqrt().recip();
    let mut sample =
        Sample { positions: Mat::zeros(sd.len(), draws.len()), gradients: Mat::zeros(sd.len(), draws.len()) };
    for (column, &(window, draw)) in draws.iter().enumerate() {
        let position = [window.history.position(draw), &window.positions.mean, sd];
        update_each(sample.positions.col_as_slice_mut(column), position, |_, [x, mean, sd]| norm * (x - mean) / sd);
        let gradient = [window.history.gradient(draw), &window.gradients.mean, sd];
        update_each(sample.gradients.col_as_slice_mut(column), gradient, |_, [g, mean, sd]| norm * (g - mean) * sd);
    }
    sample
}

/// The summed squares of the latest draws and gradients, whitened by `metric` or else by each chain's own.
fn whitened_squares(windows: &[&Window<'_>], metric: Option<&Metric>) -> [f64; 2] {
    let mut sums = [0.0; 2];
    for window in windows {
        let metric = metric.unwrap_or(window.metric);
        let [spreads, slopes] = window.unstretched_variances(metric, COMPARED);
        for (coordinate, (spread, slope)) in spreads.iter().zip(slopes).enumerate() {
            let variance = metric.sd(coordinate).powi(2);
            sums = [sums[0] + spread / variance, sums[1] + slope * variance];
        }
    }
    sums
}
