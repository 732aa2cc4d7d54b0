//! Rows of unequal noise, which a model of equal rows would count as dimensions.

use ndarray::Array2;

use crate::data::{assert_between, assert_says, covariance, normals, pca, rng, with_gaps};

/// A signal of rank 3, noise of sd 0.5, and a log-normal factor for each row.
fn parts((rows, columns): (usize, usize), spread: f64) -> [Array2<f64>; 3] {
    let rng = &mut rng(7);
    let signal = normals((rows, 3), rng).dot(&normals((3, columns), rng));
    [signal, normals((rows, columns), rng) * 0.5, (normals((rows, 1), rng) * spread).exp()]
}

#[test]
fn noisy_rows_are_no_dimension_whatever_the_shape_and_the_gaps() {
    for (shape, gaps) in [((200, 20), 0.0), ((30, 150), 0.0), ((300, 30), 0.1)] {
        let [signal, noise, factors] = parts(shape, 0.5);
        pca(&with_gaps((signal + noise * factors).view(), gaps, &mut rng(8)), 3);
    }
}

#[test]
fn a_few_wild_rows_are_named_and_one_gap_changes_nothing() {
    let [signal, mut noise, _] = parts((200, 30), 0.0);
    [4, 50, 120].into_iter().for_each(|row| noise.row_mut(row).mapv_inplace(|value| 15.0 * value));
    let mut table = signal + noise;
    for _ in 0..2 {
        assert_says(pca(&table, 3).notes(), &["little weight", "rows 5, 51, 121."]);
        table[[7, 7]] = f64::NAN;
    }
}

#[test]
fn the_noisiest_rows_get_intervals_that_cover() {
    let [signal, noise, factors] = parts((1500, 40), 0.5);
    let values = signal + noise * &factors;
    let table = with_gaps(values.view(), 0.2, &mut rng(9));
    let filled = pca(&table, 3).impute_with_intervals(&table, 0.9).unwrap();
    // A tenth of the factors are above this.
    let cells = table.indexed_iter().filter(|((row, _), value)| value.is_nan() && factors[[*row, 0]] > 1.9);
    let hits: Vec<bool> =
        cells.map(|(cell, _)| (filled.lower[cell]..=filled.upper[cell]).contains(&values[cell])).collect();
    assert_between(hits.iter().filter(|hit| **hit).count() as f64 / hits.len() as f64, 0.85, 0.93);
}

#[test]
fn rows_of_unequal_scale_are_simulated_with_the_variance_of_the_data() {
    let [signal, noise, factors] = parts((300, 30), 0.5);
    let table = (signal + noise) * factors;
    let simulated = pca(&table, 3).simulate(4000, 1).unwrap();
    assert_between(covariance(simulated.view()).diag().sum() / covariance(table.view()).diag().sum(), 0.8, 1.25);
}

#[test]
fn an_exact_signal_is_not_taken_for_noisy_rows() {
    let [signal, ..] = parts((100, 12), 0.0);
    let fit = pca(&signal, 3);
    assert!(!fit.notes().iter().any(|note| note.contains("noisier")), "{fit}");
}
