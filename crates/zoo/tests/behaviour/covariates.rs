//! The effects of covariates are fitted, are not counted, and serve predictions.

use ndarray::{Array2, s};
use stickbreak_zoo::{BayesianPca, CountData, Covariates, Error, Factorization, Fit, NewRows, RealData};

use crate::data::*;

fn batches(levels: usize) -> Vec<Option<String>> {
    (0..FITTED_ROWS).map(|row| Some(format!("b{}", row % levels))).collect()
}

fn ages() -> Vec<f64> {
    (0..FITTED_ROWS).map(|row| 20.0 + (row * 37 % 50) as f64).collect()
}

fn covariates() -> Covariates {
    Covariates::new().categorical("batch", batches(3)).numeric("age", ages())
}

/// What they add to each cell.
fn effects(columns: usize) -> Array2<f64> {
    let (slopes, ages) = (normals((4, columns), &mut rng(80)), ages());
    Array2::from_shape_fn((FITTED_ROWS, columns), |(row, column)| {
        slopes[[row % 3, column]] + slopes[[3, column]] * (ages[row] - 45.0) / 15.0
    })
}

fn fit_reals(table: &Array2<f64>, covariates: Covariates) -> Result<Fit, Error> {
    let mut data = RealData::new(table.ncols())?.with_covariates(covariates);
    data.push(table.view())?;
    BayesianPca::new().fit_data(&data)
}

#[test]
fn real_values_keep_their_rank_and_an_empty_row_is_filled_from_its_covariates() {
    let (mut table, covariates) = (reals() + effects(20), covariates());
    pca(&table, 6);
    let fit = finding(3, fit_reals(&table, covariates.clone()).unwrap());
    assert_eq!(fit.covariates(), [("batch", true), ("age", false)]);
    table.slice_mut(s![..9, ..]).fill(f64::NAN);
    let filled = fit.impute(NewRows::from(&table).given(&covariates)).unwrap();
    assert_between(root_mean_square((filled - effects(20)).slice(s![..9, ..]).to_owned()), 0.0, 0.4);

    assert!(fit.project(&table).unwrap_err().to_string().contains("\"batch\""));
    let unseen = Covariates::new().categorical("batch", batches(4)).numeric("age", ages());
    let error = fit.project(NewRows::from(&table).given(&unseen)).unwrap_err();
    assert_eq!(error, Error::UnseenLevel { name: "batch".into(), level: "b3".into(), row: 3 });
}

#[test]
fn counts_keep_their_rank_and_their_scores() {
    let means = (effects(60) * 0.3).exp() * COUNTS.means.slice(s![..FITTED_ROWS, ..]);
    let (table, covariates) = (draw_counts(means.view(), 0.0, &mut rng(81)), covariates());
    let data = CountData::table(table.view(), None).unwrap().with_covariates(covariates.clone());
    let fit = finding(3, Factorization::new().fit_data(&data).unwrap());
    let (own, projected) = (fit.scores().unwrap(), fit.project(NewRows::from(&table).given(&covariates)).unwrap());
    assert_between(root_mean_square((own.mean - projected.mean) / projected.sd), 0.0, 0.5);
}

#[test]
fn a_gap_a_constant_and_a_covariate_that_others_determine_are_named() {
    let mut gapped = ages();
    gapped[6] = f64::NAN;
    for (covariates, message) in [
        (Covariates::new().numeric("age", gapped), "\"age\" has no value in row 7"),
        (Covariates::new().categorical("site", batches(1)), "\"site\" does not vary"),
        (
            Covariates::new().categorical("plate", batches(6)).categorical("batch", batches(3)),
            "\"batch\" is determined by plate",
        ),
    ] {
        assert_says(&[fit_reals(&reals(), covariates).unwrap_err().to_string()], &[message]);
    }
}

#[test]
fn a_long_table_of_counts_keeps_its_rank_with_or_without_levels_that_few_rows_have() {
    let table = Truth::counts((7200, 150), 3, 0.1, &mut rng(84)).values;
    // A sample of the rows misses the rare levels, and cannot then be scouted first.
    for rare in [0, 8] {
        let site = |row: usize| Some(if row < rare { format!("rare{}", row / 2) } else { format!("usual{}", row % 2) });
        let sites = Covariates::new().categorical("site", (0..table.nrows()).map(site).collect::<Vec<_>>());
        let data = CountData::table(table.view(), None).unwrap().with_covariates(sites);
        assert_eq!(finding(3, Factorization::new().fit_data(&data).unwrap()).draws().chains(), 2);
    }
}
