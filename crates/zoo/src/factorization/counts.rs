//! The count likelihood's part of a Gibbs sweep.

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, s};
use rand::RngExt;
use stickbreak_autodiff::kernels::{inline, sum};
use stickbreak_samplers::{ChainRng, Phase};

use super::cells::{Layer, for_each_line};
use super::histogram::Histogram;
use super::intercept::InterceptMove;
use super::lines::{AcceptanceRule, Guide, Point, Regression, blocks, widest_angle};
use crate::Priors;
use crate::engine::{Record, Snapshot};
use crate::gibbs::{Expansion, Factors, Likelihood, Side, Sides};
use crate::linalg::{Metric, Rows, product, row_major, squared_norm};
use crate::numeric::{normal, tune};
use crate::predict::linear_predictor;

/// The values of the dispersion among which one update chooses.
const LATTICE: usize = 4;

/// What every chain shares.
pub(super) struct Problem {
    /// The cells by row, and again by column.
    pub(super) layers: Sides<Vec<Layer>>,
    pub(super) histogram: Option<Histogram>,
    pub(super) is_stack: bool,
    pub(super) overdispersed: bool,
    pub(super) with_effects: bool,
    pub(super) threshold: f64,
    pub(super) priors: Priors,
    pub(super) rule: AcceptanceRule,
    pub(super) shared_preconditioner: bool,
}

#[derive(Clone)]
pub(crate) struct Counts {
    pub(super) problem: Arc<Problem>,
    pub(super) intercept: f64,
    /// The variance of a count of mean μ is μ + dispersion·μ².
    pub(super) dispersion: f64,
    guides: Sides<Guide>,
    angles: Sides<Vec<f64>>,
    intercept_moves: Sides<InterceptMove>,
    /// The spacing of the lattice, on the scale of the root of the dispersion.
    spacing: f64,
    warmup_sweeps: usize,
}

/// One pass over the cells.
pub(super) struct Survey {
    pub(super) log_likelihood: f64,
    /// The Fisher information summed along each line, and that of each cell if it was asked for.
    pub(super) margins: Sides<Vec<f64>>,
    cells: Option<Array2<f64>>,
}

impl Counts {
    pub(super) fn new(problem: Arc<Problem>, factors: &Factors, intercept: f64, dispersion: f64) -> Self {
        let angles = Sides(factors.lines.0.map(|lines| vec![widest_angle(); lines]));
        let guides = Sides([(); 2].map(|()| Guide::new(Vec::new(), Vec::new(), None)));
        let intercept_moves =
            Sides(Side::BOTH.map(|side| InterceptMove::new(side, sum(problem.layers[side][0].sums.flat()))));
        let mut counts =
            Self { problem, intercept, dispersion, guides, angles, intercept_moves, spacing: 0.1, warmup_sweeps: 0 };
        counts.guides = counts.current_guides(factors);
        counts.learn(factors, 0.0);
        counts
    }

    /// What the intercept and the effects add to each of a line's cells.
    pub(super) fn offset(&self, factors: &Factors, side: Side) -> Vec<f64> {
        factors.offset(side).into_iter().map(|effect| effect + self.intercept).collect()
    }

    /// Calls `visit` with each block of a side's lines, and their linear predictors.
    fn for_each_block(&self, factors: &Factors, side: Side, mut visit: impl FnMut(Range<usize>, Array2<f64>)) {
        let (design, offset) = (factors.design(side), self.offset(factors, side));
        for lines in blocks(factors.lines[side], offset.len()) {
            let unknowns = row_major(factors.vectors[side].slice(s![factors.latent(side), lines.clone()]));
            visit(lines, linear_predictor(&design, &offset, &unknowns));
        }
    }

