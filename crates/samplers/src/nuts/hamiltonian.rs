//! The leapfrog trajectory of a log density, on a pool of phase points that is reused between draws.

use fearless_simd::{Level, dispatch};

use super::leapfrog::{Leapfrog, Tally};
use super::metric::Metric;
use super::tree::{Direction, Stop, Trajectory};
use crate::start::Start;
use crate::vector::difference_dots;
use crate::{ChainRng, LogDensity};

/// The energy error at which a trajectory has diverged, as in Stan.
const DIVERGENCE: f64 = 1000.0;

/// A single step that changes the energy by more than this has met a region too curved for its size.
const ROUGH: f64 = 4.0;

/// Why a step cannot be used.
#[derive(PartialEq)]
enum Stumble {
    Rough,
    /// It left the support, as a step of any size would.
    Outside,
}

/// A position with its momentum and gradient, both extended as [`Metric`] describes.
#[derive(Clone)]
pub(super) struct Point {
    pub(super) position: Vec<f64>,
    pub(super) gradient: Vec<f64>,
    momentum: Vec<f64>,
    pub(super) log_density: f64,
    kinetic: f64,
}

impl Point {
    pub(super) fn energy(&self) -> f64 {
        self.kinetic - self.log_density
    }
}

/// A density and a metric, with the points of the trajectory being built.
pub(super) struct Hamiltonian<'a> {
    pub(super) density: Box<dyn LogDensity + Send + 'a>,
    metric: Metric,
    level: Level,
    points: Vec<Point>,
    unused: Vec<usize>,
    leapfrog: Leapfrog,
    start_energy: f64,
    start_kinetic: f64,
    pub(super) tally: Tally,
}

impl<'a> Hamiltonian<'a> {
    /// The start becomes point 0.
    pub(super) fn new(density: Box<dyn LogDensity + Send + 'a>, start: Start) -> Self {
        let Start { position, gradient, log_density, .. } = start;
        Self {
            density,
            metric: Metric::from_gradient(&gradient),
            level: Level::new(),
            points: vec![Point { momentum: vec![0.0; position.len()], position, gradient, log_density, kinetic: 0.0 }],
            unused: Vec::new(),
            leapfrog: Leapfrog::default(),
            start_energy: 0.0,
            start_kinetic: 0.0,
            tally: Tally::default(),
        }
    }

    pub(super) fn point(&self, index: usize) -> &Point {
        &self.points[index]
    }

    pub(super) fn metric(&self) -> &Metric {
        &self.metric
    }

    /// Changes the metric between trajectories. Only the point `current` stays valid.
    pub(super) fn set_metric(&mut self, metric: Metric, current: usize) {
        for point in &mut self.points {
            point.momentum.resize(metric.dim() + metric.rank(), 0.0);
            point.gradient.resize(metric.dim() + metric.rank(), 0.0);
        }
        metric.extend(&mut self.points[current].gradient);
        self.metric = metric;
    }

    /// Puts the point `current` somewhere else. A metric must be set before the next trajectory.
    pub(super) fn move_to(&mut self, current: usize, start: &Start) {
        let point = &mut self.points[current];
        point.position.copy_from_slice(&start.position);
        point.gradient[..start.gradient.len()].copy_from_slice(&start.gradient);
        point.log_density = start.log_density;
    }

    /// Begins a trajectory at `start` with a fresh momentum, and releases every other point.
    pub(super) fn launch(&mut self, start: usize, leapfrog: Leapfrog, rng: &mut ChainRng) {
        self.unused.clear();
        self.unused.extend((0..self.points.len()).rev().filter(|&index| index != start));
        let point = &mut self.points[start];
        point.kinetic = 0.5 * self.metric.draw_momentum(rng, &mut point.momentum);
        (self.start_energy, self.start_kinetic) = (point.energy(), point.kinetic);
        (self.leapfrog, self.tally) = (leapfrog, Tally::default());
    }

    /// Takes one step into a point from the pool.
    fn integrate(&mut self, from: usize, sign: f64, leapfrog: Leapfrog) -> usize {
        self.tally.gradients += 1;
        let to = self.unused.pop().unwrap_or_else(|| {
            self.points.push(self.points[from].clone());
            self.points.len() - 1
        });
        let [old, new] = self.points.get_disjoint_mut([from, to]).expect("a point in use is never in the pool");

        let (kick, drift, metric) = (sign * leapfrog.kick, sign * leapfrog.drift, &self.metric);
        dispatch!(self.level, simd => {
            let from = [old.position.as_slice(), &old.momentum, &old.gradient];
            metric.kick_and_drift(from, kick, drift, [&mut new.position, &mut new.momentum]);
            new.log_density = self.density.value_and_gradient(&new.position, &mut new.gradient[..metric.dim()]);
            metric.extend(&mut new.gradient);
            new.kinetic = 0.5 * metric.kick_and_square(simd, &mut new.momentum, kick, &new.gradient);
        });
        to
    }

    /// Covers one step in `2^halvings` parts, and returns the end if the energy was nearly kept.
    fn stride(&mut self, from: usize, sign: f64, halvings: u32) -> Result<usize, Stumble> {
        let leapfrog = self.leapfrog.divided(1 << halvings);
        let mut to = self.integrate(from, sign, leapfrog);
        for _ in 1..1 << halvings {
            if !self.points[to].energy().is_finite() {
                break;
            }
            let next = self.integrate(to, sign, leapfrog);
            self.release(std::mem::replace(&mut to, next));
        }
        let error = self.points[to].energy() - self.points[from].energy();
        if error.abs() < ROUGH || self.leapfrog.max_halvings == 0 {
            return Ok(to);
        }
        self.release(to);
        Err(if self.points[to].log_density.is_finite() { Stumble::Rough } else { Stumble::Outside })
    }

