//! A table that its file holds with one row per feature.

use ndarray::{Array2, ArrayView2, Axis};

use super::frame::Visit;
use super::input::{Input, Table};
use super::options::ReadOptions;
use super::source::{Carry, Outline, Rearranged, Source};
use crate::error::Result;
use crate::table::{self, Block, Features};
use crate::write::Output;
use crate::{limits, words};

const ROW_LABEL: &str = "name";

pub(super) struct Transposed {
    file: Input,
    /// As in the file: one row per feature.
    values: Array2<f64>,
    outline: Outline,
}

impl Transposed {
    pub(super) fn new(source: Box<dyn Source>, options: &ReadOptions) -> Result<Self> {
        let file = Input::new(source, options);
        let Table { values, labels, description } = file.collect()?;
        let Outline { path, format, doubt, mut notes, .. } = file.outline().clone();
        limits::check_columns(&path, values.nrows())?;
        let features = match labels.first() {
            Some(first) => {
                let mut names: Vec<_> = first.iter().map(str::to_owned).collect();
                let renamed = table::make_unique(names.iter_mut());
                notes.push(format!("The features take their names from column {:?}.", description.labels[0]));
                notes.extend((!renamed.is_empty()).then(|| format!("Repeated names became {}.", words::list(renamed))));
                Features::Named(names)
            }
            None => Features::numbered(values.nrows()),
        };
        let labels = matches!(file.features(), Features::Named(_)).then(|| ROW_LABEL.to_owned()).into_iter().collect();
        let outline = Outline {
            labels,
            doubt,
            notes,
            ..Outline::new(&path, format!("{format}, transposed"), features, Some(values.ncols()))
        };
        Ok(Self { file, values, outline })
    }
}

impl Source for Transposed {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()> {
        let mut names = self.file.features().names();
        let is_labelled = carry != Carry::Nothing && !self.outline.labels.is_empty();
        self.values.t().axis_chunks_iter(Axis(0), self.outline.rows_per_block()).try_for_each(|rows| {
            let labels = is_labelled.then(|| names.by_ref().take(rows.nrows()).collect()).into_iter().collect();
            visit(Block { values: rows.as_standard_layout().into_owned(), labels })
        })
    }

    fn rearranged(&self) -> Option<&dyn Rearranged> {
        Some(self)
    }
}

impl Rearranged for Transposed {
    fn write_with(&self, values: ArrayView2<'_, f64>, out: &Output) -> Result<()> {
        self.file.rewrite_with(values.t(), out)
    }
}
