//! The count likelihood's part of a Gibbs sweep.

pub(crate) mod contamination;
pub(crate) mod dispersion;
pub(crate) mod intercept;
pub(crate) mod lines;
pub(crate) mod margins;
pub(crate) mod pass;
pub(crate) mod preconditioner;
pub(crate) mod problem;
pub(crate) mod quantities;
pub(crate) mod runs;
pub(crate) mod sides;
pub(crate) mod start;
pub(crate) mod step_tuning;
pub(crate) mod survey;
pub(crate) mod tiles;

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;
use rand::RngExt;
use stickbreak_autodiff::kernels::{axpy, sum};
use stickbreak_samplers::{ChainRng, Phase};

use crate::data::sparse_rows::Lists;
use crate::family::counts::{CountFamily, CountNoises};
use crate::family::dropouts::doubt_cells;
use crate::family::negative_binomial::log_normaliser;
use crate::gibbs::Likelihood;
use crate::gibbs::counts::contamination::{CountOutliers, DrawnColumn, for_each_line, kept_information};
use crate::gibbs::counts::dispersion::{Dispersions, Judgement};
use crate::gibbs::counts::intercept::InterceptMove;
use crate::gibbs::counts::pass::{CellValue, Pass};
use crate::gibbs::counts::preconditioner::TypicalInformation;
use crate::gibbs::counts::problem::{CountProblem, Regressors};
use crate::gibbs::counts::step_tuning::StepTuning;
use crate::gibbs::counts::survey::{Extra, Survey};
use crate::gibbs::expansion::Expansion;
use crate::gibbs::plane::Plane;
use crate::gibbs::quadratic::Quadratic;
use crate::linalg::Rows;
use crate::row_rng::RowRng;
use crate::signal::factors::{Factors, Side, Sides};
use crate::signal::record::{Record, Snapshot};
use crate::signal::stick::WeightPrior;

/// Strays and dropouts are drawn afresh once in this many sweeps.
const SWEEPS_PER_STRAY_DRAW: usize = 2;

#[derive(Clone)]
pub(crate) struct Counts {
    pub(crate) problem: Arc<CountProblem>,
    pub(crate) intercept: f64,
    pub(crate) dispersions: Dispersions,
    pub(crate) outliers: Option<CountOutliers>,
    pub(crate) typical: Sides<TypicalInformation>,
    tunings: Sides<Vec<StepTuning>>,
    intercept_moves: Sides<InterceptMove>,
    sweeps: usize,
    warmup_sweeps: usize,
}

impl Counts {
    /// For a signal of this many unknowns. It must [`learn`](Self::learn) before it moves.
    pub(crate) fn new(problem: Arc<CountProblem>, dispersion: f64, unknowns: usize) -> Self {
        let ([_, rows, columns], total) = (problem.counts.shape(), problem.counts.total(|sum| sum));
        let observations = problem.histogram.as_ref().map_or(1.0, |histogram| histogram.totals()[0]);
        Self {
            intercept: problem.margins.intercept,
            dispersions: Dispersions::new(dispersion, problem.column_histograms.len(), observations, unknowns),
            outliers: (problem.family == CountFamily::Contaminated)
                .then(|| CountOutliers::new([rows, columns], problem.stray_laws.clone())),
            typical: Sides(Default::default()),
            tunings: Sides([rows, columns].map(|lines| vec![StepTuning::default(); lines])),
            intercept_moves: Sides(Side::BOTH.map(|side| InterceptMove::new(side, total))),
            sweeps: 0,
            warmup_sweeps: 0,
            problem,
        }
    }

    /// With what was learned of the columns, for a problem that has the same ones.
    pub(crate) fn for_more_rows(&self, problem: Arc<CountProblem>) -> Self {
        let mut own = Self::new(problem, self.dispersions.centre, 0);
        (own.intercept, own.dispersions) = (self.intercept, self.dispersions.clone());
        own.tunings[Side::Columns].clone_from(&self.tunings[Side::Columns]);
        if let (Some(own), Some(earlier)) = (&mut own.outliers, self.outliers.clone()) {
            (own.shares, own.log_rarities, own.kept) = (earlier.shares, earlier.log_rarities, earlier.kept);
        }
        own
    }

    fn noises(&self) -> CountNoises {
        CountNoises::new(self.dispersions.values(), None)
    }

    fn strays(&self, side: Side) -> Option<&Lists> {
        self.outliers.as_ref().map(|outliers| &outliers.left_out[side])
    }

    /// The result of `visit` on each block of a side's lines, whose strays are gaps.
    pub(crate) fn map_blocks<R: Send>(
        &self,
        side: Side,
        factors: &Factors,
        visit: impl Fn(&mut dyn Pass, Range<usize>) -> R + Sync,
    ) -> Vec<R> {
        let regressors = Regressors::new(factors, self.intercept, side);
        self.problem.map_blocks(side, factors, regressors.model(&self.noises(), self.strays(side)), visit)
    }

