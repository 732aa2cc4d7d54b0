//! Tables with one line per cell: a long table, a long stack, or a stack that a database has reduced.

mod grid;
mod keys;
mod reduced;
mod stack;
mod table;

use std::path::Path;

use ndarray::{Array2, ArrayView2};

pub(super) use keys::Keys;
pub use reduced::ReducedStack;
pub use table::Triplets;

use super::check::CellCheck;
use super::frame::{self, BLOCK_CELLS, Frame};
use super::input;
use super::options::{Absent, ReadOptions, Values};
use super::source::{Outline, Source};
use crate::error::{Error, Result};
use crate::table::{Block, Column, Content, Features, LabelType, Texts};
use crate::words;
use crate::write::TableWriter;

pub(super) fn open(
    path: &Path,
    mut frame: Box<dyn Frame>,
    keys: Keys,
    options: &ReadOptions,
) -> Result<Box<dyn Source>> {
    frame.skip_empty_rows();
    let file = LongFile { path: path.to_owned(), frame, keys, options: options.clone() };
    Ok(if keys.count.is_some() {
        Box::new(reduced::Reduced::read(&file)?)
    } else if keys.image.is_some() || options.shape.is_some() {
        Box::new(stack::LongStack::open(file)?)
    } else {
        Box::new(table::LongTable::read(file)?)
    })
}

/// What the long forms share.
struct LongFile {
    path: std::path::PathBuf,
    frame: Box<dyn Frame>,
    keys: Keys,
    options: ReadOptions,
}

/// Takes a block of lines, with their checked values and the number of the first line, from 0.
type VisitLines<'a> = &'a mut dyn FnMut(usize, &[f64], &Block) -> Result<()>;

impl LongFile {
    fn name(&self, field: usize) -> &str {
        &self.frame.schema().fields[field].name
    }

    fn error(&self, line: usize, field: usize, problem: impl std::fmt::Display) -> Error {
        self.frame.locate(line).in_column(self.name(field)).error(problem)
    }

    /// One pass, in which a block's first numeric column is the value and `numbers` follow. Returns the number of lines.
    fn scan(&self, numbers: &[usize], labels: &[usize], visit: VisitLines<'_>) -> Result<usize> {
        let check = CellCheck::new(&self.options);
        let mut lines = 0;
        self.frame.scan(&[&[self.keys.value], numbers].concat(), labels, &mut |block| {
            self.options.check_interrupt()?;
            let mut values = block.values.column(0).to_vec();
            check.apply(&mut values).map_err(|bad| self.error(lines + bad.offset, self.keys.value, bad.problem))?;
            visit(lines, &values, &block)?;
            lines += values.len();
            Ok(())
        })?;
        if lines == 0 { Err(input::no_rows(&self.path)) } else { Ok(lines) }
    }

