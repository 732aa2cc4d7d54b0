//! A Parquet file or a folder of them, decoded column by column in parallel.
//!
//! Pages are decoded straight to numbers, with no Arrow arrays in between, and only as each block needs them.

mod column;
mod fields;
mod file;
mod meaning;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ndarray::{Array2, ArrayViewMut2, Axis, s};
use parquet::column::reader::ColumnReader;
use rayon::prelude::*;

use self::column::{Leaf, WrongLength};
use self::fields::Origin;
use self::file::ParquetFile;
use super::frame::{BLOCK_CELLS, Field, Frame, Holds, Schema, Visit};
use super::number::{self, NumberFormat};
use super::options::{Decimal, ReadOptions};
use super::source;
use crate::error::{Error, Place, Result};
use crate::limits::{self, MAX_PIXELS};
use crate::table::{Block, Texts};
use crate::words;

/// With fewer rows in a block, the cost of each call to the decoder shows.
const FEWEST_BLOCK_ROWS: usize = 512;
/// So many numbers fill a cache line.
const FIELDS_PER_TASK: usize = 8;

pub(super) struct ParquetFrame {
    root: PathBuf,
    first: ParquetFile,
    /// Every file, with the number of rows before it.
    files: Vec<(PathBuf, usize)>,
    origins: Vec<Origin>,
    schema: Schema,
    format: NumberFormat,
}

/// One field of one row group, as it is being read.
struct Cursor<'a> {
    field: &'a Field,
    supply: Supply,
    /// Dropped after the group's last row, so that a very wide table does not hold a decoder per column.
    reader: Option<Box<ColumnReader>>,
}

#[derive(Clone)]
enum Supply {
    Stored(Leaf),
    Constant(String),
    Range { start: i64, step: i64 },
}

/// The rows of one block.
struct Span<'a> {
    file: &'a ParquetFile,
    group: usize,
    /// Counted in the file.
    first_row: usize,
    rows: usize,
    ends_group: bool,
}

impl ParquetFrame {
    /// `paths` is not empty.
    pub(super) fn open(root: &Path, paths: Vec<PathBuf>, options: &ReadOptions) -> Result<Self> {
        let count_rows = |file: &ParquetFile| file.group_rows.iter().sum::<usize>();
        let first = ParquetFile::open(&paths[0])?;
        let others: Vec<_> =
            paths[1..].par_iter().map(|path| ParquetFile::open(path).map(|file| count_rows(&file))).collect();
        let (mut files, mut rows) = (Vec::new(), 0);
        for (path, count) in paths.into_iter().zip([Ok(count_rows(&first))].into_iter().chain(others)) {
            files.push((path, rows));
            rows += count?;
        }
        // An empty part, as Spark leaves, cannot show the length of a list.
        let first = match files.iter().rposition(|&(_, rows_before)| rows_before == 0) {
            Some(position @ 1..) => ParquetFile::open(&files[position].0)?,
            _ => first,
        };
        let (fields, origins): (Vec<Field>, _) = fields::of(root, &first)?.into_iter().unzip();
        limits::check_columns(root, fields.iter().map(width).sum())?;
        let format = match root == first.path {
            true => "a Parquet file".to_owned(),
            false => format!("a folder of {}", words::count(files.len(), "Parquet file")),
        };
        let schema =
            Schema { format, fields, has_header: true, decimal: Decimal::Point, rows: Some(rows), notes: Vec::new() };
        Ok(Self {
            root: root.to_owned(),
            first,
            files,
            origins,
            schema,
            format: NumberFormat::new(options, Decimal::Point),
        })
    }

    /// Where each field's cells are in this file, whose columns may be in another order.
    fn supplies(&self, file: &ParquetFile) -> Result<Vec<Option<Supply>>> {
        let mut columns: HashMap<_, _> = fields::columns(file).into_iter().collect();
        let keys: HashMap<_, _> = fields::partition_keys(&self.root, &file.path).into_iter().collect();
        let differs =
            |problem: String| Error::file(&file.path, format!("{problem}, unlike {}", self.first.path.display()));
        let mut supply = |(field, origin): (&Field, &Origin)| match origin {
            &Origin::Range { start, step } => Ok(Some(Supply::Range { start, step })),
            Origin::Partition(key) => Ok(Some(Supply::Constant(keys.get(key).cloned().unwrap_or_default()))),
            Origin::Stored(name) => match columns.remove(name) {
                None => Err(differs(format!("it has no column {name:?}"))),
                Some(_) if field.holds == Holds::Nothing => Ok(None),
                Some(Some(leaf)) if leaf.is_list() == matches!(field.holds, Holds::Lists(_)) => {
                    Ok(Some(Supply::Stored(leaf)))
                }
                Some(_) => Err(differs(format!("its column {name:?} has another type"))),
            },
        };
        let supplies = self.schema.fields.iter().zip(&self.origins).map(&mut supply).collect::<Result<_>>()?;
        columns.into_keys().min().map_or(Ok(supplies), |extra| Err(differs(format!("it has a column {extra:?}"))))
    }

