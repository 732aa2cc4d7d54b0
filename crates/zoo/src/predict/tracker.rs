//! Following the unknowns of new rows of counts from one posterior draw to the next.

use crate::gibbs::counts::lines::metropolis_rule;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use stickbreak_autodiff::kernels::ln_in_place;
use stickbreak_samplers::ChainRng;

use crate::data::layer::Layer;
use crate::gibbs::counts::lines::{Point, Regression};
use crate::gibbs::counts::pass::{CountLines, Pass};
use crate::gibbs::counts::preconditioner::TypicalInformation;
use crate::gibbs::counts::step_tuning::StepTuning;
use crate::linalg::{Rows, product, row_major};
use crate::signal::row_model::RowModel;

/// Rounds of Newton steps to the mode under the first draw, and trajectories that follow them.
const CLIMBS: usize = 10;
const FIRST_TRAJECTORIES: usize = 10;
/// Trajectories under each later draw, which starts where the last one ended.
const TRAJECTORIES: usize = 2;

pub(crate) struct RowTracker<'a> {
    cells: CountLines,
    /// The information at the rows' mode under the first draw.
    typical: TypicalInformation,
    tunings: Vec<StepTuning>,
    /// The latest draw, and the rows' unknowns under it.
    model: &'a RowModel,
    unknowns: Array2<f64>,
}

/// The unknowns that best give the logarithms of the counts. A gap is taken to be as high as the rest of its row.
fn from_logarithms(
    counts: ArrayView2<'_, f64>,
    exposure: Option<ArrayView2<'_, f64>>,
    model: &RowModel,
) -> Array2<f64> {
    let means = row_major(counts) + 0.5;
    let [own, across] = [1, 0].map(|axis| means.fold_axis(Axis(axis), 0.0, |sum, mean| sum + mean.max(0.0)).to_vec());
    let mut targets = exposure.iter().fold(means, |means, exposure| means / exposure);
    ln_in_place(targets.flat_mut());
    targets -= &ArrayView1::from(&model.offset);
    for mut row in targets.rows_mut() {
        let (count, sum) = row
            .iter()
            .filter(|value| !value.is_nan())
            .fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
        row.mapv_inplace(|value| if value.is_nan() { sum / f64::max(count, 1.0) } else { value });
    }
    TypicalInformation::separable(own, across).imitate(&model.design, |weighted| product(weighted.view(), targets.t()))
}

impl<'a> RowTracker<'a> {
    /// Settles the rows under a first draw, which must give them some unknowns.
    pub(crate) fn new(
        counts: ArrayView2<'_, f64>,
        exposure: Option<ArrayView2<'_, f64>>,
        model: &'a RowModel,
        rng: &mut ChainRng,
    ) -> Self {
        let (rows, cells) = (counts.nrows(), CountLines::new([Layer::of_table(counts, exposure)].into()));
        let unknowns = from_logarithms(counts, exposure, model);
        let mut tracker = Self {
            cells,
            typical: TypicalInformation::default(),
            tunings: vec![StepTuning::default(); rows],
            model,
            unknowns,
        };
        for _ in 0..CLIMBS {
            let survey =
                |mut pass: Box<dyn Pass + '_>| pass.survey(tracker.unknowns.view(), 0..rows, model.noise[0], true);
            tracker.typical =
                TypicalInformation::new(survey(tracker.cells.pass(&model.design, &model.offset)), model.design.nrows());
            tracker.update(|regression, point, _| regression.climb(point, 3));
        }
        tracker.sample(FIRST_TRAJECTORIES, rng);
        tracker
    }

    fn update(&mut self, update: impl FnOnce(&mut Regression<'_>, &mut Point, &mut [StepTuning])) {
        let RowModel { design, offset, noise, .. } = self.model;
        let preconditioner = self.typical.preconditioner(design.clone());
        let metric = &preconditioner.metric(&(0..self.tunings.len()).collect::<Vec<_>>());
        let pass = &mut *self.cells.pass(&preconditioner.design, offset);
        let mut regression = Regression { pass, metric, dispersion: noise[0] };
        let mut point = regression.evaluate(preconditioner.enter(std::mem::take(&mut self.unknowns)));
        update(&mut regression, &mut point, &mut self.tunings);
        self.unknowns = preconditioner.leave(point.unknowns);
    }

    fn sample(&mut self, trajectories: usize, rng: &mut ChainRng) {
        self.update(|regression, point, tunings| {
            (0..trajectories).for_each(|_| regression.sample(point, tunings, true, metropolis_rule, rng));
        });
    }

    /// The rows' unknowns under this draw, as unknowns x rows. They start as near as they can to the last log means.
    pub(crate) fn draw(&mut self, model: &'a RowModel, rng: &mut ChainRng) -> Array2<f64> {
        let last = std::mem::replace(&mut self.model, model);
        let shift = (&ArrayView1::from(&last.offset) - &ArrayView1::from(&model.offset)).insert_axis(Axis(1));
        self.unknowns = self.typical.imitate(&model.design, |weighted| {
            product(product(weighted.view(), last.design.t()).view(), self.unknowns.view())
                + product(weighted.view(), shift.view())
        });
        self.sample(TRAJECTORIES, rng);
        self.unknowns.clone()
    }
}