    /// A cell of a key column, which may not be empty.
    fn key<'a>(&self, cell: &'a str, line: usize, field: usize) -> Result<&'a str> {
        if cell.is_empty() { Err(self.error(line, field, "the key is empty")) } else { Ok(cell) }
    }

    /// A key column as a label, given all its values.
    fn key_column(&self, field: usize, keys: &Texts) -> Column {
        let field = &self.frame.schema().fields[field];
        Column::new(&field.name, Content::Label(field.label_type.unwrap_or_else(|| LabelType::of(keys.iter()))))
    }

    fn repeated(&self, line: usize, earlier: Option<usize>) -> Error {
        let earlier = earlier.map_or("an earlier line".to_owned(), |earlier| self.frame.locate(earlier).position);
        self.frame
            .locate(line)
            .error(format!("it repeats the keys of {earlier}. Keep one line per cell, or sum them first"))
    }

    /// The value of an absent pair, and a note if there are any.
    fn absent_value(&self, absent_pairs: usize, has_zero: bool) -> Result<(f64, Option<String>)> {
        let pairs = words::count(absent_pairs, "absent pair");
        let absent = match self.options.absent {
            Some(absent) => absent,
            None if self.options.values == Values::Counts && absent_pairs > 0 && !has_zero => {
                let advice =
                    "Give --absent zero if they were counted as zero, or --absent missing if they were not observed";
                return Err(Error::file(&self.path, format!("it has {pairs} and no explicit zero. {advice}")));
            }
            None => Absent::Missing,
        };
        let (value, word) = if absent == Absent::Zero { (0.0, "zero") } else { (f64::NAN, "missing") };
        Ok((value, (absent_pairs > 0).then(|| format!("Took {pairs} as {word}. --absent overrides this."))))
    }

    fn outline(&self, form: &str, features: Features, rows: usize, label: Option<usize>) -> Outline {
        let schema = self.frame.schema();
        let mut outline = Outline::new(&self.path, format!("{} {form}", schema.format), features, Some(rows));
        outline.labels.extend(label.map(|field| self.name(field).to_owned()));
        outline.uncopied.extend(schema.fields.iter().filter(|field| !field.is_plain()).map(|field| field.name.clone()));
        outline.notes.clone_from(&schema.notes);
        let unused: Vec<_> = (0..schema.fields.len()).filter(|&field| !self.keys.contains(field)).collect();
        if !unused.is_empty() {
            outline.notes.push(format!("Not used: {}.", words::list(unused.into_iter().map(|field| self.name(field)))));
        }
        outline
    }

    /// Writes every line again with its cell of `values`, and then a line for each cell that had none.
    ///
    /// `cell_of` finds a line's cell from its row, column and image keys, and `keys_of` does the reverse.
    fn write_with(
        &self,
        values: ArrayView2<'_, f64>,
        out: &Path,
        cell_of: impl Fn([&str; 3]) -> Option<(usize, usize)>,
        keys_of: impl Fn((usize, usize)) -> [String; 3],
    ) -> Result<()> {
        let schema = self.frame.schema();
        let is_carried = |field: usize| field != self.keys.value && schema.fields[field].is_plain();
        let carried: Vec<_> = (0..schema.fields.len()).filter(|&field| is_carried(field)).collect();
        let key_slots = [Some(self.keys.row), Some(self.keys.column), self.keys.image]
            .map(|key| carried.iter().position(|&field| Some(field) == key));
        let mut columns = frame::label_columns(self.frame.as_ref(), &carried)?;
        let value_slot = carried.partition_point(|&field| field < self.keys.value);
        columns.insert(value_slot, Column::new(self.name(self.keys.value), Content::Real));
        let mut writer = TableWriter::with_header(out, columns, schema.has_header)?;
        let mut write = |labels: &[Texts], cells: &[(usize, usize)]| {
            self.options.check_interrupt()?;
            writer.write(labels, Array2::from_shape_fn((cells.len(), 1), |(line, _)| values[cells[line]]).view())
        };

        let mut is_written = Array2::from_elem(values.dim(), false);
        self.scan(&[], &carried, &mut |_, lines, block| {
            let keys = |line| key_slots.map(|slot| slot.map_or("", |slot| block.labels[slot].get(line)));
            let cell = |line| cell_of(keys(line)).filter(|&cell| values.get(cell).is_some());
            let cells: Option<Vec<_>> = (0..lines.len()).map(cell).collect();
            let cells = cells.ok_or_else(|| Error::changed(&self.path))?;
            cells.iter().for_each(|&cell| is_written[cell] = true);
            write(&block.labels, &cells)
        })?;
        if self.options.absent != Some(Absent::Zero) {
            let mut absent =
                is_written.indexed_iter().filter(|&(_, &written)| !written).map(|(cell, _)| cell).peekable();
            while absent.peek().is_some() {
                let cells: Vec<_> = absent.by_ref().take(BLOCK_CELLS).collect();
                // The other columns stay short, and a label past the end is empty.
                let mut labels = vec![Texts::default(); carried.len()];
                for &cell in &cells {
                    for (slot, key) in key_slots.iter().zip(keys_of(cell)) {
                        slot.inspect(|&slot| labels[slot].push(&key));
                    }
                }
                write(&labels, &cells)?;
            }
        }
        writer.finish()
    }
}
