//! Regressions whose noise is not Gaussian.

use serde::Deserialize;
use serde_json::{Value, json};
use stickbreak_model::distributions::random::uniform;
use stickbreak_model::prelude::*;
use stickbreak_model::samplers::ChainRng;

use super::{Rows, design};

impl Rows {
    fn effects<'m>(&self, m: &'m Scope) -> Var<'m> {
        m.var(&self.x).dot(m.params("beta", self.predictors, Normal::new(0.0, 2.5)))
    }

    fn location<'m>(&self, m: &'m Scope) -> Var<'m> {
        m.param("alpha", Normal::new(0.0, 5.0)) + self.effects(m)
    }
}

/// The data of [`Rows`], each response drawn from its row's linear combination.
fn simulate(rows: usize, predictors: usize, rng: &mut ChainRng, respond: fn(f64, &mut ChainRng) -> Value) -> Value {
    let (x, effects) = design(rows, predictors, rng);
    let y: Vec<Value> = effects.into_iter().map(|effect| respond(effect, rng)).collect();
    json!({"N": rows, "D": predictors, "x": x, "y": y})
}

/// Logistic regression on 25 correlated predictors.
#[derive(Debug, Deserialize)]
pub(super) struct Logistic(Rows);

impl Model for Logistic {
    fn define(&self, m: &Scope) {
        m.observe("y", &self.0.y, BernoulliLogit::new(self.0.location(m)));
    }
}

pub(super) fn logistic(rng: &mut ChainRng) -> Value {
    simulate(1000, 25, rng, |effect, rng| json!(BernoulliLogit::new(2.0 * effect - 1.0).sample(rng) as u8))
}

/// Ordered logistic regression.
#[derive(Debug, Deserialize)]
pub(super) struct Graded {
    grades: usize,
    #[serde(flatten)]
    rows: Rows,
}

impl Model for Graded {
    fn define(&self, m: &Scope) {
        let cutpoints = m.params("cutpoints", self.grades - 1, Normal::new(0.0, 5.0).ordered());
        m.observe("y", &self.rows.y, OrderedLogistic::new(self.rows.effects(m), cutpoints));
    }
}

pub(super) fn graded(rng: &mut ChainRng) -> Value {
    const CUTPOINTS: [f64; 4] = [-2.0, -0.5, 0.3, 2.5];
    let mut data = simulate(500, 6, rng, |effect, rng| {
        let latent = effect + (uniform(rng).recip() - 1.0).ln();
        json!(CUTPOINTS.partition_point(|&cutpoint| cutpoint < latent))
    });
    data["grades"] = json!(CUTPOINTS.len() + 1);
    data
}

/// Student's t noise, whose degrees of freedom are unknown.
#[derive(Debug, Deserialize)]
pub(super) struct Robust(Rows);

impl Model for Robust {
    fn define(&self, m: &Scope) {
        let (sigma, nu) = (m.param("sigma", HalfNormal::new(2.0)), m.param("nu", Gamma::new(2.0, 0.1)));
        m.observe("y", &self.0.y, StudentT::new(nu, self.0.location(m), sigma));
    }
}

pub(super) fn robust(rng: &mut ChainRng) -> Value {
    simulate(300, 5, rng, |effect, rng| json!(StudentT::new(3.0, 1.0 + effect, 0.8).sample(rng)))
}

/// Log-normal lifetimes, of which about a third outlast the study.
#[derive(Debug, Deserialize)]
pub(super) struct Survival {
    limit: f64,
    #[serde(flatten)]
    rows: Rows,
}

impl Model for Survival {
    fn define(&self, m: &Scope) {
        let lifetimes = LogNormal::new(self.rows.location(m), m.param("sigma", HalfNormal::new(2.0)));
        m.observe("y", &self.rows.y, lifetimes.censored(0.0, self.limit));
    }
}

pub(super) fn survival(rng: &mut ChainRng) -> Value {
    const LIMIT: f64 = 5.0;
    let mut data = simulate(400, 5, rng, |effect, rng| json!(LogNormal::new(1.0 + effect, 0.8).sample(rng).min(LIMIT)));
    data["limit"] = json!(LIMIT);
    data
}
