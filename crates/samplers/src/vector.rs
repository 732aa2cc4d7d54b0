//! Loops over slices. They inline into their callers, which choose the instruction set with `dispatch!`.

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

/// The upper middle value; there must be at least one.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}
