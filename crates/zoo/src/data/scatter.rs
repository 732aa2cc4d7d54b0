//! Complete rows, and their reduction to a few that hold the same information.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::linalg::{add_product, centre_rows, gram, root, row_major, transposed};

/// The count, the mean and the centred scatter matrix of some rows: all that a Gaussian model sees of them.
#[derive(Debug, Clone)]
pub(crate) struct Scatter {
    pub(crate) count: usize,
    pub(crate) mean: Array1<f64>,
    pub(crate) matrix: Array2<f64>,
}

impl Scatter {
    pub(crate) fn of(rows: ArrayView2<'_, f64>) -> Self {
        let (centred, mean) = centre_rows(row_major(rows.t()));
        Self { count: rows.nrows(), mean: mean.into(), matrix: gram(centred.view()) }
    }

    /// By the pairwise update of Chan, Golub and LeVeque, which a large offset does not upset.
    pub(crate) fn merge(mut self, other: &Self) -> Self {
        let count = self.count + other.count;
        let share = other.count as f64 / count.max(1) as f64;
        let shift = (&other.mean - &self.mean).insert_axis(Axis(0));
        self.matrix += &other.matrix;
        add_product(&mut self.matrix, self.count as f64 * share, shift.t(), shift.view());
        self.mean.scaled_add(share, &shift.row(0));
        Self { count, ..self }
    }

    /// The inner products of some columns, each given with the centre and the unit that standardise it, after a column
    /// of ones if `with_ones`.
    pub(crate) fn products(&self, columns: &[(usize, f64, f64)], with_ones: bool) -> Array2<f64> {
        let first = usize::from(with_ones);
        let means = columns.iter().map(|&(column, centre, unit)| (self.mean[column] - centre) / unit);
        let means: Vec<f64> = std::iter::repeat_n(1.0, first).chain(means).collect();
        Array2::from_shape_fn((means.len(), means.len()), |(one, other)| {
            let centred = one.checked_sub(first).zip(other.checked_sub(first)).map_or(0.0, |(one, other)| {
                self.matrix[[columns[one].0, columns[other].0]] / (columns[one].2 * columns[other].2)
            });
            centred + self.count as f64 * means[one] * means[other]
        })
    }
}

/// `count` complete rows, perhaps rotated so that all but the stored ones are zero.
#[derive(Debug, Clone)]
pub(crate) struct Complete {
    pub(crate) values: Array2<f64>,
    /// The known vectors, such as ones and covariates, under the same rotation: vectors x stored rows.
    pub(crate) known: Array2<f64>,
    pub(crate) count: usize,
}

/// Whether rows are so many that their reduction leaves room for every component. Known vectors count as columns.
pub(crate) fn is_tall(rows: usize, columns: usize) -> bool {
    rows >= 2 * columns
}

impl Complete {
    /// From `known` known vectors and then the columns, each as a line over the rows. A tall table is reduced.
    pub(crate) fn from_lines(lines: Array2<f64>, known: usize) -> Self {
        let count = lines.ncols();
        if is_tall(count, lines.nrows()) {
            return Self::from_products(&gram(lines.view()), known, count);
        }
        let (known, values) = lines.view().split_at(Axis(0), known);
        Self { values: transposed(values, |value| value), known: row_major(known), count }
    }

    /// From the inner products of those lines.
    pub(crate) fn from_products(products: &Array2<f64>, known: usize, count: usize) -> Self {
        let rows = root(products);
        let (known, values) = rows.view().split_at(Axis(1), known);
        Self { values: row_major(values), known: row_major(known.t()), count }
    }

    pub(crate) fn is_reduced(&self) -> bool {
        self.count > self.values.nrows()
    }

    /// The stored rows, less what each known vector adds to each column.
    pub(crate) fn less(&self, offsets: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut values = self.values.clone();
        add_product(&mut values, -1.0, self.known.t(), offsets);
        values
    }
}
