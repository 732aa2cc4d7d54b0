//! The scores of rows.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate, s};
use rayon::prelude::*;
use stickbreak_samplers::ChainRng;

use crate::data::columns::Column;
use crate::error::Error;
use crate::family::counts::CountFamily;
use crate::family::latent::Treatment;
use crate::fit::parts::{Estimate, Moments};
use crate::fit::predictor::{Predictor, Scorer};
use crate::gibbs::normal::block::rows_per_block;
use crate::gibbs::normal::rows::RowPosterior;
use crate::linalg::{Rows, add_product, column_squares, product, row_major};
use crate::parallel::get_or_build;
use crate::predict::drawn_scores::estimate;
use crate::predict::family::{RowBlock, Unknowns};
use crate::predict::misfit::{Inspection, Misfit, Stray};
use crate::predict::{CheckedRows, Query, ROWS_AT_ONCE};
use crate::signal::row_model::RowModel;

/// The draws whose disagreement gives the part of a complete row's sd that comes from the loadings.
const DRAWS_FOR_SPREAD: usize = 16;
/// A row of counts is followed through about this many cells in all, in at least this many draws and at most those of
/// any predicted mean. A long row needs few, since its posterior is nearly Gaussian.
const FOLLOWED_CELLS: usize = 8000;
const FEWEST_FOLLOWED: usize = 10;

impl RowModel {
    /// Rows x dimensions, from unknowns x rows and known vectors x rows.
    pub(crate) fn scores(&self, unknowns: &Array2<f64>, known: &Array2<f64>) -> Array2<f64> {
        let mut centred = row_major(unknowns.slice(s![..self.centre.len(), ..]))
            - ArrayView1::from(&self.centre).insert_axis(Axis(1));
        add_product(&mut centred, -1.0, self.centre_slopes.t(), known.slice(s![1.., ..]));
        product(centred.t(), self.scoring.t())
    }

    /// What a unit of each unknown adds to them, as unknowns x dimensions.
    pub(crate) fn scoring_of_unknowns(&self) -> Array2<f64> {
        let mut scoring = Array2::zeros((self.design.nrows(), self.scoring.nrows()));
        scoring.slice_mut(s![..self.centre.len(), ..]).assign(&self.scoring.t());
        scoring
    }
}

/// The scores of some rows through the draws.
#[derive(Default)]
struct ScoreMoments {
    means: Moments,
    draws: Moments,
}

impl ScoreMoments {
    fn add(&mut self, model: &RowModel, unknowns: &Unknowns<'_>, known: &Array2<f64>) {
        self.means.add(model.scores(unknowns.typical(), known).view());
        self.draws.add(model.scores(&unknowns.draw, known).view());
    }

    fn finish(self) -> Estimate {
        Estimate { mean: self.means.finish().mean, sd: self.draws.finish().sd }
    }
}

/// Under one draw, a complete real row's mean scores are an affine function of it, and their variance is a constant.
#[derive(Clone)]
struct Affine {
    slope: Array2<f64>,
    /// For each known vector.
    intercept: Array2<f64>,
    variance: Array1<f64>,
}

impl Affine {
    fn new(model: &RowModel) -> Self {
        let posterior = RowPosterior::of(model);
        let (slope, whitened) = posterior.linear_map(model.scoring_of_unknowns());
        let intercept = -product(posterior.offsets.view(), slope.view());
        Self { slope, intercept, variance: column_squares(&whitened).into() }
    }

    fn add(self, factor: f64, other: &Self) -> Self {
        Self {
            slope: self.slope + &other.slope * factor,
            intercept: self.intercept + &other.intercept * factor,
            variance: self.variance + &other.variance * factor,
        }
    }
}

