//! How many dimensions there are.

use stickbreak_zoo::Fit;

use super::{dot_size, indexed, interval, milestones, upright};
use crate::Figure;
use crate::draw::palette::{BLUE, GREY, VERMILION};
use crate::draw::{Anchor, Canvas, PLOT_HEIGHT, Pen, Plot, Point, Scale, Voice};
use crate::number::{counted, percent};

/// Numbers of dimensions shown on each side of those that were drawn.
const NEIGHBOURS: usize = 2;
/// Unused dimensions fade towards zero without limit, so an axis stops this far below what matters.
const DEPTH: f64 = 10.0;

pub(super) fn probabilities(fit: &Fit) -> Figure {
    let (probabilities, estimate) = (&fit.dimension().probabilities, fit.dimension().estimate);
    let first = probabilities.iter().position(|&probability| probability > 0.0).unwrap_or(0).saturating_sub(NEIGHBOURS);
    let x = Scale::whole("Number of detectable dimensions", first, probabilities.len() + NEIGHBOURS - 1);
    let mut plot = Plot::new("", x, Scale::shares("Probability", 1.06), PLOT_HEIGHT);
    let bar = |count: usize| [count as f64 - 0.38, count as f64 + 0.38, probabilities[count]];
    let others = (first..probabilities.len()).filter(|&count| count != estimate);
    plot.bars(others.map(bar), Pen::fill(BLUE).faded(0.45));
    plot.bars([bar(estimate)], Pen::fill(BLUE));
    let has_room = probabilities.len() - first <= 6;
    for (count, &probability) in probabilities.iter().enumerate() {
        if count == estimate || (has_room && probability > 0.0) {
            let voice = if count == estimate { Voice::Strong } else { Voice::Quiet };
            plot.note((count as f64, probability), -9.0, &percent(probability), Anchor::Middle, voice);
        }
    }
    let caption = "The share of posterior draws with each number of detectable dimensions.";
    Figure::new("probabilities", "Probability of each number", caption, vec![plot.canvas])
}

/// The intervals of `name[k]` for the detectable dimensions and for a few after them.
fn leading(fit: &Fit, name: &str) -> Option<Vec<[Point; 3]>> {
    let estimate = fit.dimension().estimate;
    let shown = indexed(fit, name).into_iter().take(estimate + (estimate / 4).max(5));
    Some(upright(shown.map(interval))).filter(|estimates| !estimates.is_empty())
}

/// Estimates by dimension, with the detectable ones in colour.
fn spectrum(fit: &Fit, mut plot: Plot, estimates: &[[Point; 3]]) -> Vec<Canvas> {
    let (detectable, rest) = estimates.split_at(fit.dimension().estimate.min(estimates.len()));
    plot.intervals(rest, GREY, dot_size(estimates.len()));
    plot.intervals(detectable, BLUE, dot_size(estimates.len()));
    vec![plot.canvas]
}

/// The ends of the intervals, none lower than `floor`.
fn ends(estimates: &[[Point; 3]], floor: f64) -> impl Iterator<Item = f64> {
    estimates.iter().flatten().map(move |point| point.1.max(floor))
}

pub(super) fn strength(fit: &Fit) -> Option<Figure> {
    let (estimates, threshold) = (leading(fit, "strength")?, fit.dimension().threshold);
    let values = ends(&estimates, threshold / DEPTH).chain([threshold / 2.0, 1.5 * threshold]);
    let x = Scale::whole("Dimension", 1, estimates.len());
    let mut plot = Plot::new("", x, Scale::logarithmic("Signal to noise", values), PLOT_HEIGHT);
    plot.level(threshold, Pen::line(VERMILION, 1.3).dashed());
    // The dots pass from above the line on the left to below it on the right, which leaves two corners free.
    let (x, drop, anchor) = match fit.dimension().estimate {
        estimate if 2 * estimate > estimates.len() => (plot.frame.x.low, 11.0, Anchor::Start),
        _ => (plot.frame.x.high, -10.0, Anchor::End),
    };
    plot.note((x, threshold), drop, "Detection line", anchor, Voice::Plain);
    let caption = "Singular values in units of noise, with 90% intervals. Those above the line count. A dot on the axis is lower still.";
    Some(Figure::new("strength", "Strength against the detection line", caption, spectrum(fit, plot, &estimates)))
}

pub(super) fn cumulative_share(fit: &Fit) -> Option<Figure> {
    let (shares, milestones) = (&fit.dimension().cumulative_share, milestones(fit));
    if shares.len() < 2 {
        return None;
    }
    let x = Scale::whole("Dimensions kept", 0, shares.len());
    let mut plot = Plot::new("", x, Scale::shares("Share of the signal", 1.0), PLOT_HEIGHT);
    let points: Vec<Point> = (0..).map(f64::from).zip(std::iter::once(0.0).chain(shares.iter().copied())).collect();
    plot.line(points.iter().copied(), Pen::line(BLUE, 2.0));
    plot.dots(milestones.iter().filter_map(|&(count, _)| points.get(count).copied()), Pen::line(BLUE, 7.0));
    for (&(count, share), line) in milestones.iter().rev().zip(0..) {
        let text = format!("{} for {}", counted(count, "dimension"), percent(share));
        let drop = -10.0 - f64::from(line) * PLOT_HEIGHT / 10.4;
        plot.note((plot.frame.x.high, 0.0), drop, &text, Anchor::End, Voice::Plain);
    }
    let caption = "The part of the detectable signal that the strongest dimensions carry between them.";
    Some(Figure::new("cumulative-share", "Cumulative share of the signal", caption, vec![plot.canvas]))
}

pub(super) fn weights(fit: &Fit) -> Option<Figure> {
    let estimates = leading(fit, "sorted_weight")?;
    let [_, (_, weakest), _] = estimates[fit.dimension().estimate.clamp(1, estimates.len()) - 1];
    let y = Scale::logarithmic("Weight", ends(&estimates, weakest / (DEPTH * DEPTH)));
    let plot = Plot::new("", Scale::whole("Piece of the stick, longest first", 1, estimates.len()), y, PLOT_HEIGHT);
    let caption = "How the model shares the stick out, with 90% intervals. Unneeded pieces shrink, but never to zero.";
    Some(Figure::new("weights", "Stick weights", caption, spectrum(fit, plot, &estimates)))
}
