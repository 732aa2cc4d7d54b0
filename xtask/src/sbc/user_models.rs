//! Two models written as a user would write them.

use stickbreak_model::prelude::*;

use super::DRAWS;
use super::case::{Case, Method};

/// The NUTS transitions from one ranked draw to the next.
const THINNING: usize = 10;
const GROUPS: usize = 6;
const GROUP_SIZE: usize = 4;

/// A line through points that lie to one side of 0, so that its intercept and slope are strongly correlated.
pub(super) struct Regression {
    pub(super) x: Vec<f64>,
    pub(super) y: Vec<f64>,
}

impl Regression {
    /// The place of the logarithm of `sigma` in a position.
    pub(super) const LOG_SIGMA: usize = 2;
    pub(super) const POINTS: usize = 8;

    pub(super) fn design() -> Self {
        Self { x: (0..Self::POINTS).map(|point| 1.0 + 0.3 * point as f64).collect(), y: vec![0.0; Self::POINTS] }
    }
}

impl Model for Regression {
    fn define(&self, m: &Scope) {
        let intercept = m.param("intercept", Normal::new(0.0, 2.0));
        let slope = m.param("slope", Normal::standard());
        let sigma = m.param("sigma", LogNormal::new(0.0, 0.5));
        m.record("fitted_at_2", intercept + slope * 2.0);
        m.observe("y", &self.y, Normal::new(intercept + slope * &self.x, sigma));
    }
}

/// Counts whose log rate varies by group.
fn hierarchical(m: &Scope) {
    let group: Vec<usize> = (0..GROUPS * GROUP_SIZE).map(|count| count / GROUP_SIZE).collect();
    let level = m.param("level", Normal::new(0.5, 0.5));
    let spread = m.param("spread", HalfNormal::new(0.5));
    let log_rates = level + spread * m.params("z", GROUPS, Normal::standard());
    m.record("log_rate[1]", log_rates.at(0));
    m.observe("counts", vec![0.0; group.len()], PoissonLog::new(log_rates.gather(&group)));
}

pub(super) fn nuts(longer: usize) -> Nuts {
    Nuts::default().chains(2).draws(longer * THINNING * DRAWS / 2)
}

pub(super) fn regression(method: Method) -> Case {
    case("regression", method, format!("{} points", Regression::POINTS), Regression::design())
}

fn case(name: &str, method: Method, size: String, model: impl Model + 'static) -> Case {
    Case::new(name, method, size, move |longer, calibration| {
        Ok(match method {
            Method::Advi => Advi::default().draws(THINNING * DRAWS).calibrate(&model, calibration)?,
            _ => nuts(longer).calibrate(&model, calibration)?,
        })
    })
}

pub(super) fn cases() -> Vec<Case> {
    let methods = [Method::Nuts, Method::Advi];
    let groups = |method| case("hierarchical", method, format!("{GROUPS} groups of {GROUP_SIZE}"), hierarchical);
    methods.map(regression).into_iter().chain(methods.map(groups)).collect()
}