impl Scorer {
    fn new(models: &[RowModel]) -> Self {
        let maps: Vec<Affine> = models.par_iter().map(Affine::new).collect();
        let zero = maps[0].clone().add(-1.0, &maps[0]);
        let mean = maps.iter().fold(zero, |sum, map| sum.add(1.0 / maps.len() as f64, map));
        let some = maps.iter().step_by(maps.len().div_ceil(DRAWS_FOR_SPREAD));
        let all: Vec<Affine> = [mean.clone()].into_iter().chain(some.map(|map| map.clone().add(-1.0, &mean))).collect();
        let side_by_side = |part: fn(&Affine) -> ArrayView2<'_, f64>| {
            row_major(
                concatenate(Axis(1), &all.iter().map(part).collect::<Vec<_>>()).expect("maps have one shape").view(),
            )
        };
        Self {
            slopes: side_by_side(|map| map.slope.view()),
            intercepts: side_by_side(|map| map.intercept.view()),
            variance: mean.variance,
        }
    }

    /// For the codes of complete rows, whose noise is multiplied by `scales`.
    fn apply(&self, codes: &Array2<f64>, known: &Array2<f64>, scales: &[f64]) -> Estimate {
        let (mut all, count) = (product(codes.view(), self.slopes.view()), self.variance.len());
        add_product(&mut all, 1.0, known.t(), self.intercepts.view());
        let share = count as f64 / (all.ncols() - count) as f64;
        let sd = Array2::from_shape_fn((codes.nrows(), count), |(row, dimension)| {
            let shifts = all.line(row)[count + dimension..].iter().step_by(count);
            (self.variance[dimension] * scales[row].powi(2) + share * shifts.map(|shift| shift * shift).sum::<f64>())
                .sqrt()
        });
        Estimate { mean: row_major(all.slice(s![.., ..count])), sd }
    }
}

impl Estimate {
    fn zeros(shape: (usize, usize)) -> Self {
        Self { mean: Array2::zeros(shape), sd: Array2::zeros(shape) }
    }

    /// Sets some of the rows.
    fn place(&mut self, rows: &[usize], own: &Self) {
        for (index, &row) in rows.iter().enumerate() {
            self.mean.row_mut(row).assign(&own.mean.row(index));
            self.sd.row_mut(row).assign(&own.sd.row(index));
        }
    }
}

impl Predictor {
    fn no_scores(&self, rows: &CheckedRows<'_>) -> Estimate {
        Estimate::zeros((rows.values.nrows(), self.models[0].scoring.nrows()))
    }

    fn score_complete(&self, block: &RowBlock, scales: &[f64]) -> Estimate {
        get_or_build(&self.scorer, || Scorer::new(&self.models)).apply(&block.codes(&self.laws()), &block.known, scales)
    }

    pub(crate) fn project(&self, query: Query<'_>) -> Result<Estimate, Error> {
        let rows = self.check_rows(query)?;
        let mut scores = self.no_scores(&rows);
        if scores.mean.is_empty() {
            return Ok(scores);
        }
        if self.is_robust() {
            return Ok(self.inspect_robust(&rows).scores);
        }
        if self.has_stray_counts() {
            return Ok(self.inspect_counts(&rows).scores);
        }
        let (partial, complete) = if self.family.map().is_some() { rows.partition() } else { (rows.all(), Vec::new()) };
        let by_draw = self.in_blocks(&rows, &partial, ROWS_AT_ONCE, |_, block, rng| {
            let mut moments = ScoreMoments::default();
            self.condition(&block, self.draws_for_means(), rng, |model, unknowns, _| {
                moments.add(model, &unknowns, &block.known)
            });
            moments.finish()
        });
        let at_once = self.in_blocks(&rows, &complete, ROWS_AT_ONCE, |own, block, _| {
            self.score_complete(&block, &vec![1.0; own.len()])
        });
        by_draw.into_iter().chain(at_once).for_each(|(chosen, own)| scores.place(chosen, &own));
        Ok(scores)
    }

    /// Such counts cost several times as much for each draw as plain ones, whose scores are a plain average.
    fn has_stray_counts(&self) -> bool {
        self.count_family() == Some(CountFamily::Contaminated)
    }

    /// The misfit of such counts is that at their mode under the first draw, from which they go on through others.
    fn inspect_counts(&self, rows: &CheckedRows<'_>) -> Inspection {
        let (chosen, mut scores, mut all) = (rows.all(), self.no_scores(rows), Misfit::none(rows.values.nrows()));
        let count = (FOLLOWED_CELLS / self.columns()).clamp(FEWEST_FOLLOWED, self.draws_for_means());
        let blocks = self.in_blocks(rows, &chosen, ROWS_AT_ONCE, |_, block, rng| {
            let (misfit, tracker) = self.count_misfit(&block, CountFamily::Contaminated);
            let own = tracker.filter(|_| !scores.mean.is_empty()).map(|mut tracker| {
                estimate(&self.spread(count).map(|model| tracker.draw_scores(model, rng)).collect::<Vec<_>>())
            });
            (own, misfit)
        });
        for (chosen, (own, misfit)) in blocks {
            own.iter().for_each(|own| scores.place(chosen, own));
            self.place_misfit(&mut all, chosen, misfit, rows);
        }
        all.with_scores(scores)
    }

