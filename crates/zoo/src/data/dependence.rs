//! Finding exact linear dependences among columns, such as rows that sum to a constant.
//!
//! Left alone, one drives the noise of its columns to zero and is paid for with a string of false dimensions.

use ndarray::{Array2, Axis, s};

use crate::data::scatter::Scatter;
use crate::data::sparse_rows::SparseRows;
use crate::linalg::{Eigen, Rows, eigen};

/// A dependence has a variance within this multiple of what rounding explains,
const ROUNDING_ALLOWANCE: f64 = 9.0;
/// and under this share of the next smallest variance.
const GAP: f64 = 1e-2;
/// Coefficients under this share of the largest are rounding error.
const NEGLIGIBLE: f64 = 2e-3;
/// A smaller variance is none.
const CONSTANT: f64 = 1e-12;
/// The rows beyond the number of columns that it takes to tell a dependence from chance.
const SPARE_ROWS: usize = 5;

/// The variance that writing a column down has added to it, in units of its own, judged from its values.
pub(crate) fn rounding_variance(values: &[f64], sd: f64) -> f64 {
    let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    let is_multiple = |grain: f64| values.iter().all(|value| (value / grain - (value / grain).round()).abs() < 1e-3);
    let decimal =
        (0..10).map(|digits| 0.1_f64.powi(digits)).find(|&grain| largest / grain < 1e11 && is_multiple(grain));
    let single = values.iter().all(|&value| f64::from(value as f32) == value);
    let binary = largest * if single { f64::from(f32::EPSILON) } else { 4.0 * f64::EPSILON };
    // The last term allows for text with six significant digits.
    (decimal.unwrap_or(0.0).max(binary) / sd).powi(2) / 12.0 + 1e-10
}

/// The unit vectors along which the rows do not vary beyond rounding, if they stand well apart from the rest.
fn null_directions(scatter: &Scatter, rounding: &[f64]) -> Array2<f64> {
    let (count, columns) = (scatter.count as f64, rounding.len());
    let Eigen { values, vectors } = eigen(scatter.matrix.view());
    let is_rounding = |index: usize| {
        let explained: f64 =
            vectors.line(index).iter().zip(rounding).map(|(weight, variance)| weight * weight * variance).sum();
        values[index] / count < ROUNDING_ALLOWANCE * explained
    };
    let candidates = (1..columns).rev().take_while(|&index| is_rounding(index));
    let stands_apart = |&index: &usize| values[index].max(CONSTANT * count) < GAP * values[index - 1];
    vectors.slice(s![candidates.filter(stands_apart).last().unwrap_or(columns).., ..]).to_owned()
}

/// The rows that have all of some columns, in those columns.
fn scatter_of(rows: &SparseRows, columns: &[usize]) -> Option<Scatter> {
    let has_all = |present: &[u32]| {
        present.len() == rows.width || columns.iter().all(|&column| present.binary_search(&(column as u32)).is_ok())
    };
    let complete: Vec<usize> = (0..rows.len()).filter(|&row| has_all(rows.columns.get(row))).collect();
    (columns.len() > 1 && complete.len() >= columns.len() + SPARE_ROWS)
        .then(|| Scatter::of(rows.dense(complete.into_iter()).select(Axis(1), columns).view()))
}

/// The dependences among standardised columns, one to a row.
///
/// When there are many, the data are a low-rank signal with next to no noise, which is the model's own business.
/// Among few complete rows, columns that seldom vary make false ones. So each must hold in all the rows that have its
/// own columns, and the search starts again among those columns if it does not.
pub(crate) fn find(rows: &SparseRows, rounding: &[f64]) -> Array2<f64> {
    let (width, pick) = (rows.width, |all: &[usize], places: &[usize]| places.iter().map(|&at| all[at]).collect());
    let mut columns: Vec<usize> = (0..if width < 3 { 0 } else { width }).collect();
    while let Some(scatter) = scatter_of(rows, &columns) {
        let found = null_directions(&scatter, &columns.iter().map(|&column| rounding[column]).collect::<Vec<_>>());
        if found.nrows() > (width / 4).max(1) {
            break;
        }
        let involvement = found.pow2().sum_axis(Axis(0)).sqrt();
        let largest = involvement.fold(0.0, |largest: f64, value| largest.max(*value));
        let places: Vec<usize> = (0..columns.len()).filter(|&at| involvement[at] > NEGLIGIBLE * largest).collect();
        let (found, earlier) = (found.select(Axis(1), &places), scatter.matrix.select(Axis(0), &places));
        columns = pick(&columns, &places);
        let Some(wider) = scatter_of(rows, &columns) else { break };

        let misfit = |matrix: &Array2<f64>, count: usize| (found.dot(matrix) * &found).sum() / count as f64;
        let allowed = ROUNDING_ALLOWANCE * misfit(&earlier.select(Axis(1), &places), scatter.count) + CONSTANT;
        if wider.count > scatter.count && misfit(&wider.matrix, wider.count) > allowed {
            continue;
        }
        let varying: Vec<usize> =
            (0..columns.len()).filter(|&at| wider.matrix[[at, at]] > CONSTANT * wider.count as f64).collect();
        if varying.len() < columns.len() {
            columns = pick(&columns, &varying);
            continue;
        }
        let mut constraints = Array2::zeros((found.nrows(), width));
        columns.iter().zip(found.columns()).for_each(|(&column, own)| constraints.column_mut(column).assign(&own));
        return constraints;
    }
    Array2::zeros((0, width))
}

#[cfg(test)]
mod tests {
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::numeric::normals;

    #[test]
    fn columns_that_are_constant_in_the_complete_rows_make_no_dependence_and_hide_none() {
        for has_total in [false, true] {
            let mut table = normals((400, 20), &mut chain_rng(1, 0));
            for (row, mut values) in table.rows_mut().into_iter().enumerate() {
                if has_total {
                    values[2] = values[0] + values[1];
                }
                for rare in 3..6 {
                    values[rare] = if row % 100 == rare { 10.0 } else { -0.1 };
                }
                if row % 10 != 0 {
                    values[6 + row % 14] = f64::NAN;
                }
            }
            let mut rows = SparseRows::new(20);
            table.rows().into_iter().for_each(|row| rows.push_dense(row.iter().copied()));
            let found = find(&rows, &[1e-10; 20]);
            assert_eq!(found.nrows(), usize::from(has_total));
            for weights in found.rows() {
                let expected = |column: usize| [1.0, 1.0, -1.0].get(column).copied().unwrap_or(0.0);
                assert!((0..20).all(|column| (weights[column] / weights[0] - expected(column)).abs() < 1e-6));
            }
        }
    }
}
