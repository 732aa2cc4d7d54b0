//! Where the rows lie along the dimensions.

use stickbreak_diagnostics::median;
use stickbreak_zoo::{Fit, Question};

use super::groups::{Group, groups};
use crate::draw::{Anchor, Canvas, Plot, Point, Scale, TEXT, Voice, key};
use crate::number::whole;
use crate::text::{clipped, fitted, width};
use crate::{Context, Figure};

const MOST_POINTS: usize = 5000;
const MOST_PANELS: usize = 4;
const UNFOLDED_PANELS: usize = 2;
const HEIGHT: f64 = 270.0;
/// The groups take turns in this many layers, so that none hides the others and crowded places are darker.
const LAYERS: usize = 6;
const WIDEST_NAME: f64 = 90.0;

/// Writes each group's name at its centre, so that colour is not the only cue, unless another name is in the way.
fn name_groups(plot: &mut Plot, groups: &[Group<'_>], point: impl Fn(usize) -> Point) {
    let mut taken: Vec<(Point, f64)> = Vec::new();
    for (name, rows) in groups.iter().filter_map(|group| Some((group.name?, &group.rows))) {
        let (across, up) = rows.iter().map(|&row| point(row)).unzip();
        let name = fitted(name, TEXT, WIDEST_NAME);
        let ((x, y), reach) = (plot.frame.place((median(across), median(up))), 0.55 * width(&name, TEXT));
        let x = x.min(plot.canvas.width - reach);
        let is_clear = |&((other_x, other_y), other_reach): &(Point, f64)| {
            (x - other_x).abs() > reach + other_reach || (y - other_y).abs() > TEXT
        };
        if taken.iter().all(is_clear) {
            plot.canvas.text((x, y), &name, Anchor::Middle, Voice::Haloed);
            taken.push(((x, y), reach));
        }
    }
}

fn scatter(x: Scale, y: Scale, groups: &[Group<'_>], point: impl Fn(usize) -> Point) -> Canvas {
    let count: usize = groups.iter().map(|group| group.rows.len()).sum();
    let size = (24.0 / (count as f64).powf(0.25)).clamp(2.8, 7.0);
    let mut plot = Plot::new("", x, y, HEIGHT);
    for layer in 0..LAYERS {
        for group in groups.iter().filter(|group| layer < group.rows.len()) {
            let rows = group.rows[layer..].iter().step_by(LAYERS);
            plot.dots(rows.map(|&row| point(row)), group.pen(size).faded(0.7));
        }
    }
    name_groups(&mut plot, groups, point);
    plot.canvas
}

pub(super) fn scores(fit: &Fit, context: &Context<'_>) -> Option<Figure> {
    let kept = context.scores.is_none().then(|| fit.scores()).flatten();
    let kept = kept.as_ref().map(|scores| scores.mean.view());
    let scores = context.scores.map(|scores| scores.reborrow()).or(kept).filter(|scores| !scores.is_empty())?;
    // The scores of a mean image are those of its rows of pixels, which the patterns show better.
    if fit.question() == Question::MeanImage {
        return None;
    }
    let (count, dimensions) = scores.dim();
    let rows: Vec<usize> = (0..count).step_by(count.div_ceil(MOST_POINTS)).collect();
    let labelled = context.labels.iter().find_map(|labels| Some((labels.name, groups(labels, &rows)?)));
    let (label, groups) =
        labelled.map_or_else(|| (None, vec![Group::all(&rows)]), |(name, groups)| (Some(name), groups));

    let axis = |dimension: usize| {
        Scale::linear(&format!("Dimension {}", dimension + 1), rows.iter().map(|&row| scores[(row, dimension)]))
    };
    let pair = |panel: usize| {
        let second = (2 * panel + 1).min(dimensions - 1);
        scatter(axis(second - 1), axis(second), &groups, |row| (scores[(row, second - 1)], scores[(row, second)]))
    };
    let panels = if dimensions == 1 {
        let point = |row: usize| ((row as f64 + 0.5) / count as f64, scores[(row, 0)]);
        vec![scatter(Scale::shares("Position in the data", 1.0), axis(0), &groups, point)]
    } else {
        (0..dimensions.div_ceil(2).min(MOST_PANELS)).map(pair).collect()
    };

    let (total, unit) = fit.shape().images.map_or((fit.shape().rows, "row"), |images| (images, "image"));
    let total = total.max(count);
    let which = match rows.len() {
        shown if shown < total => format!("{} of the {} {unit}s", whole(shown), whole(total)),
        _ => format!("each {unit}"),
    };
    let colouring = label.map(|name| format!(", coloured by {}", clipped(name, 60))).unwrap_or_default();
    let figure = Figure::new("scores", "Scores", format!("The posterior mean score of {which}{colouring}."), panels);
    let dots = groups.iter().map(|group| key::dot(group.pen(9.0), group.name.unwrap_or("Other or none")));
    let keys = label.map(|name| std::iter::once(key::heading(name)).chain(dots));
    Some(figure.with_keys(keys.into_iter().flatten()).folded_after(UNFOLDED_PANELS))
}
