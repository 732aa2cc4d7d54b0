//! Every operation against finite differences.

use stickbreak_autodiff::check::assert_gradient;
use stickbreak_autodiff::{Backward, Operation, Var};

/// Long enough for the vectorised part of each loop, and for a remainder.
const LONG: usize = 37;

#[track_caller]
fn check_unary(function: fn(Var) -> Var) {
    assert_gradient(1, |x| function(x.at(0)));
    assert_gradient(1, function);
    assert_gradient(LONG, function);
}

#[track_caller]
fn check_binary(function: for<'t> fn(Var<'t>, Var<'t>) -> Var<'t>) {
    fn check_both_orders(
        dimension: usize,
        function: for<'t> fn(Var<'t>, Var<'t>) -> Var<'t>,
        split: fn(Var) -> (Var, Var),
    ) {
        assert_gradient(dimension, |x| function(split(x).0, split(x).1));
        assert_gradient(dimension, |x| function(split(x).1, split(x).0));
    }
    check_both_orders(2, function, |x| (x.at(0), x.at(1)));
    check_both_orders(1, function, |x| (x.at(0), x.at(0)));
    check_both_orders(1, function, |x| (x.at(0), x.tape().var([0.3, -0.7])));
    check_both_orders(LONG, function, |x| (x, x));
    check_both_orders(LONG, function, |x| (x, x.tape().var(0.3)));
    check_both_orders(LONG, function, |x| (x.at(0), x.slice(1..)));
    check_both_orders(LONG, function, |x| (x.slice(1..), x.slice(..LONG - 1)));
    check_both_orders(9, function, |x| (matrix(x, 2, 3), x.slice(6..)));
    check_both_orders(8, function, |x| (matrix(x, 2, 3), x.slice(6..).reshape((2, 1))));
    check_both_orders(6, function, |x| (matrix(x, 2, 3), x.tape().var([0.3, -0.7]).reshape((2, 1))));
    check_both_orders(2, function, |x| (matrix(x.tape().var([0.3, -0.7, 1.1, 0.9]), 2, 2), x.reshape((2, 1))));
}

fn matrix(x: Var, rows: usize, columns: usize) -> Var {
    x.slice(..rows * columns).reshape((rows, columns))
}

/// A well-conditioned positive definite matrix.
fn covariance(x: Var, size: usize) -> Var {
    let root = matrix(x, size, size);
    root.dot(root.transpose()) + x.tape().var(size as f64).broadcast_to(size).diagonal_matrix()
}

#[test]
fn functions_of_one_argument() {
    check_unary(|x| -x);
    check_unary(|x| x.exp());
    check_unary(|x| x.exp_m1());
    check_unary(|x| (x + 2.5).ln());
    check_unary(|x| (x + 1.5).ln_1p());
    check_unary(|x| (x - 2.1).ln_1m_exp());
    check_unary(|x| (x + 2.5).sqrt());
    check_unary(|x| (x + 2.5).recip());
    check_unary(|x| x.square());
    check_unary(|x| x.powi(5) + x.powi(0) + (x + 3.0).powi(-2));
    check_unary(|x| x.abs());
    check_unary(|x| x * x.heaviside());
    check_unary(|x| x.logistic());
    check_unary(|x| x.ln_logistic());
    check_unary(|x| (0.5 + 0.2 * x).logit());
    check_unary(|x| x.softplus());
    check_unary(|x| x.tanh());
    check_unary(|x| x.sin());
    check_unary(|x| x.cos());
    check_unary(|x| (5.0 * x + 10.1).ln_gamma());
    check_unary(|x| (25.0 * x).normal_ln_cdf());
    check_unary(|x| (5.0 * x).normal_ln_interval(5.0 * x + x.exp()));
    check_unary(|x| x.map(|x| (x.atan(), 1.0 / (1.0 + x * x))));
}

#[test]
fn functions_of_two_arguments() {
    check_binary(|a, b| a + b);
    check_binary(|a, b| a - b);
    check_binary(|a, b| a * b);
    check_binary(|a, b| a / (b + 2.5));
    check_binary(|a, b| (a + 2.5).pow(b));
    check_binary(|a, b| a.ln_add_exp(b));
    check_binary(|a, b| a.max(b));
    check_binary(|a, b| a.min(b));
}

#[test]
fn sums() {
    assert_gradient(LONG, |x| x.sum() * x.mean());
    assert_gradient(12, |x| matrix(x, 3, 4).row_sums());
    assert_gradient(12, |x| matrix(x, 3, 4).column_sums());
    assert_gradient(LONG, |x| x.ln_sum_exp());
    assert_gradient(12, |x| matrix(x, 3, 4).ln_sum_exp());
    assert_gradient(5, |x| x.ln_softmax());
    assert_gradient(12, |x| matrix(x, 3, 4).softmax());
    assert_gradient(5, |x| x.cumulative_sum());
}

