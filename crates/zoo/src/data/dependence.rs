//! Finding exact linear dependences among columns, such as rows that sum to a constant.
//!
//! Left alone, one drives the noise of its columns to zero and is paid for with a string of false dimensions.

use ndarray::{Array2, Axis, s};

use crate::data::scatter::Scatter;
use crate::data::sparse_rows::SparseRows;
use crate::linalg::{Eigen, Rows, eigen, scale_columns};

/// A dependence has a variance within this multiple of what rounding explains,
const ROUNDING_ALLOWANCE: f64 = 9.0;
/// and under this share of the next smallest variance.
const GAP: f64 = 1e-2;
/// Coefficients under this share of the largest are rounding error.
const NEGLIGIBLE: f64 = 2e-3;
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
    let stands_apart = |&index: &usize| values[index].max(1e-12 * count) < GAP * values[index - 1];
    vectors.slice(s![candidates.filter(stands_apart).last().unwrap_or(columns).., ..]).to_owned()
}

/// The dependences among standardised columns, one to a row.
///
/// When there are many, the data are a low-rank signal with next to no noise, which is the model's own business.
pub(crate) fn find(rows: &SparseRows, rounding: &[f64]) -> Array2<f64> {
    let columns = rows.width;
    let complete: Vec<usize> = (0..rows.len()).filter(|&row| rows.columns.get(row).len() == columns).collect();
    if columns < 3 || complete.len() < columns + SPARE_ROWS {
        return Array2::zeros((0, columns));
    }
    let mut found = null_directions(&Scatter::of(rows.dense(complete.into_iter()).view()), rounding);
    if found.nrows() > (columns / 4).max(1) {
        return Array2::zeros((0, columns));
    }
    let involvement = found.mapv(|weight| weight * weight).sum_axis(Axis(0)).mapv(f64::sqrt);
    let largest = involvement.fold(0.0, |largest: f64, value| largest.max(*value));
    let involved: Vec<f64> =
        involvement.iter().map(|&value| f64::from(u8::from(value > NEGLIGIBLE * largest))).collect();
    found = scale_columns(found, &involved);
    // A column can be constant in the complete rows alone.
    let spans_columns = |row: &usize| found.line(*row).iter().filter(|weight| weight.abs() > NEGLIGIBLE).count() > 1;
    found.select(Axis(0), &(0..found.nrows()).filter(spans_columns).collect::<Vec<_>>())
}
