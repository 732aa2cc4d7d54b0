//! Counts as every chain shares them, and passes over them.

use std::ops::Range;

use ndarray::{Array2, s};
use rayon::prelude::*;

use crate::data::covariates::known_vectors;
use crate::data::histogram::Histogram;
use crate::data::sparse_counts::StoredCounts;
use crate::data::sparse_rows::Lists;
use crate::family::counts::{CountFamily, CountNoises};
use crate::family::stray_counts::StrayCounts;
use crate::gibbs::counts::margins::Margins;
use crate::gibbs::counts::pass::{CountLines, LineModel, Pass, blocks};
use crate::linalg::{Rows, gather_columns};
use crate::numeric::AcceptanceRule;
use crate::parallel::in_pieces;
use crate::settings::Priors;
use crate::signal::factors::{Factors, Side, Sides};
use crate::signal::record::detection_threshold;

pub(crate) struct CountProblem {
    /// Row by row.
    pub(crate) counts: StoredCounts,
    /// Strays and dropouts are drawn, so these have the law of the other cells.
    pub(crate) lines: Sides<CountLines>,
    pub(crate) family: CountFamily,
    /// That of all the counts, unless only their sums were given; and, if there are outliers, that of each column.
    pub(crate) histogram: Option<Histogram>,
    pub(crate) column_histograms: Vec<Histogram>,
    /// The law of each column's strays, if those were fitted to the columns.
    pub(crate) stray_laws: Vec<StrayCounts>,
    /// The terms of the log likelihood that no histogram gives.
    pub(crate) log_constant: f64,
    /// The intercept and the effects that give the counts' margins.
    pub(crate) margins: Margins,
    /// The covariates' terms x rows.
    pub(crate) terms: Array2<f64>,
    pub(crate) threshold: f64,
    pub(crate) is_stack: bool,
    pub(crate) with_effects: bool,
    pub(crate) priors: Priors,
    pub(crate) rule: AcceptanceRule,
    pub(crate) shared_preconditioner: bool,
}

/// The parts of a [`LineModel`] that some factors and an intercept give.
pub(crate) struct Regressors {
    pub(crate) design: Array2<f64>,
    offsets: Array2<f64>,
    known: Array2<f64>,
}

impl Regressors {
    pub(crate) fn new(factors: &Factors, intercept: f64, side: Side) -> Self {
        let mut offsets = known_vectors(factors.offsets(side).view(), true);
        offsets.line_mut(0).fill(intercept);
        Self {
            design: factors.design(side),
            offsets,
            known: known_vectors(factors.part(side, factors.known(side)), true),
        }
    }

    pub(crate) fn model<'a>(&'a self, noises: &'a CountNoises, strays: Option<&'a Lists>) -> LineModel<'a> {
        LineModel { design: &self.design, offsets: &self.offsets, known: &self.known, noises, strays }
    }
}

/// The lines of each side, the margins, and each column's histogram if there are outliers.
pub(crate) fn arrange(
    counts: &Sides<StoredCounts>,
    family: CountFamily,
    with_effects: bool,
) -> (Sides<CountLines>, Margins, Vec<Histogram>) {
    let with_strays = family == CountFamily::Contaminated;
    let usual = if with_strays { CountFamily::NegativeBinomial } else { family };
    let columns = 0..if with_strays { counts[Side::Columns].shape()[1] } else { 0 };
    (
        Sides(Side::BOTH.map(|side| CountLines::new(&counts[side], side, usual))),
        Margins::new(counts, with_effects, with_strays),
        columns.into_par_iter().map(|column| counts[Side::Columns].histogram(column)).collect(),
    )
}

impl CountProblem {
    /// The same problem for some rows of a table with outliers.
    pub(crate) fn of_rows(&self, rows: &[usize]) -> Self {
        let by_row = self.counts.subset(rows);
        let counts = Sides([by_row.clone(), by_row.transposed()]);
        let (lines, margins, column_histograms) = arrange(&counts, self.family, self.with_effects);
        Self {
            counts: by_row,
            lines,
            histogram: None,
            column_histograms,
            stray_laws: self.stray_laws.clone(),
            margins,
            terms: gather_columns(self.terms.view(), rows),
            threshold: self.threshold * detection_threshold(rows.len(), 1)
                / detection_threshold(self.counts.shape()[1], 1),
            ..*self
        }
    }

    pub(crate) fn is_overdispersed(&self) -> bool {
        matches!(self.family, CountFamily::NegativeBinomial | CountFamily::Contaminated)
    }

    /// The cells of all the layers.
    pub(crate) fn size(&self) -> usize {
        self.counts.shape().iter().product()
    }

    /// The result of `visit` on each block of a side's lines, with a pass that is set to them.
    pub(crate) fn map_blocks<R: Send>(
        &self,
        side: Side,
        factors: &Factors,
        model: LineModel<'_>,
        visit: impl Fn(&mut dyn Pass, Range<usize>) -> R + Sync,
    ) -> Vec<R> {
        let passes = self.lines[side].under(model);
        let pieces = in_pieces(factors.lines[side], self.size(), |lines| {
            let mut pass = passes.pass();
            let of_block = |lines: Range<usize>| {
                pass.focus(&lines.clone().collect::<Vec<_>>());
                pass.set(factors.vectors[side].slice(s![factors.latent(side), lines.clone()]));
                visit(&mut *pass, lines)
            };
            blocks(lines, factors.lines[side.other()]).map(of_block).collect::<Vec<R>>()
        });
        pieces.into_iter().flatten().collect()
    }
}

/// The component that holds each side's effects, in a model that has them.
pub(crate) fn effects(factors: &Factors) -> [(Side, usize); 2] {
    [(Side::Columns, 0), (Side::Rows, factors.len() - 1)]
}
