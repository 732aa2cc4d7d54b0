//! A sparse table's entries, in any order and then row by row.

use std::path::Path;

use arrow_array::RecordBatch;

use crate::error::{Error, Place, Result};
use crate::limits;
use crate::read::check::CellCheck;
use crate::table::{self, Column, Content, LabelType};
use crate::texts::Texts;

/// A table whose absent entries are zeros. Entries may be in any order, and repeated ones add up.
pub struct SparseMatrix {
    pub(super) shape: [usize; 2],
    pub(super) rows: Vec<u32>,
    pub(super) columns: Vec<u32>,
    pub(super) values: Stored,
    pub(super) names: Option<Vec<String>>,
    pub(super) labels: Vec<(Column, Texts)>,
    pub(super) notes: Vec<String>,
}

/// Counts and most other values are exact in 32 bits, which saves a third of the memory.
pub(super) enum Stored {
    Narrow(Vec<f32>),
    Wide(Vec<f64>),
}

impl Stored {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Narrow(values) => values.len(),
            Self::Wide(values) => values.len(),
        }
    }

    pub(super) fn get(&self, entry: usize) -> f64 {
        match self {
            Self::Narrow(values) => values[entry].into(),
            Self::Wide(values) => values[entry],
        }
    }

    /// Changes an entry, or adds the next one.
    pub(super) fn set(&mut self, entry: usize, value: f64) {
        fn put<T>(values: &mut Vec<T>, entry: usize, value: T) {
            if entry < values.len() { values[entry] = value } else { values.push(value) }
        }
        match self {
            Self::Narrow(values) if f64::from(value as f32) == value || value.is_nan() => {
                put(values, entry, value as f32)
            }
            Self::Narrow(values) => {
                *self = Self::Wide(values.iter().copied().map(f64::from).collect());
                self.set(entry, value);
            }
            Self::Wide(values) => put(values, entry, value),
        }
    }
}

impl SparseMatrix {
    /// From compressed rows, as scipy's CSR has them: row `r` has the entries `row_starts[r]..row_starts[r + 1]`.
    pub fn from_rows(
        columns: usize,
        row_starts: &[usize],
        column_indices: Vec<u32>,
        values: impl IntoIterator<Item = f64>,
    ) -> Result<Self> {
        let path = Path::new("the sparse matrix");
        let mut matrix = Self::new(path, [row_starts.len().saturating_sub(1), columns], column_indices.len())?;
        matrix.rows = expand(path, row_starts, matrix.shape[0], column_indices.len())?;
        matrix.columns = column_indices;
        values.into_iter().enumerate().for_each(|(entry, value)| matrix.values.set(entry, value));
        Ok(matrix)
    }

    /// With a name for each column.
    pub fn named(self, names: Vec<String>) -> Self {
        Self { names: Some(names), ..self }
    }

    /// With labels: a batch that has a row for each of its rows.
    pub fn labelled(mut self, labels: &RecordBatch) -> Result<Self> {
        self.labels.extend(table::labels_of(labels)?);
        Ok(self)
    }

    /// An empty matrix with room for so many entries, if that is within the limits.
    pub(super) fn new(path: &Path, shape: [usize; 2], entries: usize) -> Result<Self> {
        limits::check_sparse(path, shape, entries)?;
        let (mut rows, mut columns, mut values) = (Vec::new(), Vec::new(), Vec::new());
        limits::reserve(path, &mut rows, entries)?;
        limits::reserve(path, &mut columns, entries)?;
        limits::reserve(path, &mut values, entries)?;
        Ok(Self {
            shape,
            rows,
            columns,
            values: Stored::Narrow(values),
            names: None,
            labels: Vec::new(),
            notes: Vec::new(),
        })
    }

    pub(super) fn push(&mut self, row: usize, column: usize, value: f64) {
        if value != 0.0 {
            self.values.set(self.rows.len(), value);
            self.rows.push(row as u32);
            self.columns.push(column as u32);
        }
    }

    /// Fails unless the parts agree with each other and with the shape.
    pub(super) fn check(&self, path: &Path) -> Result<()> {
        let [rows, columns] = self.shape;
        let is_within =
            |indices: &[u32], count: usize| indices.iter().max().is_none_or(|&most| (most as usize) < count);
        let problem = if [self.rows.len(), self.columns.len()] != [self.values.len(); 2] {
            "its numbers of values and of indices differ".to_owned()
        } else if !is_within(&self.rows, rows) || !is_within(&self.columns, columns) {
            format!("an entry lies outside its shape, {rows} x {columns}")
        } else if let Some(names) = self.names.as_ref().filter(|names| names.len() != columns) {
            format!("it has {columns} features, but {} names for them", names.len())
        } else if let Some((label, cells)) = self.labels.iter().find(|(_, cells)| cells.len() != rows) {
            format!("it has {rows} rows, but the label {:?} has {}", label.name, cells.len())
        } else {
            return Ok(());
        };
        Err(Error::file(path, problem))
    }

    /// The first label becomes the names, and the names become the label.
    pub(super) fn transposed(self) -> Self {
        let names = self.labels.first().map(|(_, cells)| cells.iter().map(str::to_owned).collect());
        let label = |names| (Column::new("name", Content::Label(LabelType::Text)), Texts::from_iter(names));
        let (shape, labels) = ([self.shape[1], self.shape[0]], Vec::from_iter(self.names.map(label)));
        Self { shape, rows: self.columns, columns: self.rows, names, labels, ..self }
    }

