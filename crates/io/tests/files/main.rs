//! The readers and writers, on the files that users bring.

mod arrays;
mod fits;
mod folders;
mod formats;
mod long;
mod lossless;
mod misreads;
mod parquet;
mod properties;
mod support;
mod text;
mod writing;
