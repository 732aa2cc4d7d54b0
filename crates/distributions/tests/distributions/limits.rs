//! Probabilities of intervals, and what is built on them: truncation, censoring and grades.

use stickbreak_autodiff::check::assert_gradient;
use stickbreak_autodiff::{Tape, Var};
use stickbreak_distributions::*;

use crate::assert_close;

const INFINITY: f64 = f64::INFINITY;

fn ln_probability(distribution: impl Distribution, lower: f64, upper: f64) -> f64 {
    let tape = Tape::new();
    distribution.ln_probability(tape.var(lower), tape.var(upper)).value()
}

#[track_caller]
fn check(distribution: impl Distribution, [lower, upper]: [f64; 2], expected: f64) {
    assert_close(ln_probability(distribution, lower, upper), expected, 1e-10);
}

#[test]
fn intervals_match_mpmath() {
    check(Normal::new(1.0, 2.0), [81.0, INFINITY], -804.6084420137538);
    check(HalfNormal::new(2.0), [-1.0, 1e-06], -14.734449091168988);
    check(HalfNormal::new(2.0), [3.0, 5.0], -2.1103538671788526);
    check(LogNormal::new(0.5, 2.0), [0.0, 3.0], -0.48183856006597114);
    check(Cauchy::new(1.0, 2.0), [-INFINITY, -1000000000000.0], -28.082603821219003);
    check(HalfCauchy::new(2.0), [0.5, 3.0], -0.7556447871182849);
    check(Laplace::new(1.0, 2.0), [0.0, 5.0], -0.4635174643258475);
    check(StudentT::new(3.0, 1.0, 2.0), [1.0, 4.0], -0.9552704988755619);
    check(StudentT::new(500.0, 0.0, 1.0), [-INFINITY, -30.0], -261.2117841546751);
    check(Exponential::new(3.0), [400.0, 401.0], -1200.0510691809427);
    check(Gamma::new(0.5, 3.0), [0.1, 2.0], -0.8254313043172357);
    check(Gamma::new(4.0, 1.0), [900.0, INFINITY], -881.3812399981886);
    check(Gamma::new(10000.0, 1.0), [0.0, 9990.0], -0.7733113065674339);
    check(InverseGamma::new(2.5, 3.0), [0.0, 0.01], -291.7240133388891);
    check(Beta::new(0.6, 2.5), [0.2, 0.9], -0.991880301858037);
    check(Beta::new(300.0, 200.0), [0.9, 7.0], -159.15767518232548);
    check(Uniform::new(-1.0, 3.0), [2.0, 9.0], -1.3862943611198906);
    check(Poisson::new(1e-9), [1.0, INFINITY], -20.723265837446412);
    check(PoissonLog::new(3.0), [14.5, 22.0], -0.49035091882346565);
    check(NegativeBinomial::new(4.0, 0.3), [2.0, 50.0], -0.8637186734553676);
    check(NegativeBinomialLog::new(0.0, 1000.0), [0.0, 0.0], -0.9995003330835331);
    check(Binomial::new(40.0, 0.25), [35.0, 99.0], -36.51484818128362);
    check(BinomialLogit::new(9.0, 0.0), [-3.0, 2.0], -2.4096832285504126);
    check(Bernoulli::new(0.3), [1.0, 1.0], -1.2039728043259361);
    check(BernoulliLogit::new(2.0), [0.0, 0.5], -2.1269280110429727);
    check(Gamma::new(2.0, 1.0), [-2.0, -1.0], -INFINITY);
    check(Poisson::new(0.0), [0.0, 3.0], 0.0);
    assert!(ln_probability(Normal::new(0.0, -1.0), 0.0, 1.0).is_nan());
}

/// `distribution` takes two unconstrained arguments.
#[track_caller]
fn check_slopes(distribution: for<'t> fn(Var<'t>, Var<'t>) -> Box<dyn Distribution + 't>) {
    assert_gradient(4, |x| {
        let (lower, upper) = (0.4 * x.at(2).logistic(), 0.5 + 0.5 * x.at(3).logistic());
        let [open, zero, two, five] = [INFINITY, 0.0, 2.0, 5.0].map(|limit| x.tape().var(limit));
        let distribution = distribution(x.at(0), x.at(1));
        let intervals: &[_] = match distribution.support(x.tape()) {
            Some(_) => &[[lower, upper], [-open, upper], [lower, open], [zero, open]],
            None => &[[zero, zero], [two, five], [five, open]],
        };
        x.tape().stack(intervals.iter().map(|&[lower, upper]| distribution.ln_probability(lower, upper)))
    });
}