    /// Plain rows are scored by one affine map, and the others are followed through the draws.
    fn inspect_robust(&self, rows: &CheckedRows<'_>) -> Inspection {
        let (mut all, mut scores, mut rest) = (Misfit::none(rows.values.nrows()), self.no_scores(rows), Vec::new());
        let is_graded = self.laws().iter().any(|law| law.treatment() == Treatment::Ordinal);
        let (partial, complete) = if is_graded { (rows.all(), Vec::new()) } else { rows.partition() };
        let screened = self.in_blocks(rows, &complete, ROWS_AT_ONCE, |_, block, _| {
            let (misfit, is_plain) = self.screen(&block);
            (self.score_complete(&block, &misfit.noise_scales), misfit, is_plain)
        });
        for (chosen, (own, misfit, is_plain)) in screened {
            scores.place(chosen, &own);
            self.place_misfit(&mut all, chosen, misfit, rows);
            rest.extend(chosen.iter().zip(is_plain).filter(|(_, is_plain)| !is_plain).map(|(row, _)| row));
        }
        rest.extend(partial);
        let size = if self.context.is_mostly_gaps { ROWS_AT_ONCE } else { rows_per_block(self.columns()) };
        let followed = self.in_blocks(rows, &rest, size, |_, block, _| {
            let mut moments = ScoreMoments::default();
            let misfit = self.follow_misfit(&block, |model, unknowns| moments.add(model, &unknowns, &block.known));
            (moments.finish(), misfit)
        });
        for (chosen, (own, misfit)) in followed {
            scores.place(chosen, &own);
            self.place_misfit(&mut all, chosen, misfit, rows);
        }
        all.strays.sort_by_key(|stray| (stray.row, stray.column));
        all.with_scores(scores)
    }

    /// Sets some of the rows, and takes their strays from the model's columns to the data's.
    fn place_misfit(&self, all: &mut Misfit, chosen: &[usize], own: Misfit, rows: &CheckedRows<'_>) {
        for (index, &row) in chosen.iter().enumerate() {
            (all.surprise[row], all.noise_scales[row]) = (own.surprise[index], own.noise_scales[index]);
        }
        for stray in own.strays {
            let row = chosen[stray.row];
            let Some(map) = self.family.map() else {
                all.strays.push(Stray { row, ..stray });
                continue;
            };
            let is_given = |(column, own): &(usize, &Column)| {
                own.source == Some(stray.column) && !rows.values[[row, *column]].is_nan()
            };
            all.strays.extend(map.columns.iter().enumerate().find(is_given).map(|(column, own)| Stray {
                row,
                column,
                value: rows.values[[row, column]],
                expected: own.centre + own.unit * stray.expected,
                ..stray
            }));
        }
    }

    pub(crate) fn misfit(&self, query: Query<'_>) -> Result<Misfit, Error> {
        let rows = self.check_rows(query)?;
        if self.is_robust() {
            let Inspection { surprise, noise_scales, strays, .. } = self.inspect_robust(&rows);
            return Ok(Misfit { surprise, noise_scales, strays });
        }
        let (chosen, mut all) = (rows.all(), Misfit::none(rows.values.nrows()));
        let of_block = |_: &[usize], block: RowBlock, _: &mut ChainRng| {
            self.count_family().map_or_else(|| self.screen(&block).0, |family| self.count_misfit(&block, family).0)
        };
        for (chosen, own) in self.in_blocks(&rows, &chosen, ROWS_AT_ONCE, of_block) {
            self.place_misfit(&mut all, chosen, own, &rows);
        }
        Ok(all)
    }

    pub(crate) fn inspect(&self, query: Query<'_>) -> Result<Inspection, Error> {
        if self.is_robust() {
            return Ok(self.inspect_robust(&self.check_rows(query)?));
        }
        if self.has_stray_counts() {
            return Ok(self.inspect_counts(&self.check_rows(query)?));
        }
        Ok(self.misfit(query)?.with_scores(self.project(query)?))
    }
}
