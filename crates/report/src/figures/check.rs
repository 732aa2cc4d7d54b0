//! The data's values against simulated ones.

use stickbreak_zoo::{Fit, PredictiveCheck, Question, Variant};

use crate::Figure;
use crate::draw::palette::{BLUE, GREY};
use crate::draw::{PLOT_HEIGHT, Pen, Plot, Scale, extent, key};

const OBSERVED: Pen = Pen::fill(GREY).faded(0.5);
const SIMULATED: Pen = Pen::line(BLUE, 1.8);
/// The share of a bin's width that is left clear on each side of its bar.
const BAR_GAP: f64 = 0.06;

pub(super) fn histogram(fit: &Fit) -> Option<Figure> {
    let PredictiveCheck { edges, observed, simulated, .. } = fit.check()?;
    let axis = match (fit.question(), fit.run().variant) {
        (Question::MeanImage | Question::CountTable, _) => "Count",
        (Question::Variation, Variant::Adaptive) => "Standardised value",
        _ => "Value",
    };
    let y = Scale::shares("Share of cells", extent(observed.iter().chain(simulated).copied()).1);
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
