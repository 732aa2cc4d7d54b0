//! Named columns, before anything is known of what they mean.

use std::path::Path;

use super::options::Decimal;
use crate::error::{Error, Place, Result};
use crate::table::{Block, Column, Content, Index, LabelType};
use crate::words;

/// Takes the blocks of one pass over a file.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(Block) -> Result<()>;

/// About how many cells a block holds: enough to share among threads, few enough to stay in cache.
pub(crate) const BLOCK_CELLS: usize = 1 << 19;

/// A file, or a folder of files, of named columns.
pub(crate) trait Frame: Send + Sync {
    fn schema(&self) -> &Schema;

    /// One pass, which reads some fields as values and others as labels, each in the order given. Where blocks end
    /// does not depend on the number of threads.
    fn scan(&self, values: &[usize], labels: &[usize], visit: Visit<'_>) -> Result<()>;

    /// Where a row, counted from 0, is. It may read the file again, so it is for errors only.
    fn locate(&self, row: usize) -> Place;

    /// From now on a line of delimiters alone, as spreadsheets leave, is not a row.
    fn skip_empty_rows(&mut self) {}
}

pub(crate) struct Schema {
    /// Such as `a Parquet file`.
    pub(crate) format: String,
    pub(crate) fields: Vec<Field>,
    /// Whether the file named its columns.
    pub(crate) has_header: bool,
    /// The mark in numbers that are read as labels.
    pub(crate) decimal: Decimal,
    /// The number of rows, if the file states it.
    pub(crate) rows: Option<usize>,
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) holds: Holds,
    /// `None` where only a pass over the whole file can tell.
    pub(crate) label_type: Option<LabelType>,
    pub(crate) index: Index,
    /// Whether its first rows count up from 0 or 1.
    pub(crate) counts_rows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    Numbers,
    /// Lists of numbers, all of this length.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Parquet has lists"))]
    Lists(usize),
    Text,
    /// Nothing that can be read, such as a nested record.
    Nothing,
}

impl Field {
    /// Whether it has one number or one text in each row, and so can be carried as a label.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.holds, Holds::Numbers | Holds::Text)
    }

    pub(crate) fn as_feature(&self) -> Column {
        Column::new(
            &self.name,
            if let Holds::Lists(length) = self.holds { Content::List(length) } else { Content::Real },
        )
    }
}

impl Schema {
    /// The field of exactly this name, or else one that differs only in case.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        let exact = self.fields.iter().position(|field| field.name == name);
        exact.or_else(|| self.fields.iter().position(|field| field.name.eq_ignore_ascii_case(name)))
    }

    /// The field that the user named with `option`.
    pub(crate) fn require(&self, path: &Path, option: &str, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            let names = words::list(self.fields.iter().map(|field| &field.name));
            Error::file(path, format!("no column is called {name:?} ({option}). The columns are {names}"))
        })
    }
}

/// The given fields as label columns. Untyped ones take a pass over the file to tell whole numbers from text.
pub(crate) fn label_columns(frame: &dyn Frame, chosen: &[usize]) -> Result<Vec<Column>> {
    let fields = &frame.schema().fields;
    let untyped: Vec<_> = chosen.iter().copied().filter(|&field| fields[field].label_type.is_none()).collect();
    let mut types: Vec<_> = fields.iter().map(|field| field.label_type.unwrap_or(LabelType::Integer)).collect();
    if !untyped.is_empty() {
        frame.scan(&[], &untyped, &mut |block| {
            for (&field, cells) in untyped.iter().zip(&block.labels) {
                if types[field] == LabelType::Integer {
                    types[field] = LabelType::of(cells.iter());
                }
            }
            Ok(())
        })?;
    }
    let column = |&field: &usize| {
        let Field { name, index, .. } = fields[field].clone();
        Column { name, content: Content::Label(types[field]), index }
    };
    Ok(chosen.iter().map(column).collect())
}

/// Whether these values, the first of a column, count up from 0 or 1. Three such could be chance.
pub(crate) fn counts_up(values: &[f64]) -> bool {
    values.len() > 3 && (values[0] == 0.0 || values[0] == 1.0) && is_consecutive(values)
}

pub(crate) fn is_consecutive(values: &[f64]) -> bool {
    values.windows(2).all(|pair| pair[1] == pair[0] + 1.0)
}
