//! The predictions that a [`Fit`] offers.

use ndarray::{Array1, Array2, ArrayView2};

use crate::data::reals::check_finite;
use crate::error::Error;
use crate::family::latent::Treatment;
use crate::fit::Fit;
use crate::fit::parts::{Estimate, Question};
use crate::predict::Query;
use crate::predict::gaps::{Gaps, Imputation};
use crate::predict::misfit::{Inspection, Misfit};

impl Fit {
    /// The scores of rows, as rows x dimensions, given whichever cells they have. Each dimension's are scaled by its
    /// size, unless the fit [is whitened](Self::is_whitened).
    pub fn project<'a>(&self, rows: impl Into<Query<'a>>) -> Result<Estimate, Error> {
        if self.question == Question::MeanImage {
            return Err(Error::NoRowsToProject);
        }
        self.predictor.project(rows.into()).map(|scores| self.scaled(scores))
    }

    /// The expected values, in the data's own units, of rows that have these scores and are otherwise typical: they
    /// have average covariates, no effect of their own, and an exposure of 1.
    pub fn reconstruct(&self, scores: ArrayView2<'_, f64>) -> Result<Array2<f64>, Error> {
        if self.question == Question::MeanImage {
            return Err(Error::NoRowsToProject);
        }
        let (given, scales) = (scores.ncols(), Array1::from(self.score_scales()));
        if given != scales.len() {
            return Err(Error::Shape(format!("the scores have {given} columns, and the fit has {}", scales.len())));
        }
        check_finite(scores, 0)?;
        let whitened = &scores / &scales.mapv(|scale| scale.max(f64::MIN_POSITIVE));
        Ok(self.predictor.reconstruct(whitened.view(), self.loadings()))
    }

    /// How badly each row fits, and which of its cells are doubtful.
    pub fn misfit<'a>(&self, rows: impl Into<Query<'a>>) -> Result<Misfit, Error> {
        self.predictor.misfit(rows.into())
    }

    /// [`project`](Self::project) and [`misfit`](Self::misfit) together, which by default costs about as much as one.
    pub fn inspect<'a>(&self, rows: impl Into<Query<'a>>) -> Result<Inspection, Error> {
        if self.question == Question::MeanImage {
            return Err(Error::NoRowsToProject);
        }
        let inspection = self.predictor.inspect(rows.into())?;
        Ok(Inspection { scores: self.scaled(inspection.scores), ..inspection })
    }

    /// The name of each covariate, and whether it is categorical.
    pub fn covariates(&self) -> Vec<(&str, bool)> {
        self.predictor.context.coding.kinds().collect()
    }

    /// How `pca` took each column; `None` for one that was set aside. A fit of counts gives an empty list.
    pub fn treatments(&self) -> Vec<Option<Treatment>> {
        let (laws, columns) =
            (self.predictor.laws(), self.predictor.family.map().into_iter().flat_map(|map| &map.columns));
        columns.map(|column| column.source.map(|source| laws[source].treatment())).collect()
    }

    /// The share of a row's noise that was found to carry over to the next row; 0 if it was too small to matter.
    pub fn carry_over(&self) -> f64 {
        self.predictor.context.carry_over
    }

    /// The rows with each gap filled by its posterior mean. A column that never had a value stays empty.
    pub fn impute<'a>(&self, rows: impl Into<Query<'a>>) -> Result<Array2<f64>, Error> {
        self.predictor.impute(rows.into())
    }

    /// The same, with central predictive intervals that hold each gap's value with probability `level`.
    pub fn impute_with_intervals<'a>(&self, rows: impl Into<Query<'a>>, level: f64) -> Result<Imputation, Error> {
        self.predictor.impute_with_intervals(rows.into(), level)
    }

    /// Joint predictive draws of the gaps, for multiple imputation.
    pub fn draw_gaps<'a>(&self, rows: impl Into<Query<'a>>) -> Result<Gaps, Error> {
        self.predictor.draw_gaps(rows.into())
    }

    /// `count` such draws, up to 250, each from another draw of the posterior. Calls with different seeds are
    /// independent, so a long table can be drawn a block at a time.
    pub fn impute_draws<'a>(&self, rows: impl Into<Query<'a>>, count: usize, seed: u64) -> Result<Gaps, Error> {
        self.predictor.impute_draws(rows.into(), count, seed)
    }

    /// Whether a row counts for less the noisier it is.
    pub fn weighs_rows(&self) -> bool {
        self.predictor.is_robust()
    }

    /// New rows from the posterior predictive distribution; for a stack, one image to a row. Exposure is 1.
    pub fn simulate(&self, rows: usize, seed: u64) -> Result<Array2<f64>, Error> {
        self.predictor.simulate(rows, seed)
    }
}
