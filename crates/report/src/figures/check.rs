//! The data's values against simulated ones.

use stickbreak_zoo::{Fit, PredictiveCheck, Question, Variant};

use crate::Figure;
use crate::draw::palette::{BLUE, GREY};
use crate::draw::{PLOT_HEIGHT, Pen, Plot, Scale, extent, key};

const OBSERVED: Pen = Pen::fill(GREY).faded(0.5);
const SIMULATED: Pen = Pen::line(BLUE, 1.8);
/// The share of a bin's width that is left clear on each side of its bar.
const BAR_GAP: f64 = 0.06;
/// A bar under this share of the highest is about two pixels tall.
const VISIBLE: f64 = 0.01;

/// Logarithmic if most bins would otherwise be too low to see, as those of long-tailed counts are.
fn share_axis(observed: &[f64], simulated: &[f64]) -> Scale {
    const TITLE: &str = "Share of cells";
    let shares = || observed.iter().chain(simulated).copied();
    let (_, highest) = extent(shares());
    let low = observed.iter().filter(|&&share| share > 0.0 && share < VISIBLE * highest).count();
    if 2 * low > observed.len() {
        Scale::logarithmic(TITLE, shares().flat_map(|share| [share, share / 2.0])).in_percent()
    } else {
        Scale::shares(TITLE, highest)
    }
}

pub(super) fn histogram(fit: &Fit) -> Option<Figure> {
    let PredictiveCheck { edges, observed, simulated, .. } = fit.check()?;
    let axis = match (fit.question(), fit.run().variant) {
        (Question::MeanImage | Question::CountTable, _) => "Count",
        (Question::Variation, Variant::Adaptive) => "Standardised value",
        _ => "Value",
    };
    let y = share_axis(observed, simulated);
    let mut plot = Plot::new("", Scale::linear(axis, edges.iter().copied()), y, PLOT_HEIGHT);
    let bar = |(bin, &share): (&[f64], &f64)| {
        let gap = BAR_GAP * (bin[1] - bin[0]);
        [bin[0] + gap, bin[1] - gap, share]
    };
    plot.bars(edges.windows(2).zip(observed).map(bar), OBSERVED);
    plot.line(edges.windows(2).zip(simulated).flat_map(|(bin, &share)| [(bin[0], share), (bin[1], share)]), SIMULATED);
    let caption = "A sample of the data against the same cells simulated from the fit. The end bins hold all beyond.";
    let figure = Figure::new("check", "Observed and simulated values", caption, vec![plot.canvas]);
    Some(figure.with_keys([key::area(OBSERVED, "Observed"), key::line(SIMULATED, "Simulated")]))
}
