//! Models with group effects, a latent function or latent classes.

use serde::Deserialize;
use stickbreak_model::prelude::*;

/// Rubin's (1981) eight schools, non-centred.
#[derive(Debug, Deserialize)]
pub struct EightSchools {
    /// Each school's estimated effect.
    pub y: Vec<f64>,
    /// Its standard error.
    pub sigma: Vec<f64>,
}

impl Model for EightSchools {
    fn define(&self, m: &Scope) {
        let z = m.params("z", self.y.len(), Normal::standard());
        let mu = m.param("mu", Normal::new(0.0, 5.0));
        let tau = m.param("tau", HalfCauchy::new(5.0));
        let theta = m.record("theta", mu + tau * z);
        m.observe("y", &self.y, Normal::new(theta, &self.sigma));
    }
}

/// Counts whose log mean is a Gaussian process.
#[derive(Debug, Deserialize)]
pub struct PoissonProcess {
    /// Where each count was made.
    pub x: Vec<f64>,
    /// The counts.
    pub k: Vec<u64>,
}

impl Model for PoissonProcess {
    fn define(&self, m: &Scope) {
        let size = self.x.len();
        let rho = m.param("rho", Gamma::new(25.0, 4.0));
        let alpha = m.param("alpha", HalfNormal::new(2.0));
        let z = m.params("z", size, Normal::standard());

        let across = m.var(&self.x).broadcast_to((size, size));
        let squared_distances = (across - across.transpose()).square();
        let jitter = m.var(vec![1e-10; size]).diagonal_matrix();
        let covariance = alpha.square() * (squared_distances * (-0.5 / rho.square())).exp() + jitter;
        let f = m.record("f", covariance.cholesky().dot(z));
        m.observe("k", &self.k, PoissonLog::new(f));
    }
}

/// Two normal components, told apart by the order of their means.
#[derive(Debug, Deserialize)]
pub struct GaussianMixture {
    /// The observations.
    pub y: Vec<f64>,
}

impl Model for GaussianMixture {
    fn define(&self, m: &Scope) {
        let mu = m.params("mu", 2, Normal::new(0.0, 2.0).ordered());
        let sigma = m.params("sigma", 2, HalfNormal::new(2.0));
        let theta = m.param("theta", Beta::new(5.0, 5.0));
        let components = [0, 1].map(|k| Normal::new(mu.at(k), sigma.at(k)));
        m.observe("y", &self.y, Mixture::new([theta, 1.0 - theta], components));
    }
}
