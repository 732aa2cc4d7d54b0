//! Loops over slices. They inline into their callers, which choose the instruction set with `dispatch!`.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

/// Independent partial sums, which let the compiler vectorise a reduction.
const LANES: usize = 8;

/// Below this length, adding up the lanes costs more than they save.
const SHORT: usize = 24;

/// The sum of `term` over the elements of equally long slices.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "each index runs over all of the slices at once")]
pub(crate) fn sum_over<const N: usize>(slices: [&[f64]; N], term: impl Fn([f64; N]) -> f64) -> f64 {
    let length = slices[0].len();
    let whole = if length < SHORT { 0 } else { length - length % LANES };
    let mut total = 0.0;
    if whole > 0 {
        let mut chunks: [&[[f64; LANES]]; N] = [&[]; N];
        for which in 0..N {
            chunks[which] = &slices[which].as_chunks().0[..length / LANES];
        }
        let mut sums = [0.0; LANES];
        for chunk in 0..length / LANES {
            for (lane, sum) in sums.iter_mut().enumerate() {
                *sum += term(std::array::from_fn(|which| chunks[which][chunk][lane]));
            }
        }
        total = add_lanes(&sums);
    }
    for index in whole..length {
        total += term(std::array::from_fn(|which| slices[which][index]));
    }
    total
}

/// The products of `later - earlier` with two vectors, in one pass over all four.
///
/// This loop and the next name their vectors, because the compiler leaves them scalar otherwise.
#[inline(always)]
pub(crate) fn difference_dots<S: Simd>(
    simd: S,
    later: &[f64],
    earlier: &[f64],
    [first, second]: [&[f64]; 2],
) -> [f64; 2] {
    let (mut totals, mut whole) = ([0.0; 2], 0);
    if later.len() >= SHORT {
        let [mut with_first, mut with_second] = [f64x8::splat(simd, 0.0); 2];
        let ends = blocks(later).iter().zip(blocks(earlier));
        for ((later, earlier), (first, second)) in ends.zip(blocks(first).iter().zip(blocks(second))) {
            let difference = f64x8::from_slice(simd, later) - f64x8::from_slice(simd, earlier);
            with_first += difference * f64x8::from_slice(simd, first);
            with_second += difference * f64x8::from_slice(simd, second);
        }
        totals = [add_lanes(&with_first.into()), add_lanes(&with_second.into())];
        whole = later.len() - later.len() % LANES;
    }
    for index in whole..later.len() {
        let difference = later[index] - earlier[index];
        totals = [totals[0] + difference * first[index], totals[1] + difference * second[index]];
    }
    totals
}

/// Adds a multiple of `source` to `target`, and returns the weighted sum of the squares of the result.
#[inline(always)]
pub(crate) fn add_scaled_and_square<S: Simd>(
    simd: S,
    target: &mut [f64],
    factor: f64,
    source: &[f64],
    weights: &[f64],
) -> f64 {
    let (mut total, mut whole) = (0.0, 0);
    if target.len() >= SHORT {
        let mut sums = f64x8::splat(simd, 0.0);
        for ((target, source), weights) in
            target.as_chunks_mut::<LANES>().0.iter_mut().zip(blocks(source)).zip(blocks(weights))
        {
            let moved = f64x8::from_slice(simd, target) + f64x8::from_slice(simd, source) * factor;
            sums += f64x8::from_slice(simd, weights) * moved * moved;
            moved.store_slice(target);
        }
        (total, whole) = (add_lanes(&sums.into()), target.len() - target.len() % LANES);
    }
    for index in whole..target.len() {
        target[index] += factor * source[index];
        total += weights[index] * target[index] * target[index];
    }
    total
}

#[inline(always)]
fn blocks(values: &[f64]) -> &[[f64; LANES]] {
    values.as_chunks().0
}

/// Kept out of line, or the optimiser narrows the vectors of the loop before it to suit these few additions.
#[inline(never)]
fn add_lanes(sums: &[f64; LANES]) -> f64 {
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

#[inline(always)]
pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    sum_over([left, right], |[left, right]| left * right)
}

/// Replaces each element of `target` by `update` of itself and the elements of `sources` beside it.
#[inline(always)]
pub(crate) fn update_each<const N: usize>(
    target: &mut [f64],
    mut sources: [&[f64]; N],
    update: impl Fn(f64, [f64; N]) -> f64,
) {
    let length = target.len();
    for source in &mut sources {
        *source = &source[..length];
    }
    for index in 0..length {
        target[index] = update(target[index], std::array::from_fn(|which| sources[which][index]));
    }
}

#[inline(always)]
pub(crate) fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    update_each(target, [source], |target, [source]| target + factor * source);
}

pub(crate) fn all_finite(values: &[f64]) -> bool {
    // Only an infinity or a NaN, times zero, is not zero.
    sum_over([values], |[value]| value * 0.0) == 0.0
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn fused_loops_agree_with_separate_ones_at_every_length() {
        for length in 0..50 {
            let [a, b, c, d] =
                [1, 2, 3, 4].map(|seed| (0..length).map(|at| f64::from((at * at + seed) % 7 - 3)).collect::<Vec<_>>());
            let mut difference = a.clone();
            add_scaled(&mut difference, -1.0, &b);
            let dots = dispatch!(Level::new(), simd => difference_dots(simd, &a, &b, [&c, &d]));
            assert_eq!(dots, [dot(&difference, &c), dot(&difference, &d)]);

            let mut moved = a;
            let square = dispatch!(Level::new(), simd => add_scaled_and_square(simd, &mut moved, -1.0, &b, &c));
            assert_eq!(square, sum_over([&difference, &c], |[value, weight]| weight * value * value));
            assert_eq!(moved, difference);
        }
    }
}
