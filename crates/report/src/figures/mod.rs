//! The figures of a fit. Each is drawn from what the fit holds, and left out if the fit holds nothing for it.

mod check;
mod columns;
mod dimension;
mod groups;
mod images;
mod misfits;
mod sampling;
mod scores;

use stickbreak_diagnostics::Summary;
use stickbreak_zoo::{Fit, SHARES};

pub(crate) use self::columns::{REACH, fits_a_table};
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
        let (components, predictions) = match fit.shape().images {
            Some(_) => {
                ([images::patterns(fit), images::reconstruction(fit, context)], images::simulations(fit, context))
            }
            None => ([columns::factors(fit, context), columns::loadings(fit, context)], columns::noise(fit, context)),
        };
        let (share, leading) = (dimension::cumulative_share(fit), components.iter().flatten().next());
        let overview = overview(fit, [strength.as_ref(), share.as_ref().or(probabilities.as_ref()), leading]);
        let [first, second] = components;
        Self {
            overview,
            dimension: present([strength, share, dimension::major(fit), probabilities]),
            components: present([first, second, scores::scores(fit, context)]),
            adequacy: present([misfits::misfits(context), predictions, check::histogram(fit)]),
            sampling: present([sampling::elbo(fit), sampling::chains(fit), dimension::weights(fit)]),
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
    Figure::new("overview", headline(&answer).0, answer[1..].join(" "), panels)
}

/// The first sentence of an answer, without its full stop, and the rest of its first line.
pub(crate) fn headline(answer: &[String]) -> (&str, &str) {
    answer[0].split_once('.').unwrap_or((&answer[0], ""))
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

/// What [`share_of`] is a share of: the total variance, where the fit has one.
fn share_basis(fit: &Fit) -> &'static str {
    if fit.components().variance_shares.is_empty() { "the signal" } else { "the total variance" }
}

/// One dimension's share, or nothing if it has none.
fn share_of(fit: &Fit, dimension: usize) -> String {
    let share = fit.components().variance_shares.get(dimension).copied();
    share.or_else(|| fit.dimension().signal_share(dimension)).map(percent).unwrap_or_default()
}

/// Such as `Dimension 2 (14% of the total variance)`.
fn dimension_name(fit: &Fit, dimension: usize) -> String {
    match share_of(fit, dimension) {
        share if share.is_empty() => format!("Dimension {}", dimension + 1),
        share => format!("Dimension {} ({share} of {})", dimension + 1, share_basis(fit)),
    }
}

/// A sentence to end a caption with, if some dimensions are left out.
fn shortfall(shown: usize, all: usize) -> String {
    if shown < all { format!(" These are the first {shown} of {all}.") } else { String::new() }
}
