//! The one entry point for reading.

use std::path::Path;
use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2, Axis, Zip};
use rayon::prelude::*;

use super::check::CellCheck;
use super::data::Data;
use super::description::Description;
use super::long::{ReducedStack, Triplets};
use super::open;
use super::options::{Expected, ReadOptions};
use super::review::{Findings, Review};
use super::source::{self, Carry, Outline, Source};
use crate::error::{Error, Result};
use crate::limits;
use crate::table::{Block, Column, Content, Features};
use crate::texts::Texts;
use crate::write::{Output, TableWriter};

/// A batch is full when it has this many rows, or this many cells.
const BATCH_ROWS: usize = 512;
const BATCH_CELLS: usize = 1 << 22;

/// An open input: a table, or a stack of images with one row per image. It can be read any number of times.
pub struct Input {
    pub(super) source: Box<dyn Source>,
    pub(super) options: ReadOptions,
    /// Present while it is gathered for a fit. The first whole pass sets it.
    pub(super) findings: Option<OnceLock<Findings>>,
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
    /// Opens a file or a folder of any kind that the crate reads, or [`Data`] in memory.
    ///
    /// Only the first lines are read, except of a long or transposed table, so a later pass may still find a bad cell.
    pub fn open(data: impl Into<Data>, options: &ReadOptions) -> Result<Self> {
        Self::open_expecting(data.into(), options, None)
    }

    /// Opens a file in which the expected columns keep their roles, whatever they look like.
    pub(crate) fn open_expecting(data: Data, options: &ReadOptions, expected: Option<Expected<'_>>) -> Result<Self> {
        Ok(Self::new(open::source(data, options, expected)?, options))
    }

    pub(super) fn new(source: Box<dyn Source>, options: &ReadOptions) -> Self {
        Self { source, options: options.clone(), findings: None }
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

    /// The label columns, in the order that blocks have them.
    pub fn label_columns(&self) -> Result<Vec<Column>> {
        self.source.label_columns()
    }

    /// Where the label of this name is among a block's labels.
    pub fn label_position(&self, name: &str) -> Option<usize> {
        self.outline().labels.iter().position(|label| label == name)
    }

    /// Every row's labels, if the input holds them in memory, so that they cost no pass over its values.
    pub fn held_labels(&self) -> Option<&[Texts]> {
        self.source.held_labels()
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
        let findings = self.findings.as_ref().filter(|findings| findings.get().is_none());
        let mut review = findings.map(|_| Review::new(width));
        self.source.scan(carry, &mut |mut block| {
            self.options.check_interrupt()?;
            let cells = block.values.as_slice_mut().unwrap_or_default();
            let gaps = check
                .apply(cells)
                .map_err(|bad| self.source.locate(rows + bad.offset / width, bad.offset % width).error(bad.problem))?;
            rows += block.values.nrows();
            missing += gaps;
            review.iter_mut().for_each(|review| review.push(block.values.view()));
            visit(block)
        })?;
        if rows == 0 {
            return Err(no_rows(&self.outline().path));
        }
        if let Some((findings, review)) = findings.zip(review) {
            findings.get_or_init(|| review.finish(rows));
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

    /// Writes the input again with the values that `fill` puts in its gaps. Nothing else changes: text keeps its bytes,
    /// and Arrow columns keep their types, except that integers with gaps become doubles if those hold them exactly.
    ///
    /// `fill` gets the blocks in order, with their labels. A long table gains a line for each pair that it left out.
    pub fn rewrite(
        &self,
        out: impl Into<Output>,
        mut fill: impl FnMut(&mut Block) -> Result<()>,
    ) -> Result<Description> {
        let out = &out.into();
        // An array holds a long table as its grid.
        let file = self.source.rearranged().filter(|_| !(out.is_array() && self.outline().is_long));
        let Some(file) = file else { return self.rewrite_in_order(out, &mut fill) };
        let Table { values, labels, description } = self.collect()?;
        let mut whole = Block { values, labels };
        fill(&mut whole)?;
        file.write_with(whole.values.view(), out)?;
        Ok(description)
    }

    fn rewrite_in_order(&self, out: &Output, fill: &mut dyn FnMut(&mut Block) -> Result<()>) -> Result<Description> {
        let rewriter = if out.is_array() { None } else { self.source.rewriter(out, &self.options)? };
        if let Some(mut rewriter) = rewriter {
            let description = self.for_each_batch(Carry::Labels, |mut block| {
                let mut fills = block.values.clone();
                fill(&mut block)?;
                Zip::from(&mut fills)
                    .and(&block.values)
                    .for_each(|old, &new| *old = if old.is_nan() { new } else { f64::NAN });
                rewriter.write(fills.view())
            })?;
            return rewriter.finish().map(|()| description);
        }
        let mut columns = self.label_columns()?;
        columns.extend(self.features().names().map(|name| Column::new(name, Content::Real)));
        let mut writer = TableWriter::of_images(out.clone(), columns, self.outline().image_shape)?;
        let description = self.for_each_batch(Carry::Labels, |mut block| {
            let old = block.values.clone();
            fill(&mut block)?;
            Zip::from(&mut block.values).and(&old).for_each(|new, &old| *new = if old.is_nan() { *new } else { old });
            writer.write(&block.labels, block.values.view())
        })?;
        writer.finish().map(|()| description)
    }

    /// Writes the input again with `values` in its gaps.
    pub(super) fn rewrite_with(&self, values: ArrayView2<'_, f64>, out: &Output) -> Result<()> {
        let mut rows = values.rows().into_iter();
        let mut replace = |block: &mut Block| {
            block.values.rows_mut().into_iter().zip(&mut rows).for_each(|(mut old, new)| old.assign(&new));
            Ok(())
        };
        self.rewrite_in_order(out, &mut replace).map(drop)
    }

    pub(super) fn describe(&self, rows: usize, missing: usize) -> Description {
        Description { image_shape: self.image_shape(), ..Description::new(self.outline(), rows, missing) }
    }
}

pub(super) fn no_rows(path: &Path) -> Error {
    Error::file(path, "it has no rows of data, and a fit needs a few rows and at least two columns of numbers")
}
