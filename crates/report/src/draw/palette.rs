//! Colours that stay apart under colour blindness, on light pages and on dark ones.

/// The colour of the surrounding text.
pub(crate) const INK: &str = "currentColor";
pub(crate) const BLUE: &str = "#1f7fc1";
pub(crate) const ORANGE: &str = "#e69f00";
pub(crate) const VERMILION: &str = "#d55e00";
pub(crate) const GREY: &str = "#8d949c";

/// After Okabe and Ito, with a darker yellow and a lighter blue so that neither is lost on its ground.
pub(crate) const SERIES: [&str; 7] = [BLUE, ORANGE, "#009e73", "#cc79a7", VERMILION, "#6cc3f5", "#cfc52b"];

/// Evenly spaced colours, from the lowest value to the highest.
pub(crate) type Ramp = &'static [[u8; 3]];

pub(crate) const GREYS: Ramp = &[[0, 0, 0], [255, 255, 255]];
pub(crate) const DIVERGING: Ramp = &[[16, 72, 128], [96, 165, 214], [246, 245, 242], [238, 150, 90], [150, 50, 8]];
/// A pixel that has no value. It is on neither ramp.
pub(crate) const ABSENT: [u8; 3] = [0, 158, 115];
