//! Hamiltonian moves of the loadings and the noise together, with the rows' unknowns integrated out.
//!
//! Given those unknowns, a column with little noise and a dimension that is weak for its number of rows both stand
//! nearly still. Without them neither does, and a long trajectory follows the ridges along which noise and loadings
//! trade off when there are nearly as many dimensions as columns.

use ndarray::{Array1, Array2, ArrayView1, s};
use rand::RngExt;
use stickbreak_autodiff::kernels::exp_in_place;
use stickbreak_autodiff::special::digamma;
use stickbreak_samplers::{ChainRng, Phase};

use super::complete::Complete;
use super::marginal::Marginal;
use super::noise::{Noise, Pooling};
use super::rows::RowPosterior;
use crate::gibbs::{Factors, Side};
use crate::linalg::{Eigen, Rows, add_product, eigen, inverse_root, product, row_major, scale_rows, squared_norm};
use crate::numeric::{acceptance_chance, metropolis, normal, normals, tune};

const TARGET_ACCEPTANCE: f64 = 0.75;
const MOST_STEPS: f64 = 200.0;

/// The shape of the posterior, as judged in warm-up.
#[derive(Clone)]
struct Geometry {
    /// The precision matrix of a row.
    precision: Eigen,
    /// The precision of each of the [`Point::noise`] coordinates given all the rest; infinite for those held still.
    noise_masses: Array1<f64>,
    /// How many times wider the log variances range when the loadings follow them.
    ridge: f64,
}

impl Geometry {
    fn new(rows: usize, factors: &Factors, noise: &Noise) -> Self {
        let (rows, columns) = (rows as f64, noise.variances.len());
        let sds = ArrayView1::from(&noise.variances).mapv(f64::sqrt);
        let precision = |inflation: f64| {
            RowPosterior::new(factors.design(Side::Rows) * inflation, Vec::new(), &noise.variances).row_precision()
        };
        // The Fisher information about the log variances, of rows that have this precision matrix.
        let information = |precision: &Array2<f64>| {
            Array2::from_shape_fn((columns, columns), |(i, j)| {
                0.5 * rows * (precision[[i, j]] * sds[i] * sds[j]).powi(2)
            })
        };
        let given_loadings = precision(1.0);
        let (mut noise_masses, mut ridge) = (Array1::from_elem(columns + 2, f64::INFINITY), 1.0);
        if let Some(pooling) = &noise.pooling {
            let shape = pooling.log_shape.exp();
            let masses = &information(&given_loadings).diag() + (1.0 + shape);
            // Loadings that are free to follow hide all that lies in the span of the detectable ones.
            let marginal =
                information(&precision(2.0 * (rows / columns as f64).powf(0.25))) + Array2::<f64>::eye(columns) * shape;
            let variances = inverse_root(marginal).mapv(|entry| entry * entry).sum_axis(ndarray::Axis(1));
            ridge = (variances.dot(&masses) / columns as f64).sqrt().max(1.0);
            noise_masses.slice_mut(s![..columns]).assign(&masses);
            noise_masses[columns] = columns as f64 + noise.priors.pooling_sd.powi(-2);
            noise_masses[columns + 1] = 2.0 * columns as f64 * shape + noise.priors.noise_level_sd.powi(-2);
        }
        Self { precision: eigen(given_loadings.view()), noise_masses, ridge }
    }
}

/// What a chain has learned in warm-up.
#[derive(Clone)]
pub(super) struct Collapsed {
    log_step: f64,
    /// The number of moves that have tuned it.
    age: usize,
    geometry: Option<Geometry>,
}

#[derive(Clone)]
struct Point {
    loadings: Array2<f64>,
    /// The log variances, then the log shape and the log level of their pooling.
    noise: Array1<f64>,
}

impl Point {
    fn squared_norm(&self) -> f64 {
        squared_norm(self.loadings.flat()) + self.noise.dot(&self.noise)
    }
}

struct Target<'a> {
    centred: Array2<f64>,
    count: usize,
    design: Array2<f64>,
    weights: Vec<f64>,
    noise: &'a Noise,
}

