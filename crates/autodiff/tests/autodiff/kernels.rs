use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stickbreak_autodiff::kernels;

const EDGES: [f64; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    -2.0,
    5e-324,
    1e-310,
    f64::MIN_POSITIVE,
    f64::MAX,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
    709.78,
    709.79,
    -745.0,
    -745.2,
];

fn assert_matches(inputs: &[f64], kernel: fn(&mut [f64]), reference: fn(f64) -> f64) {
    let mut outputs = inputs.to_vec();
    kernel(&mut outputs);
    for (&input, &output) in inputs.iter().zip(&outputs) {
        let expected = reference(input);
        let close = expected.is_finite() && output.to_bits().abs_diff(expected.to_bits()) <= 2;
        assert!(close || output == expected || (output.is_nan() && expected.is_nan()), "{input}: {output}, {expected}");
    }
}

fn assert_all_match(inputs: &[f64]) {
    assert_matches(inputs, kernels::exp_in_place, f64::exp);
    assert_matches(inputs, kernels::ln_in_place, f64::ln);
    assert_matches(inputs, kernels::ln_1p_in_place, f64::ln_1p);
}

#[test]
fn functions_match_std_at_the_edges() {
    assert_all_match(&EDGES);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn functions_match_std(inputs in vec(prop_oneof![proptest::num::f64::ANY, -760.0..720.0, -1.0..2.0], 0..100)) {
        assert_all_match(&inputs);
    }

    #[test]
    fn reductions_are_exact_on_integers(pairs in vec((-99..99, -99..99), 0..100)) {
        let (x, mut y): (Vec<f64>, Vec<f64>) = pairs.iter().map(|&(x, y)| (f64::from(x), f64::from(y))).unzip();
        prop_assert_eq!(kernels::sum(&x), f64::from(pairs.iter().map(|pair| pair.0).sum::<i32>()));
        prop_assert_eq!(kernels::dot(&x, &y), f64::from(pairs.iter().map(|(x, y)| x * y).sum::<i32>()));
        kernels::axpy(3.0, &x, &mut y);
        prop_assert_eq!(y, pairs.iter().map(|(x, y)| f64::from(3 * x + y)).collect::<Vec<_>>());
    }
}
