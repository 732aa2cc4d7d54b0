//! The stick-breaking prior, run forwards.

use stickbreak_model::distributions::{Exponential, Gamma, random};
use stickbreak_samplers::ChainRng;

use crate::models::calibration::quantities::Quantities;
use crate::run::draws::FullDraw;
use crate::settings::{Method, Settings, Variant};

pub(crate) struct Stick {
    concentration: f64,
    /// They sum to 1.
    weights: Vec<f64>,
    /// Only the adaptive models have one.
    scale: Option<f64>,
}

impl Stick {
    pub(crate) fn simulate(pieces: usize, settings: &Settings, rng: &mut ChainRng) -> Self {
        let concentration = Exponential::new(1.0).sample(rng);
        let (mut weights, mut left) = (Vec::new(), 1.0);
        for _ in 1..pieces {
            // What a Beta(1, γ) share leaves is a uniform draw to the power 1/γ.
            let log_kept = random::uniform(rng).ln() / concentration;
            weights.push(-log_kept.exp_m1() * left);
            left *= log_kept.exp();
        }
        weights.push(left);
        let scale = Gamma::new(settings.priors.scale_shape, settings.priors.scale_rate);
        Self { concentration, weights, scale: (settings.variant == Variant::Adaptive).then(|| scale.sample(rng)) }
    }

    /// The stick of a draw, if its model has one.
    pub(crate) fn read(draw: &FullDraw) -> Option<Self> {
        let concentration = draw.scalar("concentration")?;
        Some(Self { concentration, weights: draw.vector("weight").to_vec(), scale: draw.scalar("scale") })
    }

    /// What multiplies each component.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = f64> {
        self.weights.iter().map(|weight| weight * self.scale.unwrap_or(1.0))
    }

    pub(crate) fn add_to(&self, quantities: &mut Quantities, method: Method) {
        quantities.add("concentration", self.concentration);
        quantities.add("scale", self.scale);
        if self.weights.len() > 1 {
            let mut sorted = self.weights.clone();
            sorted.sort_by(|first, second| second.total_cmp(first));
            quantities.add_descending("sorted_weight", sorted);
            // Only the Gibbs kernel swaps labels, and so only it answers for the order of the pieces.
            quantities.add("weight[1]", matches!(method, Method::Gibbs | Method::Auto).then_some(self.weights[0]));
        }
    }
}
