//! The laws of each constraint: membership, the round trip, and the Jacobian against a numerical determinant.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stickbreak_autodiff::check::assert_gradient;
use stickbreak_autodiff::{Shape, Tape};
use stickbreak_distributions::{Bounds, Constraint, Distribution, StickBreaking};

use crate::assert_close;

struct Case {
    constraint: fn(&Tape) -> Constraint,
    shape: Shape,
    is_member: fn(&[f64]) -> bool,
    /// The elements that fix the others.
    determining: &'static [usize],
}

fn bounds(tape: &Tape, lower: Option<f64>, upper: Option<f64>) -> Bounds<'_> {
    Bounds { lower: lower.map(|lower| tape.var(lower)), upper: upper.map(|upper| tape.var(upper)) }
}

fn is_simplex(row: &[f64]) -> bool {
    row.iter().all(|&share| share > 0.0) && (row.iter().sum::<f64>() - 1.0).abs() < 1e-12
}

fn cases() -> Vec<Case> {
    let three = |constraint, is_member| Case { constraint, shape: 3.into(), is_member, determining: &[0, 1, 2] };
    vec![
        three(|tape| Constraint::Bounded(bounds(tape, Some(-1.0), None)), |x| x.iter().all(|&x| x > -1.0)),
        three(|tape| Constraint::Bounded(bounds(tape, None, Some(2.0))), |x| x.iter().all(|&x| x < 2.0)),
        three(
            |tape| Constraint::Bounded(bounds(tape, Some(1.0), Some(4.0))),
            |x| x.iter().all(|&x| x > 1.0 && x < 4.0),
        ),
        three(|_| Constraint::Ordered(Bounds::NONE), |x| x.is_sorted()),
        three(|tape| Constraint::Ordered(bounds(tape, Some(1.0), None)), |x| x.is_sorted() && x[0] > 1.0),
        three(|tape| Constraint::Ordered(bounds(tape, None, Some(1.0))), |x| x.is_sorted() && x[2] < 1.0),
        three(
            |tape| Constraint::Ordered(bounds(tape, Some(0.0), Some(1.0))),
            |x| x.is_sorted() && x[0] > 0.0 && x[2] < 1.0,
        ),
        Case { constraint: |_| Constraint::Simplex, shape: 4.into(), is_member: is_simplex, determining: &[0, 1, 2] },
        Case { constraint: |_| Constraint::Simplex, shape: 1.into(), is_member: is_simplex, determining: &[] },
        Case {
            constraint: |_| Constraint::Simplex,
            shape: (2, 3).into(),
            is_member: |x| x.chunks(3).all(is_simplex),
            determining: &[0, 1, 3, 4],
        },
        Case {
            constraint: |_| Constraint::LogSimplex,
            shape: 4.into(),
            is_member: |x| is_simplex(&x.iter().map(|x| x.exp()).collect::<Vec<_>>()),
            determining: &[0, 1, 2],
        },
        Case {
            constraint: |_| Constraint::CorrelationCholesky,
            shape: (4, 4).into(),
            is_member: |x| {
                x.chunks(4).enumerate().all(|(index, row)| {
                    let squares: Vec<f64> = row[..=index].iter().map(|x| x * x + f64::MIN_POSITIVE).collect();
                    row[index] > 0.0 && row[index + 1..].iter().all(|&x| x == 0.0) && is_simplex(&squares)
                })
            },
            determining: &[4, 8, 9, 12, 13, 14],
        },
    ]
}

impl Case {
    fn constrain(&self, free: &[f64]) -> (Vec<f64>, f64) {
        let tape = Tape::new();
        let (value, log_jacobian) = (self.constraint)(&tape).constrain(tape.var(free), self.shape);
        assert_eq!(tape.failure(), None);
        (value.to_vec(), log_jacobian.value())
    }

    fn numerical_log_jacobian(&self, free: &[f64]) -> f64 {
        const STEP: f64 = 1e-5;
        let slopes = |coordinate: usize| {
            let [left, right] = [-STEP, STEP].map(|step| {
                let mut moved = free.to_vec();
                moved[coordinate] += step;
                self.constrain(&moved).0
            });
            self.determining.iter().map(|&element| (right[element] - left[element]) / (2.0 * STEP)).collect()
        };
        log_determinant((0..free.len()).map(slopes).collect())
    }
}

/// By elimination with pivoting.
fn log_determinant(mut rows: Vec<Vec<f64>>) -> f64 {
    (0..rows.len())
        .map(|column| {
            rows.sort_by(|a, b| a[column].abs().total_cmp(&b[column].abs()));
            let pivot = rows.pop().unwrap();
            for row in &mut rows {
                let ratio = row[column] / pivot[column];
                row.iter_mut().zip(&pivot).for_each(|(entry, pivot)| *entry -= ratio * pivot);
            }
            pivot[column].abs().ln()
        })
        .sum()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 50,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn every_constraint_keeps_its_laws(free in vec(-1.5..1.5, 6)) {
        for case in cases() {
            let free = &free[..case.determining.len()];
            let (value, log_jacobian) = case.constrain(free);
            prop_assert!((case.is_member)(&value), "{value:?}");
            assert_close(log_jacobian, case.numerical_log_jacobian(free), 1e-5);

            let tape = Tape::new();
            let restored = (case.constraint)(&tape).unconstrain(tape.var(value).reshape(case.shape)).to_vec();
            prop_assert_eq!(restored.len(), free.len());
            restored.iter().zip(free).for_each(|(&restored, &free)| assert_close(restored, free, 1e-9));
        }
    }
}

#[test]
fn every_constraint_has_the_right_gradient() {
    for case in cases() {
        assert_gradient(case.determining.len(), |x| {
            let (value, log_jacobian) = (case.constraint)(x.tape()).constrain(x, case.shape);
            x.tape().concatenate([value, log_jacobian])
        });
    }
}

#[test]
fn bounds_may_be_parameters() {
    assert_gradient(4, |x| {
        let bounds = Bounds { lower: Some(x.at(0)), upper: Some(x.at(0) + x.at(1).exp()) };
        let (value, log_jacobian) = Constraint::Bounded(bounds).constrain(x.slice(2..), 2.into());
        value + log_jacobian
    });
}

#[test]
fn a_stick_with_a_tiny_concentration_stays_finite() {
    let (tape, stick) = (Tape::new(), StickBreaking::new(1e-8, 30));
    let log_weights = stick.simulate(&mut crate::rng()).unwrap();
    assert!(log_weights[29] < -1e8 && log_weights.iter().all(|log| log.is_finite()));
    let logits = Constraint::LogSimplex.unconstrain(tape.var(&log_weights));
    let (restored, log_density) = stick.constrain(&Constraint::LogSimplex, logits, 30.into());
    assert_close(restored.at(29).value(), log_weights[29], 1e-12);
    assert_close(log_density.value(), 29.0 * 1e-8f64.ln() + 1e-8 * log_weights[29], 1e-12);
}
