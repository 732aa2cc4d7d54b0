//! The ADVI kernel, and the rule that lowers its rate and stops it.
//!
//! The rule sees only gradients and differences of the ELBO on the same noise, so a constant added to the log density
//! changes nothing. As in Welandawe et al. (arXiv 2203.15945), iterates are averaged at each of a falling series of
//! rates, and their error is measured in units of the approximation's sd.

use rand::SeedableRng;

use super::ascent::Ascent;
use super::fit::{AdviDraw, ElboPoint};
use super::gaussian::Gaussian;

use super::probe::Probe;
use super::{Advi, Family};
use crate::lbfgs::maximize;
use crate::normal::fill_normal;

use crate::vector::{add_scaled, all_finite, dot, update_each};
use crate::{ChainRng, Control, Kernel, Phase};

const FIRST_RATE: f64 = 0.1;
const FIRST_BLOCK: usize = 50;

/// The averaged iterates have a bias of about the rate, which their Monte Carlo error does not show.
const UNBIASED_RATE: f64 = 0.025;

/// The evaluations of a search for the means, doubled while searches succeed.
const FIRST_LEAP: usize = 25;

pub(super) struct Optimizer<'a> {
    pub(super) probe: Probe<'a>,
    /// The best approximation so far.
    pub(super) anchor: Gaussian,
    pub(super) curve: Vec<ElboPoint>,
    /// The steps that the next block should take.
    pub(super) block: usize,
    family: Family,
    tolerance: f64,
    control: Control,
    ascent: Ascent,
    rate: f64,
    /// The source of the noise that all comparisons of the ELBO share.
    shared_seed: [u8; 32],
    leap_budget: usize,
    /// The step before which another search for the means is not worth trying.
    next_leap: usize,
    log_normalizer: Option<f64>,
}

impl<'a> Optimizer<'a> {
    pub(super) fn new(probe: Probe<'a>, anchor: Gaussian, settings: &Advi, shared_seed: [u8; 32]) -> Self {
        Self {
            probe,
            curve: Vec::new(),
            block: FIRST_BLOCK,
            family: settings.family,
            tolerance: settings.tolerance,
            control: settings.control.clone(),
            ascent: Ascent::new(anchor.dim(), settings.family, FIRST_RATE),
            anchor,
            rate: FIRST_RATE,
            shared_seed,
            leap_budget: FIRST_LEAP,
            next_leap: 0,
            log_normalizer: None,
        }
    }

    /// Adopts the average of the block that ended at `step`, plans the next, and says whether none is needed.
    pub(super) fn review(&mut self, step: usize, rng: &mut ChainRng) -> bool {
        let dim = self.anchor.dim();
        let averaged = self.anchor.compose(&self.ascent.average);
        // An improper density widens the approximation without end.
        if [&averaged.mean, &averaged.scale, &averaged.mixing].iter().all(|values| all_finite(values)) {
            self.anchor = averaged;
        }
        let mut elbo = self.shared_elbo(None);
        let previous = self.curve.last().map_or(f64::NEG_INFINITY, |point| point.elbo);
        // The nats at stake in a few times the tolerated error.
        let worthwhile = 10.0 * self.tolerance.powi(2) * dim as f64;
        let climbing = |elbo: f64| elbo - previous > worthwhile;
        let precise = self.rate <= UNBIASED_RATE && self.ascent.error() <= self.tolerance;

        if step >= self.next_leap || (precise && !climbing(elbo)) {
            let mean = self.search_means(rng);
            let gain = self.shared_elbo(Some(&mean)) - elbo;
            if gain > 0.1 * worthwhile {
                self.anchor.mean = mean;
                elbo += gain;
            }
            if gain > worthwhile {
                self.leap_budget = (2 * self.leap_budget).min(FIRST_LEAP + 2 * self.block);
            } else {
                self.next_leap = 3 * step;
            }
        }
        self.curve.push(ElboPoint { step, elbo });
        if climbing(elbo) {
            self.block += self.block / 5;
        } else {
            self.rate /= 2.0;
            self.block += self.block * 3 / 5;
        }
        self.ascent = Ascent::new(dim, self.family, self.rate);
        precise && !climbing(elbo)
    }

    /// The ELBO of the anchor, or of the anchor moved to `mean`, on noise that is the same every time.
    fn shared_elbo(&mut self, mean: Option<&Vec<f64>>) -> f64 {
        let moved = mean.map(|mean| Gaussian { mean: mean.clone(), ..self.anchor.clone() });
        let gaussian = moved.as_ref().unwrap_or(&self.anchor);
        let pairs = (4096 / gaussian.dim()).clamp(4, 32);
        let mut rng = ChainRng::from_seed(self.shared_seed);
        let (origin, mut noise) = (vec![0.0; gaussian.dim()], vec![0.0; gaussian.dim()]);
        let log_ratio = |_| {
            fill_normal(&mut rng, &mut noise);
            self.probe.mirrored(gaussian, &origin, &noise) + 0.5 * dot(&noise, &noise)
        };
        (0..pairs).map(log_ratio).sum::<f64>() / pairs as f64 + gaussian.log_normalizer()
    }

    /// Means that may be better than the anchor's, from a search with the scales and the noise held fixed. Stochastic
    /// steps cover a fraction of an sd each, and would take for ever to come from afar or to follow a narrow ridge.
    fn search_means(&mut self, rng: &mut ChainRng) -> Vec<f64> {
        let mut noise = vec![0.0; self.anchor.dim()];
        fill_normal(rng, &mut noise);
        let settling = self.rate < FIRST_RATE;
        let mut tilt: Option<Vec<f64>> = None;
        let mut objective = |shift: &[f64], gradient: &mut [f64]| {
            if self.control.is_cancelled() {
                return f64::NAN;
            }
            let value = self.probe.mirrored(&self.anchor, shift, &noise);
            update_each(gradient, self.probe.gradients(), |_, [forward, backward]| 0.5 * (forward + backward));
            if !settling {
                return value;
            }
            // Near the optimum one pair's noise would swamp the slope, so the block's average takes its place.
            let tilt = tilt.get_or_insert_with(|| {
                self.ascent.mean_gradient.iter().zip(&*gradient).map(|(average, own)| average - own).collect()
            });
            add_scaled(gradient, 1.0, tilt);
            value + dot(tilt, shift)
        };
        let mut mean = maximize(self.anchor.dim(), self.leap_budget, &mut objective);
        self.anchor.place(&mut mean);
        mean
    }
}

impl Kernel for Optimizer<'_> {
    type Draw = [AdviDraw; 2];

    const WARMUP_STAGE: &'static str = "optimising";

    fn step(&mut self, phase: Phase, rng: &mut ChainRng) {
        if phase == Phase::Warmup {
            self.ascent.step(&self.anchor, &mut self.probe, rng);
        }
    }

    fn draw(&mut self, rng: &mut ChainRng) -> Self::Draw {
        let log_normalizer = *self.log_normalizer.get_or_insert_with(|| self.anchor.log_normalizer());
        let log_approximations = self.probe.sides.each_mut().map(|side| {
            fill_normal(rng, &mut side.point);
            -0.5 * dot(&side.point, &side.point) - log_normalizer
        });
        self.probe.evaluate(&self.anchor);
        [0, 1].map(|index| {
            let side = &self.probe.sides[index];
            AdviDraw {
                position: side.point.clone(),
                lp: side.log_density,
                log_approximation: log_approximations[index],
            }
        })
    }
}
