//! How real values and counts differ in what one posterior draw says about some rows.

use crate::family::counts::CountLaw;
use std::borrow::Cow;

use ndarray::{Array2, ArrayView2};
use rand::RngExt;
use stickbreak_autodiff::kernels::exp_in_place;
use stickbreak_samplers::ChainRng;

use crate::data::layer::Layer;
use crate::data::scatter::Complete;
use crate::data::sparse_rows::SparseRows;
use crate::family::continuous::Continuous;
use crate::family::counts::{CountFamily, of_column, with_law};
use crate::family::latent::ColumnLaw;
use crate::family::outliers::Contamination;
use crate::family::stray_counts::StrayCounts;
use crate::fit::predictor::{Family, Predictor};
use crate::gibbs::normal::rows::RowPosterior;
use crate::linalg::{Rows, transposed};
use crate::numeric::normal;
use crate::predict::latent::FOLLOWED_DRAWS;
use crate::predict::tracker::RowTracker;
use crate::signal::row_model::RowModel;

/// The unknowns of some rows under one draw, as unknowns x rows.
pub(crate) struct Unknowns<'a> {
    pub(crate) draw: Array2<f64>,
    /// Their conditional mean, where it has a closed form.
    pub(crate) mean: Option<Array2<f64>>,
    /// What multiplies each row's noise, if rows differ in that.
    pub(crate) scales: Option<Vec<f64>>,
    /// The cells as the model takes them, if they differ from those given: latent values, or counts without strays.
    pub(crate) cells: Option<ArrayView2<'a, f64>>,
}

impl Unknowns<'_> {
    /// What to average for a posterior mean.
    pub(crate) fn typical(&self) -> &Array2<f64> {
        self.mean.as_ref().unwrap_or(&self.draw)
    }

    pub(crate) fn scale(&self, row: usize) -> f64 {
        self.scales.as_ref().map_or(1.0, |scales| scales[row])
    }
}

/// Some rows in the model's columns.
pub(crate) struct RowBlock {
    pub(crate) values: Array2<f64>,
    pub(crate) exposure: Option<Array2<f64>>,
    /// Ones and then the covariates' terms, as those x rows.
    pub(crate) known: Array2<f64>,
}

impl RowBlock {
    pub(crate) fn exposure(&self, cell: (usize, usize)) -> f64 {
        self.exposure.as_ref().map_or(1.0, |exposure| exposure[cell])
    }

    pub(crate) fn layer(&self, family: CountFamily) -> Layer {
        family
            .layer(self.values.view(), self.exposure.as_ref().map(|cells| cells.view()))
            .expect("the rows were checked")
    }

    /// The values with each replaced by its code, if the columns have laws.
    pub(crate) fn codes(&self, laws: &[ColumnLaw]) -> Array2<f64> {
        let mut codes = transposed(self.values.view(), |value| value);
        laws.iter().enumerate().for_each(|(column, law)| law.encode_all(codes.line_mut(column)));
        transposed(codes.view(), |code| code)
    }
}

impl Predictor {
    pub(crate) fn is_robust(&self) -> bool {
        self.family.map().is_some() && self.models[0].outliers.is_some()
    }

