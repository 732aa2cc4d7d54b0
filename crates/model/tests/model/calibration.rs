use ndarray::Array3;
use stickbreak_model::Error;
use stickbreak_model::prelude::*;
use stickbreak_model::samplers::chain_rng;

fn measurements(m: &Scope) {
    let mean = m.param("mean", Normal::standard());
    let sd = m.param("sd", LogNormal::new(0.0, 0.5));
    m.observe("y", vec![0.0; 6], Normal::new(mean, sd));
}

fn calibration() -> Calibration {
    Calibration { simulations: 200, draws: 19, ..Calibration::default() }
}

#[test]
fn nuts_is_calibrated() {
    let result = Nuts::default().chains(1).draws(150).calibrate(&measurements, &calibration()).unwrap();
    let names: Vec<&str> = result.quantities.iter().map(|quantity| quantity.name.as_str()).collect();
    assert_eq!(names, ["log_likelihood", "mean", "sd"]);
    assert!(result.passes(), "{result}");
}

#[test]
fn only_the_log_likelihood_catches_a_sampler_that_returns_the_prior() {
    let prior = Posterior::new(&measurements).unwrap();
    let ignore_data = |_: &Posterior, _: &Values, seed| {
        let (mut rng, mut positions) = (chain_rng(seed, 0), Vec::new());
        for _ in 0..19 {
            positions.extend(prior.unconstrain(&prior.simulate(&mut rng)?.parameters)?);
        }
        Ok(Array3::from_shape_vec((1, 19, 2), positions).unwrap())
    };
    let result = prior.calibrate(&calibration(), ignore_data).unwrap();
    let rejected: Vec<bool> = result.quantities.iter().map(|quantity| quantity.uniformity.p_value < 1e-3).collect();
    assert_eq!(rejected, [true, false, false], "{result}");
}

#[test]
fn a_model_that_cannot_be_simulated_is_refused() {
    let custom = |m: &Scope| m.factor("pull", -m.param("x", Normal::standard()).square());
    assert_eq!(Nuts::default().calibrate(&custom, &calibration()).err(), Some(Error::CustomTerm("pull".into())));
}