    /// The log likelihood at each of some dispersions, without the terms that the histogram gives.
    fn totals<const N: usize>(&self, factors: &Factors, dispersions: [f64; N]) -> [f64; N] {
        let mut totals = [0.0; N];
        self.for_each_block(factors, Side::Rows, |lines, linear| {
            for_each_line(
                &self.problem.layers[Side::Rows],
                lines.start,
                &linear,
                #[inline(always)]
                |_, mut line| {
                    for (total, dispersion) in totals.iter_mut().zip(dispersions) {
                        *total += line.log_likelihood(dispersion);
                    }
                },
            );
        });
        totals
    }

    fn log_normaliser(&self, dispersion: f64) -> f64 {
        self.problem.histogram.as_ref().map_or(0.0, |histogram| histogram.log_normaliser(dispersion))
    }

    pub(super) fn survey(&self, factors: &Factors, keep_cells: bool) -> Survey {
        let ([rows, columns], dispersion) = (factors.lines.0, self.dispersion);
        let (mut log_likelihood, mut margins) =
            (self.log_normaliser(dispersion), Sides([vec![0.0; rows], vec![0.0; columns]]));
        let (mut cells, mut information) = (keep_cells.then(|| Array2::zeros((rows, columns))), vec![0.0; columns]);
        self.for_each_block(factors, Side::Rows, |lines, linear| {
            for_each_line(
                &self.problem.layers[Side::Rows],
                lines.start,
                &linear,
                #[inline(always)]
                |row, mut line| {
                    log_likelihood += line.log_likelihood(dispersion);
                    information.fill(0.0);
                    line.add_to(
                        &mut information,
                        #[inline(always)]
                        |cell| cell.information(dispersion),
                    );
                    margins[Side::Rows][lines.start + row] += inline::sum(&information);
                    inline::axpy(1.0, &information, &mut margins[Side::Columns]);
                    if let Some(cells) = &mut cells {
                        inline::axpy(1.0, &information, cells.line_mut(lines.start + row));
                    }
                },
            );
        });
        Survey { log_likelihood, margins, cells }
    }

    fn current_guides(&self, factors: &Factors) -> Sides<Guide> {
        let keep_cells = !self.problem.shared_preconditioner
            && Guide::keeps_cells(factors.lines[Side::Rows] * factors.lines[Side::Columns], factors.len());
        let Survey { margins: Sides([rows, columns]), cells, .. } = self.survey(factors, keep_cells);
        let turned = cells.as_ref().map(|cells| row_major(cells.t()));
        Sides([Guide::new(rows.clone(), columns.clone(), cells), Guide::new(columns, rows, turned)])
    }

    /// Calls `update` on each block of a side's lines, with its metric, its point and its angles. Returns the log
    /// likelihood, less the histogram's terms.
    fn update_side(
        &mut self,
        factors: &mut Factors,
        side: Side,
        mut update: impl FnMut(&Regression<'_>, &Metric<'_>, &mut Point, &mut [f64]),
    ) -> f64 {
        let (latent, offset, layers) = (factors.latent(side), self.offset(factors, side), &self.problem.layers[side]);
        let blocks = blocks(factors.lines[side], offset.len());
        let regression = Regression::new(layers, factors.design(side), offset, self.dispersion, &self.guides[side]);
        let mut log_likelihood = 0.0;
        for lines in blocks {
            let mut unknowns = factors.vectors[side].slice_mut(s![latent.clone(), lines.clone()]);
            let metric = regression.metric(lines.clone());
            let mut point = regression.evaluate(&metric, lines.start, row_major(unknowns.view()), true);
            update(&regression, &metric, &mut point, &mut self.angles[side][lines]);
            unknowns.assign(&point.unknowns);
            log_likelihood += sum(&point.density) + 0.5 * squared_norm(point.unknowns.flat());
        }
        log_likelihood
    }

