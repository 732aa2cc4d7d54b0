//! Files that appear whole or not at all.

mod batches;
mod csv;
#[cfg(feature = "draws")]
mod draws;
mod file;
mod folder;
mod npy;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod swap;
mod table;
#[cfg(feature = "zarr")]
mod zarr;

pub(crate) use batches::{Batcher, Sink, sink, with_nulls};
pub(crate) use csv::{digits, guarded};
#[cfg(feature = "draws")]
pub use draws::write_draws;
pub(crate) use file::{TextFile, is_same_file};
pub use folder::{FolderKind, OutputFolder};
pub use output::Output;
pub(crate) use output::{Format, extension};
pub(crate) use table::Placed;
pub use table::{TableWriter, write_table};
#[cfg(feature = "zarr")]
pub use zarr::ArvizData;
#[cfg(feature = "parquet")]
pub(crate) use {file::OutputFile, parquet::encoded};
