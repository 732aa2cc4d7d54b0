//! The Gaussian likelihood's part of a Gibbs sweep.
//!
//! The stored rows are, in order: the complete ones or their reduction; if reduced, one zero row for each unknown,
//! to carry the unknowns of all the rows that the reduction made zero; and the rows with gaps.

pub(crate) mod collapsed;
pub(crate) mod inequality;
pub(crate) mod marginal;
pub(crate) mod noise;
pub(crate) mod quantities;
pub(crate) mod refill;
pub(crate) mod residuals;
pub(crate) mod rows;

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, s};
use stickbreak_autodiff::kernels::dot;
use stickbreak_samplers::{ChainRng, Phase};

use crate::data::prepared::PreparedTable;
use crate::data::scatter::Complete;
use crate::gibbs::Likelihood;
use crate::gibbs::normal::collapsed::{Collapsed, FEW_COLUMNS};
use crate::gibbs::normal::noise::Noise;
use crate::gibbs::normal::refill::Refill;
use crate::gibbs::normal::residuals::{Partial, Residuals};
use crate::gibbs::normal::rows::{RowPosterior, add_information, relaxed_step};
use crate::gibbs::quadratic::Quadratic;
use crate::linalg::{BatchedCholesky, LineMajor, Metric, Rows, eigen, gram, row_major, scale_columns};
use crate::numeric::{chi_squared, normal};
use crate::parallel::{in_random_pieces, split};
use crate::signal::factors::{Factors, Side};
use crate::signal::record::{Record, Snapshot};
use crate::signal::stick::WeightPrior;

/// How far past their conditional mean the vectors land, as a share of the way to it.
const RELAXATION: f64 = 0.5;
const SWEEPS_PER_TRAJECTORY: usize = 4;
const ROUNDS_ON_RIDGE: usize = 3;
/// Lines whose precision matrices are held at one time.
const LINES_AT_ONCE: usize = 256;

pub(crate) fn in_blocks(lines: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    split(lines.clone(), lines.len().div_ceil(LINES_AT_ONCE))
}

#[derive(Clone)]
pub(crate) struct Gaussian {
    pub(crate) table: Arc<PreparedTable>,
    pub(crate) noise: Noise,
    /// The log likelihood with the rows' unknowns integrated out, as of their last update.
    pub(crate) log_marginal: f64,
    /// If the gaps are drawn, the table as it is now filled.
    filled: Option<Complete>,
    collapsed: Collapsed,
    sweeps: usize,
}

impl Gaussian {
    pub(crate) fn new(table: Arc<PreparedTable>, noise: Noise, components: usize) -> Self {
        let filled = Refill::is_worthwhile(&table, components).then(|| {
            let (rng, width) = (&mut stickbreak_samplers::chain_rng(0, 0), table.columns());
            Refill::of(&table).draw(&vec![0.0; width], &(Array2::eye(width) / table.mean_square), rng).0
        });
        Self { table, noise, log_marginal: f64::NAN, filled, collapsed: Collapsed::new(), sweeps: 0 }
    }

    fn complete(&self) -> &Complete {
        self.filled.as_ref().unwrap_or(&self.table.complete)
    }

    fn partial_rows(&self) -> usize {
        if self.filled.is_some() { 0 } else { self.table.partial.len() }
    }

    /// A column of ones, as the stored rows hold it when each has this many unknowns.
    pub(crate) fn ones(&self, unknowns: usize) -> Vec<f64> {
        let complete = self.complete();
        let zeros = std::iter::repeat_n(0.0, if complete.is_reduced() { unknowns } else { 0 });
        complete.ones.iter().copied().chain(zeros).chain(std::iter::repeat_n(1.0, self.partial_rows())).collect()
    }

