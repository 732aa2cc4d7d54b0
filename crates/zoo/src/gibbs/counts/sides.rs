//! Moving all the lines of one side of some counts, and the intercept with them.

use std::cmp::Reverse;

use rand::RngExt;
use stickbreak_autodiff::kernels::sum;
use stickbreak_samplers::ChainRng;

use crate::gibbs::Likelihood;
use crate::gibbs::counts::Counts;
use crate::gibbs::counts::lines::{Point, Regression};
use crate::gibbs::counts::pass::{LineModel, blocks};
use crate::gibbs::counts::problem::{Regressors, effects};
use crate::gibbs::counts::step_tuning::StepTuning;
use crate::linalg::{Rows, gather_columns, squared_norm};
use crate::numeric::normal;
use crate::parallel::in_random_pieces;
use crate::signal::factors::{Factors, Side};

/// The sweeps of warm-up at which lines choose their number of steps. That costs as much as four sweeps.
const STEP_REVIEWS: [usize; 4] = [32, 64, 200, 480];

impl Counts {
    /// Calls `update` on each block of a side's lines that take equally many steps, with its point and its tunings.
    /// Returns the cells' terms.
    fn update_side(
        &mut self,
        factors: &mut Factors,
        side: Side,
        rng: &mut ChainRng,
        update: impl Fn(&mut Regression<'_>, &mut Point, &mut [StepTuning], &mut ChainRng) + Sync,
    ) -> f64 {
        let (latent, tunings, noises) = (factors.latent(side), &self.tunings[side], self.noises());
        let regressors = Regressors::new(factors, self.intercept, side);
        let preconditioner = self.typical[side].preconditioner(regressors.design.clone());
        let model = LineModel { design: &preconditioner.design, ..regressors.model(&noises, self.strays(side)) };
        let passes = self.problem.lines[side].under(model);
        let mut order: Vec<usize> = (0..tunings.len()).collect();
        order.sort_by_key(|&line| Reverse(tunings[line].steps));
        let pieces = in_random_pieces(order.len(), self.problem.size(), rng, |places, rng| {
            let mut pass = passes.pass();
            let alike = order[places].chunk_by(|&first, &second| tunings[first].steps == tunings[second].steps);
            let blocks =
                alike.flat_map(|lines| blocks(0..lines.len(), model.design.ncols()).map(|block| &lines[block]));
            let updated = blocks.map(|lines| {
                let mut tunings: Vec<StepTuning> = lines.iter().map(|&line| tunings[line]).collect();
                pass.focus(lines);
                let mut regression = Regression { pass: &mut *pass, metric: &preconditioner.metric(lines) };
                let unknowns = gather_columns(factors.part(side, latent.clone()), lines);
                let mut point = regression.evaluate(preconditioner.enter(unknowns));
                update(&mut regression, &mut point, &mut tunings, rng);
                let terms = sum(&point.density) + 0.5 * squared_norm(point.unknowns.flat());
                (lines, tunings, terms, preconditioner.leave(point.unknowns))
            });
            updated.collect::<Vec<_>>()
        });
        drop(passes);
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
    pub(super) fn sample_side(&mut self, factors: &mut Factors, side: Side, tuning: bool, rng: &mut ChainRng) -> f64 {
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
            let proposed = self.terms_at(&moved, new);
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

    pub(crate) fn climb_side(&mut self, factors: &mut Factors, side: Side, rng: &mut ChainRng) {
        self.update_side(factors, side, rng, |regression, point, _, _| regression.climb(point, 2));
    }

    /// Uphill steps of every line.
    pub(crate) fn climb_lines(&mut self, factors: &mut Factors, rng: &mut ChainRng) {
        for side in [Side::Columns, Side::Rows] {
            self.climb_side(factors, side, rng);
            self.learn(factors, 0.0);
        }
    }

    /// Moves the intercept against the mean of each set of effects, which leaves every cell as it is.
    pub(super) fn trade_intercept(&mut self, factors: &mut Factors, rng: &mut ChainRng) {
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
