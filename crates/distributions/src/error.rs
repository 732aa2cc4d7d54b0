use stickbreak_autodiff::Tape;

/// Why a distribution could not be evaluated or drawn from.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument has the wrong shape or value.
    #[error(transparent)]
    Argument(#[from] stickbreak_autodiff::Error),
    /// A flat density has nothing to draw from.
    #[error("a flat prior cannot be drawn from; give it a proper distribution")]
    Improper,
    /// The mass that a restriction keeps may vary with other parameters, so drawing in order would be wrong.
    #[error("a restricted distribution cannot be drawn from when its arguments or bounds depend on parameters")]
    DependentRestriction,
    /// Hardly any draws satisfy a restriction.
    #[error("the restriction keeps too little of the distribution to draw from it")]
    NarrowRestriction,
}

/// Whatever has gone wrong on a tape, at its present values.
pub(crate) fn check(tape: &Tape) -> Result<(), Error> {
    tape.failure().map(|failure| failure.error).or(tape.complaint()).map_or(Ok(()), |error| Err(error.into()))
}
