//! Updating the unknowns of lines of counts, each a regression on the other side's vectors.
//!
//! The move is Hamiltonian Monte Carlo with an integrator that is exact for a Gaussian of the preconditioner's
//! precision. One step of a quarter turn is the Newton proposal; turning further over-relaxes it.

use std::f64::consts::PI;
use std::ops::Range;

use ndarray::{Array2, ArrayView1, Axis};
use rand::RngExt;
use stickbreak_autodiff::kernels::sum;
use stickbreak_samplers::ChainRng;

use super::cells::{Layer, for_each_line};
use crate::linalg::{
    Eigen, LaneCholesky, LineMajor, Metric, Rows, column_squares, eigen, gram, product, scale_columns,
};
use crate::numeric::{acceptance_chance, normals, tune};
use crate::predict::linear_predictor;

/// Up to this many cells x unknowns², each line gets its own precision matrix.
const MOST_PER_LINE_WORK: usize = 40_000_000;
const TARGET_ACCEPTANCE: f64 = 0.75;

/// Decides on a proposal, from its log acceptance ratio and a uniform draw.
pub type AcceptanceRule = fn(f64, f64) -> bool;

pub(super) fn metropolis_rule(log_ratio: f64, uniform: f64) -> bool {
    uniform.ln() < log_ratio
}

/// A typical Fisher information of the cells, as one side sees them. It is fixed once warm-up ends.
#[derive(Clone)]
pub(super) struct Guide {
    /// The sums along each of this side's lines, and along each of the other's.
    pub(super) own: Vec<f64>,
    across: Vec<f64>,
    /// The square root of each cell's, unless there are too many. Then the product of the margins stands in.
    roots: Option<Array2<f64>>,
}

impl Guide {
    pub(super) fn keeps_cells(cells: usize, unknowns: usize) -> bool {
        cells * unknowns * unknowns <= tune("perline", MOST_PER_LINE_WORK as f64) as usize
    }

    pub(super) fn new(own: Vec<f64>, across: Vec<f64>, cells: Option<Array2<f64>>) -> Self {
        Self { own, across, roots: cells.map(|cells| cells.mapv_into(f64::sqrt)) }
    }

    /// Moves a share of the way to another guide.
    pub(super) fn blend(&mut self, share: f64, other: &Self) {
        let blend = |own: &mut [f64], other: &[f64]| {
            own.iter_mut().zip(other).for_each(|(own, other)| *own += share * (other - *own))
        };
        blend(&mut self.own, &other.own);
        blend(&mut self.across, &other.across);
        if let (Some(own), Some(other)) = (&mut self.roots, &other.roots) {
            blend(own.flat_mut(), other.flat());
        }
    }
}

enum Information {
    Separable(Eigen),
    PerLine(LineMajor),
}

/// The regressions of one side's lines.
pub(super) struct Regression<'a> {
    pub(super) layers: &'a [Layer],
    pub(super) design: Array2<f64>,
    pub(super) offset: Vec<f64>,
    pub(super) dispersion: f64,
    guide: &'a Guide,
    information: Information,
}

/// Some consecutive lines at one value of their unknowns.
#[derive(Clone)]
pub(super) struct Point {
    pub(super) first: usize,
    pub(super) unknowns: Array2<f64>,
    /// Each line's log likelihood plus log prior.
    pub(super) density: Vec<f64>,
    /// Its gradient, in the metric's coordinates.
    pub(super) gradient: Array2<f64>,
}

impl Point {
    /// Takes the chosen lines from another point.
    fn adopt(&mut self, other: &Self, chosen: &[bool]) {
        let take = |own: &mut [f64], other: &[f64]| {
            for (own, other) in own.chunks_exact_mut(chosen.len()).zip(other.chunks_exact(chosen.len())) {
                own.iter_mut()
                    .zip(other)
                    .zip(chosen)
                    .for_each(|((own, other), &chosen)| *own = if chosen { *other } else { *own });
            }
        };
        take(self.unknowns.flat_mut(), other.unknowns.flat());
        take(self.gradient.flat_mut(), other.gradient.flat());
        take(&mut self.density, &other.density);
    }
}

/// The widest turn of one step.
pub(super) fn widest_angle() -> f64 {
    tune("angle", 0.36) * PI
}

impl<'a> Regression<'a> {
    pub(super) fn new(
        layers: &'a [Layer],
        design: Array2<f64>,
        offset: Vec<f64>,
        dispersion: f64,
        guide: &'a Guide,
    ) -> Self {
        let information = if guide.roots.is_some() {
            Information::PerLine(LineMajor::new(design.view()))
        } else {
            let total = sum(&guide.across).max(f64::MIN_POSITIVE);
            let roots: Vec<f64> = guide.across.iter().map(|margin| (margin / total).sqrt()).collect();
            Information::Separable(eigen(gram(scale_columns(design.clone(), &roots).view()).view()))
        };
        Self { layers, design, offset, dispersion, guide, information }
    }

