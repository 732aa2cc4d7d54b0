#![doc = include_str!("../README.md")]

mod data;
mod density;
mod error;
mod family;
mod fit;
mod gibbs;
mod linalg;
mod models;
mod numeric;
mod parallel;
mod predict;
mod run;
mod settings;
mod signal;

pub use data::counts::{CountData, StackSums};
pub use data::reals::RealData;
pub use data::shape::DataShape;
pub use density::Definition;
pub use error::Error;
pub use fit::Fit;
pub use fit::check::{CheckStatistic, PredictiveCheck};
pub use fit::factors::RotatedFactors;
pub use fit::parts::{Approximation, Components, Dimension, Estimate, Major, Question, Run, SHARES};
pub use fit::saved::{FORMAT_VERSION, FitRecord, LoadError};
pub use gibbs::counts::lines::AcceptanceRule;
pub use models::calibration::case::CalibrationCase;
pub use models::calibration::design::Design;
pub use models::estimator::Estimator;
pub use models::factorization::{CountNoise, Factorization, FactorizationOptions};
pub use models::member::{Member, calibration_cases};
pub use models::pca::{BayesianPca, PcaOptions};
pub use predict::NewRows;
pub use predict::gaps::{Gaps, Imputation};
pub use settings::{Method, Priors, Rotation, Settings, Variant};
pub use stickbreak_samplers::Control;
