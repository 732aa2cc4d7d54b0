//! Following the unknowns of new rows of counts from one posterior draw to the next.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::RngExt;
use stickbreak_autodiff::kernels::ln_in_place;
use stickbreak_samplers::ChainRng;

use crate::data::sparse_counts::StoredCounts;
use crate::data::sparse_rows::Lists;
use crate::family::counts::{CountFamily, CountNoises};
use crate::family::dropouts::doubt_cells;
use crate::gibbs::counts::contamination::for_each_line;
use crate::gibbs::counts::lines::{Point, Regression};
use crate::gibbs::counts::pass::{CellValue, CountLines, LineModel, Pass};
use crate::gibbs::counts::preconditioner::{Preconditioner, TypicalInformation};
use crate::gibbs::counts::step_tuning::StepTuning;
use crate::gibbs::counts::survey::{Extra, Survey};
use crate::linalg::{Metric, Rows, add_product, column_squares, product, transposed};
use crate::numeric::{mean, metropolis_rule};
use crate::predict::drawn_scores::DrawnScores;
use crate::predict::family::RowBlock;
use crate::signal::factors::Side;
use crate::signal::row_model::RowModel;

/// Rounds of Newton steps to the mode under the first draw, and trajectories that follow them. Without
/// outliers the start weighs the largest counts most, and is further off.
const CLIMBS: usize = 10;
const CLIMBS_WITH_OUTLIERS: usize = 4;
const FIRST_TRAJECTORIES: usize = 10;
/// Trajectories under each later draw, which starts where the last one ended.
const TRAJECTORIES: usize = 2;
/// Where the draws are few they get more each, since nothing averages out a row that lags behind them.
const TRAJECTORIES_IN_ALL: usize = 60;
const NEGLIGIBLE_DOUBT: f64 = 1e-3;

pub(crate) struct RowTracker<'a> {
    lines: CountLines,
    values: &'a Array2<f64>,
    known: &'a Array2<f64>,
    /// The information at the rows' mode under the first draw.
    typical: TypicalInformation,
    tunings: Vec<StepTuning>,
    /// The cells taken for strays, with their chances: at that mode the likely ones, and later a draw. And the counts
    /// without them.
    pub(crate) doubts: Vec<((usize, usize), f64)>,
    strays: Lists,
    cleaned: Option<Array2<f64>>,
    /// The latest draw, and the rows' unknowns under it.
    model: &'a RowModel,
    pub(crate) unknowns: Array2<f64>,
    has_moved: bool,
}