    /// The law of each of the model's real columns. A format 1 fit has none, since its map standardises them.
    pub(crate) fn laws(&self) -> Cow<'_, [ColumnLaw]> {
        match self.family.map().filter(|_| self.context.laws.is_empty()) {
            Some(map) => vec![ColumnLaw::Continuous(Continuous::plain([0.0, 1.0])); map.width()].into(),
            None => self.context.laws.as_slice().into(),
        }
    }

    /// `None` for real values.
    pub(crate) fn count_family(&self) -> Option<CountFamily> {
        let of_format_1 =
            if self.models[0].noise[0] == 0.0 { CountFamily::Poisson } else { CountFamily::NegativeBinomial };
        self.family.map().is_none().then(|| self.context.count_family.unwrap_or(of_format_1))
    }

    /// The posterior draws behind a predicted mean. Each costs more where there are outliers to find.
    pub(crate) fn draws_for_means(&self) -> usize {
        if self.models[0].outliers.is_some() { FOLLOWED_DRAWS } else { 3 * FOLLOWED_DRAWS }
    }

    /// Calls `visit` with each of `count` draws and the unknowns of the rows under it, given the cells that they have.
    pub(crate) fn condition<'a>(
        &'a self,
        block: &RowBlock,
        count: usize,
        rng: &mut ChainRng,
        mut visit: impl FnMut(&'a RowModel, Unknowns<'_>, &mut ChainRng),
    ) {
        let rows = block.values.nrows();
        if let Some(family) = self.count_family() {
            let mut tracker = None;
            for model in self.spread(count) {
                // The images of a stack have no unknowns of their own.
                let draw = match model.design.is_empty() {
                    true => Array2::zeros((0, rows)),
                    false => {
                        tracker.get_or_insert_with(|| RowTracker::new(block, family, model)).draw(model, count, rng)
                    }
                };
                let cells = tracker.as_ref().and_then(RowTracker::without_strays);
                visit(model, Unknowns { draw, mean: None, scales: None, cells }, rng);
            }
        } else if self.is_robust() {
            self.follow(block, count, &mut |_, _, _, _| {}, |model, unknowns| visit(model, unknowns, rng));
        } else {
            let (codes, mut sparse) = (block.codes(&self.laws()), SparseRows::new(block.values.ncols()));
            (0..rows).for_each(|row| sparse.push_dense(codes.line(row).iter().copied()));
            let (lists, complete) =
                (sparse.shorter_lists(), Complete { values: codes, known: block.known.clone(), count: rows });
            for model in self.spread(count) {
                let conditional = match sparse.len_of_cells() == complete.values.len() {
                    true => RowPosterior::of(model).given_complete(&complete),
                    false => RowPosterior::of(model).given_partial(&sparse, &block.known, &lists, 0..rows),
                };
                let (draw, mean) = (conditional.draw(rng), Some(conditional.mean()));
                visit(model, Unknowns { draw, mean, scales: None, cells: Some(complete.values.view()) }, rng);
            }
        }
    }

    /// Each cell's latent mean, or its mean count before any exposure, as rows x columns.
    pub(crate) fn centres(&self, model: &RowModel, unknowns: &Array2<f64>, known: &Array2<f64>) -> Array2<f64> {
        let mut centres = model.linear(unknowns, known);
        if self.family.map().is_none() {
            exp_in_place(centres.flat_mut());
        }
        centres
    }

    pub(crate) fn cell<'a>(&self, model: &'a RowModel) -> CellLaw<'a> {
        CellLaw { family: self.count_family(), model, tails: &[] }
    }

    /// The same with the strays of counts, which carry each column's upper tail. Those are on the scale of the data's counts, so
    /// they are left out for rows that lack the exposure that the data had.
    pub(crate) fn predicted_cell<'a>(&self, model: &'a RowModel, has_exposure: bool) -> CellLaw<'a> {
        let is_on_scale = has_exposure || !matches!(self.family, Family::Counts { with_exposure: true });
        let outliers = model.outliers.as_ref().filter(|_| is_on_scale);
        CellLaw { tails: outliers.map_or(&[], |outliers| &outliers.stray_laws), ..self.cell(model) }
    }
}

/// The law of any cell under one draw, given its centre and its *size*: a count's exposure, or what multiplies a real
/// row's noise.
pub(crate) struct CellLaw<'a> {
    family: Option<CountFamily>,
    model: &'a RowModel,
    tails: &'a [StrayCounts],
}

impl CellLaw<'_> {
    fn noise(&self, column: usize) -> [f64; 2] {
        [of_column(&self.model.noise, column), Contamination::of(self.model.outliers.as_ref(), column).ends[0]]
    }

    /// The chance that a predicted count is a stray.
    pub(crate) fn stray_chance(&self, column: usize) -> f64 {
        let Contamination { stray, ends: [dropout, _] } = Contamination::of(self.model.outliers.as_ref(), column);
        if self.tails.is_empty() { 0.0 } else { (1.0 - dropout) * stray }
    }

    /// The mean of a count, from its mean if it is no stray and the chance that it is one.
    pub(crate) fn mean_with_strays(&self, column: usize, usual: f64, chance: f64) -> f64 {
        self.tails.get(column).map_or(usual, |law| usual + chance * (law.predicted_mean(usual) - usual))
    }

    /// The mean and the variance of a count that is not a stray, or of a latent value.
    pub(crate) fn moments(&self, column: usize, centre: f64, size: f64) -> [f64; 2] {
        let [noise, dropout] = self.noise(column);
        self.family.map_or(
            [centre, noise * size * size],
            |family| with_law!(family, Law => Law::moments(centre, size, noise, dropout)),
        )
    }

    pub(crate) fn draw(&self, column: usize, centre: f64, size: f64, rng: &mut ChainRng) -> f64 {
        if let Some(law) = self.tails.get(column).filter(|_| rng.random::<f64>() < self.stray_chance(column)) {
            return law.predict(self.moments(column, centre, size)[0], [rng.random(), rng.random()]);
        }
        let [noise, dropout] = self.noise(column);
        match self.family {
            Some(family) => with_law!(family, Law => Law::draw(centre, size, noise, dropout, rng)),
            None => centre + noise.sqrt() * size * normal(rng),
        }
    }
}
