//! Linear regressions. Every gradient passes over all the rows: none uses sufficient statistics.

use serde::Deserialize;
use stickbreak_model::prelude::*;

/// Children's test scores, from their mothers' schooling and IQ and the product of the two.
#[derive(Debug, Deserialize)]
pub struct KidScore {
    kid_score: Vec<f64>,
    mom_hs: Vec<f64>,
    mom_iq: Vec<f64>,
}

impl Model for KidScore {
    fn define(&self, m: &Scope) {
        let beta = m.params("beta", 4, Flat);
        let sigma = m.param("sigma", HalfCauchy::new(2.5));
        let (school, iq) = (m.var(&self.mom_hs), m.var(&self.mom_iq));
        let mean = beta.at(0) + beta.at(1) * school + beta.at(2) * iq + beta.at(3) * (school * iq);
        m.observe("kid_score", &self.kid_score, Normal::new(mean, sigma));
    }
}

/// A regression with no intercept.
#[derive(Debug, Deserialize)]
pub struct LinearRegression {
    /// The rows of predictors.
    #[serde(rename = "X")]
    pub x: Vec<Vec<f64>>,
    /// The responses.
    pub y: Vec<f64>,
}

impl Model for LinearRegression {
    fn define(&self, m: &Scope) {
        let beta = m.params("beta", self.x.first().map_or(0, Vec::len), Normal::new(0.0, 10.0));
        let sigma = m.param("sigma", HalfNormal::new(10.0));
        m.observe("y", &self.y, Normal::new(m.var(&self.x).dot(beta), sigma));
    }
}

/// The log weight of mesquite bushes, from their log sizes.
#[derive(Debug, Deserialize)]
pub struct Mesquite {
    weight: Vec<f64>,
    diam1: Vec<f64>,
    diam2: Vec<f64>,
    canopy_height: Vec<f64>,
    total_height: Vec<f64>,
    density: Vec<f64>,
    group: Vec<f64>,
}

impl Model for Mesquite {
    fn define(&self, m: &Scope) {
        let beta = m.params("beta", 7, Flat);
        let sigma = m.param("sigma", Flat.positive());
        let log_sizes = m.var([&self.diam1, &self.diam2, &self.canopy_height, &self.total_height, &self.density]).ln();
        let mean = beta.at(0) + beta.slice(1..6).dot(log_sizes) + beta.at(6) * &self.group;
        m.observe("log_weight", m.var(&self.weight).ln(), Normal::new(mean, sigma));
    }
}

/// Summer temperatures against the year, which is not centred.
#[derive(Debug, Deserialize)]
pub struct Kilpisjarvi {
    x: Vec<f64>,
    y: Vec<f64>,
    pmualpha: f64,
    psalpha: f64,
    pmubeta: f64,
    psbeta: f64,
}

impl Model for Kilpisjarvi {
    fn define(&self, m: &Scope) {
        let alpha = m.param("alpha", Normal::new(self.pmualpha, self.psalpha));
        let beta = m.param("beta", Normal::new(self.pmubeta, self.psbeta));
        let sigma = m.param("sigma", Flat.positive());
        m.observe("y", &self.y, Normal::new(alpha + beta * &self.x, sigma));
    }
}

/// The log price of diamonds, from centred predictors.
#[derive(Debug, Deserialize)]
pub struct Diamonds {
    /// Each row starts with a 1.
    #[serde(rename = "X")]
    x: Vec<Vec<f64>>,
    #[serde(rename = "Y")]
    y: Vec<f64>,
}

impl Model for Diamonds {
    fn define(&self, m: &Scope) {
        let predictors = m.var(&self.x).transpose().slice(1..);
        let (count, rows) = predictors.shape().rows_and_columns();
        let centred = predictors - (predictors.row_sums() / rows).reshape((count, 1));

        let b = m.params("b", count, Normal::standard());
        let intercept = m.param("Intercept", StudentT::new(3.0, 8.0, 10.0));
        let sigma = m.param("sigma", StudentT::new(3.0, 0.0, 10.0).positive());
        m.observe("Y", &self.y, Normal::new(intercept + b.dot(centred), sigma));
    }
}
