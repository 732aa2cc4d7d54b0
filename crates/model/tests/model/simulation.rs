//! Running models forwards, and fitting what comes out.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use stickbreak_model::prelude::*;

use crate::assert_close;

/// A random walk with a drift, observed one step at a time.
struct Walk(Vec<f64>);

impl Model for Walk {
    fn define(&self, m: &Scope) {
        let drift = m.param("drift", Normal::new(1.0, 0.5));
        let mut previous = m.var(0.0);
        for &value in &self.0 {
            previous = m.observe("y", value, Normal::new(previous + drift, 1.0));
        }
    }
}

#[test]
fn simulated_observations_feed_later_ones() {
    let walk = Walk(vec![0.0; 4]);
    let draws = Posterior::new(&walk).unwrap().prior_predictive(4000, 1).unwrap();
    assert_eq!(draws.names(), ["drift", "y[1]", "y[2]", "y[3]", "y[4]"]);
    let last = draws.get("y[4]").unwrap();
    assert_close(last.mean().unwrap(), 4.0, 0.2);
    assert_close(last.std(1.0), 8f64.sqrt(), 0.15);
}

#[test]
fn substituted_data_give_the_density_of_a_model_built_on_them() {
    let walk = Walk(vec![0.0; 4]);
    let prior = Posterior::new(&walk).unwrap();
    let simulation = prior.simulate(&mut ChaCha8Rng::seed_from_u64(1)).unwrap();
    let rebuilt = Walk(simulation.data.get("y").unwrap().to_vec());

    let truth = prior.unconstrain(&simulation.parameters).unwrap();
    let substituted = prior.with_data(simulation.data).unwrap().density().value(&truth);
    assert_eq!(substituted, Posterior::new(&rebuilt).unwrap().density().value(&truth));
    assert_ne!(substituted, prior.density().value(&truth));
}

#[test]
fn every_simulation_is_a_point_of_positive_density() {
    let model = |m: &Scope| {
        let scale = m.param("scale", StudentT::new(3.0, 0.0, 1.0).positive());
        let means = m.params("means", 3, Normal::new(0.0, 2.0).ordered());
        let weights = m.param("sticks", StickBreaking::new(m.param("concentration", Gamma::new(1.0, 1.0)), 3)).exp();
        let factor = m.param("factor", LkjCholesky::new(3, 2.0));
        m.params("transitions", (2, 3), Dirichlet::new([0.5; 3]));
        m.observe("x", [0.0; 5], Mixture::new(weights, [0, 1, 2].map(|k| Normal::new(means.at(k), scale))));
        m.observe("y", [[0.0; 3]; 2], MultivariateNormal::from_cholesky(means, factor));
    };
    let (prior, mut rng) = (Posterior::new(&model).unwrap(), ChaCha8Rng::seed_from_u64(1));
    for _ in 0..200 {
        let simulation = prior.simulate(&mut rng).unwrap();
        let truth = prior.unconstrain(&simulation.parameters).unwrap();
        assert_eq!(prior.with_data(simulation.data).unwrap().check(&truth), Ok(()));
    }
}
