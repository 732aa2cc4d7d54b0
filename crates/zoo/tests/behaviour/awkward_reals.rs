//! Tables of real values with something awkward about them.

use ndarray::{Array1, Array2, Axis, array, s};
use stickbreak_zoo::{BayesianPca, Estimate, Fit, RealData};

use crate::data::*;

/// Asserts that the fit of the usual table, with each column scaled and shifted and perhaps their order reversed, is
/// the usual fit to within half a posterior sd.
fn assert_same_fit(units: &Array1<f64>, shift: f64, step: isize) {
    let change = |table: Array2<f64>| (table * units + shift).slice(s![.., ..;step]).to_owned();
    let undo = |table: Array2<f64>| (table.slice(s![.., ..;step]).to_owned() - shift) / units;
    let (fit, usual) = (pca(&change(reals()), 3), &*REALS_FIT);

    // Signs are arbitrary, and so are directions among dimensions of like strength, so compare the outer products.
    let ours = &fit.loadings().slice(s![..;step, ..]).t() / units;
    let Estimate { mean: theirs, sd } = &usual.components().loadings;
    let spread = theirs.pow2().dot(&sd.pow2().t());
    let errors = (ours.t().dot(&ours) - theirs.dot(&theirs.t())) / (&spread + &spread.t()).sqrt();
    assert_between(root_mean_square(errors), 0.0, 0.5);
    let noise =
        |fit: &Fit| Array1::from_iter((1..=20).map(|at| fit.quantity(&format!("noise_sd[{at}]")).unwrap().mean));
    // A column of 200 rows fixes its own noise to about 5%, which is all that is left when units rule out pooling.
    let ratios = &noise(&fit).slice(s![..;step]) / units / noise(usual);
    assert_between(root_mean_square(ratios.ln()), 0.0, 0.05);

    let rows = with_gaps(REALS.values.slice(s![-50.., ..]), 0.3, &mut rng(3));
    let (ours, theirs) = (undo(fit.impute(&change(rows.clone())).unwrap()), usual.impute(&rows).unwrap());
    assert_between(root_mean_square(ours - theirs), 0.0, 0.1 * NOISE_SD);
}

#[test]
fn a_clean_table_gives_its_rank_and_its_noise() {
    assert!(REALS_FIT.dimension().probabilities[3] > 0.9 && REALS_FIT.warnings().is_empty(), "{}", *REALS_FIT);
    for column in 1..=20 {
        assert_between(REALS_FIT.quantity(&format!("noise_sd[{column}]")).unwrap().mean / NOISE_SD, 0.85, 1.15);
    }
}

#[test]
fn tiny_or_huge_units_and_a_huge_mean_change_nothing() {
    for (unit, shift) in [(1e-9, 0.0), (1e9, 0.0), (1.0, 1e9)] {
        assert_same_fit(&Array1::from_elem(20, unit), shift, 1);
    }
}

#[test]
fn one_column_in_other_units_changes_nothing() {
    assert_same_fit(&Array1::from_shape_fn(20, |column| if column == 4 { 1000.0 } else { 1.0 }), 0.0, 1);
}

#[test]
fn the_order_of_columns_changes_nothing() {
    assert_same_fit(&Array1::ones(20), 0.0, -1);
}

/// Fits the usual table with `odd` as its eighth column, checks that it is set aside for this reason and stays in
/// every output, and returns that column imputed where it was hidden, and simulated.
fn set_aside(odd: Array1<f64>, reason: &str) -> (Array1<f64>, Array2<f64>) {
    let mut table = reals().select(Axis(1), &(0..7).chain([0]).chain(7..20).collect::<Vec<_>>());
    table.column_mut(7).assign(&odd);
    let mut data = RealData::new(21).unwrap();
    data.push(table.view()).unwrap();
    let names = (0..21).map(|column| if column == 7 { "odd".into() } else { format!("x{column}") }).collect();
    let fit = finding(3, BayesianPca::new().fit_data(&data.named(names)).unwrap());

    assert_says(fit.notes(), &["Set aside", reason, "column odd"]);
    assert_eq!((fit.shape().columns, fit.loadings().dim(), fit.observed_mean().len()), (21, (21, 3), 21));
    assert!(fit.quantity("noise_sd[21]").is_some() && fit.project(&table).unwrap().mean.iter().all(|x| x.is_finite()));
    table.column_mut(7).fill(f64::NAN);
    (fit.impute(&table).unwrap().column(7).to_owned(), fit.simulate(10, 1).unwrap())
}

#[test]
fn a_constant_column_is_set_aside_and_stays_constant() {
    let (imputed, simulated) = set_aside(Array1::from_elem(FITTED_ROWS, 0.1), "constant");
    assert!(imputed.iter().chain(simulated.column(7)).all(|&value| value == 0.1));
}

#[test]
fn a_repeated_column_is_set_aside_and_follows_its_original() {
    let original = reals().column(2).to_owned();
    let (imputed, simulated) = set_aside(original.clone(), "repeated");
    assert_between(root_mean_square(imputed - original), 0.0, 1e-9);
    assert_between(root_mean_square(&simulated.column(7) - &simulated.column(2)), 0.0, 1e-9);
}

#[test]
fn an_empty_column_is_set_aside_and_stays_empty() {
    let (imputed, simulated) = set_aside(Array1::from_elem(FITTED_ROWS, f64::NAN), "empty");
    assert!(imputed.iter().chain(simulated.column(7)).all(|value| value.is_nan()));
}

