//! Drawing in SVG. Nothing here knows of fits.

mod canvas;
pub(crate) mod key;
pub(crate) mod palette;
mod plot;
pub(crate) mod raster;
mod scale;

pub(crate) use canvas::{Anchor, Canvas, Pen, Pixels, Point, TEXT, Voice};
pub(crate) use plot::{PLOT_HEIGHT, PLOT_WIDTH, Plot, RULE};
pub(crate) use scale::{Scale, extent};
