//! The Gaussian posterior of a row's unknowns, given the loadings and the cells that the row has.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use stickbreak_autodiff::kernels::{axpy, dot, vectorized};
use stickbreak_samplers::ChainRng;

use crate::data::sparse_rows::{Shorter, SparseRows, is_dense};
use crate::linalg::{
    BatchedCholesky, LineMajor, Metric, Rows, Square, add_product, gram, product, scale_columns, squared_norm,
};
use crate::numeric::{LN_2PI, normals};

/// Adds `factor` times the information in one line's cells. `all` is that of every cell that the line could have.
#[inline(always)]
pub(crate) fn add_information(
    square: &mut Square,
    factor: f64,
    line: usize,
    cells: &Shorter,
    design: &LineMajor,
    all: &Array2<f64>,
) {
    let listed = cells.lists.get(line).iter().map(|&index| (index as usize, 1.0));
    if cells.complements[line] {
        square.add_matrix(factor, all);
    }
    square.add_outer(if cells.complements[line] { -factor } else { factor }, design, listed);
}

pub(crate) struct RowPosterior {
    /// The design in units of each column's noise, as unknowns x columns.
    design: Array2<f64>,
    by_column: OnceLock<LineMajor>,
    offset: Vec<f64>,
    inverse_sds: Vec<f64>,
    information: Array2<f64>,
}

/// The posterior of the unknowns of some rows.
pub(crate) struct Conditional {
    pub(crate) metric: Metric<'static>,
    /// The means, in the metric's coordinates.
    whitened: Array2<f64>,
    /// The log likelihood of the rows with their unknowns integrated out.
    pub(crate) log_marginal: f64,
}

impl RowPosterior {
    pub(crate) fn new(design: Array2<f64>, offset: Vec<f64>, variances: &[f64]) -> Self {
        let inverse_sds: Vec<f64> = variances.iter().map(|variance| variance.sqrt().recip()).collect();
        let design = scale_columns(design, &inverse_sds);
        Self { information: gram(design.view()), design, by_column: OnceLock::new(), offset, inverse_sds }
    }

    fn log_constants(&self) -> Vec<f64> {
        let mut logs = self.inverse_sds.clone();
        stickbreak_autodiff::kernels::ln_in_place(&mut logs);
        logs.into_iter().map(|log| log - 0.5 * LN_2PI).collect()
    }

    /// For `count` complete rows, stored as `values`, whose offsets are multiplied by `ones`.
    pub(crate) fn given_complete(&self, values: ArrayView2<'_, f64>, ones: &[f64], count: usize) -> Conditional {
        let (values, mut standard) = (values.as_standard_layout(), vec![0.0; self.offset.len()]);
        let mut squares = 0.0;
        for (row, &one) in values.rows().into_iter().zip(ones) {
            let cells = row.to_slice().expect("just made row-major").iter().zip(&self.offset).zip(&self.inverse_sds);
            standard
                .iter_mut()
                .zip(cells)
                .for_each(|(own, ((value, offset), inverse_sd))| *own = (value - one * offset) * inverse_sd);
            squares += squared_norm(&standard);
        }
        // The offset comes off the projections, which spares a copy of the table.
        let weighted = scale_columns(self.design.clone(), &self.inverse_sds);
        let mut projections = product(weighted.view(), values.t());
        for unknown in 0..weighted.nrows() {
            axpy(-dot(weighted.line(unknown), &self.offset), ones, projections.line_mut(unknown));
        }
        let (metric, constant) =
            (Metric::shared(self.information.clone()), count as f64 * self.log_constants().iter().sum::<f64>());
        let whitened = metric.whiten(projections);
        Conditional::new(metric, whitened, count, constant - 0.5 * squares)
    }

