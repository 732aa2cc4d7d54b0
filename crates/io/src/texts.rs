//! The cells of a label column: as text, and as the Arrow values that they were read from.

use std::fmt::{self, Write};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray, UInt64Array, make_array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType};
use arrow_select::{concat::concat, take::take};

/// The cells of one label column, packed. An empty cell is a missing label.
#[derive(Clone, Default)]
pub struct Texts {
    joined: String,
    ends: Vec<usize>,
    /// The same cells in their own type, in pieces. Text alone could not give back a duration or a null.
    typed: Vec<ArrayRef>,
}

impl Texts {
    /// The number of cells.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The cell at `row`, or an empty one past the end.
    pub fn get(&self, row: usize) -> &str {
        let Some(&end) = self.ends.get(row) else { return "" };
        &self.joined[row.checked_sub(1).map_or(0, |above| self.ends[above])..end]
    }

    /// The cells in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(|row| self.get(row))
    }

    /// Adds a cell.
    pub fn push(&mut self, cell: &str) {
        self.joined.push_str(cell);
        self.ends.push(self.joined.len());
    }

    /// Adds the cells of `other`.
    pub fn append(&mut self, other: &Self) {
        let offset = self.joined.len();
        self.joined.push_str(&other.joined);
        self.ends.extend(other.ends.iter().map(|end| offset + end));
        self.typed.extend_from_slice(&other.typed);
    }

    /// The cells at these rows, which keep their type in a Parquet output.
    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let rows = UInt64Array::from_iter_values(rows.into_iter().map(|row| row as u64));
        let mut chosen: Self = rows.values().iter().map(|&row| self.get(row as usize)).collect();
        let is_within = rows.values().iter().all(|&row| row < self.len() as u64);
        chosen.typed.extend(self.whole().filter(|_| is_within).and_then(|whole| take(&whole, &rows, None).ok()));
        chosen
    }

    /// Instants are shown in UTC, and NaN is a missing label.
    pub(crate) fn from_array(array: &ArrayRef) -> Result<Self, ArrowError> {
        let mut texts = Self { typed: vec![array.clone()], ends: Vec::with_capacity(array.len()), ..Self::default() };
        if let Some(strings) = array.as_string_opt::<i32>() {
            strings.iter().for_each(|cell| texts.push(cell.unwrap_or_default()));
            return Ok(texts);
        }
        let shown = with_type(array, &in_utc(array.data_type()))?;
        let formatter = ArrayFormatter::try_new(&shown, &FormatOptions::default())?;
        let (is_float, is_uuid) = (array.data_type().is_floating(), *array.data_type() == UUID);
        for row in 0..array.len() {
            let (joined, start) = (&mut texts.joined, texts.ends.last().copied().unwrap_or(0));
            // A date that no calendar has is shown as the formatter's complaint, and keeps its typed value.
            let _ = write!(joined, "{}", formatter.value(row));
            if is_float {
                let cell = &joined[start..];
                joined.truncate(start + if cell == "NaN" { 0 } else { cell.strip_suffix(".0").unwrap_or(cell).len() });
            } else if is_uuid && joined.len() > start {
                [20, 16, 12, 8].into_iter().for_each(|place| joined.insert(start + place, '-'));
            }
            texts.ends.push(joined.len());
        }
        Ok(texts)
    }

    /// The first `rows` cells as values of this type: the ones that they were read from, or else parsed.
    pub(crate) fn to_array(&self, data_type: &DataType, rows: usize) -> Result<ArrayRef, ArrowError> {
        if let Some(whole) = self.whole().filter(|whole| whole.data_type() == data_type && whole.len() == rows) {
            return Ok(whole);
        }
        let cells = (0..rows).map(|row| Some(self.get(row)).filter(|cell| !cell.is_empty()));
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        with_type(&cast_with_options(&StringArray::from_iter(cells), &in_utc(data_type), &strict)?, data_type)
    }

    fn whole(&self) -> Option<ArrayRef> {
        let pieces: Vec<_> = self.typed.iter().map(AsRef::as_ref).collect();
        concat(&pieces).ok().filter(|whole| whole.len() == self.len())
    }
}

/// How Arrow holds a UUID.
pub(crate) const UUID: DataType = DataType::FixedSizeBinary(16);

/// Arrow reads and writes a time zone's name only with a large table of zones, but it knows offsets.
fn in_utc(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some(Arc::from("+00:00"))),
        other => other.clone(),
    }
}

fn with_type(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    if array.data_type() == data_type {
        return Ok(array.clone());
    }
    array.to_data().into_builder().data_type(data_type.clone()).build().map(make_array)
}

impl PartialEq for Texts {
    fn eq(&self, other: &Self) -> bool {
        (&self.joined, &self.ends) == (&other.joined, &other.ends)
    }
}

impl Eq for Texts {}

impl fmt::Debug for Texts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

impl<S: AsRef<str>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        let mut texts = Self::default();
        cells.into_iter().for_each(|cell| texts.push(cell.as_ref()));
        texts
    }
}
