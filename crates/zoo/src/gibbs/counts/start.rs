//! A start for a factorization: effects from the margins, and components from the singular vectors of what is left.

use std::sync::Arc;

use ndarray::{Array2, Axis, concatenate, s};
use stickbreak_autodiff::kernels::{axpy, sum};
use stickbreak_samplers::ChainRng;

use crate::family::counts::CountFamily;
use crate::gibbs::counts::Counts;
use crate::gibbs::counts::pass::CellValue;
use crate::gibbs::counts::problem::CountProblem;
use crate::gibbs::{State, detection_limit};
use crate::linalg::{Real, Rows, orthonormal, row_major, scale_columns, squared_norm};
use crate::numeric::{mean, normals};
use crate::signal::factors::{Factors, Side, Sides};
use crate::signal::stick::{WeightPrior, Weighting, log_length};

const POWER_ITERATIONS: usize = 3;
const FIRST_CLIMBS: usize = 5;
const LATER_CLIMBS: usize = 2;
const MOST_CLIMBS: usize = 30;
/// Where there may be strays, log ratios are cut off at this many times their root mean square.
const WILD_RATIO: f64 = 3.0;
/// The second is for counts that may be strays, so that at first only the wildest are taken for any.
const FIRST_DISPERSIONS: [f64; 2] = [0.1, 1.0];
const FIRST_COVARIATE_SD: f64 = 0.5;

/// Sets the rows' vectors that are known: ones for the columns' effects, and then the covariates' terms.
fn set_known_rows(factors: &mut Factors, problem: &CountProblem) {
    let (ends, vectors) = (usize::from(problem.with_effects), &mut factors.vectors[Side::Rows]);
    vectors.slice_mut(s![..ends, ..]).fill(1.0);
    vectors.slice_mut(s![ends..factors.free.start, ..]).assign(&problem.terms);
}

pub(crate) fn start_counts(
    problem: &Arc<CountProblem>,
    prior: WeightPrior,
    components: usize,
    rng: &mut ChainRng,
) -> State<Counts> {
    let ([_, rows, columns], ends) = (problem.counts.shape(), usize::from(problem.with_effects));
    let (lines, first) = (Sides([rows, columns]), ends + problem.terms.nrows());
    let vectors = Sides(lines.0.map(|lines| normals((first + ends, lines), rng) * 1e-3));
    let log_weights = vec![FIRST_COVARIATE_SD.ln(); first + ends];
    let mut factors = Factors { vectors, lines, log_weights, free: first..first, concentration: 1.0 };
    set_known_rows(&mut factors, problem);
    factors.vectors[Side::Columns].slice_mut(s![first.., ..]).fill(1.0);
    for (side, effect) in (0..ends).flat_map(|_| [(Side::Columns, 0), (Side::Rows, first)]) {
        let (effects, sd) = (&problem.margins.effects[side], problem.margins.effects[side].std(0.0).max(1e-3));
        factors.log_weights[effect] = sd.ln();
        factors.vectors[side].row_mut(effect).scaled_add(sd.recip(), effects);
    }
    let dispersion = if problem.is_overdispersed() {
        FIRST_DISPERSIONS[usize::from(problem.family == CountFamily::Contaminated)]
    } else {
        0.0
    };
    let mut likelihood = Counts::new(problem.clone(), dispersion, (first + ends + components) * (rows + columns));
    if !problem.terms.is_empty() {
        likelihood.learn(&factors, 0.0);
        (0..LATER_CLIMBS).for_each(|_| likelihood.climb_lines(&mut factors, rng));
    }
    likelihood.resize_signal(&mut factors, &prior, components, None, rng);
    State { factors, prior, likelihood }
}

