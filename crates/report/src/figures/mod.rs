//! The figures of a fit. Each is drawn from what the fit holds, and left out if the fit holds nothing for it.

mod check;
mod columns;
mod dimension;
mod groups;
mod images;
mod sampling;
mod scores;

use stickbreak_diagnostics::Summary;
use stickbreak_zoo::{Fit, SHARES};

use crate::draw::{Canvas, Point};
use crate::number::percent;
use crate::{Context, Figure};

/// The figures, by the question that they answer.
#[derive(Debug)]
pub(crate) struct Figures {
    pub(crate) overview: Figure,
    pub(crate) dimension: Vec<Figure>,
    pub(crate) components: Vec<Figure>,
    pub(crate) adequacy: Vec<Figure>,
    pub(crate) sampling: Vec<Figure>,
}

impl Figures {
    pub(crate) fn new(fit: &Fit, context: &Context<'_>) -> Self {
        let (probabilities, strength) = (dimension::probabilities(fit), dimension::strength(fit));
        let (first, second, scores, predictions) = match fit.shape().images {
            Some(_) => (
                images::patterns(fit),
                images::reconstruction(fit, context),
                scores::scores(fit, context),
                images::simulations(fit, context),
            ),
            None => (columns::loadings(fit, context), None, scores::scores(fit, context), columns::noise(fit, context)),
        };
        let share = dimension::cumulative_share(fit);
        Self {
            overview: overview(fit, [strength.as_ref(), share.as_ref().or(Some(&probabilities)), first.as_ref()]),
            dimension: present([Some(probabilities), strength, share, dimension::weights(fit)]),
            components: present([first, second, scores]),
            adequacy: present([predictions, check::histogram(fit)]),
            sampling: present([sampling::elbo(fit), sampling::chains(fit)]),
        }
    }
}

fn present<const COUNT: usize>(figures: [Option<Figure>; COUNT]) -> Vec<Figure> {
    figures.into_iter().flatten().collect()
}

/// The answer over the first row of each of some figures.
fn overview(fit: &Fit, figures: [Option<&Figure>; 3]) -> Figure {
    let panels: Vec<Canvas> = figures.into_iter().flatten().flat_map(Figure::first_row).cloned().collect();
    let answer = fit.answer();
    Figure::new("overview", headline(&answer), answer[1..].join(" "), panels)
}

/// The first sentence of an answer, without its full stop.
pub(crate) fn headline(answer: &[String]) -> &str {
    answer[0].split('.').next().unwrap_or_default()
}

/// The summaries of `name[1]`, `name[2]` and so on.
fn indexed<'a>(fit: &'a Fit, name: &str) -> Vec<&'a Summary> {
    let belongs = |summary: &&Summary| summary.name.strip_prefix(name).is_some_and(|rest| rest.starts_with('['));
    fit.quantities().iter().filter(belongs).collect()
}

/// The quantities that have no index, except the number of dimensions, which has a figure of its own.
fn scalars(fit: &Fit) -> impl Iterator<Item = &Summary> {
    fit.quantities().iter().filter(|summary| !summary.name.contains('[') && summary.name != "dimension")
}

/// What a short table of a fit shows: the sizes of up to this many leading dimensions, and then the scalars.
pub fn main_quantities(fit: &Fit, dimensions: usize) -> impl Iterator<Item = &Summary> {
    let spectrum = indexed(fit, fit.question().spectrum());
    spectrum.into_iter().take(dimensions.min(fit.loadings().ncols())).chain(scalars(fit))
}

/// Each number of dimensions that first reaches one of the [`SHARES`], with the highest that it reaches.
pub(crate) fn milestones(fit: &Fit) -> Vec<(usize, f64)> {
    let all: Vec<_> = fit.dimension().for_share.into_iter().zip(SHARES).filter(|&(count, _)| count > 0).collect();
    all.chunk_by(|first, second| first.0 == second.0).map(|same| same[same.len() - 1]).collect()
}

/// The median between the ends of the 90% interval.
fn interval(summary: &Summary) -> [f64; 3] {
    [summary.q05, summary.q50, summary.q95]
}

/// Intervals standing at 1, 2, 3 and so on.
fn upright(intervals: impl IntoIterator<Item = [f64; 3]>) -> Vec<[Point; 3]> {
    intervals.into_iter().zip(1..).map(|(interval, x)| interval.map(|y| (f64::from(x), y))).collect()
}

/// A size at which this many dots across a plot stay apart, or at least stay visible.
fn dot_size(count: usize) -> f64 {
    (280.0 / count as f64).clamp(2.5, 7.0)
}

/// One dimension's share of the detectable signal, or nothing if it is not detectable.
fn share_of(fit: &Fit, dimension: usize) -> String {
    let shares = &fit.dimension().cumulative_share;
    let before = dimension.checked_sub(1).and_then(|previous| shares.get(previous)).unwrap_or(&0.0);
    shares.get(dimension).map(|share| percent(share - before)).unwrap_or_default()
}

/// Such as `Dimension 2 (14%)`.
fn dimension_name(fit: &Fit, dimension: usize) -> String {
    match share_of(fit, dimension) {
        share if share.is_empty() || fit.dimension().estimate == 1 => format!("Dimension {}", dimension + 1),
        share => format!("Dimension {} ({share})", dimension + 1),
    }
}

/// A sentence to end a caption with, if some dimensions are left out.
fn shortfall(shown: usize, fit: &Fit) -> String {
    let all = fit.loadings().ncols();
    if shown < all { format!(" These are the first {shown} of {all}.") } else { String::new() }
}
