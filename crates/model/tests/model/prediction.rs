//! Carrying a fit to new data.

use stickbreak_model::Error;
use stickbreak_model::prelude::*;

use crate::assert_close;

/// Pins the line at `2 + 5x`.
fn line(m: &Scope) {
    let (level, slope) = (m.param("level", Flat), m.param("slope", Flat.positive()));
    m.observe("y", [2.0, 7.0, 12.0], Normal::new(level + slope * [0.0, 1.0, 2.0], 0.01));
}

#[test]
fn parameters_are_matched_by_name_whatever_their_order_and_transform() {
    let fit = Nuts::default().draws(200).sample(&line).unwrap();
    let elsewhere = |m: &Scope| {
        let (slope, level) = (m.param("slope", Flat), m.param("level", Exponential::new(1.0)));
        m.observe("y", [21.0], Normal::new(m.record("mean", level + slope * 4.0), 1.0));
    };
    let predicted = fit.predict(&elsewhere, 1).unwrap();
    assert_eq!(predicted.names(), ["mean", "y[1]"]);
    let means = &fit.draws().get("level").unwrap() + &fit.draws().get("slope").unwrap() * 4.0;
    assert_eq!(predicted.get("mean").unwrap(), means);
    assert_close(predicted.get("y[1]").unwrap().mean().unwrap(), 22.0, 0.15);
    assert_close(predicted.get("y[1]").unwrap().std(1.0), 1.0, 0.1);

    let held_out = fit.log_likelihood_of(&elsewhere).unwrap();
    assert_close(held_out.values()[[3, 7, 0]], Normal::new(means[[3, 7]], 1.0).ln_pdf(21.0), 1e-12);
}

#[test]
fn a_parameter_that_was_not_fitted_is_an_error_unless_it_is_called_new() {
    let fit = Nuts::default().draws(200).sample(&line).unwrap();
    let new_group = |m: &Scope| _ = m.record("mean", m.param("group", Normal::new(m.param("level", Flat), 3.0)));
    assert_eq!(fit.predict(&new_group, 1), Err(Error::NotFitted("group".into())));
    assert_eq!(fit.predict_with_new(&new_group, &["grop"], 1), Err(Error::UnknownName("grop".into())));
    let predicted = fit.predict_with_new(&new_group, &["group"], 1).unwrap();
    assert_close(predicted.values().mean().unwrap(), 2.0, 0.4);
    assert_close(predicted.values().std(1.0), 3.0, 0.3);

    let wider = |m: &Scope| _ = m.record("copy", m.params("slope", 2, Flat));
    assert!(matches!(fit.predict(&wider, 1), Err(Error::ValueShape { .. })));
}

#[test]
fn a_model_with_nothing_to_draw_says_so() {
    let custom = |m: &Scope| m.log_likelihood("y", -m.param("x", Normal::standard()).square());
    let fit = Nuts::default().draws(10).sample(&custom).unwrap();
    assert_eq!(fit.posterior_predictive(1), Err(Error::NothingToDraw));
    assert_eq!(fit.predict(&custom, 1), Err(Error::NothingToDraw));
}
