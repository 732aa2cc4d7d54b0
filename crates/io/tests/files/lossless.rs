//! Seeded properties: filling a table changes its gaps and nothing else, in any dialect and for any Arrow type.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use ::parquet::arrow::ArrowWriter;
use ::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use ::parquet::file::properties::WriterProperties;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, FixedSizeListArray, Int64Array, RecordBatch, StringArray, StructArray};
use arrow_cast::cast;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use arrow_select::concat::concat_batches;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use stickbreak_io::{Data, Decimal, Output, ReadOptions};

use crate::support::*;

/// How a text table is saved.
#[derive(Clone, Debug)]
struct Dialect {
    delimiter: &'static str,
    has_decimal_comma: bool,
    line_end: &'static str,
    encoding: &'static str,
    title: &'static str,
    quotes_all: bool,
    ends_last_line: bool,
}

prop_compose! {
    fn dialects()(
        delimiter in select(&[",", ";", "\t", "|", "  "][..]),
        line_end in select(&["\n", "\r\n", "\r"][..]),
        encoding in select(&["utf-8", "utf-8 with mark", "utf-16le", "utf-16be", "shift_jis"][..]),
        title in select(&["", "# saved by a script", "名簿"][..]),
        flags in any::<[bool; 3]>(),
    ) -> Dialect {
        let [has_decimal_comma, quotes_all, ends_last_line] = flags;
        Dialect { delimiter, has_decimal_comma, line_end, encoding, title, quotes_all, ends_last_line }
    }
}

impl Dialect {
    /// Each row is a label and then numbers, with `gap` for each `None`.
    fn bytes(&self, rows: &[(&str, Vec<Option<&str>>)], gap: &str) -> Vec<u8> {
        let quoted =
            |cell: &str| match cell.contains(['"', '\n']) || cell.contains(&self.delimiter[..1]) || self.quotes_all {
                true => format!("\"{}\"", cell.replace('"', "\"\"")),
                false => cell.to_owned(),
            };
        let number =
            |cell: &Option<&str>| cell.unwrap_or(gap).replace('.', if self.has_decimal_comma { "," } else { "." });
        let mut lines = Vec::from_iter((!self.title.is_empty()).then(|| self.title.to_owned()));
        lines.push(["name", "a", "b", "c"].map(quoted).join(self.delimiter));
        for (row, (label, cells)) in rows.iter().enumerate() {
            let cells = [quoted(label)].into_iter().chain(cells.iter().map(|cell| quoted(&number(cell))));
            lines.push(cells.collect::<Vec<_>>().join(self.delimiter));
            lines.extend((row == 1).then(String::new));
        }
        let text = lines.join(self.line_end) + if self.ends_last_line { self.line_end } else { "" };
        let marked = format!("\u{feff}{text}");
        match self.encoding {
            "utf-8" => text.into_bytes(),
            "utf-8 with mark" => marked.into_bytes(),
            "utf-16le" => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "utf-16be" => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            // Shift_JIS has two codes for ∵, and this is the one that an encoder would not choose.
            _ => {
                let parts: Vec<_> =
                    text.split('∵').map(|part| encoding_rs::SHIFT_JIS.encode(part).0.into_owned()).collect();
                parts.join(&[0xfa, 0x5b][..])
            }
        }
    }
}

const LABELS: &[&str] = &["plain", "太郎∵", "a, b; c", "say \"hi\"", "two\nlines", "=1+1", "007x"];
const NUMBERS: &[&str] = &["05199", "9007199254740993123", "1.50", "-0.0", "+3", "1e-3", "7", "2.25"];

/// Each of Arrow's types that Parquet can hold, with whether it is one of numbers.
fn arrow_types() -> Vec<(DataType, bool)> {
    use DataType::*;
    let dictionary = |values| Dictionary(Box::new(Int16), Box::new(values));
    let list = |element| Arc::new(Field::new("element", element, true));
    let numbers = [
        Boolean,
        Int8,
        Int16,
        Int32,
        Int64,
        UInt8,
        UInt16,
        UInt32,
        UInt64,
        Float16,
        Float32,
        Float64,
        Decimal32(6, 1),
        Decimal64(12, 2),
        Decimal128(30, 6),
        Decimal256(50, 3),
        List(list(Int32)),
        LargeList(list(Float32)),
        FixedSizeList(list(Float64), 2),
        Struct([list(Int64), Field::new("note", Utf8, true).into()].into()),
    ];
    let labels = [
        Utf8,
        LargeUtf8,
        Utf8View,
        Binary,
        LargeBinary,
        Date32,
        Date64,
        Time64(TimeUnit::Microsecond),
        Timestamp(TimeUnit::Nanosecond, Some("Asia/Tokyo".into())),
        Timestamp(TimeUnit::Millisecond, None),
        Duration(TimeUnit::Second),
        dictionary(Utf8),
        dictionary(Int64),
        List(list(Utf8)),
    ];
    numbers.map(|own| (own, true)).into_iter().chain(labels.map(|own| (own, false))).collect()
}

