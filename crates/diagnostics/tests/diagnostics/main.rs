//! Tests against ArviZ's values and against laws.

mod calibration;
mod driver;
mod importance;
mod summary;

/// The case name and the numbers on each line of a reference file.
fn lines(text: &str) -> Vec<(&str, Vec<f64>)> {
    let split = text.lines().map(|line| line.split_once(',').unwrap());
    split.map(|(case, numbers)| (case, numbers.split(',').map(|field| field.parse().unwrap()).collect())).collect()
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "found {found}, expected {expected}");
}