#[test]
fn intervals_have_their_gradients() {
    check_slopes(|a, b| Box::new(Normal::new(a, b.exp())));
    check_slopes(|a, b| Box::new(LogNormal::new(a, b.exp())));
    check_slopes(|a, b| Box::new(Cauchy::new(a, b.exp())));
    check_slopes(|a, b| Box::new(Laplace::new(a, b.exp())));
    check_slopes(|a, b| Box::new(StudentT::new(a.exp(), 0.0, b.exp())));
    check_slopes(|a, b| Box::new(StudentT::new(4.0, a, b.exp())));
    check_slopes(|a, b| Box::new(Gamma::new(a.exp(), b.exp())));
    check_slopes(|a, b| Box::new(InverseGamma::new(a.exp(), b.exp())));
    check_slopes(|a, b| Box::new(Beta::new(a.exp(), b.exp())));
    check_slopes(|a, b| Box::new(Uniform::new(-a.exp(), 1.0 + b.exp())));
    check_slopes(|a, _| Box::new(Poisson::new(a.exp())));
    check_slopes(|a, b| Box::new(NegativeBinomialLog::new(a, b.exp())));
    check_slopes(|a, _| Box::new(Binomial::new(8, a.logistic())));
    check_slopes(|a, b| {
        let components = (HalfNormal::new(a.exp()), HalfCauchy::new(b.exp()), Exponential::new(a.exp()));
        Box::new(Mixture::new([0.2, 0.3, 0.5], components).truncated(0.001, 3.0 + b.exp()))
    });
}

#[test]
fn a_whole_shape_has_the_same_gradient_as_its_neighbours() {
    let slope = |shape: f64| Gamma::LN_TAIL.unwrap()([5.0, shape, 1.0, 0.0], Tail::Above).1[1];
    assert_close(slope(2.0), slope(2.0 + 1e-9), 1e-8);
}

#[test]
fn truncation_rescales_and_censoring_piles_up() {
    let values = [0.0, 0.7, 3.0];
    let halved = Normal::new(0.0, 2.0).truncated(0.0, INFINITY);
    assert_close(halved.evaluate(values).unwrap(), HalfNormal::new(2.0).evaluate(values).unwrap(), 1e-14);
    let lifetimes = Exponential::new(2.0).censored(-INFINITY, [INFINITY, 0.7, 5.0]);
    assert_close(lifetimes.evaluate(values).unwrap(), 2.0 * 2f64.ln() - 2.0 * 3.7, 1e-14);

    let beyond = halved.evaluate([1.0, -0.5]).unwrap_err().to_string();
    assert!(beyond.contains("beyond the limits") && beyond.contains("index 1"), "{beyond}");
    assert!(lifetimes.evaluate([0.0, 0.8, 1.0]).is_err());
    assert!(Normal::standard().truncated(1.0, 1.0).evaluate(1.0).is_err());
    assert!(Dirichlet::new([1.0, 1.0]).truncated(0.0, 1.0).evaluate([0.5, 0.5]).is_err());

    assert_gradient(4, |x| Normal::new(x.slice(1..), x.at(0).exp()).censored(0.0, 3.0).pointwise(x.tape().var(values)));
    assert_gradient(3, |x| Normal::new(x.at(1), 1.0).truncated(-x.at(0).exp(), 3.0).log_density(x.at(2).logistic()));
}

#[test]
fn grades_are_differences_of_their_link() {
    let (cutpoints, logistic) = ([-1.0, 0.5, 0.9], |x: f64| 1.0 / (1.0 + (-x).exp()));
    let expected = |cdf: fn(f64) -> f64| (cdf(-1.4) * (cdf(0.5) - cdf(0.1)) * (1.0 - cdf(0.5))).ln();
    assert_close(OrderedLogistic::new(0.4, cutpoints).evaluate([0, 2, 3]).unwrap(), expected(logistic), 1e-14);
    assert_close(OrderedProbit::new(0.4, cutpoints).evaluate([0, 2, 3]).unwrap(), expected(special::normal_cdf), 1e-14);
    assert_close(OrderedLogistic::new(-999.0, cutpoints).evaluate(3).unwrap(), -999.9, 1e-14);

    let by_column = OrderedProbit::new(0.0, [[-1.0, 0.0], [0.0, 2.0]]).evaluate([[0, 0], [2, 0]]).unwrap();
    assert_close(by_column, special::normal_ln_cdf(-1.0) + 0.125f64.ln(), 1e-14);
    assert!(OrderedLogistic::new(0.0, cutpoints).evaluate(4).is_err());
    assert!(OrderedLogistic::new(0.0, [1.0, 0.0]).evaluate(0).is_err());

    assert_gradient(7, |x| {
        let (cutpoints, grades) = (x.slice(..3).exp().cumulative_sum(), x.tape().var([3, 0, 1, 2]));
        OrderedLogistic::new(x.slice(3..), cutpoints).pointwise(grades)
            + OrderedProbit::new(x.slice(3..), cutpoints).pointwise(grades)
    });
}
