//! Parquet, with each label in the type that it was read in.

use std::fs::File;
use std::io;
use std::sync::Arc;

use chrono::{NaiveDate, NaiveDateTime};
use ndarray::{ArrayView2, Axis, s};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{ColumnPath, Type};
use serde_json::json;

use super::table::{Cells, Encoder};
use crate::table::{Column, Content, Index, LabelType, Texts};

/// The cells in a row group, unless that would leave it fewer than `FEWEST_GROUP_ROWS`.
const GROUP_CELLS: usize = 1 << 21;
const FEWEST_GROUP_ROWS: usize = 1024;

pub(super) struct ParquetEncoder {
    writer: SerializedFileWriter<File>,
    columns: Vec<Pending>,
    rows: usize,
    group_rows: usize,
}

/// One column of the row group that is being gathered.
struct Pending {
    content: Content,
    cells: Cells,
    numbers: Vec<f64>,
    texts: Texts,
}

impl ParquetEncoder {
    pub(super) fn new(file: File, columns: Vec<(Column, Cells)>) -> io::Result<Self> {
        let fields = columns.iter().map(|(column, _)| field(column).map(Arc::new)).collect::<Result<_>>()?;
        let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
        // Hashing and ranking real numbers would take most of the time, to no purpose.
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true)
            .set_key_value_metadata(pandas_index(columns.iter().map(|(column, _)| column)));
        for (column, _) in columns.iter().filter(|(column, _)| matches!(column.content, Content::Label(_))) {
            properties = properties.set_column_dictionary_enabled(ColumnPath::new(vec![column.name.clone()]), true);
        }
        let writer = SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties.build()))?;
        let width = columns.iter().map(|(column, _)| column.content.width().max(1)).sum::<usize>();
        let pending = |(column, cells): (Column, Cells)| Pending {
            content: column.content,
            cells,
            numbers: Vec::new(),
            texts: Texts::default(),
        };
        let group_rows = (GROUP_CELLS / width.max(1)).max(FEWEST_GROUP_ROWS);
        Ok(Self { writer, columns: columns.into_iter().map(pending).collect(), rows: 0, group_rows })
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for column in &mut self.columns {
            if let Some(mut writer) = group.next_column()? {
                column.write(&mut writer)?;
                writer.close()?;
            }
            column.numbers.clear();
            column.texts = Texts::default();
        }
        self.rows = 0;
        group.close().map(drop)
    }
}