    /// Updates one side's lines and then the intercept. Returns the log likelihood, less the histogram's terms.
    fn sample_side(&mut self, factors: &mut Factors, side: Side, phase: Phase, rng: &mut ChainRng) -> f64 {
        let (rule, tuning) = (self.problem.rule, phase == Phase::Warmup);
        let mut log_likelihood = self.update_side(factors, side, |regression, metric, point, angles| {
            regression.sample(metric, point, angles, tuning, rule, rng);
        });
        // Effects carry the intercept along by themselves, unless they are tiny.
        let moves =
            if self.problem.with_effects { usize::from(rng.random_ratio(1, 12)) } else { tune("moves", 1.0) as usize };
        for _ in 0..moves {
            let old = self.intercept;
            let (change, moved, gain) = self.intercept_moves[side].propose(factors, old, rng);
            self.intercept += change;
            let proposed = self.log_likelihood(&moved);
            let prior_gain =
                0.5 * (old * old - self.intercept * self.intercept) / self.problem.priors.intercept_sd.powi(2);
            let log_ratio = proposed - log_likelihood + gain + prior_gain;
            let accepted = rule(log_ratio, rng.random());
            self.intercept_moves[side].note(log_ratio, accepted, tuning);
            if accepted {
                (*factors, log_likelihood) = (moved, proposed);
            } else {
                self.intercept = old;
            }
        }
        log_likelihood
    }

    /// Moves the guides a share of the way to the current information, and the intercept's reference all the way.
    fn learn(&mut self, factors: &Factors, share: f64) {
        let current = self.current_guides(factors);
        Side::BOTH.into_iter().for_each(|side| self.guides[side].blend(share, &current[side]));
        for side in Side::BOTH {
            self.intercept_moves[side].learn(factors, self.intercept, &self.guides[side.other()].own);
        }
    }

    /// One round of uphill steps on everything but the weights.
    pub(super) fn climb(&mut self, factors: &mut Factors) {
        if self.problem.overdispersed {
            let candidates = [0.03, 0.25, 0.7, 1.0, 1.4, 4.0].map(|factor| (factor * self.dispersion).max(1e-14));
            let densities = self.dispersion_densities(factors, candidates);
            let best = (0..candidates.len())
                .filter(|&index| densities[index].is_finite())
                .max_by(|&a, &b| densities[a].total_cmp(&densities[b]));
            self.dispersion = best.map_or(self.dispersion, |best| candidates[best]);
        }
        for side in [Side::Columns, Side::Rows] {
            self.update_side(factors, side, |regression, metric, point, _| regression.climb(metric, point, 2));
            self.learn(factors, 1.0);
        }
    }

    /// The log posterior density of the root of the dispersion, at each of some dispersions.
    fn dispersion_densities<const N: usize>(&self, factors: &Factors, dispersions: [f64; N]) -> [f64; N] {
        let (totals, scale) = (self.totals(factors, dispersions), self.problem.priors.dispersion_scale);
        std::array::from_fn(|index| {
            totals[index] + self.log_normaliser(dispersions[index]) - 0.5 * dispersions[index] / (scale * scale)
        })
    }

    /// Draws among points of a lattice through the current value, all of which share one pass over the means. The
    /// root of the dispersion may go negative, which reflects it off the Poisson limit.
    fn update_dispersion(&mut self, factors: &Factors, phase: Phase, rng: &mut ChainRng) {
        let (spacing, own) = (self.spacing * (0.4 * normal(rng)).exp(), rng.random_range(0..LATTICE));
        let candidates: [f64; LATTICE] =
            std::array::from_fn(|index| (self.dispersion.sqrt() + (index as f64 - own as f64) * spacing).powi(2));
        let densities = self.dispersion_densities(factors, candidates);
        let perturbed = densities.map(|density| density - (-rng.random::<f64>().ln()).ln());
        let chosen =
            (0..LATTICE).fold(own, |best, index| if perturbed[index] > perturbed[best] { index } else { best });
        self.dispersion = candidates[chosen];
        if phase == Phase::Warmup {
            self.spacing =
                (self.spacing * if chosen == own { 0.8 } else { 1.25 }).min(self.problem.priors.dispersion_scale);
        }
    }

