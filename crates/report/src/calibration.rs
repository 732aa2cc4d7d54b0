//! The figure of simulation-based calibration (Säilynoja, Bürkner and Vehtari 2022).

use crate::Figure;
use crate::draw::palette::{BLUE, GREY, VERMILION};
use crate::draw::{Canvas, Pen, Plot, RULE, Scale, key};

const BAND: Pen = Pen::fill(GREY).faded(0.25);
const INSIDE: Pen = Pen::line(BLUE, 1.6);
const OUTSIDE: Pen = Pen::line(VERMILION, 2.2);

/// One quantity's ranks against uniform ones. The slices go together, and end with the shortest.
#[derive(Debug, Clone, Copy)]
pub struct EcdfPanel<'a> {
    /// The panel's heading.
    pub title: &'a str,
    /// Fractional ranks, rising from 0 to 1.
    pub x: &'a [f64],
    /// The ECDF at each, minus `x`.
    pub difference: &'a [f64],
    /// The lower edge of the simultaneous band, minus `x`.
    pub lower: &'a [f64],
    /// Its upper edge, minus `x`.
    pub upper: &'a [f64],
}

impl EcdfPanel<'_> {
    fn draw(&self) -> Canvas {
        let bounds = self.lower.iter().zip(self.upper);
        let leaves = self.difference.iter().zip(bounds).any(|(value, (lower, upper))| value < lower || value > upper);
        let values = [self.difference, self.lower, self.upper].into_iter().flatten();
        let y = Scale::linear("ECDF − uniform", values.flat_map(|&value| [value, -value]));
        let heading = if leaves { format!("{} (outside)", self.title) } else { self.title.into() };
        let mut plot = Plot::new(&heading, Scale::linear("Fractional rank", [0.0, 1.0]), y, 130.0);
        let along = |values: &[f64]| self.x.iter().copied().zip(values.iter().copied()).collect::<Vec<_>>();
        plot.line(along(self.lower).into_iter().chain(along(self.upper).into_iter().rev()), BAND);
        plot.level(0.0, RULE);
        plot.line(along(self.difference), if leaves { OUTSIDE } else { INSIDE });
        plot.canvas
    }
}

/// A grid of ECDF-difference plots with their simultaneous bands. A curve that leaves its band is marked.
pub fn ecdf_differences(title: &str, panels: &[EcdfPanel<'_>]) -> Figure {
    let caption = "The ECDF of the true value's rank among the draws, minus the uniform one. A calibrated sampler stays \
                   inside the band.";
    let figure = Figure::new("calibration", title, caption, panels.iter().map(EcdfPanel::draw).collect());
    let keys = [key::area(BAND, "Simultaneous band"), key::line(INSIDE, "Inside"), key::line(OUTSIDE, "Outside")];
    Figure { columns: 3, ..figure.with_keys(keys) }
}
