//! The fields of a Parquet table: its stored columns, pandas' index and the keys in its folders' names.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use parquet::file::statistics::Statistics;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use super::column::Leaf;
use super::file::{self, ParquetFile};
use crate::error::Result;
use crate::read::frame::{self, Field, Holds};
use crate::table::{self, Index, LabelType};

/// How many rows are looked at to judge a column.
const SAMPLE_ROWS: usize = 1000;

/// Where a field's cells come from.
pub(super) enum Origin {
    /// The column of this name in each file.
    Stored(String),
    /// The `key=value` folder of this key above each file.
    Partition(String),
    /// A range that pandas keeps in the file's metadata in place of an index column.
    Range { start: i64, step: i64 },
}

/// The file's columns by name, each with its leaf if it can be read. A record's members are `record.member`.
pub(super) fn columns(file: &ParquetFile) -> Vec<(String, Option<Leaf>)> {
    let schema = file.metadata.file_metadata().schema_descr();
    let mut leaves_per_root = HashMap::<usize, usize>::new();
    (0..schema.num_columns())
        .for_each(|leaf| *leaves_per_root.entry(schema.get_column_root_idx(leaf)).or_default() += 1);
    let column = |(position, column): (usize, &parquet::schema::types::ColumnDescPtr)| {
        let is_repeated = column.max_rep_level() > 0;
        let is_plain_list = is_repeated && leaves_per_root[&schema.get_column_root_idx(position)] == 1;
        let name =
            if is_plain_list { schema.get_column_root(position).name().to_owned() } else { column.path().string() };
        (name, Leaf::new(position, column).filter(|_| is_plain_list || !is_repeated))
    };
    let mut columns: Vec<_> = schema.columns().iter().enumerate().map(column).collect();
    table::make_unique(columns.iter_mut().map(|(name, _)| name));
    columns
}

/// The fields of a table whose first file is this one. `root` is the file itself, or the folder.
pub(super) fn of(root: &Path, file: &ParquetFile) -> Result<Vec<(Field, Origin)>> {
    let pandas = Pandas::of(file);
    let label = |name: &str, label_type, index| Field {
        name: name.to_owned(),
        holds: Holds::Text,
        label_type,
        index,
        counts_rows: false,
    };
    let mut fields = Vec::new();
    // Each file of a folder has a range of its own, which says nothing about the whole.
    for range in pandas.index_columns.iter().filter(|index| index["kind"] == "range" && root == file.path) {
        let (start, step, name) =
            (range["start"].as_i64().unwrap_or(0), range["step"].as_i64().unwrap_or(1), range["name"].as_str());
        if (start, step, name) != (0, 1, None) {
            let index = if name.is_some() { Index::Named } else { Index::Unnamed };
            fields
                .push((label(name.unwrap_or("index"), Some(LabelType::Integer), index), Origin::Range { start, step }));
        }
    }
    let columns = columns(file);
    let keys = partition_keys(root, &file.path);
    for (key, _) in keys.iter().filter(|(key, _)| columns.iter().all(|(name, _)| name != key)) {
        fields.push((label(key, None, Index::No), Origin::Partition(key.clone())));
    }
    for (name, leaf) in columns {
        let mut field = match leaf {
            Some(leaf) => file::decode(&file.path, || stored_field(file, &name, leaf))?,
            None => Field { holds: Holds::Nothing, ..label(&name, None, Index::No) },
        };
        if name.starts_with("__index_level_") {
            (field.name, field.index) = ("index".to_owned(), Index::Unnamed);
        } else if pandas.index_columns.iter().any(|index| *index == name) {
            let is_unnamed = pandas.columns.iter().any(|column| column.field_name == name && column.name.is_null());
            field.index = if is_unnamed { Index::Unnamed } else { Index::Named };
        } else if keys.iter().any(|(key, _)| *key == name) && field.holds == Holds::Numbers {
            field.holds = Holds::Text;
        }
        fields.push((field, Origin::Stored(name)));
    }
    // A made-up name gives way to a real one.
    let (made_up, real): (Vec<_>, Vec<_>) =
        fields.iter_mut().map(|(field, _)| field).partition(|field| field.index == Index::Unnamed);
    table::make_unique(real.into_iter().chain(made_up).map(|field| &mut field.name));
    Ok(fields)
}