#[test]
fn a_column_with_one_value_is_set_aside_and_filled_with_it() {
    let (imputed, _) =
        set_aside(Array1::from_shape_fn(FITTED_ROWS, |row| if row == 9 { 4.0 } else { f64::NAN }), "single");
    assert!(imputed.iter().all(|&value| value == 4.0));
}

#[test]
fn rows_that_sum_to_zero_are_reported_and_predicted_as_such() {
    let mut table = centred(reals().t()).reversed_axes();
    let fit = pca(&table, 3);
    assert_says(fit.notes(), &["1 exact linear dependence"]);
    assert_between(root_mean_square(fit.simulate(100, 1).unwrap().sum_axis(Axis(1))), 0.0, 1e-6);
    let hidden = std::mem::replace(&mut table[[0, 5]], f64::NAN);
    assert_between(fit.impute(&table).unwrap()[[0, 5]] - hidden, -1e-6, 1e-6);
}

#[test]
fn empty_and_nearly_empty_rows_stay_in_place_and_shrink_to_the_means() {
    let mut table = reals() + 10.0;
    let (means, sds) = (table.mean_axis(Axis(0)).unwrap(), table.std_axis(Axis(0), 0.0));
    table.row_mut(3).fill(f64::NAN);
    table.slice_mut(s![10..20, 1..]).fill(f64::NAN);
    let fit = pca(&table, 3);
    let (filled, scores) =
        (fit.impute_with_intervals(&table, 0.9).unwrap(), fit.clone().whitened().project(&table).unwrap());
    assert_eq!((filled.mean.dim(), filled.mean.row(4)), (table.dim(), table.row(4)));

    // In units of each column's sd, 90% of a normal spans 3.29.
    let (offsets, widths) = ((&filled.mean - &means) / &sds, (&filled.upper - &filled.lower) / &sds);
    assert_between(root_mean_square(offsets.row(3).to_owned()), 0.0, 0.1);
    assert_between(widths.row(3).mean().unwrap(), 3.0, 3.6);
    assert_between(root_mean_square(offsets.slice(s![10..20, 1..]).to_owned()), 0.1, 0.8);
    assert_between(widths.slice(s![10..20, 1..]).mean().unwrap(), 2.3, 3.3);
    assert!(scores.mean.row(3).iter().all(|mean| mean.abs() < 0.1));
    assert!(scores.sd.row(3).iter().all(|sd| (0.75..1.25).contains(sd)), "{}", scores.sd.row(3));
}

#[test]
fn pure_noise_has_no_dimension_and_every_call_works() {
    let table = normals((200, 20), &mut rng(4));
    let (fit, rows) = (pca(&table, 0), with_gaps(table.view(), 0.2, &mut rng(5)));
    assert_eq!((fit.dimension().for_share, fit.loadings().dim()), ([0; 4], (20, 0)));
    assert!(fit.validate().is_ok() && fit.pattern(0).is_none() && fit.to_string().contains("no detectable dimension"));
    assert_eq!(fit.project(&rows).unwrap().mean.dim(), (200, 0));
    assert_between(fit.simulate(500, 1).unwrap().std(0.0), 0.95, 1.05);
    let filled = fit.impute_with_intervals(&rows, 0.9).unwrap();
    let gaps = fit.draw_gaps(&rows).unwrap().cells;
    assert_between(root_mean_square(gaps.iter().map(|&gap| filled.mean[gap])), 0.0, 0.2);
    assert_between(root_mean_square(gaps.iter().map(|&gap| filled.upper[gap] - filled.lower[gap])), 3.1, 3.5);
}

#[test]
fn a_wide_table_gives_its_rank_and_lowers_an_impossible_cap() {
    let table = Truth::reals((30, 300), 3, &mut rng(6)).values;
    pca(&table, 3);
    let fit = finding(3, BayesianPca::new().max_dimensions(500).fit(table.view()).unwrap());
    assert_says(fit.notes(), &["cap of 500", "lowered to 29"]);
}

#[test]
fn a_cap_that_binds_is_a_warning_and_none_binds_by_default() {
    let table = Truth::reals((200, 40), 12, &mut rng(7)).values;
    assert_says(BayesianPca::new().max_dimensions(5).fit(table.view()).unwrap().warnings(), &["cap of 5", "binds"]);
    assert!(pca(&table, 12).warnings().is_empty());
}

#[test]
fn factors_of_equal_strength_determine_only_their_plane() {
    let waves = |length: usize, turns: f64| {
        let angles = Array1::from_shape_fn(length, |at| std::f64::consts::TAU * turns * at as f64 / length as f64);
        ndarray::stack![Axis(0), angles.cos(), angles.sin()] * 2_f64.sqrt()
    };
    let table = waves(200, 7.0).t().dot(&waves(20, 1.0)) + normals((200, 20), &mut rng(8)) * NOISE_SD;
    let fit = pca(&table, 2);
    assert_says(fit.notes(), &["Dimensions 1 and 2", "only the plane"]);
    // Averaging loadings that turn freely in their plane would shrink them.
    let (ours, truth) = (fit.loadings().dot(&fit.loadings().t()), waves(20, 1.0).t().dot(&waves(20, 1.0)));
    assert_between(root_mean_square(ours - truth), 0.0, 0.15);

    let apart = (waves(200, 7.0).reversed_axes() * array![1.0, 0.4]).dot(&waves(20, 1.0));
    assert!(pca(&(apart + normals((200, 20), &mut rng(8)) * NOISE_SD), 2).notes().is_empty());
}
