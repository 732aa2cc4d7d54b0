//! What warm-up learns about how to take a table, and then holds: its stand-ins, its cuts, the information that its
//! cells keep, and what carries over from row to row.

use std::sync::Arc;

use ndarray::{Axis, s};
use stickbreak_autodiff::kernels::dot;
use stickbreak_diagnostics::median;
use stickbreak_samplers::ChainRng;

use crate::family::latent::{ColumnCells, Treatment};
use crate::family::normal_tails::normal_quantile;
use crate::gibbs::normal::Gaussian;
use crate::gibbs::normal::block::LatentRows;
use crate::gibbs::normal::latents::{Latents, for_each_sparse_column};
use crate::gibbs::normal::table::{CodedTable, Layout};
use crate::linalg::{Rows, column_squares, product, scale_columns, squared_norm};
use crate::signal::factors::{Factors, Side};

/// A smaller share widens the spectrum of the noise by under 4%, which the detection margin absorbs. Ignoring it
/// leaves the answer for a sorted table the same as for a shuffled one.
const LEAST_CARRY_OVER: f64 = 0.25;
const MOST_CARRY_OVER: f64 = 0.98;
/// The points at which a column's signal is tried.
const NODES: usize = 9;

impl Gaussian {
    /// The median over the columns of the correlation between a row's residual and the last one's.
    fn residual_autocorrelation(&self, factors: &Factors, latents: &[LatentRows]) -> f64 {
        let (law, mut first, mut sums) = (self.row_law(factors), 0, vec![[0.0; 2]; self.table.columns()]);
        for block in latents {
            let known = self.table.known.slice(s![.., first..first + block.weights.len()]);
            let roots: Vec<f64> = block.weights.iter().map(|weight| weight.sqrt()).collect();
            let residuals = scale_columns(law.residuals(known, &block.values), &roots);
            for (column, [products, squares]) in sums.iter_mut().enumerate() {
                let line = residuals.line(column);
                *products += dot(line, &line[1..]);
                *squares += 0.5 * (squared_norm(&line[1..]) + squared_norm(&line[..line.len() - 1]));
            }
            first += block.weights.len();
        }
        let correlation = median(sums.into_iter().map(|[products, squares]| products / squares.max(1e-300)).collect());
        let error = ((self.table.rows * self.table.columns()) as f64).powf(-0.5) + 0.5 / self.table.rows as f64;
        let is_material = correlation.abs() > LEAST_CARRY_OVER.max(5.0 * error);
        if is_material { correlation.clamp(-MOST_CARRY_OVER, MOST_CARRY_OVER) } else { 0.0 }
    }

    fn revise_carry_over(&self, table: &mut CodedTable, factors: &Factors) {
        let (Latents::Blocks(latents), Layout::Blocks(blocks), true) =
            (&self.latents, &mut table.layout, table.is_ordered)
        else {
            return;
        };
        let share = self.residual_autocorrelation(factors, latents);
        let (mut first, mut before, mut spread) = (0, None, 0.0);
        for (block, latents) in blocks.iter_mut().zip(latents) {
            let lines = [latents.values.view(), table.known.slice(s![.., first..first + block.len()])];
            block.carry_over(share, lines, before);
            before = Some(lines.map(|lines| lines.index_axis_move(Axis(1), block.len() - 1)));
            let centred = &latents.values - &product(factors.offsets(Side::Rows).t(), lines[1]);
            spread += dot(&column_squares(&centred), &latents.weights) / table.rows as f64;
            first += block.len();
        }
        // The signal of a row by itself makes up what the noise leaves of its variance.
        let noise = self.noise.variances.iter().sum::<f64>() / (1.0 - share * share);
        let ratio = (spread - noise) / squared_norm(factors.weighted(Side::Columns, factors.free.clone()).flat());
        (table.carry_over, table.signal_ratio) =
            (share, ratio.max((1.0 + share.abs()).powi(-2)).sqrt().min((1.0 - share.abs()).recip()));
    }

    pub(crate) fn revise_table(&mut self, factors: &mut Factors, rng: &mut ChainRng) {
        let Some(mut outliers) = self.outliers.clone().filter(|_| !matches!(self.latents, Latents::None)) else {
            return;
        };
        let mut table = (*self.table).clone();
        let (means, signals) =
            (factors.offsets(Side::Rows), column_squares(&factors.weighted(Side::Columns, factors.free.clone())));
        for (column, law) in table.laws.iter_mut().enumerate() {
            let shares = &mut outliers.end_shares[column];
            let stand_ins = law.revise(outliers.row_shape.unwrap_or(f64::INFINITY), shares);
            let at_node = |node: usize| {
                let signal = signals[column].sqrt() * normal_quantile((node as f64 + 0.5) / NODES as f64);
                law.information(means[[0, column]] + signal, self.noise.variances[column].sqrt())
            };
            let kept = (1.0 - stand_ins - shares[0] - shares[1]).max(0.0) * (1.0 - outliers.stray_share);
            table.informative[column] =
                table.counts[column] * kept * (0..NODES).map(at_node).sum::<f64>() / NODES as f64;
        }
        self.revise_carry_over(&mut table, factors);
        (self.table, self.outliers) = (Arc::new(table), Some(outliers));
        self.refresh(factors, None, rng);
        self.draw_rows(factors, 0.0, rng);
    }

    /// Calls `visit` with the row and the column of each continuous cell that is now drawn as a stray.
    pub(crate) fn for_each_stray(&self, mut visit: impl FnMut(usize, usize)) {
        let is_stray = |column: usize, code: f64, latent: f64| {
            code.is_finite() && code != latent && self.table.laws[column].treatment() != Treatment::Ordinal
        };
        match (&self.latents, &self.table.layout) {
            (Latents::Blocks(latents), _) => {
                for ((block, rows), latents) in self.table.blocks().zip(latents) {
                    let cells = block.codes.indexed_iter().zip(&latents.values);
                    cells
                        .filter(|(((column, _), code), latent)| is_stray(*column, **code, **latent))
                        .for_each(|(((column, row), _), _)| visit(rows.start + row, column));
                }
            }
            (Latents::Cells(values, _), Layout::Sparse(sparse)) => {
                let cells = (0..sparse.by_column.len())
                    .flat_map(|column| sparse.by_column.row(column).map(move |(row, code)| (row, column, code)));
                cells
                    .zip(values)
                    .filter(|((_, column, code), latent)| is_stray(*column, *code, **latent))
                    .for_each(|((row, column, _), _)| visit(row, column));
            }
            _ => {}
        }
    }

    /// Calls `visit` on each column's cells, with their laws given the rest of the table, and their latent values.
    pub(crate) fn inspect(&self, factors: &Factors, mut visit: impl FnMut(usize, ColumnCells<'_>, &[f64])) {
        match (&self.latents, &self.table.layout) {
            (Latents::Blocks(latents), Layout::Blocks(blocks)) => {
                let law = self.row_law(factors);
                for (block, latents) in blocks.iter().zip(latents) {
                    law.for_each_column(block, &mut latents.clone(), |column, cells, values| {
                        visit(column, cells, values)
                    });
                }
            }
            (Latents::Cells(values, weights), Layout::Sparse(sparse)) => {
                for_each_sparse_column(sparse, factors, &self.noise.variances, weights, |column, cells, own| {
                    visit(column, cells, &values[own])
                });
            }
            _ => {}
        }
    }
}
