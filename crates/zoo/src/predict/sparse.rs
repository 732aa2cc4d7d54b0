//! Following rows that are mostly gaps, at a cost in proportion to the cells that they have.
//!
//! The gaps are left out, so each latent cell is drawn given its row's unknowns and not with those integrated out.

use ndarray::Array2;
use stickbreak_autodiff::kernels::vectorized;

use crate::data::sparse_rows::SparseRows;
use crate::family::latent::{ColumnCells, ColumnLaw};
use crate::family::outliers::Contamination;
use crate::gibbs::normal::block::{RowLaw, draw_weight};
use crate::gibbs::normal::table::SparseCodes;
use crate::linalg::{LineMajor, column_squares, scale_columns};
use crate::numeric::normal;
use crate::predict::family::{RowBlock, Unknowns};
use crate::predict::follower::{Follower, Watch, draw_unknowns, streams_of};
use crate::row_rng::RowStreams;

pub(crate) struct SparseFollower<'a> {
    laws: &'a [ColumnLaw],
    known: &'a Array2<f64>,
    codes: SparseCodes,
    /// The latent values row by row, and the same as rows x columns.
    latents: SparseRows,
    table: Array2<f64>,
    counts: Vec<f64>,
    streams: RowStreams,
}

impl<'a> SparseFollower<'a> {
    pub(crate) fn new(block: &'a RowBlock, laws: &'a [ColumnLaw], seed: u64) -> Self {
        let mut values = SparseRows::new(laws.len());
        block.values.rows().into_iter().for_each(|row| values.push_dense(row.iter().copied()));
        let codes = values.map(|column, value| laws[column].encode(value));
        Self {
            laws,
            known: &block.known,
            latents: codes.map(|column, code| laws[column].first_latent(code)),
            table: block.values.clone(),
            counts: (0..codes.len()).map(|row| codes.columns.get(row).len() as f64).collect(),
            codes: SparseCodes::new(&codes),
            streams: streams_of(&block.values, seed),
        }
    }

    /// The mean of each latent value given these unknowns, row by row.
    fn means(&self, law: &RowLaw, unknowns: &Array2<f64>) -> Vec<f64> {
        let (posterior, unknowns) = (&law.posterior, LineMajor::new(unknowns.view()));
        let (design, mut means) = (posterior.by_column(), Vec::with_capacity(self.latents.len_of_cells()));
        vectorized(
            #[inline(always)]
            || {
                for row in 0..self.latents.len() {
                    for (column, _) in self.latents.row(row) {
                        let signal = unknowns.dot(row, design, column) / posterior.inverse_sds[column];
                        means.push(signal + posterior.offset(self.known, row, column));
                    }
                }
            },
        );
        means
    }

    /// Redraws the latent values about these means. `spreads` multiply each row's noise.
    fn redraw(&mut self, law: &RowLaw, means: &[f64], spreads: &[f64], watch: Watch<'_>) {
        let [mut own_means, mut sds, mut values] = [const { Vec::new() }; 3];
        let (mut streams, mut first) = (RowStreams::consecutive(0, 0..0), 0);
        for (column, family) in self.laws.iter().enumerate() {
            let rows = self.codes.by_column.columns.get(column);
            let own = first..first + rows.len();
            let (places, sd) = (&self.codes.places[own.clone()], law.posterior.inverse_sds[column].recip());
            first = own.end;
            refill(&mut own_means, places.iter().map(|&place| means[place]));
            refill(&mut sds, rows.iter().map(|&row| sd * spreads[row as usize]));
            let cells = ColumnCells { codes: &self.codes.by_column.values[own], means: &own_means, sds: &sds };
            let shares = Contamination::of(law.outliers.as_ref(), column);
            watch(column, cells, shares, rows);
            if rows.is_empty() {
                continue;
            }
            refill(&mut values, places.iter().map(|&place| self.latents.values[place]));
            refill(&mut streams.rngs, rows.iter().map(|&row| self.streams.rngs[row as usize]));
            refill(&mut streams.levels, rows.iter().map(|&row| self.streams.levels[row as usize]));
            family.redraw(cells, shares, &mut streams, &mut values);
            for (cell, (&row, &place)) in rows.iter().zip(places).enumerate() {
                let row = row as usize;
                (self.streams.rngs[row], self.streams.levels[row]) = (streams.rngs[cell], streams.levels[cell]);
                (self.latents.values[place], self.table[[row, column]]) = (values[cell], values[cell]);
            }
        }
    }
}

fn refill<T>(buffer: &mut Vec<T>, items: impl Iterator<Item = T>) {
    buffer.clear();
    buffer.extend(items);
}

impl Follower for SparseFollower<'_> {
    fn step(&mut self, law: &RowLaw, watch: Watch<'_>) -> Unknowns<'_> {
        let rows = 0..self.latents.len();
        let conditional = law.posterior.given_partial(&self.latents, self.known, &self.codes.row_lists, rows.clone());
        let (mean, shape) = (conditional.mean(), law.row_shape().unwrap_or(f64::MAX));
        let deviates = Array2::from_shape_fn(mean.dim(), |(_, row)| normal(&mut self.streams.rngs[row]));
        let (deviations, mut squares) = (conditional.metric.colour(deviates), column_squares(&mean));
        let mut centres = self.means(law, &mean).into_iter();
        for row in rows.clone() {
            let errors = self.latents.row(row).zip(&mut centres);
            let square = |((column, value), centre): ((usize, f64), f64)| {
                ((value - centre) * law.posterior.inverse_sds[column]).powi(2)
            };
            squares[row] += errors.map(square).sum::<f64>();
        }
        let spread =
            |row: usize| draw_weight(shape, self.counts[row], squares[row], &mut self.streams.rngs[row]).powf(-0.5);
        let spreads: Vec<f64> = rows.map(spread).collect();
        let means = self.means(law, &(scale_columns(deviations.clone(), &spreads) + &mean));
        self.redraw(law, &means, &spreads, watch);
        draw_unknowns(law, [&self.counts, &squares], [mean, deviations], self.table.view(), &mut self.streams)
    }
}
