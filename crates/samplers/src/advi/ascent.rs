//! One block of stochastic gradient ascent on the ELBO, at a constant rate and with averaged iterates.
//!
//! The iterate is a Gaussian over the noise of an *anchor*, the best approximation so far. Steps and errors are thus
//! in units of the approximation's own sd, and the units of the model do not matter.

use fearless_simd::{Level, dispatch};

use super::Family;
use super::gaussian::{Gaussian, row};
use super::probe::Probe;
use crate::ChainRng;
use crate::normal::fill_normal;

use crate::vector::{add_scaled, sum_over, update_each};

/// The share of each gradient in the momentum.
const MOMENTUM_SHARE: f64 = 0.1;

/// The means move this many times faster, in sds, than the log scales.
const MEAN_SPEED: f64 = 3.0;

/// The size of a gradient half an sd from the optimum.
const GRADIENT_FLOOR: f64 = 0.5;

/// Adam's moment estimates for one group of parameters.
#[derive(Default)]
struct Adam {
    momentum: Vec<f64>,
    mean_square: Vec<f64>,
}

impl Adam {
    fn new(length: usize) -> Self {
        Self { momentum: vec![0.0; length], mean_square: vec![0.0; length] }
    }

    /// Replaces the gradients of the parameters from `first` on by their steps at unit rate. Gradients below `floor`
    /// are not scaled up, so that the iterate comes to rest where the noise vanishes.
    #[inline(always)]
    fn normalize(&mut self, first: usize, gradients: &mut [f64], share: f64, floor: f64) {
        let moments = self.momentum[first..].iter_mut().zip(&mut self.mean_square[first..]);
        for (gradient, (momentum, mean_square)) in gradients.iter_mut().zip(moments) {
            let clipped = gradient.clamp(-1e100, 1e100);
            *momentum += MOMENTUM_SHARE * (clipped - *momentum);
            *mean_square += share * (clipped * clipped - *mean_square);
            *gradient = *momentum / (*mean_square + floor * floor).sqrt();
        }
    }
}

pub(super) struct Ascent {
    rate: f64,
    /// The steps whose points were inside the support.
    steps: usize,
    iterate: Gaussian,
    /// Weighted towards the later iterates.
    pub(super) average: Gaussian,
    /// The gradients of the means and of the log scales, averaged in the same way.
    pub(super) mean_gradient: Vec<f64>,
    scale_gradient: Vec<f64>,
    /// The sum of the squares of all those gradients.
    gradient_squares: f64,
    /// For the means, the log scales and the mixing.
    adam: [Adam; 3],
    scratch: [Vec<f64>; 4],
}

impl Ascent {
    pub(super) fn new(dim: usize, family: Family, rate: f64) -> Self {
        let iterate = Gaussian::standard(dim, family);
        Self {
            rate,
            steps: 0,
            adam: [dim, dim, iterate.mixing.len()].map(Adam::new),
            average: iterate.clone(),
            iterate,
            mean_gradient: vec![0.0; dim],
            scale_gradient: vec![0.0; dim],
            gradient_squares: 0.0,
            scratch: [(); 4].map(|()| vec![0.0; dim]),
        }
    }

    pub(super) fn step(&mut self, anchor: &Gaussian, probe: &mut Probe<'_>, rng: &mut ChainRng) {
        let [noise, mixed, offset, _] = &mut self.scratch;
        fill_normal(rng, noise);
        dispatch!(Level::new(), _ => {
            mixed.copy_from_slice(noise);
            self.iterate.mix(mixed);
            update_each(offset, [mixed, &self.iterate.scale], |_, [mixed, scale]| mixed * scale);
        });
        if probe.mirrored(anchor, &self.iterate.mean, offset).is_finite() {
            self.steps += 1;
            dispatch!(Level::new(), _ => self.climb(probe.gradients()));
        } else {
            self.iterate.scale.iter_mut().for_each(|scale| *scale *= 1.0 - self.rate);
            if self.steps == 0 {
                self.average.scale.clone_from(&self.iterate.scale);
            }
        }
    }

    #[inline(always)]
    fn climb(&mut self, [forward, backward]: [&[f64]; 2]) {
        let [noise, mixed, residual, change] = &mut self.scratch;
        let (iterate, rate) = (&mut self.iterate, self.rate);
        // A fast rate changes the size of the gradients quickly, and needs a short memory of it.
        let share = (0.5 * rate).max(1.0 / self.steps as f64);
        let weight = 2.0 / (self.steps + 1) as f64;
        let blend = |average: f64, [latest]: [f64; 1]| average + weight * (latest - average);

        // The gradient of log p - log q along the path alone (Roeder, Wu and Duvenaud 2017): it is exactly zero, and
        // not just on average, once the approximation is exact.
        residual.copy_from_slice(noise);
        iterate.unmix_transposed(residual);
        update_each(residual, [forward, backward, &iterate.scale], |own, [forward, backward, scale]| {
            own + 0.5 * scale * (forward - backward)
        });

        update_each(change, [forward, backward, &iterate.scale], |_, [forward, backward, scale]| {
            0.5 * scale * (forward + backward)
        });
        update_each(&mut self.mean_gradient, [change], blend);
        self.gradient_squares += sum_over([change], |[gradient]| gradient * gradient);
        self.adam[0].normalize(0, change, share, GRADIENT_FLOOR);

        update_each(&mut iterate.mean, [change, &iterate.scale], |mean, [change, scale]| {
            mean + MEAN_SPEED * rate * change * scale
        });

        // The ELBO is twice as curved in a log scale as in a mean, so half the gradient is the distance to go.
        update_each(change, [residual, mixed], |_, [residual, mixed]| 0.5 * residual * mixed);
        update_each(&mut self.scale_gradient, [change], blend);
        self.gradient_squares += sum_over([change], |[gradient]| gradient * gradient);
        self.adam[1].normalize(0, change, share, 0.5 * GRADIENT_FLOOR);
        update_each(&mut iterate.scale, [change], |scale, [change]| {
            let log_factor = rate * change;
            scale * (1.0 + log_factor * (1.0 + 0.5 * log_factor))
        });

        // The errors of a whole row add up in each coordinate.
        let mixing_rate = 2.0 * rate / (4.0 + iterate.dim() as f64).sqrt();
        for index in iterate.mixed_rows() {
            let (change, factor) = (&mut change[..index], residual[index]);
            update_each(change, [noise], |_, [noise]| factor * noise);
            self.adam[2].normalize(row(index).start, change, share, GRADIENT_FLOOR);
            add_scaled(&mut iterate.mixing[row(index)], mixing_rate, change);
        }

        update_each(&mut self.average.mean, [&iterate.mean], blend);
        update_each(&mut self.average.scale, [&iterate.scale], blend);
        update_each(&mut self.average.mixing, [&iterate.mixing], blend);
    }

    /// How far the averaged means and log scales may be from their optimum, as a root mean square in sds: the gradient
    /// that remains, together with its Monte Carlo error.
    pub(super) fn error(&self) -> f64 {
        let remaining: f64 = self.mean_gradient.iter().chain(&self.scale_gradient).map(|value| value * value).sum();
        let noise = self.gradient_squares / (self.steps as f64).powi(2);
        ((remaining + noise) / (2 * self.iterate.dim()) as f64).sqrt()
    }
}
