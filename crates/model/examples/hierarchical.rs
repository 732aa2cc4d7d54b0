//! Recovery rates that vary by clinic. The data are drawn from the model's own prior, so the truth is known.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use stickbreak_model::prelude::*;

const CLINICS: usize = 12;
const PATIENTS: usize = 600;

struct Trial {
    /// Each patient's clinic, from 0.
    clinic: Vec<usize>,
    treated: Vec<bool>,
    recovered: Vec<bool>,
}

impl Model for Trial {
    fn define(&self, m: &Scope) {
        let baseline = m.param("baseline", Normal::standard());
        let treatment = m.param("treatment", Normal::standard());
        let spread = m.param("spread", HalfNormal::new(1.0));
        // A scale times standard normals has no funnel where the spread is small.
        let by_clinic = baseline + spread * m.params("z", CLINICS, Normal::standard());
        m.record("odds_ratio", treatment.exp());

        let log_odds = by_clinic.gather(&self.clinic) + treatment * &self.treated;
        m.observe("recovered", &self.recovered, BernoulliLogit::new(log_odds));
    }
}

fn main() -> Result<(), stickbreak_model::Error> {
    let design = Trial {
        clinic: (0..PATIENTS).map(|patient| patient * CLINICS / PATIENTS).collect(),
        treated: (0..PATIENTS).map(|patient| patient % 2 == 0).collect(),
        recovered: vec![false; PATIENTS],
    };
    let prior = Posterior::new(&design)?;
    let truth = prior.simulate(&mut ChaCha8Rng::seed_from_u64(1))?;

    let fit = Nuts::default().seed(1).sample_posterior(&prior.with_data(truth.data.clone())?)?;
    println!("{}", fit.summary());
    for (name, values) in truth.parameters.iter().filter(|(name, _)| *name != "z") {
        println!("true {name}: {:.2}", values[0]);
    }

    let observed: f64 = truth.data.iter().flat_map(|(_, outcomes)| outcomes).sum();
    let predicted = fit.posterior_predictive(1)?.values().mean().unwrap_or(f64::NAN);
    println!("recovered: {:.3} observed, {predicted:.3} predicted", observed / PATIENTS as f64);
    Ok(())
}
