//! Counts with the flaws of real tables keep their rank, however they are stored.

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use stickbreak_zoo::{CountData, CountNoise, Factorization, Until};

use crate::data::*;

#[test]
fn columns_of_unequal_dispersion_are_no_dimension() {
    let (rng, mut table) = (&mut rng(70), counts());
    for (column, dispersion) in Array1::logspace(10.0, -2.0, 0.0, 60).into_iter().enumerate() {
        let means = COUNTS.means.slice(ndarray::s![..FITTED_ROWS, column..=column]);
        table.column_mut(column).assign(&draw_counts(means, dispersion, rng).column(0));
    }
    assert_between(factorize(&table, 3).quantity("dispersion_spread").unwrap().mean, 1.0, 1.8);
}

#[test]
fn dropouts_are_measured_and_wild_counts_are_listed() {
    let rng = &mut rng(71);
    let mut table = counts().mapv(|count| if rng.random_bool(0.15) { 0.0 } else { count });
    table[[9, 9]] = 40.0 * (COUNTS.means[[9, 9]] + 1.0).round();
    let fit = factorize(&table, 3);
    assert_between(fit.quantity("dropout_share").unwrap().mean, 0.13, 0.17);
    let strays = fit.misfit(&table).unwrap().strays;
    let stray = strays.iter().find(|stray| (stray.row, stray.column) == (9, 9)).unwrap();
    assert!(strays.len() < 4 && stray.expected < 2.0 * COUNTS.means[[9, 9]], "{strays:?}");
}

#[test]
fn a_sparse_table_gives_the_draws_of_the_dense_one() {
    let table = counts().mapv(|count| (count / 12.0).floor());
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in table.rows() {
        for (column, count) in (0..).zip(row).filter(|(_, count)| **count > 0.0) {
            columns.push(column);
            values.push(*count as u32);
        }
        starts.push(values.len());
    }
    let (model, exposure) = (Factorization::new().warmup(10).draws(10), Array1::linspace(1.0, 2.0, FITTED_ROWS));
    let sparse = CountData::sparse(60, starts, columns, values).unwrap().with_row_exposure(exposure.view()).unwrap();
    let dense = CountData::table(table.view(), Some(exposure.view().insert_axis(Axis(1)))).unwrap();
    let [sparse, dense] = [sparse, dense].map(|data| model.fit_data(&data).unwrap());
    assert_between(
        sparse.quantity("singular_value[1]").unwrap().mean / dense.quantity("singular_value[1]").unwrap().mean,
        0.98,
        1.02,
    );
    for (starts, columns) in [(vec![0, 2], vec![1, 1]), (vec![0, 2], vec![1, 60]), (vec![0, 3], vec![1, 2])] {
        assert!(CountData::sparse(60, starts, columns, vec![1, 1]).is_err());
    }
}

#[test]
fn successes_out_of_trials_give_the_rank_of_their_log_odds() {
    let (rng, trials) = (&mut rng(72), Array2::from_elem((FITTED_ROWS, 1), 12.0));
    let chances = Truth::reals((FITTED_ROWS, 30), 2, rng).means.mapv(|log_odds| 1.0 / (1.0 + (-log_odds).exp()));
    let table = chances.mapv(|chance| (0..12).filter(|_| rng.random_bool(chance)).count() as f64);
    let fit = |trials: &Array2<f64>| {
        Factorization::new()
            .noise(CountNoise::Binomial)
            .fit_data(&CountData::table(table.view(), Some(trials.view())).unwrap())
    };
    let hidden = with_gaps(table.view(), 0.1, rng);
    let rows = stickbreak_zoo::NewRows { values: hidden.view(), exposure: Some(trials.view()) };
    let filled = finding(2, fit(&trials).unwrap()).impute(rows).unwrap();
    let errors =
        hidden.indexed_iter().filter(|(_, value)| value.is_nan()).map(|(cell, _)| filled[cell] / 12.0 - chances[cell]);
    assert_between(root_mean_square(errors), 0.0, 0.07);
    assert!(fit(&(trials - 1.0)).unwrap_err().to_string().contains("12 successes of 11 trials"));
}

#[test]
fn a_costly_fit_stops_once_settled_near_the_converged_answer() {
    let [settled, converged] = [Until::Settled, Until::Converged]
        .map(|until| finding(3, Factorization::new().until(until).fit(COUNTS.values.view()).unwrap()));
    assert!(!settled.converged() && settled.warnings().is_empty() && converged.converged());
    assert!(settled.run().steps < converged.run().steps);
    for name in ["strength[1]", "strength[3]"] {
        assert_between(settled.quantity(name).unwrap().mean / converged.quantity(name).unwrap().mean, 0.98, 1.02);
    }
}

#[test]
fn a_row_that_is_like_no_other_is_named_and_is_no_dimension() {
    let (rng, mut table) = (&mut rng(73), counts());
    table.row_mut(4).mapv_inplace(|_| rng.random_range(300.0..9000.0_f64).round());
    let fit = factorize(&table, 3);
    assert_says(fit.notes(), &["like no other", "row 5."]);
    assert_between(
        fit.quantity("singular_value[1]").unwrap().mean / COUNTS_FIT.quantity("singular_value[1]").unwrap().mean,
        0.9,
        1.1,
    );
}

#[test]
fn a_column_of_years_or_of_site_numbers_is_no_dimension() {
    for (first, distinct) in [(1990, 30), (1001, usize::MAX)] {
        let mut table = counts();
        table.column_mut(0).indexed_iter_mut().for_each(|(row, cell)| *cell = (first + row % distinct) as f64);
        factorize(&table, 3);
    }
}

#[test]
fn independent_columns_with_heavy_tails_have_no_dimension_and_keep_their_tails() {
    let rng = &mut rng(74);
    // Each column mixes a usual level with a rarer one that is ten times as high, as counts from two habitats do.
    let level = |(_, column): (usize, usize)| (2 + column % 9) as f64 * if rng.random_bool(0.15) { 10.0 } else { 1.0 };
    let means = Array2::from_shape_fn((150, 60), level);
    let table = draw_counts(means.view(), 0.5, rng);
    let (fit, gappy) = (factorize(&table, 0), with_gaps(table.view(), 0.2, rng));
    let filled = fit.impute_with_intervals(&gappy, 0.9).unwrap();
    let hidden: Vec<_> = gappy.indexed_iter().filter(|(_, count)| count.is_nan()).map(|(cell, _)| cell).collect();
    let imputed = hidden.iter().map(|&cell| filled.mean[cell]).sum::<f64>() / hidden.len() as f64;
    let covered = hidden.iter().filter(|&&cell| (filled.lower[cell]..=filled.upper[cell]).contains(&table[cell]));
    assert_between(imputed / table.mean().unwrap(), 0.85, 1.15);
    assert_between(covered.count() as f64 / hidden.len() as f64, 0.88, 0.98);
    assert_between(fit.simulate(2000, 1).unwrap().mean().unwrap() / table.mean().unwrap(), 0.85, 1.15);
}
