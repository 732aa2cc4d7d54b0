//! The Gaussian posterior of a row's unknowns, given the loadings and the cells that the row has.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use stickbreak_autodiff::kernels::vectorized;
use stickbreak_samplers::ChainRng;

use crate::data::scatter::Complete;
use crate::data::sparse_rows::{Shorter, SparseRows, is_dense};
use crate::linalg::{
    BatchedCholesky, LineMajor, Metric, Rows, Square, add_product, gram, product, scale_columns, squared_norm,
};
use crate::numeric::{LN_2PI, normals};
use crate::signal::row_model::RowModel;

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
    pub(crate) design: Array2<f64>,
    by_column: OnceLock<LineMajor>,
    /// What a unit of each known vector adds to each column.
    pub(crate) offsets: Array2<f64>,
    pub(crate) inverse_sds: Vec<f64>,
    pub(crate) information: Array2<f64>,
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
    pub(crate) fn new(design: Array2<f64>, offsets: Array2<f64>, variances: &[f64]) -> Self {
        let inverse_sds: Vec<f64> = variances.iter().map(|variance| variance.sqrt().recip()).collect();
        let design = scale_columns(design, &inverse_sds);
        Self { information: gram(design.view()), design, by_column: OnceLock::new(), offsets, inverse_sds }
    }

    pub(crate) fn of(model: &RowModel) -> Self {
        Self::new(model.design.clone(), model.offsets(), &model.noise)
    }

    pub(crate) fn log_constants(&self) -> Vec<f64> {
        let mut logs = self.inverse_sds.clone();
        stickbreak_autodiff::kernels::ln_in_place(&mut logs);
        logs.into_iter().map(|log| log - 0.5 * LN_2PI).collect()
    }

    pub(crate) fn given_complete(&self, rows: &Complete) -> Conditional {
        let standard = scale_columns(rows.less(self.offsets.view()), &self.inverse_sds);
        let (metric, constant) = (Metric::shared(self.information.clone()), self.log_constants().iter().sum::<f64>());
        let whitened = metric.whiten(product(self.design.view(), standard.t()));
        Conditional::new(
            metric,
            whitened,
            rows.count,
            rows.count as f64 * constant - 0.5 * squared_norm(standard.flat()),
        )
    }

    /// What a row's known vectors add to one of its cells.
    #[inline(always)]
    pub(crate) fn offset(&self, known: &Array2<f64>, row: usize, column: usize) -> f64 {
        let mut sum = 0.0;
        for vector in 0..known.nrows() {
            sum += known[[vector, row]] * self.offsets[[vector, column]];
        }
        sum
    }

    pub(crate) fn by_column(&self) -> &LineMajor {
        self.by_column.get_or_init(|| LineMajor::new(self.design.view()))
    }

    /// The precision matrices of the unknowns of some rows, given the cells that they have.
    pub(crate) fn metric_of(&self, cells: &Shorter, rows: Range<usize>) -> Metric<'static> {
        let design = self.by_column();
        Metric::PerLine(BatchedCholesky::new(
            self.design.nrows(),
            rows.len(),
            #[inline(always)]
            |line, square| add_information(square, 1.0, rows.start + line, cells, design, &self.information),
        ))
    }

    /// For some of the rows, whose known vectors are `known`.
    pub(crate) fn given_partial(
        &self,
        rows: &SparseRows,
        known: &Array2<f64>,
        cells: &Shorter,
        range: Range<usize>,
    ) -> Conditional {
        let (size, design) = (self.design.nrows(), self.by_column());
        let (log_constants, mut log_noise) = (self.log_constants(), 0.0);
        let mut standardise = |row: usize, column: usize, value: f64| {
            let standard = (value - self.offset(known, row, column)) * self.inverse_sds[column];
            log_noise += log_constants[column] - 0.5 * standard * standard;
            standard
        };
        let projections = if is_dense(rows.len_of_cells(), rows.len() * rows.width) {
            let mut standard = Array2::zeros((range.len(), rows.width));
            for (line, row) in range.clone().enumerate() {
                let line = standard.line_mut(line);
                rows.row(row).for_each(|(column, value)| line[column] = standardise(row, column, value));
            }
            product(self.design.view(), standard.t())
        } else {
            let mut sums = LineMajor::zeros(size, range.len());
            vectorized(
                #[inline(always)]
                || {
                    for (line, row) in range.clone().enumerate() {
                        for (column, value) in rows.row(row) {
                            sums.add(line, standardise(row, column, value), design, column);
                        }
                    }
                },
            );
            sums.to_array(range.len())
        };
        let metric = self.metric_of(cells, range.clone());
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
