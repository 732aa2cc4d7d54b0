//! How many dimensions there are.

use stickbreak_zoo::{Dimension, Fit, Major};

use super::{dot_size, indexed, interval, milestones, upright};
use crate::Figure;
use crate::draw::palette::{BLUE, GREY, ORANGE, VERMILION};
use crate::draw::{Anchor, Canvas, PLOT_HEIGHT, Pen, Plot, Point, Scale, Voice, key};
use crate::number::percent;

/// Numbers of dimensions shown on each side of those that were drawn.
const NEIGHBOURS: usize = 2;
/// Unused dimensions fade towards zero without limit, so an axis stops this far below what matters.
const DEPTH: f64 = 10.0;

/// The probability of each number of dimensions of one kind.
fn count(name: &'static str, kind: &str, probabilities: &[f64], estimate: usize) -> Figure {
    let first = probabilities.iter().position(|&probability| probability > 0.0).unwrap_or(0).saturating_sub(NEIGHBOURS);
    let x = Scale::whole(&format!("Number of {kind} dimensions"), first, probabilities.len() + NEIGHBOURS - 1);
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
    let caption = format!("The share of posterior draws with each number of {kind} dimensions.");
    Figure::new(name, &format!("How many are {kind}"), caption, vec![plot.canvas])
}

pub(super) fn probabilities(fit: &Fit) -> Option<Figure> {
    let Dimension { probabilities, estimate, imposed, .. } = fit.dimension();
    imposed.is_none().then(|| count("probabilities", "detectable", probabilities, *estimate))
}

pub(super) fn major(fit: &Fit) -> Option<Figure> {
    let Major { probabilities, estimate } = &fit.dimension().major;
    fit.advice().map(|_| count("major", "major", probabilities, *estimate))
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
    let (major, minor) = detectable.split_at(fit.dimension().major.estimate.min(detectable.len()));
    plot.intervals(minor, ORANGE, dot_size(estimates.len()));
    plot.intervals(major, BLUE, dot_size(estimates.len()));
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
    let figure =
        Figure::new("strength", "Strength against the detection line", caption, spectrum(fit, plot, &estimates));
    let first =
        if fit.advice().is_some() { &[(BLUE, "Major"), (ORANGE, "Minor")][..] } else { &[(BLUE, "Detectable")] };
    let kinds = first.iter().chain(&[(GREY, "Not detectable")]);
    Some(figure.with_keys(kinds.map(|(colour, name)| key::dot(Pen::line(colour, 7.0), name))))
}

pub(super) fn cumulative_share(fit: &Fit) -> Option<Figure> {
    const SIGNAL: Pen = Pen::line(GREY, 2.0).dashed();
    const TOTAL: Pen = Pen::line(BLUE, 2.0);
    let (shares, of_total) = (&fit.dimension().cumulative_share, &fit.components().variance_shares);
    if shares.len() < 2 {
        return None;
    }
    let x = Scale::whole("Dimensions kept", 0, shares.len());
    let mut plot = Plot::new("", x, Scale::shares("Cumulative share", 1.0), PLOT_HEIGHT);
    let from_zero =
        |shares: &[f64]| (0..).map(f64::from).zip([0.0].iter().chain(shares).copied()).collect::<Vec<Point>>();
    let (points, milestones) = (from_zero(shares), milestones(fit));
    plot.line(points.iter().copied(), SIGNAL);
    plot.dots(milestones.iter().filter_map(|&(count, _)| points.get(count).copied()), Pen::line(GREY, 7.0));
    let mut keys = vec![key::line(SIGNAL, "Of the signal alone")];
    let running =
        of_total.iter().take(shares.len()).scan(0.0, |sum, share| Some(*sum + share).inspect(|total| *sum = *total));
    if !of_total.is_empty() {
        plot.line(from_zero(&running.collect::<Vec<_>>()), TOTAL);
        keys.insert(0, key::line(TOTAL, "Of the total variance"));
    }
    let needed = |&(count, share): &(usize, f64)| format!("{count} for {}", percent(share));
    let caption = format!(
        "The total variance includes noise, as in other PCA tools. The signal leaves it out, and takes {}.",
        milestones.iter().map(needed).collect::<Vec<_>>().join(", ")
    );
    Some(
        Figure::new("cumulative-share", "What the strongest dimensions carry", caption, vec![plot.canvas])
            .with_keys(keys),
    )
}

pub(super) fn weights(fit: &Fit) -> Option<Figure> {
    let estimates = leading(fit, "sorted_weight")?;
    let [_, (_, weakest), _] = estimates[fit.dimension().estimate.clamp(1, estimates.len()) - 1];
    let y = Scale::logarithmic("Weight", ends(&estimates, weakest / (DEPTH * DEPTH)));
    let plot = Plot::new("", Scale::whole("Piece of the stick, longest first", 1, estimates.len()), y, PLOT_HEIGHT);
    let caption = "How the model shares the stick out, with 90% intervals. Unneeded pieces shrink, but never to zero.";
    Some(Figure::new("weights", "Stick weights", caption, spectrum(fit, plot, &estimates)))
}
