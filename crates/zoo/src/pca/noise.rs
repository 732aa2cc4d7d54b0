//! The noise variances of the columns, and their priors.

use std::sync::Arc;

use stickbreak_autodiff::kernels;
use stickbreak_samplers::ChainRng;

use crate::Priors;
use crate::numeric::{gamma, mean, slice};

/// The hierarchy that pools the columns' noise: on the original scale, precisions are Gamma(a, a·s).
#[derive(Debug, Clone)]
pub(super) struct Pooling {
    /// ln a.
    pub(super) log_shape: f64,
    /// ln s, less the mean log variance of the columns.
    pub(super) log_level: f64,
    /// The geometric mean of the columns' variances over each one's own, which takes s to the model's scale.
    pub(super) ratios: Arc<[f64]>,
}

impl Pooling {
    pub(super) fn new(units: &[f64], log_shape: f64, log_level: f64) -> Self {
        let logs: Vec<f64> = units.iter().map(|unit| 2.0 * unit.ln()).collect();
        let centre = mean(&logs);
        Self { log_shape, log_level, ratios: logs.iter().map(|log| (centre - log).exp()).collect() }
    }

    /// The Gamma rate of each column's precision, on the model's scale.
    pub(super) fn rates(&self) -> impl Iterator<Item = f64> {
        let rate = (self.log_shape + self.log_level).exp();
        self.ratios.iter().map(move |ratio| rate * ratio)
    }

    /// The log posterior of (ln a, ln s) with the precisions integrated out, which lets them move when a is large.
    fn log_marginal(&self, [log_shape, log_level]: [f64; 2], squares: &[f64], counts: &[f64], priors: &Priors) -> f64 {
        let (shape, rate) = (log_shape.exp(), (log_shape + log_level).exp());
        let mut logs: Vec<f64> =
            squares.iter().zip(&*self.ratios).map(|(square, ratio)| 0.5 * square / (rate * ratio)).collect();
        kernels::ln_1p_in_place(&mut logs);
        let data = shape * kernels::sum(&logs)
            + 0.5 * (kernels::dot(&logs, counts) + kernels::sum(counts) * (log_shape + log_level));
        let prior = ((log_shape - priors.pooling_mean) / priors.pooling_sd).powi(2)
            + (log_level / priors.noise_level_sd).powi(2);
        -data - 0.5 * prior
    }

    fn update(&mut self, squares: &[f64], counts: &[f64], priors: &Priors, rng: &mut ChainRng) {
        let normaliser = |log_shape: f64| {
            let shape = log_shape.exp();
            let runs = counts.chunk_by(|first, second| first == second);
            runs.map(|run| run.len() as f64 * libm::lgamma(shape + 0.5 * run[0])).sum::<f64>()
                - counts.len() as f64 * libm::lgamma(shape)
        };
        let of_shape =
            |log_shape| self.log_marginal([log_shape, self.log_level], squares, counts, priors) + normaliser(log_shape);
        self.log_shape = slice(self.log_shape, 1.5, of_shape, rng);
        let width = 4.0 * ((1.0 / self.log_shape.exp() + 2.0 / mean(counts)) / counts.len() as f64).sqrt();
        let of_level = |log_level| self.log_marginal([self.log_shape, log_level], squares, counts, priors);
        self.log_level = slice(self.log_level, width, of_level, rng);
    }
}

#[derive(Debug, Clone)]
pub(super) struct Noise {
    pub(super) variances: Vec<f64>,
    /// Without it, all columns share one sd under a half-Cauchy prior.
    pub(super) pooling: Option<Pooling>,
    pub(super) priors: Priors,
}

impl Noise {
    pub(super) fn precisions(&self) -> Vec<f64> {
        self.variances.iter().map(|variance| variance.recip()).collect()
    }

    /// Draws the noise given each column's sum of squared residuals and number of values.
    pub(super) fn update(&mut self, squares: &[f64], counts: &[f64], rng: &mut ChainRng) {
        if let Some(pooling) = &mut self.pooling {
            pooling.update(squares, counts, &self.priors, rng);
            let columns = self.variances.iter_mut().zip(pooling.rates()).zip(squares.iter().zip(counts));
            for ((variance, rate), (square, count)) in columns {
                *variance = (rate + 0.5 * square) / gamma(pooling.log_shape.exp() + 0.5 * count, rng);
            }
        } else {
            // A half-Cauchy sd is a mixture of inverse Gamma variances (Wand et al. 2011).
            let mixing = gamma(1.0, rng) / (self.variances[0].recip() + self.priors.noise_scale.powi(-2));
            self.variances.fill((mixing + 0.5 * kernels::sum(squares)) / gamma(0.5 + 0.5 * kernels::sum(counts), rng));
        }
    }
}
