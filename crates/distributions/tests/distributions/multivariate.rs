//! Multivariate log densities against SciPy and known volumes, and the errors of bad arguments.

use std::f64::consts::PI;

use stickbreak_distributions::*;

use crate::assert_close;

#[test]
fn densities_match_scipy() {
    assert_close(Dirichlet::new([2.0, 0.7, 3.0]).evaluate([0.2, 0.5, 0.3]).unwrap(), -0.4794861389780207, 1e-13);
    let normal = MultivariateNormal::new([1.0, 2.0, 0.0], [[2.0, 1.5, 0.1], [1.5, 5.0, -1.0], [0.1, -1.0, 1.0]]);
    assert_close(normal.evaluate([[0.5, 1.0, -1.0], [2.0, 0.0, 0.3]]).unwrap(), -9.673872745390856, 1e-13);
}

#[test]
fn a_category_has_its_probability() {
    assert_close(Categorical::new([0.2, 0.0, 0.8]).evaluate([2, 0, 2]).unwrap(), (0.8 * 0.2 * 0.8f64).ln(), 1e-14);
    assert_close(
        Categorical::from_logits([[900.0, 900.0], [0.0, 3f64.ln()]]).evaluate([0, 1]).unwrap(),
        0.375f64.ln(),
        1e-12,
    );
}

#[test]
fn lkj_is_normalised() {
    // The 3 x 3 correlation matrices have volume π²/2, and the map from factors has Jacobian L₂₂.
    let factor = [[1.0, 0.0, 0.0], [0.6, 0.8, 0.0], [2.0 / 3.0, -1.0 / 3.0, 2.0 / 3.0]];
    assert_close(LkjCholesky::new(3, 1.0).evaluate(factor).unwrap(), (0.8 * 2.0 / (PI * PI)).ln(), 1e-13);
    // One correlation is a stretched beta variate.
    let expected = Beta::new(2.5, 2.5).ln_pdf(0.8) - 2f64.ln();
    assert_close(LkjCholesky::new(2, 2.5).evaluate([[1.0, 0.0], [0.6, 0.8]]).unwrap(), expected, 1e-13);
}

#[test]
fn a_stick_is_a_product_of_betas() {
    let (weights, share) = ([0.5, 0.2, 0.3], Beta::new(1.0, 2.5));
    // From the two shares to the first two log weights, the Jacobian is 1 / (0.5 · 0.4).
    let expected = share.ln_pdf(0.5) + share.ln_pdf(0.4) + 0.2f64.ln();
    assert_close(StickBreaking::new(2.5, 3).evaluate(weights.map(f64::ln)).unwrap(), expected, 1e-13);
}

#[test]
fn bad_arguments_are_errors() {
    let check = |result: Result<f64, Error>, words: &str| {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    };
    check(
        Normal::new(0.0, [1.0, -2.0]).evaluate(0.0),
        "Normal: the sd must be positive and finite, but at index 1 it is -2",
    );
    check(Normal::new([0.0; 3], 1.0).evaluate([0.0; 2]), "a vector of length 2 with a vector of length 3");
    check(Poisson::new(1.0).evaluate(2.5), "whole number");
    check(Categorical::new([0.5, 0.6]).evaluate(0), "sum is 1");
    check(Categorical::new([0.5, 0.5]).evaluate(2), "numbered from 0");
    check(Categorical::new([[0.5, 0.5]; 3]).evaluate([0, 1]), "a 3 x 2 matrix");
    check(Dirichlet::new([1.0; 3]).evaluate([0.5, 0.5]), "length 3");
    check(MultivariateNormal::new(0.0, [[1.0, 2.0], [2.0, 1.0]]).evaluate([0.0; 2]), "positive definite");
    check(MultivariateNormal::new(0.0, [[1.0]]).evaluate([0.0; 2]), "a 1 x 1 matrix");
    check(LkjCholesky::new(3, 1.0).evaluate([[1.0]]), "a 3 x 3 matrix");
    check(StickBreaking::new(1.0, 0).evaluate([0.0; 0]), "not empty");
    check(Mixture::new([1.0], [Normal::standard(); 2]).evaluate(0.0), "one weight for each component");
    assert_eq!(Flat.simulate(&mut crate::rng()), Err(Error::Improper));
    assert_eq!(Normal::standard().above(40.0).simulate(&mut crate::rng()), Err(Error::NarrowRestriction));
}
