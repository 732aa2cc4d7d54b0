//! Matrices of a known rank and strength.
//!
//! A strength is a singular value in units of noise, as a multiple of the limit of detection, (rows · columns)^¼.

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;
use stickbreak_model::samplers::ChainRng;

pub(super) fn normals(shape: (usize, usize), rng: &mut ChainRng) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || rng.sample(StandardNormal))
}

/// From a weakest that can be found, but not by luck, up to `top` in equal ratios.
pub(super) fn strengths(rank: usize, top: f64, rng: &mut ChainRng) -> Array1<f64> {
    let weakest: f64 = rng.random_range(1.7..2.5);
    Array1::from_shape_fn(rank, |index| weakest * (top / weakest).powf(index as f64 / (rank.max(2) - 1) as f64))
}

/// Random orthonormal rows, which each sum to zero if `centred`.
pub(super) fn directions(rank: usize, length: usize, centred: bool, rng: &mut ChainRng) -> Array2<f64> {
    let mut rows = normals((rank, length), rng);
    if centred {
        rows -= &(rows.sum_axis(Axis(1)).insert_axis(Axis(1)) / length as f64);
    }
    orthonormal(rows)
}

pub(super) fn orthonormal(mut rows: Array2<f64>) -> Array2<f64> {
    for index in 0..rows.nrows() {
        let (earlier, mut rest) = rows.view_mut().split_at(Axis(0), index);
        let mut row = rest.row_mut(0);
        for other in earlier.rows() {
            let along = row.dot(&other);
            row.scaled_add(-along, &other);
        }
        row /= row.dot(&row).sqrt();
    }
    rows
}

pub(super) fn signal(by_row: &Array2<f64>, strengths: &Array1<f64>, by_column: &Array2<f64>) -> Array2<f64> {
    let limit = ((by_row.ncols() * by_column.ncols()) as f64).powf(0.25);
    (&by_row.t() * strengths * limit).dot(by_column)
}

#[cfg(test)]
mod tests {
    use stickbreak_model::samplers::chain_rng;

    use super::*;

    #[test]
    fn a_signal_has_its_strengths_as_singular_values_and_no_row_or_column_effects() {
        let rng = &mut chain_rng(1, 0);
        let (by_row, by_column) = (directions(3, 32, true, rng), directions(3, 8, true, rng));
        let strengths = strengths(3, 12.0, rng);
        assert!((1.7..2.5).contains(&strengths[0]) && (strengths[2] - 12.0).abs() < 1e-12);

        let signal = signal(&by_row, &strengths, &by_column);
        let excess = by_row.dot(&signal).dot(&by_column.t()) - Array2::from_diag(&strengths) * 4.0;
        let margins = [0, 1].map(|axis| signal.sum_axis(Axis(axis)));
        assert!(excess.iter().chain(margins.iter().flatten()).all(|value| value.abs() < 1e-10));
    }
}
