//! A long table, held as its lines and never as its full grid.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::LongFile;
use super::keys::Numbering;
use crate::error::{Error, Result};
use crate::limits::{self, MAX_LONG_LINES};
use crate::read::frame::Visit;
use crate::read::source::{Carry, Outline, Rearranged, Source};
use crate::table::{Block, Column, Features};
use crate::texts::Texts;
use crate::write::Output;

/// The cells of a long table. Its columns are the input's [features](crate::Input::features).
pub struct Triplets {
    /// Sorted by row, and then by column.
    cells: Vec<Cell>,
    rows: Numbering,
    columns: Numbering,
}

#[derive(Clone, Copy)]
struct Cell {
    row: u32,
    column: u32,
    line: u32,
    value: f64,
}

impl Triplets {
    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows.keys().len(), self.columns.keys().len())
    }

    /// The row, column and value of each observed cell, row by row.
    pub fn observed(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        let observed = self.cells.iter().filter(|cell| !cell.value.is_nan());
        observed.map(|cell| (cell.row as usize, cell.column as usize, cell.value))
    }

    /// The key of each row.
    pub fn row_keys(&self) -> &Texts {
        self.rows.keys()
    }

    fn read(file: &LongFile) -> Result<Self> {
        let fields = [file.keys.row, file.keys.column];
        let check_lines = |lines: usize| match lines {
            0..=MAX_LONG_LINES => Ok(()),
            _ => Err(Error::too_large(
                &file.path,
                format!("it is over the limit of {MAX_LONG_LINES} lines for a long table"),
            )),
        };
        check_lines(file.frame.schema().rows.unwrap_or(0))?;
        let (mut cells, mut rows, mut columns) = (Vec::new(), Numbering::default(), Numbering::default());
        file.scan(&[], &fields, &mut |first_line, values, block| {
            check_lines(first_line + values.len())?;
            limits::reserve(&file.path, &mut cells, values.len())?;
            let (mut row, mut column) = (0, 0);
            for (offset, &value) in values.iter().enumerate() {
                let line = first_line + offset;
                row = rows.number(file.key(block.labels[0].get(offset), line, fields[0])?, row);
                column = columns.number(file.key(block.labels[1].get(offset), line, fields[1])?, column);
                cells.push(Cell { row: row as u32, column: column as u32, line: line as u32, value });
            }
            limits::check_columns(&file.path, columns.keys().len())
        })?;

        let (new_rows, new_columns) = (rows.sort(), columns.sort());
        for cell in &mut cells {
            (cell.row, cell.column) = (new_rows[cell.row as usize], new_columns[cell.column as usize]);
        }
        cells.par_sort_unstable_by_key(|cell| (cell.row, cell.column, cell.line));
        let repeats = cells.windows(2).filter(|pair| (pair[0].row, pair[0].column) == (pair[1].row, pair[1].column));
        match repeats.min_by_key(|pair| pair[1].line) {
            Some(pair) => Err(file.repeated(pair[1].line as usize, Some(pair[0].line as usize))),
            None => Ok(Self { cells, rows, columns }),
        }
    }
}

pub(super) struct LongTable {
    file: LongFile,
    triplets: Triplets,
    outline: Outline,
}

impl LongTable {
    pub(super) fn read(mut file: LongFile) -> Result<Self> {
        if file.options.transpose {
            std::mem::swap(&mut file.keys.row, &mut file.keys.column);
        }
        let triplets = Triplets::read(&file)?;
        let (rows, columns) = triplets.shape();
        let has_zero = triplets.cells.iter().any(|cell| cell.value == 0.0);
        let (absent_value, note) = file.absent_value(rows * columns - triplets.cells.len(), has_zero)?;
        let features = Features::Named(triplets.columns.keys().iter().map(str::to_owned).collect());
        let mut outline = file.outline("in long form", features, rows, Some(file.keys.row));
        outline.notes.extend(note);
        outline.absent_value = absent_value;
        Ok(Self { file, triplets, outline })
    }
}

impl Source for LongTable {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()> {
        let (total, width) = self.triplets.shape();
        let step = self.outline.rows_per_block();
        let mut cells = self.triplets.cells.iter().peekable();
        (0..total).step_by(step).try_for_each(|first| {
            let end = total.min(first + step);
            let mut values = Array2::from_elem((end - first, width), self.outline.absent_value);
            while let Some(cell) = cells.next_if(|cell| (cell.row as usize) < end) {
                values[[cell.row as usize - first, cell.column as usize]] = cell.value;
            }
            let keys = || (first..end).map(|row| self.triplets.row_keys().get(row)).collect();
            visit(Block { values, labels: (carry != Carry::Nothing).then(keys).into_iter().collect() })
        })
    }

    fn label_columns(&self) -> Result<Vec<Column>> {
        Ok(vec![self.file.key_column(self.file.keys.row, self.triplets.row_keys())])
    }

    fn triplets(&self) -> Option<&Triplets> {
        self.outline.absent_value.is_nan().then_some(&self.triplets)
    }

    fn rearranged(&self) -> Option<&dyn Rearranged> {
        Some(self)
    }
}

impl Rearranged for LongTable {
    fn write_with(&self, values: ArrayView2<'_, f64>, out: &Output) -> Result<()> {
        let Triplets { rows, columns, .. } = &self.triplets;
        self.file.write_with(
            values,
            out,
            self.triplets.cells.len(),
            |[row, column, _]| rows.get(row).zip(columns.get(column)),
            |(row, column)| [rows.keys().get(row), columns.keys().get(column), ""].map(str::to_owned),
        )
    }
}
