//! The leapfrog trajectory of a log density, on a pool of phase points that is reused between draws.

use fearless_simd::{Level, dispatch};

use super::metric::Metric;
use super::tree::{Direction, Stop, Trajectory};
use crate::start::Start;
use crate::vector::{add_scaled, sum_over, update_each};
use crate::{ChainRng, LogDensity};

/// The energy error at which a trajectory has diverged, as in Stan.
const DIVERGENCE: f64 = 1000.0;

/// A single step that changes the energy by more than this has met a region too curved for its size.
const ROUGH: f64 = 3.0;

/// A leapfrog step whose kicks are longer than its drift.
///
/// On a Gaussian of frequency ω, plain leapfrog conserves an energy whose potential is short by the share
/// (step · ω / 2)². Shortening the kinetic energy by the same share, the `skew`, cancels the error: for a whitened
/// Gaussian the step is then an exact rotation, as in split HMC (Casas, Sanz-Serna and Shaw 2022). Every skew gives a
/// reversible map that preserves volume, so the choice affects only efficiency. Skew 0 is plain leapfrog.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Leapfrog {
    pub(super) step_size: f64,
    curvature: f64,
    /// How many times a rough step may be retried at half the size.
    max_halvings: u32,
    skew: f64,
    drift: f64,
    kick: f64,
}

impl Leapfrog {
    /// `curvature` is the ω² to cancel, and must be below `4 / step_size²`.
    pub(super) fn new(step_size: f64, curvature: f64, max_halvings: u32) -> Self {
        let skew = step_size * step_size * curvature / 4.0;
        let ratio = (1.0 - skew).sqrt();
        Self { step_size, curvature, max_halvings, skew, drift: step_size * ratio, kick: 0.5 * step_size / ratio }
    }

    fn divided(self, parts: u32) -> Self {
        if parts == 1 { self } else { Self::new(self.step_size / f64::from(parts), self.curvature, 0) }
    }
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

/// Sums over the steps of one trajectory.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) gradients: u32,
    /// A step that was divided counts once.
    pub(super) steps: u32,
    pub(super) acceptance: f64,
    /// Whether any step had to be divided.
 pub(super) rough: bool,
    /// The regression of the error of plain leapfrog on the change in kinetic energy, whose slope is the best skew.
    pub(super) error_product: f64,
    pub(super) kinetic_square: f64,
}

/// A density and a metric, with the points of the trajectory being built.
pub(super) struct Hamiltonian<'a> {
    density: Box<dyn LogDensity + Send + 'a>,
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

    /// Begins a trajectory at `start` with a fresh momentum, and releases every other point.
    pub(super) fn launch(&mut self, start: usize, leapfrog: Leapfrog, rng: &mut ChainRng) {
        self.unused.clear();
        self.unused.extend((0..self.points.len()).rev().filter(|&index| index != start));
        let point = &mut self.points[start];
        self.metric.draw_momentum(rng, &mut point.momentum);
        point.kinetic = 0.5 * dispatch!(self.level, _ => self.metric.square(&point.momentum));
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
        dispatch!(self.level, _ => {
            update_each(&mut new.momentum, [&old.momentum, &old.gradient], |_, [momentum, gradient]| {
                momentum + kick * gradient
            });
            metric.drift(&old.position, &new.momentum, drift, &mut new.position);
            new.log_density = self.density.value_and_gradient(&new.position, &mut new.gradient[..metric.dim()]);
            metric.extend(&mut new.gradient);
            add_scaled(&mut new.momentum, kick, &new.gradient);
            new.kinetic = 0.5 * metric.square(&new.momentum);
        });
        to
    }

    /// Covers one step in `2^halvings` parts. Returns the end, and whether the energy was nearly kept.
    fn stride(&mut self, from: usize, sign: f64, halvings: u32) -> (usize, bool) {
        let leapfrog = self.leapfrog.divided(1 << halvings);
        let mut to = self.integrate(from, sign, leapfrog);
        for _ in 1..1 << halvings {
            if !self.points[to].energy().is_finite() {
                break;
            }
            let next = self.integrate(to, sign, leapfrog);
            self.release(std::mem::replace(&mut to, next));
        }
        (to, (self.points[to].energy() - self.points[from].energy()).abs() < super::tune("DELTA", ROUGH))
    }

    /// Halves a step until it is accurate, as in WALNUTS (Bou-Rabee, Carpenter, Kleppe and Liu 2025), which lets a
    /// chain into and out of the neck of a funnel. Returns the end and the halvings.
    fn refined_stride(&mut self, from: usize, sign: f64) -> Result<(usize, u32), Stop> {
        for halvings in 0..=self.leapfrog.max_halvings {
            let (to, accurate) = self.stride(from, sign, halvings);
            if accurate || self.leapfrog.max_halvings == 0 {
                return Ok((to, halvings));
            }
            self.tally.rough = true;
            self.release(to);
        }
        Err(Stop::Diverged)
    }

    /// Whether the step back from `end` would need as many halvings, and so retrace the step that led there.
    fn retraces(&mut self, end: usize, sign: f64, halvings: u32) -> bool {
        (0..halvings).all(|fewer| {
            let (point, accurate) = self.stride(end, -sign, fewer);
            self.release(point);
            !accurate
        })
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
        dispatch!(self.level, _ => {
            for momentum in [&earlier.momentum, &later.momentum] {
                let ends = [later.position.as_slice(), &earlier.position, momentum];
                if sum_over(ends, |[later, earlier, momentum]| (later - earlier) * momentum) <= 0.0 {
                    return true;
                }
            }
            false
        })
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
        system.launch(0, Leapfrog::new(0.7, 1.0), &mut rng);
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
    fn steps_back_undo_steps_forward() {
        let mut system = system(0.02);
        let far = (0..9).fold(0, |from, _| system.integrate(from, Direction::Forward));
        let back = (0..9).fold(far, |from, _| system.integrate(from, Direction::Backward));
        let state = |index| [system.point(index).position.clone(), system.point(index).momentum.clone()].concat();
        let distance = |index| state(index).iter().zip(state(0)).map(|(a, b)| (a - b).abs()).sum::<f64>();
        assert!(distance(back) < 1e-12 && distance(far) > 0.1);
    }
}
