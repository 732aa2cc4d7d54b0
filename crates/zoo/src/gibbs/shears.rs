//! Shears and rotations of pairs of components.
//!
//! With plenty of data the posterior is a thin curved sheet on which the signal is constant. Updating one side given
//! the other only crosses it; these moves travel along it.

use ndarray::Array2;
use stickbreak_autodiff::kernels::{inline, vectorized};
use stickbreak_samplers::ChainRng;

use crate::linalg::Rows;
use crate::numeric::{metropolis, normal};
use crate::signal::factors::{Factors, Side, Sides};

const RELAXATION: f64 = 0.8;
/// Beyond this difference in log weight, shears do all that a rotation could.
const WIDEST_ROTATION: f64 = 7.0;

type Matrix = [[f64; 2]; 2];

/// Two vectors of one side: their inner products, and the linear map that is yet to be applied to them.
struct Pair {
    gram: Matrix,
    map: Matrix,
}

#[inline(always)]
fn multiply([[a, b], [c, d]]: Matrix, [[e, f], [g, h]]: Matrix) -> Matrix {
    [[a * e + b * g, a * f + b * h], [c * e + d * g, c * f + d * h]]
}

impl Pair {
    #[inline(always)]
    fn new(vectors: &Array2<f64>, squares: &[f64], [first, second]: [usize; 2]) -> Self {
        let (one, other) = (vectors.line(first), vectors.line(second));
        // Among more vectors than they have entries, the rounding errors of running squares would grow without end.
        let [of_first, of_second] = match vectors.ncols() < vectors.nrows() {
            true => [inline::dot(one, one), inline::dot(other, other)],
            false => [squares[first], squares[second]],
        };
        let cross = inline::dot(one, other);
        Self { gram: [[of_first, cross], [cross, of_second]], map: [[1.0, 0.0], [0.0, 1.0]] }
    }

    #[inline(always)]
    fn gram_after(&self, map: Matrix) -> Matrix {
        multiply(multiply(map, self.gram), [[map[0][0], map[1][0]], [map[0][1], map[1][1]]])
    }

    #[inline(always)]
    fn transform(&mut self, map: Matrix) {
        *self = Self { gram: self.gram_after(map), map: multiply(map, self.map) };
    }

    #[inline(always)]
    fn add_multiple(&mut self, target: usize, multiple: f64) {
        let (source, gram) = (1 - target, &mut self.gram);
        let cross = gram[0][1] + multiple * gram[source][source];
        gram[target][target] += multiple * (gram[0][1] + cross);
        (gram[0][1], gram[1][0]) = (cross, cross);
        let [first, second] = self.map[source];
        self.map[target][0] += multiple * first;
        self.map[target][1] += multiple * second;
    }

    #[inline(always)]
    fn apply(&self, first: &mut [f64], second: &mut [f64]) {
        let [[a, b], [c, d]] = self.map;
        for (first, second) in first.iter_mut().zip(second) {
            (*first, *second) = (a.mul_add(*first, b * *second), c.mul_add(*first, d * *second));
        }
    }
}

/// Adds a multiple of the source's row vector to the target's, and takes the matching multiple of the target's
/// column vector from the source's. The multiple is exactly Gaussian, and is over-relaxed (Adler 1981).
#[inline(always)]
fn shear(pairs: &mut Sides<Pair>, target: usize, weights: [f64; 2], rng: &mut ChainRng) {
    let source = 1 - target;
    let (rows, columns) = (pairs[Side::Rows].gram, pairs[Side::Columns].gram);
    let (along, against) = (weights[source], weights[target]);
    let precision = along * along * rows[source][source] + against * against * columns[target][target];
    let mean = (against * columns[0][1] - along * rows[0][1]) / precision;
    let step = (1.0 + RELAXATION) * mean + normal(rng) * ((1.0 - RELAXATION * RELAXATION) / precision).sqrt();
    if step.is_finite() {
        pairs[Side::Rows].add_multiple(target, step * along);
        pairs[Side::Columns].add_multiple(source, -step * against);
    }
}

