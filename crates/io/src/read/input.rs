//! The one entry point for reading.

use std::path::Path;

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use super::check::CellCheck;
use super::description::Description;
use super::long::{ReducedStack, Triplets};
use super::open;
use super::options::{Expected, ReadOptions};
use super::source::{self, Carry, Outline, Source};
use crate::error::{Error, Result};
use crate::table::{Block, Column, Content, Features, Texts};
use crate::write::{self, TableWriter};
use crate::{limits, words};

/// A batch is full when it has this many rows, or this many cells.
const BATCH_ROWS: usize = 512;
const BATCH_CELLS: usize = 1 << 22;

/// An open input: a table, or a stack of images with one row per image. It can be read any number of times.
pub struct Input {
    source: Box<dyn Source>,
    options: ReadOptions,
}

/// A whole input in memory.
#[derive(Clone, Debug)]
pub struct Table {
    /// One row per row or image. NaN is a missing value.
    pub values: Array2<f64>,
    /// The cells of each of the description's label columns.
    pub labels: Vec<Texts>,
    /// How it was read.
    pub description: Description,
}

impl Input {
    /// Opens a Parquet file or folder, a text table, an `.npy` array or a folder of images.
    ///
    /// Only the first lines are read, except of a long or transposed table, so a later pass may still find a bad cell.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Self::open_expecting(path.as_ref(), options, None)
    }

    /// Opens a file in which the expected columns keep their roles, whatever they look like.
    pub(crate) fn open_expecting(path: &Path, options: &ReadOptions, expected: Option<Expected<'_>>) -> Result<Self> {
        Ok(Self::new(open::source(path, options, expected)?, options))
    }

    pub(super) fn new(source: Box<dyn Source>, options: &ReadOptions) -> Self {
        Self { source, options: options.clone() }
    }

    pub(crate) fn outline(&self) -> &Outline {
        self.source.outline()
    }

    /// The options that it was opened with.
    pub fn options(&self) -> &ReadOptions {
        &self.options
    }

    /// The names of the numeric columns.
    pub fn features(&self) -> &Features {
        &self.outline().features
    }

    /// For a stack, each image's height and width.
    pub fn image_shape(&self) -> Option<[usize; 2]> {
        self.options.shape.or(self.outline().image_shape)
    }

    /// The columns of the blocks that a pass with `carry` gives, in the file's order.
    pub fn columns(&self, carry: Carry) -> Result<Vec<Column>> {
        self.source.columns(carry)
    }

    /// The label columns alone.
    pub fn label_columns(&self) -> Result<Vec<Column>> {
        let mut columns = self.columns(Carry::Labels)?;
        columns.retain(|column| matches!(column.content, Content::Label(_)));
        Ok(columns)
    }

    /// Where the label of this name is in the blocks of a pass with `carry`.
    pub fn label_position(&self, name: &str, carry: Carry) -> Option<usize> {
        self.source.carried_names(carry).iter().position(|carried| carried == name)
    }

    /// The observed cells of a long table whose absent pairs are missing, at a cost in proportion to their number.
    pub fn triplets(&self) -> Option<(&Triplets, Description)> {
        let triplets = self.source.triplets()?;
        let (rows, columns) = triplets.shape();
        Some((triplets, self.describe(rows, rows * columns - triplets.observed().count())))
    }

    /// The sums of a stack that a database has already reduced. Such an input has no blocks.
    pub fn reduced(&self) -> Option<(&ReducedStack, Description)> {
        let stack = self.source.reduced()?;
        Some((stack, self.describe(stack.images(), stack.missing())))
    }

    /// Streams the input in blocks of a few megabytes, decoded in parallel, with every cell checked.
    pub fn for_each_block(&self, carry: Carry, mut visit: impl FnMut(Block) -> Result<()>) -> Result<Description> {
        let check = CellCheck::new(&self.options);
        let width = self.features().len();
        let (mut rows, mut missing) = (0, 0);
        self.source.scan(carry, &mut |mut block| {
            self.options.check_interrupt()?;
            let cells = block.values.as_slice_mut().unwrap_or_default();
            let gaps = check
                .apply(cells)
                .map_err(|bad| self.source.locate(rows + bad.offset / width, bad.offset % width).error(bad.problem))?;
            rows += block.values.nrows();
            missing += gaps;
            visit(block)
        })?;
        if rows == 0 {
            return Err(no_rows(&self.outline().path));
        }
        Ok(self.describe(rows, missing))
    }

    /// The same, with short blocks joined. A prediction's set-up costs as much as many rows, and is paid for each block.
    pub(crate) fn for_each_batch(
        &self,
        carry: Carry,
        mut visit: impl FnMut(Block) -> Result<()>,
    ) -> Result<Description> {
        let mut waiting: Option<Block> = None;
        let description = self.for_each_block(carry, |mut batch| {
            if let Some(earlier) = waiting.take() {
                let later = std::mem::replace(&mut batch, earlier);
                batch.values.append(Axis(0), later.values.view()).map_err(|_| Error::changed(&self.outline().path))?;
                batch.labels.iter_mut().zip(&later.labels).for_each(|(whole, part)| whole.append(part));
            }
            if batch.values.nrows() >= BATCH_ROWS || batch.values.len() >= BATCH_CELLS {
                return visit(batch);
            }
            waiting = Some(batch);
            Ok(())
        })?;
        waiting.map_or(Ok(()), visit)?;
        Ok(description)
    }

    /// Reads the whole input, if it is within [`limits::MAX_CELLS`].
    pub fn collect(&self) -> Result<Table> {
        let Outline { path, rows, .. } = self.outline();
        let width = self.features().len();
        let mut cells = Vec::new();
        if let &Some(rows) = rows {
            limits::check_cells(path, rows, width)?;
            limits::reserve(path, &mut cells, rows * width)?;
        }
        let mut labels = Vec::new();
        let description = self.for_each_block(Carry::Labels, |block| {
            limits::check_cells(path, cells.len() / width + block.values.nrows(), width)?;
            limits::reserve(path, &mut cells, block.values.len())?;
            // On all threads, since most of the cost is in first touching the pages.
            cells.par_extend(block.values.as_slice().unwrap_or_default().par_iter().with_min_len(1 << 15));
            labels.resize_with(block.labels.len(), Texts::default);
            labels.iter_mut().zip(&block.labels).for_each(|(whole, part)| whole.append(part));
            Ok(())
        })?;
        Ok(Table { values: source::matrix(path, description.rows, width, cells)?, labels, description })
    }

    /// Writes the input again with the same rows, columns and labels, after `edit` has changed its values.
    ///
    /// `edit` gets the blocks in order. A long table comes out with a line added for each pair that it left out.
    /// Raw bytes, nested records and lists that are not features are not copied, so a file with those is never replaced.
    pub fn rewrite(&self, out: &Path, edit: impl FnMut(&mut Block) -> Result<()>) -> Result<Description> {
        let Outline { path, uncopied, .. } = self.outline();
        let lost = (!uncopied.is_empty()).then(|| words::list(uncopied));
        if let Some(lost) = lost.as_ref().filter(|_| write::is_same_file(path, out)) {
            return Err(Error::file(out, format!("replacing it would lose {lost}. Write to another file")));
        }
        let mut description = self.write_edited(out, edit)?;
        description.notes.extend(lost.map(|lost| format!("Not copied to the output: {lost}.")));
        Ok(description)
    }

    fn write_edited(&self, out: &Path, mut edit: impl FnMut(&mut Block) -> Result<()>) -> Result<Description> {
        if let Some(file) = self.source.rearranged() {
            let Table { values, labels, description } = self.collect()?;
            let mut whole = Block { values, labels };
            edit(&mut whole)?;
            file.write_with(whole.values.view(), out)?;
            return Ok(description);
        }
        let mut writer = TableWriter::with_header(out, self.columns(Carry::Everything)?, self.outline().has_header)?;
        let description = self.for_each_batch(Carry::Everything, |mut block| {
            edit(&mut block)?;
            writer.write(&block.labels, block.values.view())
        })?;
        writer.finish()?;
        Ok(description)
    }

    /// Writes the input again with `values` in place of its own.
    pub(super) fn rewrite_with(&self, values: ArrayView2<'_, f64>, out: &Path) -> Result<()> {
        let mut rows = values.rows().into_iter();
        let replace = |block: &mut Block| {
            block.values.rows_mut().into_iter().zip(&mut rows).for_each(|(mut old, new)| old.assign(&new));
            Ok(())
        };
        self.write_edited(out, replace).map(drop)
    }

    fn describe(&self, rows: usize, missing: usize) -> Description {
        Description { image_shape: self.image_shape(), ..Description::new(self.outline(), rows, missing) }
    }
}

pub(super) fn no_rows(path: &Path) -> Error {
    Error::file(path, "it has no rows of data, and a fit needs a few rows and at least two columns of numbers")
}
