//! A rectangle of SVG, and the shapes that go on it.

use std::fmt;

use crate::text::{Escaped, clipped, fitted, put};

/// The size of ordinary text.
pub(crate) const TEXT: f64 = 12.0;
const MOST_IN_A_TOOLTIP: usize = 200;
const HALO: &str = r##" font-weight="600" class="halo" stroke="#fff" stroke-width="3" paint-order="stroke""##;

/// A position from the top left, or a pair of data values.
pub(crate) type Point = (f64, f64);

/// A length, shown to a tenth of a pixel. This is several times as fast as formatting a float.
pub(crate) struct Pixels(pub(crate) f64);

impl fmt::Display for Pixels {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tenths = (self.0.abs() * 10.0 + 0.5) as u32;
        let sign = if self.0 < 0.0 { "-" } else { "" };
        match tenths % 10 {
            0 => write!(formatter, "{sign}{}", tenths / 10),
            tenth => write!(formatter, "{sign}{}.{tenth}", tenths / 10),
        }
    }
}

/// How to draw a path.
#[derive(Clone, Copy)]
pub(crate) struct Pen {
    colour: &'static str,
    opacity: f64,
    /// The width of the outline, or `None` to fill.
    width: Option<f64>,
    /// Further attributes.
    finish: &'static str,
}

impl Pen {
    pub(crate) const fn fill(colour: &'static str) -> Self {
        Self { colour, opacity: 1.0, width: None, finish: "" }
    }

    pub(crate) const fn line(colour: &'static str, width: f64) -> Self {
        Self { width: Some(width), ..Self::fill(colour) }
    }

    pub(crate) const fn dashed(self) -> Self {
        Self { finish: r#" stroke-dasharray="4 4""#, ..self }
    }

    /// Its dots are squares, of about the area that they had.
    pub(crate) fn squared(self) -> Self {
        Self { finish: r#" stroke-linecap="square""#, width: self.width.map(|width| 0.9 * width), ..self }
    }

    pub(crate) const fn faded(self, opacity: f64) -> Self {
        Self { opacity, ..self }
    }
}

impl fmt::Display for Pen {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { colour, opacity, width, finish } = self;
        match width {
            Some(width) => write!(formatter, r#"fill="none" stroke="{colour}" stroke-width="{}""#, Pixels(*width))?,
            None => write!(formatter, r#"fill="{colour}""#)?,
        }
        if *opacity < 1.0 {
            write!(formatter, r#" opacity="{opacity}""#)?;
        }
        formatter.write_str(finish)
    }
}

/// Which part of a line of text is at its position.
#[derive(Clone, Copy)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

/// The part that a line of text plays.
#[derive(Clone, Copy)]
pub(crate) enum Voice {
    Plain,
    Quiet,
    Strong,
    /// Plain, and reading upwards.
    Upright,
    /// Strong, and outlined in the colour of the ground so that it reads over data.
    Haloed,
}

/// One panel of a figure, or one key of its legend.
#[derive(Debug, Clone)]
pub(crate) struct Canvas {
    pub(crate) width: f64,
    pub(crate) height: f64,
    pub(crate) markup: String,
}

impl Canvas {
    pub(crate) fn new(width: f64, height: f64) -> Self {
        Self { width, height, markup: String::new() }
    }

    /// One path of several runs of points. A run of one point is a dot, as wide as the pen.
    pub(crate) fn path<Run: IntoIterator<Item = Point>>(&mut self, runs: impl IntoIterator<Item = Run>, pen: Pen) {
        put!(self.markup, r#"<path {pen} d=""#);
        for run in runs {
            let mut count = 0;
            for (x, y) in run {
                put!(self.markup, "{}{} {}", if count == 0 { 'M' } else { ' ' }, Pixels(x), Pixels(y));
                count += 1;
            }
            if count == 1 {
                self.markup.push_str("h.01");
            }
        }
        self.markup.push_str(r#""/>"#);
    }

    /// A line of text, centred vertically on its position.
    pub(crate) fn text(&mut self, position: Point, text: &str, anchor: Anchor, voice: Voice) {
        self.label(position, text, anchor, voice, f64::INFINITY);
    }

    /// The same, shortened to fit `room`, with the whole as a tooltip.
    pub(crate) fn label(&mut self, (x, y): Point, text: &str, anchor: Anchor, voice: Voice, room: f64) {
        put!(self.markup, r#"<text x="{}" y="{}""#, Pixels(x), Pixels(y + 0.35 * TEXT));
        self.markup.push_str(match anchor {
            Anchor::Start => "",
            Anchor::Middle => r#" text-anchor="middle""#,
            Anchor::End => r#" text-anchor="end""#,
        });
        match voice {
            Voice::Plain => {}
            Voice::Quiet => self.markup.push_str(r#" opacity=".7""#),
            Voice::Strong => self.markup.push_str(r#" font-weight="600""#),
            Voice::Haloed => self.markup.push_str(HALO),
            Voice::Upright => put!(self.markup, r#" transform="rotate(-90 {} {})""#, Pixels(x), Pixels(y)),
        }
        let short = fitted(text, if matches!(voice, Voice::Strong) { 1.06 * TEXT } else { TEXT }, room);
        put!(self.markup, ">{}", Escaped(&short));
        if short != text {
            put!(self.markup, "<title>{}</title>", Escaped(&clipped(text, MOST_IN_A_TOOLTIP)));
        }
        self.markup.push_str("</text>");
    }
}
