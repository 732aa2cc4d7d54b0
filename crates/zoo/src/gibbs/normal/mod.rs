//! The Gaussian likelihood's part of a Gibbs sweep.
//!
//! The stored rows are the working rows or their reduction. A reduction is followed by one zero row for each unknown,
//! to carry the unknowns of all the rows that it made zero.

pub(crate) mod block;
pub(crate) mod collapsed;
pub(crate) mod conditioned;
pub(crate) mod latents;
pub(crate) mod marginal;
pub(crate) mod noise;
pub(crate) mod quantities;
pub(crate) mod refresh;
pub(crate) mod residuals;
pub(crate) mod revise;
pub(crate) mod rows;
pub(crate) mod start;
pub(crate) mod table;

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, Axis, s};
use stickbreak_autodiff::kernels::dot;
use stickbreak_samplers::{ChainRng, Phase};

use crate::data::scatter::Complete;
use crate::family::latent::Treatment;
use crate::family::outliers::Outliers;
use crate::gibbs::Likelihood;
use crate::gibbs::normal::collapsed::{Collapsed, FEW_COLUMNS};
use crate::gibbs::normal::latents::{Latents, WorkingRows};
use crate::gibbs::normal::noise::Noise;
use crate::gibbs::normal::residuals::Residuals;
use crate::gibbs::normal::rows::{RowPosterior, add_information, relaxed_step};
use crate::gibbs::normal::table::CodedTable;
use crate::gibbs::quadratic::Quadratic;
use crate::linalg::{BatchedCholesky, LineMajor, Metric, Rows, column_squares, eigen, gram, row_major, scale_columns};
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
    pub(crate) table: Arc<CodedTable>,
    pub(crate) noise: Noise,
    pub(crate) outliers: Option<Outliers>,
    pub(crate) latents: Latents,
    pub(crate) working: Arc<WorkingRows>,
    /// The log likelihood of the working rows with their unknowns integrated out, as of the last update of those.
    log_working: f64,
    /// That of the latent cells with the gaps and the weights integrated out as well, where the gaps are drawn.
    pub(crate) log_latent: Option<f64>,
    collapsed: Collapsed,
    sweeps: usize,
}

impl Gaussian {
    pub(crate) fn new(table: Arc<CodedTable>, noise: Noise, outliers: Option<Outliers>) -> Self {
        let latents = Latents::start(&table);
        let working = latents.working_rows(&table);
        let draws_gaps = table.has_gaps() && matches!(working, WorkingRows::Dense(_));
        Self {
            latents: if draws_gaps || outliers.is_some() { latents } else { Latents::None },
            ..Self::fixed(table, working, noise, outliers)
        }
    }

    /// With working rows that never change.
    pub(crate) fn fixed(
        table: Arc<CodedTable>,
        working: WorkingRows,
        noise: Noise,
        outliers: Option<Outliers>,
    ) -> Self {
        let (latents, working, collapsed) = (Latents::None, Arc::new(working), Collapsed::new());
        Self { table, noise, outliers, latents, working, log_working: f64::NAN, log_latent: None, collapsed, sweeps: 0 }
    }

    pub(crate) fn posterior(&self, factors: &Factors) -> RowPosterior {
        RowPosterior::new(factors.design(Side::Rows), factors.offsets(Side::Rows), &self.noise.variances)
    }

    /// As of the last update of the rows.
    pub(crate) fn log_marginal(&self, factors: &Factors) -> f64 {
        // A graded column's latent scale is all but arbitrary, so its density is taken in units of its own sd.
        let signals = column_squares(&factors.weighted(Side::Columns, factors.free.clone()));
        let graded = self.table.laws.iter().enumerate().filter(|(_, law)| law.treatment() == Treatment::Ordinal);
        let rescaling = graded
            .map(|(column, _)| 0.5 * self.table.counts[column] * (signals[column] + self.noise.variances[column]).ln());
        let jacobian =
            |(row, weight): (usize, &f64)| 0.5 * self.table.codes.columns.get(row).len() as f64 * weight.ln();
        rescaling.sum::<f64>()
            + self.log_latent.unwrap_or_else(|| {
                self.log_working + self.latents.weights().iter().enumerate().map(jacobian).sum::<f64>()
            })
    }

