//! Rows with gaps, stored as the cells that they have.

use ndarray::Array2;

use crate::linalg::Rows;

/// Whether a matrix product over all of a table's cells is quicker than a loop over those that are present.
pub(crate) fn is_dense(present: usize, cells: usize) -> bool {
    5 * present >= cells
}

/// Lists of indices, laid end to end.
#[derive(Debug, Clone)]
pub(crate) struct Lists {
    starts: Vec<usize>,
    items: Vec<u32>,
}

impl Lists {
    pub(crate) fn new() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }

    pub(crate) fn push(&mut self, list: impl Iterator<Item = u32>) {
        self.items.extend(list);
        self.starts.push(self.items.len());
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub(crate) fn get(&self, list: usize) -> &[u32] {
        &self.items[self.starts[list]..self.starts[list + 1]]
    }

    /// For each index under `indices`, the lists that hold it.
    pub(crate) fn transposed(&self, indices: usize) -> Self {
        let mut starts = vec![0; indices + 1];
        self.items.iter().for_each(|&item| starts[item as usize + 1] += 1);
        (0..indices).for_each(|index| starts[index + 1] += starts[index]);
        let (mut next, mut items) = (starts.clone(), vec![0; self.items.len()]);
        for list in 0..self.len() {
            for &item in self.get(list) {
                items[next[item as usize]] = list as u32;
                next[item as usize] += 1;
            }
        }
        Self { starts, items }
    }

    /// The indices under `indices` that a sorted list lacks.
    pub(crate) fn absent(&self, list: usize, indices: usize) -> impl Iterator<Item = u32> {
        let mut present = self.get(list).iter().peekable();
        (0..indices as u32).filter(move |index| present.next_if_eq(&index).is_none())
    }

    /// Each list or its complement, whichever is shorter.
    pub(crate) fn shorter(&self, indices: usize) -> Shorter {
        let complements: Vec<bool> = (0..self.len()).map(|list| 2 * self.get(list).len() > indices).collect();
        let mut lists = Self::new();
        for (list, &complement) in complements.iter().enumerate() {
            if complement { lists.push(self.absent(list, indices)) } else { lists.push(self.get(list).iter().copied()) }
        }
        Shorter { lists, complements }
    }
}

/// For each line, the cells that it has or, if those are fewer, the ones that it lacks.
#[derive(Debug, Clone)]
pub(crate) struct Shorter {
    pub(crate) lists: Lists,
    pub(crate) complements: Vec<bool>,
}

#[derive(Debug, Clone)]
pub(crate) struct SparseRows {
    pub(crate) width: usize,
    pub(crate) columns: Lists,
    pub(crate) values: Vec<f64>,
}

impl SparseRows {
    pub(crate) fn new(width: usize) -> Self {
        Self { width, columns: Lists::new(), values: Vec::new() }
    }

    /// Adds a row from its cells, in column order.
    pub(crate) fn push(&mut self, cells: impl Iterator<Item = (usize, f64)>) {
        self.columns.push(cells.map(|(column, value)| {
            self.values.push(value);
            column as u32
        }));
    }

    /// Adds a row that has NaN in its gaps.
    pub(crate) fn push_dense(&mut self, row: impl Iterator<Item = f64>) {
        self.push(row.enumerate().filter(|(_, value)| !value.is_nan()));
    }

    pub(crate) fn len(&self) -> usize {
        self.columns.len()
    }

    pub(crate) fn len_of_cells(&self) -> usize {
        self.values.len()
    }

    /// The column and the value of each of a row's cells.
    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let values = &self.values[self.columns.starts[row]..self.columns.starts[row + 1]];
        self.columns.get(row).iter().zip(values).map(|(&column, &value)| (column as usize, value))
    }

    pub(crate) fn shorter_lists(&self) -> Shorter {
        self.columns.shorter(self.width)
    }

    /// Columns as rows.
    pub(crate) fn transposed(&self) -> Self {
        let columns = self.columns.transposed(self.width);
        let (mut next, mut values) = (columns.starts.clone(), vec![0.0; self.values.len()]);
        for (column, value) in (0..self.len()).flat_map(|row| self.row(row)) {
            values[next[column]] = value;
            next[column] += 1;
        }
        Self { width: self.len(), columns, values }
    }

    /// The same cells with other values, each made from its column and its value.
    pub(crate) fn map(&self, change: impl Fn(usize, f64) -> f64) -> Self {
        let cells = self.columns.items.iter().zip(&self.values);
        let values = cells.map(|(&column, &value)| change(column as usize, value)).collect();
        Self { width: self.width, columns: self.columns.clone(), values }
    }

    /// Some of the rows, with NaN in their gaps.
    pub(crate) fn dense(&self, rows: impl ExactSizeIterator<Item = usize>) -> Array2<f64> {
        let mut dense = Array2::from_elem((rows.len(), self.width), f64::NAN);
        for (place, row) in rows.enumerate() {
            let line = dense.line_mut(place);
            self.row(row).for_each(|(column, value)| line[column] = value);
        }
        dense
    }
}
