//! Time series whose likelihoods are recursions.

use rand::RngExt;
use serde::Deserialize;
use serde_json::{Value, json};
use stickbreak_model::distributions::random::normal;
use stickbreak_model::prelude::*;
use stickbreak_model::samplers::ChainRng;

use super::normals;

/// Each value is its shock, plus `memory` times the value before.
fn linear_recursion<'t>(first: Var<'t>, shocks: Var<'t>, memory: Var<'t>) -> Var<'t> {
    let mut values = vec![first];
    for t in 1..shocks.len() {
        values.push(shocks.at(t) + memory * values[t - 1]);
    }
    first.tape().var(values)
}

/// ARMA(1, 1), with no constraint. Its recursion explodes where `theta` is beyond ±1.
#[derive(Debug, Deserialize)]
pub struct Arma {
    y: Vec<f64>,
}

impl Model for Arma {
    fn define(&self, m: &Scope) {
        let mu = m.param("mu", Normal::new(0.0, 10.0));
        let [phi, theta] = ["phi", "theta"].map(|name| m.param(name, Normal::new(0.0, 2.0)));
        let sigma = m.param("sigma", HalfCauchy::new(2.5));
        let y = m.var(&self.y);
        let shocks = y - mu - phi * m.tape().concatenate([mu, y.slice(..y.len() - 1)]);
        m.factor("y", Normal::new(0.0, sigma).log_density(linear_recursion(shocks.at(0), shocks, -theta)));
    }
}

pub(super) fn arma(rng: &mut ChainRng) -> Value {
    let (errors, mut value) = (normals(201, 0.17, rng), 0.0);
    let step = |errors: &[f64]| {
        value = 0.95 * value + errors[1] - 0.1 * errors[0];
        value
    };
    json!({"T": 200, "y": errors.windows(2).map(step).collect::<Vec<_>>()})
}

/// Stochastic volatility (Kim, Shephard and Chib 1998), non-centred: 503 parameters.
#[derive(Debug, Deserialize)]
pub(super) struct Volatility {
    y: Vec<f64>,
}

impl Model for Volatility {
    fn define(&self, m: &Scope) {
        let mu = m.param("mu", Normal::new(0.0, 5.0));
        let phi = m.param("phi", Uniform::new(-1.0, 1.0));
        let shocks = m.param("sigma", HalfNormal::new(1.0)) * m.params("z", self.y.len(), Normal::standard());
        let log_variances = mu + linear_recursion(shocks.at(0) / (1.0 - phi.square()).sqrt(), shocks, phi);
        m.observe("y", &self.y, Normal::new(0.0, (0.5 * log_variances).exp()));
    }
}

pub(super) fn volatility(rng: &mut ChainRng) -> Value {
    let mut level = 0.0;
    let step = |_| {
        level = 0.95 * level + 0.25 * normal(rng);
        (0.5 * (level - 1.0)).exp() * normal(rng)
    };
    json!({"T": 500, "y": (0..500).map(step).collect::<Vec<_>>()})
}

/// Two hidden states with normal emissions, summed out by the forward algorithm.
#[derive(Debug, Deserialize)]
pub(super) struct HiddenMarkov {
    y: Vec<f64>,
}

impl Model for HiddenMarkov {
    fn define(&self, m: &Scope) {
        let mu = m.param("mu", Normal::new([-1.0, 1.0], 1.0).ordered());
        let sigma = m.param("sigma", HalfNormal::new(1.0));
        let stay = m.params("stay", 2, Beta::new(4.0, 2.0));
        let y = m.var(&self.y);
        let [low, high] = [0, 1].map(|state| Normal::new(mu.at(state), sigma).pointwise(y).exp());
        let (excess, entry) = (low - high, 1.0 - stay.at(1));
        let (memory, mut chance, mut totals) = (stay.at(0) - entry, m.var(0.5), Vec::new());
        for t in 0..y.len() {
            totals.push(chance * excess.at(t) + high.at(t));
            chance = entry + memory * (chance * low.at(t) / totals[t]);
        }
        m.log_likelihood("y", m.var(totals).ln());
    }
}

pub(super) fn hidden_markov(rng: &mut ChainRng) -> Value {
    let mut is_high = false;
    let step = |_| {
        is_high ^= rng.random_bool(if is_high { 0.2 } else { 0.1 });
        0.6 * normal(rng) + if is_high { 1.0 } else { -1.0 }
    };
    json!({"T": 300, "y": (0..300).map(step).collect::<Vec<_>>()})
}
