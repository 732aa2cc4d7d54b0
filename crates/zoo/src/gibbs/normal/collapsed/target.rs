//! The density that a collapsed trajectory follows.
//!
//! As the noise rises, every weak component must shrink, which the prior on their many loadings forbids while their
//! weights are held. So the weights that lie under a hinge move too. The depth of each is a softplus of its coordinate,
//! so that none crosses the hinge, and the move can be reversed.

use ndarray::{Array1, Array2, s};
use stickbreak_autodiff::kernels::{Math, Scalar, axpy, dot, exp_in_place};
use stickbreak_autodiff::special::digamma;

use crate::data::scatter::Complete;
use crate::gibbs::normal::collapsed::geometry::{Geometry, HINGE_STRENGTH};
use crate::gibbs::normal::marginal::Marginal;
use crate::gibbs::normal::noise::{Noise, Pooling};
use crate::linalg::{Rows, row_major, scale_rows, squared_norm};
use crate::numeric::sum_of_logs;
use crate::signal::factors::{Factors, Side};
use crate::signal::stick::WeightPrior;

pub(crate) struct Point {
    pub(crate) loadings: Array2<f64>,
    /// The logs of the variances' excesses over their least, the log shape and the log level of their pooling, and the weak weights' coordinates.
    pub(crate) scalars: Array1<f64>,
}

impl Point {
    pub(crate) fn squared_norm(&self) -> f64 {
        squared_norm(self.loadings.flat()) + self.scalars.dot(&self.scalars)
    }
}

pub(crate) struct Target<'a> {
    centred: Array2<f64>,
    count: usize,
    design: Array2<f64>,
    /// The factors at the start, whose weights are overwritten to ask the prior about others.
    factors: Factors,
    prior: &'a WeightPrior,
    noise: &'a Noise,
    hinge: f64,
    /// The components under the hinge.
    weak: Vec<usize>,
}

impl<'a> Target<'a> {
    /// The target about a state, and the point that stands for that state.
    pub(crate) fn new(
        data: &Complete,
        factors: &Factors,
        prior: &'a WeightPrior,
        noise: &'a Noise,
        hinge: f64,
    ) -> (Self, Point) {
        let depth = |component: usize| hinge - factors.log_weights[component];
        let target = Self {
            centred: data.less(factors.offsets(Side::Rows).view()),
            count: data.count,
            design: factors.design(Side::Rows),
            factors: factors.clone(),
            prior,
            noise,
            hinge,
            weak: factors.free.clone().filter(|&one| depth(one) > 0.0 && prior.is_learned(factors, one)).collect(),
        };
        let [shape, level] = noise.pooling.as_ref().map_or([0.0; 2], |pooling| [pooling.log_shape, pooling.log_level]);
        let coordinates = target.weak.iter().map(|&one| depth(one) + (-(-depth(one)).exp_m1()).ln());
        let scalars = noise.excesses().map(f64::ln).chain([shape, level]).chain(coordinates).collect();
        (target, Point { loadings: row_major(factors.part(Side::Columns, factors.free.clone())), scalars })
    }

    pub(crate) fn noise_at(&self, point: &Point) -> Noise {
        let Some(pooling) = &self.noise.pooling else { return self.noise.clone() };
        let columns = self.noise.variances.len();
        let mut variances = point.scalars.slice(s![..columns]).to_vec();
        exp_in_place(&mut variances);
        axpy(1.0, &self.noise.least, &mut variances);
        let pooling =
            Pooling { log_shape: point.scalars[columns], log_level: point.scalars[columns + 1], ..pooling.clone() };
        Noise { variances, least: self.noise.least.clone(), pooling: Some(pooling), priors: self.noise.priors }
    }

    /// Sets the weak weights. Returns the slope of each one's depth by its coordinate.
    fn place_weights(&mut self, point: &Point) -> Vec<f64> {
        let coordinates = point.scalars.iter().skip(point.scalars.len() - self.weak.len());
        let place = |(&component, &coordinate): (&usize, &f64)| {
            let (depth, slope) = Scalar::softplus(coordinate);
            self.factors.log_weights[component] = self.hinge - depth;
            slope
        };
        self.weak.iter().zip(coordinates).map(place).collect()
    }

    pub(crate) fn log_weights_at(&mut self, point: &Point) -> Vec<f64> {
        self.place_weights(point);
        self.factors.log_weights.clone()
    }

