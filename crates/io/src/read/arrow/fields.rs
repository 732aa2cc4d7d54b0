//! The fields of an Arrow table: its columns, its records' members, and what pandas says of them.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, Int64Array};
use arrow_schema::{ArrowError, DataType, FieldRef};
use arrow_select::nullif::nullif;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::{Part, Parts, numbers};
use crate::error::{AtArrow, Result};
use crate::read::answers;
use crate::read::frame::{Field, Holds};
use crate::read::number::{NumberFormat, Spelling};
use crate::read::sequence::{LEADING_COLUMNS, Sequence};
use crate::table::{self, Index, LabelType};
use crate::texts::{Texts, UUID};

/// How many rows are looked at to judge a column.
const SAMPLE_ROWS: usize = 1000;
/// Lists may be long, so fewer of them are.
const SAMPLE_LISTS: usize = 16;

/// Where a field's cells come from.
#[derive(Clone)]
pub(crate) enum Origin {
    /// A column, and the way down to one of its records' members.
    Column { root: usize, members: Vec<usize> },
    /// A range that pandas keeps in the metadata in place of an index column.
    Range { start: i64, step: i64 },
}

impl Origin {
    pub(crate) fn column(root: usize) -> Self {
        Self::Column { root, members: Vec::new() }
    }

    pub(crate) fn root(&self) -> Option<usize> {
        if let Self::Column { root, .. } = self { Some(*root) } else { None }
    }

    /// The cells of these rows of the table, given the same rows of each column.
    pub(crate) fn cells(
        &self,
        column: impl FnOnce(usize) -> ArrayRef,
        rows: std::ops::Range<usize>,
    ) -> Result<ArrayRef, ArrowError> {
        match self {
            Self::Column { root, members } => {
                members.iter().try_fold(column(*root), |records, &at| member(&records, at))
            }
            Self::Range { start, step } => Ok(Arc::new(Int64Array::from_iter_values(
                rows.map(|row| start.wrapping_add(step.wrapping_mul(row as i64))),
            ))),
        }
    }
}

/// One member of each record, which is null where the record is.
pub(crate) fn member(records: &ArrayRef, position: usize) -> Result<ArrayRef, ArrowError> {
    let cells = records.as_struct().column(position);
    match records.nulls().filter(|nulls| nulls.null_count() > 0 && !cells.data_type().is_null()) {
        Some(nulls) => nullif(cells, &BooleanArray::new(!nulls.inner(), None)),
        None => Ok(cells.clone()),
    }
}

pub(super) fn of(path: &Path, parts: &dyn Parts, format: &NumberFormat) -> Result<(Vec<Field>, Vec<Origin>)> {
    let pandas: Pandas =
        (parts.schema().metadata().get("pandas")).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let mut fields = Vec::new();
    // Each file of a folder has a range of its own, which says nothing about the whole.
    let total = parts.rows().iter().sum::<usize>() as i64;
    for range in pandas.index_columns.iter().filter(|index| index["kind"] == "range") {
        let [start, stop, step] = ["start", "stop", "step"].map(|key| range[key].as_i64().unwrap_or(0));
        let length = stop.saturating_sub(start).unsigned_abs().div_ceil(step.unsigned_abs().max(1));
        let name = range["name"].as_str();
        if (start, step, name) != (0, 1, None) && length == total as u64 {
            let index = if name.is_some() { Index::Named } else { Index::Unnamed };
            let field = Field {
                label_type: Some(LabelType::Integer),
                index,
                ..Field::new(name.unwrap_or("index"), Holds::Text)
            };
            fields.push((field, Origin::Range { start, step }));
        }
    }
    let categorical = pandas.columns.iter().filter(|column| column.pandas_type == "categorical");
    let categorical: HashSet<_> = categorical.filter_map(|column| column.field_name.as_deref()).collect();
    for (root, stored) in parts.schema().fields().iter().enumerate() {
        let (name, first) = (stored.name(), fields.len());
        add_leaves(stored, name.clone(), root, Vec::new(), &mut fields);
        let [(field, _)] = &mut fields[first..] else { continue };
        if name.starts_with("__index_level_") {
            (field.name, field.index) = ("index".to_owned(), Index::Unnamed);
        } else if pandas.index_columns.iter().any(|index| index == name) {
            let is_unnamed = |column: &PandasColumn| column.field_name.as_ref() == Some(name) && column.name.is_null();
            field.index = if pandas.columns.iter().any(is_unnamed) { Index::Unnamed } else { Index::Named };
        } else if field.holds == Holds::Numbers && (parts.is_key(root) || categorical.contains(name.as_str())) {
            field.holds = Holds::Text;
        }
    }
    // A made-up name gives way to a real one.
    let (made_up, real): (Vec<_>, Vec<_>) =
        fields.iter_mut().map(|(field, _)| field).partition(|field| field.index == Index::Unnamed);
    table::make_unique(real.into_iter().chain(made_up).map(|field| &mut field.name));
    judge_first_rows(path, parts, format, &mut fields)?;
    Ok(fields.into_iter().unzip())
}