    /// Moves the intercept against the mean of each set of effects, which leaves every cell as it is.
    fn trade_intercept(&mut self, factors: &mut Factors, rng: &mut ChainRng) {
        for (side, effect) in [(Side::Columns, 0), (Side::Rows, factors.len() - 1)] {
            let (weight, sd) = (factors.log_weights[effect].exp(), self.problem.priors.intercept_sd);
            let effects = factors.vectors[side].line_mut(effect);
            let precision = effects.len() as f64 + (weight / sd).powi(2);
            let step =
                (sum(effects) - self.intercept * weight / (sd * sd)) / precision + normal(rng) / precision.sqrt();
            effects.iter_mut().for_each(|value| *value -= step);
            self.intercept += step * weight;
        }
    }
}

impl Likelihood for Counts {
    fn update_columns(&mut self, factors: &mut Factors, phase: Phase, rng: &mut ChainRng) {
        if phase == Phase::Warmup {
            self.warmup_sweeps += 1;
            if self.warmup_sweeps < 16 || self.warmup_sweeps.is_multiple_of(4) {
                self.learn(factors, (24.0 / self.warmup_sweeps as f64).min(0.7));
            }
            if self.warmup_sweeps.is_multiple_of(80) && tune("log", 0.0) > 1.0 {
                eprintln!(
                    "angles {:.3?} spacing {} steps {:.4?}",
                    self.angles.0.each_ref().map(|a| crate::numeric::mean(a) / PI),
                    self.spacing,
                    self.intercept_moves.0.each_ref().map(|m| m.step)
                );
            }
        }
        self.sample_side(factors, Side::Columns, phase, rng);
        if self.problem.overdispersed {
            self.update_dispersion(factors, phase, rng);
        }
        if self.problem.with_effects {
            self.trade_intercept(factors, rng);
        }
    }

    fn update_rows(&mut self, factors: &mut Factors, phase: Phase, rng: &mut ChainRng) -> f64 {
        let log_likelihood = self.sample_side(factors, Side::Rows, phase, rng);
        if phase == Phase::Warmup { log_likelihood + self.log_normaliser(self.dispersion) } else { log_likelihood }
    }

    fn log_likelihood(&self, factors: &Factors) -> f64 {
        self.totals(factors, [self.dispersion])[0]
    }

    fn expand(&self, factors: &Factors, side: Side, directions: &Array2<f64>) -> Expansion {
        let (shape, dispersion, squares) =
            ((directions.nrows(), factors.lines[side]), self.dispersion, directions * directions);
        let mut expansion = Expansion { gradient: Array2::zeros(shape), curvature: Array2::zeros(shape) };
        self.for_each_block(factors, side, |lines, linear| {
            let (mut scores, mut curvatures) = (Array2::zeros(linear.dim()), Array2::zeros(linear.dim()));
            for_each_line(
                &self.problem.layers[side],
                lines.start,
                &linear,
                #[inline(always)]
                |row, line| {
                    line.add_to(
                        scores.line_mut(row),
                        #[inline(always)]
                        |cell| cell.score(dispersion),
                    );
                    line.add_to(
                        curvatures.line_mut(row),
                        #[inline(always)]
                        |cell| cell.curvature(dispersion),
                    );
                },
            );
            expansion.gradient.slice_mut(s![.., lines.clone()]).assign(&product(directions.view(), scores.t()));
            expansion.curvature.slice_mut(s![.., lines]).assign(&product(squares.view(), curvatures.t()));
        });
        expansion
    }

    fn information(&self) -> f64 {
        sum(&self.guides[Side::Rows].own)
    }

    fn record(&self, factors: &Factors) -> Record {
        super::quantities::record(self, factors)
    }

    fn snapshot(&self, factors: &Factors) -> Snapshot {
        super::quantities::snapshot(self, factors)
    }
}