fn stored_field(file: &ParquetFile, name: &str, leaf: Leaf) -> parquet::errors::Result<Field> {
    let label_type = leaf.meaning.label_type();
    let mut field =
        Field { name: name.to_owned(), holds: Holds::Text, label_type, index: Index::No, counts_rows: false };
    let sample =
        |group: usize| leaf.read(&mut file.column(group, leaf.position)?, file.group_rows[group].min(SAMPLE_ROWS));
    let first_group = file.group_rows.iter().position(|&rows| rows > 0);
    if leaf.is_list() {
        // The commonest length, so that an error names the odd row even when it is the first.
        let mut tally = BTreeMap::<usize, usize>::new();
        for (group, &rows) in file.group_rows.iter().enumerate() {
            let mut reader = file.column(group, leaf.position)?;
            let mut done = 0;
            while done < rows && tally.values().sum::<usize>() < 16 {
                let count = (rows - done).min(16);
                leaf.read(&mut reader, count)?
                    .list_lengths()
                    .flatten()
                    .for_each(|length| *tally.entry(length).or_default() += 1);
                done += count;
            }
        }
        let commonest = tally.into_iter().filter(|&(length, _)| length > 0).max_by_key(|&(_, rows)| rows);
        field.holds = commonest.map_or(Holds::Nothing, |(length, _)| Holds::Lists(length));
    } else if leaf.meaning.is_numeric() {
        field.holds = Holds::Numbers;
        if let Some(group) = first_group.filter(|&group| may_count_rows(file, group, leaf)) {
            field.counts_rows = sample(group)?.into_numbers(1).is_ok_and(|numbers| frame::counts_up(&numbers));
        }
    }
    Ok(field)
}

/// Whether the column's statistics leave room for a count of the rows, which spares decoding most columns twice.
fn may_count_rows(file: &ParquetFile, group: usize, leaf: Leaf) -> bool {
    fn range<T: Copy>(least: Option<&T>, most: Option<&T>, widen: impl Fn(T) -> f64) -> Option<f64> {
        Some(widen(*most?) - widen(*least?))
    }
    let range = match file.metadata.row_group(group).column(leaf.position).statistics() {
        Some(Statistics::Int32(bounds)) => range(bounds.min_opt(), bounds.max_opt(), f64::from),
        Some(Statistics::Int64(bounds)) => range(bounds.min_opt(), bounds.max_opt(), |bound| bound as f64),
        Some(Statistics::Float(bounds)) => range(bounds.min_opt(), bounds.max_opt(), f64::from),
        Some(Statistics::Double(bounds)) => range(bounds.min_opt(), bounds.max_opt(), f64::from),
        _ => None,
    };
    range.is_none_or(|range| range + 1.0 == file.group_rows[group] as f64)
}

/// What pandas records about its index.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Pandas {
    /// Each the name of a stored column, or the description of a range.
    index_columns: Vec<Value>,
    columns: Vec<PandasColumn>,
}

#[derive(Deserialize)]
struct PandasColumn {
    #[serde(default)]
    name: Value,
    #[serde(default)]
    field_name: Value,
}

impl Pandas {
    fn of(file: &ParquetFile) -> Self {
        let mut entries = file.metadata.file_metadata().key_value_metadata().into_iter().flatten();
        let json = entries.find(|entry| entry.key == "pandas").and_then(|entry| entry.value.as_deref());
        json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

/// The `key=value` folders between `root` and `file`. A null value is empty.
pub(super) fn partition_keys(root: &Path, file: &Path) -> Vec<(String, String)> {
    let folders = file.parent().and_then(|folder| folder.strip_prefix(root).ok()).into_iter().flatten();
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    (folders.filter_map(|folder| folder.to_str()?.split_once('=')))
        .map(|(key, value)| {
            (decode(key), if value == "__HIVE_DEFAULT_PARTITION__" { String::new() } else { decode(value) })
        })
        .collect()
}
