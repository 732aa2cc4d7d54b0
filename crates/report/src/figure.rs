//! A figure: panels and a legend, which a page reflows and a file lays out in rows.

use crate::draw::{Anchor, Canvas, PLOT_WIDTH, Pixels, TEXT, Voice};
use crate::text::{Escaped, put, width};

/// The space between panels in a file, and around them.
const GUTTER: f64 = 24.0;
/// What every shape inherits.
pub(crate) const STYLE: &str = concat!(
    r#"font-family="Helvetica Neue,Helvetica,Arial,sans-serif" font-size="12" "#,
    r#"fill="currentColor" stroke-linecap="round" stroke-linejoin="round""#
);
const TITLE_SCALE: f64 = 1.3;

/// One figure, ready to save.
#[derive(Debug, Clone)]
pub struct Figure {
    pub(crate) name: &'static str,
    pub(crate) title: String,
    pub(crate) caption: String,
    pub(crate) keys: Vec<Canvas>,
    pub(crate) panels: Vec<Canvas>,
    /// How many plots go side by side in a file.
    pub(crate) columns: usize,
    /// How many panels a page shows before it folds the rest away.
    pub(crate) unfolded: usize,
}

/// Sets canvases in rows, as words are set in lines.
struct Sheet {
    markup: String,
    room: f64,
    width: f64,
    height: f64,
}

impl Sheet {
    fn flow(&mut self, canvases: &[Canvas], gap_above: f64) {
        let (mut x, mut top) = (f64::INFINITY, 0.0);
        for canvas in canvases {
            if x + canvas.width > self.room + 0.5 {
                (x, top) = (0.0, self.height + gap_above);
            }
            put!(self.markup, r#"<g transform="translate({} {})">{}</g>"#, Pixels(x), Pixels(top), canvas.markup);
            (self.width, self.height) = (self.width.max(x + canvas.width), self.height.max(top + canvas.height));
            x += canvas.width + GUTTER;
        }
    }
}

impl Figure {
    pub(crate) fn new(name: &'static str, title: &str, caption: impl Into<String>, panels: Vec<Canvas>) -> Self {
        let (title, caption) = (title.into(), caption.into());
        Self { name, title, caption, keys: Vec::new(), columns: 2, unfolded: panels.len(), panels }
    }

    pub(crate) fn folded_after(self, unfolded: usize) -> Self {
        Self { unfolded: unfolded.min(self.panels.len()), ..self }
    }

    pub(crate) fn with_keys(self, keys: impl IntoIterator<Item = Canvas>) -> Self {
        Self { keys: keys.into_iter().collect(), ..self }
    }

    /// Whether the panels are images, which are narrower than plots.
    pub(crate) fn is_tiled(&self) -> bool {
        self.panels.iter().all(|panel| panel.width < PLOT_WIDTH)
    }

    /// The panels that fit across the width of two plots.
    pub(crate) fn first_row(&self) -> &[Canvas] {
        &self.panels[..self.panels.len().min(if self.is_tiled() { 6 } else { 2 })]
    }

    /// A name that suits a file, such as `strength`.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The heading.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// How to read it.
    pub fn caption(&self) -> &str {
        &self.caption
    }

    /// A whole SVG document. It has its own white ground, so it reads the same on any page.
    pub fn svg(&self) -> String {
        let room = self.columns.min(self.panels.len()).max(1) as f64 * (PLOT_WIDTH + GUTTER) - GUTTER;
        let mut title = Canvas::new(room.min(1.06 * TITLE_SCALE * width(&self.title, TEXT)), 18.0);
        title.label((0.0, 6.0), &self.title, Anchor::Start, Voice::Strong, room / TITLE_SCALE);
        let markup = format!(r#"<g transform="scale({TITLE_SCALE})">{}</g>"#, title.markup);
        let mut sheet = Sheet { markup, room, width: title.width, height: title.height };
        sheet.flow(&self.keys, 6.0);
        sheet.flow(&self.panels, 14.0);
        let [width, height] = [sheet.width, sheet.height].map(|length| (length + 2.0 * GUTTER).ceil());
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" color="#1d232a" {STYLE}>
<title>{}</title><desc>{}</desc>
<rect width="{width}" height="{height}" rx="10" fill="#fff"/>
<g transform="translate({GUTTER} {GUTTER})">{}</g>
</svg>
"##,
            Escaped(&self.title),
            Escaped(&self.caption),
            sheet.markup
        )
    }
}
