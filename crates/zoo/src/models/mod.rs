//! The public models: presets that choose families and effects.

pub(crate) mod calibration;
pub(crate) mod estimator;
pub(crate) mod factorization;
pub(crate) mod member;
pub(crate) mod pca;
