//! Putting a fit to work on rows: scores, gaps and simulations.

pub(crate) mod calls;
pub(crate) mod check;
pub(crate) mod drawn_scores;
pub(crate) mod family;
pub(crate) mod follower;
pub(crate) mod gaps;
pub(crate) mod latent;
pub(crate) mod misfit;
pub(crate) mod reconstruct;
pub(crate) mod scores;
pub(crate) mod sparse;
pub(crate) mod tracker;

use ndarray::{Array2, ArrayView2, Axis};
use rand::RngExt;
use rayon::prelude::*;
use stickbreak_samplers::{ChainRng, chain_rng};

use crate::data::counts::check_counts;
use crate::data::covariates::{Covariates, known_vectors};
use crate::data::reals::check_finite;
use crate::error::Error;
use crate::family::counts::CountFamily;
use crate::family::outliers::Contamination;
use crate::fit::predictor::{Family, Predictor};
use crate::linalg::{Rows, gather_columns, row_major, scale_columns};
use crate::numeric::{gamma, normals};
use crate::predict::family::RowBlock;
use crate::signal::row_model::RowModel;

/// The first of the random streams that predictions use.
const FIRST_STREAM: usize = 1 << 24;

pub(crate) const ROWS_AT_ONCE: usize = 256;
/// The most cells that one call simulates.
const MOST_SIMULATED: usize = 1 << 30;

/// Rows to predict for, with the fit's columns in the fit's order and NaN in each gap. An image is one row.
#[derive(Debug, Clone, Copy)]
pub struct NewRows<'a> {
    /// Rows x columns.
    pub values: ArrayView2<'a, f64>,
    /// For counts that were fitted with an exposure: one for each cell, each row (n x 1) or each column (1 x d).
    pub exposure: Option<ArrayView2<'a, f64>>,
}

impl<'a> From<ArrayView2<'a, f64>> for NewRows<'a> {
    fn from(values: ArrayView2<'a, f64>) -> Self {
        Self { values, exposure: None }
    }
}

impl<'a> From<&'a Array2<f64>> for NewRows<'a> {
    fn from(values: &'a Array2<f64>) -> Self {
        values.view().into()
    }
}

impl<'a> NewRows<'a> {
    /// These rows with their covariates, which a fit that has any needs.
    pub fn given(self, covariates: &'a Covariates) -> Query<'a> {
        Query { rows: self, covariates: Some(covariates) }
    }
}

/// Rows to predict for, with any covariates. Arrays and [`NewRows`] convert into it.
#[derive(Debug, Clone, Copy)]
pub struct Query<'a> {
    pub(crate) rows: NewRows<'a>,
    pub(crate) covariates: Option<&'a Covariates>,
}

impl<'a, Rows: Into<NewRows<'a>>> From<Rows> for Query<'a> {
    fn from(rows: Rows) -> Self {
        Self { rows: rows.into(), covariates: None }
    }
}

/// A query that suits its fit.
pub(crate) struct CheckedRows<'a> {
    pub(crate) values: ArrayView2<'a, f64>,
    exposure: Option<ArrayView2<'a, f64>>,
    /// Ones and then the covariates' terms, as those x rows.
    known: Array2<f64>,
}

impl CheckedRows<'_> {
    pub(crate) fn all(&self) -> Vec<usize> {
        (0..self.values.nrows()).collect()
    }

    /// The rows that have a gap, and those that have none.
    pub(crate) fn partition(&self) -> (Vec<usize>, Vec<usize>) {
        (0..self.values.nrows()).partition(|&row| self.values.row(row).iter().any(|value| value.is_nan()))
    }
}

