//! Special functions against SciPy and mpmath, and against their recurrences.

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
    assert_close(digamma(1.0), -std::f64::consts::EULER_GAMMA);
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

#[test]
fn normal_intervals_match_mpmath() {
    assert_close(normal_ln_interval(-1.0, 2.0), -0.2001662943244626);
    assert_close(normal_ln_interval(0.3, 0.300000001), -21.687204343071866);
    assert_close(normal_ln_interval(-0.01, 0.0099), -4.835990582014083);
    assert_close(normal_ln_interval(-0.011, 0.01), -4.782189874323738);
    assert_close(normal_ln_interval(2.0, 2.02), -6.850960871992912);
    assert_close(normal_ln_interval(-9.0, 8.0), -6.22208916267774e-16);
    assert_close(normal_ln_interval(6.0, f64::INFINITY), -20.736768949974707);
    assert_close(normal_ln_interval(-41.0, -40.0), -804.6084420137538);
    assert_close(normal_ln_interval(35.0, 35.0001), -622.6310283963963);
    assert_close(normal_ln_interval(-29.9, -29.89), -452.3759043717051);
    assert_eq!(normal_ln_interval_and_slopes(f64::NEG_INFINITY, f64::INFINITY), (0.0, 0.0, 0.0));
    assert_eq!(normal_ln_interval(1.0, 1.0), f64::NEG_INFINITY);
    assert!(normal_ln_interval(f64::NAN, 1.0).is_nan() && normal_ln_interval(1.0, f64::NAN).is_nan());
}

#[test]
fn the_normal_quantile_inverts_the_distribution_function() {
    for step in (-370..20).filter(|&step| step != 0) {
        let x = f64::from(step) / 10.0;
        assert_close(normal_quantile(normal_cdf(x)), x);
    }
    assert_close(normal_quantile(0.975), 1.959963984540054);
    assert_eq!([0.0, 0.5, 1.0].map(normal_quantile), [f64::NEG_INFINITY, 0.0, f64::INFINITY]);
    assert!([-0.1, 1.1, f64::NAN].map(normal_quantile).iter().all(|x| x.is_nan()));
}
