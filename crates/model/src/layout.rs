//! The names and shapes of a model's statements, which are the same at every position.

use std::collections::HashMap;
use std::ops::Range;

use stickbreak_autodiff::Shape;

use crate::Error;
use crate::scope::{Kind, Record};

#[derive(Debug)]
struct Entry {
    name: String,
    kind: Kind,
    shape: Shape,
    coordinates: usize,
}

#[derive(Debug)]
pub(crate) struct Layout {
    entries: Vec<Entry>,
}

impl Layout {
    pub(crate) fn of(record: &Record) -> Result<Self, Error> {
        let mut kinds = HashMap::new();
        let mut entries = Vec::new();
        for (name, site) in record.sites().filter(|(_, site)| site.kind != Kind::Factor) {
            let may_repeat = matches!(site.kind, Kind::Observed | Kind::Likelihood);
            if kinds.insert(name, site.kind).is_some_and(|earlier| earlier != site.kind || !may_repeat) {
                return Err(Error::DuplicateName(name.to_owned()));
            }
            let (kind, shape, coordinates) = (site.kind, site.value.shape(), site.coordinates);
            entries.push(Entry { name: name.to_owned(), kind, shape, coordinates });
        }
        Ok(Self { entries })
    }

    /// Checks that another run made the same statements.
    pub(crate) fn check(&self, record: &Record) -> Result<(), Error> {
        let mut sites = record.sites().filter(|(_, site)| site.kind != Kind::Factor);
        let changed = self.entries.iter().find(|entry| {
            sites.next().is_none_or(|(name, site)| {
                // A run that draws its parameters has no terms, and uses no coordinates.
                let same_coordinates =
                    site.term.is_none() || site.kind != Kind::Parameter || site.coordinates == entry.coordinates;
                (name, site.kind, site.value.shape()) != (&entry.name, entry.kind, entry.shape) || !same_coordinates
            })
        });
        let changed = changed.map(|entry| entry.name.as_str()).or_else(|| sites.next().map(|(name, _)| name));
        changed.map_or(Ok(()), |name| Err(Error::ChangingStructure(name.to_owned())))
    }

    pub(crate) fn dim(&self) -> usize {
        self.entries.last().map_or(0, |entry| entry.coordinates)
    }

    /// The parameter that a coordinate of the position belongs to.
    pub(crate) fn owner(&self, coordinate: usize) -> Option<&str> {
        self.entries.iter().find(|entry| coordinate < entry.coordinates).map(|entry| entry.name.as_str())
    }

    /// The coordinates of each parameter.
    pub(crate) fn blocks(&self) -> Vec<Range<usize>> {
        let ends = self.entries.iter().map(|entry| entry.coordinates);
        std::iter::once(0)
            .chain(ends.clone())
            .zip(ends)
            .map(|(start, end)| start..end)
            .filter(|block| !block.is_empty())
            .collect()
    }

    /// The element that a coordinate stands for, or else, where they are not one to one, its parameter.
    pub(crate) fn element(&self, coordinate: usize) -> String {
        let Some(index) = self.entries.iter().position(|entry| coordinate < entry.coordinates) else {
            return String::new();
        };
        let (entry, start) = (&self.entries[index], self.entries[..index].last().map_or(0, |last| last.coordinates));
        if entry.coordinates - start != entry.shape.len() {
            return entry.name.clone();
        }
        element_names(std::iter::once((entry.name.as_str(), entry.shape))).swap_remove(coordinate - start)
    }

    /// The names and shapes of the statements of these kinds.
    pub(crate) fn shapes<'a>(&'a self, kinds: &'a [Kind]) -> impl Iterator<Item = (&'a str, Shape)> + Clone {
        self.entries.iter().filter(|entry| kinds.contains(&entry.kind)).map(|entry| (entry.name.as_str(), entry.shape))
    }
}

/// A name for each element, indexed from 1. Values that share a name are numbered as one vector.
pub(crate) fn element_names<'a>(values: impl Iterator<Item = (&'a str, Shape)> + Clone) -> Vec<String> {
    let mut uses: HashMap<&str, (usize, usize)> = HashMap::new();
    values.clone().for_each(|(name, _)| uses.entry(name).or_default().0 += 1);
    let mut names = Vec::new();
    for (name, shape) in values {
        let (count, numbered) = uses.entry(name).or_default();
        names.extend((0..shape.len()).map(|index| match shape {
            Shape::Scalar if *count == 1 => name.to_owned(),
            Shape::Matrix(_, columns) if *count == 1 => {
                format!("{name}[{},{}]", index / columns + 1, index % columns + 1)
            }
            _ => format!("{name}[{}]", *numbered + index + 1),
        }));
        *numbered += shape.len();
    }
    names
}
