//! Simulated data of any size, the same on every run.

use std::collections::HashSet;

use ndarray::{Array1, Array2, Array3, Axis, ShapeBuilder};
use rand::RngExt;
use rand_distr::StandardNormal;
use rand_distr::weighted::WeightedIndex;
use stickbreak_model::distributions::random;
use stickbreak_model::samplers::{ChainRng, chain_rng};

/// A log mean at which about 85% of counts are zero.
pub const SPARSE: f64 = -2.0;

fn normals<Shape: ShapeBuilder>(shape: Shape, rng: &mut ChainRng) -> ndarray::Array<f64, Shape::Dim> {
    ndarray::Array::from_shape_simple_fn(shape, || rng.sample(StandardNormal))
}

/// A product of standard normal factors.
fn signal((rows, columns): (usize, usize), rank: usize, rng: &mut ChainRng) -> Array2<f64> {
    normals((rows, rank), rng).dot(&normals((rank, columns), rng))
}

/// Log means that vary about `level` with an sd of ½.
fn log_means(shape: (usize, usize), rank: usize, level: f64, rng: &mut ChainRng) -> Array2<f64> {
    signal(shape, rank, rng) * (0.5 / (rank as f64).sqrt()) + level
}

/// A signal of this rank, plus standard normal noise.
pub fn real(shape: (usize, usize), rank: usize) -> Array2<f64> {
    let rng = &mut chain_rng(1, 0);
    signal(shape, rank, rng).mapv_into(|value| value + rng.sample::<f64, _>(StandardNormal))
}

/// The table with NaN in a random share of its cells.
pub fn with_gaps(table: Array2<f64>, share: f64) -> Array2<f64> {
    let rng = &mut chain_rng(1, 1);
    table.mapv_into(|value| if rng.random_bool(share) { f64::NAN } else { value })
}

/// Lines of a row, a column and a rating from 1 to 5, in random order. Ratings have effects and ten dimensions, and
/// rows and columns differ widely in how many they have.
pub fn ratings((rows, columns): (usize, usize), count: usize) -> Array2<f64> {
    const RANK: usize = 10;
    let rng = &mut chain_rng(1, 5);
    let sizes = Array1::geomspace(0.4, 0.12, RANK).expect("the ends are positive");
    let vectors = [normals((rows, RANK), rng) * sizes, normals((columns, RANK), rng)];
    let effects = [rows, columns].map(|lines| normals(lines, rng) * 0.4);
    let popularities = [rows, columns].map(|lines| (normals(lines, rng) * 0.9).exp());
    let choices = popularities.map(|own| WeightedIndex::new(own).expect("the weights are positive"));
    let (mut seen, mut lines) = (HashSet::new(), Vec::new());
    while lines.len() < count {
        let [row, column] = choices.each_ref().map(|choice| rng.sample(choice));
        if seen.insert([row, column]) {
            let mean = 3.5 + effects[0][row] + effects[1][column] + vectors[0].row(row).dot(&vectors[1].row(column));
            let rating = (mean + 0.7 * rng.sample::<f64, _>(StandardNormal)).round().clamp(1.0, 5.0);
            lines.push([row as f64, column as f64, rating]);
        }
    }
    lines.into()
}

/// Poisson counts whose log means are `level` plus a signal of this rank.
pub fn counts(shape: (usize, usize), rank: usize, level: f64) -> Array2<f64> {
    let rng = &mut chain_rng(1, 2);
    log_means(shape, rank, level, rng).mapv_into(|log_mean| random::poisson(log_mean.exp(), rng))
}

/// Images of Poisson counts, which share a log mean of this rank.
pub fn images(count: usize, (height, width): (usize, usize), rank: usize) -> Array3<f64> {
    let rng = &mut chain_rng(1, 3);
    let means = log_means((height, width), rank, 2.0, rng).exp();
    Array3::from_shape_fn((count, height, width), |(_, row, column)| random::poisson(means[[row, column]], rng))
}

/// Four chains of 1000 draws of each quantity, with autocorrelation ½.
pub fn autocorrelated_draws(quantities: usize) -> Array3<f64> {
    let mut values = normals((4, 1000, quantities), &mut chain_rng(1, 4));
    values.accumulate_axis_inplace(Axis(1), |previous, value| *value += 0.5 * previous);
    values
}
