//! A finished fit, the same type for every model.

pub(crate) mod answer;
pub(crate) mod canonical;
pub(crate) mod check;
pub(crate) mod factors;
pub(crate) mod major;
pub(crate) mod parts;
pub(crate) mod predictor;
pub(crate) mod rotation;
pub(crate) mod saved;
pub(crate) mod scores;

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2, s};
use serde::{Deserialize, Serialize};
use stickbreak_diagnostics::{Draws, Summary};

use crate::data::shape::DataShape;
use crate::error::Error;
use crate::fit::check::PredictiveCheck;
use crate::fit::factors::RotatedFactors;
use crate::fit::parts::{Components, Dimension, Question, Run};
use crate::fit::predictor::Predictor;
use crate::linalg::product;
use crate::settings::Until;

/// A posterior: its dimension, its canonical components, its draws, and what it takes to predict.
///
/// Save it with [`to_bytes`](Self::to_bytes). Any other format must keep NaNs, and the fit must be
/// [validated](Self::validate) after loading.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fit {
    pub(crate) question: Question,
    pub(crate) shape: DataShape,
    pub(crate) run: Run,
    pub(crate) dimension: Dimension,
    pub(crate) components: Components,
    #[serde(default)]
    pub(crate) factors: Option<RotatedFactors>,
    /// False in format 1, whose scores were all whitened.
    #[serde(default)]
    pub(crate) scales_scores: bool,
    pub(crate) observed_mean: Vec<f64>,
    pub(crate) check: Option<PredictiveCheck>,
    pub(crate) notes: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) quantities: Vec<Summary>,
    pub(crate) draws: Draws,
    pub(crate) statistics: Option<Draws>,
    pub(crate) predictor: Predictor,
}

impl Fit {
    /// The posterior of the number of dimensions.
    pub fn dimension(&self) -> &Dimension {
        &self.dimension
    }

    /// What that is the dimension of.
    pub fn question(&self) -> Question {
        self.question
    }

    /// The size of the data.
    pub fn shape(&self) -> DataShape {
        self.shape
    }

    /// How the fit was run.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Whether the chains, or the optimiser, converged.
    pub fn converged(&self) -> bool {
        self.run.converged
    }

    /// Whether the run reached what it was asked to: it converged, or it settled and was allowed to stop there.
    pub fn is_finished(&self) -> bool {
        self.run.converged || self.run.settled && self.run.until == Until::Settled
    }

    /// The loadings and scores, with their uncertainty.
    pub fn components(&self) -> &Components {
        &self.components
    }

    /// The posterior mean loadings, as columns x dimensions.
    pub fn loadings(&self) -> ArrayView2<'_, f64> {
        self.components.loadings.mean.view()
    }

    /// The major dimensions, or those that were asked for, rotated so that they can be named. `None` if there are
    /// none, for a mean image, and in a fit of format 1.
    pub fn factors(&self) -> Option<&RotatedFactors> {
        self.factors.as_ref()
    }

    /// The draws of every named quantity.
    pub fn draws(&self) -> &Draws {
        &self.draws
    }

    /// NUTS's statistics for each draw, under ArviZ's names.
    pub fn sampler_statistics(&self) -> Option<&Draws> {
        self.statistics.as_ref()
    }

    /// The summary of every named quantity.
    pub fn quantities(&self) -> &[Summary] {
        &self.quantities
    }

    /// The summary of one quantity, such as `intercept` or `variance[1]`.
    pub fn quantity(&self, name: &str) -> Option<&Summary> {
        self.quantities.iter().find(|summary| summary.name == name)
    }

    /// The data's mean in each column, or at each pixel of a stack, row by row.
    pub fn observed_mean(&self) -> ArrayView1<'_, f64> {
        ArrayView1::from(&self.observed_mean)
    }

    /// How the data compare with simulations from the fit, unless only their sums were given.
    pub fn check(&self) -> Option<&PredictiveCheck> {
        self.check.as_ref()
    }

    /// What was decided about the data, such as columns that were set aside.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Reasons to doubt the answer.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// One dimension's pattern, counting from 0: what it adds to the log mean of each cell of counts, or its
    /// loadings as an image for PCA of a stack. `None` past the last dimension, and for PCA of a table.
    pub fn pattern(&self, dimension: usize) -> Option<Array2<f64>> {
        match self.components.scores {
            Some(_) => self.signal(dimension..dimension.saturating_add(1)),
            None if self.shape.images.is_some() && dimension < self.loadings().ncols() => {
                let loadings = self.loadings().column(dimension).to_vec();
                Array2::from_shape_vec((self.shape.rows, self.shape.columns), loadings).ok()
            }
            None => None,
        }
    }

    /// For counts, the sum of the first `dimensions` patterns. `None` past the last dimension, and for PCA.
    pub fn running_sum(&self, dimensions: usize) -> Option<Array2<f64>> {
        self.signal(0..dimensions)
    }

    fn signal(&self, dimensions: Range<usize>) -> Option<Array2<f64>> {
        let scores = self.components.scores.as_ref().filter(|scores| dimensions.end <= scores.mean.ncols())?;
        Some(product(scores.mean.slice(s![.., dimensions.clone()]), self.loadings().slice(s![.., dimensions]).t()))
    }

    /// Checks that the parts of a fit that was loaded agree in shape, so that no method can go out of bounds.
    pub fn validate(&self) -> Result<(), Error> {
        let Components { loadings, scores, sizes, .. } = &self.components;
        let count = loadings.mean.ncols();
        let sound = loadings.mean.dim() == loadings.sd.dim()
            && scores
                .as_ref()
                .is_none_or(|scores| scores.mean.ncols() == count && scores.mean.dim() == scores.sd.dim())
            && self.dimension.estimate < self.dimension.probabilities.len()
            && self.dimension.major.estimate < self.dimension.major.probabilities.len().max(1)
            && (!self.scales_scores || sizes.len() == count)
            && self.factors.as_ref().is_none_or(|factors| factors.is_sound(self.observed_mean.len(), count))
            && self.quantities.len() == self.draws.names().len()
            && self.quantities.len() == self.draws.values().dim().2
            && self.predictor.is_sound(self.observed_mean.len(), count);
        if sound { Ok(()) } else { Err(Error::Shape("the parts of the fit do not agree in shape".into())) }
    }
}
