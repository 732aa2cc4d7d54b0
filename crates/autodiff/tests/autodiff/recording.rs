//! When a tape is recorded again, and how a recording fails.

use std::cell::Cell;

use stickbreak_autodiff::{Error, Function, MAX_VALUES, Tape, Var};

fn recordings(body: fn(Var) -> Var, positions: &[f64]) -> usize {
    let count = Cell::new(0);
    let mut function = Function::new(|x| {
        count.set(count.get() + 1);
        body(x.at(0))
    });
    for &position in positions {
        function.value_and_gradient(&[position], &mut [0.0]).unwrap();
    }
    count.get()
}

#[test]
fn a_tape_is_recorded_again_only_when_its_path_may_change() {
    let positions = [1.0, 2.0, -1.0, -2.0, -3.0];
    assert_eq!(recordings(|x| x.exp() * x.tape().var(2.0).value(), &positions), 1);
    assert_eq!(recordings(|x| if x > 0.0 { x } else { -x }, &positions), 2);
    assert_eq!(recordings(|x| x * x.value(), &positions), 5);
}

#[test]
fn an_unused_result_does_not_reach_the_gradient() {
    let mut function = Function::new(|x| {
        let _undefined = ((-x).sqrt(), (-x.at(0)).sqrt());
        x.sum()
    });
    let mut gradient = [0.0; 2];
    assert_eq!(function.value_and_gradient(&[1.0, 2.0], &mut gradient), Ok(3.0));
    assert_eq!(gradient, [1.0, 1.0]);
}

#[test]
fn a_position_may_change_length() {
    let mut function = Function::new(|x| x.sum());
    for position in [&[1.0, 2.0][..], &[4.0], &[1.0, 2.0, 3.0], &[]] {
        assert_eq!(function.value(position), Ok(position.iter().sum()));
    }
}

#[test]
fn misuse_is_an_error() {
    let message = |body: fn(Var) -> Var| Function::new(body).value(&[1.0, 2.0]).unwrap_err().to_string();
    assert_eq!(
        message(|x| (x + [1.0, 2.0, 3.0]).cholesky().at(7)),
        "addition cannot combine a vector of length 2 with a vector of length 3"
    );
    assert_eq!(message(|x| x.gather(&[0, 2])), "index 2 is out of range for a vector of length 2 (indices start at 0)");
    assert_eq!(message(|x| x), "the gradient needs a scalar result, not a vector of length 2");
    assert!(message(|x| x.dot([[1.0, 2.0]])).contains("a 1 x 2 matrix"));
    assert!(message(|x| x.slice(1..5)).contains("index 4"));
    assert!(message(|x| x.tape().var(vec![vec![1.0], vec![]])).starts_with("stack"));
    assert!(message(|x| x.tape().var([[1.0, 2.0], [2.0, 1.0]]).cholesky()).contains("positive definite"));
    assert!(message(|x| x.at(0).broadcast_to((MAX_VALUES, usize::MAX))).contains("more than"));
    assert!(message(|x| if x > 0.0 { x } else { -x }).starts_with("a comparison"));
}

#[test]
fn values_of_two_tapes_do_not_mix() {
    let (tape, other) = (Tape::new(), Tape::new());
    assert!((tape.var(1.0) + other.input(&[1.0; 99])).value().is_nan());
    assert_eq!(tape.failure().unwrap().error, Error::ForeignValue);
}