impl Predictor {
    pub(crate) fn check_rows<'a>(&self, Query { rows, covariates }: Query<'a>) -> Result<CheckedRows<'a>, Error> {
        let (NewRows { values, exposure }, fitted) = (rows, self.columns());
        if values.ncols() != fitted {
            return Err(Error::Shape(format!("the rows have {} columns, and the fit has {fitted}", values.ncols())));
        }
        let with_exposure = match self.family {
            Family::Real(_) => check_finite(values, 0).map(|()| false)?,
            Family::Counts { with_exposure } => check_counts(values, exposure, 0).map(|()| with_exposure)?,
        };
        match (with_exposure, exposure.is_some()) {
            (true, false) => Err(Error::Setting("the fit was made with an exposure, so these rows need theirs".into())),
            (false, true) => {
                Err(Error::Setting("the fit was made without an exposure, so these rows take none".into()))
            }
            _ => {
                if self.count_family() == Some(CountFamily::Binomial) {
                    CountFamily::Binomial
                        .layer(values, exposure.as_ref().and_then(|exposure| exposure.broadcast(values.dim())))?;
                }
                let terms = self.context.coding.encode(covariates, values.nrows())?;
                Ok(CheckedRows { values, exposure, known: known_vectors(terms.view(), true) })
            }
        }
    }

    /// `count` of the models, evenly spread, with repeats if there are too few.
    pub(crate) fn spread(&self, count: usize) -> impl Iterator<Item = &RowModel> {
        (0..count).map(move |index| &self.models[index * self.models.len() / count])
    }

    /// Works on the chosen rows in parallel, `size` at a time. The results do not depend on the threads.
    pub(crate) fn in_blocks<'c, T: Send>(
        &self,
        rows: &CheckedRows<'_>,
        chosen: &'c [usize],
        size: usize,
        work: impl Fn(&[usize], RowBlock, &mut ChainRng) -> T + Sync,
    ) -> Vec<(&'c [usize], T)> {
        let run = |(index, chosen): (usize, &'c [usize])| {
            let exposure = rows.exposure.as_ref().and_then(|exposure| exposure.broadcast(rows.values.dim()));
            let given = rows.values.select(Axis(0), chosen);
            let block = RowBlock {
                values: self.family.map().map_or_else(|| row_major(given.view()), |map| map.standardise(given.view())),
                exposure: exposure.map(|exposure| row_major(exposure.select(Axis(0), chosen).view())),
                known: gather_columns(rows.known.view(), chosen),
            };
            (chosen, work(chosen, block, &mut chain_rng(self.seed, FIRST_STREAM + index)))
        };
        // Handing a single block to the pool would cost more than most take.
        if chosen.len() <= size {
            chosen.chunks(size).enumerate().map(run).collect()
        } else {
            chosen.par_chunks(size).enumerate().map(run).collect()
        }
    }

    /// `count` new rows from one draw, in the data's columns and units. Real strays are left out.
    fn simulate_draw(&self, model: &RowModel, count: usize, rng: &mut ChainRng) -> Array2<f64> {
        let (unknowns, terms) = (normals((model.design.nrows(), count), rng), &self.context.terms);
        let weights = &self.context.weights;
        let scales: Vec<f64> = match model.outliers.as_ref().and_then(|outliers| outliers.row_shape) {
            // Student's tails are often heavier than the rows' own.
            Some(_) if !weights.is_empty() => {
                (0..count).map(|_| weights[rng.random_range(0..weights.len())].sqrt().recip()).collect()
            }
            Some(shape) => {
                // The data say nothing of rows wilder than about the wildest of them, where Student's tails have no variance.
                let least = ((libm::lgamma(shape + 1.0) - (0.25 * self.context.rows.max(4) as f64).ln()) / shape).exp();
                (0..count).map(|_| (shape / gamma(shape, rng).max(least)).sqrt()).collect()
            }
            None => vec![1.0; count],
        };
        let donors: Vec<usize> =
            (0..count).map(|_| if terms.is_empty() { 0 } else { rng.random_range(0..terms.ncols()) }).collect();
        let known = known_vectors(gather_columns(terms.view(), &donors).view(), true);
        let (mut cells, law) =
            (self.centres(model, &scale_columns(unknowns, &scales), &known), self.predicted_cell(model, false));
        cells.indexed_iter_mut().for_each(|((row, column), cell)| *cell = law.draw(column, *cell, scales[row], rng));
        let (Some(map), laws) = (self.family.map(), self.laws()) else { return cells };
        let mut cells = map.onto_subspace(cells);
        for ((_, column), cell) in cells.indexed_iter_mut() {
            *cell = laws[column].decode(*cell, Contamination::of(model.outliers.as_ref(), column), rng.random());
        }
        map.restore(&cells)
    }

    pub(crate) fn simulate(&self, rows: usize, seed: u64) -> Result<Array2<f64>, Error> {
        Error::limit("the number of simulated cells", rows.saturating_mul(self.columns()), MOST_SIMULATED)?;
        // Consecutive rows come from different draws, so that any stretch of them shows the posterior's spread.
        let of_draw = |(index, model): (usize, &RowModel)| {
            self.simulate_draw(
                model,
                (rows - index).div_ceil(self.models.len()),
                &mut chain_rng(seed, FIRST_STREAM + index),
            )
        };
        let by_draw: Vec<Array2<f64>> = self.models.par_iter().take(rows).enumerate().map(of_draw).collect();
        let mut simulated = Array2::zeros((rows, self.columns()));
        for row in 0..rows {
            simulated.line_mut(row).copy_from_slice(by_draw[row % self.models.len()].line(row / self.models.len()));
        }
        Ok(simulated)
    }
}
