//! The strengths of the dimensions that lines share. What one row or one column carries alone is its own noise.

use ndarray::{Array1, Array2, Axis, s};

use crate::linalg::{
    Rows, add_product, column_squares, orthonormal, principal_axes, product, row_major, scale_columns, scale_rows,
    singular_values, squared_norm,
};
use crate::signal::factors::{Side, Sides, reduce};

/// A dimension is one line's alone if, without that line, it falls under this share of the detection threshold.
const LEAST_SHARED: f64 = 0.5;

/// Takes from the signal `left`ᵀ·`right` each dimension that one column of `right` carries alone, given the signal's
/// principal axes. `None` if there is no such dimension.
///
/// Without column j, one fewer squared singular value is above λ exactly when Σₖ axesₖⱼ² / (sₖ² − λ) exceeds 1.
fn without_lone_lines(right: &Array2<f64>, axes: &Array2<f64>, threshold: f64) -> Option<Array2<f64>> {
    let squares = (0..axes.nrows()).map(|axis| squared_norm(axes.line(axis)));
    let squares: Vec<f64> = squares.take_while(|&square| square > threshold * threshold).collect();
    let axes = axes.slice(s![..squares.len(), ..]);
    let factors: Array1<f64> =
        squares.iter().map(|square| (square - (LEAST_SHARED * threshold).powi(2)).powf(-0.5)).collect();
    let (mut reach, mut lone) = (scale_rows(row_major(axes), factors.iter().copied()), Vec::new());
    while lone.len() < squares.len() {
        let lines = column_squares(&reach).into_iter().enumerate().filter(|(_, hold)| *hold > 1.0);
        let Some((line, _)) = lines.max_by(|first, second| first.1.total_cmp(&second.1)) else { break };
        let direction: Array1<f64> = reach.column(line).to_owned() * &factors;
        // Several lines may seem to hold one dimension, so each is judged with the earlier ones' taken out.
        let taken = (direction.clone() * &factors).insert_axis(Axis(0));
        let along = product(taken.view(), reach.view());
        add_product(&mut reach, -squared_norm(taken.flat()).recip(), taken.t(), along.view());
        lone.push(&direction / direction.dot(&direction).sqrt());
    }
    let lone = ndarray::stack(Axis(0), &lone.iter().map(|one: &Array1<f64>| one.view()).collect::<Vec<_>>()).ok()?;
    let directions = orthonormal(lone.view());
    let inverses: Vec<f64> = squares.iter().map(|square| square.recip()).collect();
    let readers = product(scale_columns(directions.clone(), &inverses).view(), axes);
    let mut rest = right.clone();
    add_product(&mut rest, -1.0, product(right.view(), readers.t()).view(), product(directions.view(), axes).view());
    Some(rest)
}

/// A short matrix with the singular values and right singular vectors of `left`ᵀ·`right`.
pub(crate) fn reduced(left: &Array2<f64>, right: &Array2<f64>) -> Array2<f64> {
    product(reduce(left.view()).view(), right.view())
}

/// The singular values of a signal in units of noise, which is the rows' vectors transposed times the columns', once
/// the dimensions that one line of these `sides` carries alone are taken out.
pub(crate) fn shared_strengths(mut signal: Sides<Array2<f64>>, sides: &[Side], threshold: f64) -> Vec<f64> {
    let (count, mut strengths) = (signal.0.iter().flat_map(Array2::shape).copied().min().unwrap_or(0), None);
    for &side in sides {
        let axes = principal_axes(reduced(&signal[side.other()], &signal[side]).view());
        strengths = Some((0..count).map(|axis| squared_norm(axes.line(axis)).sqrt()).collect());
        if let Some(rest) = without_lone_lines(&signal[side], &axes, threshold) {
            (signal[side], strengths) = (rest, None);
        }
    }
    strengths.unwrap_or_else(|| singular_values(reduced(&signal[Side::Rows], &signal[Side::Columns]).view()))
}

#[cfg(test)]
mod tests {
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::numeric::normals;

    #[test]
    fn what_one_row_or_one_column_carries_is_taken_out_and_the_rest_is_kept() {
        let rng = &mut chain_rng(1, 0);
        let mut signal = Sides([normals((4, 300), rng), normals((4, 40), rng)]);
        let shared = Sides(signal.0.each_ref().map(|vectors| row_major(vectors.slice(s![..2, ..]))));
        for (side, component) in [(Side::Rows, 2), (Side::Columns, 3)] {
            signal.scale_line(side, component);
        }
        let (expected, all) = (shared_strengths(shared, &[], 14.0), shared_strengths(signal.clone(), &[], 14.0));
        let found = shared_strengths(signal, &Side::BOTH, 14.0);
        assert!(all[3] > 14.0 && found[2] < 7.0, "{all:?} became {found:?}");
        assert!(expected.iter().zip(&found).all(|(expected, found)| (found / expected - 1.0).abs() < 0.1));
    }

    impl Sides<Array2<f64>> {
        /// Leaves a component large on one line, and next to nothing on the others.
        fn scale_line(&mut self, side: Side, component: usize) {
            let vector = self[side].line_mut(component);
            vector.iter_mut().for_each(|value| *value *= 0.01);
            vector[5] = 5.0;
        }
    }
}
