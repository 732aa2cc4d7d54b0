//! Counts with something awkward about them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::{Array1, Array2, Axis, s};
use stickbreak_zoo::{AnswerSoFar, Factorization, Fit};

use crate::data::*;

fn assert_finite(fit: &Fit, (rows, columns): (usize, usize)) {
    let (components, dimension) = (fit.components(), fit.dimension().estimate);
    let scores = components.scores.as_ref().unwrap();
    assert_eq!((scores.mean.dim(), fit.loadings().dim()), ((rows, dimension), (columns, dimension)));
    let simulated = fit.simulate(20, 1).unwrap();
    let arrays = [&scores.mean, &scores.sd, &components.loadings.mean, &components.loadings.sd, &simulated];
    assert!(arrays.into_iter().flatten().chain(fit.draws().values()).all(|value| value.is_finite()));
}

/// The library takes counts as floats, so this is also the case of a table that was stored as floats.
#[test]
fn a_clean_table_gives_its_rank_and_its_pattern() {
    assert!(COUNTS_FIT.warnings().is_empty(), "{}", *COUNTS_FIT);
    assert_between(COUNTS_FIT.quantity("dispersion").unwrap().mean, 0.0, 0.005);
    let truth = centred(centred(COUNTS.means.slice(s![..FITTED_ROWS, ..]).ln().t()).t());
    let error = root_mean_square(COUNTS_FIT.running_sum(3).unwrap() - &truth);
    assert_between(error / root_mean_square(truth), 0.0, 0.25);
}

#[test]
fn a_row_and_a_column_of_zeros_keep_their_places() {
    let mut table = counts();
    table.row_mut(5).fill(0.0);
    table.column_mut(9).fill(0.0);
    let fit = factorize(&table, 3);
    assert_finite(&fit, table.dim());
    assert_between(fit.simulate(200, 1).unwrap().column(9).mean().unwrap(), 0.0, 0.2);
}

#[test]
fn a_border_that_is_always_black_stays_black() {
    let mut scene = Array2::zeros((10, 8));
    scene.slice_mut(s![1..9, 1..7]).assign(&COUNTS.means.slice(s![..8, ..6]));
    let means = scene.mapv(|mean: f64| mean.max(1e-300)).into_shape_with_order((1, 80)).unwrap();
    let images = draw_counts(means.broadcast((40, 80)).unwrap(), 0.0, &mut rng(9));
    let fit = Factorization::new().fit_stack(images.to_shape((40, 10, 8)).unwrap().view()).unwrap();
    assert_finite(&fit, (10, 8));
    let simulated = fit.simulate(400, 1).unwrap().mean_axis(Axis(0)).unwrap();
    for (simulated, mean) in simulated.into_iter().zip(scene) {
        assert_between(simulated - mean, -0.1 - mean.sqrt(), 0.1 + mean.sqrt());
    }
}

#[test]
fn means_a_million_times_as_large_give_the_same_rank() {
    let table = draw_counts((&COUNTS.means.slice(s![..FITTED_ROWS, ..]) * 1e6).view(), 0.0, &mut rng(10));
    assert_finite(&factorize(&table, 3), table.dim());
}

#[test]
fn one_count_of_a_billion_overflows_nothing_and_is_no_dimension() {
    for cell in [[17, 4], [3, 41], [150, 22]] {
        let mut table = counts();
        table[cell] = 1e9;
        assert_finite(&factorize(&table, 3), table.dim());
    }
}

#[test]
fn depth_alone_is_no_dimension_and_every_call_works() {
    let (profile, depths) = (COUNTS.means.row(0), Array1::logspace(10.0, 3.0, 6.0, FITTED_ROWS).insert_axis(Axis(1)));
    let means = depths * (&profile / profile.sum());
    let mut table = draw_counts(means.view(), 0.0, &mut rng(11));
    let fit = factorize(&table, 0);
    assert_finite(&fit, table.dim());
    assert_eq!(fit.project(&table).unwrap().mean.dim(), (FITTED_ROWS, 0));
    table.column_mut(0).fill(f64::NAN);
    assert_between(root_mean_square((&fit.impute(&table).unwrap().column(0) / &means.column(0)).ln()), 0.0, 0.03);
}

/// Such a table is scouted on some of its rows. False dimensions fade slowly in it, and would raise the truncation.
#[test]
fn the_other_rows_of_a_tall_sparse_table_do_not_turn_its_spare_components_into_dimensions() {
    const RANK: usize = 6;
    let rng = &mut rng(12);
    let pattern = Truth::reals((20_000, 100), RANK, rng).means * 0.4;
    let table = draw_counts((pattern + normals((1, 100), rng) - 2.0).exp().view(), 0.2, rng);
    let highest = Arc::new(AtomicUsize::new(0));
    let seen = highest.clone();
    let note = move |answer: AnswerSoFar| _ = seen.fetch_max(answer.estimate, Ordering::Relaxed);
    finding(RANK, Factorization::new().on_answer(note).fit(table.view()).unwrap());
    assert_between(highest.load(Ordering::Relaxed) as f64, RANK as f64, RANK as f64 + 4.0);
}