    /// The working rows, if their unknowns can be integrated out of a Hamiltonian move.
    pub(crate) fn reduced(&self) -> Option<&Complete> {
        match &*self.working {
            WorkingRows::Dense(rows) if rows.is_reduced() => Some(rows),
            _ => None,
        }
    }

    /// Whether noise and loadings trade off freely, which only that move follows.
    fn is_on_ridge(&self, factors: &Factors) -> bool {
        self.reduced().is_some() && 2 * factors.free.len() > self.table.columns()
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
        let (squares, pull) = Residuals::new(&self.working, factors).sums(design.view());
        if with_noise {
            let counts = match *self.working {
                WorkingRows::Dense(_) => vec![self.table.rows as f64; squares.len()],
                WorkingRows::Sparse(..) => self.table.counts.clone(),
            };
            self.noise.update(&squares, &counts, rng);
        }
        let precisions = self.noise.precisions();
        let gradient = scale_columns(pull, &precisions) - factors.part(Side::Columns, latent.clone());
        let step = |metric: Metric<'_>, columns: Range<usize>, rng: &mut ChainRng| {
            let mut steps = metric.whiten(row_major(gradient.slice(s![.., columns.clone()])));
            relaxed_step(&mut steps, relaxation, rng);
            (columns, metric.colour(steps))
        };
        let information = gram(design.view());
        let pieces = if let WorkingRows::Sparse(_, _, cells) = &*self.working {
            let by_row = LineMajor::new(design.view());
            let metric = |columns: Range<usize>| {
                Metric::PerLine(BatchedCholesky::new(
                    latent.len(),
                    columns.len(),
                    #[inline(always)]
                    |line, square| {
                        let column = columns.start + line;
                        add_information(square, precisions[column], column, &cells.column_lists, &by_row, &information);
                    },
                ))
            };
            in_random_pieces(precisions.len(), self.cells(), rng, |columns, rng| {
                in_blocks(columns).map(|columns| step(metric(columns.clone()), columns, rng)).collect()
            })
        } else {
            let shared = eigen(information.view());
            in_random_pieces(precisions.len(), self.cells(), rng, |columns, rng| {
                vec![step(Metric::separable(&shared, &precisions[columns.clone()]), columns, rng)]
            })
        };
        for (columns, steps) in pieces.into_iter().flatten() {
            let mut vectors = factors.vectors[Side::Columns].slice_mut(s![latent.clone(), columns]);
            vectors += &steps;
        }
    }

    /// Draws the rows' unknowns, and sets their known vectors to those of the working rows.
    pub(crate) fn draw_rows(&mut self, factors: &mut Factors, relaxation: f64, rng: &mut ChainRng) {
        let (posterior, latent, count) = (self.posterior(factors), factors.latent(Side::Rows), factors.len());
        let (WorkingRows::Dense(Complete { known, .. }) | WorkingRows::Sparse(_, known, _)) = &*self.working;
        let (stored, spare) = (known.ncols(), self.reduced().map_or(0, |_| latent.len()));
        let vectors = &mut factors.vectors[Side::Rows];
        if vectors.ncols() != stored + spare {
            *vectors = Array2::zeros((count, stored + spare));
        }
        vectors.slice_mut(s![..latent.start, ..stored]).assign(known);
        let (mut unknowns, mut rest) = vectors.slice_mut(s![latent.clone(), ..]).split_at(Axis(1), stored);

        let updates = match &*self.working {
            WorkingRows::Dense(rows) => {
                let conditional = posterior.given_complete(rows);
                if rows.is_reduced() {
                    rest.assign(&conditional.metric.colour(bartlett(latent.len(), rows.count - stored, rng)));
                }
                vec![vec![(
                    conditional.log_marginal,
                    conditional.over_relax(unknowns.view(), relaxation, rng),
                    0..stored,
                )]]
            }
            WorkingRows::Sparse(rows, known, cells) => {
                in_random_pieces(stored, rows.len_of_cells(), rng, |own, rng| {
                    let of_block = |own: Range<usize>| {
                        let conditional = posterior.given_partial(rows, known, &cells.row_lists, own.clone());
                        (
                            conditional.log_marginal,
                            conditional.over_relax(unknowns.slice(s![.., own.clone()]), relaxation, rng),
                            own,
                        )
                    };
                    in_blocks(own).map(of_block).collect()
                })
            }
        };
        self.log_working = 0.0;
        for (log_marginal, next, rows) in updates.into_iter().flatten() {
            self.log_working += log_marginal;
            unknowns.slice_mut(s![.., rows]).assign(&next);
        }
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
        let (working, is_due) =
            (self.working.clone(), is_frequent || self.sweeps.is_multiple_of(SWEEPS_PER_TRAJECTORY));
        let mut relaxation = if matches!(self.latents, Latents::None) { RELAXATION } else { 0.0 };
        if let WorkingRows::Dense(rows) = &*working
            && rows.is_reduced()
            && is_due
        {
            let has_latents = !matches!(self.latents, Latents::None);
            self.collapsed.update(rows, factors, prior, &mut self.noise, (phase, has_latents), rng);
            relaxation = 0.0;
        }
        self.refresh(factors, Some(prior), rng);
        self.draw_rows(factors, relaxation, rng);
        self.log_marginal(factors)
    }

    fn resize(&mut self, factors: &mut Factors, prior: &WeightPrior, components: usize, rng: &mut ChainRng) {
        self.resize_signal(factors, prior, components, rng);
        self.collapsed.restart();
    }

    fn revise(&mut self, factors: &mut Factors, rng: &mut ChainRng) {
        self.revise_table(factors, rng);
    }

    fn log_likelihood(&self, factors: &Factors) -> f64 {
        let (squares, _) = Residuals::new(&self.working, factors).sums(factors.part(Side::Rows, 0..0));
        -0.5 * dot(&squares, &self.noise.precisions())
    }

    fn quadratic(&self, factors: &Factors) -> Quadratic {
        Residuals::new(&self.working, factors).quadratic(self.noise.precisions())
    }

    fn cells(&self) -> usize {
        match &*self.working {
            WorkingRows::Dense(rows) => rows.values.len(),
            WorkingRows::Sparse(rows, ..) => rows.len_of_cells(),
        }
    }

    fn work(&self, factors: &Factors) -> usize {
        // A trajectory on the ridge is some tens of products with the reduced rows.
        let passed = if matches!(self.latents, Latents::None) { 0 } else { self.table.codes.len_of_cells() };
        (passed + self.cells() * if self.is_on_ridge(factors) { 32 } else { 4 }) * (factors.len() + 8) / 2
    }

    fn rounds(&self, factors: &Factors) -> usize {
        // A long trajectory frees all but the weights, which then set the pace.
        if self.is_on_ridge(factors) { ROUNDS_ON_RIDGE } else { 1 }
    }

    fn information(&self) -> f64 {
        let counts = if matches!(*self.working, WorkingRows::Dense(_)) {
            &vec![self.table.rows as f64; self.table.columns()]
        } else {
            &self.table.counts
        };
        dot(counts, &self.noise.precisions())
    }

    fn record(&self, factors: &Factors, threshold: f64) -> Record {
        quantities::record(self, factors, threshold)
    }

    fn snapshot(&self, factors: &Factors) -> Snapshot {
        quantities::snapshot(self, factors)
    }
}
