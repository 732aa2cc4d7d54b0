//! Updating the unknowns of lines of counts, each a regression on the other side's vectors.
//!
//! The move is Hamiltonian Monte Carlo with an integrator that is exact for a Gaussian of the preconditioner's
//! precision. One step of a quarter turn is the Newton proposal; turning further over-relaxes it.

use std::ops::{Add, Sub};

use ndarray::Array2;
use rand::RngExt;
use stickbreak_samplers::ChainRng;

use crate::gibbs::counts::pass::Pass;
use crate::gibbs::counts::step_tuning::StepTuning;
use crate::linalg::{Metric, Rows, add_scaled_columns, column_squares, combine, scale_columns};
use crate::numeric::{AcceptanceRule, normals};

/// The regressions of the lines that a pass has in focus.
pub(crate) struct Regression<'a> {
    pub(crate) pass: &'a mut dyn Pass,
    pub(crate) metric: &'a Metric<'a>,
}

/// Those lines at one value of their unknowns.
pub(crate) struct Point {
    pub(crate) unknowns: Array2<f64>,
    /// Each line's log likelihood plus log prior.
    pub(crate) density: Vec<f64>,
    /// Its gradient, in the metric's coordinates.
    pub(crate) gradient: Array2<f64>,
}

/// Takes the chosen columns from another array.
fn adopt(own: &mut [f64], other: &[f64], chosen: &[bool]) {
    for (own, other) in own.chunks_exact_mut(chosen.len()).zip(other.chunks_exact(chosen.len())) {
        let cells = own.iter_mut().zip(other).zip(chosen);
        cells.for_each(|((own, other), &chosen)| *own = if chosen { *other } else { *own });
    }
}

impl Point {
    fn adopt(&mut self, other: &Self, chosen: &[bool]) {
        adopt(self.unknowns.flat_mut(), other.unknowns.flat(), chosen);
        adopt(self.gradient.flat_mut(), other.gradient.flat(), chosen);
        adopt(&mut self.density, &other.density, chosen);
    }
}

impl Regression<'_> {
    pub(crate) fn gradient(&mut self, unknowns: &Array2<f64>, densities: Option<&mut [f64]>) -> Array2<f64> {
        self.metric.whiten(combine(self.pass.gradient(unknowns.view(), densities), unknowns, f64::sub))
    }

    pub(crate) fn evaluate(&mut self, unknowns: Array2<f64>) -> Point {
        let mut density: Vec<f64> = column_squares(&unknowns).into_iter().map(|square| -0.5 * square).collect();
        Point { gradient: self.gradient(&unknowns, Some(&mut density)), unknowns, density }
    }

    /// One trajectory for each line, of the first one's length. If `tuning`, each line's turn narrows or widens by how it fared.
    pub(crate) fn sample(
        &mut self,
        point: &mut Point,
        tunings: &mut [StepTuning],
        tuning: bool,
        rule: AcceptanceRule,
        rng: &mut ChainRng,
    ) {
        // Now and then a much smaller turn frees a line from a corner that is stiffer than its typical.
        let jitter = |uniform: f64| if uniform < 0.08 { (uniform / 0.08).powi(3) } else { 0.8 + 0.2 * uniform };
        let kicks: Vec<f64> = tunings.iter().map(|own| own.turn * jitter(rng.random())).collect();
        let drifts: Vec<f64> = kicks.iter().map(|kick| 2.0 * kick / (1.0 + kick * kick)).collect();
        let double_kicks: Vec<f64> = kicks.iter().map(|kick| 2.0 * kick).collect();
        let metric = self.metric;
        let drift = |from: &Array2<f64>, momentum: &Array2<f64>| {
            combine(metric.colour(scale_columns(momentum.clone(), &drifts)), from, f64::add)
        };

        let mut momentum = normals(point.unknowns.dim(), rng);
        let before = column_squares(&momentum);
        add_scaled_columns(&mut momentum, &point.gradient, &kicks);
        let mut unknowns = drift(&point.unknowns, &momentum);
        for _ in 1..tunings[0].steps {
            add_scaled_columns(&mut momentum, &self.gradient(&unknowns, None), &double_kicks);
            unknowns = drift(&unknowns, &momentum);
        }
        let end = self.evaluate(unknowns);
        add_scaled_columns(&mut momentum, &end.gradient, &kicks);
        let after = column_squares(&momentum);

        let decide = |(line, own): (usize, &mut StepTuning)| {
            let log_ratio = end.density[line] - point.density[line] + 0.5 * (before[line] - after[line]);
            if tuning {
                own.tune(log_ratio);
            }
            rule(log_ratio, rng.random())
        };
        let accepted: Vec<bool> = tunings.iter_mut().enumerate().map(decide).collect();
        point.adopt(&end, &accepted);
    }

    /// Newton steps towards each line's mode, shortened until they gain.
    pub(crate) fn climb(&mut self, point: &mut Point, steps: usize) {
        let mut lengths = vec![1.0; point.density.len()];
        for _ in 0..steps {
            let end =
                self.evaluate(self.metric.colour(scale_columns(point.gradient.clone(), &lengths)) + &point.unknowns);
            let gained: Vec<bool> = end.density.iter().zip(&point.density).map(|(new, old)| new >= old).collect();
            lengths.iter_mut().zip(&gained).for_each(|(length, &gained)| *length *= if gained { 1.0 } else { 0.2 });
            point.adopt(&end, &gained);
        }
    }
}
