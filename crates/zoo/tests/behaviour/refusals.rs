//! Data that cannot be fitted get an error that says what is wrong, and where.

use ndarray::{Array2, s};
use stickbreak_zoo::{BayesianPca, Error, Factorization};

use crate::data::*;

#[test]
fn too_little_data_is_told_what_is_needed() {
    let table = counts();
    let cases = [
        (table.slice(s![..1, ..]).to_owned(), "at least 3 rows", "at least 2 rows"),
        (table.slice(s![.., ..1]).to_owned(), "at least 2 columns", "2 columns"),
        (Array2::zeros((0, 60)), "at least 3 rows", "at least 2 rows"),
        (Array2::zeros((200, 60)), "columns that vary", "counts above zero"),
        (Array2::from_elem((200, 60), f64::NAN), "columns that vary", "with values"),
    ];
    for (table, for_pca, for_counts) in cases {
        let results = [BayesianPca::new().fit(table.view()), Factorization::new().fit(table.view())];
        for (result, needed) in results.into_iter().zip([for_pca, for_counts]) {
            let error = result.err();
            let Some(Error::TooLittleData(message)) = error else { panic!("{:?} gave {error:?}", table.dim()) };
            assert_says(&[message], &["needs", needed]);
        }
    }
}

#[test]
fn a_fraction_or_a_negative_count_is_named_and_pca_is_suggested() {
    for value in [2.5, -1.0] {
        let mut table = counts();
        table[[11, 6]] = value;
        for error in [Factorization::new().fit(table.view()).unwrap_err(), COUNTS_FIT.impute(&table).unwrap_err()] {
            assert_says(&[error.to_string()], &["row 12, column 7", &value.to_string(), "pca"]);
        }
    }
}

#[test]
fn an_infinity_is_named() {
    let mut table = reals();
    table[[11, 6]] = f64::INFINITY;
    for error in [BayesianPca::new().fit(table.view()).unwrap_err(), REALS_FIT.project(&table).unwrap_err()] {
        assert_eq!(error, Error::NotFinite { row: 11, column: 6, value: f64::INFINITY });
    }
}

#[test]
fn rows_of_another_width_and_an_impossible_level_are_refused() {
    assert!(matches!(REALS_FIT.project(&counts()), Err(Error::Shape(_))));
    for level in [0.0, 1.0, 90.0, f64::NAN] {
        assert!(matches!(REALS_FIT.impute_with_intervals(&reals(), level), Err(Error::Setting(_))));
    }
}

#[test]
fn a_stack_has_no_rows_to_project() {
    let images = counts().slice(s![..10, ..12]).to_owned();
    let fit = Factorization::new().draws(20).fit_stack(images.to_shape((10, 4, 3)).unwrap().view()).unwrap();
    assert_says(&[fit.project(&images).unwrap_err().to_string()], &["no rows to project", "pca"]);
}