    /// Leaves out the columns that are not kept.
    pub(super) fn retain_columns(&mut self, is_kept: &[bool]) {
        let places: Vec<u32> =
            is_kept.iter().scan(0, |kept, &own| Some(std::mem::replace(kept, *kept + u32::from(own)))).collect();
        let mut kept = 0;
        for entry in 0..self.rows.len() {
            let column = self.columns[entry] as usize;
            if is_kept[column] {
                (self.rows[kept], self.columns[kept]) = (self.rows[entry], places[column]);
                self.values.set(kept, self.values.get(entry));
                kept += 1;
            }
        }
        self.rows.truncate(kept);
        self.columns.truncate(kept);
        match &mut self.values {
            Stored::Narrow(values) => values.truncate(kept),
            Stored::Wide(values) => values.truncate(kept),
        }
        self.shape[1] = is_kept.iter().filter(|&&own| own).count();
        let mut is_kept = is_kept.iter();
        self.names.iter_mut().for_each(|names| names.retain(|_| is_kept.next() == Some(&true)));
    }

    /// A stable counting sort on one axis, which moves one array at a time to spare memory.
    fn sort(&mut self, axis: usize) {
        fn scatter<T: Copy + Default>(items: &mut Vec<T>, places: &[u32]) {
            let mut moved = vec![T::default(); places.len()];
            items.iter().zip(places).for_each(|(&item, &place)| moved[place as usize] = item);
            *items = moved;
        }
        let keys = [&self.rows, &self.columns][axis];
        if keys.is_sorted() {
            return;
        }
        let mut next = vec![0_u32; self.shape[axis] + 1];
        keys.iter().for_each(|&key| next[key as usize + 1] += 1);
        (1..next.len()).for_each(|key| next[key] += next[key - 1]);
        let place = |&key: &u32| {
            next[key as usize] += 1;
            next[key as usize] - 1
        };
        let places: Vec<_> = keys.iter().map(place).collect();
        scatter(&mut self.rows, &places);
        scatter(&mut self.columns, &places);
        match &mut self.values {
            Stored::Narrow(values) => scatter(values, &places),
            Stored::Wide(values) => scatter(values, &places),
        }
    }

    pub(super) fn into_rows(mut self) -> Rows {
        if !self.rows.iter().zip(&self.columns).is_sorted() {
            self.sort(1);
            self.sort(0);
        }
        let Self { rows, mut columns, mut values, shape, .. } = self;
        let (mut starts, mut kept) = (Vec::with_capacity(shape[0] + 1), 0);
        for (entry, &row) in rows.iter().enumerate() {
            starts.resize(row as usize + 1, kept);
            let value = values.get(entry);
            if kept > starts[row as usize] && columns[kept - 1] == columns[entry] {
                values.set(kept - 1, values.get(kept - 1) + value);
            } else if value != 0.0 {
                columns[kept] = columns[entry];
                values.set(kept, value);
                kept += 1;
            }
        }
        starts.resize(shape[0] + 1, kept);
        columns.truncate(kept);
        Rows { width: shape[1], starts, columns, values }
    }
}

/// The line of each entry, from where each line's entries start.
pub(super) fn expand(path: &Path, starts: &[usize], lines: usize, entries: usize) -> Result<Vec<u32>> {
    if starts.len() != lines + 1 || starts[0] != 0 || starts[lines] != entries || !starts.is_sorted() {
        return Err(Error::file(path, "its index pointers do not fit its shape and its entries"));
    }
    let mut expanded = Vec::with_capacity(entries);
    starts[1..].iter().zip(0..).for_each(|(&end, line)| expanded.resize(end, line));
    Ok(expanded)
}

/// Compressed rows, each in the order of its columns.
pub(crate) struct Rows {
    width: usize,
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Stored,
}

/// Counts as compressed rows: row `r` has the entries `row_starts[r]..row_starts[r + 1]`, in the order of its columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SparseCounts {
    /// One more than there are rows.
    pub row_starts: Vec<usize>,
    /// Each entry's column.
    pub column_indices: Vec<u32>,
    /// Each entry's count.
    pub counts: Vec<u32>,
}

impl Rows {
    pub(crate) fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn write_row(&self, row: usize, cells: &mut [f64]) {
        debug_assert_eq!(cells.len(), self.width);
        (self.starts[row]..self.starts[row + 1])
            .for_each(|entry| cells[self.columns[entry] as usize] = self.values.get(entry));
    }

    /// `None` if there are gaps, or counts past 32 bits.
    pub(crate) fn counts(
        &self,
        check: &CellCheck,
        locate: impl Fn(usize, usize) -> Place,
    ) -> Result<Option<SparseCounts>> {
        const STEP: usize = 1 << 18;
        let mut counts = Vec::with_capacity(self.columns.len());
        for first in (0..self.columns.len()).step_by(STEP) {
            let mut values: Vec<_> =
                (first..self.columns.len().min(first + STEP)).map(|entry| self.values.get(entry)).collect();
            let gaps = check.apply(&mut values).map_err(|bad| {
                let entry = first + bad.offset;
                locate(self.starts.partition_point(|&start| start <= entry) - 1, self.columns[entry] as usize)
                    .error(bad.problem)
            })?;
            if gaps > 0 || values.iter().any(|&value| value > f64::from(u32::MAX)) {
                return Ok(None);
            }
            counts.extend(values.into_iter().map(|value| value as u32));
        }
        let counts = || SparseCounts { row_starts: self.starts.clone(), column_indices: self.columns.clone(), counts };
        Ok((!check.is_missing(0.0)).then(counts))
    }
}
