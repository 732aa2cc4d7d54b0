#![doc = include_str!("../README.md")]

mod calibration;
mod density;
mod engine;
mod error;
mod estimator;
mod factorization;
mod fit;
mod gibbs;
mod linalg;
mod member;
mod numeric;
mod pca;
mod pieces;
mod predict;

pub use calibration::{CalibrationCase, Design};
pub use density::Definition;
pub use error::Error;
pub use estimator::{Estimator, Method, Priors, Settings, Variant};
pub use factorization::{AcceptanceRule, CountData, CountNoise, Factorization, FactorizationOptions, StackSums};
pub use fit::{Approximation, Components, DataShape, Dimension, Estimate, Fit, Question, Run, SHARES};
pub use member::{Member, calibration_cases};
pub use pca::{BayesianPca, PcaOptions, RealData};
pub use predict::{CheckStatistic, Gaps, Imputation, NewRows, PredictiveCheck};
pub use stickbreak_samplers::Control;
