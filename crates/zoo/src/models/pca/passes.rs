//! Fitting a table too long to hold, in a few passes over its rows.
//!
//! A pass draws each row's weight and latent cells under the fit so far, and sums the weighted rows into one scatter
//! matrix, on which sweeps cost nothing that grows with the rows. The chains then hold the last pass's draw fixed.

use std::sync::Arc;

use ndarray::{Array2, Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use stickbreak_autodiff::kernels::axpy;

use crate::data::columns::Columns;
use crate::data::covariates::{Coding, known_vectors};
use crate::data::reals::{RealData, check_finite};
use crate::data::scatter::{Complete, is_tall};
use crate::error::Error;
use crate::family::latent::{ColumnLaw, Treatment};
use crate::family::outliers::Contamination;
use crate::gibbs::State;
use crate::gibbs::normal::Gaussian;
use crate::gibbs::normal::block::{RowLaw, rows_per_block};
use crate::gibbs::normal::latents::{WorkingRows, weighted_lines};
use crate::gibbs::normal::quantities::row_model;
use crate::gibbs::normal::rows::RowPosterior;
use crate::gibbs::normal::table::{CodedTable, Layout, NoiseModel};
use crate::linalg::{Rows, gather_columns, gram, row_major};
use crate::models::pca::joined::Pca;
use crate::numeric::mean;
use crate::predict::latent::FollowedRows;
use crate::predict::{NewRows, Query};
use crate::run::scout::scout_rng;
use crate::signal::factors::Side;
use crate::signal::row_model::RowModel;

/// Passes go on until the sample's error, as the latent cells repeat it, is this share of the whole table's.
const TOLERATED_ERROR: f64 = 0.3;
const MOST_PASSES: usize = 8;
/// The share of the information that rows' weights and strays are taken to hide.
const LEAST_HIDDEN: f64 = 0.005;
/// The steps that rows take if their cells are graded or censored, and so start far from any draw.
const LATENT_STEPS: usize = 4;
const BLOCKS_PER_PIECE: usize = 8;

/// What one pass does to each block of rows. It can be sent to other processes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BlockStep {
    map: Columns,
    laws: Vec<ColumnLaw>,
    coding: Coding,
    model: RowModel,
    with_means: bool,
    carry_over: f64,
    seed: u64,
}

/// What some rows add up to in one pass. Its size does not depend on their number. The default is that of no rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RowSums {
    /// The rows that have values, and the values in each column.
    rows: usize,
    counts: Vec<f64>,
    /// The inner products of the known vectors and the columns.
    products: Array2<f64>,
}

impl RowSums {
    /// Adds the sums of other rows from the same step.
    ///
    /// # Panics
    /// If they come from a table of another width.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        if self.rows == 0 || other.rows == 0 {
            return if self.rows == 0 { other } else { self };
        }
        axpy(1.0, &other.counts, &mut self.counts);
        Self { rows: self.rows + other.rows, products: self.products + other.products, ..self }
    }
}

