//! Nodes against finite differences, for each mix of scalars, vectors and constants, and over many replays.

use stickbreak_autodiff::check::assert_gradient;
use stickbreak_autodiff::{Tape, Var};
use stickbreak_distributions::*;

const LEN: usize = 9;

/// `density` takes three unconstrained inputs, and whether to give the total.
#[track_caller]
fn check_mixes(density: fn([Var; 3], bool) -> Var) {
    for (mix, total) in (0..27).flat_map(|mix| [(mix, false), (mix, true)]) {
        assert_gradient(3 * LEN, |x| {
            let input = |index: usize| match mix / 3usize.pow(index as u32) % 3 {
                0 => x.tape().var(0.4),
                1 => x.at(index * LEN),
                _ => x.slice(index * LEN..(index + 1) * LEN),
            };
            density([0, 1, 2].map(input), total)
        });
    }
}

fn of(distribution: impl Distribution, x: Var, total: bool) -> Var {
    if total { distribution.log_density(x) } else { distribution.pointwise(x) }
}

#[test]
fn continuous_families() {
    check_mixes(|[x, a, b], total| of(Normal::new(a, b.exp()), x, total));
    check_mixes(|[x, a, b], total| of(StudentT::new(a.exp(), 0.3, b.exp()), x, total));
    check_mixes(|[x, a, b], total| of(Beta::new(a.exp(), b.exp()), x.logistic(), total));
}

#[test]
fn discrete_families() {
    const COUNTS: [u8; LEN] = [0, 1, 2, 0, 5, 9, 12, 3, 1];
    check_mixes(|[_, a, b], total| of(NegativeBinomial::new(a.exp(), b.exp()), a.tape().var(COUNTS), total));
    assert_gradient(LEN, |x| Poisson::new(x.exp()).pointwise(x.tape().var(COUNTS)));
    assert_gradient(LEN, |x| Binomial::new(12, x.logistic()).pointwise(x.tape().var(COUNTS)));
    assert_gradient(2, |x| Bernoulli::new(x.logistic()).pointwise(x.tape().var([true, false])));
}

#[test]
fn the_special_nodes_agree_with_the_general_ones() {
    assert_gradient(LEN, |x| Normal::standard().log_density(x).sin());
    assert_gradient(3, |x| Gamma::new(x.at(0).exp(), x.slice(1..2).exp()).pointwise(x.slice(2..).exp()));
    let tape = Tape::new();
    for values in [&[0.3][..], &[0.3, -1.2, 4.0]] {
        let each: f64 = values.iter().map(|&value| Normal::standard().ln_pdf(value)).sum();
        assert!((Normal::standard().log_density(tape.var(values)).value() - each).abs() < 1e-14);
        assert_eq!(Normal::standard().pointwise(tape.var(values)).shape(), values.len().into());
    }
}

#[test]
fn a_row_of_arguments_stretches_over_a_matrix() {
    assert_gradient(9, |x| Normal::new(x.slice(..3), x.slice(..3).exp()).pointwise(x.slice(3..).reshape((2, 3))));
}

fn rows(x: Var, first: usize) -> Var {
    x.slice(first..first + 6).reshape((2, 3))
}

#[test]
fn multivariate_families() {
    for total in [false, true] {
        assert_gradient(6, |x| of(Dirichlet::new(x.slice(..3).exp()), x.slice(3..).softmax(), total));
        assert_gradient(9, |x| of(Dirichlet::new(x.slice(..3).exp()), rows(x, 3).softmax(), total));
        assert_gradient(12, |x| of(Dirichlet::new(rows(x, 0).exp()), rows(x, 6).softmax(), total));
        assert_gradient(3, |x| of(Categorical::new(x.softmax()), x.tape().var([2, 0, 2, 1]), total));
        assert_gradient(3, |x| of(Categorical::from_logits(x), x.tape().var([2, 0, 2, 1]), total));
        assert_gradient(6, |x| of(Categorical::from_logits(rows(x, 0)), x.tape().var([2, 0]), total));
        for variates in [1, 2] {
            assert_gradient(18, |x| {
                let factor = x.slice(9..).reshape((3, 3)) + x.tape().var([3.0; 3]).diagonal_matrix();
                of(MultivariateNormal::from_cholesky(x.slice(..3), factor), rows(x, 3).slice(..variates), total)
            });
        }
    }
    assert_gradient(7, |x| {
        let (factor, _) = Constraint::CorrelationCholesky.constrain(x.slice(1..), (4, 4).into());
        LkjCholesky::new(4, x.at(0).exp()).log_density(factor)
    });
    assert_gradient(5, |x| StickBreaking::new(x.at(0).exp(), 4).log_density(x.slice(1..).ln_softmax()));
}

#[test]
fn mixtures() {
    assert_gradient(4, |x| {
        let components = (Normal::new(x.at(2), x.at(3).exp()), Exponential::new(x.at(3).exp()));
        Mixture::new(x.slice(..2).softmax(), components).pointwise(x.tape().var([-1.0, 0.5, 2.0]))
    });
    assert_gradient(8, |x| {
        let components = [0.0, 1.0, 2.0].map(|mean| Normal::new(mean, 1.0));
        Mixture::new(rows(x, 0).softmax(), components).log_density(x.slice(6..))
    });
}
