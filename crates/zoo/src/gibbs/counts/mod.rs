//! The count likelihood's part of a Gibbs sweep.

pub(crate) mod dispersion;
pub(crate) mod intercept;
pub(crate) mod lines;
pub(crate) mod pass;
pub(crate) mod preconditioner;
pub(crate) mod quantities;
pub(crate) mod start;
pub(crate) mod step_tuning;

use crate::gibbs::counts::pass::blocks;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use ndarray::ArrayView2;
use rand::RngExt;
use stickbreak_autodiff::kernels::sum;
use stickbreak_samplers::{ChainRng, Phase};

use crate::data::histogram::Histogram;
use crate::data::layer::Layer;
use crate::gibbs::Likelihood;
use crate::gibbs::counts::dispersion::Dispersion;
use crate::gibbs::counts::intercept::InterceptMove;
use crate::gibbs::counts::lines::{AcceptanceRule, Point, Regression};
use crate::gibbs::counts::pass::{CountLines, Pass, Survey};
use crate::gibbs::counts::preconditioner::TypicalInformation;
use crate::gibbs::counts::step_tuning::StepTuning;
use crate::gibbs::quadratic::Quadratic;
use crate::linalg::{Rows, gather_columns, squared_norm};
use crate::numeric::normal;
use crate::parallel::{in_pieces, in_random_pieces};
use crate::settings::Priors;
use crate::signal::factors::{Factors, Side, Sides};
use crate::signal::record::{Record, Snapshot};
use crate::signal::stick::WeightPrior;

/// The sweeps of warm-up at which lines choose their number of steps. That costs as much as four sweeps.
const STEP_REVIEWS: [usize; 4] = [32, 64, 200, 480];

/// What every chain shares.
pub(crate) struct Problem {
    pub(crate) layers: Arc<[Layer]>,
    /// The same by row, and again by column, for passes.
    pub(crate) cells: Sides<CountLines>,
    pub(crate) histogram: Option<Histogram>,
    pub(crate) is_stack: bool,
    pub(crate) overdispersed: bool,
    pub(crate) with_effects: bool,
    pub(crate) priors: Priors,
    pub(crate) rule: AcceptanceRule,
    pub(crate) shared_preconditioner: bool,
}

impl Problem {
    /// The cells of all the layers.
    pub(crate) fn size(&self) -> usize {
        self.layers.len() * self.layers[0].sums.len()
    }

    /// The terms of the log likelihood that the histogram gives.
    pub(crate) fn log_normaliser(&self, dispersion: f64) -> f64 {
        self.histogram.as_ref().map_or(0.0, |histogram| histogram.log_normaliser(dispersion))
    }
}

#[derive(Clone)]
pub(crate) struct Counts {
    pub(crate) problem: Arc<Problem>,
    pub(crate) intercept: f64,
    pub(crate) dispersion: Dispersion,
    typical: Sides<TypicalInformation>,
    tunings: Sides<Vec<StepTuning>>,
    intercept_moves: Sides<InterceptMove>,
    warmup_sweeps: usize,
}

/// What the intercept and the effects add to each of a line's cells.
pub(crate) fn offset(factors: &Factors, intercept: f64, side: Side) -> Vec<f64> {
    factors.offset(side).into_iter().map(|effect| effect + intercept).collect()
}

/// The component that holds each side's effects, in a model that has them.
pub(crate) fn effects(factors: &Factors) -> [(Side, usize); 2] {
    [(Side::Columns, 0), (Side::Rows, factors.len() - 1)]
}

