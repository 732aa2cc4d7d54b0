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
use super::frame::{BLOCK_CELLS, Frame};
use super::input;
use super::options::{Absent, ReadOptions, Values};
use super::rewrite::Plan;
use super::source::{Outline, Source};
use crate::error::{Error, Result};
use crate::table::{Block, Column, Content, Features, LabelType};
use crate::texts::Texts;
use crate::words;
use crate::write::Output;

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
        let label_type = field.label_type.unwrap_or_else(|| LabelType::of(keys.iter()));
        // Keys are kept as text, from which a few types cannot be read back.
        let stored = field.stored.clone().filter(|stored| keys.to_array(stored.data_type(), keys.len()).is_ok());
        Column { stored, ..Column::new(&field.name, Content::Label(label_type)) }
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
        outline.is_long = true;
        outline.notes.clone_from(&schema.notes);
        let unused: Vec<_> = (0..schema.fields.len()).filter(|&field| !self.keys.contains(field)).collect();
        if !unused.is_empty() {
            outline.notes.push(format!("Not used: {}.", words::list(unused.into_iter().map(|field| self.name(field)))));
        }
        outline
    }

    /// Writes all the `lines` again with their gaps filled from `values`, and then a line for each cell that had none.
    ///
    /// `cell_of` finds a line's cell from its row, column and image keys, and `keys_of` does the reverse.
    fn write_with(
        &self,
        values: ArrayView2<'_, f64>,
        out: &Output,
        lines: usize,
        cell_of: impl Fn([&str; 3]) -> Option<(usize, usize)>,
        keys_of: impl Fn((usize, usize)) -> [String; 3],
    ) -> Result<()> {
        let keys: Vec<_> = [self.keys.row, self.keys.column].into_iter().chain(self.keys.image).collect();
        let adds_lines = self.options.absent != Some(Absent::Zero) && lines < values.len();
        let plan = Plan { out, options: &self.options, fields: vec![self.keys.value], adds_lines };
        let mut rewriter = self.frame.rewriter(plan)?;

        let mut is_written = Array2::from_elem(values.dim(), false);
        self.scan(&[], &keys, &mut |_, own, block| {
            let mut fills = Array2::from_elem((own.len(), 1), f64::NAN);
            for (line, fill) in fills.iter_mut().enumerate() {
                let cell = cell_of([0, 1, 2].map(|key| block.labels.get(key).map_or("", |cells| cells.get(line))));
                let cell = cell.filter(|&cell| values.get(cell).is_some()).ok_or_else(|| Error::changed(&self.path))?;
                is_written[cell] = true;
                if own[line].is_nan() {
                    *fill = values[cell];
                }
            }
            rewriter.write(fills.view())
        })?;
        let mut absent = is_written.indexed_iter().filter(|&(_, &written)| !written).map(|(cell, _)| cell).peekable();
        while adds_lines && absent.peek().is_some() {
            self.options.check_interrupt()?;
            let cells: Vec<_> = absent.by_ref().take(BLOCK_CELLS).collect();
            let mut labels: Vec<_> = keys.iter().map(|&key| (key, Texts::default())).collect();
            for &cell in &cells {
                labels.iter_mut().zip(keys_of(cell)).for_each(|((_, texts), key)| texts.push(&key));
            }
            rewriter
                .add_lines(&labels, Array2::from_shape_fn((cells.len(), 1), |(line, _)| values[cells[line]]).view())?;
        }
        rewriter.finish()
    }
}
