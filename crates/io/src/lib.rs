#![doc = include_str!("../README.md")]

mod error;
#[cfg(feature = "fits")]
mod fits;
pub mod limits;
mod read;
mod table;
mod texts;
mod words;
mod write;

pub use error::{Error, Place, Result};
#[cfg(feature = "fits")]
pub use fits::{
    FIT_FOLDER, FORMAT_VERSION, FileModel, FittedFile, Intervals, Misfits, NewInput, RowName, SavedFit, ScoreSample,
    Timing, Worst, Written,
};
pub use read::{
    Absent, Carry, Data, Decimal, Description, Dialect, Input, LentArray, LongColumns, ReadOptions, ReducedStack,
    SparseCounts, SparseMatrix, Table, Triplets, Values,
};
pub use table::{Block, Column, Content, Features, Index, LabelType};
pub use texts::Texts;
#[cfg(feature = "zarr")]
pub use write::ArvizData;
#[cfg(feature = "draws")]
pub use write::write_draws;
pub use write::{FolderKind, Output, OutputFolder, TableWriter, write_table};
