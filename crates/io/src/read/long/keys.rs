//! The key columns of a long table, and the numbering of their values.

use std::collections::HashMap;
use std::path::Path;

use crate::error::{Error, Result};
use crate::read::frame::Schema;
use crate::read::options::{Expected, LongColumns, ReadOptions};
use crate::texts::Texts;

/// The fields that make a table long.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    pub(super) row: usize,
    pub(super) column: usize,
    /// For a reduced stack, the sum.
    pub(super) value: usize,
    pub(super) image: Option<usize>,
    /// Only in a reduced stack.
    pub(super) count: Option<usize>,
}

impl Keys {
    /// The keys, if the options or the names of the columns say that the table is long.
    pub(crate) fn find(
        path: &Path,
        schema: &Schema,
        options: &ReadOptions,
        expected: Option<Expected<'_>>,
    ) -> Result<Option<Self>> {
        let is_asked_for = options.long != LongColumns::default();
        let earlier =
            expected.map(|expected| expected.long).filter(|long| long.names().all(|name| schema.find(name).is_some()));
        let names = earlier.filter(|_| !is_asked_for).unwrap_or(&options.long);
        if !is_asked_for && !options.columns.is_empty() {
            return Ok(None);
        }
        let usual =
            |name: &str| schema.find(name).filter(|&field| !options.exclude.contains(&schema.fields[field].name));
        let find = |name: &str, given: &Option<String>| match given {
            Some(given) => schema.require(path, &format!("--{name}"), given).map(Some),
            None => Ok(usual(name)),
        };
        let row = find("row", &names.row)?;
        let column = find("col", &names.column)?.or_else(|| usual("column"));
        let value = find("value", &names.value)?;
        let image = find("image", &names.image)?;
        let keys = match (row, column, value, usual("sum").zip(usual("count"))) {
            (Some(row), Some(column), Some(value), _) => Self { row, column, value, image, count: None },
            (Some(row), Some(column), None, Some((value, count))) => {
                Self { row, column, value, image: None, count: Some(count) }
            }
            _ if is_asked_for => return Err(Error::file(path, "a long table needs all of --row, --col and --value")),
            _ => return Ok(None),
        };
        // These options name the file's columns, and one that named a key's values would silently do nothing.
        if !options.columns.is_empty() {
            return Err(Error::file(path, "--columns is for a wide table; filter a long one's lines instead"));
        }
        for name in options.exclude.iter().chain(&options.labels) {
            schema.require(path, "--exclude and --labels name a long table's own columns", name)?;
        }
        let fields: Vec<_> = keys.fields().collect();
        for (position, &field) in fields.iter().enumerate() {
            if fields[..position].contains(&field) || !schema.fields[field].is_plain() {
                let name = &schema.fields[field].name;
                return Err(Error::file(
                    path,
                    format!("column {name:?} must have one role, and plain numbers or text"),
                ));
            }
        }
        Ok(Some(keys))
    }

    fn fields(self) -> impl Iterator<Item = usize> {
        [self.row, self.column, self.value].into_iter().chain(self.image).chain(self.count)
    }

    pub(super) fn contains(self, field: usize) -> bool {
        self.fields().any(|key| key == field)
    }
}

/// Numbers the distinct values of a key as they first appear.
#[derive(Default)]
pub(super) struct Numbering {
    numbers: HashMap<Box<str>, u32>,
    keys: Texts,
}

impl Numbering {
    pub(super) fn keys(&self) -> &Texts {
        &self.keys
    }

    pub(super) fn get(&self, key: &str) -> Option<usize> {
        self.numbers.get(key).map(|&number| number as usize)
    }

    /// Like `get`, but first tries `previous` and its successor, which is all that a sorted file needs.
    pub(super) fn get_near(&self, key: &str, previous: usize) -> Option<usize> {
        let is_at = |number: &usize| *number < self.keys.len() && self.keys.get(*number) == key;
        [previous, previous + 1].into_iter().find(is_at).or_else(|| self.get(key))
    }

    pub(super) fn number(&mut self, key: &str, previous: usize) -> usize {
        self.get_near(key, previous).unwrap_or_else(|| {
            self.numbers.insert(key.into(), self.keys.len() as u32);
            self.keys.push(key);
            self.keys.len() - 1
        })
    }

    /// Puts the keys in natural order, so that the order of the lines does not matter. Returns each one's new number.
    pub(super) fn sort(&mut self) -> Vec<u32> {
        let mut order: Vec<_> = self.keys.iter().zip(0_usize..).collect();
        order.sort_unstable_by(|left, right| natord::compare(left.0, right.0).then_with(|| left.0.cmp(right.0)));
        let mut renumbered = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&(_, old), new)| renumbered[old] = new);
        self.numbers.values_mut().for_each(|number| *number = renumbered[*number as usize]);
        self.keys = order.iter().map(|&(key, _)| key).collect();
        renumbered
    }
}
