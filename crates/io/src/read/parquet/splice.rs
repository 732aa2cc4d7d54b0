//! Writing Parquet files again as one, with the columns that do not change copied as the bytes that they are.
//!
//! Decoding and encoding would lose what Arrow has no type for, such as Spark's INT96, and the order of categories.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{FieldRef, Schema};
use base64::Engine;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowSchemaConverter, encode_arrow_schema};
use parquet::basic::Compression;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::{OpenFile, ParquetFiles, Supply};
use crate::error::{AtArrow, Error, Result};
use crate::write::{self, OutputFile, Sink};

pub(super) struct Splicer<'a> {
    files: &'a ParquetFiles,
    file: OutputFile,
    writer: SerializedFileWriter<File>,
    /// For each column, its field if it is encoded afresh.
    encoded: Vec<Option<FieldRef>>,
    factory: ArrowRowGroupWriterFactory,
    /// The row groups still to come, last first, and the files after theirs.
    groups: Vec<(Arc<OpenFile>, usize)>,
    next_part: usize,
    /// The encoders of the row group in progress, and its rows so far.
    encoders: Vec<ArrowColumnWriter>,
    rows_done: usize,
}

impl<'a> Splicer<'a> {
    pub(super) fn create(files: &'a ParquetFiles, path: &Path, schema: &Schema, changed: &[usize]) -> Result<Self> {
        let is_copied = |root: usize| {
            changed.binary_search(&root).is_err()
                && root.checked_sub(files.folder_keys).is_some_and(|stored| files.is_uniform[stored])
        };
        let fields = schema.fields().iter().enumerate();
        let encoded: Vec<_> = fields.map(|(root, field)| (!is_copied(root)).then(|| write::encoded(field))).collect();
        let (file, handle) = OutputFile::create(path)?;
        let (writer, factory) = start(files, handle, schema, &encoded).in_table(path)?;
        Ok(Self {
            files,
            file,
            writer,
            encoded,
            factory,
            groups: Vec::new(),
            next_part: 0,
            encoders: Vec::new(),
            rows_done: 0,
        })
    }

    /// The row group that the next row belongs to.
    fn group(&mut self) -> Result<(Arc<OpenFile>, usize)> {
        loop {
            if let Some(group) = self.groups.last() {
                return Ok(group.clone());
            }
            if self.next_part == self.files.files.len() {
                return Err(Error::changed(&self.files.root));
            }
            let open = Arc::new(self.files.open_file(self.next_part)?);
            let groups = open.file.footer.groups().iter().enumerate().filter(|(_, group)| group.num_rows() > 0);
            self.groups = groups.rev().map(|(group, _)| (open.clone(), group)).collect();
            self.next_part += 1;
        }
    }

    fn encode(&mut self, rows: &RecordBatch) -> Result<(), ParquetError> {
        if self.rows_done == 0 {
            self.encoders = self.factory.create_column_writers(self.writer.flushed_row_groups().len())?;
        }
        let mut encoders = self.encoders.iter_mut();
        for (field, array) in
            self.encoded.iter().zip(rows.columns()).filter_map(|(field, array)| Some((field.as_ref()?, array)))
        {
            compute_leaves(field, array)?
                .iter()
                .zip(&mut encoders)
                .try_for_each(|(leaf, encoder)| encoder.write(leaf))?;
        }
        self.rows_done += rows.num_rows();
        Ok(())
    }

