//! Named columns, before anything is known of what they mean.

use std::path::Path;

use arrow_schema::FieldRef;

use super::number::Spelling;
use super::options::Decimal;
use super::rewrite::{Plan, Rewriter};
use super::sequence::Sequence;
use crate::error::{Error, Place, Result};
use crate::table::{Block, Column, Content, Index, LabelType};
use crate::words;

/// Takes the blocks of one pass over a file.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(Block) -> Result<()>;

/// About how many cells a block holds: enough to share among threads, few enough to stay in cache.
pub(crate) const BLOCK_CELLS: usize = 1 << 19;

/// Visits each block while idle threads decode the next.
pub(crate) fn visit_one_behind(mut blocks: impl Iterator<Item = Result<Block>> + Send, visit: Visit<'_>) -> Result<()> {
    let mut next = blocks.next();
    while let Some(block) = next.take().transpose()? {
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| next = blocks.next());
            visit(block)
        })?;
    }
    Ok(())
}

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

    /// Starts writing the table again.
    fn rewriter<'a>(&'a self, plan: Plan<'a>) -> Result<Box<dyn Rewriter + 'a>>;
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
    /// Its type and metadata, if it has Arrow's.
    pub(crate) stored: Option<FieldRef>,
    pub(crate) index: Index,
    pub(crate) spelling: Spelling,
    pub(crate) sequence: Option<Sequence>,
    /// For text, the few words that make up its first rows, if there are few.
    pub(crate) vocabulary: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    Numbers,
    /// Lists of numbers, all of this length.
    Lists(usize),
    /// Anything else that can be a label, such as a date or a category.
    Text,
    /// Nothing that can be read, such as raw bytes.
    Nothing,
}

impl Field {
    pub(crate) fn new(name: impl Into<String>, holds: Holds) -> Self {
        Self {
            name: name.into(),
            holds,
            label_type: Some(LabelType::Text),
            stored: None,
            index: Index::No,
            spelling: Spelling::Plain,
            sequence: None,
            vocabulary: Vec::new(),
        }
    }

    /// How many numbers it has in each row.
    pub(crate) fn width(&self) -> usize {
        if let Holds::Lists(length) = self.holds { length } else { 1 }
    }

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
        let Field { name, index, stored, .. } = fields[field].clone();
        Column { name, content: Content::Label(types[field]), index, stored }
    };
    Ok(chosen.iter().map(column).collect())
}
