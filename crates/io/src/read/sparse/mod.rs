//! Tables that are mostly zeros, held as their other entries and never as their full grid.

#[cfg(any(feature = "hdf5", feature = "npz"))]
mod arrays;
#[cfg(feature = "hdf5")]
pub(super) mod hdf5;
pub(super) mod market;
mod matrix;
#[cfg(feature = "npz")]
pub(super) mod npz;
pub(super) mod tenx;

use std::path::Path;

pub(super) use self::matrix::Rows;
pub use self::matrix::{SparseCounts, SparseMatrix};
use super::frame::{Field, Holds, Schema, Visit};
use super::input::Input;
use super::options::{Decimal, LongColumns, ReadOptions};
use super::roles;
use super::source::{self, Carry, Outline, Source};
use crate::error::{Error, Place, Result};
use crate::table::{self, Block, Column, Features};
use crate::texts::Texts;
use crate::{limits, words};

pub(super) struct Sparse {
    rows: Rows,
    label_columns: Vec<Column>,
    labels: Vec<Texts>,
    outline: Outline,
}

impl Sparse {
    pub(super) fn new(path: &Path, format: &str, mut matrix: SparseMatrix, options: &ReadOptions) -> Result<Self> {
        if options.long != LongColumns::default() {
            return Err(Error::file(path, "it is a matrix, so the options for a long table do not apply"));
        }
        matrix.check(path)?;
        if options.transpose {
            matrix = matrix.transposed();
        }
        limits::check_columns(path, matrix.shape[1])?;
        let renamed = table::make_unique(matrix.names.iter_mut().flatten());
        let mut notes = std::mem::take(&mut matrix.notes);
        notes.extend((!renamed.is_empty()).then(|| format!("Repeated names became {}.", words::list(renamed))));
        if [&options.columns, &options.exclude, &options.labels].iter().any(|names| !names.is_empty()) {
            choose_columns(path, &mut matrix, options)?;
        }
        let features = matrix.names.take().map_or_else(|| Features::numbered(matrix.shape[1]), Features::Named);
        let (label_columns, labels): (Vec<Column>, _) = std::mem::take(&mut matrix.labels).into_iter().unzip();
        let format = format!("{format}{}", if options.transpose { ", transposed" } else { "" });
        let outline = Outline {
            labels: label_columns.iter().map(|label| label.name.clone()).collect(),
            notes,
            ..Outline::new(path, format, features, Some(matrix.shape[0]))
        };
        Ok(Self { rows: matrix.into_rows(), label_columns, labels, outline })
    }

    /// Reads any table, and keeps the cells that are not zero.
    pub(super) fn collect(input: &Input) -> Result<Self> {
        let outline = input.outline().clone();
        let shape = [outline.rows.unwrap_or(0), outline.features.len()];
        let (mut matrix, mut first) = (SparseMatrix::new(&outline.path, shape, 0)?, 0);
        let mut labels = vec![Texts::default(); outline.labels.len()];
        input.for_each_block(Carry::Labels, |block| {
            block.values.indexed_iter().for_each(|((row, column), &value)| matrix.push(first + row, column, value));
            labels.iter_mut().zip(&block.labels).for_each(|(whole, part)| whole.append(part));
            first += block.values.nrows();
            limits::check_sparse(&outline.path, shape, matrix.rows.len())
        })?;
        Ok(Self { rows: matrix.into_rows(), label_columns: input.label_columns()?, labels, outline })
    }
}

/// Applies the options that name columns, as they would apply to the same table with its labels first.
fn choose_columns(path: &Path, matrix: &mut SparseMatrix, options: &ReadOptions) -> Result<()> {
    let width = matrix.shape[1];
    let names = matrix.names.get_or_insert_with(|| (0..width).map(table::stand_in_name).collect());
    let labels = matrix.labels.iter().map(|(label, _)| Field::new(&label.name, Holds::Text));
    let fields = labels.chain(names.iter().map(|name| Field::new(name, Holds::Numbers))).collect();
    let schema = Schema {
        format: String::new(),
        fields,
        has_header: true,
        decimal: Decimal::Point,
        rows: None,
        notes: Vec::new(),
    };
    let chosen = roles::resolve(path, &schema, "--columns", &options.columns)?;
    let excluded = roles::resolve(path, &schema, "--exclude", &options.exclude)?;
    let first = matrix.labels.len();
    if roles::resolve(path, &schema, "--labels", &options.labels)?.iter().any(|&field| field >= first)
        || chosen.iter().any(|&field| field < first)
    {
        return Err(Error::file(path, "a sparse table's labels and features cannot change places. Use --exclude"));
    }
    let is_kept = |field| !excluded.contains(&field) && (field < first || chosen.is_empty() || chosen.contains(&field));
    matrix.retain_columns(&(first..first + width).map(is_kept).collect::<Vec<_>>());
    let mut labels = 0..;
    matrix.labels.retain(|_| labels.next().is_some_and(is_kept));
    Ok(())
}

impl Source for Sparse {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()> {
        let (total, width, step) = (self.rows.rows(), self.outline.features.len(), self.outline.rows_per_block());
        (0..total).step_by(step).try_for_each(|first| {
            let rows = first..total.min(first + step);
            let mut cells = vec![0.0; rows.len() * width];
            cells.chunks_mut(width).zip(rows.clone()).for_each(|(cells, row)| self.rows.write_row(row, cells));
            let labels = self.labels.iter().filter(|_| carry == Carry::Labels).map(|cells| cells.select(rows.clone()));
            visit(Block {
                labels: labels.collect(),
                values: source::matrix(&self.outline.path, rows.len(), width, cells)?,
            })
        })
    }

    fn label_columns(&self) -> Result<Vec<Column>> {
        Ok(self.label_columns.clone())
    }

    fn locate(&self, row: usize, feature: usize) -> Place {
        Place::new(&self.outline.path, format!("row {}", row + 1)).in_column(&self.outline.features.name(feature))
    }

    fn sparse(&self) -> Option<&Rows> {
        Some(&self.rows)
    }

    fn held_labels(&self) -> Option<&[Texts]> {
        Some(&self.labels)
    }
}