    pub(super) fn metric(&self, lines: Range<usize>) -> Metric<'_> {
        match (&self.information, &self.guide.roots) {
            (Information::PerLine(design), Some(roots)) => Metric::PerLine(LaneCholesky::new(
                self.design.nrows(),
                lines.len(),
                #[inline(always)]
                |line, square| {
                    square.add_outer(1.0, design, roots.line(lines.start + line).iter().copied().enumerate())
                },
            )),
            (Information::Separable(information), _) => Metric::separable(information, &self.guide.own[lines]),
            (Information::PerLine(_), None) => unreachable!("the information follows the guide"),
        }
    }

    /// The unknowns of all the lines that come closest to giving these linear predictors.
    pub(super) fn imitate(&self, metric: &Metric<'_>, linear: Array2<f64>) -> Array2<f64> {
        let targets = linear - ArrayView1::from(&self.offset);
        let weighted = match &self.guide.roots {
            Some(roots) => targets * roots.mapv(|root| root * root),
            None => {
                let own = ArrayView1::from(&self.guide.own).insert_axis(Axis(1));
                scale_columns(targets, &self.guide.across) * own / sum(&self.guide.across).max(f64::MIN_POSITIVE)
            }
        };
        metric.colour(metric.whiten(product(self.design.view(), weighted.t())))
    }

    pub(super) fn evaluate(
        &self,
        metric: &Metric<'_>,
        first: usize,
        unknowns: Array2<f64>,
        with_density: bool,
    ) -> Point {
        let linear = linear_predictor(&self.design, &self.offset, &unknowns);
        let mut density: Vec<f64> = column_squares(&unknowns).into_iter().map(|square| -0.5 * square).collect();
        let (mut scores, dispersion) = (Array2::zeros(linear.dim()), self.dispersion);
        for_each_line(
            self.layers,
            first,
            &linear,
            #[inline(always)]
            |row, mut line| {
                line.add_to(
                    scores.line_mut(row),
                    #[inline(always)]
                    |cell| cell.score(dispersion),
                );
                if with_density {
                    density[row] += line.log_likelihood(dispersion);
                }
            },
        );
        let gradient = metric.whiten(product(self.design.view(), scores.t()) - &unknowns);
        Point { first, unknowns, density, gradient }
    }

    /// One trajectory for each line. If `tuning`, each line's angle narrows or widens by how it fared.
    pub(super) fn sample(
        &self,
        metric: &Metric<'_>,
        point: &mut Point,
        angles: &mut [f64],
        tuning: bool,
        rule: AcceptanceRule,
        rng: &mut ChainRng,
    ) {
        // Now and then a much smaller turn frees a line from a corner that is stiffer than its guide.
        let mut jitter =
            || if rng.random_ratio(1, 12) { rng.random::<f64>().powi(3) } else { rng.random_range(0.85..1.0) };
        let turns: Vec<(f64, f64)> = angles.iter().map(|angle| (angle * jitter()).sin_cos()).collect();
        let drifts: Vec<f64> = turns.iter().map(|(sine, _)| *sine).collect();
        let kicks: Vec<f64> = turns.iter().map(|(sine, cosine)| sine / (1.0 + cosine)).collect();
        let mut momentum = normals(point.unknowns.dim(), rng);
        let before = column_squares(&momentum);
        let mut end: Option<Point> = None;
        let steps = tune("steps", 2.0) as usize;
        for step in 1..=steps {
            let from = end.as_ref().unwrap_or(point);
            momentum += &scale_columns(from.gradient.clone(), &kicks);
            let moved = metric.colour(scale_columns(momentum.clone(), &drifts)) + &from.unknowns;
            let to = end.insert(self.evaluate(metric, point.first, moved, step == steps));
            momentum += &scale_columns(to.gradient.clone(), &kicks);
        }
        let Some(end) = end else { return };
        let after = column_squares(&momentum);
        let decide = |(line, angle): (usize, &mut f64)| {
            let log_ratio = end.density[line] - point.density[line] + 0.5 * (before[line] - after[line]);
            if tuning {
                *angle = (*angle * (0.2 * (acceptance_chance(log_ratio) - tune("target", TARGET_ACCEPTANCE))).exp())
                    .min(widest_angle());
            }
            rule(log_ratio, rng.random())
        };
        let accepted: Vec<bool> = angles.iter_mut().enumerate().map(decide).collect();
        point.adopt(&end, &accepted);
    }

    /// Newton steps towards each line's mode, shortened until they gain.
    pub(super) fn climb(&self, metric: &Metric<'_>, point: &mut Point, steps: usize) {
        let mut lengths = vec![1.0; point.density.len()];
        for _ in 0..steps {
            let moved = metric.colour(scale_columns(point.gradient.clone(), &lengths)) + &point.unknowns;
            let end = self.evaluate(metric, point.first, moved, true);
            let gained: Vec<bool> = end.density.iter().zip(&point.density).map(|(new, old)| new >= old).collect();
            lengths.iter_mut().zip(&gained).for_each(|(length, &gained)| *length *= if gained { 1.0 } else { 0.2 });
            point.adopt(&end, &gained);
        }
    }
}

/// Consecutive runs of lines whose cells fit the cache together, yet make a matrix product worth its set-up.
pub(super) fn blocks(lines: usize, width: usize) -> impl Iterator<Item = Range<usize>> {
    let most = (tune("block", 16384.0) as usize / width.max(1)).max(96);
    let size = lines.div_ceil(lines.div_ceil(most).max(1)).max(1);
    (0..lines).step_by(size).map(move |start| start..lines.min(start + size))
}
