//! The options that shape the model, and the tables that say what the dimensions mean.

use ndarray::{Array2, Axis, s};
use serde_json::json;

use crate::support::*;

/// The table with a label column `site` and a numeric column `age`, which both shift every feature.
fn with_covariates(folder: &Folder, name: &str, mut values: Array2<f64>, shift: impl Fn(f64, f64) -> f64) {
    let (site, age) = (|row: usize| row % 2, |row: usize| (20 + row * 7 % 50) as f64);
    for ((row, column), value) in values.indexed_iter_mut() {
        let effect = site(row) as f64 * (column as f64).sin() + (age(row) - 45.0) / 30.0 * (2.0 * column as f64).cos();
        *value = shift(*value, effect);
    }
    folder.write_table(name, &values);
    let extras = (0..).map(|row| format!("{},{}", ["north", "south"][site(row)], age(row)));
    let extras = ["site,age".to_owned()].into_iter().chain(extras);
    folder.write(
        name,
        folder.text(name).lines().zip(extras).map(|(line, extra)| format!("{line},{extra}\n")).collect::<String>(),
    );
}

#[test]
fn covariates_are_not_counted_and_serve_predictions() {
    let folder = Folder::new();
    with_covariates(&folder, "data.csv", with_gaps(&real(2)), |value, effect| value + 2.0 * effect);
    with_covariates(&folder, "counts.csv", counts(), |count, effect| (count * effect.exp()).round());
    for (command, file) in [("pca", "data.csv"), ("factorize", "counts.csv")] {
        folder.fit_briefly(&format!("{command} {file} --exclude age --out plain --force"));
        let run = folder.fit_briefly(&format!("{command} {file} --covariates site,age --out {command}"));
        assert!(run.stderr.contains("\"site\" (categorical), \"age\" (numeric)"), "{}", run.stderr);
        let estimate = |fit: &str| folder.summary(fit)["dimension"]["estimate"].clone();
        assert_eq!([estimate("plain"), estimate(command)], [4, 2], "{command}");
    }
    assert_eq!(folder.summary("pca")["covariates"][1], json!({"name": "age", "categorical": false}));

    folder.run("project pca data.csv --out scores.parquet").ends(0, &[]);
    assert_eq!(folder.table("scores.parquet").values, folder.table("pca/scores.parquet").values);
    folder.run("impute pca data.csv --out filled.csv").ends(0, &["Filled 206 of 206"]);
    let text = folder.text("data.csv");
    for (changed, words) in [
        (text.replacen(",south,", ",west,", 1), &["row 2", "\"west\"", "never saw"][..]),
        (text.replacen(",south,27", ",south,", 1), &["row 2", "\"age\""]),
        (text.replacen(",site,", ",place,", 1), &["\"site\""]),
    ] {
        folder.write("new.csv", changed);
        folder.run("project pca new.csv --out new.parquet").ends(1, words);
    }
    folder.run("pca data.csv --covariates site=numeric --out bad").ends(1, &["\"north\" is not a number"]);
}

#[test]
fn columns_are_taken_as_the_options_say() {
    let (folder, mut data) = (Folder::new(), real(2));
    data.slice_mut(s![.., ..2]).mapv_inplace(|value| value.round().clamp(-2.0, 2.0));
    data.column_mut(2).mapv_inplace(|value| value + 100.0);
    folder.write_table("data.csv", &data);
    let taken = |options: &str| {
        folder.fit_briefly(&format!("pca data.csv --out fit --force {options}"));
        let summary = folder.summary("fit");
        [0, 1, 2].map(|column| summary["columns"][column]["taken_as"].as_str().unwrap().to_owned())
    };
    assert_eq!(taken(""), ["ordinal", "ordinal", "real"]);
    assert_eq!(taken("--treat c0:c1=real --treat c2=log"), ["real", "real", "log"]);
    assert_eq!(taken("--noise gaussian"), ["real"; 3]);
    folder.run("pca data.csv --out bad --treat c99=log").ends(1, &["\"c99\""]);
    folder.run("pca data.csv --out bad --treat c1=square").ends(2, &["=ordinal"]);
}

#[test]
fn counts_take_a_number_of_dimensions_and_of_trials() {
    let (folder, mut data) = (Folder::new(), counts().mapv(|count| count.min(200.0)));
    data.column_mut(0).fill(200.0);
    folder.write_table("counts.csv", &data);
    let run = folder.fit_briefly("factorize counts.csv --noise binomial --exposure c0 --dimensions 1 --out fit");
    assert!(run.stdout.starts_with("You asked for 1 dimension.") && !run.stdout.contains("Probabilities"));
    assert_eq!(folder.summary("fit")["dimension"]["imposed"], 1);
    folder.run("factorize counts.csv --noise binomial --out bad").ends(1, &["trials"]);
}