    fn scan_file(&self, file: &ParquetFile, values: &[usize], labels: &[usize], visit: Visit<'_>) -> Result<()> {
        let supplies = self.supplies(file)?;
        let cursor = |&field: &usize| {
            let (field, supply) = (&self.schema.fields[field], supplies[field].clone());
            let supply =
                supply.ok_or_else(|| Error::file(&file.path, format!("column {:?} cannot be read", field.name)))?;
            Ok(Cursor { field, supply, reader: None })
        };
        let mut cursors = values.iter().chain(labels).map(cursor).collect::<Result<Vec<_>>>()?;
        let (value_cursors, label_cursors) = cursors.split_at_mut(values.len());
        let total_width = value_cursors.iter().map(|cursor| width(cursor.field)).sum::<usize>();
        let fields_per_task = if values.len() < 2 * FIELDS_PER_TASK { 1 } else { FIELDS_PER_TASK };
        let cells_per_row = (total_width + labels.len()).max(1);
        let step = (BLOCK_CELLS / cells_per_row).max(FEWEST_BLOCK_ROWS).min(MAX_PIXELS / cells_per_row);

        let mut first_row = 0;
        for (group, &group_rows) in file.group_rows.iter().enumerate() {
            for done in (0..group_rows).step_by(step) {
                let rows = step.min(group_rows - done);
                let span = Span { file, group, first_row, rows, ends_group: done + rows == group_rows };
                let mut values = Array2::zeros((rows, total_width));
                let (mut tasks, mut rest) = (Vec::new(), values.view_mut());
                for cursors in value_cursors.chunks_mut(fields_per_task) {
                    let own;
                    (own, rest) = rest.split_at(Axis(1), cursors.iter().map(|cursor| width(cursor.field)).sum());
                    tasks.push((cursors, own));
                }
                let (failure, labels): (_, Vec<_>) = rayon::join(
                    || {
                        tasks
                            .into_par_iter()
                            .find_map_first(|(cursors, cells)| fill(cursors, cells, &span, &self.format).err())
                    },
                    || label_cursors.par_iter_mut().map(|cursor| cursor.texts(&span)).collect(),
                );
                let labels = failure.map_or_else(|| labels.into_iter().collect(), Err)?;
                visit(Block { values, labels })?;
                first_row += rows;
            }
        }
        Ok(())
    }
}

impl Frame for ParquetFrame {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn scan(&self, values: &[usize], labels: &[usize], visit: Visit<'_>) -> Result<()> {
        self.files.iter().try_for_each(|(path, _)| match *path == self.first.path {
            true => self.scan_file(&self.first, values, labels, visit),
            false => self.scan_file(&ParquetFile::open(path)?, values, labels, visit),
        })
    }

    fn locate(&self, row: usize) -> Place {
        let (path, rows_before) = &self.files[self.files.partition_point(|&(_, rows_before)| rows_before <= row) - 1];
        place(path, row - rows_before)
    }
}

impl Cursor<'_> {
    fn read(&mut self, leaf: Leaf, span: &Span<'_>) -> Result<column::Rows> {
        file::decode(&span.file.path, || {
            let mut reader = match self.reader.take() {
                Some(reader) => reader,
                None => Box::new(span.file.column(span.group, leaf.position)?),
            };
            let rows = leaf.read(&mut reader, span.rows)?;
            self.reader = (!span.ends_group).then_some(reader);
            Ok(rows)
        })
    }

    fn numbers(&mut self, span: &Span<'_>, format: &NumberFormat) -> Result<Vec<f64>> {
        let (field, width) = (self.field, width(self.field));
        let at = |row: usize| place(&span.file.path, span.first_row + row).in_column(&field.name);
        let numbers = match self.supply {
            Supply::Stored(leaf) if leaf.meaning.is_numeric() => {
                self.read(leaf, span)?.into_numbers(width).map_err(|WrongLength { row, length }| {
                    at(row)
                        .error(format!("the list has {}, but the others have {width}", words::count(length, "element")))
                })?
            }
            _ => (self.texts(span)?.iter().enumerate())
                .map(|(row, cell)| {
                    format.parse(cell.as_bytes()).ok_or_else(|| at(row).error(number::not_a_number(cell)))
                })
                .collect::<Result<_>>()?,
        };
        if numbers.len() == span.rows * width { Ok(numbers) } else { Err(at(0).error("the column is damaged")) }
    }

    fn texts(&mut self, span: &Span<'_>) -> Result<Texts> {
        let rows = span.first_row as i64..(span.first_row + span.rows) as i64;
        Ok(match self.supply {
            Supply::Stored(leaf) => self.read(leaf, span)?.into_texts(span.rows),
            Supply::Constant(ref value) => rows.map(|_| value).collect(),
            Supply::Range { start, step } => {
                rows.map(|row| start.wrapping_add(step.wrapping_mul(row)).to_string()).collect()
            }
        })
    }
}

fn width(field: &Field) -> usize {
    if let Holds::Lists(length) = field.holds { length } else { 1 }
}

fn place(path: &Path, row: usize) -> Place {
    Place::new(path, format!("row {}", row + 1))
}

/// Decodes some neighbouring fields, and lays them side by side in `cells` while they are still in cache.
fn fill(
    cursors: &mut [Cursor<'_>],
    mut cells: ArrayViewMut2<'_, f64>,
    span: &Span<'_>,
    format: &NumberFormat,
) -> Result<()> {
    let columns = cursors.iter_mut().map(|cursor| cursor.numbers(span, format)).collect::<Result<Vec<_>>>()?;
    if let Ok(full_line) = <&[_; FIELDS_PER_TASK]>::try_from(&columns[..])
        && cells.ncols() == FIELDS_PER_TASK
    {
        // A fixed width lets the compiler write each row with a few vector stores.
        let columns = full_line.each_ref().map(|column| &column[..span.rows]);
        for (row, mut line) in (0..span.rows).zip(cells.rows_mut()) {
            line.as_slice_mut().into_iter().for_each(|line| line.copy_from_slice(&columns.map(|column| column[row])));
        }
        return Ok(());
    }
    let mut first = 0;
    for column in columns {
        let column = source::matrix(&span.file.path, span.rows, column.len() / span.rows, column)?;
        cells.slice_mut(s![.., first..first + column.ncols()]).assign(&column);
        first += column.ncols();
    }
    Ok(())
}
