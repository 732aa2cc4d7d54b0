//! Some rows of one Parquet column, as numbers or as text.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::schema::types::ColumnDescriptor;

use super::meaning::{self, Meaning};
use crate::table::Texts;

/// A column that can be read: plain values, or one list of numbers per row.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    /// Its place among the file's columns.
    pub(super) position: usize,
    pub(super) meaning: Meaning,
    /// The definition level of a value that is there.
    present: i16,
    /// For a list, the lowest definition level of an element, even a null one.
    element: Option<i16>,
}

/// The values that are there, at the width that suits their type.
enum Stored {
    Booleans(Vec<bool>),
    Small(Vec<i32>),
    Integers(Vec<i64>),
    Floats(Vec<f32>),
    Doubles(Vec<f64>),
    Bytes(Vec<parquet::data_type::ByteArray>),
}

/// Rows as the file has them: the values, and levels that say where the nulls and the lists are.
pub(super) struct Rows {
    leaf: Leaf,
    stored: Stored,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

/// A list whose length is not the column's.
pub(super) struct WrongLength {
    pub(super) row: usize,
    pub(super) length: usize,
}

impl Leaf {
    pub(super) fn new(position: usize, column: &ColumnDescriptor) -> Option<Self> {
        let meaning = Meaning::of(column)?;
        let element = match column.max_rep_level() {
            0 => None,
            1 if meaning.is_numeric() => Some(column.repeated_ancestor_def_level()),
            _ => return None,
        };
        Some(Self { position, meaning, present: column.max_def_level(), element })
    }

    pub(super) fn is_list(self) -> bool {
        self.element.is_some()
    }

    pub(super) fn read(self, reader: &mut ColumnReader, rows: usize) -> Result<Rows, ParquetError> {
        let mut levels = (Vec::new(), Vec::new());
        let stored = match reader {
            ColumnReader::BoolColumnReader(reader) => Stored::Booleans(read(reader, rows, &mut levels)?),
            ColumnReader::Int32ColumnReader(reader) => Stored::Small(read(reader, rows, &mut levels)?),
            ColumnReader::Int64ColumnReader(reader) => Stored::Integers(read(reader, rows, &mut levels)?),
            ColumnReader::Int96ColumnReader(reader) => {
                Stored::Integers(read(reader, rows, &mut levels)?.iter().map(|stamp| stamp.to_micros()).collect())
            }
            ColumnReader::FloatColumnReader(reader) => Stored::Floats(read(reader, rows, &mut levels)?),
            ColumnReader::DoubleColumnReader(reader) => Stored::Doubles(read(reader, rows, &mut levels)?),
            ColumnReader::ByteArrayColumnReader(reader) => Stored::Bytes(read(reader, rows, &mut levels)?),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                Stored::Bytes(read(reader, rows, &mut levels)?.into_iter().map(Into::into).collect())
            }
        };
        Ok(Rows { leaf: self, stored, definitions: levels.0, repetitions: levels.1 })
    }
}

fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    (definitions, repetitions): &mut (Vec<i16>, Vec<i16>),
) -> Result<Vec<T::T>, ParquetError> {
    let mut values = Vec::with_capacity(rows);
    let (records, ..) = reader.read_records(rows, Some(definitions), Some(repetitions), &mut values)?;
    if records == rows { Ok(values) } else { Err(ParquetError::EOF("a column has too few rows".to_owned())) }
}

impl Rows {
    /// The length of each row's list, or `None` where the list is null.
    pub(super) fn list_lengths(&self) -> impl Iterator<Item = Option<usize>> {
        let element = self.leaf.element.unwrap_or_default();
        let mut start = 0;
        self.repetitions.chunk_by(|_, &next| next > 0).map(move |list| {
            let level = self.definitions.get(start).copied().unwrap_or_default();
            start += list.len();
            // One level below an element is an empty list.
            (level + 1 >= element).then_some(if level >= element { list.len() } else { 0 })
        })
    }

    /// `width` numbers per row, with NaN for a null value and for each element of a null list.
    pub(super) fn into_numbers(self, width: usize) -> Result<Vec<f64>, WrongLength> {
        let mut null_lists = 0;
        for (row, length) in self.list_lengths().enumerate() {
            match length {
                Some(length) if length != width => return Err(WrongLength { row, length }),
                Some(_) => {}
                None => null_lists += 1,
            }
        }
        let Leaf { meaning, present, element, .. } = self.leaf;
        let values: Vec<f64> = match self.stored {
            Stored::Booleans(stored) => stored.into_iter().map(f64::from).collect(),
            Stored::Small(stored) if meaning == Meaning::Signed => stored.into_iter().map(f64::from).collect(),
            Stored::Integers(stored) if meaning == Meaning::Signed => {
                stored.into_iter().map(|value| value as f64).collect()
            }
            Stored::Small(stored) => {
                stored.into_iter().map(|value| meaning.integer_as_number(meaning.widen(value))).collect()
            }
            Stored::Integers(stored) => stored.into_iter().map(|value| meaning.integer_as_number(value)).collect(),
            Stored::Floats(stored) => stored.into_iter().map(f64::from).collect(),
            Stored::Doubles(stored) => stored,
            Stored::Bytes(stored) => stored.iter().map(|value| meaning.bytes_as_number(value.data())).collect(),
        };
        if self.definitions.len() <= values.len() {
            return Ok(values);
        }
        // Gaps fall at random, so this selects rather than branches.
        let mut next = 0;
        let mut cell = |level: i16| {
            let choices = [f64::NAN, values.get(next).copied().unwrap_or(f64::NAN)];
            next += usize::from(level == present);
            choices[usize::from(level == present)]
        };
        if null_lists == 0 {
            return Ok(self.definitions.into_iter().map(cell).collect());
        }
        let mut numbers = Vec::new();
        for level in self.definitions {
            let is_null_list = element.is_some_and(|element| level < element);
            numbers.extend(std::iter::repeat_n(cell(level), if is_null_list { width } else { 1 }));
        }
        Ok(numbers)
    }

    /// One cell per row, empty for a null.
    pub(super) fn into_texts(self, rows: usize) -> Texts {
        let Leaf { meaning, present, .. } = self.leaf;
        match &self.stored {
            Stored::Booleans(stored) => self.spread(rows, present, stored, |value, texts| texts.push_display(value)),
            Stored::Small(stored) => {
                self.spread(rows, present, stored, |&value, texts| meaning.push_integer(meaning.widen(value), texts))
            }
            Stored::Integers(stored) => {
                self.spread(rows, present, stored, |&value, texts| meaning.push_integer(value, texts))
            }
            Stored::Floats(stored) => {
                self.spread(rows, present, stored, |&value, texts| meaning::push_real(value, texts))
            }
            Stored::Doubles(stored) => {
                self.spread(rows, present, stored, |&value, texts| meaning::push_real(value, texts))
            }
            Stored::Bytes(stored) => {
                self.spread(rows, present, stored, |value, texts| meaning.push_bytes(value.data(), texts))
            }
        }
    }

    fn spread<T>(&self, rows: usize, present: i16, stored: &[T], push: impl Fn(&T, &mut Texts)) -> Texts {
        let (mut stored, mut texts) = (stored.iter(), Texts::default());
        for row in 0..rows {
            let is_present = self.definitions.get(row).is_none_or(|&level| level == present);
            match if is_present { stored.next() } else { None } {
                Some(value) => push(value, &mut texts),
                None => texts.push(""),
            }
        }
        texts
    }
}
