//! Each mistake is an error that names its place.

use stickbreak_model::Error;
use stickbreak_model::prelude::*;

#[track_caller]
fn assert_says(model: fn(&Scope), expected: &str) {
    let message = Nuts::default().draws(50).sample(&model).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn shapes() {
    assert_says(
        |m| {
            let beta = m.params("beta", 3, Flat);
            m.observe("y", [1.0], Normal::new(m.var([[1.0, 2.0]]).dot(beta), 1.0));
        },
        "in `y`: the matrix product cannot combine a 1 x 2 matrix with a vector of length 3 (involving `beta`)",
    );
    assert_says(|m| _ = m.params("z", 3, Normal::new([0.0; 2], 1.0)), "in `z`: the prior cannot combine");
    assert_says(|m| _ = m.observe("y", 1.0, Normal::new(m.params("z", 2, Flat), 1.0)), "in `y`: observing cannot");
    assert_says(|m| _ = m.params("z", 2, Flat).gather(&[2]), "index 2 is out of range");
    assert_says(|m| _ = m.param("z", Flat.ordered()), "in `z`: the constraint needs a vector");
    assert_says(|m| _ = m.params("z", (usize::MAX, 2), Flat), "in `z`: the computation holds more than");
    assert_says(|m| _ = m.param("z", LkjCholesky::new(1_000_000, 1.0)), "in `z`: the computation holds more than");
}

#[test]
fn arguments_and_data() {
    assert_says(
        |m| _ = m.param("mu", Normal::new(0.0, -1.0)),
        "in `mu`: Normal: the sd must be positive and finite, but is -1",
    );
    assert_says(|m| _ = m.param("u", Uniform::new(2.0, 1.0)), "in `u`: a constraint: the upper bound minus the lower");
    assert_says(|m| _ = m.observe("y", [1.0, f64::NAN], Normal::new(m.param("mu", Flat), 1.0)), "at index 1 it is NaN");
    assert_says(|m| _ = m.observe("y", [1, -1], PoissonLog::new(m.param("mu", Flat))), "in `y`: PoissonLog");
    assert_says(|m| _ = m.param("k", Poisson::new(1.0)), "`k` is discrete");
    assert_says(|m| _ = m.observe("y", 1.0, Normal::new(m.param("mu", Flat), 1.0).positive()), "`y` is observed under");
    assert_says(|m| _ = m.record("x", m.param("x", Flat)), "`x` is used twice");
}

#[test]
fn failed_starts() {
    assert_says(
        |m| _ = m.observe("y", 1.0, Normal::new(0.0, -m.param("sd", HalfNormal::new(1.0)))),
        "no starting point was found: in `y`: Normal: the sd must be positive",
    );
    assert_says(|m| _ = m.observe("y", 9, BinomialLogit::new(5, m.param("x", Flat))), "the log density of `y` is -inf");
    assert_says(
        |m| {
            m.param("a", Normal::standard());
            m.factor("cusp", (0.0 * m.param("b", Normal::standard())).sqrt());
        },
        "the gradient with respect to `b`",
    );
}

#[test]
fn mistakes_in_a_branch_that_the_first_run_did_not_take() {
    assert_says(
        |m| {
            if m.param("x", Normal::standard()) > 0.5 {
                m.param("extra", Normal::standard());
            }
        },
        "`extra` changes its place or shape",
    );
    assert_says(
        |m| {
            let x = m.params("x", 1, Normal::standard());
            m.factor("term", x.at(usize::from(x > 0.5)));
        },
        "in `term`: index 1",
    );
}

#[test]
fn given_values() {
    let model = |m: &Scope| {
        let weights = m.param("weights", Dirichlet::new([1.0; 2]));
        m.param("sd", HalfNormal::new(1.0));
        m.observe("y", [0, 1], Categorical::new(weights));
    };
    let posterior = Posterior::new(&model).unwrap();
    let start = |values: Values| posterior.unconstrain(&values).unwrap_err();
    assert_eq!(start(Values::new().with("sd", -1.0)), Error::OutsideSupport("sd".into()));
    assert_eq!(start(Values::new().with("weights", [0.5, 0.7])), Error::OutsideSupport("weights".into()));
    assert_eq!(start(Values::new().with("sigma", 1.0)), Error::UnknownName("sigma".into()));
    assert!(matches!(start(Values::new().with("weights", 1.0)), Error::ValueShape { .. }));

    assert!(matches!(posterior.with_data(Values::new().with("y", [0])), Err(Error::ValueShape { .. })));
    assert!(matches!(posterior.with_data(Values::new().with("y", [0, 2])), Err(Error::Statement { .. })));
    assert_eq!(posterior.with_data(Values::new().with("sd", 1.0)).unwrap_err(), Error::UnknownName("sd".into()));
    assert_eq!(posterior.constrain(&[0.0]), Err(Error::PositionLength { expected: 2, found: 1 }));
}

#[test]
fn priors_that_cannot_be_simulated() {
    let message = |model: fn(&Scope)| Posterior::new(&model).unwrap().prior_predictive(1, 1).unwrap_err().to_string();
    let proper = |m: &Scope| _ = m.param("x", Normal::standard());
    assert!(matches!(Posterior::new(&proper).unwrap().prior_predictive(usize::MAX, 1), Err(Error::TooLarge { .. })));
    assert!(message(|m| _ = m.param("x", Flat)).starts_with("in `x`: a flat prior"));
    assert!(message(|m| m.factor("pull", m.param("x", Normal::standard()))).contains("`pull` is a custom term"));
    let dependent = |m: &Scope| _ = m.param("x", Normal::new(m.param("mu", Normal::standard()), 1.0).positive());
    assert!(message(dependent).starts_with("in `x`: a restricted distribution"));
}
