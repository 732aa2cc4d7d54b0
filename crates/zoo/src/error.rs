//! What can go wrong with data or settings.

use stickbreak_samplers::Cancelled;

/// Why a fit or a prediction could not be made. Positions count from 0, and are shown counting from 1.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value is infinite, or too large to square.
    #[error("row {}, column {} holds {value:?}, but values must be finite and under 1e150", row + 1, column + 1)]
    NotFinite {
        /// The cell's row.
        row: usize,
        /// The cell's column.
        column: usize,
        /// What it holds.
        value: f64,
    },
    /// A value is not a whole number from 0 to 2⁵³.
    #[error("row {}, column {} holds {value:?}, which is not a count; for real values use pca", row + 1, column + 1)]
    NotACount {
        /// The cell's row, or its image in a stack.
        row: usize,
        /// The cell's column, or its pixel in a stack.
        column: usize,
        /// What it holds.
        value: f64,
    },
    /// The data cannot tell us anything about a dimension. The text says what is needed.
    #[error("{0}")]
    TooLittleData(String),
    /// Arrays that must agree in shape do not.
    #[error("{0}")]
    Shape(String),
    /// A setting is out of range, or does not go with the data or another setting.
    #[error("{0}")]
    Setting(String),
    /// A size is past its stated limit.
    #[error("{what} would be {size}, and the limit is {limit}")]
    TooLarge {
        /// What is too large.
        what: &'static str,
        /// Its size.
        size: usize,
        /// The largest size allowed.
        limit: usize,
    },
    /// A covariate lacks a value.
    #[error("the covariate {name:?} has no value in row {}; fill it in, or leave the row or the covariate out", row + 1)]
    CovariateGap {
        /// The covariate.
        name: String,
        /// The first row that lacks it.
        row: usize,
    },
    /// A row has a level of a covariate whose effect is unknown.
    #[error("row {} has {level:?} for the covariate {name:?}, a level that the fit never saw", row + 1)]
    UnseenLevel {
        /// The covariate.
        name: String,
        /// The level.
        level: String,
        /// The first row that has it.
        row: usize,
    },
    /// A covariate's effect cannot be told from those of others, or from the mean.
    #[error(
        "the covariate {name:?} {}, so its effect cannot be fitted; leave it out",
        if others.is_empty() { "does not vary".into() } else { format!("is determined by {}", others.join(" and ")) }
    )]
    DeterminedCovariate {
        /// The covariate.
        name: String,
        /// Those before it, unless it is constant.
        others: Vec<String>,
    },
    /// Scores were asked of a fit that has none.
    #[error(
        "factorize describes a stack by its one mean image, so it has no rows to project; \
         to score each image, fit the stack with pca"
    )]
    NoRowsToProject,
    /// The arithmetic broke down.
    #[error("the sampler failed: {0}")]
    Sampler(String),
    /// The run was cancelled before it had draws to keep.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl Error {
    pub(crate) fn limit(what: &'static str, size: usize, limit: usize) -> Result<(), Self> {
        if size > limit { Err(Self::TooLarge { what, size, limit }) } else { Ok(()) }
    }
}