    /// Splits vectors over the stored rows into their dense part and their part for the rows with gaps.
    fn split<'a>(&self, vectors: ArrayView2<'a, f64>) -> (ArrayView2<'a, f64>, ArrayView2<'a, f64>) {
        vectors.split_at(Axis(1), vectors.ncols() - self.partial_rows())
    }

    fn residuals<'a>(&'a self, factors: &'a Factors) -> Residuals<'a> {
        let partial = match &self.table.dense_partial {
            _ if self.partial_rows() == 0 => Partial::None,
            Some(values) => Partial::Dense(values),
            None => Partial::Sparse(&self.table.partial),
        };
        Residuals::new(&self.complete().values, partial, factors)
    }

    /// Whether the scores can be integrated out of a Hamiltonian move.
    fn can_collapse(&self) -> bool {
        self.complete().is_reduced() && self.partial_rows() == 0
    }

    /// Whether noise and loadings trade off freely, which only that move follows.
    fn is_on_ridge(&self, factors: &Factors) -> bool {
        self.can_collapse() && 2 * factors.free.len() > self.table.columns()
    }

    /// Draws the loadings and the means, over-relaxed by `relaxation`, after the noise if `with_noise`.
    pub(crate) fn draw_columns(
        &mut self,
        factors: &mut Factors,
        with_noise: bool,
        relaxation: f64,
        rng: &mut ChainRng,
    ) {
        let (design, latent) = (factors.design(Side::Columns), factors.latent(Side::Columns));
        let (squares, pull) = self.residuals(factors).sums(design.view());
        if with_noise {
            self.noise.update(&squares, &self.counts(), rng);
        }
        let precisions = self.noise.precisions();
        let gradient = scale_columns(pull, &precisions) - factors.part(Side::Columns, latent.clone());
        let step = |metric: Metric<'_>, columns: Range<usize>, rng: &mut ChainRng| {
            let mut steps = metric.whiten(row_major(gradient.slice(s![.., columns.clone()])));
            relaxed_step(&mut steps, relaxation, rng);
            (columns, metric.colour(steps))
        };
        let (dense, sparse) = self.split(design.view());
        let information = gram(dense);
        let pieces = if self.partial_rows() == 0 {
            let shared = eigen(information.view());
            in_random_pieces(precisions.len(), self.cells(), rng, |columns, rng| {
                vec![step(Metric::separable(&shared, &precisions[columns.clone()]), columns, rng)]
            })
        } else {
            let (all, sparse) = (gram(sparse), LineMajor::new(sparse));
            let metric = |columns: Range<usize>| {
                Metric::PerLine(BatchedCholesky::new(
                    latent.len(),
                    columns.len(),
                    #[inline(always)]
                    |line, square| {
                        let column = columns.start + line;
                        square.add_matrix(precisions[column], &information);
                        add_information(square, precisions[column], column, &self.table.by_column, &sparse, &all);
                    },
                ))
            };
            in_random_pieces(precisions.len(), self.cells(), rng, |columns, rng| {
                in_blocks(columns).map(|columns| step(metric(columns.clone()), columns, rng)).collect()
            })
        };
        for (columns, steps) in pieces.into_iter().flatten() {
            let mut vectors = factors.vectors[Side::Columns].slice_mut(s![latent.clone(), columns]);
            vectors += &steps;
        }
    }

    /// The number of values in each column, drawn ones included.
    fn counts(&self) -> Vec<f64> {
        if self.filled.is_some() {
            vec![self.table.rows() as f64; self.table.columns()]
        } else {
            self.table.counts.clone()
        }
    }

    /// Draws the gaps, if they are drawn, and then the rows' unknowns.
    pub(crate) fn draw_rows(&mut self, factors: &mut Factors, relaxation: f64, rng: &mut ChainRng) {
        let (offset, latent) = (factors.offset(Side::Rows), factors.latent(Side::Rows));
        let posterior = RowPosterior::new(factors.design(Side::Rows), offset.clone(), &self.noise.variances);
        let (mut log_marginal, mut relaxation) = (0.0, relaxation);
        if let Some(filled) = &mut self.filled {
            let log_density;
            (*filled, log_density) = Refill::of(&self.table).draw(&offset, &posterior.row_precision(), rng);
            (log_marginal, relaxation) = (-log_density, 0.0);
        }
        let (complete, mut unknowns) = (self.complete(), factors.vectors[Side::Rows].slice_mut(s![latent.clone(), ..]));
        let (stored, first_partial) = (complete.values.nrows(), unknowns.ncols() - self.partial_rows());
        if complete.count > 0 {
            let conditional = posterior.given_complete(complete.values.view(), &complete.ones, complete.count);
            log_marginal += conditional.log_marginal;
            if complete.is_reduced() {
                let rest = conditional.metric.colour(bartlett(latent.len(), complete.count - stored, rng));
                unknowns.slice_mut(s![.., stored..first_partial]).assign(&rest);
            }
            let mut own = unknowns.slice_mut(s![.., ..stored]);
            let next = conditional.over_relax(own.view(), relaxation, rng);
            own.assign(&next);
        }
        let mut unknowns = unknowns.slice_mut(s![.., first_partial..]);
        let pieces = in_random_pieces(self.partial_rows(), self.table.partial.len_of_cells(), rng, |rows, rng| {
            let of_block = |rows: Range<usize>| {
                let conditional = posterior.given_partial(&self.table.partial, &self.table.by_row, rows.clone());
                (
                    conditional.log_marginal,
                    conditional.over_relax(unknowns.slice(s![.., rows.clone()]), relaxation, rng),
                    rows,
                )
            };
            in_blocks(rows).map(of_block).collect::<Vec<_>>()
        });
        for (own, next, rows) in pieces.into_iter().flatten() {
            log_marginal += own;
            unknowns.slice_mut(s![.., rows]).assign(&next);
        }
        self.log_marginal = log_marginal;
    }
}

