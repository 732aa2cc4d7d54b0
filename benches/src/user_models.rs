//! Models of the kinds that users write, on made-up data, for timing gradients.

use stickbreak_model::prelude::*;

use crate::posteriordb::{EightSchools, Garch, GaussianMixture, LinearRegression, PoissonProcess};

/// Irregular numbers between −1 and 1. A gradient's cost does not depend on what they are.
pub fn wobble(count: usize) -> Vec<f64> {
    (0..count).map(|index| (index as f64).powi(2).sin()).collect()
}

fn counts(count: usize, largest: f64) -> Vec<u64> {
    wobble(count).iter().map(|value| (largest * value.abs()).round() as u64).collect()
}

fn design(rows: usize, columns: usize) -> Vec<Vec<f64>> {
    wobble(rows * columns).chunks(columns).map(<[f64]>::to_vec).collect()
}

/// Each model under a name that gives its size.
pub fn all() -> Vec<(&'static str, Box<dyn Model>)> {
    let regression = |rows, columns| Box::new(LinearRegression { x: design(rows, columns), y: wobble(rows) });
    vec![
        ("overhead", Box::new(overhead)),
        ("eight_schools", Box::new(EightSchools { y: wobble(8), sigma: vec![1.0; 8] })),
        ("regression_100x5", regression(100, 5)),
        ("regression_5000x24", regression(5000, 24)),
        ("robust_regression_1000x5", Box::new(robust_regression)),
        ("grouped_logistic_1000", Box::new(grouped_logistic)),
        ("poisson_1000x5", Box::new(poisson_regression)),
        ("negative_binomial_1000x5", Box::new(negative_binomial_regression)),
        ("mixture_1000", Box::new(GaussianMixture { y: wobble(1000) })),
        ("gaussian_process_11", Box::new(PoissonProcess { x: (0..11).map(f64::from).collect(), k: counts(11, 9.0) })),
        ("garch_200", Box::new(Garch { y: wobble(200), sigma1: 0.5 })),
        ("arma_by_scalars_200", Box::new(arma)),
        ("hidden_markov_100x2", Box::new(hidden_markov)),
        ("recorded_each_time_200", Box::new(arma_that_reads_a_value)),
    ]
}

/// A node that does next to nothing, which leaves the cost of the tape itself.
fn overhead(m: &Scope) {
    let inputs = [m.params("x", 4, Flat), m.param("scale", Flat.positive())];
    m.factor("term", m.tape().scalar_function(inputs, |_, _| 0.0));
}

fn linear_predictor(m: &Scope) -> Var<'_> {
    m.param("intercept", Normal::standard()) + m.var(design(1000, 5)).dot(m.params("slopes", 5, Normal::standard()))
}

fn robust_regression(m: &Scope) {
    let (freedom, scale) = (m.param("freedom", Gamma::new(2.0, 0.1)), m.param("scale", HalfNormal::new(1.0)));
    m.observe("y", wobble(1000), StudentT::new(freedom, linear_predictor(m), scale));
}

fn grouped_logistic(m: &Scope) {
    let effects = m.param("spread", HalfNormal::new(1.0)) * m.params("z", 50, Normal::standard());
    let groups: Vec<usize> = (0..1000).map(|row| row / 20).collect();
    m.observe("y", counts(1000, 1.0), BernoulliLogit::new(linear_predictor(m) + effects.gather(&groups)));
}

fn poisson_regression(m: &Scope) {
    m.observe("y", counts(1000, 20.0), PoissonLog::new(linear_predictor(m)));
}

fn negative_binomial_regression(m: &Scope) {
    let dispersion = m.param("dispersion", Exponential::new(1.0));
    m.observe("y", counts(1000, 20.0), NegativeBinomialLog::new(linear_predictor(m), dispersion));
}

/// ARMA(1, 1), with one statement for each observation.
fn arma(m: &Scope) {
    let [mu, phi, theta] = ["mu", "phi", "theta"].map(|name| m.param(name, Normal::standard()));
    let sigma = m.param("sigma", HalfCauchy::new(2.5));
    let (mut previous, mut error) = (mu, m.var(0.0));
    for y in wobble(200) {
        let expected = mu + phi * previous + theta * error;
        previous = m.observe("y", y, Normal::new(expected, sigma));
        error = previous - expected;
    }
}

/// The slow path: a value leaves the tape, so the model runs for every gradient.
fn arma_that_reads_a_value(m: &Scope) {
    m.param("read", Normal::standard()).value();
    arma(m);
}

/// The forward algorithm, on scalars.
fn hidden_markov(m: &Scope) {
    let log_transition = m.params("transition", (2, 2), Dirichlet::new([1.0; 2])).ln();
    let means = m.params("mean", 2, Normal::standard().ordered());
    let mut forward = [m.var(0.0); 2];
    for y in wobble(100) {
        forward = [0, 1].map(|to| {
            let [first, second] = [0, 1].map(|from| forward[from] + log_transition.at(from).at(to));
            first.ln_add_exp(second) + Normal::new(means.at(to), 1.0).log_density(m.var(y))
        });
    }
    m.factor("y", m.var(forward).ln_sum_exp());
}
