#![doc = include_str!("../README.md")]

mod choose;
mod constraint;
mod distribution;
mod error;
mod limited;
mod mixture;
mod multivariate;
pub mod random;
mod restricted;
mod stick;
mod univariate;

pub use constraint::{Bounds, Constraint};
pub use distribution::{Distribution, Flat};
pub use error::Error;
pub use limited::{Censored, Truncated};
pub use mixture::{Components, Mixture};
pub use multivariate::{
    Categorical, Dirichlet, Graded, LkjCholesky, MultivariateNormal, OrderedLogistic, OrderedProbit,
};
pub use restricted::Restricted;
pub use stick::StickBreaking;
pub use stickbreak_autodiff::special;
pub use univariate::*;
