//! Tests of models as a user writes them.

mod calibration;
mod convergence;
mod density;
mod derivatives;
mod errors;
mod fitting;
mod prediction;
mod simulation;

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found}, {expected}");
}