impl Encoder for ParquetEncoder {
    fn write(&mut self, labels: &[Texts], values: ArrayView2<'_, f64>) -> io::Result<()> {
        // A few rows at a time, so that they are still in cache when the last column takes its cells.
        const TILE_ROWS: usize = 128;
        for (tile, first) in values.axis_chunks_iter(Axis(0), TILE_ROWS).zip((0..).step_by(TILE_ROWS)) {
            for column in &mut self.columns {
                match &column.cells {
                    Cells::Label(label) => {
                        (first..first + tile.nrows()).for_each(|row| column.texts.push(labels[*label].get(row)))
                    }
                    Cells::Values(range) if range.len() == 1 => {
                        tile.column(range.start).for_each(|&number| column.numbers.push(number))
                    }
                    Cells::Values(range) => column.numbers.extend(tile.slice(s![.., range.clone()])),
                }
            }
            self.rows += tile.nrows();
            if self.rows >= self.group_rows {
                self.write_group()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<File> {
        if self.rows > 0 {
            self.write_group()?;
        }
        Ok(self.writer.into_inner()?)
    }
}

impl Pending {
    fn write(&self, writer: &mut SerializedColumnWriter<'_>) -> Result<()> {
        let numbers = self.numbers.iter().map(|&number| (!number.is_nan()).then_some(number));
        match self.content {
            Content::Real => write_cells::<DoubleType>(writer, numbers),
            Content::Integer => {
                write_cells::<Int64Type>(writer, numbers.map(|number| number.map(|whole| whole as i64)))
            }
            Content::List(length) => {
                let definitions: Vec<_> = numbers.clone().map(|number| 2 + i16::from(number.is_some())).collect();
                let repetitions: Vec<_> = (0..definitions.len()).map(|cell| i16::from(cell % length > 0)).collect();
                let present: Vec<_> = numbers.flatten().collect();
                writer.typed::<DoubleType>().write_batch(&present, Some(&definitions), Some(&repetitions)).map(drop)
            }
            Content::Label(LabelType::Text) => {
                self.write_labels::<ByteArrayType>(writer, |cell| Some(ByteArray::from(cell)))
            }
            Content::Label(LabelType::Integer) => self.write_labels::<Int64Type>(writer, |cell| cell.parse().ok()),
            Content::Label(LabelType::Unsigned) => {
                self.write_labels::<Int64Type>(writer, |cell| cell.parse().ok().map(u64::cast_signed))
            }
            Content::Label(LabelType::Real) => self.write_labels::<DoubleType>(writer, |cell| cell.parse().ok()),
            Content::Label(LabelType::Boolean) => self.write_labels::<BoolType>(writer, |cell| cell.parse().ok()),
            // What no calendar has was read as its number.
            Content::Label(LabelType::Date) => self.write_labels::<Int32Type>(writer, |cell| {
                cell.parse().ok().map(|date: NaiveDate| date.to_epoch_days()).or_else(|| cell.parse().ok())
            }),
            Content::Label(LabelType::Timestamp { ticks_per_second, .. }) => {
                self.write_labels::<Int64Type>(writer, |cell| {
                    let Ok(stamp) = cell.trim_end_matches('Z').parse::<NaiveDateTime>() else {
                        return cell.parse().ok();
                    };
                    let nanos = i128::from(stamp.and_utc().timestamp()) * 1_000_000_000
                        + i128::from(stamp.and_utc().timestamp_subsec_nanos());
                    i64::try_from(nanos * i128::from(ticks_per_second) / 1_000_000_000).ok()
                })
            }
        }
    }

    fn write_labels<T: DataType>(
        &self,
        writer: &mut SerializedColumnWriter<'_>,
        parse: impl Fn(&str) -> Option<T::T>,
    ) -> Result<()> {
        let cells = self.texts.iter().map(|cell| match cell {
            "" => Ok(None),
            _ => parse(cell)
                .map(Some)
                .ok_or_else(|| ParquetError::General(format!("the label {cell:?} is not of its column's type"))),
        });
        write_cells::<T>(writer, cells.collect::<Result<Vec<_>>>()?.into_iter())
    }
}

fn write_cells<T: DataType>(
    writer: &mut SerializedColumnWriter<'_>,
    cells: impl ExactSizeIterator<Item = Option<T::T>>,
) -> Result<()> {
    let (mut present, mut definitions) = (Vec::with_capacity(cells.len()), Vec::with_capacity(cells.len()));
    for cell in cells {
        definitions.push(i16::from(cell.is_some()));
        present.extend(cell);
    }
    writer.typed::<T>().write_batch(&present, Some(&definitions), None).map(drop)
}

fn field(column: &Column) -> Result<Type> {
    let primitive = |name, physical, logical| {
        Type::primitive_type_builder(name, physical)
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(logical)
            .build()
    };
    let (physical, logical) = match column.content {
        Content::Real | Content::Label(LabelType::Real) => (Physical::DOUBLE, None),
        Content::Integer | Content::Label(LabelType::Integer) => (Physical::INT64, None),
        Content::Label(LabelType::Unsigned) => (Physical::INT64, Some(LogicalType::integer(64, false))),
        Content::Label(LabelType::Text) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Content::Label(LabelType::Boolean) => (Physical::BOOLEAN, None),
        Content::Label(LabelType::Date) => (Physical::INT32, Some(LogicalType::Date)),
        Content::Label(LabelType::Timestamp { utc, ticks_per_second }) => {
            let unit = match ticks_per_second {
                1_000 => TimeUnit::MILLIS,
                1_000_000 => TimeUnit::MICROS,
                _ => TimeUnit::NANOS,
            };
            (Physical::INT64, Some(LogicalType::timestamp(utc, unit)))
        }
        Content::List(_) => {
            let element = Arc::new(primitive("element", Physical::DOUBLE, None)?);
            let list = Type::group_type_builder("list")
                .with_repetition(Repetition::REPEATED)
                .with_fields(vec![element])
                .build()?;
            let outer = Type::group_type_builder(&column.name).with_repetition(Repetition::OPTIONAL);
            return outer.with_logical_type(Some(LogicalType::List)).with_fields(vec![Arc::new(list)]).build();
        }
    };
    primitive(&column.name, physical, logical)
}

/// The metadata by which pandas restores its index, if the table has one.
fn pandas_index<'a>(columns: impl Iterator<Item = &'a Column>) -> Option<Vec<KeyValue>> {
    let index: Vec<_> = columns.filter(|column| column.index != Index::No).collect();
    let describe = |column: &&Column| {
        let name = (column.index == Index::Named).then_some(&column.name);
        json!({"name": name, "field_name": column.name, "pandas_type": "object", "numpy_type": "object", "metadata": null})
    };
    let metadata = json!({
        "index_columns": index.iter().map(|column| &column.name).collect::<Vec<_>>(),
        "column_indexes": [],
        "columns": index.iter().map(describe).collect::<Vec<_>>(),
    });
    (!index.is_empty()).then(|| vec![KeyValue::new("pandas".to_owned(), metadata.to_string())])
}
