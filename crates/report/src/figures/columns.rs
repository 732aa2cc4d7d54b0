//! What a fit says of each column of a table.

use stickbreak_zoo::{Estimate, Fit, Question, RotatedFactors};

use super::{dimension_name, dot_size, indexed, interval, shortfall};
use crate::draw::palette::BLUE;
use crate::draw::{Canvas, Pen, Plot, Point, RULE, Scale, extent};
use crate::number::percent;
use crate::{Context, Figure};

/// Up to this many columns are all named, in their own order. Of more, only the largest few are.
const MOST_NAMED: usize = 20;
const LARGEST: usize = 12;
const ROW_HEIGHT: f64 = 17.0;
const MOST_DIMENSIONS: usize = 24;
const UNFOLDED_DIMENSIONS: usize = 4;
/// The most columns and factors in a table of loadings.
const TABLE: (usize, usize) = (60, 10);
/// The most columns that are drawn as dots without names.
const MOST_DOTS: usize = 4000;
/// Half the width of a normal 90% interval, in sds.
pub(crate) const REACH: f64 = 1.645;
/// Columns whose sds differ by more than this factor cannot be read on one axis in their own units.
const UNLIKE_UNITS: f64 = 10.0;

/// A column's position, and the low end, the centre and the high end of something about it.
type ByColumn = (usize, [f64; 3]);

/// All the columns if they are few, and otherwise those furthest from zero, from the highest down.
fn notable(mut columns: Vec<ByColumn>) -> Vec<ByColumn> {
    columns.retain(|(_, [_, centre, _])| centre.is_finite());
    if columns.len() > MOST_NAMED {
        columns.select_nth_unstable_by(LARGEST, |(_, first), (_, second)| second[1].abs().total_cmp(&first[1].abs()));
        columns.truncate(LARGEST);
        columns.sort_by(|(_, first), (_, second)| second[1].total_cmp(&first[1]));
    }
    columns
}

fn ends(columns: &[ByColumn]) -> impl Iterator<Item = f64> {
    columns.iter().flat_map(|(_, interval)| *interval)
}

/// A row for each column, under its name.
pub(super) fn named(
    heading: &str,
    x: Scale,
    columns: &[ByColumn],
    colour: &'static str,
    name: impl Fn(usize) -> String,
) -> Canvas {
    let y = Scale::names(columns.iter().map(|(column, _)| name(*column)));
    let mut plot = Plot::new(heading, x, y, (ROW_HEIGHT * columns.len() as f64).max(4.0 * ROW_HEIGHT));
    if plot.frame.x.low <= 0.0 {
        plot.line([(0.0, plot.frame.y.low), (0.0, plot.frame.y.high)], RULE);
    }
    let rows = columns.iter().zip(0..).map(|((_, interval), row)| interval.map(|x| (x, f64::from(row))));
    plot.intervals(&rows.collect::<Vec<_>>(), colour, 7.0);
    plot.canvas
}

/// Each column's sd under the fit, if columns have their own noise and are too unlike to share an axis.
fn unlike_units(fit: &Fit) -> Option<Vec<f64>> {
    let (noise, loadings) = (indexed(fit, "noise_sd"), fit.loadings());
    let sd = |column: usize| (loadings.row(column).dot(&loadings.row(column)) + noise[column].q50.powi(2)).sqrt();
    let sds: Vec<f64> = (noise.len() == loadings.nrows()).then(|| (0..noise.len()).map(sd).collect())?;
    let (least, greatest) = extent(sds.iter().copied().filter(|&sd| sd > 0.0));
    (greatest > UNLIKE_UNITS * least).then_some(sds)
}

/// One line of loadings, which are columns x lines, with each column in its own unit.
fn panel(
    heading: &str,
    axis: &str,
    loadings: &Estimate,
    line: usize,
    units: Option<&[f64]>,
    context: &Context<'_>,
) -> Canvas {
    let estimate = |column: usize| {
        let (mean, sd) = (loadings.mean[(column, line)], loadings.sd[(column, line)]);
        (column, [-REACH, 0.0, REACH].map(|sds| (mean + sds * sd) / units.map_or(1.0, |units| units[column])))
    };
    let notable = notable((0..loadings.mean.nrows()).map(estimate).collect());
    let x = Scale::linear(axis, ends(&notable).chain([0.0]));
    named(heading, x, &notable, BLUE, |column| context.column_name(column))
}

/// Whether the page prints every loading, rather than drawing the largest.
pub(crate) fn fits_a_table(factors: &RotatedFactors) -> bool {
    factors.communalities.len() <= TABLE.0 && factors.count() <= TABLE.1
}

