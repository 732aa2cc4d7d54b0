//! The keys of a legend.

use super::{Anchor, Canvas, Pen, Point, TEXT, Voice};
use crate::text::width;

const HEIGHT: f64 = 18.0;
const MIDDLE: f64 = HEIGHT / 2.0;
const WIDEST_NAME: f64 = 280.0;

fn key(sample: &[Point], pen: Pen, name: &str) -> Canvas {
    let start = sample.iter().map(|point| point.0).fold(10.0, f64::max) + 6.0;
    let mut canvas = Canvas::new(start + width(name, TEXT).min(WIDEST_NAME), HEIGHT);
    canvas.path([sample.iter().copied()], pen);
    canvas.label((start, MIDDLE), name, Anchor::Start, Voice::Plain, WIDEST_NAME);
    canvas
}

pub(crate) fn line(pen: Pen, name: &str) -> Canvas {
    key(&[(1.0, MIDDLE), (17.0, MIDDLE)], pen, name)
}

pub(crate) fn area(pen: Pen, name: &str) -> Canvas {
    key(&[(0.0, 4.0), (14.0, 4.0), (14.0, 14.0), (0.0, 14.0)], pen, name)
}
