//! One Parquet file, which many threads read at once.

use std::fs::File;
use std::io::{self, BufReader, Chain, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef, TimeUnit};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ProjectionMask};
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::statistics::Statistics;
use parquet::schema::types::TypePtr;

use crate::error::{self, AtPath, Error, Result};

/// What a file says of itself.
#[derive(Clone)]
pub(super) struct Footer {
    metadata: ArrowReaderMetadata,
    pub(super) rows: usize,
    /// For each column, its first leaf, and then the number of leaves.
    leaf_starts: Arc<[usize]>,
}

impl Footer {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let contents = Contents::open(path)?;
        if contents.is_encrypted() {
            return Err(Error::file(path, "it is encrypted Parquet. Decrypt it with the program that has its keys"));
        }
        decode(path, || {
            let metadata = ArrowReaderMetadata::load(&contents, ArrowReaderOptions::new())?;
            let groups = metadata.metadata().row_groups().iter();
            let rows =
                groups.map(|group| Ok(u32::try_from(group.num_rows())? as usize)).sum::<Result<_, ParquetError>>()?;
            let (schema, roots) =
                (metadata.parquet_schema(), metadata.parquet_schema().root_schema().get_fields().len());
            if roots != metadata.schema().fields().len() {
                return Err(ParquetError::General("a column is an empty group".to_owned()));
            }
            let mut leaf_starts = vec![schema.num_columns(); roots + 1];
            (0..schema.num_columns()).rev().for_each(|leaf| leaf_starts[schema.get_column_root_idx(leaf)] = leaf);
            Self { metadata, rows, leaf_starts: leaf_starts.into() }.with_meanings()
        })
    }

    /// Gives a meaning to the types that Arrow would take too literally, where the writer recorded none.
    fn with_meanings(mut self) -> Result<Self, ParquetError> {
        let meaning = |(root, field): (usize, &FieldRef)| {
            let stored =
                Some(self.parquet_type(root)).filter(|own| own.is_primitive() && !field.data_type().is_nested());
            let data_type = match stored.map(|own| (own.get_physical_type(), own.get_basic_info().converted_type())) {
                // Spark's instants are in UTC, and nanoseconds would overflow on its dates such as 9999-12-31.
                Some((Physical::INT96, _)) => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
                Some((_, ConvertedType::ENUM)) => DataType::Utf8,
                _ => return field.clone(),
            };
            Arc::new(field.as_ref().clone().with_data_type(data_type))
        };
        if self.recorded_schema().is_none() {
            let fields: Vec<_> = self.schema().fields().iter().enumerate().map(meaning).collect();
            if fields[..] != self.schema().fields()[..] {
                let schema = Arc::new(Schema::new_with_metadata(fields, self.schema().metadata().clone()));
                let options = ArrowReaderOptions::new().with_schema(schema);
                self.metadata = ArrowReaderMetadata::try_new(self.metadata.metadata().clone(), options)?;
            }
        }
        Ok(self)
    }

    pub(super) fn schema(&self) -> &SchemaRef {
        self.metadata.schema()
    }

    /// The Arrow schema that the writer recorded, still encoded.
    pub(super) fn recorded_schema(&self) -> Option<&str> {
        let entries = self.metadata.metadata().file_metadata().key_value_metadata()?;
        entries.iter().find(|entry| entry.key == ARROW_SCHEMA_META_KEY)?.value.as_deref()
    }

    pub(super) fn parquet_type(&self, root: usize) -> &TypePtr {
        &self.metadata.parquet_schema().root_schema().get_fields()[root]
    }

    pub(super) fn groups(&self) -> &[RowGroupMetaData] {
        self.metadata.metadata().row_groups()
    }

    pub(super) fn leaves(&self, root: usize) -> Range<usize> {
        self.leaf_starts[root]..self.leaf_starts[root + 1]
    }

    /// Whether the column's statistics leave room for a count of the rows.
    pub(super) fn may_count_rows(&self, root: usize) -> bool {
        fn range<T: Copy>(least: Option<&T>, most: Option<&T>, widen: impl Fn(T) -> f64) -> Option<f64> {
            Some(widen(*most?) - widen(*least?))
        }
        let Some(group) = self.groups().iter().find(|group| group.num_rows() > 0) else { return false };
        group.columns()[self.leaves(root)].iter().any(|chunk| {
            let range = match chunk.statistics() {
                Some(Statistics::Int32(bounds)) => range(bounds.min_opt(), bounds.max_opt(), f64::from),
                Some(Statistics::Int64(bounds)) => range(bounds.min_opt(), bounds.max_opt(), |bound| bound as f64),
                Some(Statistics::Float(bounds)) => range(bounds.min_opt(), bounds.max_opt(), f64::from),
                Some(Statistics::Double(bounds)) => range(bounds.min_opt(), bounds.max_opt(), f64::from),
                _ => None,
            };
            range.is_none_or(|range| range + 1.0 == group.num_rows() as f64)
        })
    }
}

