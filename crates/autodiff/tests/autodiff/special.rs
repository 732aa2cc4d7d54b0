//! Special functions against SciPy, and against their recurrences.

use stickbreak_autodiff::kernels::{Lanes, Scalar};
use stickbreak_autodiff::special::*;

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-13 * expected.abs(), "{found}, {expected}");
}

#[test]
fn digamma_matches_scipy() {
    assert_close(digamma(1e-8), -100000000.57721564);
    assert_close(digamma(0.5), -1.9635100260214235);
    assert_close(digamma(1.0), -0.5772156649015329);
    assert_close(digamma(7.99), 2.0143092220462235);
    assert_close(digamma(8.0), 2.0156414779556098);
    assert_close(digamma(1e3), 6.907255195648812);
}

#[test]
fn normal_ln_cdf_matches_scipy() {
    assert_close(normal_ln_cdf(-100.0), -5005.524208694205);
    assert_close(normal_ln_cdf(-30.5), -469.4627373229121);
    assert_close(normal_ln_cdf(-29.0), -424.78741990973026);
    assert_close(normal_ln_cdf(-1.0), -1.8410216450092634);
    assert_close(normal_ln_cdf(2.0), -0.023012909328963476);
    assert_close(normal_ln_cdf(10.0), -7.61985302416047e-24);
}

#[test]
fn stirling_error_completes_the_approximation() {
    for x in [1e-300f64, 1e-5, 0.3, 2.5, 7.9, 8.1, 40.0] {
        for error in [Stirling::at::<Scalar>(x).error, Stirling::at::<Lanes>(x).error] {
            assert_close((x - 0.5) * x.ln() - x + LN_SQRT_TAU + error, ln_gamma(x));
        }
    }
}

#[test]
fn differences_follow_the_recurrence_at_any_size() {
    for x in [1e-9f64, 0.7, 6.0, 1e4, 1e15, 1e100] {
        assert_close(ln_gamma_difference(x, 3.0), x.ln() + (x + 1.0).ln() + (x + 2.0).ln());
        assert_close(digamma_difference(x, 3.0), 1.0 / x + 1.0 / (x + 1.0) + 1.0 / (x + 2.0));
    }
}
