//! Whole calibrations of a normal mean, whose posterior is known.

use ndarray::Array3;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::StandardNormal;
use stickbreak_diagnostics::{Calibrated, Calibration, Draws, Error, Trial};

fn settings(draws: usize) -> Calibration {
    Calibration { simulations: 600, draws, ..Calibration::default() }
}

/// Two chains whose steps have correlation `memory`, about the posterior mean plus `bias` sds.
fn trial(rng: &mut ChaCha8Rng, length: usize, memory: f64, bias: f64) -> Result<Trial, Error> {
    let mut normal = || rng.sample::<f64, _>(StandardNormal);
    let truth = normal();
    let (mean, mut state) = (0.5 * (truth + normal()), normal());
    let values = Array3::from_shape_simple_fn((2, length, 1), || {
        state = memory * state + (1.0 - memory * memory).sqrt() * normal();
        mean + (state + bias) * 0.5_f64.sqrt()
    });
    Ok(Trial { truth: vec![truth], draws: Draws::new(vec!["mean".into()], values)?, redraws: 1 })
}

fn calibrate(length: usize, memory: f64, bias: f64) -> Calibrated {
    settings(20).run(|rng| trial(rng, length, memory, bias)).unwrap()
}

#[test]
fn exact_draws_pass_and_biased_ones_fail() {
    let (exact, biased) = (calibrate(10, 0.0, 0.0), calibrate(10, 0.0, 0.4));
    assert!(exact.passes() && exact.quantities[0].autocorrelation.abs() < 0.03, "{exact}");
    assert_eq!((exact.redraws, exact.quantities[0].ranks.len()), (600, 600));
    // The largest gap between normal distribution functions 0.4 apart is 0.159.
    assert!(!biased.passes() && (biased.largest_gap() - 0.159).abs() < 0.05, "{biased}");
}

#[test]
fn a_slow_chain_is_shown_as_such_and_passes_when_longer() {
    let (short, long) = (calibrate(10, 0.9, 0.0), calibrate(400, 0.9, 0.0));
    assert!(!short.passes() && short.quantities[0].autocorrelation > 0.5, "{short}");
    assert!(long.passes() && long.quantities[0].autocorrelation < 0.05, "{long}");
}

#[test]
fn failed_fits_are_counted_and_fail_the_calibration() {
    let sometimes_short = |rng: &mut ChaCha8Rng| {
        let length = if rng.random_bool(0.05) { 3 } else { 10 };
        trial(rng, length, 0.0, 0.0)
    };
    let some = settings(20).run(sometimes_short).unwrap();
    assert_eq!(some.failures.len() + some.quantities[0].ranks.len(), 600);
    assert!(!some.passes() && some.quantities[0].uniformity.p_value > 0.001);
    assert!(some.to_string().contains("too few draws: 6"), "{some}");

    let all = settings(20).run(|_| Err("no start")).unwrap();
    assert!(!all.passes() && all.failures.len() == 600 && all.failures[599].reason == "no start");
    assert!(matches!(settings(0).run(|_| Err("unused")), Err(Error::TooFew { .. })));
}

#[test]
fn the_seed_fixes_the_ranks_on_any_number_of_threads() {
    let ranks = |threads: usize, seed: u64| {
        let run = || Calibration { seed, ..settings(20) }.run(|rng| trial(rng, 10, 0.0, 0.0)).unwrap().quantities;
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(run)
    };
    assert_eq!(ranks(1, 7), ranks(3, 7));
    assert_ne!(ranks(1, 7), ranks(1, 8));
}