#[test]
fn factors_are_written_and_scores_are_scaled_unless_whitened() {
    let folder = Folder::new();
    folder.write_table("data.csv", &real(3));
    folder.fit_briefly("pca data.csv --out fit");
    folder.fit_briefly("pca data.csv --out white --whiten --rotation varimax");
    folder.run("project fit data.csv --out scores.csv --whiten").ends(0, &[]);
    let header =
        "sample,score_1,score_2,score_3,score_1_sd,score_2_sd,score_3_sd,factor_1,factor_2,factor_3,surprise\n";
    assert!(folder.text("scores.csv").starts_with(header));
    let [scaled, white, projected] =
        ["fit/scores.parquet", "white/scores.parquet", "scores.csv"].map(|name| folder.table(name).values);
    assert_eq!(white.slice(s![.., ..6]), projected.slice(s![.., ..6]));
    let scale = folder.summary("fit")["dimension"]["score_scales"][0].as_f64().unwrap();
    assert!(scale > 1.5 && (scaled[[0, 0]] / white[[0, 0]] - scale).abs() < 1e-9);

    // With uncorrelated factors, a communality is the sum of the squared loadings.
    let factors = folder.table("white/factors.parquet").values;
    let explained = (factors.slice(s![.., ..3]).pow2() + factors.slice(s![.., 3..6]).pow2()).sum_axis(Axis(1));
    assert!(factors.dim() == (12, 7) && (explained - factors.column(6)).iter().all(|error| error.abs() < 0.01));
}

#[test]
fn a_stray_cell_and_a_wild_row_are_named() {
    let (folder, mut data) = (Folder::new(), real(2));
    data[[4, 7]] += 40.0;
    data.row_mut(30).indexed_iter_mut().for_each(|(column, value)| *value += 5.0 * (column as f64 * 2.4).sin());
    folder.write_table("data.csv", &data);
    folder.fit_briefly("pca data.csv --out fit").ends(3, &["31 (\"s30\")", "strays.parquet"]);
    let strays = folder.table("fit/strays.parquet");
    assert_eq!([strays.labels[0].get(0), strays.labels.last().unwrap().get(0)], ["s4", "c7"]);
    let &[.., value, expected, probability] = strays.values.row(0).to_vec().as_slice() else {
        panic!("too few columns")
    };
    assert!(value == data[[4, 7]] && (value - 40.0 - expected).abs() < 2.0 && probability > 0.9, "{expected}");

    let scores = folder.table("fit/scores.parquet").values;
    let mut rows: Vec<usize> = (0..120).collect();
    rows.sort_by(|&one, &other| scores.slice(s![.., -1])[other].total_cmp(&scores.slice(s![.., -1])[one]));
    assert!(rows[..2].contains(&4) && rows[..2].contains(&30), "{rows:?}");
    assert_eq!(folder.summary("fit")["discounted"]["noisiest_rows"][0], json!({"row_number": 31, "label": "s30"}));
    assert!(folder.text("fit/figures/misfits.svg").contains(">5 (s4)<"));
}

#[test]
fn multiple_imputations_differ_only_in_the_gaps_and_as_much_as_they_err() {
    let (folder, truth) = (Folder::new(), real(3));
    let gappy = with_gaps(&truth);
    folder.write_table("data.csv", &gappy);
    folder.fit_briefly("pca data.csv --out fit");
    folder.run("impute fit data.csv --draws 20 --out draws.parquet").ends(0, &["206 gaps, in each of 20 copies"]);
    folder.run("impute fit data.csv --draws 20 --seed 2 --out draws.csv").ends(0, &[]);
    assert!(
        folder.text("draws.csv").starts_with(".imputation,sample,c0,")
            && folder.text("draws.csv").contains("\n20,s119,")
    );

    let [draws, others] = ["draws.parquet", "draws.csv"].map(|name| {
        let table = folder.table(name).values;
        table.slice(s![.., -12..]).to_owned().into_shape_clone((20, 120, 12)).unwrap()
    });
    assert_ne!(draws, others);
    let (mut errors, mut variances) = (0.0, 0.0);
    for ((row, column), value) in gappy.indexed_iter() {
        let own = draws.slice(s![.., row, column]);
        assert!(value.is_nan() || own.iter().all(|draw| draw == value));
        errors += (own.mean().unwrap() - truth[[row, column]]).powi(2);
        variances += own.var(1.0);
    }
    assert!((0.7..1.4).contains(&(errors / variances)), "{errors} against {variances}");
    folder.run("impute fit data.csv --draws 2 --out data.csv --force").ends(1, &["it is the input"]);
}

#[test]
fn a_settled_fit_is_done_unless_it_was_to_converge() {
    let folder = Folder::new();
    folder.write_table("data.csv", &real(3));
    let short = "pca data.csv --chains 2 --draws 150 --force --out fit";
    let run = folder.run(short).ends(0, &["Settled: ", "Monte Carlo error"]);
    assert!(!run.stdout.contains("Converged") && !folder.text("fit/report.html").contains("run converged"));
    let summary = folder.summary("fit");
    assert_eq!([&summary["settled"], &summary["converged"]], [true, false]);
    assert!(!folder.run("simulate fit --out new.csv").ends(0, &[]).stderr.contains("warning"));
    folder.run(&format!("{short} --until converged")).ends(3, &["Settled, but NOT converged"]);
}

#[test]
fn a_correlation_matrix_is_fitted_as_its_observations() {
    let (folder, data) = (Folder::new(), real(3));
    let centred = &data - data.mean_axis(Axis(0)).unwrap();
    folder.write_table("matrix.csv", &(centred.t().dot(&centred) / 119.0));
    folder.fit_briefly("pca matrix.csv --observations 120 --out fit").ends(3, &["3 detectable dimensions"]);
    assert!(folder.path("fit/factors.parquet").exists() && !folder.path("fit/scores.parquet").exists());
}
