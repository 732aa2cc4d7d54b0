#![doc = include_str!("../README.md")]

mod calibration;
mod convergence;
mod density;
mod derivatives;
mod error;
mod evaluator;
mod fit;
mod layout;
mod posterior;
mod predictive;
mod scope;
mod summary;
mod transfer;
mod values;

pub use calibration::Calibrate;
pub use convergence::{Converge, UntilConverged};
pub use density::Density;
pub use error::Error;
pub use fit::{Fit, Run, Sample};
pub use posterior::Posterior;
pub use predictive::Simulation;
pub use scope::{Model, Scope};
pub use stickbreak_autodiff as autodiff;
pub use stickbreak_diagnostics as diagnostics;
pub use stickbreak_distributions as distributions;
pub use stickbreak_samplers as samplers;
pub use summary::FitSummary;
pub use values::Values;

/// Everything needed to write a model and fit it.
pub mod prelude {
    pub use stickbreak_autodiff::{Shape, Var};
    pub use stickbreak_diagnostics::Calibration;
    pub use stickbreak_distributions::{
        Bernoulli, BernoulliLogit, Beta, Binomial, BinomialLogit, Categorical, Cauchy, Dirichlet, Distribution,
        Exponential, Flat, Gamma, HalfCauchy, HalfNormal, InverseGamma, Laplace, LkjCholesky, LogNormal, Mixture,
        MultivariateNormal, NegativeBinomial, NegativeBinomialLog, Normal, OrderedLogistic, OrderedProbit, Poisson,
        PoissonLog, StickBreaking, StudentT, Uniform,
    };
    pub use stickbreak_samplers::{Advi, Nuts};

    pub use crate::{Calibrate, Converge, Model, Posterior, Sample, Scope, Values};
}