pub(super) struct ParquetFile {
    pub(super) path: PathBuf,
    pub(super) footer: Footer,
    pub(super) contents: Contents,
}

impl ParquetFile {
    pub(super) fn open(path: &Path, footer: Footer) -> Result<Self> {
        Ok(Self { path: path.to_owned(), footer, contents: Contents::open(path)? })
    }

    /// A function that gives the next `step` rows of these columns, and is told how many there should be.
    pub(super) fn batches(
        &self,
        roots: &[usize],
        step: usize,
    ) -> Result<impl FnMut(usize) -> Result<Vec<ArrayRef>> + Send + use<>> {
        let metadata = &self.footer.metadata;
        let leaves = roots.iter().flat_map(|&root| self.footer.leaves(root));
        let chunks =
            self.footer.groups().iter().flat_map(|group| leaves.clone().map(|leaf| group.column(leaf).byte_range()));
        let contents = decode(&self.path, || self.contents.holding(chunks))?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(contents, metadata.clone())
            .with_projection(ProjectionMask::leaves(metadata.parquet_schema(), leaves))
            .with_batch_size(step);
        let (mut reader, path) = (decode(&self.path, || builder.build())?, self.path.clone());
        Ok(move |rows| {
            decode(&path, || match reader.next().transpose()? {
                Some(batch) if batch.num_rows() == rows => Ok(batch.into_parts().1),
                _ => Err(ParquetError::EOF("a column has the wrong number of rows".to_owned())),
            })
        })
    }
}

fn decode<T>(path: &Path, step: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    error::decode(path, "Parquet file", step)
}

/// Reads by position. The clones of a `File` share one cursor, so threads could not use them.
#[derive(Clone)]
pub(super) struct Contents {
    file: Arc<File>,
    length: u64,
    /// A part that is already in memory, and where it starts.
    held: (u64, Bytes),
}

impl Contents {
    fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).at(path)?;
        Ok(Self { length: file.metadata().at(path)?.len(), file: Arc::new(file), held: Default::default() })
    }

    /// Reads these column chunks in one call if they are small and close together. Each would otherwise take four.
    fn holding(&self, chunks: impl Iterator<Item = (u64, u64)>) -> Result<Self, ParquetError> {
        const MOST_BYTES: u64 = 2 << 20;
        let (start, end, needed) = chunks.fold((u64::MAX, 0, 0_u64), |(start, end, needed), (first, length)| {
            (start.min(first), end.max(first.saturating_add(length)), needed.saturating_add(length))
        });
        let held = match end.min(self.length).saturating_sub(start) {
            span @ 1..=MOST_BYTES if span / 4 <= needed => (start, self.get_bytes(start, span as usize)?),
            _ => Default::default(),
        };
        Ok(Self { held, ..self.clone() })
    }

    /// What is in memory from this position on.
    fn held_from(&self, position: u64) -> Bytes {
        let (start, bytes) = &self.held;
        let offset = position.checked_sub(*start).filter(|&offset| offset < bytes.len() as u64);
        offset.map_or_else(Bytes::new, |offset| bytes.slice(offset as usize..))
    }

    fn is_encrypted(&self) -> bool {
        self.get_bytes(self.length.saturating_sub(4), 4).is_ok_and(|magic| magic[..] == *b"PARE")
    }
}

pub(super) struct Cursor {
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
    type T = Chain<io::Cursor<Bytes>, BufReader<Cursor>>;

    fn get_read(&self, position: u64) -> Result<Self::T, ParquetError> {
        // Page headers are read this way, and a larger read goes past the buffer.
        let held = self.held_from(position);
        let rest = Cursor { file: self.file.clone(), position: position + held.len() as u64 };
        Ok(io::Cursor::new(held).chain(BufReader::with_capacity(256, rest)))
    }

    fn get_bytes(&self, position: u64, length: usize) -> Result<Bytes, ParquetError> {
        if position.saturating_add(length as u64) > self.length {
            return Err(ParquetError::EOF("a page lies past the end of the file".to_owned()));
        }
        let held = self.held_from(position);
        if length <= held.len() {
            return Ok(held.slice(..length));
        }
        let mut bytes = vec![0; length];
        Cursor { file: self.file.clone(), position }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
