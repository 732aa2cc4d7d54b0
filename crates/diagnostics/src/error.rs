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
}