/// A column of this type from small whole numbers. Those of 64 bits are made too large for a double.
fn column(data_type: &DataType, cells: &[Option<i64>]) -> ArrayRef {
    let large = matches!(data_type, DataType::Int64 | DataType::UInt64).then_some(1 << 60);
    let whole = Int64Array::from_iter(cells.iter().map(|cell| cell.map(|cell| cell + large.unwrap_or(0))));
    let texts = StringArray::from_iter(cells.iter().map(|cell| cell.map(|cell| "word".repeat(cell as usize % 3))));
    match data_type {
        DataType::Struct(members) => {
            let members_cells = members.iter().map(|member| column(member.data_type(), cells)).collect();
            Arc::new(StructArray::new(members.clone(), members_cells, None))
        }
        DataType::List(element) | DataType::LargeList(element) | DataType::FixedSizeList(element, _) => {
            let pairs: Vec<_> = cells.iter().flat_map(|&cell| [cell, Some(1)]).collect();
            cast(&FixedSizeListArray::new(element.clone(), 2, column(element.data_type(), &pairs), None), data_type)
                .unwrap()
        }
        DataType::Dictionary(_, values) => cast(&column(values, cells), data_type).unwrap(),
        DataType::Date32 => cast(&cast(&whole, &DataType::Int32).unwrap(), data_type).unwrap(),
        other if other.is_primitive() || *other == DataType::Boolean => cast(&whole, other).unwrap(),
        other => cast(&texts, other).unwrap(),
    }
}

/// The numbers of a column that has them, as one flat array.
fn leaves(array: &ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Struct(_) => array.as_struct().column(0).clone(),
        DataType::List(element) | DataType::LargeList(element) | DataType::FixedSizeList(element, _) => {
            cast(array, &DataType::FixedSizeList(element.clone(), 2)).unwrap().as_fixed_size_list().values().clone()
        }
        _ => array.clone(),
    }
}

fn load(path: &Path) -> RecordBatch {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
    let schema = reader.schema().clone();
    concat_batches(&schema, &reader.build().unwrap().map(Result::unwrap).collect::<Vec<_>>()).unwrap()
}