    /// The cells' terms under another intercept.
    fn terms_at(&self, factors: &Factors, intercept: f64) -> f64 {
        let (side, noises) = (factors.long_side(), [self.noises()]);
        let regressors = Regressors::new(factors, intercept, side);
        let model = regressors.model(&noises[0], self.strays(side));
        self.problem.map_blocks(side, factors, model, |pass, _| pass.terms(&noises)[0].iter().sum::<f64>()).iter().sum()
    }

    /// The terms of the log likelihood that hold the dispersions and not the means: each column's, or all in one.
    fn log_normalisers(&self, dispersions: &[f64]) -> Vec<f64> {
        let Some(outliers) = &self.outliers else {
            return vec![self.problem.histogram.as_ref().map_or(0.0, |all| log_normaliser(all, dispersions[0]))];
        };
        let columns = self.problem.column_histograms.iter().zip(dispersions).enumerate();
        columns
            .map(|(column, (histogram, &dispersion))| outliers.log_normaliser(column, histogram, dispersion))
            .collect()
    }

    /// All of the log likelihood but the cells' terms.
    pub(crate) fn log_normaliser(&self) -> f64 {
        let constant =
            self.outliers.as_ref().map_or(0.0, |outliers| outliers.log_constant(&self.problem.column_histograms));
        constant + self.problem.log_constant + self.log_normalisers(&self.dispersions.values()).iter().sum::<f64>()
    }

    /// Calls `change` on the dispersions, with the means of judging others.
    fn change_dispersions(&mut self, factors: &Factors, change: impl FnOnce(&mut Dispersions, Judgement<'_>)) {
        let judge = |candidates: &[Vec<f64>]| {
            let noises: Vec<CountNoises> =
                candidates.iter().map(|values| CountNoises::new(values.clone(), None)).collect();
            let side = if self.outliers.is_some() { Side::Columns } else { factors.long_side() };
            let blocks = self.map_blocks(side, factors, |pass, _| pass.terms(&noises));
            let fit = |(index, values): (usize, &Vec<f64>)| {
                let mut fits: Vec<f64> = blocks.iter().flat_map(|block| &block[index]).copied().collect();
                axpy(1.0, &self.log_normalisers(values), &mut fits);
                fits
            };
            candidates.iter().enumerate().map(fit).collect()
        };
        let mut dispersions = self.dispersions.clone();
        if self.problem.is_overdispersed() {
            change(&mut dispersions, &judge);
        }
        self.dispersions = dispersions;
    }

    /// The result of `visit` on each column, given functions of its cells. The first two must be their counts and
    /// their terms, and the terms become doubts.
    fn map_doubts<R: Send, const N: usize>(
        &self,
        factors: &Factors,
        functions: [CellValue; N],
        visit: impl Fn(usize, &[Vec<f64>; N]) -> R + Sync,
    ) -> Vec<R> {
        let (Some(outliers), noises) = (&self.outliers, self.noises()) else { return Vec::new() };
        let regressors = Regressors::new(factors, self.intercept, Side::Columns);
        let blocks =
            self.problem.map_blocks(Side::Columns, factors, regressors.model(&noises, None), |pass, columns| {
                let mut results = Vec::with_capacity(columns.len());
                for_each_line(pass, columns.len(), functions, |line, values| {
                    let (column, (counts, terms)) = (columns.start + line, values.split_at_mut(1));
                    doubt_cells(&counts[0], &mut terms[0], noises.dispersions[column], &outliers.shares, column);
                    results.push(visit(column, values));
                });
                results
            });
        blocks.into_iter().flatten().collect()
    }

    /// Draws which cells are strays and, if `with_shares`, how common those and the dropouts are.
    pub(crate) fn draw_strays(&mut self, factors: &Factors, with_shares: bool, rng: &mut ChainRng) {
        let seed = rng.random();
        let drawn = self.map_doubts(factors, [CellValue::Count, CellValue::Term], |column, [counts, doubts]| {
            DrawnColumn::new(counts, doubts, &mut RowRng::new(seed, column as u64))
        });
        let Some(outliers) = &mut self.outliers else { return };
        outliers.set(&drawn);
        if with_shares {
            outliers.draw_shares(&self.problem.column_histograms, rng);
        }
    }

    /// The survey of the rows.
    pub(crate) fn survey(&self, factors: &Factors, extra: Option<Extra>) -> Survey {
        let blocks = self.map_blocks(Side::Rows, factors, |pass, rows| Survey::new(pass, rows.len(), extra));
        blocks.into_iter().reduce(Survey::join).expect("at least one block")
    }

    /// Sets the typical information from the current one and a share of its past, and the intercept's reference anew.
    pub(crate) fn learn(&mut self, factors: &Factors, memory: f64) {
        let cells = factors.lines[Side::Rows] * factors.lines[Side::Columns];
        let keep_cells =
            !self.problem.shared_preconditioner && TypicalInformation::can_keep_cells(cells, factors.len());
        let mut typical =
            TypicalInformation::new(self.survey(factors, keep_cells.then_some(Extra::Cells)), factors.len());
        if memory > 0.0 {
            typical.blend(memory, &self.typical[Side::Rows]);
        }
        self.typical[Side::Columns] = typical.transposed();
        self.typical[Side::Rows] = typical;
        for side in Side::BOTH {
            self.intercept_moves[side].learn(factors, self.intercept, &self.typical[side.other()].own);
        }
    }

    /// A long step of the noise towards the posterior.
    pub(crate) fn climb_noise(&mut self, factors: &Factors, rng: &mut ChainRng) {
        let priors = self.problem.priors;
        self.draw_strays(factors, true, rng);
        self.change_dispersions(factors, |dispersions, judge| dispersions.climb(judge, &priors, rng));
    }
}

impl Likelihood for Counts {
    const IS_QUADRATIC: bool = false;

