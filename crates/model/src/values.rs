use ndarray::ArrayView2;
use stickbreak_autodiff::{Operand, Shape, Tape};

/// Scalars, vectors and matrices by name: parameters on their constrained scale, recorded quantities, or data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) shape: Shape,
    pub(crate) elements: Vec<f64>,
}

impl Values {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// These values, with `name` set to a number, a list or an array. Rows of unequal length give NaN.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Operand) -> Self {
        let tape = Tape::new();
        let value = tape.var(value);
        self.entries.retain(|entry| entry.name != name);
        self.append(name, value.shape(), &value.to_vec());
        self
    }

    /// The elements of a value, row by row.
    pub fn get(&self, name: &str) -> Option<&[f64]> {
        self.entry(name).map(|entry| entry.elements.as_slice())
    }

    /// A value that has one element.
    pub fn scalar(&self, name: &str) -> Option<f64> {
        if let [value] = self.get(name)? { Some(*value) } else { None }
    }

    /// A value as a matrix. A vector is one row.
    pub fn matrix(&self, name: &str) -> Option<ArrayView2<'_, f64>> {
        let entry = self.entry(name)?;
        ArrayView2::from_shape(entry.shape.rows_and_columns(), &entry.elements).ok()
    }

    /// Each name with its elements. Values that come from a model are in the order of its statements.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[f64])> {
        self.entries.iter().map(|entry| (entry.name.as_str(), entry.elements.as_slice()))
    }

    pub(crate) fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    /// A name that is there already becomes a vector of all its elements.
    pub(crate) fn append(&mut self, name: &str, shape: Shape, elements: &[f64]) {
        match self.entries.iter_mut().find(|entry| entry.name == name) {
            Some(entry) => {
                entry.elements.extend_from_slice(elements);
                entry.shape = Shape::Vector(entry.elements.len());
            }
            None => self.entries.push(Entry { name: name.to_owned(), shape, elements: elements.to_vec() }),
        }
    }
}
