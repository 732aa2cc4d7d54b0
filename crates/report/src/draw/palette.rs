//! Colours that stay apart under colour blindness, on light pages and on dark ones.

/// The colour of the surrounding text.
pub(crate) const INK: &str = "currentColor";
pub(crate) const BLUE: &str = "#1f7fc1";
pub(crate) const VERMILION: &str = "#d55e00";
pub(crate) const GREY: &str = "#8d949c";
