//! Labelled tables in memory, shared by the readers and the writers.

use std::path::Path;

use arrow_array::RecordBatch;
use arrow_schema::FieldRef;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::error::{AtArrow, Result};
use crate::texts::Texts;

/// Rows of numbers with their labels: a whole table, or one block of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// One row per row of the table, or per image of a stack, in standard layout. NaN is a missing value.
    pub values: Array2<f64>,
    /// The cells of each label column.
    pub labels: Vec<Texts>,
}

/// The type that a label from text gets in a Parquet output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelType {
    /// Any text.
    Text,
    /// A signed whole number.
    Integer,
}

impl LabelType {
    /// The narrowest type that gives every cell back as it was typed, so that `007` stays text.
    pub(crate) fn of<'a>(mut cells: impl Iterator<Item = &'a str>) -> Self {
        let whole = |cell: &str| cell.is_empty() || cell.parse::<i64>().is_ok_and(|number| number.to_string() == cell);
        if cells.all(whole) { Self::Integer } else { Self::Text }
    }
}

/// What a column holds, which also says where in a [`Block`] its cells are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// The next of the block's labels.
    Label(LabelType),
    /// The next column of the block's values.
    Real,
    /// The next column of the block's values, which are whole numbers.
    Integer,
    /// So many columns of the block's values, as one list per row.
    List(usize),
}

impl Content {
    /// How many columns of values it takes.
    pub(crate) fn width(self) -> usize {
        match self {
            Self::Label(_) => 0,
            Self::Real | Self::Integer => 1,
            Self::List(length) => length,
        }
    }
}

/// Whether a column is what pandas calls the index, and R the row names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Index {
    /// An ordinary column.
    #[default]
    No,
    /// An index with a name.
    Named,
    /// An index that had no name, and is written without one.
    Unnamed,
}

/// A column of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Its heading.
    pub name: String,
    /// What it holds.
    pub content: Content,
    /// Whether it is the table's index.
    pub index: Index,
    /// For a label that was read from Parquet or from batches, its type and metadata there, which such an output keeps.
    pub stored: Option<FieldRef>,
}

impl Column {
    /// An ordinary column.
    pub fn new(name: impl Into<String>, content: Content) -> Self {
        Self { name: name.into(), content, index: Index::No, stored: None }
    }

    /// The names of the features in it: a list's are `name[1]`, `name[2]` and so on.
    pub(crate) fn feature_names(&self) -> Vec<String> {
        match self.content {
            Content::List(length) => (1..=length).map(|element| format!("{}[{element}]", self.name)).collect(),
            _ => vec![self.name.clone()],
        }
    }
}

/// The names of a table's numeric columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Features {
    /// Names from the file.
    Named(Vec<String>),
    /// Stand-ins such as `x1`, for a file that gave no names.
    Unnamed(Vec<String>),
    /// The pixels of an image of this height and width, row by row: `r1c1`, `r1c2` and so on.
    Pixels([usize; 2]),
}

impl Features {
    pub(crate) fn numbered(count: usize) -> Self {
        Self::Unnamed((0..count).map(stand_in_name).collect())
    }

    /// The number of features.
    pub fn len(&self) -> usize {
        match self {
            Self::Named(names) | Self::Unnamed(names) => names.len(),
            Self::Pixels([height, width]) => height.saturating_mul(*width),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The name of one feature, counted from 0; empty past the end.
    pub fn name(&self, feature: usize) -> String {
        match self {
            _ if feature >= self.len() => String::new(),
            Self::Named(names) | Self::Unnamed(names) => names[feature].clone(),
            Self::Pixels([_, width]) => format!("r{}c{}", feature / width + 1, feature % width + 1),
        }
    }

    /// Every name, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = String> {
        (0..self.len()).map(|feature| self.name(feature))
    }
}

/// Each column of a batch as a label.
pub(crate) fn labels_of(batch: &RecordBatch) -> Result<Vec<(Column, Texts)>> {
    let label = |(field, cells): (&FieldRef, _)| {
        let column = Column::new(field.name(), Content::Label(LabelType::Text));
        let cells = Texts::from_array(cells).in_table(Path::new(field.name()))?;
        Ok((Column { stored: Some(field.clone()), ..column }, cells))
    };
    batch.schema_ref().fields().iter().zip(batch.columns()).map(label).collect()
}

pub(crate) fn stand_in_name(position: usize) -> String {
    format!("x{}", position + 1)
}

/// Renames repeats as pandas and R do (`a`, `a.1`, `a.2`), and returns the new names.
pub(crate) fn make_unique<'a>(names: impl Iterator<Item = &'a mut String>) -> Vec<String> {
    let mut names: Vec<_> = names.collect();
    let mut taken: std::collections::HashSet<String> = names.iter().map(|name| name.to_string()).collect();
    if taken.len() == names.len() {
        return Vec::new();
    }
    let mut repeats = std::collections::HashMap::<String, usize>::new();
    let mut renamed = Vec::new();
    for name in &mut names {
        let Some(count) = repeats.get_mut(name.as_str()) else {
            repeats.insert(name.to_string(), 0);
            continue;
        };
        **name = loop {
            *count += 1;
            let candidate = format!("{name}.{count}");
            if taken.insert(candidate.clone()) {
                break candidate;
            }
        };
        renamed.push(name.to_string());
    }
    renamed
}

/// Whether a spreadsheet would run this text as a formula, or would once its leading apostrophes were gone.
pub(crate) fn is_formula(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let is_number = || bare.parse::<f64>().is_ok_and(f64::is_finite);
    // A sign alone, as for a strand of DNA, stays text.
    let has_operand = bare.trim().strip_prefix(['=', '+', '-', '@']).is_some_and(|rest| !rest.is_empty());
    bare.starts_with(['\t', '\r']) || (has_operand && !is_number())
}