/// Rotates the long side, whose prior does not notice, and the weighted short side with it.
#[inline(always)]
fn rotate(pairs: &mut Sides<Pair>, long: Side, short_lines: usize, weights: [f64; 2], rng: &mut ChainRng) {
    let ratio = weights[0] / weights[1];
    let spread = 2.0 / ((short_lines as f64).sqrt() * (ratio - 1.0 / ratio).abs() + 1.0);
    // The tangent of half the angle, which gives the sine and cosine without trigonometry.
    let tangent = 0.5 * spread * normal(rng);
    let (sine, cosine) = (2.0 * tangent / (1.0 + tangent * tangent), 2.0 / (1.0 + tangent * tangent) - 1.0);
    let weighted = [[cosine, sine / ratio], [-sine * ratio, cosine]];
    let short = &mut pairs[long.other()];
    let trace = |gram: Matrix| gram[0][0] + gram[1][1];
    if metropolis(0.5 * (trace(short.gram) - trace(short.gram_after(weighted))), rng) {
        short.transform(weighted);
        pairs[long].transform([[cosine, sine], [-sine, cosine]]);
    }
}

#[inline(always)]
fn move_pair(factors: &mut Factors, squares: &mut Sides<Vec<f64>>, components: [usize; 2], rng: &mut ChainRng) {
    let [first, second] = components;
    let mut pairs = Sides([
        Pair::new(&factors.vectors[Side::Rows], &squares[Side::Rows], components),
        Pair::new(&factors.vectors[Side::Columns], &squares[Side::Columns], components),
    ]);
    let gap = factors.log_weights[first] - factors.log_weights[second];
    let smaller = (-gap.abs()).exp();
    let weights = if gap > 0.0 { [1.0, smaller] } else { [smaller, 1.0] };
    for target in 0..2 {
        if factors.latent(Side::Rows).contains(&components[target])
            && factors.latent(Side::Columns).contains(&components[1 - target])
        {
            shear(&mut pairs, target, weights, rng);
        }
    }
    let long = factors.long_side();
    let (long_lines, short_lines) = (factors.lines[long], factors.lines[long.other()]);
    let both_free = factors.free.contains(&first) && factors.free.contains(&second);
    if both_free && gap.abs() < WIDEST_ROTATION && long_lines >= 2 * short_lines {
        rotate(&mut pairs, long, short_lines, weights, rng);
    }
    for side in Side::BOTH {
        let lines = factors.vectors[side].ncols();
        let (earlier, later) = factors.vectors[side].flat_mut().split_at_mut(second * lines);
        pairs[side].apply(&mut earlier[first * lines..][..lines], &mut later[..lines]);
        (squares[side][first], squares[side][second]) = (pairs[side].gram[0][0], pairs[side].gram[1][1]);
    }
}

pub(crate) fn update(factors: &mut Factors, rng: &mut ChainRng) {
    /// Components that meet all earlier ones together, so that those pass through the cache once for them all.
    const BAND: usize = 16;
    let count = factors.len();
    let mut squares = Sides(Side::BOTH.map(|side| (0..count).map(|one| factors.squared_norm(side, one)).collect()));
    vectorized(
        #[inline(always)]
        || {
            for band in (0..count).step_by(BAND) {
                for first in 0..count.min(band + BAND) {
                    for second in band.max(first + 1)..count.min(band + BAND) {
                        move_pair(factors, &mut squares, [first, second], rng);
                    }
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::linalg::product;
    use crate::numeric::normals;

    #[test]
    fn the_signal_and_the_prior_are_kept_even_with_far_more_components_than_lines() {
        for (count, lines) in [(40, [200, 50]), (100, [10, 5])] {
            let (rng, lines) = (&mut chain_rng(1, count), Sides(lines));
            let vectors = Sides(lines.0.map(|lines| normals((count, lines), rng)));
            let log_weights = (0..count).map(|component| -0.02 * component as f64).collect();
            let mut factors = Factors { vectors, lines, log_weights, free: 0..count, concentration: 1.0 };
            let signal =
                |factors: &Factors| product(factors.vectors[Side::Rows].t(), factors.design(Side::Rows).view());
            let (before, entries) = (signal(&factors), (count * (lines.0[0] + lines.0[1])) as f64);
            for _ in 0..10 {
                update(&mut factors, rng);
                assert!((factors.total_square() - entries).abs() < 5.0 * (2.0 * entries).sqrt());
            }
            assert!((signal(&factors) - before).iter().all(|change| change.abs() < 1e-9));
        }
    }
}