impl Target<'_> {
    fn noise_at(&self, point: &Point) -> Noise {
        let Some(pooling) = &self.noise.pooling else { return self.noise.clone() };
        let columns = self.noise.variances.len();
        let mut variances = point.noise.slice(s![..columns]).to_vec();
        exp_in_place(&mut variances);
        let pooling =
            Pooling { log_shape: point.noise[columns], log_level: point.noise[columns + 1], ..pooling.clone() };
        Noise { variances, pooling: Some(pooling), priors: self.noise.priors }
    }

    /// The log density and its gradient.
    fn evaluate(&self, point: &Point) -> (f64, Point) {
        let (mut design, free, noise) = (self.design.clone(), s![..self.weights.len(), ..], self.noise_at(point));
        design.slice_mut(free).assign(&scale_rows(point.loadings.clone(), self.weights.iter().copied()));
        let Marginal { mut value, by_design, by_log_variance: mut by_noise, .. } =
            Marginal::new(&self.centred, self.count, design, &noise.variances);
        let mut by_pooling = [0.0; 2];
        if let Some(pooling) = &noise.pooling {
            let (shape, columns, priors) = (pooling.log_shape.exp(), by_noise.len() as f64, &noise.priors);
            let mut excess = 0.0;
            for ((gradient, rate), variance) in by_noise.iter_mut().zip(pooling.rates()).zip(&noise.variances) {
                *gradient += rate / variance - shape;
                excess += rate / variance - shape;
            }
            let log_ratios = columns * (pooling.log_shape + pooling.log_level) - point.noise.slice(s![..-2]).sum();
            let surprises = [
                (pooling.log_shape - priors.pooling_mean) / priors.pooling_sd,
                pooling.log_level / priors.noise_level_sd,
            ];
            value +=
                shape * log_ratios - excess - columns * (shape + libm::lgamma(shape)) - 0.5 * squared_norm(&surprises);
            by_pooling[0] = shape * (log_ratios - columns * digamma(shape)) - excess - surprises[0] / priors.pooling_sd;
            by_pooling[1] = -excess - surprises[1] / priors.noise_level_sd;
        }
        by_noise.extend(by_pooling);
        let loadings = scale_rows(by_design.slice_move(free), self.weights.iter().copied()) - &point.loadings;
        (value - 0.5 * squared_norm(point.loadings.flat()), Point { loadings, noise: by_noise.into() })
    }

    /// The posterior sds that set the dynamics' pace, those of the loadings along each eigenvector of the precision.
    fn scales(&self, geometry: &Geometry) -> Point {
        let values = &geometry.precision.values;
        let (rows, trace) = (self.count as f64, values.iter().sum::<f64>());
        let loadings = Array2::from_shape_fn((self.weights.len(), values.len()), |(component, direction)| {
            let variance = self.weights[component].powi(2);
            (1.0 + rows * variance * (variance * trace).min(1.0) * values[direction]).sqrt().recip()
        });
        Point { loadings, noise: geometry.noise_masses.mapv(|mass| mass.sqrt().recip()) }
    }

    /// Moves `point` by leapfrog steps from a random momentum, and returns the log acceptance ratio.
    fn travel(&self, geometry: &Geometry, point: &mut Point, step: f64, steps: usize, rng: &mut ChainRng) -> f64 {
        let (scales, basis) = (self.scales(geometry), &geometry.precision.vectors);
        let mut momentum =
            Point { loadings: normals(point.loadings.dim(), rng), noise: point.noise.mapv(|_| normal(rng)) };
        let kick = |momentum: &mut Point, gradient: Point, time: f64| {
            momentum.loadings.scaled_add(time, &(product(gradient.loadings.view(), basis.t()) * &scales.loadings));
            momentum.noise.scaled_add(time, &(gradient.noise * &scales.noise));
        };
        let (mut density, gradient) = self.evaluate(point);
        let start = density - 0.5 * momentum.squared_norm();
        kick(&mut momentum, gradient, 0.5 * step);
        for remaining in (0..steps).rev() {
            add_product(&mut point.loadings, step, (&momentum.loadings * &scales.loadings).view(), basis.view());
            point.noise.scaled_add(step, &(&momentum.noise * &scales.noise));
            let gradient;
            (density, gradient) = self.evaluate(point);
            if !density.is_finite() {
                return f64::NAN;
            }
            kick(&mut momentum, gradient, if remaining == 0 { 0.5 * step } else { step });
        }
        density - 0.5 * momentum.squared_norm() - start
    }
}

impl Collapsed {
    pub(super) fn new() -> Self {
        Self { log_step: 0.2_f64.ln(), age: 0, geometry: None }
    }

    /// Whether noise and loadings trade off so freely that only this move gets anywhere.
    pub(super) fn is_on_ridge(&self) -> bool {
        self.geometry.as_ref().is_some_and(|geometry| geometry.ridge > tune("onridge", 1.5))
    }

    /// One trajectory. It leaves the rows' unknowns stale, to be drawn afresh.
    pub(super) fn update(
        &mut self,
        data: &Complete,
        factors: &mut Factors,
        noise: &mut Noise,
        phase: Phase,
        rng: &mut ChainRng,
    ) {
        let tuning = phase == Phase::Warmup;
        if tuning && self.age.is_power_of_two() {
            self.geometry = None;
        }
        let geometry = self.geometry.get_or_insert_with(|| Geometry::new(data.count, factors, noise));
        let target = Target {
            centred: data.less(Array1::from(factors.offset(Side::Rows)).view()),
            count: data.count,
            design: factors.design(Side::Rows),
            weights: factors.log_weights[factors.free.clone()].iter().map(|log_weight| log_weight.exp()).collect(),
            noise,
        };
        let pooled = noise.pooling.as_ref().map_or([0.0; 2], |pooling| [pooling.log_shape, pooling.log_level]);
        let mut point = Point {
            loadings: row_major(factors.part(Side::Columns, factors.free.clone())),
            noise: noise.variances.iter().map(|variance| variance.ln()).chain(pooled).collect(),
        };
        let step = self.log_step.exp();
        let steps = (tune("time", 3.0) * geometry.ridge * rng.random_range(0.5..1.5) / step)
            .clamp(1.0, MOST_STEPS)
            .round() as usize;
        let log_ratio = target.travel(geometry, &mut point, step * rng.random_range(0.7..1.2), steps, rng);
        if tuning {
            self.age += 1;
            let pace = 1.0 / (self.age as f64 + 5.0).sqrt();
            self.log_step = (self.log_step + pace * (acceptance_chance(log_ratio) - TARGET_ACCEPTANCE)).min(0.0);
            if self.age == 19 && tune("log", 0.0) > 1.0 {
                eprintln!("step {:.3} ridge {:.2}", self.log_step.exp(), geometry.ridge);
            }
        }
        if metropolis(log_ratio, rng) {
            *noise = target.noise_at(&point);
            factors.vectors[Side::Columns].slice_mut(s![factors.free.clone(), ..]).assign(&point.loadings);
        }
    }
}
