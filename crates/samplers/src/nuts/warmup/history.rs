//! The recent warm-up draws of one chain, with their gradients.

use stickbreak_diagnostics::median;

use crate::nuts::hamiltonian::Point;
use crate::start::Start;

/// A window of draws that leaves out the chain's way to the posterior.
#[derive(Default)]
pub(in crate::nuts) struct History {
    dim: usize,
    positions: Vec<f64>,
    gradients: Vec<f64>,
    log_densities: Vec<f64>,
    /// The leapfrog steps of each transition.
    costs: Vec<u32>,
    arrived: bool,
}

impl History {
    pub(in crate::nuts) fn push(&mut self, point: &Point, cost: u32) {
        self.dim = point.position.len();
        self.positions.extend(&point.position);
        self.gradients.extend(&point.gradient[..self.dim]);
        self.log_densities.push(point.log_density);
        self.costs.push(cost);
    }

    pub(super) fn len(&self) -> usize {
        self.costs.len()
    }

    pub(super) fn dim(&self) -> usize {
        self.dim
    }

    pub(super) fn position(&self, draw: usize) -> &[f64] {
        &self.positions[draw * self.dim..][..self.dim]
    }

    pub(super) fn gradient(&self, draw: usize) -> &[f64] {
        &self.gradients[draw * self.dim..][..self.dim]
    }

    pub(super) fn log_densities(&self) -> &[f64] {
        &self.log_densities
    }

    /// Whether the log density had reached its present level before the latest round.
    pub(super) fn arrived(&self) -> bool {
        self.arrived
    }

    /// A draw, as the start of another chain.
    pub(super) fn start(&self, draw: usize) -> Start {
        let (position, gradient) = (self.position(draw).to_vec(), self.gradient(draw).to_vec());
        Start { position, gradient, log_density: self.log_densities[draw], attempts: 0 }
    }

    /// The mean leapfrog steps of the latest `draws` transitions.
    pub(super) fn recent_cost(&self, draws: usize) -> f64 {
        let recent = &self.costs[self.len().saturating_sub(draws)..];
        recent.iter().copied().map(f64::from).sum::<f64>() / recent.len().max(1) as f64
    }

    /// Keeps between `least` and `most` of the latest draws, from where the log density reached its present level.
    pub(super) fn trim(&mut self, least: usize, most: usize) {
        let length = self.len();
        let (earliest, latest) = (length.saturating_sub(most), length.saturating_sub(least));
        let level = median(self.log_densities[length.saturating_sub(least.div_ceil(2))..].to_vec());
        let band = level_band(self.dim);
        let arrival = self.log_densities.iter().position(|value| (value - level).abs() < band).unwrap_or(length);
        let dropped = arrival.max(earliest).min(latest);
        self.positions.drain(..dropped * self.dim);
        self.gradients.drain(..dropped * self.dim);
        self.log_densities.drain(..dropped);
        self.costs.drain(..dropped);
        self.arrived = arrival <= latest && latest > 0;
    }
}

/// How far apart typical log densities can be. Their sd is `sqrt(dim / 2)` for a Gaussian.
pub(super) fn level_band(dim: usize) -> f64 {
    2.0 + 2.0 * (dim as f64 / 2.0).sqrt()
}
