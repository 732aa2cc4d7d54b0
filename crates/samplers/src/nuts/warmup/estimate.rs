//! The metric under which draws and gradients look most like those of a standard normal (Seyboldt, Carlson and
//! Carpenter, arXiv 2603.18845). For a Gaussian it is exact however poorly the draws have mixed.

use faer::Mat;

use super::low_rank::{self, Sample};
use super::tune;
use super::window::{Window, draw_count, pooled};
use crate::MetricKind;
use crate::nuts::metric::Metric;
use crate::vector::update_each;

/// The draws from each chain on which two metrics are compared.
const COMPARED: usize = 16;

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
    let mut sd: Vec<f64> = (0..windows[0].history.dim()).map(|coordinate| diagonal_sd(windows, coordinate)).collect();
    let mut stretches = Vec::new();
    if kind == MetricKind::Automatic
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

fn diagonal_sd(windows: &[&Window<'_>], coordinate: usize) -> f64 {
    let spread = pooled(windows, |window| window.positions.variance[coordinate]).sqrt();
    let slope = pooled(windows, |window| window.gradients.variance[coordinate]).sqrt();
    // The gradient is constant where the density is flat or exponential, and everything is for a stuck chain.
    let candidates = [(spread / slope).sqrt(), spread];
    let usable = candidates.into_iter().find(|sd| (sd * sd).is_normal());
    let previous = windows[0].metric.sd(coordinate);
    // Where the density is nearly exponential the ratio is vast, and the draws are a better guide.
    usable.map_or(previous, |sd| sd.min(tune("GROWTH", 10.0) * spread.max(previous)))
}

fn correction(windows: &[&Window<'_>], sd: &[f64]) -> Option<low_rank::Correction> {
    let steps = draw_count(windows) as f64 * pooled(windows, |window| window.history.recent_cost(usize::MAX));
    let split =
        |window: &Window<'_>| window.history.len() - (window.history.len() as f64 * tune("HELD", 0.33)) as usize;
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
    let dim = windows[0].history.dim();
    let (mut displacement, mut gradient, mut sums) = (vec![0.0; dim], vec![0.0; dim], [0.0; 2]);
    for window in windows {
        let history = window.history;
        for draw in history.len().saturating_sub(COMPARED)..history.len() {
            update_each(&mut displacement, [history.position(draw), &window.positions.mean], |_, [x, mean]| x - mean);
            update_each(&mut gradient, [history.gradient(draw), &window.gradients.mean], |_, [g, mean]| g - mean);
            let squares = metric.unwrap_or(window.metric).whitened_squares(&displacement, &gradient);
            sums = [sums[0] + squares[0], sums[1] + squares[1]];
        }
    }
    sums
}
