//! The predictions that a [`Fit`] offers.

use ndarray::Array2;

use crate::error::Error;
use crate::fit::Fit;
use crate::fit::parts::{Estimate, Question};
use crate::predict::NewRows;
use crate::predict::gaps::{Gaps, Imputation};

impl Fit {
    /// The scores of rows, as rows x dimensions, given whichever cells they have. Each dimension's are scaled by its
    /// size, unless the fit [is whitened](Self::is_whitened).
    pub fn project<'a>(&self, rows: impl Into<NewRows<'a>>) -> Result<Estimate, Error> {
        if self.question == Question::MeanImage {
            return Err(Error::NoRowsToProject);
        }
        self.predictor.project(rows.into()).map(|scores| self.scaled(scores))
    }

    /// The rows with each gap filled by its posterior mean. A column that never had a value stays empty.
    pub fn impute<'a>(&self, rows: impl Into<NewRows<'a>>) -> Result<Array2<f64>, Error> {
        self.predictor.impute(rows.into())
    }

    /// The same, with central predictive intervals that hold each gap's value with probability `level`.
    pub fn impute_with_intervals<'a>(&self, rows: impl Into<NewRows<'a>>, level: f64) -> Result<Imputation, Error> {
        self.predictor.impute_with_intervals(rows.into(), level)
    }

    /// Joint predictive draws of the gaps, for multiple imputation.
    pub fn draw_gaps<'a>(&self, rows: impl Into<NewRows<'a>>) -> Result<Gaps, Error> {
        self.predictor.draw_gaps(rows.into())
    }

    /// New rows from the posterior predictive distribution; for a stack, one image to a row. Exposure is 1.
    pub fn simulate(&self, rows: usize, seed: u64) -> Result<Array2<f64>, Error> {
        self.predictor.simulate(rows, seed)
    }
}