impl BlockStep {
    /// The sums of some rows. What is drawn for a row depends on its values, and not on where or how often it is met.
    pub fn apply<'a>(&self, rows: impl Into<Query<'a>>) -> Result<RowSums, Error> {
        let Query { rows: NewRows { values, .. }, covariates } = rows.into();
        if values.ncols() != self.map.columns.len() {
            return Err(Error::Shape(format!(
                "the rows have {} columns, and the table has {}",
                values.ncols(),
                self.map.columns.len()
            )));
        }
        let known = known_vectors(self.coding.encode(covariates, values.nrows())?.view(), true);
        let (law, size) =
            (RowLaw::new(RowPosterior::of(&self.model), self.model.outliers.clone()), rows_per_block(self.laws.len()));
        let of_piece = |first: usize| {
            let (mut blocks, mut latents, mut counts) = (Vec::new(), Vec::new(), vec![0.0; self.laws.len()]);
            for first in (first..values.nrows().min(first + BLOCKS_PER_PIECE * size)).step_by(size) {
                let own = first..values.nrows().min(first + size);
                check_finite(values.slice(s![own.clone(), ..]), first)?;
                let mut block = self.map.standardise(values.slice(s![own.clone(), ..]));
                let kept: Vec<usize> =
                    (0..own.len()).filter(|&row| block.line(row).iter().any(|value| !value.is_nan())).collect();
                if kept.len() < own.len() {
                    block = row_major(block.select(Axis(0), &kept).view());
                }
                if kept.is_empty() {
                    continue;
                }
                let followed = self.follow(&law, &block, gather_columns(known.slice(s![.., own]), &kept));
                counts.iter_mut().for_each(|count| *count += kept.len() as f64);
                followed.rows.gaps().for_each(|[column, _]| counts[column] -= 1.0);
                blocks.push(followed.rows);
                latents.push(followed.latents);
            }
            let lines = weighted_lines(&blocks, &latents);
            let skipped = usize::from(!self.with_means).min(lines.nrows());
            Ok(RowSums { rows: lines.ncols(), counts, products: gram(lines.slice(s![skipped.., ..])) })
        };
        let firsts: Vec<usize> = (0..values.nrows()).step_by(BLOCKS_PER_PIECE * size).collect();
        // A few pieces at a time are summed in order, so that neither memory nor rounding depends on the threads.
        firsts.chunks(16).try_fold(RowSums::default(), |sums, firsts| {
            let pieces: Result<Vec<RowSums>, Error> = firsts.par_iter().copied().map(of_piece).collect();
            Ok(pieces?.into_iter().fold(sums, RowSums::merge))
        })
    }

    fn follow(&self, law: &RowLaw, values: &Array2<f64>, known: Array2<f64>) -> FollowedRows {
        let is_robust = law.outliers.is_some();
        let mut own = FollowedRows::new(values, known.clone(), &self.laws, is_robust, self.seed);
        let is_latent =
            self.laws.iter().any(|law| law.treatment() == Treatment::Ordinal || law.open_ends() != [false; 2]);
        for _ in 0..if is_latent || self.carry_over != 0.0 { LATENT_STEPS } else { usize::from(is_robust) } {
            if self.carry_over != 0.0 {
                own.rows.carry_over(self.carry_over, [own.latents.values.view(), known.view()], None);
            }
            own.complete(law, false);
            own.redraw(law, &self.laws, |_, _, _| {});
        }
        if is_robust || own.rows.gaps().next().is_some() {
            own.complete(law, false);
        }
        if self.carry_over != 0.0 {
            // The first row's forerunner is in another block, so what it inherits is unknown.
            own.latents.weights[0] = 0.0;
        }
        own
    }

    /// The sums of the rows that some data hold, and of those that they have reduced.
    pub(crate) fn apply_to_held(&self, data: &RealData) -> Result<RowSums, Error> {
        const ROWS_AT_ONCE: usize = 1 << 14;
        let unheld =
            || Error::Setting("these data keep only a sample of their rows, so fit them with fit_in_passes".into());
        let (held, mut sums) = (data.held.as_ref().ok_or_else(unheld)?, RowSums::default());
        for (first, numbers) in (0..).step_by(ROWS_AT_ONCE).zip(held.numbers.chunks(ROWS_AT_ONCE)) {
            let values = held.cells.dense(first..first + numbers.len());
            sums = sums.merge(self.apply(NewRows::from(&values).given(&data.covariates.select(numbers)))?);
        }
        let Some(folded) = data.folded() else { return Ok(sums) };
        // Such data are fitted with plain noise, under which a code is an affine function of its value.
        let standardised =
            |(column, law): (usize, &ColumnLaw)| (column, law.expected(0.0, 1.0, Contamination::default()), law.unit());
        let columns: Vec<_> = self.map.originals().into_iter().zip(&self.laws).map(standardised).collect();
        let counts = vec![folded.count as f64; columns.len()];
        Ok(sums.merge(RowSums { rows: folded.count, counts, products: folded.products(&columns, self.with_means) }))
    }
}

impl Pca<'_> {
    /// Goes from the fit of the sample to one of all the rows.
    pub(crate) fn take_in_passes<E: From<Error>>(
        &mut self,
        pass: &mut impl FnMut(&BlockStep) -> Result<RowSums, E>,
    ) -> Result<(), E> {
        let (Some(mut state), sample, rng) = (self.scouted.take(), self.table.clone(), &mut scout_rng()) else {
            return Ok(());
        };
        let kept: Vec<f64> =
            sample.informative.iter().zip(&sample.counts).map(|(informative, count)| informative / count).collect();
        let hidden = 1.0 - mean(&sample.informative) / sample.rows as f64;
        let hidden = hidden.max(if sample.noise == NoiseModel::Robust { LEAST_HIDDEN } else { 1e-9 });
        let shortfall = (self.data.rows as f64 / sample.rows as f64).sqrt() / TOLERATED_ERROR;
        for seed in 0..((shortfall.ln() / -hidden.ln()).ceil() as u64).clamp(1, MOST_PASSES as u64) {
            let State { factors, likelihood, .. } = &mut state;
            let (map, laws, with_means) = (sample.map.clone(), sample.laws.clone(), sample.noise != NoiseModel::Basic);
            let (model, carry_over) = (row_model(likelihood, factors), sample.carry_over);
            let RowSums { rows, counts, mut products } =
                pass(&BlockStep { map, laws, coding: self.coding.clone(), model, with_means, carry_over, seed })?;
            let known = sample.known.nrows();
            if products.nrows() != known + sample.columns() || !is_tall(rows, products.nrows()) {
                return Err(Error::Shape(format!(
                    "a pass over the table met {rows} rows, where its sample had {}",
                    sample.rows
                ))
                .into());
            }
            products
                .diag_mut()
                .iter_mut()
                .skip(known)
                .for_each(|square| *square += rows as f64 * sample.noise_floor().powi(2));
            let informative = counts.iter().zip(&kept).map(|(count, kept)| count * kept).collect();
            self.table =
                Arc::new(CodedTable { layout: Layout::Summed, rows, counts, informative, ..(*sample).clone() });
            let working = WorkingRows::Dense(Complete::from_products(&products, known, rows));
            *likelihood =
                Gaussian::fixed(self.table.clone(), working, likelihood.noise.clone(), likelihood.outliers.clone());
            factors.lines[Side::Rows] = rows;
            likelihood.draw_rows(factors, 0.0, rng);
            self.scout()?.run(&mut state, rng)?;
        }
        self.scouted = Some(state);
        Ok(())
    }
}