    fn end_group(&mut self, open: &OpenFile, group: usize) -> Result<(), ParquetError> {
        let schema = self.writer.schema_descr();
        let roots: Vec<_> = (0..schema.num_columns()).map(|leaf| schema.get_column_root_idx(leaf)).collect();
        let mut output = self.writer.next_row_group()?;
        let mut encoders = self.encoders.drain(..);
        for leaves in roots.chunk_by(|left, right| left == right) {
            let (None, Supply::Stored(place)) = (&self.encoded[leaves[0]], &open.supplies[leaves[0]]) else {
                let mut own = encoders.by_ref().take(leaves.len());
                own.try_for_each(|encoder| encoder.close()?.append_to_row_group(&mut output))?;
                continue;
            };
            for chunk in &open.file.footer.groups()[group].columns()[open.file.footer.leaves(*place)] {
                let copy = ColumnCloseResult {
                    bytes_written: chunk.compressed_size() as u64,
                    rows_written: self.rows_done as u64,
                    metadata: chunk.clone(),
                    bloom_filter: None,
                    column_index: None,
                    offset_index: None,
                };
                output.append_column(&open.file.contents, copy)?;
            }
        }
        self.rows_done = 0;
        self.groups.pop();
        output.close().map(drop)
    }
}

impl Sink for Splicer<'_> {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let mut first = 0;
        while first < batch.num_rows() {
            let (open, group) = self.group()?;
            let left = open.file.footer.groups()[group].num_rows() as usize - self.rows_done;
            let rows = left.min(batch.num_rows() - first);
            self.encode(&batch.slice(first, rows)).in_table(self.file.path())?;
            if rows == left {
                self.end_group(&open, group).in_table(self.file.path())?;
            }
            first += rows;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let handle = self.writer.into_inner().in_table(self.file.path())?;
        self.file.commit(handle)
    }
}

fn start(
    files: &ParquetFiles,
    handle: File,
    schema: &Schema,
    encoded: &[Option<FieldRef>],
) -> Result<(SerializedFileWriter<File>, ArrowRowGroupWriterFactory), ParquetError> {
    let first = &files.first;
    let fresh = Arc::new(Schema::new(encoded.iter().flatten().cloned().collect::<Vec<_>>()));
    let fresh_types = ArrowSchemaConverter::new().convert(&fresh)?.root_schema_ptr();
    let mut next_fresh = fresh_types.get_fields().iter();
    let types = encoded.iter().enumerate().filter_map(|(root, field)| match field {
        Some(_) => next_fresh.next().cloned(),
        None => Some(first.parquet_type(root - files.folder_keys).clone()),
    });
    let root = Type::group_type_builder("schema").with_fields(types.collect()).build()?;

    let chunk = first.groups().first().and_then(|group| group.columns().first());
    let properties = WriterProperties::builder()
        .set_compression(chunk.map_or(Compression::SNAPPY, |chunk| chunk.compression()))
        .set_offset_index_disabled(true)
        .set_statistics_enabled(parquet::file::properties::EnabledStatistics::Chunk)
        .set_key_value_metadata(Some(metadata(files, schema, encoded)));
    let properties = Arc::new(properties.build());
    // The factory takes its columns from a writer, and must see only those that it can encode.
    let stand_in = SerializedFileWriter::new(io::sink(), fresh_types.clone(), properties.clone())?;
    let factory = ArrowRowGroupWriterFactory::try_new(&stand_in, fresh)?;
    Ok((SerializedFileWriter::new(handle, Arc::new(root), properties)?, factory))
}

/// The table's metadata. If its writer recorded Arrow types, the copied columns keep the ones that it chose.
fn metadata(files: &ParquetFiles, schema: &Schema, encoded: &[Option<FieldRef>]) -> Vec<KeyValue> {
    let mut entries: Vec<_> =
        schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone())).collect();
    let recorded = files.first.recorded_schema().and_then(|text| base64::prelude::BASE64_STANDARD.decode(text).ok());
    if let Some(recorded) = recorded.and_then(|bytes| arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok()) {
        let field = |(root, fresh): (usize, &Option<FieldRef>)| {
            let copied = || recorded.fields().get(root - files.folder_keys).unwrap_or(&schema.fields()[root]).clone();
            fresh.clone().unwrap_or_else(copied)
        };
        let fields: Vec<_> = encoded.iter().enumerate().map(field).collect();
        let text = encode_arrow_schema(&Schema::new_with_metadata(fields, schema.metadata().clone()));
        entries.push(KeyValue::new(ARROW_SCHEMA_META_KEY.to_owned(), text));
    }
    entries
}
