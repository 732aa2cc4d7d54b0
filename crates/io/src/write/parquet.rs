//! Record batches as a Parquet file.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{FieldRef, Schema};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;

use super::batches::Sink;
use super::file::OutputFile;
use crate::error::{AtArrow, Result};

/// The cells in a row group, unless that would leave it fewer than `FEWEST_GROUP_ROWS`.
const GROUP_CELLS: usize = 1 << 21;
const FEWEST_GROUP_ROWS: usize = 1024;

pub(super) struct ParquetSink {
    file: OutputFile,
    writer: ArrowWriter<File>,
}

impl ParquetSink {
    pub(super) fn create(path: &Path, schema: &Schema) -> Result<Self> {
        let metadata = schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
        // A list may be of any length, so it is taken to be long.
        let width = schema.fields().iter().map(|field| if field.data_type().is_nested() { 100 } else { 1 });
        // Hashing and ranking real numbers would take most of the time, to no purpose.
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true)
            .set_max_row_group_row_count(Some((GROUP_CELLS / width.sum::<usize>().max(1)).max(FEWEST_GROUP_ROWS)))
            .set_key_value_metadata(Some(metadata.collect()));
        for field in schema.fields().iter().filter(|field| !field.data_type().is_numeric()) {
            properties = properties.set_column_dictionary_enabled(ColumnPath::new(vec![field.name().clone()]), true);
        }
        let fields: Vec<_> = schema.fields().iter().map(encoded).collect();
        let schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
        let (file, handle) = OutputFile::create(path)?;
        Ok(Self { file, writer: ArrowWriter::try_new(handle, schema, Some(properties.build())).in_table(path)? })
    }
}

impl Sink for ParquetSink {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.writer.write(&batch).in_table(self.file.path())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let handle = self.writer.into_inner().in_table(self.file.path())?;
        self.file.commit(handle)
    }
}

/// A field as it is once encoded. The encoder lists categories as they appear, so it must not claim an order for them.
pub(crate) fn encoded(field: &FieldRef) -> FieldRef {
    Arc::new(field.as_ref().clone().with_dict_is_ordered(false))
}
