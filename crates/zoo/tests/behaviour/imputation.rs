//! Filled gaps are close to what was hidden, and their intervals hold it as often as they claim.

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use stickbreak_zoo::{BayesianPca, Fit};

use crate::data::*;

/// The cells that are gaps, with the observed ones checked to be untouched in each of `filled`.
fn gaps(table: &Array2<f64>, filled: &[&Array2<f64>]) -> Vec<(usize, usize)> {
    let (gaps, observed): (Vec<_>, Vec<_>) = table.indexed_iter().partition(|(_, value)| value.is_nan());
    assert!(observed.iter().all(|&(cell, value)| filled.iter().all(|filled| filled[cell] == *value)));
    gaps.into_iter().map(|(cell, _)| cell).collect()
}

fn share(hits: impl ExactSizeIterator<Item = bool>) -> f64 {
    let all = hits.len();
    hits.filter(|hit| *hit).count() as f64 / all as f64
}

#[test]
fn intervals_cover_nine_in_ten_real_values_of_unequal_noise() {
    let rng = &mut rng(20);
    let means = Truth::reals((400, 30), 4, rng).means;
    let values = &means + normals(means.dim(), rng) * Array1::linspace(0.3, 1.5, 30);
    let table = with_gaps(values.view(), 0.25, rng);
    let filled = pca(&table, 4).impute_with_intervals(&table, 0.9).unwrap();
    let gaps = gaps(&table, &[&filled.mean, &filled.lower, &filled.upper]);

    let covered = |&gap: &(usize, usize)| (filled.lower[gap]..=filled.upper[gap]).contains(&values[gap]);
    assert_between(share(gaps.iter().map(covered)), 0.88, 0.92);
    let error = |guesses: &Array2<f64>| root_mean_square(gaps.iter().map(|&gap| guesses[gap] - values[gap]));
    assert_between(error(&filled.mean) / error(&means), 1.0, 1.15);
}

/// A count's interval must cover too much, so its rank among the draws is what is measured, with ties broken at random.
fn assert_counts_are_covered(fit: &Fit, table: &Array2<f64>, truth: &Truth) {
    let (rng, drawn) = (&mut rng(21), fit.draw_gaps(table).unwrap());
    let filled = fit.impute_with_intervals(table, 0.9).unwrap();
    assert_eq!(drawn.cells, gaps(table, &[&filled.mean, &filled.lower, &filled.upper]));
    let is_central = drawn.cells.iter().zip(drawn.draws.rows()).map(|(&gap, draws)| {
        let below = draws.iter().filter(|&&draw| draw < truth.values[gap]).count();
        let tied = draws.iter().filter(|&&draw| draw == truth.values[gap]).count();
        (0.05..0.95).contains(&((below as f64 + rng.random::<f64>() * (tied + 1) as f64) / (draws.len() + 1) as f64))
    });
    assert_between(share(is_central), 0.88, 0.92);

    let covered = |&gap: &(usize, usize)| (filled.lower[gap]..=filled.upper[gap]).contains(&truth.values[gap]);
    assert_between(share(drawn.cells.iter().map(covered)), 0.89, 0.96);
    let total = |table: &Array2<f64>| drawn.cells.iter().map(|&gap| table[gap]).sum::<f64>();
    assert_between(total(&filled.mean) / total(&truth.means), 0.97, 1.03);
}

#[test]
fn intervals_cover_nine_in_ten_overdispersed_counts() {
    let truth = Truth::counts((200, 60), 2, 0.1, &mut rng(22));
    let table = with_gaps(truth.values.view(), 0.25, &mut rng(23));
    let fit = factorize(&table, 2);
    assert_counts_are_covered(&fit, &table, &truth);
    assert_between(fit.quantity("dispersion").unwrap().mean, 0.09, 0.11);
}

#[test]
fn intervals_cover_nine_in_ten_counts_of_rows_old_and_new() {
    assert_counts_are_covered(&COUNTS_FIT, &with_gaps(COUNTS.values.view(), 0.2, &mut rng(24)), &COUNTS);
}

/// The sum of row and column effects that fits the observed cells best, with each effect shrunk a little.
fn additive_fit(table: &Array2<f64>) -> Array2<f64> {
    let observed = table.mapv(|value| f64::from(!value.is_nan()));
    let mut fitted = Array2::from_elem(table.dim(), 3.0);
    for axis in [Axis(0), Axis(1)].repeat(3) {
        let residuals = (table - &fitted).mapv(|residual| if residual.is_nan() { 0.0 } else { residual });
        fitted += &(residuals.sum_axis(axis) / (observed.sum_axis(axis) + 2.0)).insert_axis(axis);
    }
    fitted
}

#[test]
fn sparse_ratings_are_predicted_better_than_by_row_and_column_means() {
    let rng = &mut rng(25);
    let tastes = Truth::reals((300, 200), 2, rng).means * 0.5;
    let biases = (normals((300, 1), rng) + normals((1, 200), rng)) * 0.4;
    let ratings = (tastes + biases + normals((300, 200), rng) * 0.5 + 3.0).round().clamp(1.0, 5.0);
    let table = with_gaps(ratings.view(), 0.88, rng);
    let filled = BayesianPca::new().warmup(150).draws(150).fit(table.view()).unwrap().impute(&table).unwrap();
    let gaps = gaps(&table, &[&filled]);
    let error = |guesses: &Array2<f64>| root_mean_square(gaps.iter().map(|&gap| guesses[gap] - ratings[gap]));
    assert_between(error(&filled) / error(&additive_fit(&table)), 0.0, 0.85);
}

#[test]
fn a_table_that_is_mostly_gaps_is_scored_filled_and_screened() {
    let rng = &mut rng(24);
    let Truth { means, values, .. } = Truth::reals((300, 150), 3, rng);
    let mut table = with_gaps(values.view(), 0.85, rng);
    table[[4, 7]] = values[[4, 7]] + 30.0 * NOISE_SD;
    let fit = pca(&table, 3);
    let filled = fit.impute_with_intervals(&table, 0.9).unwrap();
    let gaps = gaps(&table, &[&filled.mean]);
    let covered = |&gap: &(usize, usize)| (filled.lower[gap]..=filled.upper[gap]).contains(&values[gap]);
    assert_between(share(gaps.iter().map(covered)), 0.88, 0.92);
    let error = |guesses: &Array2<f64>| root_mean_square(gaps.iter().map(|&gap| guesses[gap] - values[gap]));
    assert_between(error(&filled.mean) / error(&means), 1.0, 1.2);
    assert!(fit.misfit(&table).unwrap().strays.iter().any(|stray| (stray.row, stray.column) == (4, 7)));

    // A row's scores do not depend on the rows that come with it.
    let (all, alone) = (fit.project(&table).unwrap(), fit.project(&table.select(Axis(0), &[9])).unwrap());
    assert_between(root_mean_square(&all.mean.row(9) - &alone.mean.row(0)), 0.0, 1e-6);
}
