//! The finite-difference checker. With it, the test of an operation's derivative is one line.

use std::cell::RefCell;

use proptest::collection::vec;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

use crate::{Function, Var};

/// Checks the derivative of `body`, whose result may have any shape, at seeded random points in (−2, 2)^`dimension`.
///
/// One tape serves all the points, and must agree at each with a fresh recording.
///
/// # Panics
///
/// If a derivative is wrong, with a simplified failing point in the message.
#[track_caller]
pub fn assert_gradient(dimension: usize, body: impl Fn(Var) -> Var) {
    let function = || {
        Function::new(|position| {
            // Unequal weights, so that errors in different elements cannot cancel.
            let result = body(position);
            let weights = result.tape().constant_with(result.shape(), |weights| {
                (1..).zip(weights).for_each(|(index, weight)| *weight = f64::from(index).sin());
            });
            (result * weights).sum()
        })
    };
    let reused = RefCell::new(function());
    assert_own_gradient(dimension, |position, gradient| {
        let fresh = function().value(position).unwrap_or_else(|error| panic!("{error}"));
        let value = reused.borrow_mut().value_and_gradient(position, gradient);
        assert_eq!(value, Ok(fresh), "a replay differs from a fresh recording");
        fresh
    });
}

/// Checks any function that returns its value and writes its gradient, as [`assert_gradient`] does.
///
/// # Panics
///
/// If a derivative is wrong, with a simplified failing point in the message.
#[track_caller]
pub fn assert_own_gradient(dimension: usize, function: impl FnMut(&[f64], &mut [f64]) -> f64) {
    let function = RefCell::new(function);
    let config = Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&vec(-2.0..2.0, dimension), |point| {
        compare(&mut *function.borrow_mut(), point).map_err(TestCaseError::fail)
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}

fn compare(function: &mut dyn FnMut(&[f64], &mut [f64]) -> f64, mut point: Vec<f64>) -> Result<(), String> {
    const STEP: f64 = 1e-5;
    const TOLERANCE: f64 = 1e-6;

    let (mut gradient, mut unused) = (vec![f64::NAN; point.len()], vec![0.0; point.len()]);
    let value = function(&point, &mut gradient);
    let rounding = 10.0 * f64::EPSILON * value.abs() / STEP;
    for (index, analytic) in gradient.into_iter().enumerate() {
        let centre = point[index];
        let [far_left, left, right, far_right, _] = [-2.0, -1.0, 1.0, 2.0, 0.0].map(|steps| {
            point[index] = centre + steps * STEP;
            function(&point, &mut unused)
        });
        let numeric = (8.0 * (right - left) - (far_right - far_left)) / (12.0 * STEP);
        let error = (analytic - numeric).abs();
        if !error.is_finite() || error > TOLERANCE * (1.0 + numeric.abs()) + rounding {
            return Err(format!("partial derivative {index} is {analytic}, but finite differences give {numeric}"));
        }
    }
    Ok(())
}
