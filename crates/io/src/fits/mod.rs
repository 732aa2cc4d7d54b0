//! From a file to a saved fit, and from a saved fit to new files.

mod apply;
mod exposure;
mod fitted;
mod intervals;
mod models;
mod saved;
mod simulate;
mod summary;
mod tables;

pub use apply::NewInput;
pub use fitted::{FittedFile, Written};
pub use intervals::Intervals;
pub use models::{FileData, FileModel};
pub use saved::{FIT_FOLDER, SavedFit};
pub use stickbreak_zoo::FORMAT_VERSION;
pub use summary::Timing;
pub use tables::ScoreSample;
