//! Hamiltonian moves of the loadings and the noise together, with the rows' unknowns integrated out.
//!
//! Given those unknowns, a column with little noise and a dimension that is weak for its number of rows both stand
//! nearly still. Without them neither does.

use ndarray::{Array1, Array2, s};
use rand::RngExt;
use stickbreak_samplers::{ChainRng, Phase};

use super::complete::Complete;
use super::marginal::Marginal;
use super::noise::Noise;
use super::rows::RowPosterior;
use crate::gibbs::{Factors, Side};
use crate::linalg::{Eigen, Rows, eigen, product, row_major, scale_rows, squared_norm};
use crate::numeric::{acceptance_chance, metropolis, normal, normals, tune};

const TARGET_ACCEPTANCE: f64 = 0.8;
const MOST_STEPS: f64 = 200.0;

/// What a chain has learned in warm-up.
#[derive(Clone)]
pub(super) struct Collapsed {
    log_step: f64,
    /// The number of moves that have tuned it.
    age: usize,
    /// The precision matrix of a row.
    precision: Option<Eigen>,
    /// The information that one row has about each log variance.
    noise_information: Array1<f64>,
}

#[derive(Clone)]
struct Point {
    loadings: Array2<f64>,
    log_variances: Array1<f64>,
}

struct Target<'a> {
    centred: Array2<f64>,
    count: usize,
    design: Array2<f64>,
    weights: Vec<f64>,
    noise: &'a Noise,
}

impl Target<'_> {
    /// The log density and its gradient.
    fn evaluate(&self, point: &Point) -> (f64, Point) {
        let mut design = self.design.clone();
        let free = s![..self.weights.len(), ..];
        design.slice_mut(free).assign(&scale_rows(point.loadings.clone(), self.weights.iter().copied()));
        let mut variances = point.log_variances.to_vec();
        stickbreak_autodiff::kernels::exp_in_place(&mut variances);
        let Marginal { mut value, by_design, mut by_log_variance, .. } =
            Marginal::new(&self.centred, self.count, design, &variances);
        value -= 0.5 * squared_norm(point.loadings.flat());
        if let Some(pooling) = &self.noise.pooling {
            let shape = pooling.log_shape.exp();
            value -= shape * point.log_variances.sum();
            for ((gradient, rate), variance) in by_log_variance.iter_mut().zip(pooling.rates()).zip(variances) {
                value -= rate / variance;
                *gradient += rate / variance - shape;
            }
        }
        let loadings = scale_rows(by_design.slice_move(free), self.weights.iter().copied()) - &point.loadings;
        (value, Point { loadings, log_variances: by_log_variance.into() })
    }
}

impl Collapsed {
    pub(super) fn new() -> Self {
        Self { log_step: 0.15_f64.ln(), age: 0, precision: None, noise_information: Array1::zeros(0) }
    }

    fn learn(&mut self, factors: &Factors, noise: &Noise) {
        let posterior = RowPosterior::new(factors.design(Side::Rows), Vec::new(), &noise.variances);
        let precision = posterior.row_precision();
        let information =
            (&precision.diag() * &Array1::from(noise.variances.clone())).mapv(|share| 0.5 * share * share);
        self.noise_information = match self.age {
            0 => information,
            age => {
                let memory = 1.0 - 1.0 / (age as f64 / 2.0 + 1.0);
                &self.noise_information * memory + information * (1.0 - memory)
            }
        };
        if self.age == 0 || self.age.is_power_of_two() {
            self.precision = Some(eigen(precision.view()));
        }
    }

    /// The posterior sds that set the dynamics' pace: of the loadings along each eigenvector, and of the log variances.
    fn scales(&self, precision: &Eigen, target: &Target<'_>) -> Point {
        let (rows, trace) = (target.count as f64, precision.values.iter().sum::<f64>());
        let loadings =
            Array2::from_shape_fn((target.weights.len(), precision.values.len()), |(component, direction)| {
                let variance = target.weights[component].powi(2);
                (1.0 + rows * variance * (variance * trace).min(1.0) * precision.values[direction]).sqrt().recip()
            });
        let log_variances = match &target.noise.pooling {
            Some(pooling) => {
                self.noise_information.mapv(|each| (1.0 + rows * each + pooling.log_shape.exp()).sqrt().recip())
            }
            None => Array1::zeros(self.noise_information.len()),
        };
        Point { loadings, log_variances }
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
        if phase == Phase::Warmup || self.precision.is_none() {
            self.learn(factors, noise);
        }
        let Some(precision) = &self.precision else { return };
        let target = Target {
            centred: data.less(Array1::from(factors.offset(Side::Rows)).view()),
            count: data.count,
            design: factors.design(Side::Rows),
            weights: factors.log_weights[factors.free.clone()].iter().map(|log_weight| log_weight.exp()).collect(),
            noise,
        };
        let scales = self.scales(precision, &target);
        let step = self.log_step.exp() * rng.random_range(0.6..1.2);
        let steps = (tune("time", 2.0) * rng.random_range(0.5..1.5) / self.log_step.exp())
            .clamp(1.0, MOST_STEPS)
            .round() as usize;

        let mut point = Point {
            loadings: row_major(factors.part(Side::Columns, factors.free.clone())),
            log_variances: noise.variances.iter().map(|variance| variance.ln()).collect(),
        };
        let mut momentum = Point {
            loadings: normals(point.loadings.dim(), rng),
            log_variances: point.log_variances.mapv(|_| normal(rng)),
        };
        let kinetic = |momentum: &Point| {
            0.5 * (squared_norm(momentum.loadings.flat()) + momentum.log_variances.dot(&momentum.log_variances))
        };
        let kick = |momentum: &mut Point, gradient: Point, time: f64| {
            momentum
                .loadings
                .scaled_add(time, &(product(gradient.loadings.view(), precision.vectors.t()) * &scales.loadings));
            momentum.log_variances.scaled_add(time, &(gradient.log_variances * &scales.log_variances));
        };
        let (mut density, gradient) = target.evaluate(&point);
        let start = density - kinetic(&momentum);
        kick(&mut momentum, gradient, 0.5 * step);
        for remaining in (0..steps).rev() {
            let velocity = &momentum.loadings * &scales.loadings;
            crate::linalg::add_product(&mut point.loadings, step, velocity.view(), precision.vectors.view());
            point.log_variances.scaled_add(step, &(&momentum.log_variances * &scales.log_variances));
            let gradient;
            (density, gradient) = target.evaluate(&point);
            if !density.is_finite() {
                break;
            }
            kick(&mut momentum, gradient, if remaining == 0 { 0.5 * step } else { step });
        }

        let log_ratio = density - kinetic(&momentum) - start;
        if phase == Phase::Warmup {
            self.age += 1;
            let pace = 1.0 / (self.age as f64 + 3.0).sqrt();
            self.log_step = (self.log_step + pace * (acceptance_chance(log_ratio) - TARGET_ACCEPTANCE)).min(0.0);
            if self.age.is_multiple_of(40) && tune("log", 0.0) > 1.0 {
                eprintln!("step {:.3}", self.log_step.exp());
            }
        }
        if metropolis(log_ratio, rng) {
            factors.vectors[Side::Columns].slice_mut(s![factors.free.clone(), ..]).assign(&point.loadings);
            if noise.pooling.is_some() {
                noise.variances = point.log_variances.iter().map(|log| log.exp()).collect();
            }
        }
    }
}
