//! Real values with the flaws of real tables keep their rank, and are predicted within their range.

use ndarray::{Array2, Axis, concatenate, s};
use stickbreak_zoo::{BayesianPca, Error, RealNoise, Treatment};

use crate::data::*;

/// Asserts that every imputation, bound and simulation of a table passes a test.
fn assert_predictions(table: &Array2<f64>, fit: &stickbreak_zoo::Fit, test: impl Fn(usize, f64) -> bool) {
    let filled = fit.impute_with_intervals(&with_gaps(table.slice(s![..60, ..]), 0.3, &mut rng(60)), 0.99).unwrap();
    for values in [filled.mean, filled.lower, filled.upper, fit.simulate(500, 1).unwrap()] {
        assert_eq!(values.indexed_iter().find(|(cell, value)| !test(cell.1, **value)), None);
    }
}

#[test]
fn typos_are_listed_with_what_was_expected_and_are_not_replaced() {
    let (mut table, typos) = (reals() + 10.0, [(3, 2), (90, 11)]);
    typos.into_iter().for_each(|cell| table[cell] *= 100.0);
    table[[3, 5]] = f64::NAN;
    let fit = pca(&table, 3);
    let (misfit, filled) = (fit.misfit(&table).unwrap(), fit.impute(&table).unwrap());
    for cell in typos {
        let stray = misfit.strays.iter().find(|stray| (stray.row, stray.column) == cell).unwrap();
        assert!(stray.probability > 0.99 && stray.value == table[cell] && filled[cell] == table[cell]);
        assert_between(stray.expected - 10.0 - REALS.means[cell], -1.0, 1.0);
        assert!(misfit.surprise.iter().filter(|other| **other > misfit.surprise[cell.0]).count() < 2);
    }
    assert!(misfit.strays.len() < 5);
    assert_between(filled[[3, 5]] - 10.0 - REALS.means[[3, 5]], -1.0, 1.0);
}

#[test]
fn a_stand_in_is_named_and_is_never_predicted() {
    let table = with_gaps(reals().view(), 0.06, &mut rng(61)).mapv(|value| if value.is_nan() { -99.99 } else { value });
    let fit = pca(&table, 3);
    assert_says(fit.notes(), &["-99.99", "--missing"]);
    assert!(fit.simulate(500, 1).unwrap().iter().all(|value| *value > -30.0));
}

#[test]
fn a_floor_is_censored_and_nothing_is_predicted_under_it() {
    let table = reals().mapv(|value| value.max(-0.7));
    let fit = pca(&table, 3);
    assert_says(fit.notes(), &["floor or a ceiling"]);
    assert_predictions(&table, &fit, |_, value| value >= -0.7);
    let at_floor = |values: &Array2<f64>| values.mapv(|value| f64::from(value == -0.7)).mean().unwrap();
    assert_between(at_floor(&fit.simulate(4000, 1).unwrap()) / at_floor(&table), 0.93, 1.07);
}

#[test]
fn structure_that_multiplies_is_taken_on_a_log_scale_and_skewed_structure_that_adds_is_not() {
    let table = (reals() * 0.5).exp();
    let fit = pca(&table, 3);
    assert_eq!(fit.treatments(), [Some(Treatment::Log); 20]);
    assert_predictions(&table, &fit, |_, value| value > 0.0);

    let rng = &mut rng(62);
    let mixtures =
        (normals((200, 3), rng) * 0.7).exp().dot(&normals((3, 20), rng).exp()) + normals((200, 20), rng) * 0.05;
    assert_eq!(pca(&mixtures, 3).treatments(), [Some(Treatment::Real); 20]);
}

#[test]
fn ratings_yes_or_no_answers_and_real_values_mix_with_gaps() {
    let grade = |((_, column), value): ((usize, usize), f64)| match column % 3 {
        0 => f64::from(value > 0.5),
        1 => (value + 3.0).round().clamp(1.0, 5.0),
        _ => value,
    };
    let table =
        with_gaps(Array2::from_shape_fn((400, 20), |cell| grade((cell, REALS.values[cell]))).view(), 0.1, &mut rng(63));
    let fit = pca(&table, 3);
    assert_eq!(fit.treatments()[..3], [Treatment::Ordinal, Treatment::Ordinal, Treatment::Real].map(Some));
    assert_predictions(&table, &fit, |column, value| [0.0..=1.0, 1.0..=5.0, -30.0..=30.0][column % 3].contains(&value));
    assert!(fit.simulate(100, 1).unwrap().column(1).iter().all(|value| value.fract() == 0.0));
    assert!(fit.warnings().is_empty(), "{fit}");
}

#[test]
fn noise_that_carries_over_is_measured_and_rows_in_order_of_their_scores_are_not_taken_for_it() {
    let mut noise = normals((400, 20), &mut rng(64)) * 0.3;
    for row in 1..400 {
        let inherited = &noise.row(row - 1) * 0.8;
        noise.row_mut(row).scaled_add(1.0, &inherited);
    }
    assert_between(pca(&(noise + REALS.means.slice(s![..400, ..])), 3).carry_over(), 0.72, 0.86);

    let mut order: Vec<usize> = (0..FITTED_ROWS).collect();
    order.sort_by(|&first, &second| REALS.scores[[first, 0]].total_cmp(&REALS.scores[[second, 0]]));
    assert_eq!(pca(&reals().select(Axis(0), &order), 3).carry_over(), 0.0);
}

#[test]
fn continuous_rows_that_repeat_count_once_and_graded_ones_are_data() {
    let thrice = |table: &Array2<f64>| concatenate![Axis(0), *table, *table, *table];
    assert_says(pca(&thrice(&reals()), 3).notes(), &["Counted once", "rows 201, 202"]);
    let answers = reals().slice(s![.., ..6]).mapv(|value| f64::from(value > 0.0));
    let fit = BayesianPca::new().warmup(10).draws(10).fit(answers.view()).unwrap();
    assert!(!fit.notes().iter().any(|note| note.contains("Counted once")), "{fit}");
}

#[test]
fn a_row_in_other_units_is_named_and_changes_nothing() {
    let mut table = reals() + 10.0;
    table.row_mut(0).assign(&ndarray::Array1::linspace(400.0, 2500.0, 20));
    assert_says(pca(&table, 3).notes(), &["little weight", "row 1."]);
}

#[test]
fn treatments_can_be_imposed_and_impossible_ones_are_refused() {
    let (table, quick) = ((reals() * 0.5).exp(), BayesianPca::new().warmup(10).draws(10));
    let fit = quick.clone().treat(0, Treatment::Real).treat(1, Treatment::Ordinal).fit(table.view()).unwrap();
    assert_eq!(fit.treatments()[..3], [Treatment::Real, Treatment::Ordinal, Treatment::Log].map(Some));
    let plain = quick.clone().noise(RealNoise::Gaussian);
    assert_eq!(plain.fit(table.view()).unwrap().treatments(), [Some(Treatment::Real); 20]);
    for model in
        [quick.clone().treat(0, Treatment::Log), quick.treat(20, Treatment::Real), plain.treat(0, Treatment::Ordinal)]
    {
        assert!(matches!(model.fit(reals().view()), Err(Error::Setting(_))));
    }
}

#[test]
fn a_table_with_no_noise_is_told_its_exact_rank() {
    let fit = BayesianPca::new().fit(REALS.means.slice(s![..FITTED_ROWS, ..4])).unwrap();
    assert_says(&fit.answer(), &["exact rank 3"]);
}