#[track_caller]
fn assert_only_gaps_changed(before: &RecordBatch, after: &RecordBatch, features: &[String]) {
    assert_eq!(before.schema().metadata(), after.schema().metadata());
    for (position, field) in before.schema().fields().iter().enumerate() {
        let (old, new) = (before.column(position), after.column(position));
        let is_feature = features.iter().any(|name| name.split('.').next() == Some(field.name()));
        if !is_feature || leaves(old).null_count() == 0 {
            assert_eq!((field, old), (&after.schema().fields()[position], new));
            continue;
        }
        assert_eq!(field.metadata(), after.schema().field(position).metadata());
        if let Some(records) = old.as_struct_opt() {
            assert_eq!(records.column(1), new.as_struct().column(1));
        }
        let (old, new) = (leaves(old), leaves(new));
        let is_widened = old.data_type().is_integer() && *new.data_type() == DataType::Float64;
        assert!(is_widened || old.data_type() == new.data_type(), "{field}");
        let (same_type, filled) = (cast(&new, old.data_type()).unwrap(), cast(&new, &DataType::Float64).unwrap());
        for row in 0..old.len() {
            match old.is_valid(row) {
                true => assert_eq!(&old.slice(row, 1), &same_type.slice(row, 1), "{field}"),
                false if *old.data_type() == DataType::Boolean => assert!(new.as_boolean().value(row)),
                false => {
                    assert!(new.is_valid(row) && filled.as_primitive::<Float64Type>().value(row) == 99.0, "{field}")
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn text_keeps_every_byte_outside_its_gaps(
        dialect in dialects(),
        rows in vec((select(LABELS), vec(proptest::option::weighted(0.8, select(NUMBERS)), 3)), 6..14),
        marker in select(&["", "NA", "#N/A", "-999"][..]),
    ) {
        let marker = if marker.is_empty() && dialect.delimiter == "  " { "NaN" } else { marker };
        let options = options(|options| {
            options.missing = names(&["-999"]);
            options.dialect.encoding = Some(dialect.encoding.to_owned()).filter(|name| name == "shift_jis");
            options.dialect.decimal = dialect.has_decimal_comma.then_some(Decimal::Comma);
        });
        let scratch = Scratch::new();
        let path = scratch.file("table.csv", dialect.bytes(&rows, marker));
        // The second time there are no gaps.
        for value in [0.5, 99.0] {
            fill_with(value, &path, &options, &path);
            prop_assert_eq!(fs::read(&path).unwrap(), dialect.bytes(&rows, "0.5"));
        }
    }

    #[test]
    fn arrow_columns_keep_their_types_and_values(
        types in subsequence(arrow_types(), 2..8),
        cells in vec(vec(proptest::option::weighted(0.9, 2..90_i64), 7), 8),
        has_gaps in any::<bool>(),
    ) {
        let types = [&[(DataType::Float64, true)], &types[..]].concat();
        let (mut fields, mut arrays, mut features) = (Vec::new(), Vec::new(), Vec::new());
        for (position, ((data_type, is_feature), cells)) in types.iter().zip(&cells).enumerate() {
            let cells: Vec<_> = cells.iter().map(|cell| cell.or((*is_feature && !has_gaps).then_some(5))).collect();
            let name = format!("c{position}");
            features.extend(is_feature.then(|| name.clone() + if matches!(data_type, DataType::Struct(_)) { ".element" } else { "" }));
            fields.push(Field::new(name, data_type.clone(), true).with_metadata([("unit", "cm")]));
            arrays.push(column(data_type, &cells));
        }
        let schema = Arc::new(Schema::new(fields).with_metadata([("source", "a test")]));
        let table = RecordBatch::try_new(schema.clone(), arrays).unwrap();
        let options = options(|options| options.columns = features.clone());

        let memory = Output::memory();
        fill_with(99.0, Data::batches("table", vec![table.slice(0, 3), table.slice(3, 4)]), &options, &memory);
        let batches = memory.take_batches();
        assert_only_gaps_changed(&table, &concat_batches(&batches[0].schema(), &batches).unwrap(), &features);

        let scratch = Scratch::new();
        let path = scratch.path("table.parquet");
        let properties = WriterProperties::builder().set_max_row_group_row_count(Some(4)).build();
        let mut writer = ArrowWriter::try_new(File::create(&path).unwrap(), schema, Some(properties)).unwrap();
        writer.write(&table).and_then(|()| writer.close()).unwrap();
        let before = load(&path);
        fill_with(99.0, &path, &options, &path);
        assert_only_gaps_changed(&before, &load(&path), &features);
    }
}

#[test]
fn text_becomes_parquet_with_its_identifiers_whole() {
    let scratch = Scratch::new();
    let path = scratch.file("in.csv", "key,zip,n,x\n9007199254740993123,05199,3,1.5\n9007199254740993124,20500,NA,\n");
    fill_with(0.5, path, &ReadOptions::default(), scratch.path("out.parquet"));
    let table = load(&scratch.path("out.parquet"));
    assert_eq!(table.column(0).as_primitive::<Int64Type>().values(), &[9007199254740993123, 9007199254740993124]);
    assert_eq!(table.column(1).as_string::<i32>().value(0), "05199");
    assert_eq!(table.column(2).as_primitive::<Float64Type>().values(), &[3.0, 0.5]);
}

#[test]
fn what_arrow_cannot_write_is_copied_and_recorded_types_follow_a_widening() {
    let scratch = Scratch::new();
    let out = scratch.path("out.parquet");
    let footer = |path: &Path| ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
    let recorded = |key: &str| footer(&out).schema().metadata()[key].replace(' ', "");

    let spark = fixture("spark-vectors.parquet");
    fill_with(0.5, &spark, &options(|options| options.columns = names(&["features", "visits"])), &out);
    assert_eq!(footer(&out).parquet_schema().column(0), footer(&spark).parquet_schema().column(0));
    let (before, after) = (load(&spark), load(&out));
    assert_eq!((before.column(0), &before.column(1).slice(2, 4)), (after.column(0), &after.column(1).slice(2, 4)));
    assert_eq!(read(&out).table.values[[1, 2]], 0.5);
    assert_has(&recorded("org.apache.spark.sql.parquet.row.metadata"), &["\"type\":\"double\""]);

    let pandas = fixture("pandas-meanings.parquet");
    fill_with(0.5, &pandas, &ReadOptions::default(), &out);
    let levels = |path: &Path| {
        footer(path).build().unwrap().next().unwrap().unwrap().column(3).as_any_dictionary().values().clone()
    };
    assert_eq!(&levels(&out), &levels(&pandas));
    assert_eq!(footer(&out).schema().field(3).dict_is_ordered(), Some(true));
    assert_has(&recorded("pandas"), &["\"numpy_type\":\"Float64\"", "period[M]"]);
}
