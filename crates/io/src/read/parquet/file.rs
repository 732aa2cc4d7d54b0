//! One Parquet file, which many threads read at once.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parquet::column::reader::{self, ColumnReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::error::{AtPath, Error, Result};

pub(super) struct ParquetFile {
    pub(super) path: PathBuf,
    pub(super) metadata: ParquetMetaData,
    pub(super) group_rows: Vec<usize>,
    contents: Arc<Contents>,
}

impl ParquetFile {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).at(path)?;
        let contents = Arc::new(Contents { length: file.metadata().at(path)?.len(), file: Arc::new(file) });
        let metadata = decode(path, || ParquetMetaDataReader::new().parse_and_finish(contents.as_ref()))?;
        let group_rows = decode(path, || {
            metadata.row_groups().iter().map(|group| Ok(u32::try_from(group.num_rows())? as usize)).collect()
        })?;
        Ok(Self { path: path.to_owned(), metadata, group_rows, contents })
    }

    pub(super) fn column(&self, group: usize, leaf: usize) -> Result<ColumnReader, ParquetError> {
        let chunk = self.metadata.row_group(group).column(leaf);
        let pages = SerializedPageReader::new(self.contents.clone(), chunk, self.group_rows[group], None)?;
        Ok(reader::get_column_reader(chunk.column_descr_ptr(), Box::new(pages)))
    }
}

/// Runs the Parquet decoder, which meets some kinds of damage with a panic.
pub(super) fn decode<T>(path: &Path, step: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let reason = match panic::catch_unwind(AssertUnwindSafe(step)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "its contents contradict each other".to_owned(),
    };
    Err(Error::file(path, format!("not a readable Parquet file; it may be cut short or damaged ({reason})")))
}

/// Reads by position. The clones of a `File` share one cursor, so threads could not use them.
struct Contents {
    file: Arc<File>,
    length: u64,
}

struct Cursor {
    file: Arc<File>,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(self.file.as_ref(), buffer, self.position)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(self.file.as_ref(), buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Length for Contents {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for Contents {
    type T = BufReader<Cursor>;

    fn get_read(&self, position: u64) -> Result<Self::T, ParquetError> {
        // Only page headers are read this way.
        Ok(BufReader::with_capacity(256, Cursor { file: self.file.clone(), position }))
    }

    fn get_bytes(&self, position: u64, length: usize) -> Result<Bytes, ParquetError> {
        if position.saturating_add(length as u64) > self.length {
            return Err(ParquetError::EOF("a page lies past the end of the file".to_owned()));
        }
        let mut bytes = vec![0; length];
        Cursor { file: self.file.clone(), position }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