pub(super) fn factors(fit: &Fit, context: &Context<'_>) -> Option<Figure> {
    let factors = fit.factors().filter(|factors| !fits_a_table(factors))?;
    let draw = |(factor, &share): (usize, &f64)| {
        let heading = format!("Factor {} ({} of the total variance)", factor + 1, percent(share));
        panel(&heading, "Standardised loading", &factors.loadings, factor, None, context)
    };
    let panels: Vec<Canvas> = factors.variance_shares.iter().enumerate().take(MOST_DIMENSIONS).map(draw).collect();
    let caption = format!(
        "The leading columns of each rotated factor, with 90% intervals.{}",
        shortfall(panels.len(), factors.count())
    );
    Some(Figure::new("factors", "Factors", caption, panels).folded_after(UNFOLDED_DIMENSIONS))
}

pub(super) fn loadings(fit: &Fit, context: &Context<'_>) -> Option<Figure> {
    let (loadings, units) = (&fit.components().loadings, unlike_units(fit));
    let (columns, shown) = (loadings.mean.nrows(), loadings.mean.ncols().min(MOST_DIMENSIONS));
    let axis = match (&units, fit.question()) {
        (Some(_), _) => "Loading, in the column's sds",
        (None, Question::CountTable) => "Loading on the log mean",
        (None, Question::Variation) => "Loading, in the data's units",
        (None, _) => "Loading",
    };
    let draw = |dimension| panel(&dimension_name(fit, dimension), axis, loadings, dimension, units.as_deref(), context);
    let which =
        if columns > MOST_NAMED { format!("the {LARGEST} columns that move most") } else { "each column".into() };
    let caption = format!(
        "What one sd of score adds to {which}, with approximate 90% intervals.{}",
        shortfall(shown, loadings.mean.ncols())
    );
    let panels = (0..shown).map(draw).collect();
    (shown > 0).then(|| Figure::new("loadings", "Unrotated loadings", caption, panels).folded_after(2))
}

/// Each column's noise sd, and what that means.
fn noise_by_column(fit: &Fit) -> Option<(Vec<[f64; 3]>, &'static str)> {
    let (own, means) = (indexed(fit, "noise_sd"), fit.observed_mean());
    if !own.is_empty() {
        let meaning = "The sd of what the dimensions leave unexplained, in the data's units, with 90% intervals.";
        Some((own.into_iter().map(interval).collect(), meaning))
    } else if fit.question() == Question::CountTable {
        let dispersion = fit.quantity("dispersion").map_or([0.0; 3], interval);
        let sd = |mean: &f64| dispersion.map(|dispersion| (mean + dispersion * mean * mean).sqrt());
        Some((means.iter().map(sd).collect(), "The sd that the model gives a count at its column's mean."))
    } else {
        let meaning = "This model gives every column the same noise sd, shown with its 90% interval.";
        Some((vec![interval(fit.quantity("noise_sd")?); means.len()], meaning))
    }
}

pub(super) fn noise(fit: &Fit, context: &Context<'_>) -> Option<Figure> {
    const AXIS: &str = "Noise sd";
    let (noise, caption) = noise_by_column(fit)?;
    // A column that was set aside has no noise.
    let columns: Vec<ByColumn> = noise.into_iter().enumerate().filter(|(_, [_, centre, _])| *centre > 0.0).collect();
    let (notable, name) = (notable(columns.clone()), |column| context.column_name(column));
    let x = Scale::logarithmic(AXIS, ends(&notable));
    let panels = if notable.len() == columns.len() {
        vec![named("", x, &notable, BLUE, name)]
    } else {
        let stride = columns.len().div_ceil(MOST_DOTS);
        let heading = if stride == 1 { "Every column".into() } else { format!("One column in {stride}") };
        let position = Scale::whole("Column", 1, fit.observed_mean().len());
        let y = Scale::logarithmic(AXIS, ends(&columns));
        let mut all = Plot::new(&heading, position, y, ROW_HEIGHT * LARGEST as f64);
        let dot = |(column, [_, centre, _]): &ByColumn| -> Point { ((column + 1) as f64, *centre) };
        all.dots(columns.iter().step_by(stride).map(dot), Pen::line(BLUE, dot_size(columns.len()).max(3.0)).faded(0.8));
        vec![all.canvas, named("The noisiest", x, &notable, BLUE, name)]
    };
    (!columns.is_empty()).then(|| Figure::new("noise", "Noise by column", caption, panels))
}
