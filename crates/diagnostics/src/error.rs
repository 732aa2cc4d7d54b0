//! What can be wrong with the input of a diagnostic.

/// An input that no diagnostic can be computed from.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The names and the last axis of the draws differ in length.
    #[error("there are {names} names for {quantities} quantities")]
    NameCount {
        /// How many names were given.
        names: usize,
        /// How many quantities the draws hold.
        quantities: usize,
    },
    /// There is too little to compute anything from.
    #[error("too few {what}: {found}, and the least is {needed}")]
    TooFew {
        /// What is lacking.
        what: &'static str,
        /// How many are needed.
        needed: usize,
        /// How many there are.
        found: usize,
    },
    /// An observation's log likelihood is infinite or NaN in some draw.
    #[error("the log likelihood of observation {} is not finite in every draw", observation + 1)]
    LogLikelihood {
        /// The observation, counted from 0.
        observation: usize,
    },
    /// Models to be compared were not fitted to the same data.
    #[error("model {model} has {found} observations, but the first model has {expected}")]
    ObservationCount {
        /// The model's name.
        model: String,
        /// Its observations.
        found: usize,
        /// Those of the first model.
        expected: usize,
    },
    /// A value to be ranked is NaN.
    #[error("a value to be ranked is not a number")]
    NotANumber,
    /// The ranks do not fit the test that they were given to.
    #[error("the test needs {simulations} ranks between 0 and {draws}")]
    Ranks {
        /// The simulations that the test was made for.
        simulations: usize,
        /// The draws in each.
        draws: usize,
    },
    /// The trials of a calibration do not all have the same quantities.
    #[error("simulation {} has other quantities than those before it", simulation + 1)]
    ChangingQuantities {
        /// The first that differs, counted from 0.
        simulation: usize,
    },
    /// A calibration far larger than any in use.
    #[error("the rank test takes at most {limit} simulations")]
    TooManySimulations {
        /// The most that it takes.
        limit: usize,
    },
}

pub(crate) fn require_count(what: &'static str, found: usize, needed: usize) -> Result<(), Error> {
    if found >= needed { Ok(()) } else { Err(Error::TooFew { what, needed, found }) }
}
