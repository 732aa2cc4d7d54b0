//! A stack with one line per pixel, streamed.
//!
//! A first pass finds the images' size and each image's last line. Later passes hold an image only until that line,
//! so a file that is ordered by image needs memory for one block, and any other order still works.

use std::collections::VecDeque;

use ndarray::ArrayView2;

use super::LongFile;
use super::grid::{Extent, Grid};
use super::keys::Numbering;
use crate::error::{Error, Result};
use crate::limits;
use crate::read::frame::Visit;
use crate::read::number::NumberFormat;
use crate::read::source::{self, Carry, Outline, Rearranged, Source};
use crate::table::{Block, Column, Features};
use crate::write::Output;

/// Marks a pixel that no line has given yet. Checked values are never infinite.
const UNSEEN: f64 = f64::INFINITY;

pub(super) struct LongStack {
    file: LongFile,
    grid: Grid,
    images: Numbering,
    lines: usize,
    last_lines: Vec<usize>,
    outline: Outline,
}

impl LongStack {
    pub(super) fn open(file: LongFile) -> Result<Self> {
        let (mut extent, mut images, mut last_lines) = (Extent::default(), Numbering::default(), Vec::new());
        let mut has_zero = false;
        let lines = file.scan(
            &[file.keys.row, file.keys.column],
            file.keys.image.as_slice(),
            &mut |first_line, values, block| {
                extent.include(&file, first_line, block)?;
                has_zero = has_zero || values.contains(&0.0);
                let mut image = 0;
                for offset in 0..values.len() {
                    let key = match file.keys.image {
                        Some(field) => file.key(block.labels[0].get(offset), first_line + offset, field)?,
                        None => "",
                    };
                    image = images.number(key, image);
                    last_lines.resize(images.keys().len(), 0);
                    last_lines[image] = first_line + offset;
                }
                Ok(())
            },
        )?;
        let grid = extent.grid(&file)?;
        let count = last_lines.len();
        let (absent_value, note) = file.absent_value((count * grid.pixels()).saturating_sub(lines), has_zero)?;
        let mut outline = file.outline("in long form", Features::Pixels(grid.shape), count, file.keys.image);
        // Sparse images may never reach their first row and column, whatever those are called.
        let is_origin_guessed = note.is_some() && grid.origin == 1;
        outline.counts_from_zero = grid.origin == 0;
        outline.absent_value = absent_value;
        outline.notes.extend(note);
        outline.notes.extend(is_origin_guessed.then(|| "Positions count from 1, since none is 0.".to_owned()));
        Ok(Self { file, grid, images, lines, last_lines, outline })
    }

    /// Makes a block of the first `count` open images, the first of which is image `first`.
    fn block(&self, open: &mut VecDeque<Vec<f64>>, first: usize, count: usize, carry: Carry) -> Result<Block> {
        let mut cells = Vec::with_capacity(count * self.grid.pixels());
        for image in open.drain(..count) {
            cells
                .extend(image.into_iter().map(|pixel| if pixel == UNSEEN { self.outline.absent_value } else { pixel }));
        }
        let keys = || (first..first + count).map(|image| self.images.keys().get(image)).collect();
        let labels = (carry != Carry::Nothing && self.file.keys.image.is_some()).then(keys).into_iter().collect();
        Ok(Block { values: source::matrix(&self.file.path, count, self.grid.pixels(), cells)?, labels })
    }
}

impl Source for LongStack {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()> {
        let LongFile { path, keys, .. } = &self.file;
        let (pixels, step) = (self.grid.pixels(), self.outline.rows_per_block());
        let mut open = VecDeque::<Vec<f64>>::new();
        let (mut sent, mut complete, mut image) = (0, 0, 0);
        self.file.scan(&[keys.row, keys.column], keys.image.as_slice(), &mut |first_line, values, block| {
            for (offset, (&value, numbers)) in values.iter().zip(block.values.rows()).enumerate() {
                let line = first_line + offset;
                let key = block.labels.first().map_or("", |keys| keys.get(offset));
                let found = self.images.get_near(key, image).filter(|&image| image >= sent);
                let pixel;
                (image, pixel) =
                    found.zip(self.grid.pixel(numbers[1], numbers[2])).ok_or_else(|| Error::changed(path))?;
                while sent + open.len() <= image {
                    limits::check_cells(path, open.len() + 1, pixels)?;
                    let mut blank = Vec::new();
                    limits::reserve(path, &mut blank, pixels)?;
                    blank.resize(pixels, UNSEEN);
                    open.push_back(blank);
                }
                if std::mem::replace(&mut open[image - sent][pixel], value) != UNSEEN {
                    return Err(self.file.repeated(line, None));
                }
                while complete < sent + open.len() && self.last_lines[complete] <= line {
                    complete += 1;
                    if complete - sent == step || complete == self.last_lines.len() {
                        visit(self.block(&mut open, sent, complete - sent, carry)?)?;
                        sent = complete;
                    }
                }
            }
            Ok(())
        })?;
        if sent == self.last_lines.len() { Ok(()) } else { Err(Error::changed(path)) }
    }

    fn label_columns(&self) -> Result<Vec<Column>> {
        Ok(Vec::from_iter(self.file.keys.image.map(|field| self.file.key_column(field, self.images.keys()))))
    }

    fn rearranged(&self) -> Option<&dyn Rearranged> {
        Some(self)
    }
}

impl Rearranged for LongStack {
    fn write_with(&self, values: ArrayView2<'_, f64>, out: &Output) -> Result<()> {
        let Grid { origin, shape: [_, width] } = self.grid;
        let format = NumberFormat::new(&self.file.options, self.file.frame.schema().decimal);
        self.file.write_with(
            values,
            out,
            self.lines,
            |[row, column, image]| {
                let pixel = self.grid.pixel(format.parse(row.as_bytes())?, format.parse(column.as_bytes())?);
                self.images.get(image).zip(pixel)
            },
            |(image, pixel)| {
                let [row, column] = [pixel / width, pixel % width].map(|position| (position + origin).to_string());
                [row, column, self.images.keys().get(image).to_owned()]
            },
        )
    }
}
