use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use stickbreak_diagnostics::{Error, RankTest, rank};

use crate::assert_close;

#[test]
fn p_values_and_bands_agree_with_counting_every_outcome() {
    let test = RankTest::new(6, 3).unwrap();
    let ranks = |code: usize| (0..6).map(|place| code >> (2 * place) & 3).collect::<Vec<_>>();
    let outcomes: Vec<_> = (0..4096).map(|code| test.evaluate(&ranks(code)).unwrap()).collect();
    let band = test.band(0.1);
    for outcome in &outcomes {
        let as_extreme = outcomes.iter().filter(|other| other.gamma <= outcome.gamma * (1.0 + 1e-9)).count();
        assert_close(outcome.p_value, as_extreme as f64 / 4096.0, 1e-12);
        let inside = (0..3).all(|at| (band.lower[at]..=band.upper[at]).contains(&outcome.ecdf[at]));
        assert_eq!(inside, outcome.p_value > 0.1);
    }
}

#[test]
fn tiny_p_values_keep_their_digits() {
    // With one draw the test is a two-sided binomial one: SciPy's 2 * binom.cdf(zeros, 1000, 0.5).
    for (zeros, expected) in [(420, 4.697109263264e-07), (300, 1.766567800795e-37)] {
        let ranks: Vec<usize> = (0..1000).map(|index| usize::from(index >= zeros)).collect();
        assert_close(RankTest::new(1000, 1).unwrap().evaluate(&ranks).unwrap().p_value, expected, 1e-9);
    }
    // Only all ranks lowest and all ranks highest are this extreme.
    assert_close(RankTest::new(20, 9).unwrap().evaluate(&[0; 20]).unwrap().p_value, 2e-20, 1e-9);
}

#[test]
fn exact_draws_pass_and_faulty_ones_fail() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let test = RankTest::new(1000, 199).unwrap();
    let mut p_value = |bias: f64, sd: f64| {
        let simulate = |_| {
            let normals: Vec<f64> = (0..200).map(|_| rng.sample(StandardNormal)).collect();
            rank(normals[0], normals[1..].iter().map(|normal| bias + sd * normal), &mut rng).unwrap()
        };
        test.evaluate(&(0..1000).map(simulate).collect::<Vec<_>>()).unwrap().p_value
    };
    assert!(p_value(0.0, 1.0) > 0.01);
    assert!(p_value(0.3, 1.0) < 1e-6);
    assert!(p_value(0.0, 0.8) < 1e-6);
}

#[test]
fn ties_and_negligible_values_share_their_ranks_evenly() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let mut counts = [0_i32; 6];
    for _ in 0..4000 {
        counts[rank(1e-30, [-1.0, 0.0, 1e-40, 1e-11, 1.0], &mut rng).unwrap()] += 1;
    }
    assert!(counts[0] == 0 && counts[5] == 0 && counts[1..5].iter().all(|count| (count - 1000).abs() < 120));
    assert_eq!(rank(2e-18, [1e-18, 3e-18, 0.0], &mut rng), Ok(2));
    assert_eq!(rank(0.0, [f64::NAN], &mut rng), Err(Error::NotANumber));
}

#[test]
fn ranks_that_do_not_fit_are_refused() {
    let test = RankTest::new(2, 3).unwrap();
    assert!(test.evaluate(&[0, 4]).is_err() && test.evaluate(&[0]).is_err());
    assert!(RankTest::new(0, 3).is_err() && RankTest::new(usize::MAX, 3).is_err());
}