/// The unknowns that best give the logarithms of the counts. A gap is taken to be as high as the rest of its row.
fn from_logarithms(block: &RowBlock, model: &RowModel) -> Array2<f64> {
    let means = &block.values + 0.5;
    // Where there may be strays, a huge count must not outweigh the rest of its row.
    let most = if model.outliers.is_some() { mean(&model.noise).recip() } else { f64::INFINITY };
    let [own, across] =
        [1, 0].map(|axis| means.fold_axis(Axis(axis), 0.0, |sum, mean| sum + mean.max(0.0).min(most)).to_vec());
    let mut targets = block.exposure.iter().fold(means, |means, exposure| means / exposure);
    ln_in_place(targets.flat_mut());
    add_product(&mut targets, -1.0, block.known.t(), model.offsets().view());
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
    /// Takes the rows to their mode under a first draw, which must give them some unknowns.
    pub(crate) fn new(block: &'a RowBlock, family: CountFamily, model: &'a RowModel) -> Self {
        let rows = block.values.nrows();
        let counts = StoredCounts::Dense([block.layer(family)].into());
        let mut tracker = Self {
            lines: CountLines::new(&counts, Side::Rows, family),
            values: &block.values,
            known: &block.known,
            typical: TypicalInformation::default(),
            tunings: vec![StepTuning::default(); rows],
            doubts: Vec::new(),
            strays: Lists::new().transposed(rows),
            cleaned: None,
            model,
            unknowns: from_logarithms(block, model),
            has_moved: false,
        };
        let climbs = if model.outliers.is_some() { CLIMBS_WITH_OUTLIERS } else { CLIMBS };
        for climb in 0..=climbs {
            if climb % 2 == 0 {
                tracker.find_strays(|doubt| doubt >= 0.5);
            }
            if climb < climbs {
                let survey = tracker.predicted(true, |pass| Survey::new(pass, rows, Some(Extra::Cells)));
                tracker.typical = TypicalInformation::new(survey, model.design.nrows());
                tracker.update(|regression, point, _, _| regression.climb(point, 3));
            }
        }
        tracker
    }

    /// Calls `visit` with a pass over all the rows under this design.
    fn with_pass<R>(&self, design: &Array2<f64>, without_strays: bool, visit: impl FnOnce(&mut dyn Pass) -> R) -> R {
        let (offsets, noises) =
            (&self.model.offsets(), &CountNoises::new(self.model.noise.clone(), self.model.outliers.as_ref()));
        let strays = without_strays.then_some(&self.strays);
        let passes = self.lines.under(LineModel { design, offsets, known: self.known, noises, strays });
        let mut pass = passes.pass();
        pass.focus(&(0..self.known.ncols()).collect::<Vec<_>>());
        visit(&mut *pass)
    }

    fn predicted<R>(&self, without_strays: bool, visit: impl FnOnce(&mut dyn Pass) -> R) -> R {
        self.with_pass(&self.model.design, without_strays, |pass| {
            pass.set(self.unknowns.view());
            visit(pass)
        })
    }

    /// Takes for a stray each count whose chance of being one passes `is_stray`.
    fn find_strays(&mut self, mut is_stray: impl FnMut(f64) -> bool) {
        let (Some(outliers), values) = (&self.model.outliers, self.values) else { return };
        let mut terms = Array2::zeros(values.dim());
        self.predicted(false, |pass| {
            for_each_line(pass, values.nrows(), [CellValue::Term], |row, [own]| {
                terms.line_mut(row).copy_from_slice(own)
            })
        });
        let mut doubts = transposed(terms.view(), |term| term);
        let counts = transposed(values.view(), |value| if value.is_nan() { 0.0 } else { value });
        self.doubts.clear();
        for column in 0..counts.nrows() {
            doubt_cells(counts.line(column), doubts.line_mut(column), self.model.noise[column], outliers, column);
            let cells = doubts.line(column).iter().zip(counts.line(column)).enumerate();
            let strays = cells.filter(|(_, (doubt, count))| **count > 0.0 && is_stray(**doubt));
            self.doubts.extend(strays.map(|(row, (doubt, _))| ((row, column), *doubt)));
        }
        self.doubts.sort_by_key(|doubt| doubt.0);
        let (mut cleaned, mut doubts) = (values.clone(), self.doubts.iter().peekable());
        self.doubts.iter().for_each(|(cell, _)| cleaned[*cell] = f64::NAN);
        (self.strays, self.cleaned) = (Lists::new(), Some(cleaned));
        for row in 0..values.nrows() {
            self.strays
                .push(std::iter::from_fn(|| doubts.next_if(|(cell, _)| cell.0 == row).map(|(cell, _)| cell.1 as u32)));
        }
    }

    /// The counts with a gap for each stray, if there can be any.
    pub(crate) fn without_strays(&self) -> Option<ArrayView2<'_, f64>> {
        self.cleaned.as_ref().map(|cells| cells.view())
    }

    fn update<R>(
        &mut self,
        update: impl FnOnce(&mut Regression<'_>, &mut Point, &mut [StepTuning], &Preconditioner<'_>) -> R,
    ) -> R {
        let (mut tunings, unknowns) = (std::mem::take(&mut self.tunings), std::mem::take(&mut self.unknowns));
        let preconditioner = self.typical.preconditioner(self.model.design.clone());
        let metric = &preconditioner.metric(&(0..tunings.len()).collect::<Vec<_>>());
        let (result, moved) = self.with_pass(&preconditioner.design, true, |pass| {
            let mut regression = Regression { pass, metric };
            let mut point = regression.evaluate(preconditioner.enter(unknowns));
            (update(&mut regression, &mut point, &mut tunings, &preconditioner), preconditioner.leave(point.unknowns))
        });
        (self.unknowns, self.tunings) = (moved, tunings);
        result
    }

    /// Takes the rows to a new draw, from near their last log means. `look` sees where their trajectories end.
    fn advance<R>(
        &mut self,
        model: &'a RowModel,
        trajectories: usize,
        rng: &mut ChainRng,
        look: impl FnOnce(&Metric<'_>, &Point, &Preconditioner<'_>) -> R,
    ) -> R {
        let mut sample = |count: usize, regression: &mut Regression<'_>, point: &mut Point, own: &mut [StepTuning]| {
            (0..count).for_each(|_| regression.sample(point, own, true, metropolis_rule, rng));
        };
        if !std::mem::replace(&mut self.has_moved, true) {
            self.update(|regression, point, tunings, _| sample(FIRST_TRAJECTORIES, regression, point, tunings));
        }
        let last = std::mem::replace(&mut self.model, model);
        let shifts = last.offsets() - model.offsets();
        self.unknowns = self.typical.imitate(&model.design, |weighted| {
            product(product(weighted.view(), last.design.t()).view(), self.unknowns.view())
                + product(product(weighted.view(), shifts.t()).view(), self.known.view())
        });
        let seen = self.update(|regression, point, tunings, preconditioner| {
            sample(trajectories, regression, point, tunings);
            look(regression.metric, point, preconditioner)
        });
        self.find_strays(|doubt| doubt > NEGLIGIBLE_DOUBT && rng.random::<f64>() < doubt);
        seen
    }

    /// The rows' unknowns under one of `draws` draws, as unknowns x rows.
    pub(crate) fn draw(&mut self, model: &'a RowModel, draws: usize, rng: &mut ChainRng) -> Array2<f64> {
        self.advance(model, TRAJECTORIES.max(TRAJECTORIES_IN_ALL / draws), rng, |_, _, _| ());
        self.unknowns.clone()
    }

    /// The rows' scores under the next draw.
    pub(crate) fn draw_scores(&mut self, model: &'a RowModel, rng: &mut ChainRng) -> DrawnScores {
        let (steps, variances) = self.advance(model, TRAJECTORIES, rng, |metric, point, preconditioner| {
            let scoring = preconditioner.enter(model.scoring_of_unknowns());
            let mut variances = Array2::zeros((point.density.len(), scoring.ncols()));
            for (mut variances, weights) in variances.columns_mut().into_iter().zip(scoring.columns()) {
                let repeated = Array2::from_shape_fn(point.gradient.dim(), |(unknown, _)| weights[unknown]);
                variances.assign(&Array1::from(column_squares(&metric.whiten(repeated))));
            }
            (product(metric.colour(point.gradient.clone()).t(), scoring.view()), variances)
        });
        DrawnScores { scores: model.scores(&self.unknowns, self.known), steps, variances }
    }
}
