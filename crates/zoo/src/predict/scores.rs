//! The scores of rows.

use ndarray::{Array1, Array2, ArrayView1, Axis, concatenate, s};
use rayon::prelude::*;

use crate::error::Error;
use crate::fit::parts::{Estimate, Moments};
use crate::fit::predictor::{Family, Predictor, Scorer};
use crate::gibbs::normal::rows::RowPosterior;
use crate::linalg::{Rows, column_squares, product};
use crate::parallel::get_or_build;
use crate::predict::{DRAWS_FOR_MEANS, NewRows, ROWS_AT_ONCE};
use crate::signal::row_model::RowModel;

/// The draws whose disagreement gives the part of a complete row's sd that comes from the loadings.
const DRAWS_FOR_SPREAD: usize = 16;

impl RowModel {
    /// Rows x dimensions, from unknowns x rows.
    fn scores(&self, unknowns: &Array2<f64>) -> Array2<f64> {
        let centre = ArrayView1::from(&self.centre).insert_axis(Axis(1));
        product((&unknowns.slice(s![..self.centre.len(), ..]) - &centre).t(), self.scoring.t())
    }
}

/// Under one draw, a complete real row's mean scores are an affine function of it, and their variance is a constant.
#[derive(Clone)]
struct Affine {
    slope: Array2<f64>,
    intercept: Array1<f64>,
    variance: Array1<f64>,
}

impl Affine {
    fn new(model: &RowModel) -> Self {
        let posterior = RowPosterior::new(model.design.clone(), model.offset.clone(), &model.noise);
        let mut scoring = Array2::zeros((model.design.nrows(), model.scoring.nrows()));
        scoring.slice_mut(s![..model.centre.len(), ..]).assign(&model.scoring.t());
        let (slope, whitened) = posterior.linear_map(scoring);
        let intercept = -ArrayView1::from(&model.offset).dot(&slope);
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
        let slopes = concatenate(Axis(1), &all.iter().map(|map| map.slope.view()).collect::<Vec<_>>());
        let intercepts = all.iter().flat_map(|map| &map.intercept).copied().collect();
        Self { slopes: slopes.expect("maps have one shape"), intercepts, variance: mean.variance }
    }

    fn apply(&self, rows: &Array2<f64>) -> Estimate {
        let (all, count) = (product(rows.view(), self.slopes.view()) + &self.intercepts, self.variance.len());
        let share = count as f64 / (all.ncols() - count) as f64;
        let sd = Array2::from_shape_fn((rows.nrows(), count), |(row, dimension)| {
            let shifts = all.line(row)[count + dimension..].iter().step_by(count);
            (self.variance[dimension] + share * shifts.map(|shift| shift * shift).sum::<f64>()).sqrt()
        });
        Estimate { mean: all.slice(s![.., ..count]).to_owned(), sd }
    }
}

impl Predictor {
    pub(crate) fn project(&self, rows: NewRows<'_>) -> Result<Estimate, Error> {
        self.check_rows(rows)?;
        let (partial, complete) = match self.family {
            Family::Real(_) => rows.partition(),
            Family::Counts { .. } => ((0..rows.values.nrows()).collect(), Vec::new()),
        };
        let shape = (rows.values.nrows(), self.models[0].scoring.nrows());
        let mut scores = Estimate { mean: Array2::zeros(shape), sd: Array2::zeros(shape) };
        if shape.1 == 0 {
            return Ok(scores);
        }
        for (chosen, block) in
            self.project_by_draw(rows, &partial).into_iter().chain(self.project_complete(rows, &complete))
        {
            for (index, &row) in chosen.iter().enumerate() {
                scores.mean.row_mut(row).assign(&block.mean.row(index));
                scores.sd.row_mut(row).assign(&block.sd.row(index));
            }
        }
        Ok(scores)
    }

    fn project_by_draw<'c>(&self, rows: NewRows<'_>, chosen: &'c [usize]) -> Vec<(&'c [usize], Estimate)> {
        self.in_blocks(rows, chosen, ROWS_AT_ONCE, |_, block, rng| {
            let (mut means, mut draws) = (Moments::default(), Moments::default());
            self.family.condition(&block, self.spread(DRAWS_FOR_MEANS), rng, |model, unknowns, _| {
                means.add(model.scores(unknowns.typical()).view());
                draws.add(model.scores(&unknowns.draw).view());
            });
            Estimate { mean: means.finish().mean, sd: draws.finish().sd }
        })
    }

    fn project_complete<'c>(&self, rows: NewRows<'_>, chosen: &'c [usize]) -> Vec<(&'c [usize], Estimate)> {
        if chosen.is_empty() {
            return Vec::new();
        }
        let scorer = get_or_build(&self.scorer, || Scorer::new(&self.models));
        self.in_blocks(rows, chosen, ROWS_AT_ONCE, |_, block, _| scorer.apply(&block.values))
    }
}
