//! The check of the gradient that comes before every fit.

use stickbreak_model::Error;
use stickbreak_model::prelude::*;

/// The square of one element of a long vector, beside a huge term. Its derivative is multiplied by `slip` where it is negative.
fn custom_square(slip: f64) -> impl Model {
    move |m: &Scope| {
        let x = m.params("x", 40, Normal::standard());
        m.observe("y", [1e6, 2e6], Normal::new(x.sum(), m.param("sd", HalfNormal::new(1.0))));
        let square = m.tape().scalar_function([x], move |[x], [partials]| {
            partials[16] = 2.0 * x[16] * if x[16] < 0.0 { slip } else { 1.0 };
            x[16] * x[16]
        });
        m.factor("square", -square);
    }
}

#[test]
fn a_wrong_partial_derivative_is_named_before_sampling() {
    assert_eq!(Posterior::new(&custom_square(1.0)).unwrap().check_derivatives(), Ok(()));
    for slip in [0.0, -1.0, 0.5] {
        let error = Nuts::default().sample(&custom_square(slip)).err().unwrap();
        assert!(matches!(&error, Error::WrongDerivative { name, .. } if name == "x[17]"), "{error}");
    }
    let mapped = |m: &Scope| m.factor("f", m.param("x", Normal::standard()).map(|x| (x.sin(), 1.01 * x.cos())));
    assert!(matches!(Advi::default().sample(&mapped), Err(Error::WrongDerivative { .. })));
}

#[test]
fn rough_densities_with_right_derivatives_pass() {
    let grid = || (0..30_000).map(|step| f64::from(step) / 1e4 - 1.5).collect::<Vec<_>>();
    let models: [&dyn Model; 5] = [
        &|m: &Scope| m.factor("jumps", (m.param("x", Flat) - grid()).heaviside()),
        &|m: &Scope| m.factor("kinks", -(m.param("x", Flat) - grid()).abs()),
        &|m: &Scope| m.factor("ripples", (1e6 * m.param("x", Flat)).sin()),
        &|m: &Scope| m.factor("rounding", (m.param("x", Flat) + 1e9).square() - 1e18),
        &|m: &Scope| m.factor("hidden", m.param("x", Normal::standard()).value()),
    ];
    for model in models {
        assert_eq!(Posterior::new(model).unwrap().check_derivatives(), Ok(()));
    }
}
