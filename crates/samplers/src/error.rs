//! Why a run could not start.

/// A setting or a density that no run can start from.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range.
    #[error("{name} must be {requirement}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// What it must be.
        requirement: &'static str,
    },
    /// A vector given by the caller does not fit the density.
    #[error("{name} has {found} values, but the density has {expected} coordinates")]
    Length {
        /// The vector.
        name: &'static str,
        /// Its length.
        found: usize,
        /// The density's dimension.
        expected: usize,
    },
    /// No starting point had a finite log density and gradient.
    #[error("chain {} found no start with a finite log density and gradient in {attempts} attempts", chain + 1)]
    NoStart {
        /// The chain, counted from 0.
        chain: usize,
        /// How many points were tried.
        attempts: usize,
        /// The last of them, from which a model can tell what failed.
        position: Vec<f64>,
    },
    /// The run would need more memory than any ordinary use.
    #[error("{what} would hold {values} values, and the limit is {limit}")]
    TooLarge {
        /// What is too large.
        what: &'static str,
        /// Its size.
        values: usize,
        /// The largest size allowed.
        limit: usize,
    },
}

/// The most `f64` values in one array: 32 GiB.
const MAX_VALUES: u64 = 1 << 32;

pub(crate) fn require(holds: bool, name: &'static str, requirement: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Setting { name, requirement }) }
}

pub(crate) fn require_length(name: &'static str, values: &[f64], expected: usize) -> Result<(), Error> {
    if values.len() == expected { Ok(()) } else { Err(Error::Length { name, found: values.len(), expected }) }
}

pub(crate) fn require_room(what: &'static str, shape: &[usize]) -> Result<(), Error> {
    let values = shape.iter().copied().fold(1, usize::saturating_mul);
    let limit = usize::try_from(MAX_VALUES).unwrap_or(usize::MAX / 16);
    if values <= limit { Ok(()) } else { Err(Error::TooLarge { what, values, limit }) }
}