/// A record's members are `record.member`.
fn add_leaves(stored: &FieldRef, name: String, root: usize, members: Vec<usize>, fields: &mut Vec<(Field, Origin)>) {
    let data_type = stored.data_type();
    // An extension gives its numbers another meaning, as pandas' periods do.
    let is_plain = stored.extension_type_name().is_none_or(|extension| extension == "arrow.bool8");
    let holds = match data_type {
        vector if numbers::is_vector(vector) => Holds::Lists(0),
        DataType::Struct(inner) if is_plain => {
            for (position, member) in inner.iter().enumerate() {
                let members = [&members[..], &[position]].concat();
                add_leaves(member, format!("{name}.{}", member.name()), root, members, fields);
            }
            return;
        }
        number if numbers::is_number(number) && is_plain => Holds::Numbers,
        list if numbers::element(list).is_some_and(|element| numbers::is_number(element.data_type())) => {
            Holds::Lists(0)
        }
        DataType::Dictionary(_, values) if !values.is_nested() => Holds::Text,
        other if other.is_primitive() || numbers::is_text(other) || *other == UUID => Holds::Text,
        _ => Holds::Nothing,
    };
    let field = Field { stored: Some(stored.clone()), ..Field::new(name, holds) };
    fields.push((field, Origin::Column { root, members }));
}

fn judge_first_rows(
    path: &Path,
    parts: &dyn Parts,
    format: &NumberFormat,
    fields: &mut [(Field, Origin)],
) -> Result<()> {
    let first = parts.open(parts.rows().iter().position(|&rows| rows > 0).unwrap_or(0))?;
    let mut numeric = 0;
    let mut doubtful = Vec::new();
    for (field, origin) in fields {
        let (Some(root), Some(stored)) = (origin.root(), &field.stored) else { continue };
        let is_numeric = field.holds == Holds::Numbers && field.index == Index::No;
        numeric += usize::from(is_numeric);
        let is_leading = is_numeric && numeric <= LEADING_COLUMNS;
        if is_leading
            || (is_numeric && first.may_count_rows(root))
            || (field.holds == Holds::Text && numbers::is_text(stored.data_type()))
            || field.holds == Holds::Lists(0)
        {
            doubtful.push((field, &*origin, is_leading));
        }
    }
    // Starting a reader costs in proportion to the table's width, so each takes many columns if there are many.
    let together = doubtful.len().div_ceil(super::MOST_READERS).max(1);
    doubtful.par_chunks_mut(together).try_for_each(|group| {
        let is_list = |field: &Field| field.holds == Holds::Lists(0);
        let mut roots: Vec<_> = group.iter().filter(|own| !is_list(own.0)).filter_map(|own| own.1.root()).collect();
        roots.dedup();
        let sample = first_rows(first.as_ref(), &roots)?;
        for (field, origin, is_leading) in group {
            if is_list(field) {
                field.holds = usual_length(path, parts, origin)?.map_or(Holds::Nothing, Holds::Lists);
            } else if let Some(columns) = &sample {
                let cells = origin.cells(|root| columns[roots.partition_point(|&own| own < root)].clone(), 0..0);
                cells.and_then(|cells| judge(field, &cells, *is_leading, format)).in_table(path)?;
            }
        }
        Ok(())
    })
}

fn first_rows(part: &dyn Part, roots: &[usize]) -> Result<Option<Vec<ArrayRef>>> {
    if roots.is_empty() { Ok(None) } else { part.read(roots, SAMPLE_ROWS)?.next().transpose() }
}

fn judge(field: &mut Field, cells: &ArrayRef, is_leading: bool, format: &NumberFormat) -> Result<(), ArrowError> {
    if field.holds == Holds::Numbers {
        field.sequence = Sequence::of(&numbers::numbers(cells, 1)?, is_leading);
        return Ok(());
    }
    let texts = Texts::from_array(cells)?;
    field.spelling = format.spelling_of(texts.iter());
    match field.spelling {
        Spelling::Answers(_) => field.holds = Holds::Numbers,
        _ => field.vocabulary = answers::vocabulary(texts.iter(), format),
    }
    Ok(())
}

/// The commonest length among the first lists, so that an error names the odd row even when it is the first.
fn usual_length(path: &Path, parts: &dyn Parts, origin: &Origin) -> Result<Option<usize>> {
    let mut tally = BTreeMap::<usize, usize>::new();
    'parts: for part in 0..parts.rows().len() {
        for columns in parts.open(part)?.read(origin.root().as_slice(), SAMPLE_LISTS)? {
            let columns = columns?;
            let lengths = origin.cells(|_| columns[0].clone(), 0..0).and_then(|lists| numbers::lengths(&lists));
            lengths.in_table(path)?.into_iter().flatten().for_each(|length| *tally.entry(length).or_default() += 1);
            if tally.values().sum::<usize>() >= SAMPLE_LISTS {
                break 'parts;
            }
        }
    }
    Ok(tally.into_iter().filter(|&(length, _)| length > 0).max_by_key(|&(_, rows)| rows).map(|(length, _)| length))
}

/// What pandas records about its index and its columns.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Pandas {
    /// Each the name of a stored column, or the description of a range.
    index_columns: Vec<Value>,
    columns: Vec<PandasColumn>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PandasColumn {
    name: Value,
    field_name: Option<String>,
    pandas_type: String,
}
