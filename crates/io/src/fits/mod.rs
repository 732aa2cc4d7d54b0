//! From a file to a saved fit, and from a saved fit to new files.

mod apply;
mod detached;
mod facts;
mod fitted;
mod intervals;
mod misfits;
mod models;
mod saved;
mod scores;
mod simulate;
mod stacked;
mod summary;
mod tables;

pub use apply::NewInput;
pub use fitted::{FittedFile, Written};
pub use intervals::Intervals;
pub use misfits::{Misfits, RowName, Worst};
pub use models::FileModel;
pub use saved::{FIT_FOLDER, SavedFit};
pub use scores::ScoreSample;
pub use stickbreak_zoo::FORMAT_VERSION;
pub use summary::Timing;
