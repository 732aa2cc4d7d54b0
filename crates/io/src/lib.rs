#![doc = include_str!("../README.md")]

mod error;
pub mod limits;
mod read;
mod table;
mod words;
mod write;

pub use error::{Error, Place, Result};
pub use read::{
    Absent, Carry, Decimal, Description, Dialect, Input, LongColumns, ReadOptions, ReducedStack, Table, Triplets,
    Values,
};
pub use table::{Block, Column, Content, Features, Index, LabelType, Texts};
#[cfg(feature = "zarr")]
pub use write::ArvizData;
pub use write::{FolderKind, OutputFolder, TableWriter, write_table};
#[cfg(feature = "draws")]
pub use write::{read_draws, write_draws};
