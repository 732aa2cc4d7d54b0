//! Results against the standard library, ndarray and algebraic laws.

use ndarray::{Array1, Array2, array};
use stickbreak_autodiff::{Operand, Tape, Var};

#[track_caller]
fn assert_close(found: Var, expected: impl Operand) {
    let expected = found.tape().var(expected);
    assert_eq!(found.tape().failure(), None);
    assert_eq!(found.shape(), expected.shape());
    for (found, expected) in found.to_vec().into_iter().zip(expected.to_vec()) {
        assert!(found == expected || (found - expected).abs() <= 1e-12 * (1.0 + expected.abs()), "{found}, {expected}");
    }
}

fn arbitrary(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| ((row * row + 3 * column * (row + 1)) as f64).sin())
}

#[test]
fn elementwise_functions_match_their_definitions() {
    type Pair = (fn(Var) -> Var, fn(f64) -> f64);
    let pairs: [Pair; 17] = [
        (|x| x * x.heaviside(), |x| x.max(0.0)),
        (|x| x.exp(), f64::exp),
        (|x| x.exp_m1(), f64::exp_m1),
        (|x| x.abs().ln(), |x| x.abs().ln()),
        (|x| x.abs().ln_1p(), |x| x.abs().ln_1p()),
        (|x| (-x.abs()).ln_1m_exp(), |x| (1.0 - (-x.abs()).exp()).ln()),
        (|x| x.abs().sqrt(), |x| x.abs().sqrt()),
        (|x| x.logistic(), |x| 1.0 / (1.0 + (-x).exp())),
        (|x| x.logistic().logit(), |x| x),
        (|x| x.ln_logistic(), |x| -(-x).exp().ln_1p()),
        (|x| x.softplus(), |x| x.exp().ln_1p()),
        (|x| x.tanh(), f64::tanh),
        (|x| x.sin() - 2.0 / x.cos(), |x| x.sin() - 2.0 / x.cos()),
        (|x| x.powi(-7), |x| x.powi(-7)),
        (|x| x.abs().pow(x), |x| x.abs().powf(x)),
        (|x| x.ln_add_exp(0.5), |x| (x.exp() + 0.5f64.exp()).ln()),
        (|x| x.max(0.5) - x.min(-0.5), |x| x.max(0.5) - x.min(-0.5)),
    ];
    let (tape, points) = (Tape::new(), Array1::linspace(-4.0, 3.0, 21));
    for (function, definition) in pairs {
        assert_close(function(tape.var(&points)), points.mapv(definition));
        assert_close(function(tape.var(points[3])), definition(points[3]));
    }
}

#[test]
fn log_space_functions_survive_extremes() {
    let tape = Tape::new();
    let never = f64::NEG_INFINITY;
    assert_close(tape.var([1e3, -1e3]).softplus(), [1e3, 0.0]);
    assert_close(tape.var([never, never, 1e3]).ln_add_exp([never, 1.0, 0.0]), [never, 1.0, 1e3]);
    assert_close(tape.var([[1e3, 1e3], [never, never]]).ln_sum_exp(), [1e3 + 2f64.ln(), never]);
    assert_close(tape.var([1e3, 1e3]).softmax(), [0.5, 0.5]);
}

#[test]
fn rearrangements_count_row_by_row() {
    let tape = Tape::new();
    let matrix = tape.var(array![[1, 4], [2, 5], [3, 6]].t());
    assert_close(matrix, [[1, 2, 3], [4, 5, 6]]);
    assert_close(matrix.transpose().slice(1..), [[2, 5], [3, 6]]);
    assert_close(matrix.column(2), [3, 6]);
    assert_close(matrix.gather(&[1, 1]).diagonal(), [4, 5]);
    assert_close(matrix.row_sums(), [6, 15]);
    assert_close(matrix.column_sums(), [5, 7, 9]);
    assert_close(matrix.at(1).cumulative_sum(), [4, 9, 15]);
    assert_close(matrix.at(0).scatter(&[3, 0, 3], (2, 2)), [[2, 0], [0, 4]]);
    assert_close(matrix * [1, 0, 2] + [[10], [20]], [[11, 10, 16], [24, 20, 32]]);
    assert_close(tape.concatenate([matrix.at(1), matrix.at(0).at(0)]), [4, 5, 6, 1]);
    assert_close(matrix.at(0).slice(..0).sum(), 0);
}

#[test]
fn products_match_ndarray() {
    for (rows, depth, columns) in [(1, 1, 1), (3, 0, 2), (21, 6, 3), (6, 21, 40)] {
        let (tape, left, right) = (Tape::new(), arbitrary(rows, depth), arbitrary(depth, columns));
        let vector = right.column(0).to_vec();
        assert_close(tape.var(&left).dot(&right), left.dot(&right));
        assert_close(tape.var(&left).dot(tape.input(&vector)), left.dot(&right.column(0)));
        assert_close(tape.input(&vector).dot(&right), right.column(0).dot(&right));
    }
}

#[test]
fn factors_and_solves_undo_products() {
    for size in [1, 5, 40] {
        let (tape, root) = (Tape::new(), arbitrary(size, size));
        let covariance = root.dot(&root.t()) + Array2::<f64>::eye(size);
        let factor = tape.var(&covariance).cholesky();
        assert_close(factor.dot(factor.transpose()), &covariance);
        for sides in [tape.var(arbitrary(size, 3)), tape.var(root.row(0))] {
            assert_close(factor.dot(factor.solve_lower(sides)), sides);
            assert_close(factor.transpose().dot(factor.solve_lower_transposed(sides)), sides);
        }
    }
}
