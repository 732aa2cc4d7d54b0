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
fn noisy_rows_get_less_weight_in_a_tall_table_and_in_a_wide_one() {
    for shape in [(200, 20), (30, 150)] {
        let [signal, noise, factors] = parts(shape, 0.5);
        assert_says(pca(&(signal + noise * factors), 3).notes(), &["noisier than others", "less weight"]);
    }
}

#[test]
fn with_gaps_the_detection_line_is_raised() {
    let [signal, noise, factors] = parts((300, 30), 0.25);
    let table = with_gaps((signal + noise * factors).view(), 0.1, &mut rng(8));
    assert_says(pca(&table, 3).notes(), &["noisier than others", "detection line was raised"]);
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
