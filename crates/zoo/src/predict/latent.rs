//! Following rows of real values, with their latent cells and their weights, from one posterior draw to the next.

use ndarray::Array2;
use rayon::prelude::*;

use crate::family::latent::{ColumnCells, ColumnLaw};
use crate::family::outliers::Contamination;
use crate::fit::predictor::Predictor;
use crate::gibbs::normal::block::{CodedRows, LatentRows, RowLaw};
use crate::gibbs::normal::conditioned::Conditioned;
use crate::gibbs::normal::rows::RowPosterior;
use crate::parallel::get_or_build;
use crate::predict::family::{RowBlock, Unknowns};
use crate::predict::follower::{Follower, Watch, draw_unknowns, streams_of};
use crate::predict::sparse::SparseFollower;
use crate::row_rng::RowStreams;
use crate::signal::row_model::RowModel;

/// The posterior draws that rows are followed through.
pub(crate) const FOLLOWED_DRAWS: usize = 32;
/// The steps that rows take first, to find their strays.
const SETTLING_STEPS: usize = 5;

/// Rows whose gaps are drawn.
struct DenseFollower<'a> {
    own: FollowedRows,
    laws: &'a [ColumnLaw],
    places: Vec<u32>,
}

impl<'a> DenseFollower<'a> {
    fn settled(block: &RowBlock, laws: &'a [ColumnLaw], law: &RowLaw, seed: u64) -> Self {
        let mut own = FollowedRows::new(&block.values, block.known.clone(), laws, true, seed);
        own.complete(law, false);
        for _ in 0..SETTLING_STEPS {
            own.redraw(law, laws, |_, _, _| {});
            own.complete(law, false);
        }
        Self { own, laws, places: (0..block.values.nrows() as u32).collect() }
    }
}

impl Follower for DenseFollower<'_> {
    fn step(&mut self, law: &RowLaw, watch: Watch<'_>) -> Unknowns<'_> {
        let Self { own, laws, places } = self;
        own.redraw(law, laws, |column, cells, shares| watch(column, cells, shares, places));
        let Conditioned { squares, unknowns, .. } = own.complete(law, true);
        let unknowns = unknowns.expect("they were asked for");
        draw_unknowns(law, [&own.rows.counts, &squares], unknowns, own.latents.values.t(), &mut own.rngs)
    }
}

/// Some rows, one draw of what they leave unknown, and their random streams.
pub(crate) struct FollowedRows {
    pub(crate) rows: CodedRows,
    pub(crate) latents: LatentRows,
    pub(crate) rngs: RowStreams,
}

impl FollowedRows {
    /// `values` are rows x the model's columns.
    pub(crate) fn new(
        values: &Array2<f64>,
        known: Array2<f64>,
        laws: &[ColumnLaw],
        is_robust: bool,
        seed: u64,
    ) -> Self {
        let rngs = streams_of(values, seed);
        let rows = CodedRows::encode(values.view(), laws, known);
        Self { latents: rows.start(laws, is_robust), rows, rngs }
    }

    /// Draws the weights and the gaps.
    pub(crate) fn complete(&mut self, law: &RowLaw, with_unknowns: bool) -> Conditioned {
        let conditioned = law.condition(&self.rows, &self.latents, &mut self.rngs, with_unknowns);
        conditioned.complete(&self.rows, &mut self.latents, law.row_shape(), 1.0, &mut self.rngs);
        conditioned
    }

    /// Redraws the other latent cells, and shows `watch` each column's cells as it goes.
    pub(crate) fn redraw(
        &mut self,
        law: &RowLaw,
        laws: &[ColumnLaw],
        mut watch: impl FnMut(usize, ColumnCells<'_>, Contamination),
    ) {
        law.for_each_column(&self.rows, &mut self.latents, |column, cells, values| {
            let shares = Contamination::of(law.outliers.as_ref(), column);
            watch(column, cells, shares);
            laws[column].redraw(cells, shares, &mut self.rngs, values);
        });
    }
}

impl Predictor {
    /// The law of a row under each of the draws that are followed.
    pub(crate) fn row_laws(&self) -> &[RowLaw] {
        get_or_build::<Vec<_>>(&self.context.row_laws.0, || {
            let count = if self.is_robust() { FOLLOWED_DRAWS } else { 1 };
            let models: Vec<&RowModel> = self.spread(count).collect();
            models.into_par_iter().map(|model| RowLaw::new(RowPosterior::of(model), model.outliers.clone())).collect()
        })
    }

    /// Calls `visit` after each of `steps` steps of a robust model, and `watch` during them.
    pub(crate) fn follow<'a>(
        &'a self,
        block: &RowBlock,
        steps: usize,
        watch: Watch<'_>,
        mut visit: impl FnMut(&'a RowModel, Unknowns<'_>),
    ) {
        let (laws, draws) = (self.laws(), self.spread(FOLLOWED_DRAWS).zip(self.row_laws()).collect::<Vec<_>>());
        let mut rows: Box<dyn Follower> = if self.context.is_mostly_gaps {
            let mut rows = SparseFollower::new(block, &laws, self.seed);
            for _ in 0..SETTLING_STEPS {
                rows.step(draws[0].1, &mut |_, _, _, _| {});
            }
            Box::new(rows)
        } else {
            Box::new(DenseFollower::settled(block, &laws, draws[0].1, self.seed))
        };
        for &(model, law) in draws.iter().step_by((FOLLOWED_DRAWS / steps).max(1)).cycle().take(steps) {
            visit(model, rows.step(law, watch));
        }
    }
}
