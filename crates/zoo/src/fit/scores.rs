//! The scale on which a fit gives scores, and the factor scores that follow from them.

use ndarray::{Array2, ArrayView1, ArrayView2, s};

use crate::error::Error;
use crate::fit::Fit;
use crate::fit::parts::Estimate;
use crate::linalg::product;

impl Fit {
    /// Whether every dimension's scores have unit variance, rather than the dimension's size for their sd.
    pub fn is_whitened(&self) -> bool {
        !self.scales_scores
    }

    /// The same fit, giving scores of unit variance.
    #[must_use]
    pub fn whitened(self) -> Self {
        Self { scales_scores: false, ..self }
    }

    /// The sd of each dimension's scores as this fit gives them. Scores over these, times loadingsᵀ, are the signal.
    pub fn score_scales(&self) -> Vec<f64> {
        if self.scales_scores { self.components.sizes.clone() } else { vec![1.0; self.loadings().ncols()] }
    }

    /// For counts, the scores of the rows that were fitted, on the scale of [`project`](Self::project).
    pub fn scores(&self) -> Option<Estimate> {
        self.components.scores.clone().map(|scores| self.scaled(scores))
    }

    /// The rows' places on the [rotated factors](Self::factors), as rows x factors, from the means of their scores.
    /// A factor has unit variance. A fit without factors gives no columns.
    pub fn factor_scores(&self, scores: ArrayView2<'_, f64>) -> Result<Array2<f64>, Error> {
        let (given, scales) = (scores.ncols(), self.score_scales());
        if given != scales.len() {
            return Err(Error::Shape(format!("the scores have {given} columns, and the fit has {}", scales.len())));
        }
        let Some(factors) = &self.factors else { return Ok(Array2::zeros((scores.nrows(), 0))) };
        let used = factors.scoring.nrows();
        let inverses: Vec<f64> = scales[..used].iter().map(|scale| scale.max(f64::MIN_POSITIVE).recip()).collect();
        let whitened = &scores.slice(s![.., ..used]) * &ArrayView1::from(&inverses);
        Ok(product(whitened.view(), factors.scoring.view()))
    }

    /// From whitened scores to those that this fit gives.
    pub(crate) fn scaled(&self, Estimate { mean, sd }: Estimate) -> Estimate {
        let scales = self.score_scales();
        Estimate { mean: mean * ArrayView1::from(&scales), sd: sd * ArrayView1::from(&scales) }
    }
}
