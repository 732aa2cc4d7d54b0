//! Hamiltonian moves of the loadings, the noise and the weak weights together, with the rows' unknowns integrated out.
//!
//! Given those unknowns, a column with little noise and a dimension that is weak for its number of rows both stand
//! nearly still. Without them neither does, and a long trajectory follows the ridges along which noise and loadings
//! trade off when there are nearly as many dimensions as columns.

pub(crate) mod geometry;
pub(crate) mod target;

use ndarray::{Array2, s};
use rand::RngExt;
use stickbreak_samplers::{ChainRng, Phase};

use crate::data::scatter::Complete;
use crate::gibbs::normal::collapsed::geometry::{Geometry, Stiffness};
use crate::gibbs::normal::collapsed::target::{Point, Target};
use crate::gibbs::normal::noise::Noise;
use crate::linalg::{add_product, product};
use crate::numeric::{acceptance_chance, metropolis, normal, normals};
use crate::signal::factors::{Factors, Side};
use crate::signal::stick::WeightPrior;

const FIRST_STEP: f64 = 0.2;
const TARGET_ACCEPTANCE: f64 = 0.85;
const END_KICK: f64 = 0.3864;
const MOST_STEPS: usize = 64;
/// The most steps x components x columns² of a trajectory, which keeps it to about half a second.
const MOST_WORK: usize = 1_500_000_000;
/// A trajectory's typical length, in posterior sds along the ridge: where it is most of a sweep's cost, and where not.
const LENGTHS: [f64; 2] = [3.5, 5.5];
/// A trajectory, and judging the shape, are cubic in the columns, so a table with more than this does them less often.
pub(crate) const FEW_COLUMNS: usize = 200;

/// What a chain has learned in warm-up.
#[derive(Clone)]
pub(crate) struct Collapsed {
    log_step: f64,
    /// The number of moves that have tuned it.
    age: usize,
    stiffness: Option<Stiffness>,
    geometry: Option<Geometry>,
}

/// Moves `point` by an even number of steps from a random momentum, and returns the log acceptance ratio.
///
/// Long and short kicks alternate, as in the two-stage integrator of least error (McLachlan 1995). With thousands of
/// coordinates it is error, not stability, that limits the step, and this one goes further than leapfrog.
fn travel(
    target: &mut Target<'_>,
    geometry: &Geometry,
    point: &mut Point,
    step: f64,
    steps: usize,
    rng: &mut ChainRng,
) -> f64 {
    let (scales, basis): (Point, &Array2<f64>) = (target.scales(geometry), &geometry.precision.vectors);
    let mut momentum =
        Point { loadings: normals(point.loadings.dim(), rng), scalars: point.scalars.mapv(|_| normal(rng)) };
    let kick = |momentum: &mut Point, gradient: Point, time: f64| {
        momentum.loadings.scaled_add(time, &(product(gradient.loadings.view(), basis.t()) * &scales.loadings));
        momentum.scalars.scaled_add(time, &(gradient.scalars * &scales.scalars));
    };
    let (mut density, gradient) = target.evaluate(point);
    let start = density - 0.5 * momentum.squared_norm();
    kick(&mut momentum, gradient, END_KICK * step);
    for remaining in (0..steps).rev() {
        add_product(&mut point.loadings, step, (&momentum.loadings * &scales.loadings).view(), basis.view());
        point.scalars.scaled_add(step, &(&momentum.scalars * &scales.scalars));
        let gradient;
        (density, gradient) = target.evaluate(point);
        if !density.is_finite() {
            return f64::NAN;
        }
        let share = match remaining {
            0 => END_KICK,
            _ if remaining % 2 == 0 => 2.0 * END_KICK,
            _ => 2.0 - 2.0 * END_KICK,
        };
        kick(&mut momentum, gradient, share * step);
    }
    density - 0.5 * momentum.squared_norm() - start
}

impl Collapsed {
    pub(crate) fn new() -> Self {
        Self { log_step: FIRST_STEP.ln(), age: 0, stiffness: None, geometry: None }
    }

    /// Keeps only the step, as a guess for a signal of another size.
    pub(crate) fn restart(&mut self) {
        *self = Self { log_step: self.log_step, age: self.age.min(2), ..Self::new() };
    }

    /// One trajectory. It leaves the rows' unknowns stale, to be drawn afresh.
    pub(crate) fn update(
        &mut self,
        data: &Complete,
        factors: &mut Factors,
        prior: &WeightPrior,
        noise: &mut Noise,
        (phase, has_latents): (Phase, bool),
        rng: &mut ChainRng,
    ) {
        let tuning = phase == Phase::Warmup;
        let is_cheap = factors.lines[Side::Columns] <= FEW_COLUMNS;
        if tuning {
            if let Some(stiffness) = &mut self.stiffness {
                stiffness.blend(3.0 / (self.age as f64 + 3.0), Stiffness::new(factors, noise));
            }
            if self.age.is_power_of_two() && self.age > 2 || is_cheap && self.age.is_multiple_of(8) {
                self.geometry = None;
            }
        }
        let stiffness = self.stiffness.get_or_insert_with(|| Stiffness::new(factors, noise));
        let geometry = self.geometry.get_or_insert_with(|| Geometry::new(data.count, factors, noise, stiffness));
        let (mut target, mut point) = Target::new(data, factors, prior, noise, geometry.hinge);
        let step = self.log_step.exp();
        let wanted = LENGTHS[usize::from(is_cheap && has_latents)] * geometry.ridge * rng.random_range(0.5..1.5) / step;
        let affordable = (MOST_WORK / (factors.len() * factors.lines[Side::Columns].pow(2))).clamp(4, MOST_STEPS);
        let steps = (wanted.round() as usize).clamp(1, affordable).next_multiple_of(2);
        let log_ratio = travel(&mut target, geometry, &mut point, step * rng.random_range(0.7..1.2), steps, rng);
        if tuning {
            self.age += 1;
            let pace = 2.0 / (self.age as f64 + 3.0);
            self.log_step = (self.log_step + pace * (acceptance_chance(log_ratio) - TARGET_ACCEPTANCE)).min(0.0);
        }
        if metropolis(log_ratio, rng) {
            let (log_weights, moved) = (target.log_weights_at(&point), target.noise_at(&point));
            (factors.log_weights, *noise) = (log_weights, moved);
            factors.vectors[Side::Columns].slice_mut(s![factors.free.clone(), ..]).assign(&point.loadings);
        }
    }
}
