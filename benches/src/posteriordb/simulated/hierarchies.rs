//! Effects that vary by group, centred where the groups are well measured and otherwise not.

use serde::Deserialize;
use serde_json::{Value, json};
use stickbreak_model::distributions::random::normal;
use stickbreak_model::prelude::*;
use stickbreak_model::samplers::ChainRng;

use super::{Rows, design, normals, uneven_groups};

/// A level and a slope for each of 60 groups: 125 parameters.
#[derive(Debug, Deserialize)]
pub(super) struct VaryingSlopes {
    groups: usize,
    group: Vec<usize>,
    x: Vec<f64>,
    y: Vec<f64>,
}

impl Model for VaryingSlopes {
    fn define(&self, m: &Scope) {
        let mu = m.params("mu", 2, Normal::new(0.0, 5.0));
        let tau = m.params("tau", 2, HalfNormal::new(1.0));
        let level = mu.at(0) + tau.at(0) * m.params("z_level", self.groups, Normal::standard());
        let slope = mu.at(1) + tau.at(1) * m.params("z_slope", self.groups, Normal::standard());
        let mean = level.gather(&self.group) + slope.gather(&self.group) * &self.x;
        m.observe("y", &self.y, Normal::new(mean, m.param("sigma", HalfNormal::new(1.0))));
    }
}

pub(super) fn varying_slopes(rng: &mut ChainRng) -> Value {
    let (rows, groups) = (600, 60);
    let (group, x) = (uneven_groups(rows, groups, rng), normals(rows, 1.0, rng));
    let (levels, slopes) = (normals(groups, 0.35, rng), normals(groups, 0.2, rng));
    let response = |(&group, x): (&usize, &f64)| 1.5 + levels[group] + (slopes[group] - 0.7) * x + 0.75 * normal(rng);
    let y: Vec<f64> = group.iter().zip(&x).map(response).collect();
    json!({"N": rows, "groups": groups, "group": group, "x": x, "y": y})
}

/// The two-parameter logistic model of 100 people's answers to 20 items: 142 parameters.
#[derive(Debug, Deserialize)]
pub(super) struct ItemResponse {
    people: usize,
    items: usize,
    y: Vec<Vec<u8>>,
}

impl Model for ItemResponse {
    fn define(&self, m: &Scope) {
        let ability = m.params("ability", self.people, Normal::standard());
        let slope = m.params("slope", self.items, LogNormal::new(0.0, 0.5));
        let (mu, tau) = (m.param("mu", Normal::new(0.0, 5.0)), m.param("tau", HalfNormal::new(2.0)));
        let easiness = m.params("easiness", self.items, Normal::new(mu, tau));
        let log_odds = ability.reshape((self.people, 1)).dot(slope.reshape((1, self.items))) + easiness;
        m.observe("y", &self.y, BernoulliLogit::new(log_odds));
    }
}

pub(super) fn item_response(rng: &mut ChainRng) -> Value {
    let (people, items) = (100, 20);
    let (log_slopes, easiness) = (normals(items, 0.4, rng), normals(items, 1.0, rng));
    let person = |_| {
        let ability = normal(rng);
        let answer = |item: usize| BernoulliLogit::new(log_slopes[item].exp() * ability + easiness[item]).sample(rng);
        (0..items).map(answer).map(|answer| answer as u8).collect::<Vec<_>>()
    };
    json!({"people": people, "items": items, "y": (0..people).map(person).collect::<Vec<_>>()})
}

/// Negative binomial counts, with a level for each of 30 groups.
#[derive(Debug, Deserialize)]
pub(super) struct GroupedCounts {
    groups: usize,
    group: Vec<usize>,
    #[serde(flatten)]
    rows: Rows,
}

impl Model for GroupedCounts {
    fn define(&self, m: &Scope) {
        let (mu, tau) = (m.param("mu", Normal::new(0.0, 5.0)), m.param("tau", HalfNormal::new(1.0)));
        let level = m.params("level", self.groups, Normal::new(mu, tau));
        let beta = m.params("beta", self.rows.predictors, Normal::standard());
        let dispersion = m.param("dispersion", Gamma::new(2.0, 0.2));
        let log_mean = level.gather(&self.group) + m.var(&self.rows.x).dot(beta);
        m.observe("y", &self.rows.y, NegativeBinomialLog::new(log_mean, dispersion));
    }
}

pub(super) fn grouped_counts(rng: &mut ChainRng) -> Value {
    let (rows, predictors, groups) = (500, 4, 30);
    let ((x, effects), group) = (design(rows, predictors, rng), uneven_groups(rows, groups, rng));
    let levels = normals(groups, 0.7, rng);
    let count = |row: usize| NegativeBinomialLog::new(1.5 + levels[group[row]] + effects[row], 3.0).sample(rng) as u64;
    let y: Vec<u64> = (0..rows).map(count).collect();
    json!({"N": rows, "D": predictors, "groups": groups, "group": group, "x": x, "y": y})
}
