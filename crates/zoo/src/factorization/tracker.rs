//! Following the unknowns of new rows of counts from one posterior draw to the next.

use ndarray::{Array2, ArrayView2, Axis};
use rand_distr::{Distribution, Poisson};
use stickbreak_samplers::ChainRng;

use super::cells::{Layer, for_each_line};
use super::lines::{Guide, Regression, metropolis_rule, widest_angle};
use crate::linalg::Rows;
use crate::numeric::gamma;
use crate::predict::RowModel;

/// Rounds of Newton steps to the mode under the first draw, and trajectories that follow them.
const CLIMBS: usize = 12;
const FIRST_TRAJECTORIES: usize = 10;
/// Trajectories under each later draw, which starts where the last one ended.
const TRAJECTORIES: usize = 2;

pub(crate) fn draw_count(mean: f64, dispersion: f64, rng: &mut ChainRng) -> f64 {
    let rate = if dispersion > 1e-15 { mean * dispersion * gamma(dispersion.recip(), rng) } else { mean };
    Poisson::new(rate).map_or(rate.round(), |poisson| poisson.sample(rng))
}

pub(crate) struct RowTracker {
    layers: [Layer; 1],
    angles: Vec<f64>,
    /// The rows' linear predictors under the last draw, and the information at their mode under the first.
    last: Option<(Array2<f64>, Guide)>,
}

impl RowTracker {
    pub(crate) fn new(counts: ArrayView2<'_, f64>, exposure: Option<ArrayView2<'_, f64>>) -> Self {
        Self { layers: [Layer::of_table(counts, exposure)], angles: vec![widest_angle(); counts.nrows()], last: None }
    }

    fn guide(&self, model: &RowModel, linear: &Array2<f64>) -> Guide {
        let mut cells = Array2::zeros(linear.dim());
        for_each_line(
            &self.layers,
            0,
            linear,
            #[inline(always)]
            |row, line| line.add_to(cells.line_mut(row), |cell| cell.information(model.noise[0])),
        );
        let [own, across] = [1, 0].map(|axis| cells.sum_axis(Axis(axis)).to_vec());
        Guide::new(own, across, Some(cells))
    }

    fn regression<'a>(&'a self, model: &RowModel, guide: &'a Guide) -> Regression<'a> {
        Regression::new(&self.layers, model.design.clone(), model.offset.clone(), model.noise[0], guide)
    }

    /// The linear predictors at the rows' mode, from a start at the logarithms of their counts.
    fn mode(&self, model: &RowModel) -> (Array2<f64>, Guide) {
        let (rows, layer) = (self.angles.len(), &self.layers[0]);
        let mut linear = Array2::from_shape_fn(layer.sums.dim(), |(row, column)| {
            let [sums, _, log_exposure] = layer.line(row);
            (sums[column] + 0.5).ln() - log_exposure[column]
        });
        let (mut guide, mut unknowns) = (self.guide(model, &linear), None);
        for _ in 0..CLIMBS {
            let regression = self.regression(model, &guide);
            let metric = regression.metric(0..rows);
            let start = unknowns.take().unwrap_or_else(|| regression.imitate(&metric, linear));
            let mut point = regression.evaluate(&metric, 0, start, true);
            regression.climb(&metric, &mut point, 3);
            linear = model.linear(unknowns.insert(point.unknowns));
            guide = self.guide(model, &linear);
        }
        (linear, guide)
    }

    /// The rows' unknowns under this draw, as unknowns x rows.
    pub(crate) fn draw(&mut self, model: &RowModel, rng: &mut ChainRng) -> Array2<f64> {
        let rows = self.angles.len();
        if model.design.is_empty() {
            return Array2::zeros((0, rows));
        }
        let first = self.last.is_none();
        let (linear, guide) = self.last.take().unwrap_or_else(|| self.mode(model));
        let mut angles = self.angles.clone();
        let regression = self.regression(model, &guide);
        let metric = regression.metric(0..rows);
        let mut point = regression.evaluate(&metric, 0, regression.imitate(&metric, linear), true);
        for _ in 0..if first { FIRST_TRAJECTORIES } else { TRAJECTORIES } {
            regression.sample(&metric, &mut point, &mut angles, true, metropolis_rule, rng);
        }
        (self.angles, self.last) = (angles, Some((model.linear(&point.unknowns), guide)));
        point.unknowns
    }
}
