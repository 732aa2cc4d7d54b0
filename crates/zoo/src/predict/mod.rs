//! Putting a fit to work on rows: scores, gaps and simulations.

pub(crate) mod calls;
pub(crate) mod check;
pub(crate) mod family;
pub(crate) mod gaps;
pub(crate) mod scores;
pub(crate) mod tracker;

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;
use stickbreak_samplers::{ChainRng, chain_rng};

use crate::error::Error;
use crate::fit::predictor::{Family, Predictor};
use crate::linalg::Rows;
use crate::numeric::normals;
use crate::predict::family::RowBlock;
use crate::signal::row_model::RowModel;

/// The first of the random streams that predictions use.
const FIRST_STREAM: usize = 1 << 24;
/// The posterior draws behind a predicted mean.
pub(crate) const DRAWS_FOR_MEANS: usize = 96;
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

impl NewRows<'_> {
    /// The rows that have a gap, and those that have none.
    fn partition(&self) -> (Vec<usize>, Vec<usize>) {
        (0..self.values.nrows()).partition(|&row| self.values.row(row).iter().any(|value| value.is_nan()))
    }
}

impl Predictor {
    /// The number of the data's columns.
    fn columns(&self) -> usize {
        match &self.family {
            Family::Real(map) => map.columns.len(),
            Family::Counts { .. } => self.models[0].offset.len(),
        }
    }

    pub(crate) fn is_sound(&self, columns: usize, dimensions: usize) -> bool {
        let Some(first) = self.models.first() else { return false };
        let (width, unknowns) = (first.offset.len(), first.design.nrows());
        let (noises, mapped) = match &self.family {
            Family::Real(map) => (width, map.is_sound(width)),
            Family::Counts { .. } => (1, true),
        };
        let sound = |model: &RowModel| {
            (model.design.dim(), model.offset.len(), model.noise.len()) == ((unknowns, width), width, noises)
                && model.scoring.dim() == (dimensions, model.centre.len())
                && (unknowns == 0 || model.centre.len() <= unknowns)
        };
        mapped && width > 0 && self.columns() == columns && self.models.iter().all(sound)
    }

    fn check_rows(&self, rows: NewRows<'_>) -> Result<(), Error> {
        let (given, fitted) = (rows.values.ncols(), self.columns());
        if given != fitted {
            return Err(Error::Shape(format!("the rows have {given} columns, and the fit has {fitted}")));
        }
        self.family.check_rows(rows)
    }

    /// `count` of the models, evenly spread, with repeats if there are too few.
    fn spread(&self, count: usize) -> impl Iterator<Item = &RowModel> {
        (0..count).map(move |index| &self.models[index * self.models.len() / count])
    }

    /// Works on the chosen rows in parallel, `size` at a time. The results do not depend on the threads.
    fn in_blocks<'c, T: Send>(
        &self,
        rows: NewRows<'_>,
        chosen: &'c [usize],
        size: usize,
        work: impl Fn(&[usize], RowBlock, &mut ChainRng) -> T + Sync,
    ) -> Vec<(&'c [usize], T)> {
        let run = |(index, chosen): (usize, &'c [usize])| {
            let exposure = rows.exposure.as_ref().and_then(|exposure| exposure.broadcast(rows.values.dim()));
            let exposure = exposure.map(|exposure| exposure.select(Axis(0), chosen));
            let block = self.family.block(rows.values.select(Axis(0), chosen).view(), exposure);
            (chosen, work(chosen, block, &mut chain_rng(self.seed, FIRST_STREAM + index)))
        };
        chosen.par_chunks(size).enumerate().map(run).collect()
    }

    pub(crate) fn simulate(&self, rows: usize, seed: u64) -> Result<Array2<f64>, Error> {
        Error::limit("the number of simulated cells", rows.saturating_mul(self.columns()), MOST_SIMULATED)?;
        // Consecutive rows come from different draws, so that any stretch of them shows the posterior's spread.
        let simulate_draw = |(index, model): (usize, &RowModel)| {
            let rng = &mut chain_rng(seed, FIRST_STREAM + index);
            let count = (rows - index).div_ceil(self.models.len());
            let mut cells = self.family.expected(model, &normals((model.design.nrows(), count), rng), None);
            for ((_, column), cell) in cells.indexed_iter_mut() {
                *cell = self.family.draw_cell(model, column, *cell, rng);
            }
            match &self.family {
                Family::Real(map) => map.restore(&map.onto_subspace(cells)),
                Family::Counts { .. } => cells,
            }
        };
        let by_draw: Vec<Array2<f64>> = self.models.par_iter().take(rows).enumerate().map(simulate_draw).collect();
        let mut simulated = Array2::zeros((rows, self.columns()));
        for row in 0..rows {
            simulated.line_mut(row).copy_from_slice(by_draw[row % self.models.len()].line(row / self.models.len()));
        }
        Ok(simulated)
    }
}
