//! The count likelihood's part of a Gibbs sweep.

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, s};
use rand::RngExt;
use stickbreak_autodiff::kernels::{dot, inline, sum};
use stickbreak_samplers::{ChainRng, Phase};

use super::cells::{Layer, for_each_line};
use super::histogram::Histogram;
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
        let mut counts = Self { problem, intercept, dispersion, guides, angles, spacing: 0.1, warmup_sweeps: 0 };
        counts.guides = counts.current_guides(factors);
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

    /// Calls `update` on each block of a side's lines, with its metric, its point and its angles, and then `finish`
    /// on them all, which returns a change to the intercept. Returns the log likelihood, less the histogram's terms.
    fn update_side(
        &mut self,
        factors: &mut Factors,
        side: Side,
        rng: &mut ChainRng,
        update: impl Fn(&Regression<'_>, &Metric<'_>, &mut Point, &mut [f64], &mut ChainRng),
        move_intercept: bool,
    ) -> f64 {
        let (latent, offset) = (factors.latent(side), self.offset(factors, side));
        let ranges: Vec<Range<usize>> = blocks(factors.lines[side], offset.len()).collect();
        let regression = Regression::new(
            &self.problem.layers[side],
            factors.design(side),
            offset,
            self.dispersion,
            &self.guides[side],
        );
        let mut update_block = |lines: &Range<usize>| {
            let metric = regression.metric(lines.clone());
            let unknowns = row_major(factors.vectors[side].slice(s![latent.clone(), lines.clone()]));
            let mut point = regression.evaluate(&metric, lines.start, unknowns, true);
            update(&regression, &metric, &mut point, &mut self.angles[side][lines.clone()], rng);
            (metric, point)
        };
        let (metrics, mut points): (Vec<Metric<'_>>, Vec<Point>) = ranges.iter().map(&mut update_block).unzip();
        if move_intercept {
            self.intercept += shift_intercept(
                &regression,
                &metrics,
                &mut points,
                self.intercept,
                &self.problem,
                sum(&self.guides[side].own),
                rng,
            );
        }
        for (lines, point) in ranges.into_iter().zip(&points) {
            factors.vectors[side].slice_mut(s![latent.clone(), lines]).assign(&point.unknowns);
        }
        points.iter().map(|point| sum(&point.density) + 0.5 * squared_norm(point.unknowns.flat())).sum()
    }

    fn sample_side(&mut self, factors: &mut Factors, side: Side, phase: Phase, rng: &mut ChainRng) -> f64 {
        let (rule, tuning) = (self.problem.rule, phase == Phase::Warmup);
        // Effects carry the intercept along by themselves, unless they are tiny.
        let move_intercept = !self.problem.with_effects || rng.random_ratio(1, 8);
        let sample = |regression: &Regression<'_>,
                      metric: &Metric<'_>,
                      point: &mut Point,
                      angles: &mut [f64],
                      rng: &mut ChainRng| {
            regression.sample(metric, point, angles, tuning, rule, rng);
        };
        self.update_side(factors, side, rng, sample, move_intercept)
    }

    /// One round of uphill steps on everything but the weights.
    pub(super) fn climb(&mut self, factors: &mut Factors, rng: &mut ChainRng) {
        if self.problem.overdispersed {
            let candidates = [0.03, 0.25, 0.7, 1.0, 1.4, 4.0].map(|factor| (factor * self.dispersion).max(1e-14));
            let densities = self.dispersion_densities(factors, candidates);
            let best = (0..candidates.len())
                .filter(|&index| densities[index].is_finite())
                .max_by(|&a, &b| densities[a].total_cmp(&densities[b]));
            self.dispersion = best.map_or(self.dispersion, |best| candidates[best]);
        }
        for side in [Side::Columns, Side::Rows] {
            self.guides = self.current_guides(factors);
            self.update_side(
                factors,
                side,
                rng,
                |regression, metric, point, _, _| regression.climb(metric, point, 3),
                false,
            );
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

/// Moves the intercept together with the change in one side's unknowns that best cancels it. Returns the change.
fn shift_intercept(
    regression: &Regression<'_>,
    metrics: &[Metric<'_>],
    points: &mut Vec<Point>,
    intercept: f64,
    problem: &Problem,
    information: f64,
    rng: &mut ChainRng,
) -> f64 {
    let prior_precision = problem.priors.intercept_sd.powi(-2);
    let lines = |point: &Point| point.first..point.first + point.density.len();
    let cancel: Vec<Array2<f64>> = metrics
        .iter()
        .zip(&*points)
        .map(|(metric, point)| metric.whiten(regression.pull(lines(point), None)))
        .collect();
    let left = information - cancel.iter().map(|steps| squared_norm(steps.flat())).sum::<f64>();
    let sd = (prior_precision + left.max(1e-13 * information)).sqrt().recip();
    // The log density and its slope along the move, per sd.
    let profile = |points: &[Point], intercept: f64| {
        let density: f64 = points.iter().map(|point| sum(&point.density)).sum();
        let slope: f64 = points
            .iter()
            .zip(&cancel)
            .map(|(point, steps)| sum(&point.score) - dot(point.gradient.flat(), steps.flat()))
            .sum();
        (density - 0.5 * prior_precision * intercept * intercept, sd * (slope - prior_precision * intercept))
    };
    let angle = PI * if rng.random_ratio(1, 4) { 0.5 * rng.random::<f64>() } else { tune("bangle", 0.6) };
    let ((density, slope), momentum, kick) = (profile(points, intercept), normal(rng), (0.5 * angle).tan());
    let change = sd * angle.sin() * (momentum + kick * slope);

    let shifted: Vec<f64> = regression.offset.iter().map(|offset| offset + change).collect();
    let evaluate = |((metric, point), steps): ((&Metric<'_>, &Point), &Array2<f64>)| {
        regression.evaluate_at(&shifted, metric, point.first, metric.colour(steps * -change) + &point.unknowns, true)
    };
    let moved: Vec<Point> = metrics.iter().zip(&*points).zip(&cancel).map(evaluate).collect();
    let (new_density, new_slope) = profile(&moved, intercept + change);
    let log_ratio =
        new_density - density + 0.5 * (momentum * momentum - (momentum + kick * (slope + new_slope)).powi(2));
    if (problem.rule)(log_ratio, rng.random()) {
        *points = moved;
        change
    } else {
        0.0
    }
}

impl Likelihood for Counts {
    fn update_columns(&mut self, factors: &mut Factors, phase: Phase, rng: &mut ChainRng) {
        if phase == Phase::Warmup {
            self.warmup_sweeps += 1;
            if self.warmup_sweeps < 16 || self.warmup_sweeps.is_multiple_of(4) {
                let (share, current) = ((24.0 / self.warmup_sweeps as f64).min(0.7), self.current_guides(factors));
                Side::BOTH.into_iter().for_each(|side| self.guides[side].blend(share, &current[side]));
            }
            if self.warmup_sweeps.is_multiple_of(80) && tune("log", 0.0) > 1.0 {
                eprintln!(
                    "angles {:.3?} spacing {}",
                    self.angles.0.each_ref().map(|a| crate::numeric::mean(a) / PI),
                    self.spacing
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
