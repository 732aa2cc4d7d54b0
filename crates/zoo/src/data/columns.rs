//! The map between the data's columns and the ones that the model sees.

use ndarray::{Array2, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::linalg::{Rows, add_product, centre_rows, gram, product, pseudo_inverse};

/// A column of the data is `centre + unit * x`, with x the model's column `source`.
///
/// A constant column has no source and a unit of 0. With one value its unit is NaN, and with none its centre too.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Column {
    pub(crate) source: Option<usize>,
    pub(crate) centre: f64,
    pub(crate) unit: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Columns {
    pub(crate) columns: Vec<Column>,
    /// One row for each exact dependence among the model's columns: its inner product with any row is 0.
    pub(crate) constraints: Array2<f64>,
    /// The directions that the data lack as a result, each of inner product 1 with its own constraint alone.
    pub(crate) lost: Array2<f64>,
    /// The size in x of one unit of each of the model's latent columns. Without them, x is the latent value itself.
    #[serde(default)]
    pub(crate) scales: Vec<f64>,
}

impl Columns {
    pub(crate) fn independent(columns: Vec<Column>) -> Self {
        let width = columns.iter().filter_map(|column| column.source).max().map_or(0, |last| last + 1);
        Self { columns, constraints: Array2::zeros((0, width)), lost: Array2::zeros((0, width)), scales: Vec::new() }
    }

    /// The number of the model's columns.
    pub(crate) fn width(&self) -> usize {
        self.constraints.ncols()
    }

    /// The model's columns, less one for each dependence.
    pub(crate) fn rank(&self) -> usize {
        self.width() - self.constraints.nrows()
    }

    /// Whether one of the model's columns has a part in a dependence.
    pub(crate) fn is_constrained(&self, source: usize) -> bool {
        self.constraints.column(source).iter().any(|&weight| weight != 0.0)
    }

    /// The size of one latent unit in each of the data's columns.
    pub(crate) fn units(&self) -> Vec<f64> {
        let scale = |column: &Column| column.source.and_then(|source| self.scales.get(source)).unwrap_or(&1.0);
        self.columns.iter().map(|column| column.unit * scale(column)).collect()
    }

    /// For each of the model's columns, the first of the data's that it stands for.
    pub(crate) fn originals(&self) -> Vec<usize> {
        let mut originals = vec![0; self.width()];
        for (index, column) in self.columns.iter().enumerate().rev() {
            column.source.into_iter().for_each(|source| originals[source] = index);
        }
        originals
    }

    pub(crate) fn is_sound(&self, width: usize) -> bool {
        self.width() == width
            && self.lost.dim() == self.constraints.dim()
            && self.columns.iter().all(|column| column.source.is_none_or(|source| source < width))
    }

    /// Rows in the model's columns. A repeated column stands in where the first of its kind has a gap.
    pub(crate) fn standardise(&self, rows: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut standard = Array2::from_elem((rows.nrows(), self.width()), f64::NAN);
        for (index, row) in rows.rows().into_iter().enumerate() {
            let target = standard.line_mut(index);
            for (column, value) in self.columns.iter().zip(row) {
                if let Some(source) = column.source.filter(|&source| target[source].is_nan()) {
                    target[source] = (value - column.centre) / column.unit;
                }
            }
        }
        standard
    }

    /// Latent directions, one to a row, in the data's columns.
    pub(crate) fn loadings(&self, axes: &Array2<f64>) -> Array2<f64> {
        let units = self.units();
        Array2::from_shape_fn((axes.nrows(), units.len()), |(row, column)| {
            self.columns[column].source.map_or(0.0, |source| units[column] * axes[[row, source]])
        })
    }

    /// The inverse of [`standardise`](Self::standardise).
    pub(crate) fn restore(&self, rows: &Array2<f64>) -> Array2<f64> {
        Array2::from_shape_fn((rows.nrows(), self.columns.len()), |(row, column)| {
            let Column { source, centre, unit } = self.columns[column];
            source.map_or(centre, |source| centre + unit * rows[[row, source]])
        })
    }

    /// Takes from rows in the model's columns whatever lies in the lost directions.
    pub(crate) fn onto_subspace(&self, mut rows: Array2<f64>) -> Array2<f64> {
        let excess = product(rows.view(), self.constraints.t());
        add_product(&mut rows, -1.0, excess.view(), self.lost.view());
        rows
    }

    /// Conditions draws of gaps (gaps x draws) on the dependences, by regressing out what they leave unmet.
    pub(crate) fn obey_dependences(&self, rows: &Array2<f64>, cells: &[(usize, usize)], draws: &mut Array2<f64>) {
        if self.constraints.is_empty() {
            return;
        }
        let known =
            product(self.constraints.view(), rows.mapv(|value| if value.is_finite() { value } else { 0.0 }).t());
        let mut first = 0;
        for gaps in cells.chunk_by(|one, next| one.0 == next.0) {
            let mut own = draws.slice_mut(s![first..first + gaps.len(), ..]);
            first += gaps.len();
            let columns: Vec<usize> = gaps.iter().map(|gap| gap.1).collect();
            let unmet = product(self.constraints.select(Axis(1), &columns).view(), own.view());
            let (centred, _) = centre_rows(unmet.clone());
            let unmet = unmet + known.slice(s![.., gaps[0].0..=gaps[0].0]);
            let slopes =
                product(product(own.view(), centred.t()).view(), pseudo_inverse(gram(centred.view()).view()).view());
            own -= &product(slopes.view(), unmet.view());
        }
    }
}
