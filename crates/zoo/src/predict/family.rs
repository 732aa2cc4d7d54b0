//! What one posterior draw says about a row, and how real values and counts differ in that.

use ndarray::{Array2, ArrayView2};
use stickbreak_autodiff::kernels::exp_in_place;
use stickbreak_model::distributions::random::negative_binomial;
use stickbreak_samplers::ChainRng;

use crate::data::columns::Columns;
use crate::data::counts::check_counts;
use crate::data::reals::check_finite;
use crate::data::sparse_rows::SparseRows;
use crate::error::Error;
use crate::fit::predictor::Family;
use crate::gibbs::normal::rows::RowPosterior;
use crate::linalg::{Rows, row_major};
use crate::numeric::normal;
use crate::predict::NewRows;
use crate::predict::tracker::RowTracker;
use crate::signal::row_model::RowModel;

/// The unknowns of some rows under one draw, as unknowns x rows.
pub(crate) struct Unknowns {
    pub(crate) draw: Array2<f64>,
    /// Their conditional mean, where it has a closed form.
    pub(crate) mean: Option<Array2<f64>>,
}

impl Unknowns {
    /// What to average for a posterior mean.
    pub(crate) fn typical(&self) -> &Array2<f64> {
        self.mean.as_ref().unwrap_or(&self.draw)
    }
}

/// Some rows on the model's scale.
pub(crate) struct RowBlock {
    pub(crate) values: Array2<f64>,
    pub(crate) exposure: Option<Array2<f64>>,
}

impl RowBlock {
    fn condition_reals<'a>(
        &self,
        models: impl Iterator<Item = &'a RowModel>,
        rng: &mut ChainRng,
        mut visit: impl FnMut(&RowModel, Unknowns, &mut ChainRng),
    ) {
        let (rows, mut sparse) = (self.values.nrows(), SparseRows::new(self.values.ncols()));
        (0..rows).for_each(|row| sparse.push_dense(self.values.line(row).iter().copied()));
        let (complete, ones) = (sparse.len_of_cells() == self.values.len(), vec![1.0; rows]);
        let lists = sparse.shorter_lists();
        for model in models {
            let posterior = RowPosterior::new(model.design.clone(), model.offset.clone(), &model.noise);
            let conditional = match complete {
                true => posterior.given_complete(self.values.view(), &ones, rows),
                false => posterior.given_partial(&sparse, &lists, 0..rows),
            };
            visit(model, Unknowns { draw: conditional.draw(rng), mean: Some(conditional.mean()) }, rng);
        }
    }

    fn condition_counts<'a>(
        &self,
        models: impl Iterator<Item = &'a RowModel>,
        rng: &mut ChainRng,
        mut visit: impl FnMut(&RowModel, Unknowns, &mut ChainRng),
    ) {
        let (exposure, mut tracker) = (self.exposure.as_ref().map(|exposure| exposure.view()), None);
        for model in models {
            let start = || RowTracker::new(self.values.view(), exposure, model, rng);
            // The images of a stack have no unknowns of their own.
            let draw = match model.design.is_empty() {
                true => Array2::zeros((0, self.values.nrows())),
                false => tracker.get_or_insert_with(start).draw(model, rng),
            };
            visit(model, Unknowns { draw, mean: None }, rng);
        }
    }
}

impl Family {
    /// How the data's columns become the model's, unless they are taken as they are.
    pub(crate) fn map(&self) -> Option<&Columns> {
        match self {
            Self::Real(map) => Some(map),
            Self::Counts { .. } => None,
        }
    }

    /// Whether a cell is a whole number.
    pub(crate) fn is_discrete(&self) -> bool {
        match self {
            Self::Real(_) => false,
            Self::Counts { .. } => true,
        }
    }

    /// The size of one model unit in each of the data's columns.
    pub(crate) fn units(&self, columns: usize) -> Vec<f64> {
        match self {
            Self::Real(map) => map.columns.iter().map(|column| column.unit.abs()).collect(),
            Self::Counts { .. } => vec![1.0; columns],
        }
    }

    /// Directions on the model's scale, one to a row, in the data's columns and units.
    pub(crate) fn loadings(&self, axes: &Array2<f64>) -> Array2<f64> {
        match self {
            Self::Real(map) => map.loadings(axes),
            Self::Counts { .. } => axes.clone(),
        }
    }

    /// Rows on the model's scale, in the data's columns and units.
    pub(crate) fn restore(&self, rows: Array2<f64>) -> Array2<f64> {
        match self {
            Self::Real(map) => map.restore(&rows),
            Self::Counts { .. } => rows,
        }
    }

    pub(crate) fn check_rows(&self, rows: NewRows<'_>) -> Result<(), Error> {
        let with_exposure = match self {
            Self::Real(_) => check_finite(rows.values, 0).map(|()| false)?,
            Self::Counts { with_exposure } => check_counts(rows.values, rows.exposure, 0).map(|()| *with_exposure)?,
        };
        match (with_exposure, rows.exposure.is_some()) {
            (true, false) => Err(Error::Setting("the fit was made with an exposure, so these rows need theirs".into())),
            (false, true) => {
                Err(Error::Setting("the fit was made without an exposure, so these rows take none".into()))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn block(&self, values: ArrayView2<'_, f64>, exposure: Option<Array2<f64>>) -> RowBlock {
        match self {
            Self::Real(map) => RowBlock { values: map.standardise(values), exposure },
            Self::Counts { .. } => RowBlock { values: row_major(values), exposure },
        }
    }

    /// Calls `visit` with each model and the unknowns of the rows under it, given the cells that they have.
    pub(crate) fn condition<'a>(
        &self,
        block: &RowBlock,
        models: impl Iterator<Item = &'a RowModel>,
        rng: &mut ChainRng,
        visit: impl FnMut(&RowModel, Unknowns, &mut ChainRng),
    ) {
        match self {
            Self::Real(_) => block.condition_reals(models, rng, visit),
            Self::Counts { .. } => block.condition_counts(models, rng, visit),
        }
    }

    /// The mean of each cell, as rows x columns on the model's scale.
    pub(crate) fn expected(
        &self,
        model: &RowModel,
        unknowns: &Array2<f64>,
        exposure: Option<&Array2<f64>>,
    ) -> Array2<f64> {
        let mut expected = model.linear(unknowns);
        match self {
            Self::Real(_) => {}
            Self::Counts { .. } => exp_in_place(expected.flat_mut()),
        }
        exposure.into_iter().fold(expected, |expected, exposure| expected * exposure)
    }

    pub(crate) fn variance(&self, model: &RowModel, column: usize, expected: f64) -> f64 {
        match self {
            Self::Real(_) => model.noise[column],
            Self::Counts { .. } => expected * (1.0 + model.noise[0] * expected),
        }
    }

    pub(crate) fn draw_cell(&self, model: &RowModel, column: usize, expected: f64, rng: &mut ChainRng) -> f64 {
        match self {
            Self::Real(_) => expected + model.noise[column].sqrt() * normal(rng),
            Self::Counts { .. } => negative_binomial(expected, model.noise[0].recip(), rng),
        }
    }
}
