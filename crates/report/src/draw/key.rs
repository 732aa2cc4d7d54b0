//! The keys of a legend.

use ndarray::Array2;

use super::palette::Ramp;
use super::{Anchor, Canvas, Pen, Point, TEXT, Voice, raster};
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

pub(crate) fn dot(pen: Pen, name: &str) -> Canvas {
    key(&[(5.0, MIDDLE)], pen, name)
}

/// The name of what the keys after it stand for.
pub(crate) fn heading(name: &str) -> Canvas {
    let mut canvas = Canvas::new((1.06 * width(name, TEXT)).min(WIDEST_NAME), HEIGHT);
    canvas.label((0.0, MIDDLE), name, Anchor::Start, Voice::Strong, WIDEST_NAME);
    canvas
}

/// A colour bar between the names of its ends.
pub(crate) fn ramp(ramp: Ramp, low: &str, high: &str) -> Canvas {
    const LENGTH: f64 = 96.0;
    let start = width(low, TEXT) + 6.0;
    let mut canvas = Canvas::new(start + LENGTH + 6.0 + width(high, TEXT), HEIGHT);
    let steps = Array2::from_shape_fn((1, 48), |(_, step)| step as f64);
    raster::paint(&mut canvas, [start, 4.0, LENGTH, 10.0], steps.view(), ramp, (0.0, 47.0));
    canvas.text((start - 6.0, MIDDLE), low, Anchor::End, Voice::Plain);
    canvas.text((start + LENGTH + 6.0, MIDDLE), high, Anchor::Start, Voice::Plain);
    canvas
}
