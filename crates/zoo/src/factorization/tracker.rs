//! Following the unknowns of new rows of counts from one posterior draw to the next.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use stickbreak_samplers::ChainRng;

use super::guide::Guide;
use super::layer::Layer;
use super::lines::{Point, Regression, WIDEST_TURN, metropolis_rule};
use super::pass::{Cells, Survey};
use crate::predict::RowModel;

/// Rounds of Newton steps to the mode under the first draw, and trajectories that follow them.
const CLIMBS: usize = 12;
const FIRST_TRAJECTORIES: usize = 10;
/// Trajectories under each later draw, which starts where the last one ended.
const TRAJECTORIES: usize = 2;

pub(crate) struct RowTracker {
    cells: Cells,
    /// The rows' latest linear predictors; at first, the logarithms of their counts.
    linear: Array2<f64>,
    /// The information at the rows' mode under the first draw; at first, that of Poisson counts at `linear`.
    guide: Guide,
    /// Empty until the mode has been found.
    turns: Vec<f64>,
}

impl RowTracker {
    pub(crate) fn new(counts: ArrayView2<'_, f64>, exposure: Option<ArrayView2<'_, f64>>) -> Self {
        let means = crate::linalg::row_major(counts).mapv_into(|count| if count.is_nan() { 0.0 } else { count + 0.5 });
        let linear = exposure.iter().fold(means.mapv(|mean| mean.max(0.5)), |means, exposure| means / exposure).ln();
        let [own, across] = [1, 0].map(|axis| means.sum_axis(Axis(axis)).to_vec());
        let guide = Guide::per_line(Survey { log_likelihood: f64::NAN, own, across, cells: Some(means) });
        Self { cells: Cells::new([Layer::of_table(counts, exposure)].into()), linear, guide, turns: Vec::new() }
    }

    /// Starts from the unknowns that come closest to the latest linear predictors, and lets `update` move them.
    fn update(
        &mut self,
        model: &RowModel,
        update: impl FnOnce(&mut Regression<'_>, &mut Point, &mut [f64]),
    ) -> Array2<f64> {
        let (preconditioner, mut pass) =
            (self.guide.preconditioner(&model.design), self.cells.pass(&model.design, &model.offset));
        let metric = &preconditioner.metric(0..self.linear.nrows());
        let mut regression = Regression { pass: &mut *pass, metric, first: 0, dispersion: model.noise[0] };
        let mut point = regression.evaluate(self.guide.imitate(
            metric,
            &model.design,
            &self.linear - &ArrayView1::from(&model.offset),
        ));
        update(&mut regression, &mut point, &mut self.turns);
        self.linear = model.linear(&point.unknowns);
        point.unknowns
    }

    /// The rows' unknowns under this draw, as unknowns x rows.
    pub(crate) fn draw(&mut self, model: &RowModel, rng: &mut ChainRng) -> Array2<f64> {
        let (rows, first) = (self.linear.nrows(), self.turns.is_empty());
        if model.design.is_empty() {
            return Array2::zeros((0, rows));
        }
        for _ in 0..if first { CLIMBS } else { 0 } {
            let unknowns = self.update(model, |regression, point, _| regression.climb(point, 3));
            self.guide = Guide::per_line(self.cells.pass(&model.design, &model.offset).survey(
                unknowns.view(),
                0..rows,
                model.noise[0],
                true,
            ));
        }
        self.turns.resize(rows, WIDEST_TURN);
        self.update(model, |regression, point, turns| {
            for _ in 0..if first { FIRST_TRAJECTORIES } else { TRAJECTORIES } {
                regression.sample(point, turns, true, metropolis_rule, rng);
            }
        })
    }
}