/// A state for all the rows of a table, with this many components, from a state for some of them.
pub(crate) fn extend_to(
    part: &State<Counts>,
    problem: &Arc<CountProblem>,
    components: usize,
    rng: &mut ChainRng,
) -> State<Counts> {
    let (mut factors, [_, rows, columns]) = (part.factors.clone(), problem.counts.shape());
    let (last, free) = (factors.len() - 1, factors.free.clone());
    // A spare component keeps its place under the detection line, which more rows lower. It would otherwise pass for
    // a dimension, and in a tall table it would take long to fade.
    let limit = detection_limit(&part.likelihood, &part.factors);
    let fall = 0.25 * (rows as f64 / factors.lines[Side::Rows] as f64).ln();
    factors.log_weights[free.clone()].iter_mut().filter(|own| **own < limit).for_each(|own| *own -= fall);
    (factors.vectors[Side::Rows], factors.lines) = (Array2::zeros((factors.len(), rows)), Sides([rows, columns]));
    set_known_rows(&mut factors, problem);
    if problem.with_effects {
        let scale = (-factors.log_weights[last]).exp();
        factors.vectors[Side::Rows].row_mut(last).scaled_add(scale, &problem.margins.effects[Side::Rows]);
    }

    let mut likelihood = part.likelihood.for_more_rows(problem.clone());
    likelihood.learn(&factors, 0.0);
    let steps = likelihood.typical[Side::Rows].imitate(&factors.design(Side::Rows), |weighted| {
        let blocks = likelihood.map_blocks(Side::Rows, &factors, |pass, _| {
            pass.evaluate(&[CellValue::LogRatio(f64::INFINITY)]);
            pass.along(0, weighted)
        });
        let blocks: Vec<_> = blocks.iter().map(|block| block.view()).collect();
        row_major(concatenate(Axis(1), &blocks).expect("blocks have the same unknowns").view())
    });
    factors.vectors[Side::Rows].slice_mut(s![free.start.., ..]).scaled_add(1.0, &steps);
    for _ in 0..LATER_CLIMBS {
        likelihood.learn(&factors, 0.0);
        likelihood.climb_side(&mut factors, Side::Rows, rng);
    }
    likelihood.draw_strays(&factors, false, rng);
    if components != free.len() {
        // What the sample missed is weak. Under this weight a climb keeps only what stands above the noise.
        let sizes = [rows, columns].map(|lines| (lines as f64).sqrt());
        let heaviest = detection_limit(&likelihood, &factors) + ((sizes[0] * sizes[1]).sqrt() / sum(&sizes)).ln();
        likelihood.resize_signal(&mut factors, &part.prior, components, Some(heaviest), rng);
    }
    State { factors, prior: part.prior, likelihood }
}

/// The singular value of a signal that shows as `seen` under noise of sd 1 (Baik and Silverstein 2006), or one well
/// under the detection limit if noise alone could show as much.
fn without_noise(seen: f64, [rows, columns]: [f64; 2]) -> f64 {
    let (excess, limit) = (seen * seen - rows - columns, (rows * columns).sqrt());
    let square = if excess > 2.0 * limit {
        0.5 * (excess + (excess * excess - 4.0 * limit * limit).sqrt())
    } else {
        0.3 * limit
    };
    square.sqrt().min(seen)
}

impl Counts {
    /// The root mean square of the log ratios of the counts to their means, and the factors that even it out among the
    /// rows and among the columns. Where lines differ in noise, the noisiest would otherwise each start as a dimension.
    fn evening_factors(&self, factors: &Factors) -> (f64, Sides<Vec<f64>>) {
        let blocks = self.map_blocks(Side::Rows, factors, |pass, rows| {
            let (mut line, mut by_row, mut by_column) =
                (Vec::new(), Vec::new(), vec![0.0; factors.lines[Side::Columns]]);
            pass.evaluate(&[CellValue::LogRatio(f64::INFINITY)]);
            for row in 0..rows.len() {
                pass.read(0, row, &mut line);
                by_row.push(squared_norm(&line));
                by_column.iter_mut().zip(&line).for_each(|(sum, value)| *sum += value * value);
            }
            (by_row, by_column)
        });
        let (by_row, by_column) = blocks
            .into_iter()
            .reduce(|mut all, block| {
                all.0.extend(block.0);
                axpy(1.0, &block.1, &mut all.1);
                all
            })
            .unwrap_or_default();
        let spread = (mean(&by_row) / by_column.len() as f64).sqrt().max(1e-9);
        let even = |squares: Vec<f64>| {
            let typical = mean(&squares).max(1e-300);
            squares
                .iter()
                .map(|square| if self.outliers.is_some() { (square / typical).max(0.01).powf(-0.5) } else { 1.0 })
                .collect()
        };
        (spread, Sides([by_row, by_column].map(even)))
    }

    /// The leading singular vectors of those log ratios, once they are multiplied by `evening`.
    fn residual_axes(
        &self,
        factors: &Factors,
        rank: usize,
        spread: f64,
        evening: &Sides<Vec<f64>>,
        rng: &mut ChainRng,
    ) -> Sides<Array2<f64>> {
        let (lines, largest) =
            (factors.lines, if self.outliers.is_some() { WILD_RATIO * spread } else { f64::INFINITY });
        let (mut axes, mut scores) =
            (normals((rank, lines[Side::Columns]), rng), Array2::zeros((rank, lines[Side::Rows])));
        for remaining in (0..=POWER_ITERATIONS).rev() {
            // A trace of noise keeps every direction alive when the counts have a lower rank.
            axes = orthonormal(axes.view()) + normals(axes.dim(), rng) * 1e-6;
            let evened = scale_columns(axes.clone(), &evening[Side::Columns]);
            let blocks = self.map_blocks(Side::Rows, factors, |pass, rows| {
                pass.evaluate(&[CellValue::LogRatio(largest)]);
                let even = |vectors: Array2<f64>| scale_columns(vectors, &evening[Side::Rows][rows.clone()]);
                let own = even(pass.along(0, &evened));
                ((remaining > 0).then(|| pass.across(0, &even(own.clone())).mapv(f32::of)), own, rows)
            });
            let mut pulls = Array2::zeros(axes.dim());
            for (pull, own, rows) in blocks {
                pull.iter().for_each(|pull| pulls.zip_mut_with(pull, |sum, pull| *sum += pull.wide()));
                scores.slice_mut(s![.., rows]).assign(&own);
            }
            if remaining > 0 {
                axes = scale_columns(pulls, &evening[Side::Columns]);
            }
        }
        Sides([scores + normals((rank, lines[Side::Rows]), rng) * 1e-5, axes])
    }

