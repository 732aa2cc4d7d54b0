//! A panel with two axes, drawn on in the data's units.

use super::palette::INK;
use super::{Anchor, Canvas, Pen, Point, Scale, TEXT, Voice};
use crate::text::width;

/// A plot fills a phone's screen at this width, and two sit side by side on a desktop.
pub(crate) const PLOT_WIDTH: f64 = 360.0;
/// The usual height of the area between the axes.
pub(crate) const PLOT_HEIGHT: f64 = 180.0;
const GRID: Pen = Pen::line(INK, 1.0).faded(0.1);
/// The pen of axes, and of lines that mark zero.
pub(crate) const RULE: Pen = Pen::line(INK, 1.0).faded(0.4);
/// The room for the names down the side of a plot.
const WIDEST_TICK: f64 = 150.0;

/// Where a plot's data go on its canvas.
pub(crate) struct Frame {
    pub(crate) x: Scale,
    pub(crate) y: Scale,
    pub(crate) left: f64,
    pub(crate) right: f64,
    pub(crate) top: f64,
    pub(crate) bottom: f64,
}

impl Frame {
    pub(crate) fn place(&self, (x, y): Point) -> Point {
        (
            self.left + self.x.fraction(x) * (self.right - self.left),
            self.bottom + self.y.fraction(y) * (self.top - self.bottom),
        )
    }
}

pub(crate) struct Plot {
    pub(crate) canvas: Canvas,
    pub(crate) frame: Frame,
}

impl Plot {
    /// Draws the heading, if it is not empty, and the axes around an area of this height.
    pub(crate) fn new(heading: &str, x: Scale, y: Scale, height: f64) -> Self {
        let widest = y.ticks.iter().map(|(_, label)| width(label, TEXT)).fold(2.0 * TEXT, f64::max);
        let left = widest.min(WIDEST_TICK) + if y.title.is_empty() { 9.0 } else { 27.0 };
        let top = if heading.is_empty() { 8.0 } else { 28.0 };
        let frame = Frame { x, y, left, right: PLOT_WIDTH - 6.0, top, bottom: top + height };
        let mut plot = Self { canvas: Canvas::new(PLOT_WIDTH, frame.bottom + 42.0), frame };
        if !heading.is_empty() {
            plot.canvas.label((0.0, 9.0), heading, Anchor::Start, Voice::Strong, PLOT_WIDTH);
        }
        plot.draw_y_axis();
        plot.draw_x_axis();
        plot
    }

    fn draw_y_axis(&mut self) {
        let Self { canvas, frame } = self;
        let level = |value: f64| frame.place((frame.x.low, value)).1;
        canvas.path(frame.y.ticks.iter().map(|(tick, _)| [frame.left, frame.right].map(|x| (x, level(*tick)))), GRID);
        let voice = if frame.y.title.is_empty() { Voice::Plain } else { Voice::Quiet };
        for (tick, label) in &frame.y.ticks {
            canvas.label((frame.left - 7.0, level(*tick)), label, Anchor::End, voice, WIDEST_TICK);
        }
        if !frame.y.title.is_empty() {
            canvas.text((7.0, (frame.top + frame.bottom) / 2.0), &frame.y.title, Anchor::Middle, Voice::Upright);
        }
    }

    fn draw_x_axis(&mut self) {
        let Self { canvas, frame } = self;
        let (ticks, span) = (&frame.x.ticks, frame.right - frame.left);
        let across = |value: f64| frame.place((value, frame.y.low)).0;
        let marks = ticks.iter().map(|(tick, _)| [0.0, 4.0].map(|drop| (across(*tick), frame.bottom + drop)));
        canvas.path(marks.chain([[(frame.left, frame.bottom), (frame.right, frame.bottom)]]), RULE);

        let widest = ticks.iter().map(|(_, label)| width(label, TEXT)).fold(0.0, f64::max);
        let gap = ticks.windows(2).map(|pair| across(pair[1].0) - across(pair[0].0)).fold(span, f64::min);
        let mut taken = f64::NEG_INFINITY;
        for (tick, label) in ticks.iter().step_by((((widest + 8.0) / gap).ceil() as usize).max(1)) {
            // The last label moves left to stay on the canvas, and is dropped if it then meets its neighbour.
            let reach = width(label, TEXT) / 2.0;
            let centre = across(*tick).min(canvas.width - reach);
            if centre - reach > taken {
                canvas.text((centre, frame.bottom + 14.0), label, Anchor::Middle, Voice::Quiet);
                taken = centre + reach;
            }
        }
        let centre = (frame.left + span / 2.0).min(canvas.width - width(&frame.x.title, TEXT) / 2.0);
        canvas.text((centre, frame.bottom + 33.0), &frame.x.title, Anchor::Middle, Voice::Plain);
    }

    /// Several runs of points, leaving out any point with a NaN.
    pub(crate) fn path<Run: IntoIterator<Item = Point>>(&mut self, runs: impl IntoIterator<Item = Run>, pen: Pen) {
        let frame = &self.frame;
        let place = |run: Run| run.into_iter().map(|point| frame.place(point)).filter(|(x, y)| !(x + y).is_nan());
        self.canvas.path(runs.into_iter().map(place), pen);
    }

    pub(crate) fn line(&mut self, points: impl IntoIterator<Item = Point>, pen: Pen) {
        self.path([points], pen);
    }

    /// A line right across the plot.
    pub(crate) fn level(&mut self, y: f64, pen: Pen) {
        self.line([(self.frame.x.low, y), (self.frame.x.high, y)], pen);
    }

    pub(crate) fn dots(&mut self, points: impl IntoIterator<Item = Point>, pen: Pen) {
        self.path(points.into_iter().map(|point| [point]), pen);
    }

    /// Bars that rise from zero, each given by its left edge, its right edge and its height.
    pub(crate) fn bars(&mut self, bars: impl IntoIterator<Item = [f64; 3]>, pen: Pen) {
        let corners = |[left, right, top]: [f64; 3]| [(left, 0.0), (left, top), (right, top), (right, 0.0)];
        self.path(bars.into_iter().map(corners), pen);
    }

    /// Estimates, each as the low end of its interval, its centre and the high end, with dots of this size.
    pub(crate) fn intervals(&mut self, estimates: &[[Point; 3]], colour: &'static str, size: f64) {
        self.path(estimates.iter().map(|&[low, _, high]| [low, high]), Pen::line(colour, 0.4 * size).faded(0.55));
        self.dots(estimates.iter().map(|&[_, centre, _]| centre), Pen::line(colour, size));
    }

    /// Text beside a point, shifted down by `drop` pixels.
    pub(crate) fn note(&mut self, point: Point, drop: f64, text: &str, anchor: Anchor, voice: Voice) {
        let (x, y) = self.frame.place(point);
        self.canvas.text((x, y + drop), text, anchor, voice);
    }
}
