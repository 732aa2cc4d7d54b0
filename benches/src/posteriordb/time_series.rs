//! Models in which each observation depends on earlier ones.

use serde::Deserialize;
use stickbreak_model::prelude::*;

/// An autoregression that conditions on its first values.
#[derive(Debug, Deserialize)]
pub struct Autoregression {
    /// How many earlier values each one depends on.
    #[serde(rename = "K")]
    pub order: usize,
    /// The series.
    pub y: Vec<f64>,
}

impl Model for Autoregression {
    fn define(&self, m: &Scope) {
        let alpha = m.param("alpha", Normal::new(0.0, 10.0));
        let beta = m.params("beta", self.order, Normal::new(0.0, 10.0));
        let sigma = m.param("sigma", HalfCauchy::new(2.5));

        let y = m.var(&self.y);
        let lagged = |lag: usize| y.slice(self.order - lag..y.len().saturating_sub(lag));
        let mean = alpha + beta.dot(m.tape().stack((1..=self.order).map(lagged)));
        m.observe("y", lagged(0), Normal::new(mean, sigma));
    }
}

/// GARCH(1, 1), with the variance as a recursion on scalars.
#[derive(Debug, Deserialize)]
pub struct Garch {
    /// The series.
    pub y: Vec<f64>,
    /// The standard deviation of its first value.
    pub sigma1: f64,
}

impl Model for Garch {
    fn define(&self, m: &Scope) {
        let mu = m.param("mu", Flat);
        let alpha0 = m.param("alpha0", Flat.positive());
        let alpha1 = m.param("alpha1", Flat.between(0.0, 1.0));
        let beta1 = m.param("beta1", Flat.between(0.0, 1.0 - alpha1));

        let shocks = alpha0 + alpha1 * (&self.y - mu).square();
        let mut variances = vec![m.var(self.sigma1).square()];
        for t in 1..self.y.len() {
            variances.push(shocks.at(t - 1) + beta1 * variances[t - 1]);
        }
        m.observe("y", &self.y, Normal::new(mu, m.var(variances).sqrt()));
    }
}