    fn update_columns(&mut self, factors: &mut Factors, phase: Phase, rng: &mut ChainRng) -> Option<f64> {
        let tuning = phase == Phase::Warmup;
        if tuning {
            self.warmup_sweeps += 1;
            if self.warmup_sweeps < 8 || self.warmup_sweeps.is_multiple_of(8) {
                self.learn(factors, 1.0 - (32.0 / self.warmup_sweeps as f64).min(0.7));
            }
        }
        self.sweeps += 1;
        if self.sweeps.is_multiple_of(SWEEPS_PER_STRAY_DRAW) {
            self.draw_strays(factors, true, rng);
        }
        let priors = self.problem.priors;
        self.change_dispersions(factors, |dispersions, judge| dispersions.update(judge, &priors, tuning, rng));
        let terms = self.sample_side(factors, Side::Columns, tuning, rng);
        if self.problem.with_effects {
            self.trade_intercept(factors, rng);
        }
        Some(terms)
    }

    fn update_rows(&mut self, factors: &mut Factors, _: &WeightPrior, phase: Phase, rng: &mut ChainRng) -> f64 {
        let terms = self.sample_side(factors, Side::Rows, phase == Phase::Warmup, rng);
        if phase == Phase::Warmup { terms + self.log_normaliser() } else { terms }
    }

    fn resize(&mut self, factors: &mut Factors, prior: &WeightPrior, components: usize, rng: &mut ChainRng) {
        self.resize_signal(factors, prior, components, None, rng);
    }

    fn revise(&mut self, factors: &mut Factors, _: &mut ChainRng) {
        let functions = [CellValue::Count, CellValue::Term, CellValue::Score, CellValue::Information];
        let kept = self.map_doubts(factors, functions, |_, [_, doubts, scores, informations]| {
            kept_information(doubts, scores, informations)
        });
        if let Some(outliers) = &mut self.outliers {
            outliers.kept.iter_mut().zip(kept).for_each(|(earlier, kept)| *earlier = earlier.midpoint(kept));
        }
    }

    fn log_likelihood(&self, factors: &Factors) -> f64 {
        self.terms_at(factors, self.intercept)
    }

    fn quadratic(&self, factors: &Factors) -> Quadratic {
        let (side, long) = (factors.long_side().other(), factors.long_side());
        let planes = std::sync::Mutex::new([(); 2].map(|()| Plane::zeros(factors.lines[side], factors.lines[long])));
        self.map_blocks(side, factors, |pass, lines| {
            pass.evaluate(&[CellValue::Score, CellValue::Curvature]);
            for (function, plane) in planes.lock().expect("no thread panics").iter_mut().enumerate() {
                pass.store(function, plane, lines.start);
            }
        });
        let [slopes, curvatures] = planes.into_inner().expect("no thread panics");
        Quadratic::Dense { slopes, curvatures }
    }

    /// A block at a time, so that a sparse table is never held in full.
    fn expansions(&self, factors: &Factors, side: Side, directions: &Array2<f64>) -> Vec<Expansion> {
        let squares = directions.pow2();
        let blocks = self.map_blocks(side, factors, |pass, _| {
            pass.evaluate(&[CellValue::Score, CellValue::Curvature]);
            [pass.along(0, directions), pass.along(1, &squares)]
        });
        let join = |part: usize, line: usize| blocks.iter().flat_map(|block| block[part].line(line)).copied().collect();
        (0..directions.nrows()).map(|line| Expansion { gradient: join(0, line), curvature: join(1, line) }).collect()
    }

    fn work(&self, factors: &Factors) -> usize {
        self.problem.size() * (factors.len() + 40)
    }

    fn cells(&self) -> usize {
        self.problem.counts.shape()[1..].iter().product()
    }

    fn rounds(&self, factors: &Factors) -> usize {
        // With about as many components as a side has lines, the sheet is most of the posterior, and the cells are few.
        if 2 * factors.free.len() > factors.lines[factors.long_side().other()] { 3 } else { 1 }
    }

    fn information(&self) -> f64 {
        sum(&self.typical[Side::Rows].own)
    }

    fn record(&self, factors: &Factors, threshold: f64) -> Record {
        quantities::record(self, factors, threshold)
    }

    fn snapshot(&self, factors: &Factors) -> Snapshot {
        quantities::snapshot(self, factors)
    }
}