    /// Drops the weakest components, or adds some and points them at what the others leave. Those start with a
    /// log weight of at most `heaviest`.
    pub(crate) fn resize_signal(
        &mut self,
        factors: &mut Factors,
        prior: &WeightPrior,
        components: usize,
        heaviest: Option<f64>,
        rng: &mut ChainRng,
    ) {
        let (earlier, lines) = (factors.free.len(), factors.lines);
        if components < earlier {
            factors.balance(earlier);
            factors.resize(components, 0.0, rng);
            return self.learn(factors, 0.0);
        }
        let rank = (components - earlier).min(lines.0[0]).min(lines.0[1]);
        let (spread, evening) = self.evening_factors(factors);
        let vectors = self.residual_axes(factors, rank, spread, &evening, rng);
        let mut added = Factors { vectors, lines, log_weights: vec![0.0; rank], free: 0..rank, concentration: 1.0 };
        added.balance(rank);

        let (sizes, visible) = (lines.0.map(|lines| lines as f64), self.problem.margins.visible);
        // The layers of a stack add up their log ratios.
        let (size, layers) = ((sizes[0] * sizes[1]).sqrt(), self.problem.counts.shape()[0] as f64);
        let explained: f64 = added.log_weights.iter().map(|log_weight| (2.0 * log_weight).exp()).sum();
        let noise = ((spread * spread - explained).max(0.0)
            / sizes.map(|size| 1.0 - rank as f64 / size).iter().product::<f64>().max(0.01))
        .sqrt()
        .max(1e-9);
        factors.resize(components, 0.0, rng);
        let first = factors.free.start + earlier;
        for (own, component) in (first..first + rank).enumerate() {
            // Under weights that are too small the climb would shrink real patterns to nothing, and they are slow to return.
            let strength = noise * without_noise(added.log_weights[own].exp() * size / noise, sizes);
            factors.log_weights[component] =
                (strength / size / visible / layers).ln().min(heaviest.unwrap_or(f64::INFINITY));
            for side in Side::BOTH {
                let uneven =
                    added.vectors[side].line(own).iter().zip(&evening[side]).map(|(value, factor)| value / factor);
                factors.vectors[side].line_mut(component).iter_mut().zip(uneven).for_each(|(own, value)| *own = value);
            }
            factors.scale(Side::Columns, component, visible);
        }
        (first + rank..factors.free.end)
            .for_each(|piece| factors.log_weights[piece] = factors.log_weights[piece - 1] - 0.3);
        if prior.weighting == Weighting::Stick {
            let log_length = log_length(&factors.log_weights[factors.free.clone()]);
            for piece in factors.free.clone() {
                factors.log_weights[piece] -= log_length;
                Side::BOTH.into_iter().for_each(|side| factors.scale(side, piece, (0.5 * log_length).exp()));
            }
        }
        self.learn(factors, 0.0);
        let typical = self.intercept.exp();
        for climb in 1..=MOST_CLIMBS {
            let before = self.dispersions.centre;
            self.climb_noise(factors, rng);
            self.climb_lines(factors, rng);
            // Large counts with little noise take many rounds, in each of which the fit explains most of what was left.
            let is_falling = self.dispersions.centre < 0.7 * before && self.dispersions.centre * typical > 0.1;
            if climb >= if earlier == 0 { FIRST_CLIMBS } else { LATER_CLIMBS } && !is_falling {
                break;
            }
        }
        // The climb ends at the mode, where a weak vector is far shorter than any draw of it.
        for (side, component) in Side::BOTH
            .into_iter()
            .flat_map(|side| (first..factors.free.end).map(move |own| (side, own)))
            .collect::<Vec<_>>()
        {
            let lacking = 1.0 - factors.squared_norm(side, component) / lines[side] as f64;
            if lacking > 0.5 && matches!(prior.weighting, Weighting::ScaledStick { .. }) {
                axpy(lacking.sqrt(), normals((1, lines[side]), rng).flat(), factors.vectors[side].line_mut(component));
            }
        }
    }
}
