//! The zoo's own cases, under priors that can be simulated from.

use std::rc::Rc;

use stickbreak_diagnostics::Calibration;
use stickbreak_zoo::{CalibrationCase, Method as ZooMethod, Priors, Settings, calibration_cases};

use super::case::{Case, Method};

/// Narrow enough for finite data, and wide enough to give dimensions both far under and far over the threshold.
pub(super) const PRIORS: Priors = Priors {
    intercept_sd: 1.0,
    scale_shape: 2.0,
    scale_rate: 2.0,
    effect_scale: 0.5,
    dispersion_scale: 0.5,
    pooling_mean: 2.0,
    pooling_sd: 1.0,
    noise_level_sd: 1.0,
    noise_scale: 1.0,
};

pub(super) fn cases() -> Vec<Case> {
    calibration_cases().into_iter().flat_map(under_each_method).collect()
}

/// Each with the warm-up that the model would choose for itself.
pub(super) fn under_each_method(case: CalibrationCase) -> Vec<Case> {
    let case = Rc::new(case);
    let under = |&own: &ZooMethod| {
        let (method, chains, thinning) = match own {
            ZooMethod::Gibbs | ZooMethod::Auto => (Method::Gibbs, 2, 12 * case.spacing),
            ZooMethod::Nuts => (Method::Nuts, 1, 8),
            ZooMethod::Advi => (Method::Advi, 1, 1),
        };
        let shared = case.clone();
        let run = move |longer: usize, calibration: &Calibration| {
            let mut settings = Settings::default();
            (settings.priors, settings.method, settings.chains, settings.thinning) =
                (PRIORS, own, chains, longer * thinning);
            Ok(shared.run(&settings, calibration)?)
        };
        Case { is_narrowed: true, ..Case::new(&case.name, method, case.size.clone(), run) }
    };
    case.methods.iter().map(under).collect()
}
