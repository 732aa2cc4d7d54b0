//! A factor model for yes-or-no answers, with sparse weights so that the data choose the number of factors.
//!
//! The log odds that person i says yes to question j are `difficulty_j + scale · Σₖ ωₖ aᵢₖ bⱼₖ`.

use ndarray::{Array2, Axis};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use stickbreak_model::prelude::*;

const PEOPLE: usize = 60;
const QUESTIONS: usize = 20;
const MAX_FACTORS: usize = 4;

struct BinaryFactors {
    answers: Array2<f64>,
}

impl Model for BinaryFactors {
    fn define(&self, m: &Scope) {
        let (people, questions) = self.answers.dim();
        // Concentrations under 1 let the weights of unneeded factors fall to almost nothing.
        let weights = m.param("weight", Dirichlet::new([0.5; MAX_FACTORS]));
        let scale = m.param("scale", HalfNormal::new(3.0));
        let difficulty = m.params("difficulty", questions, Normal::standard());
        let traits = m.params("trait", (people, MAX_FACTORS), Normal::standard());
        let loadings = m.params("loading", (MAX_FACTORS, questions), Normal::standard());

        let signal = (traits * (scale * weights)).dot(loadings);
        m.observe("answer", &self.answers, BernoulliLogit::new(signal + difficulty));

        // Factors can swap and change sign, so report what the data fix. With s the signal's singular values, the
        // effective number of factors is (Σs²)² / Σs⁴.
        let energy = signal.square().sum();
        m.record("strength", (energy / signal.len()).sqrt());
        m.record("effective_factors", energy.square() / signal.transpose().dot(signal).square().sum());
    }
}

fn main() -> Result<(), stickbreak_model::Error> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let normals = Array2::from_shape_simple_fn((PEOPLE + QUESTIONS, 2), || Normal::standard().sample(&mut rng));
    let (traits, loadings) = normals.view().split_at(Axis(0), PEOPLE);
    let answers = (1.5 * traits.dot(&loadings.t())).mapv(|log_odds| BernoulliLogit::new(log_odds).sample(&mut rng));
    println!("Simulated from 2 factors.\n");

    let model = BinaryFactors { answers };
    let mut summary = Nuts::default().seed(1).draws(2000).sample(&model)?.summary();
    summary.quantities.retain(|quantity| !quantity.name.contains('['));
    println!("{summary}");
    Ok(())
}