/// Calls `visit` for each piece of a side's lines, with a pass and the unknowns of all of them.
fn in_passes<R: Send>(
    problem: &Problem,
    factors: &Factors,
    intercept: f64,
    side: Side,
    visit: impl Fn(&mut dyn Pass, ArrayView2<'_, f64>, Range<usize>) -> R + Sync,
) -> Vec<R> {
    let (design, offset) = (factors.design(side), offset(factors, intercept, side));
    in_pieces(factors.lines[side], problem.size(), |lines| {
        visit(&mut *problem.cells[side].pass(&design, &offset), factors.part(side, factors.latent(side)), lines)
    })
}

/// The cells' terms at each of some dispersions.
fn totals(problem: &Problem, factors: &Factors, intercept: f64, dispersions: &[f64]) -> Vec<f64> {
    let pieces = in_passes(problem, factors, intercept, factors.long_side(), |pass, unknowns, lines| {
        pass.totals(unknowns, lines, dispersions)
    });
    (0..dispersions.len()).map(|index| pieces.iter().map(|totals| totals[index]).sum()).collect()
}

impl Counts {
    pub(crate) fn new(problem: Arc<Problem>, factors: &Factors, intercept: f64, dispersion: f64) -> Self {
        let total = problem.layers.iter().map(|layer| sum(layer.sums.flat())).sum();
        let mut counts = Self {
            dispersion: Dispersion::new(dispersion, &problem, factors.len() * factors.lines.0.iter().sum::<usize>()),
            problem,
            intercept,
            typical: Sides(Default::default()),
            tunings: Sides(factors.lines.0.map(|lines| vec![StepTuning::default(); lines])),
            intercept_moves: Sides(Side::BOTH.map(|side| InterceptMove::new(side, total))),
            warmup_sweeps: 0,
        };
        counts.learn(factors, 0.0);
        counts
    }

    /// The survey of the rows.
    pub(crate) fn survey(&self, factors: &Factors, keep_cells: bool) -> Survey {
        let pieces = in_passes(&self.problem, factors, self.intercept, Side::Rows, |pass, unknowns, lines| {
            pass.survey(unknowns, lines, self.dispersion.value, keep_cells)
        });
        pieces.into_iter().reduce(Survey::join).expect("at least one piece")
    }

    /// Sets the typical from the current information and a share of their past, and the intercept's reference anew.
    fn learn(&mut self, factors: &Factors, memory: f64) {
        let cells = factors.lines[Side::Rows] * factors.lines[Side::Columns];
        let keep_cells =
            !self.problem.shared_preconditioner && TypicalInformation::can_keep_cells(cells, factors.len());
        let mut typical = TypicalInformation::new(self.survey(factors, keep_cells), factors.len());
        if memory > 0.0 {
            typical.blend(memory, &self.typical[Side::Rows]);
        }
        self.typical[Side::Columns] = typical.transposed();
        self.typical[Side::Rows] = typical;
        for side in Side::BOTH {
            self.intercept_moves[side].learn(factors, self.intercept, &self.typical[side.other()].own);
        }
    }

    /// Calls `update` on each block of a side's lines that take equally many steps, with its point and its tunings.
    /// Returns the cells' terms.
    fn update_side(
        &mut self,
        factors: &mut Factors,
        side: Side,
        rng: &mut ChainRng,
        update: impl Fn(&mut Regression<'_>, &mut Point, &mut [StepTuning], &mut ChainRng) + Sync,
    ) -> f64 {
        let (latent, offset, tunings) =
            (factors.latent(side), offset(factors, self.intercept, side), &self.tunings[side]);
        let (preconditioner, dispersion) =
            (self.typical[side].preconditioner(factors.design(side)), self.dispersion.value);
        let mut order: Vec<usize> = (0..tunings.len()).collect();
        order.sort_by_key(|&line| Reverse(tunings[line].steps));
        let pieces = in_random_pieces(order.len(), self.problem.size(), rng, |places, rng| {
            let mut pass = self.problem.cells[side].pass(&preconditioner.design, &offset);
            let alike = order[places].chunk_by(|&first, &second| tunings[first].steps == tunings[second].steps);
            let blocks = alike.flat_map(|lines| blocks(0..lines.len(), offset.len()).map(|block| &lines[block]));
            let updated = blocks.map(|lines| {
                let mut tunings: Vec<StepTuning> = lines.iter().map(|&line| tunings[line]).collect();
                pass.focus(lines);
                let mut regression = Regression { pass: &mut *pass, metric: &preconditioner.metric(lines), dispersion };
                let unknowns = gather_columns(factors.part(side, latent.clone()), lines);
                let mut point = regression.evaluate(preconditioner.enter(unknowns));
                update(&mut regression, &mut point, &mut tunings, rng);
                let terms = sum(&point.density) + 0.5 * squared_norm(point.unknowns.flat());
                (lines, tunings, terms, preconditioner.leave(point.unknowns))
            });
            updated.collect::<Vec<_>>()
        });
        let mut total = 0.0;
        for (lines, tunings, terms, unknowns) in pieces.into_iter().flatten() {
            for (index, component) in latent.clone().enumerate() {
                let vector = factors.vectors[side].line_mut(component);
                lines.iter().zip(unknowns.line(index)).for_each(|(&line, &value)| vector[line] = value);
            }
            lines.iter().zip(tunings).for_each(|(&line, step_tuning)| self.tunings[side][line] = step_tuning);
            total += terms;
        }
        total
    }

    /// Updates one side's lines and then the intercept. Returns the cells' terms.
    fn sample_side(&mut self, factors: &mut Factors, side: Side, tuning: bool, rng: &mut ChainRng) -> f64 {
        let rule = self.problem.rule;
        let is_review = tuning && self.typical[side].is_separable() && STEP_REVIEWS.contains(&self.warmup_sweeps);
        let mut terms = self.update_side(factors, side, rng, |regression, point, tunings, rng| {
            regression.sample(point, tunings, tuning, rule, rng);
            if is_review {
                regression.choose_steps(point, tunings, rng);
            }
        });
        // Effects carry the intercept along by themselves, unless they are tiny.
        let moves = match self.problem.with_effects {
            true => usize::from(self.has_tiny_effects(factors) || rng.random_ratio(1, 12)),
            false => self.intercept_moves[side].repeats(self.information()),
        };
        for _ in 0..moves {
            let (change, moved, gain) = self.intercept_moves[side].propose(factors, self.intercept, rng);
            let (old, new) = (self.intercept, self.intercept + change);
            let proposed = totals(&self.problem, &moved, new, &[self.dispersion.value])[0];
            let log_ratio =
                proposed - terms + gain + 0.5 * (old * old - new * new) / self.problem.priors.intercept_sd.powi(2);
            let accepted = rule(log_ratio, rng.random());
            self.intercept_moves[side].note(log_ratio, accepted, tuning);
            if accepted {
                (*factors, self.intercept, terms) = (moved, new, proposed);
            }
        }
        terms
    }

    /// Whether the effects of both sides vary less than the data could tell of any one.
    fn has_tiny_effects(&self, factors: &Factors) -> bool {
        effects(factors).into_iter().all(|(side, effect)| {
            (2.0 * factors.log_weights[effect]).exp() * self.information() < factors.lines[side] as f64
        })
    }

    /// One round of uphill steps on everything but the weights.
    pub(crate) fn climb(&mut self, factors: &mut Factors, rng: &mut ChainRng) {
        if self.problem.overdispersed {
            self.dispersion
                .climb(&self.problem, |dispersions| totals(&self.problem, factors, self.intercept, dispersions));
        }
        for side in [Side::Columns, Side::Rows] {
            self.update_side(factors, side, rng, |regression, point, _, _| regression.climb(point, 2));
            self.learn(factors, 0.0);
        }
    }

    /// Moves the intercept against the mean of each set of effects, which leaves every cell as it is.
    fn trade_intercept(&mut self, factors: &mut Factors, rng: &mut ChainRng) {
        for (side, effect) in effects(factors) {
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
    const IS_QUADRATIC: bool = false;

    fn update_columns(&mut self, factors: &mut Factors, phase: Phase, rng: &mut ChainRng) -> Option<f64> {
        let tuning = phase == Phase::Warmup;
        if tuning {
            self.warmup_sweeps += 1;
            if self.warmup_sweeps < 8 || self.warmup_sweeps.is_multiple_of(8) {
                self.learn(factors, 1.0 - (32.0 / self.warmup_sweeps as f64).min(0.7));
            }
        }
        let mut terms = self.sample_side(factors, Side::Columns, tuning, rng);
        if self.problem.overdispersed {
            let totals = |dispersions: &[f64]| totals(&self.problem, factors, self.intercept, dispersions);
            terms = self.dispersion.update(&self.problem, totals, tuning, rng);
        }
        if self.problem.with_effects {
            self.trade_intercept(factors, rng);
        }
        Some(terms)
    }

    fn update_rows(&mut self, factors: &mut Factors, _: &WeightPrior, phase: Phase, rng: &mut ChainRng) -> f64 {
        let terms = self.sample_side(factors, Side::Rows, phase == Phase::Warmup, rng);
        if phase == Phase::Warmup { terms + self.problem.log_normaliser(self.dispersion.value) } else { terms }
    }

    fn log_likelihood(&self, factors: &Factors) -> f64 {
        totals(&self.problem, factors, self.intercept, &[self.dispersion.value])[0]
    }

    fn quadratic(&self, factors: &Factors) -> Quadratic {
        let side = factors.long_side().other();
        let mut pass = self.problem.cells[side].pass(&factors.design(side), &offset(factors, self.intercept, side));
        let [slopes, curvatures] = pass.derivatives(factors.part(side, factors.latent(side)), self.dispersion.value);
        Quadratic::Dense { slopes, curvatures }
    }

    fn cells(&self) -> usize {
        self.problem.layers[0].sums.len()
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
