use stickbreak_autodiff::Shape;

/// The most numbers in a table of draws: 32 GiB of them.
const MAX_TABLE: u64 = 1 << 32;

/// Why a model could not be evaluated, simulated or fitted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A shape or an argument is wrong in a statement, or in an expression since the statement before it.
    #[error("in `{name}`: {cause}{}", list(.involving))]
    Statement {
        /// The statement's name.
        name: String,
        /// What is wrong.
        cause: stickbreak_distributions::Error,
        /// The other named quantities that are operands of what failed.
        involving: Vec<String>,
    },
    /// A parameter or recorded quantity shares its name with another statement.
    #[error("the name `{0}` is used twice")]
    DuplicateName(String),
    /// A parameter has a discrete prior.
    #[error("the parameter `{0}` is discrete, so it has no gradient; sum it out, as `Mixture` does")]
    DiscreteParameter(String),
    /// Data were observed under a flat or restricted distribution.
    #[error(
        "`{0}` is observed under a flat or restricted distribution, which does not integrate to 1; use `truncated`"
    )]
    UnnormalizedLikelihood(String),
    /// A statement is there, or has its shape, only at some positions.
    #[error("`{0}` changes its place or shape with the parameters' values; only `factor` terms may come and go")]
    ChangingStructure(String),
    /// A term of the log density is not finite.
    #[error("the log density of `{name}` is {value}")]
    NotFinite {
        /// The statement's name.
        name: String,
        /// Its log density.
        value: f64,
    },
    /// The derivative with respect to a parameter is not finite.
    #[error("the gradient with respect to `{0}` is not finite")]
    GradientNotFinite(String),
    /// A derivative disagrees with the change in the log density, as a mistake in a node of your own makes it.
    #[error(
        "a derivative in the log density with respect to `{name}` is given as {given:.6e}, but finite differences \
         give {numeric:.6e}; check the partial derivatives of your own nodes and families"
    )]
    WrongDerivative {
        /// The parameter, or its element.
        name: String,
        /// The derivative on the tape, with respect to the unconstrained value.
        given: f64,
        /// What it should be.
        numeric: f64,
    },
    /// A model to predict with has a parameter that the fit lacks.
    #[error("the fit has nothing named `{0}`; to draw it from its prior, name it in `predict_with_new`")]
    NotFitted(String),
    /// A model has no statement that a prediction could draw from.
    #[error("the model has nothing to draw: only `observe` can be simulated, not `factor` or `log_likelihood`")]
    NothingToDraw,
    /// A value was given for a name that the model does not have in that role.
    #[error("a value was given for `{0}`, but the model has no place for it")]
    UnknownName(String),
    /// A given value has the wrong shape.
    #[error("`{name}` is {expected}, but it was given {found}")]
    ValueShape {
        /// The quantity's name.
        name: String,
        /// Its shape in the model.
        expected: Shape,
        /// The shape of the value.
        found: Shape,
    },
    /// A given value is not one that the parameter can take.
    #[error("the value given for `{0}` is not strictly inside its support")]
    OutsideSupport(String),
    /// A position has the wrong number of coordinates.
    #[error("the model has {expected} unconstrained coordinates, but a position has {found}")]
    PositionLength {
        /// The model's dimension.
        expected: usize,
        /// The position's length.
        found: usize,
    },
    /// The model has a custom term, so drawing from its distributions in order would not draw from the model.
    #[error("the model cannot be simulated from its prior, because `{0}` is a custom term")]
    CustomTerm(String),
    /// A table of draws would be too large to hold.
    #[error("{draws} draws of {width} numbers each are more than the limit of {MAX_TABLE} numbers")]
    TooLarge {
        /// The draws of all chains.
        draws: usize,
        /// The numbers in each.
        width: usize,
    },
    /// The sampler found no point to start from. It holds what was wrong at the last point tried.
    #[error("no starting point was found: {0}")]
    NoStart(Box<Error>),
    /// A calibration refused its settings.
    #[error(transparent)]
    Calibration(#[from] stickbreak_diagnostics::Error),
    /// The sampler refused its settings.
    #[error(transparent)]
    Sampler(#[from] stickbreak_samplers::Error),
}

fn list(names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!(" (involving `{}`)", names.join("` and `")) }
}

pub(crate) fn require_room(draws: usize, width: usize) -> Result<(), Error> {
    let numbers = (draws as u64).saturating_mul(width.max(1) as u64);
    if numbers <= MAX_TABLE { Ok(()) } else { Err(Error::TooLarge { draws, width }) }
}