    /// Halves a step until it is accurate, in the manner of the WALNUTS sampler, which lets a chain into and out of
    /// the neck of a funnel. Returns the end and the halvings.
    fn refined_stride(&mut self, from: usize, sign: f64) -> Result<(usize, u32), Stop> {
        for halvings in 0..=self.leapfrog.max_halvings {
            match self.stride(from, sign, halvings) {
                Ok(to) => return Ok((to, halvings)),
                Err(Stumble::Rough) => self.tally.rough = true,
                Err(Stumble::Outside) => break,
            }
        }
        Err(Stop::Diverged)
    }

    /// Whether the step back from `end` would need as many halvings, and so retrace the step that led there.
    fn retraces(&mut self, end: usize, sign: f64, halvings: u32) -> bool {
        (0..halvings).all(|fewer| self.stride(end, -sign, fewer) == Err(Stumble::Rough))
    }
}

impl Trajectory for Hamiltonian<'_> {
    type Point = usize;

    fn step(&mut self, from: usize, direction: Direction) -> Result<(usize, f64), Stop> {
        let sign = if direction == Direction::Forward { 1.0 } else { -1.0 };
        self.tally.steps += 1;
        let (to, halvings) = self.refined_stride(from, sign)?;
        let (error, kinetic) = (self.points[to].energy() - self.start_energy, self.points[to].kinetic);

        // A gradient that is not finite reaches the energy through the momentum.
        if !error.is_finite() || error > DIVERGENCE {
            return Err(Stop::Diverged);
        }
        if !self.retraces(to, sign, halvings) {
            return Err(Stop::Irreversible);
        }
        // A divided step counts as rejected, or the step size would grow until every step was divided.
        if halvings == 0 {
            self.tally.acceptance += if error > 0.0 { (-error).exp() } else { 1.0 };
        }
        if !self.tally.rough && error.abs() < ROUGH {
            let change = kinetic - self.start_kinetic;
            self.tally.error_product += (self.leapfrog.skew * change - error) * change;
            self.tally.kinetic_square += change * change;
        }
        Ok((to, -error))
    }

    /// A displacement times a momentum is the same in all linear coordinates, the whitened ones included.
    fn turns(&self, earlier: usize, later: usize) -> bool {
        let (earlier, later) = (&self.points[earlier], &self.points[later]);
        let momenta = [earlier.momentum.as_slice(), &later.momentum];
        let [first, second] =
            dispatch!(self.level, simd => difference_dots(simd, &later.position, &earlier.position, momenta));
        first <= 0.0 || second <= 0.0
    }

    fn release(&mut self, point: usize) {
        self.unused.push(point);
    }
}

#[cfg(test)]
mod tests {
    use super::super::metric::Stretch;
    use super::*;
    use crate::{FnDensity, chain_rng};

    /// The Gaussian with sds 2 and 3, stretched ninefold in variance along (0.6, 0.8) in those units, plus a quartic.
    fn system(quartic: f64) -> Hamiltonian<'static> {
        let mut density = FnDensity::new(2, move |x: &[f64], gradient: &mut [f64]| {
            let (u, v) = (x[0] / 2.0, x[1] / 3.0);
            let (along, across) = (0.6 * u + 0.8 * v, 0.8 * u - 0.6 * v);
            gradient[0] = -(0.6 * along / 9.0 + 0.8 * across + 4.0 * quartic * u.powi(3)) / 2.0;
            gradient[1] = -(0.8 * along / 9.0 - 0.6 * across) / 3.0;
            -0.5 * (along * along / 9.0 + across * across) - quartic * u.powi(4)
        });
        let mut rng = chain_rng(3, 0);
        let start = Start::find(&mut density, None, 0, &mut rng).unwrap();
        let mut system = Hamiltonian::new(Box::new(density), start);
        system.set_metric(Metric::new(&[2.0, 3.0], &[Stretch { direction: vec![0.6, 0.8], variance: 9.0 }]), 0);
        system.launch(0, Leapfrog::new(0.7, 1.0, true), &mut rng);
        system
    }

    #[test]
    fn a_gaussian_that_matches_the_metric_keeps_its_energy_exactly() {
        let mut system = system(0.0);
        (0..20).fold(0, |from, _| {
            let (to, log_weight) = system.step(from, Direction::Forward).unwrap();
            assert!(log_weight.abs() < 1e-12);
            to
        });
    }

    #[test]
    fn every_step_that_succeeds_is_undone_by_the_step_back() {
        let (mut system, mut rng) = (system(4.0), chain_rng(5, 0));
        let (mut current, mut divided, mut refused) = (0, 0, 0);
        for _ in 0..2000 {
            system.launch(current, system.leapfrog, &mut rng);
            let Ok((there, _)) = system.step(current, Direction::Forward) else {
                refused += 1;
                continue;
            };
            divided += u32::from(system.tally.rough);
            let (back, _) = system.step(there, Direction::Backward).unwrap();
            let state = |index| [system.point(index).position.clone(), system.point(index).momentum.clone()].concat();
            assert!(state(back).iter().zip(state(current)).all(|(a, b)| (a - b).abs() < 1e-9));
            current = there;
        }
        assert!(divided > 50 && refused > 10, "{divided} divided, {refused} refused");
    }
}
