//! An array in memory that its owner hands over a few rows at a time, so that it is never copied whole.

use std::io;
use std::ops::Range;
use std::path::Path;

use arrow_array::RecordBatch;

use super::frame::Visit;
use super::source::{self, Carry, Outline, Source};
use crate::error::{AtPath, Result};
use crate::table::{self, Block, Column, Features};
use crate::texts::Texts;
use crate::{limits, words};

type ReadRows = dyn Fn(Range<usize>) -> io::Result<Vec<f64>> + Send + Sync;

/// A table or a stack of images that stays with its owner, who gives the cells of any run of rows, row by row.
pub struct LentArray {
    rows: usize,
    features: Features,
    labels: Vec<(Column, Texts)>,
    read: Box<ReadRows>,
}

impl LentArray {
    /// A table. NaN is a gap.
    pub fn table(
        rows: usize,
        columns: usize,
        read: impl Fn(Range<usize>) -> io::Result<Vec<f64>> + Send + Sync + 'static,
    ) -> Self {
        Self { rows, features: Features::numbered(columns), labels: Vec::new(), read: Box::new(read) }
    }

    /// A stack of images of this height and width, each of which is a row.
    pub fn stack(
        images: usize,
        shape: [usize; 2],
        read: impl Fn(Range<usize>) -> io::Result<Vec<f64>> + Send + Sync + 'static,
    ) -> Self {
        Self { features: Features::Pixels(shape), ..Self::table(images, 0, read) }
    }

    /// With a name for each column.
    pub fn named(self, names: Vec<String>) -> Self {
        Self { features: Features::Named(names), ..self }
    }

    /// With labels: a batch that has a row for each of its rows.
    pub fn labelled(mut self, labels: &RecordBatch) -> Result<Self> {
        self.labels.extend(table::labels_of(labels)?);
        Ok(self)
    }
}

pub(super) struct Lent {
    array: LentArray,
    outline: Outline,
}

impl Lent {
    pub(super) fn new(name: &Path, mut array: LentArray) -> Result<Self> {
        match array.features {
            Features::Pixels(shape) => limits::check_pixels(name, shape),
            _ => limits::check_columns(name, array.features.len()),
        }?;
        if let Some((label, _)) = array.labels.iter().find(|(_, cells)| cells.len() != array.rows) {
            return Err(crate::Error::file(name, format!("the label {:?} has another number of rows", label.name)));
        }
        let renamed = match &mut array.features {
            Features::Named(names) => table::make_unique(names.iter_mut()),
            _ => Vec::new(),
        };
        let outline = Outline {
            labels: array.labels.iter().map(|(label, _)| label.name.clone()).collect(),
            notes: Vec::from_iter(
                (!renamed.is_empty()).then(|| format!("Repeated names became {}.", words::list(renamed))),
            ),
            ..Outline::new(name, "an array in memory".to_owned(), array.features.clone(), Some(array.rows))
        };
        Ok(Self { array, outline })
    }
}

impl Source for Lent {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()> {
        let (LentArray { rows: total, features, labels, read }, name) = (&self.array, &self.outline.path);
        let step = self.outline.rows_per_block();
        (0..*total).step_by(step).try_for_each(|first| {
            let rows = first..(first + step).min(*total);
            let values = source::matrix(name, rows.len(), features.len(), read(rows.clone()).at(name)?)?;
            let carried = labels.iter().filter(|_| carry == Carry::Labels);
            visit(Block { values, labels: carried.map(|(_, cells)| cells.select(rows.clone())).collect() })
        })
    }

    fn label_columns(&self) -> Result<Vec<Column>> {
        Ok(self.array.labels.iter().map(|(label, _)| label.clone()).collect())
    }
}