    pub(crate) fn given_partial(&self, rows: &SparseRows, cells: &Shorter, range: Range<usize>) -> Conditional {
        let (size, design) = (self.design.nrows(), self.by_column.get_or_init(|| LineMajor::new(self.design.view())));
        let (log_constants, mut log_noise) = (self.log_constants(), 0.0);
        let mut standardise = |column: usize, value: f64| {
            let standard = (value - self.offset[column]) * self.inverse_sds[column];
            log_noise += log_constants[column] - 0.5 * standard * standard;
            standard
        };
        let projections = if is_dense(rows.len_of_cells(), rows.len() * rows.width) {
            let mut standard = Array2::zeros((range.len(), rows.width));
            for (line, row) in range.clone().enumerate() {
                let line = standard.line_mut(line);
                rows.row(row).for_each(|(column, value)| line[column] = standardise(column, value));
            }
            product(self.design.view(), standard.t())
        } else {
            let mut sums = LineMajor::zeros(size, range.len());
            vectorized(
                #[inline(always)]
                || {
                    for (line, row) in range.clone().enumerate() {
                        for (column, value) in rows.row(row) {
                            sums.add(line, standardise(column, value), design, column);
                        }
                    }
                },
            );
            sums.to_array(range.len())
        };
        let metric = Metric::PerLine(BatchedCholesky::new(
            size,
            range.len(),
            #[inline(always)]
            |line, square| add_information(square, 1.0, range.start + line, cells, design, &self.information),
        ));
        let whitened = metric.whiten(projections);
        Conditional::new(metric, whitened, range.len(), log_noise)
    }

    /// For linear functions of the unknowns, one to a column: the slopes of their means on a complete row, as
    /// columns x functions, and vectors whose squared lengths are their variances.
    pub(crate) fn linear_map(&self, functions: Array2<f64>) -> (Array2<f64>, Array2<f64>) {
        let metric = Metric::shared(self.information.clone());
        let whitened = metric.whiten(functions);
        let slopes = product(self.design.t(), metric.colour(whitened.clone()).view());
        (slopes * ArrayView1::from(&self.inverse_sds).insert_axis(Axis(1)), whitened)
    }

    /// The inverse covariance matrix of a row, by Woodbury's identity.
    pub(crate) fn row_precision(&self) -> Array2<f64> {
        let explained =
            scale_columns(Metric::shared(self.information.clone()).whiten(self.design.clone()), &self.inverse_sds);
        let mut precision = Array2::from_diag(&ArrayView1::from(&self.inverse_sds).mapv(|inverse| inverse * inverse));
        add_product(&mut precision, -1.0, explained.t(), explained.view());
        precision
    }
}

impl Conditional {
    /// `log_noise` is the log likelihood of the rows as pure noise.
    fn new(metric: Metric<'static>, whitened: Array2<f64>, rows: usize, log_noise: f64) -> Self {
        let log_marginal = log_noise + 0.5 * squared_norm(whitened.flat()) + metric.log_determinant(rows);
        Self { metric, whitened, log_marginal }
    }

    pub(crate) fn mean(&self) -> Array2<f64> {
        self.metric.colour(self.whitened.clone())
    }

    pub(crate) fn draw(&self, rng: &mut ChainRng) -> Array2<f64> {
        self.metric.colour(normals(self.whitened.dim(), rng) + &self.whitened)
    }

    /// A draw that lands across the mean from `current`, which undoes the random walk of Gibbs sampling (Adler 1981).
    pub(crate) fn over_relax(
        mut self,
        current: ArrayView2<'_, f64>,
        relaxation: f64,
        rng: &mut ChainRng,
    ) -> Array2<f64> {
        relaxed_step(&mut self.whitened, relaxation, rng);
        let mut next = self.metric.colour(self.whitened);
        next.scaled_add(-relaxation, &current);
        next
    }
}

/// Turns whitened steps to the mean into over-relaxed random ones.
pub(crate) fn relaxed_step(steps: &mut Array2<f64>, relaxation: f64, rng: &mut ChainRng) {
    let spread = (1.0 - relaxation * relaxation).sqrt();
    let noise = normals(steps.dim(), rng);
    steps.zip_mut_with(&noise, |step, noise| *step = (1.0 + relaxation) * *step + spread * noise);
}
