//! The size and the number of the steps of each line's trajectories, as warm-up tunes them.

use ndarray::Array2;
use stickbreak_samplers::ChainRng;

use crate::gibbs::counts::lines::{Point, Regression};
use crate::linalg::{add_scaled_columns, column_products, column_squares, eigen, scale_columns};
use crate::numeric::{acceptance_chance, normals};

/// The numbers of steps that a trajectory may take. They are few, so that many lines take each.
const STEPS: [usize; 7] = [2, 3, 4, 6, 8, 12, 16];
/// A step's turn is kept as the tangent of half its angle. At this widest, two steps turn by 130°.
const WIDEST_TURN: f64 = 0.635;
const TARGET_ACCEPTANCE: f64 = 0.75;
/// The angle through which a trajectory should carry a line's loosest direction.
const LEAST_ANGLE: f64 = 0.7;
const LANCZOS_STEPS: usize = 12;

/// How one line's trajectories go.
#[derive(Clone, Copy)]
pub(crate) struct StepTuning {
    pub(crate) turn: f64,
    pub(crate) steps: usize,
}

impl Default for StepTuning {
    fn default() -> Self {
        Self { turn: WIDEST_TURN, steps: STEPS[0] }
    }
}

impl StepTuning {
    /// Narrows or widens the turn, by how a trajectory fared.
    pub(crate) fn tune(&mut self, log_ratio: f64) {
        self.turn = (self.turn * (1.0 + 0.2 * (acceptance_chance(log_ratio) - TARGET_ACCEPTANCE))).min(WIDEST_TURN);
    }
}

impl Regression<'_> {
    /// Each line's least curvature in the metric's coordinates, by Lanczos's method on differences of gradients.
    fn least_curvatures(&mut self, point: &Point, rng: &mut ChainRng) -> Vec<f64> {
        let normalised = |vectors: Array2<f64>| {
            let lengths: Vec<f64> = column_squares(&vectors).into_iter().map(f64::sqrt).collect();
            (
                scale_columns(vectors, &lengths.iter().map(|length| length.max(1e-9).recip()).collect::<Vec<_>>()),
                lengths,
            )
        };
        let (shape, size) = (point.unknowns.dim(), LANCZOS_STEPS.min(point.unknowns.nrows()));
        let (mut last, (mut current, mut lengths)) = (Array2::zeros(shape), normalised(normals(shape, rng)));
        let mut bands = Vec::new();
        for _ in 0..size {
            let mut next =
                self.gradient(&(self.metric.colour(current.clone()) + &point.unknowns), None) - &point.gradient;
            let curvatures: Vec<f64> = column_products(&next, &current).into_iter().map(|slope| -slope).collect();
            add_scaled_columns(&mut next, &current, &curvatures);
            add_scaled_columns(&mut next, &last, &lengths);
            bands.push([curvatures, lengths]);
            (last, (current, lengths)) = (current, normalised(-next));
        }
        let least = |line: usize| {
            let entry = |(i, j): (usize, usize)| bands[i.max(j)].get(i.abs_diff(j)).map_or(0.0, |band| band[line]);
            eigen(Array2::from_shape_fn((size, size), entry).view()).values[size - 1]
        };
        (0..shape.1).map(least).collect()
    }

    /// Gives more steps to the lines that are looser in some direction than the metric takes them to be, as a gene's
    /// is when one kind of cell lacks it.
    pub(crate) fn choose_steps(&mut self, point: &Point, tunings: &mut [StepTuning], rng: &mut ChainRng) {
        for (own, curvature) in tunings.iter_mut().zip(self.least_curvatures(point, rng)) {
            let wanted = LEAST_ANGLE / (2.0 * own.turn * curvature.sqrt());
            own.steps = STEPS[STEPS[..STEPS.len() - 1].partition_point(|&steps| (steps as f64) < wanted)];
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Axis, s};
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::data::layer::Layer;
    use crate::data::sparse_counts::StoredCounts;
    use crate::family::counts::{CountFamily, CountNoises};
    use crate::gibbs::counts::pass::{CountLines, LineModel};
    use crate::linalg::{Metric, gram};
    use crate::signal::factors::Side;

    #[test]
    fn a_line_that_lacks_the_cells_of_one_direction_is_found_loose_and_takes_more_steps() {
        let rng = &mut chain_rng(1, 0);
        let mut design = normals((6, 400), rng) * 0.5;
        design.slice_mut(s![0, 100..]).fill(0.0);
        // With its unknowns at zero, each observed cell has mean 1 and information 1.
        let counts =
            Array2::from_shape_fn((5, 400), |(line, cell)| if line == 3 && cell < 100 { f64::NAN } else { 1.0 });
        let counts = StoredCounts::Dense([Layer::of_table(counts.view(), None)].into());
        let (lines, information) = (CountLines::new(&counts, Side::Rows, CountFamily::Poisson), gram(design.view()));
        let (offsets, known, noises) =
            (&Array2::zeros((1, 400)), &Array2::ones((1, 5)), &CountNoises::new(vec![0.0], None));
        let passes = lines.under(LineModel { design: &design, offsets, known, noises, strays: None });
        let mut pass = passes.pass();
        let metric = Metric::shared(information.clone());
        pass.focus(&[0, 3]);
        let mut regression = Regression { pass: &mut *pass, metric: &metric };
        let (point, mut tunings) = (regression.evaluate(Array2::zeros((6, 2))), [StepTuning::default(); 2]);

        let observed = gram(design.view().split_at(Axis(1), 100).1) + Array2::<f64>::eye(6);
        let exact = eigen(metric.whiten(metric.whiten(observed).t().to_owned()).view()).values[5];
        let found = regression.least_curvatures(&point, rng);
        assert!((found[0] - 1.0).abs() < 0.1 && (found[1] / exact - 1.0).abs() < 0.2, "{found:?} and {exact}");
        regression.choose_steps(&point, &mut tunings, rng);
        assert!(tunings[0].steps == STEPS[0] && tunings[1].steps > STEPS[0]);
    }
}
