//! A regression with outliers, fitted with normal and with heavy-tailed noise, and compared by cross-validation.

use ndarray::{Array1, Array2, array};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use stickbreak_model::diagnostics::{Loo, compare};
use stickbreak_model::prelude::*;

struct Regression<'a> {
    predictors: &'a Array2<f64>,
    response: &'a Array1<f64>,
    heavy_tails: bool,
}

impl Model for Regression<'_> {
    fn define(&self, m: &Scope) {
        let intercept = m.param("intercept", Normal::new(0.0, 10.0));
        let slopes = m.params("slopes", self.predictors.ncols(), Normal::new(0.0, 5.0));
        let scale = m.param("scale", HalfNormal::new(2.0));
        let mean = intercept + m.var(self.predictors).dot(slopes);
        if self.heavy_tails {
            let freedom = m.param("freedom", Gamma::new(2.0, 0.1));
            m.observe("y", self.response, StudentT::new(freedom, mean, scale));
        } else {
            m.observe("y", self.response, Normal::new(mean, scale));
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let predictors = Array2::from_shape_simple_fn((300, 3), || Normal::standard().sample(&mut rng));
    let response =
        predictors.dot(&array![2.0, -1.0, 0.0]).mapv(|mean| StudentT::new(3.0, 1.0 + mean, 0.5).sample(&mut rng));
    println!("Simulated with intercept 1, slopes 2, -1 and 0, scale 0.5 and 3 degrees of freedom.\n");

    let fit_and_score = |label: &str, heavy_tails| -> Result<Loo, Box<dyn std::error::Error>> {
        let model = Regression { predictors: &predictors, response: &response, heavy_tails };
        let fit = Nuts::default().seed(1).sample(&model)?;
        println!("With {label} noise:\n{}", fit.summary());
        Ok(Loo::new(fit.log_likelihood()?.values())?)
    };
    let (normal, heavy) = (fit_and_score("normal", false)?, fit_and_score("Student's t", true)?);
    println!("{}", compare(&[("normal", &normal), ("Student's t", &heavy)])?);
    Ok(())
}