/// A square matrix whose rows have the inner products of `size` standard normal vectors of length `length`.
fn bartlett(size: usize, length: usize, rng: &mut ChainRng) -> Array2<f64> {
    let mut factor = Array2::zeros((size, size));
    for row in 0..size {
        factor.line_mut(row)[..row].fill_with(|| normal(rng));
        factor[[row, row]] = chi_squared(length - row, rng).sqrt();
    }
    factor
}

impl Likelihood for Gaussian {
    const IS_QUADRATIC: bool = true;

    fn update_columns(&mut self, factors: &mut Factors, _: Phase, rng: &mut ChainRng) -> Option<f64> {
        self.draw_columns(factors, true, RELAXATION, rng);
        None
    }

    fn update_rows(&mut self, factors: &mut Factors, prior: &WeightPrior, phase: Phase, rng: &mut ChainRng) -> f64 {
        self.sweeps += 1;
        let is_frequent = self.is_on_ridge(factors) && self.table.columns() <= FEW_COLUMNS;
        let collapse = is_frequent || (self.can_collapse() && self.sweeps.is_multiple_of(SWEEPS_PER_TRAJECTORY));
        if collapse {
            let complete = self.filled.as_ref().unwrap_or(&self.table.complete);
            self.collapsed.update(complete, factors, prior, &mut self.noise, phase, rng);
        }
        self.draw_rows(factors, if collapse { 0.0 } else { RELAXATION }, rng);
        self.log_marginal
    }

    fn log_likelihood(&self, factors: &Factors) -> f64 {
        let (squares, _) = self.residuals(factors).sums(factors.part(Side::Rows, 0..0));
        -0.5 * dot(&squares, &self.noise.precisions())
    }

    fn quadratic(&self, factors: &Factors) -> Quadratic {
        self.residuals(factors).quadratic(self.noise.precisions())
    }

    fn cells(&self) -> usize {
        self.complete().values.len() + if self.filled.is_some() { 0 } else { self.table.partial.len_of_cells() }
    }

    fn rounds(&self, factors: &Factors) -> usize {
        // A long trajectory frees all but the weights, which then set the pace.
        if self.is_on_ridge(factors) { ROUNDS_ON_RIDGE } else { 1 }
    }

    fn information(&self) -> f64 {
        dot(&self.table.counts, &self.noise.precisions())
    }

    fn record(&self, factors: &Factors, threshold: f64) -> Record {
        quantities::record(self, factors, threshold)
    }

    fn snapshot(&self, factors: &Factors) -> Snapshot {
        quantities::snapshot(self, factors)
    }
}
