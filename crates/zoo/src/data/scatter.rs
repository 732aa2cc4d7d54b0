//! Complete rows, and their reduction to a few that hold the same information.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::linalg::{add_product, gram, root, row_major};

/// The count, the mean and the centred scatter matrix of some rows: all that a Gaussian model sees of them.
#[derive(Debug, Clone)]
pub(crate) struct Scatter {
    pub(crate) count: usize,
    pub(crate) mean: Array1<f64>,
    pub(crate) matrix: Array2<f64>,
}

impl Scatter {
    pub(crate) fn of(rows: ArrayView2<'_, f64>) -> Self {
        Complete::new(row_major(rows)).into_scatter()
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

    pub(crate) fn to_rows(&self) -> Complete {
        let (columns, first) = (self.mean.len(), (self.count as f64).sqrt());
        let mut values = Array2::zeros((columns + 1, columns));
        values.row_mut(0).assign(&(&self.mean * first));
        values.slice_mut(s![1.., ..]).assign(&root(&self.matrix));
        let ones = (0..=columns).map(|row| if row == 0 { first } else { 0.0 }).collect();
        Complete { values, ones, count: self.count }
    }
}

/// `count` complete rows, perhaps rotated so that all but the stored ones are zero.
#[derive(Debug, Clone)]
pub(crate) struct Complete {
    pub(crate) values: Array2<f64>,
    /// A column of ones under the same rotation.
    pub(crate) ones: Vec<f64>,
    pub(crate) count: usize,
}

/// Whether rows are so many that their reduction leaves room for every component.
pub(crate) fn is_tall(rows: usize, columns: usize) -> bool {
    rows >= 2 * columns + 2
}

impl Complete {
    pub(crate) fn new(values: Array2<f64>) -> Self {
        Self { ones: vec![1.0; values.nrows()], count: values.nrows(), values }
    }

    pub(crate) fn is_reduced(&self) -> bool {
        self.count > self.values.nrows()
    }

    pub(crate) fn sums(&self) -> Array1<f64> {
        let rows = self.values.rows().into_iter().zip(&self.ones);
        rows.fold(Array1::zeros(self.values.ncols()), |mut sums, (row, &one)| {
            sums.scaled_add(one, &row);
            sums
        })
    }

    /// The stored rows, after `centre` is taken off each of the real ones.
    pub(crate) fn less(&self, centre: ArrayView1<'_, f64>) -> Array2<f64> {
        let mut values = self.values.clone();
        values.rows_mut().into_iter().zip(&self.ones).for_each(|(mut row, &one)| row.scaled_add(-one, &centre));
        values
    }

    pub(crate) fn into_scatter(self) -> Scatter {
        let mean = self.sums() / self.count.max(1) as f64;
        Scatter { count: self.count, matrix: gram(self.less(mean.view()).t()), mean }
    }

    pub(crate) fn append(&mut self, row: &[f64]) {
        self.values.push_row(ArrayView1::from(row)).expect("rows have one width");
        self.ones.push(1.0);
        self.count += 1;
    }
}