#[test]
fn selections_and_joins() {
    assert_gradient(3, |x| x.gather(&[2, 0, 2, 2, 1, 1, 0, 2, 2, 1, 0]));
    assert_gradient(6, |x| matrix(x, 3, 2).gather(&[2, 0, 2]));
    assert_gradient(6, |x| matrix(x, 3, 2).column(1));
    assert_gradient(6, |x| matrix(x, 3, 2).diagonal());
    assert_gradient(6, |x| matrix(x, 3, 2).transpose());
    assert_gradient(3, |x| x.diagonal_matrix());
    assert_gradient(3, |x| x.scatter(&[4, 1, 4], (2, 3)));
    assert_gradient(1, |x| x.at(0).broadcast_to((2, 3)));
    assert_gradient(3, |x| x.tape().stack(x.iter().rev()));
    assert_gradient(3, |x| x.tape().stack([x, x.exp()]));
    assert_gradient(3, |x| x.tape().concatenate([x.at(1), x.tape().var(2.0), x]));
}

#[test]
fn products() {
    assert_gradient(LONG, |x| x.dot(x.exp()));
    for (rows, columns) in [(2, 3), (9, 11), (1, 1)] {
        assert_gradient(rows * columns, |x| matrix(x, rows, columns).dot(x.slice(..columns)));
        assert_gradient(rows * columns, |x| x.slice(..rows).dot(matrix(x, rows, columns)));
        assert_gradient(rows * columns, |x| matrix(x, rows, columns).dot(matrix(x.sin(), columns, rows)));
    }
    let tall: Vec<Vec<f64>> = (0..19).map(|row| (0..5).map(|column| f64::from(row * column).cos()).collect()).collect();
    assert_gradient(5, |x| x.tape().var(&tall).dot(x));
    assert_gradient(19, |x| x.dot(&tall));
}

#[test]
fn factors_and_solves() {
    for size in [1, 4, 18] {
        let rest = size * size;
        assert_gradient(rest, |x| covariance(x, size).cholesky());
    }
    for columns in [1, 3] {
        fn factor(x: Var) -> Var {
            matrix(x, 4, 4) + x.tape().var([5.0; 4]).diagonal_matrix()
        }
        assert_gradient(28, |x| factor(x).solve_lower(matrix(x.slice(16..), 4, columns)));
        assert_gradient(28, |x| factor(x).solve_lower_transposed(matrix(x.slice(16..), 4, columns)));
    }
}

#[test]
fn scalar_recursions() {
    assert_gradient(3, |x| (0..20).fold(x.at(0), |state, _| x.at(1) + 0.4 * x.at(2) * state.tanh()));
    // A product that is read twice cannot be merged into the sum beside it.
    assert_gradient(2, |x| {
        let product = x.at(0) * x.at(1);
        (product + x.at(0)) * product
    });
}

#[test]
fn branches() {
    assert_gradient(2, |x| if x.at(0) > x.at(1) { x.exp().sum() } else { x.at(0) * x.at(1) });
    assert_gradient(2, |x| if x.sum().value() > 0.0 { x.exp() } else { x.sin() });
}

/// `x / Σx`, with the total kept in scratch memory.
struct Normalize;

impl Operation<1> for Normalize {
    fn scratch_len(&self) -> usize {
        1
    }

    fn forward(&mut self, [x]: [&[f64]; 1], output: &mut [f64], total: &mut [f64]) {
        total[0] = x.iter().sum();
        output.iter_mut().zip(x).for_each(|(y, x)| *y = x / total[0]);
    }

    fn backward(&mut self, mut pass: Backward<'_, 1>) {
        let mean = stickbreak_autodiff::kernels::dot(pass.output, pass.output_adjoint);
        for (adjoint, weight) in pass.adjoints.of(0).unwrap().iter_mut().zip(pass.output_adjoint) {
            *adjoint += (weight - mean) / pass.scratch[0];
        }
    }
}

fn own_norm(x: Var, error: f64) -> Var {
    x.tape().scalar_function([x.slice(1..), x.at(0)], move |[x, scale], [by_x, by_scale]| {
        by_x.iter_mut().zip(x).for_each(|(partial, x)| *partial += 2.0 * scale[0] * x + error);
        by_scale[0] = x.iter().map(|x| x * x).sum();
        scale[0] * by_scale[0]
    })
}

#[test]
fn user_defined_nodes() {
    assert_gradient(4, |x| x.tape().apply(Normalize, [x.exp()], 4));
    assert_gradient(4, |x| own_norm(x, 0.0));
}

#[test]
#[should_panic(expected = "finite differences give")]
fn the_checker_catches_a_small_error() {
    assert_gradient(4, |x| own_norm(x, 1e-4));
}