    /// The log density and its gradient.
    pub(crate) fn evaluate(&mut self, point: &Point) -> (f64, Point) {
        let slopes = self.place_weights(point);
        let (free, noise) = (self.factors.free.clone(), self.noise_at(point));
        let weights: Vec<f64> =
            self.factors.log_weights[free.clone()].iter().map(|log_weight| log_weight.exp()).collect();
        let mut design = self.design.clone();
        design.slice_mut(s![..free.len(), ..]).assign(&scale_rows(point.loadings.clone(), weights.iter().copied()));
        let Marginal { value, by_design, by_log_variance: mut by_scalars, .. } =
            Marginal::new(&self.centred, self.count, design, &noise.variances);
        let by_prior = self.prior.gradient(&self.factors);
        let by_loadings = scale_rows(by_design.slice_move(s![..free.len(), ..]), weights);

        let (log_excesses, log_variances) =
            (point.scalars.iter().take(by_scalars.len()).sum::<f64>(), sum_of_logs(noise.variances.clone()));
        let pooling = add_pooling(&noise, log_variances, &mut by_scalars) + log_excesses - log_variances;
        for ((gradient, excess), variance) in by_scalars.iter_mut().zip(noise.excesses()).zip(&noise.variances) {
            *gradient = 1.0 + (*gradient - 1.0) * excess / variance;
        }
        by_scalars.extend(self.weak.iter().zip(&slopes).map(|(&component, slope)| {
            let row = component - free.start;
            1.0 - slope * (1.0 + by_prior[row] + dot(by_loadings.line(row), point.loadings.line(row)))
        }));
        let stick = self.prior.log_density(&self.factors) + sum_of_logs(slopes);
        let density = value + stick + pooling - 0.5 * squared_norm(point.loadings.flat());
        (density, Point { loadings: by_loadings - &point.loadings, scalars: by_scalars.into() })
    }

    /// The posterior sds that set the dynamics' pace, those of the loadings along each eigenvector of the precision.
    /// They must not depend on anything that moves, so a weak component is given those of one near the hinge.
    pub(crate) fn scales(&self, geometry: &Geometry) -> Point {
        /// The depth at which a weight is held most tightly.
        const TYPICAL_DEPTH: f64 = 0.5;
        /// Most weights lie far deeper than that.
        const WEIGHT_LIGHTNESS: f64 = 8.0;
        let values = &geometry.precision.values;
        let (rows, trace) = (self.count as f64, values.iter().sum::<f64>());
        let mut log_weights = self.factors.log_weights.clone();
        self.weak.iter().for_each(|&component| log_weights[component] = self.hinge - 0.5 * TYPICAL_DEPTH);
        let variances: Vec<f64> =
            log_weights[self.factors.free.clone()].iter().map(|log_weight| (2.0 * log_weight).exp()).collect();
        let loadings = Array2::from_shape_fn((variances.len(), values.len()), |(component, direction)| {
            let variance = variances[component];
            (1.0 + rows * variance * (variance * trace).min(1.0) * values[direction]).sqrt().recip()
        });
        let strength = HINGE_STRENGTH * (values.len() as f64 / rows).sqrt() * (-2.0 * TYPICAL_DEPTH).exp();
        let each = 1.0 + 2.0 * rows * (TYPICAL_DEPTH * strength / (1.0 + strength)).powi(2);
        let masses = geometry.noise_masses.iter().copied().chain(self.weak.iter().map(|_| each / WEIGHT_LIGHTNESS));
        Point { loadings, scalars: masses.map(|mass| mass.sqrt().recip()).collect() }
    }
}

/// The log prior density of the log variances, whose sum is given, and of their pooling. Its derivatives are added to
/// those by the log variances, and followed by those by the log shape and the log level.
fn add_pooling(noise: &Noise, log_variances: f64, gradient: &mut Vec<f64>) -> f64 {
    let Some(pooling) = &noise.pooling else {
        gradient.extend([0.0; 2]);
        return 0.0;
    };
    let (shape, columns, priors) = (pooling.log_shape.exp(), gradient.len() as f64, &noise.priors);
    let (mut excess, mut floored) = (0.0, 0.0);
    for ((gradient, rate), variance) in gradient.iter_mut().zip(pooling.rates()).zip(&noise.variances) {
        *gradient += (rate + pooling.floor) / variance - shape;
        floored += pooling.floor / variance;
        excess += rate / variance - shape;
    }
    let log_ratios = columns * (pooling.log_shape + pooling.log_level) - log_variances;
    let surprises =
        [(pooling.log_shape - priors.pooling_mean) / priors.pooling_sd, pooling.log_level / priors.noise_level_sd];
    gradient.push(shape * (log_ratios - columns * digamma(shape)) - excess - surprises[0] / priors.pooling_sd);
    gradient.push(-excess - surprises[1] / priors.noise_level_sd);
    shape * log_ratios - excess - floored - columns * (shape + libm::lgamma(shape)) - 0.5 * squared_norm(&surprises)
}
