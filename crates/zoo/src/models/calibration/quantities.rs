//! The named values whose ranks are tested.

use ndarray::ArrayView2;
use stickbreak_diagnostics::tie_negligible;

use crate::linalg::singular_values;
use crate::signal::record::detection_threshold;

/// Of a set in order of size, the largest few are tested and the smallest.
const LEADING: usize = 2;

#[derive(Debug, Default)]
pub(crate) struct Quantities(Vec<(String, f64)>);

impl Quantities {
    /// Adds a value, unless the model lacks it.
    pub(crate) fn add(&mut self, name: impl Into<String>, value: impl Into<Option<f64>>) {
        self.0.extend(value.into().map(|value| (name.into(), value)));
    }

    /// Adds some of a descending set, whose negligible members tie.
    pub(crate) fn add_descending(&mut self, name: &str, mut values: Vec<f64>) {
        tie_negligible(&mut values);
        for index in (0..values.len()).filter(|&index| index < LEADING || index + 1 == values.len()) {
            self.add(format!("{name}[{}]", index + 1), values[index]);
        }
    }

    /// Adds the singular values of a matrix whose rank is at most `rank`.
    pub(crate) fn add_singular_values(&mut self, matrix: ArrayView2<'_, f64>, rank: usize) {
        // They come from a Gram matrix, so it is their squares that drown in rounding error.
        let mut squares: Vec<f64> = singular_values(matrix).into_iter().take(rank).map(|value| value * value).collect();
        tie_negligible(&mut squares);
        self.add_descending("singular_value", squares.into_iter().map(f64::sqrt).collect());
    }

    /// Adds the dimension of a rows x columns signal, from a matrix that has its singular values in units of noise.
    pub(crate) fn add_dimension(&mut self, signal: ArrayView2<'_, f64>, (rows, columns): (usize, usize)) {
        let threshold = detection_threshold(rows, columns);
        self.add("dimension", singular_values(signal).into_iter().filter(|&value| value > threshold).count() as f64);
    }
}

impl IntoIterator for Quantities {
    type Item = (String, f64);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
