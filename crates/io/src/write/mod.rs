//! Files that appear whole or not at all.

mod csv;
#[cfg(feature = "draws")]
mod draws;
mod file;
mod folder;
#[cfg(feature = "parquet")]
mod parquet;
mod table;
#[cfg(feature = "zarr")]
mod zarr;

#[cfg(feature = "draws")]
pub use draws::write_draws;
pub(crate) use file::is_same_file;
pub use folder::{FolderKind, OutputFolder};
pub use table::{TableWriter, write_table};
#[cfg(feature = "zarr")]
pub use zarr::ArvizData;
