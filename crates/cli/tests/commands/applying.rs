//! `impute`, `project`, `simulate` and `export`.

use ndarray::{Array2, Axis, s};

use crate::support::*;

fn root_mean_square(values: &Array2<f64>) -> f64 {
    values.mapv(|value| value * value).mean().unwrap().sqrt()
}

#[test]
fn impute_fills_the_gaps_and_touches_nothing_else() {
    for (command, truth) in [("pca", real(3)), ("factorize", counts())] {
        let (folder, gappy) = (Folder::new(), with_gaps(&truth));
        folder.write_table("data.csv", &gappy);
        folder.fit_briefly(&format!("{command} data.csv --out fit"));
        folder.run("impute fit data.csv --out filled.csv --intervals intervals.parquet").ends(0, &["Filled"]);
        assert_eq!(folder.text("filled.csv").lines().next(), folder.text("data.csv").lines().next());
        let filled = folder.table("filled.csv");
        assert_eq!(filled.labels, folder.table("data.csv").labels);
        assert!(gappy.iter().zip(&filled.values).all(|(before, after)| before.is_nan() || before == after));
        let means = truth.mean_axis(Axis(0)).unwrap();
        let by_column_means =
            Array2::from_shape_fn(truth.dim(), |cell| if gappy[cell].is_nan() { means[cell.1] } else { truth[cell] });
        assert!(root_mean_square(&(&filled.values - &truth)) < 0.7 * root_mean_square(&(by_column_means - &truth)));

        let intervals = folder.table("intervals.parquet").values;
        let hidden: Vec<_> = truth.iter().step_by(7).collect();
        let covered =
            intervals.rows().into_iter().zip(&hidden).filter(|(line, truth)| (line[2]..=line[3]).contains(truth));
        assert_eq!(intervals.nrows(), hidden.len());
        assert!((0.82..0.98).contains(&(covered.count() as f64 / hidden.len() as f64)));
        folder.run("impute fit data.csv --out data.csv").ends(1, &["--force"]);
    }
}

#[test]
fn project_matches_columns_by_name_and_gaps_widen_the_scores() {
    let (folder, data) = (Folder::new(), real(3));
    folder.write_table("data.csv", &data);
    folder.fit_briefly("pca data.csv --out fit");
    let own = folder.table("fit/scores.parquet");

    folder.write_columns("reversed.csv", &data, &Vec::from_iter((0..12).rev()));
    folder.run("project fit reversed.csv --out reversed.parquet").ends(0, &["120 x 3"]);
    let reversed = folder.table("reversed.parquet");
    assert_eq!((&reversed.values, &reversed.labels), (&own.values, &own.labels));

    folder.write_columns("some.csv", &data, &[9, 2, 5, 0, 7, 11, 3]);
    folder
        .run("project fit some.csv --out some.parquet --quiet")
        .ends(0, &["warning:", "count as gaps: \"c1\", \"c4\""]);
    let some = folder.table("some.parquet").values;
    assert!(some.slice(s![.., 3..6]).sum() > 1.1 * own.values.slice(s![.., 3..6]).sum());
    assert!(root_mean_square(&(&some - &own.values).slice(s![.., ..6]).to_owned()) < 0.4);

    folder.write_columns("few.csv", &data, &[9, 2, 5, 0, 7]);
    folder.run("project fit few.csv --out few.parquet").ends(1, &["only 5 of the fit's 12 columns"]);

    folder.write("other.csv", "x,y\n1,2\n");
    folder.run("project fit other.csv --out other.parquet").ends(1, &["other.csv", "\"x\"", "\"c0\""]);
}

#[test]
fn a_fit_remembers_how_its_file_was_read() {
    let (folder, gappy) = (Folder::new(), with_gaps(&real(3)));
    folder.write("ratings.csv", long_form("user,item,stars", &gappy));
    folder.fit_briefly("pca ratings.csv --row user --col item --value stars --out long");
    folder.run("impute long ratings.csv --out all.csv").ends(0, &["Filled 206 of 206"]);
    assert!(folder.text("all.csv").starts_with(&folder.text("ratings.csv")));
    assert_eq!(folder.text("all.csv").lines().count(), 1 + 120 * 12);

    folder.write_table("wide.csv", &gappy.mapv(|value| if value.is_nan() { -999.0 } else { value }));
    folder.run("project long wide.csv --missing -999 --out scores.csv").ends(0, &["206 missing"]);
    assert_eq!(folder.table("scores.csv").values, folder.table("long/scores.parquet").values);

    folder.fit_briefly("pca wide.csv --missing -999 --transpose --out turned");
    folder.run("impute turned wide.csv --out filled.csv").ends(0, &["12 rows x 120 columns", "Filled 206 of 206"]);
    assert_eq!(folder.table("filled.csv").values.dim(), (120, 12));
}

#[test]
fn a_row_gets_the_same_scores_whatever_else_its_file_holds() {
    let (folder, data) = (Folder::new(), real(3));
    let last_of = |scores: &str| folder.table(scores).values.slice(s![-1, ..]).to_owned();
    let assert_same = |own: &str| {
        let difference = last_of(own) - last_of("scores.parquet");
        assert!(difference.iter().all(|difference| difference.abs() < 1e-4), "{difference}");
    };

    // Where an absent pair is zero, so is a column that no new line mentions.
    let long = long_form("row,col,value", &with_gaps(&data));
    let last_row = long.lines().filter(|line| line.starts_with("row") || line.starts_with("s119,"));
    folder.write("all.csv", &long);
    folder.write("one.csv", last_row.collect::<Vec<_>>().join("\n"));
    folder.fit_briefly("pca all.csv --absent zero --out long");
    folder.run("project long one.csv --out scores.parquet").ends(0, &["count as zeros"]);
    assert_same("long/scores.parquet");

    // With no header, a new column of row numbers is not the first feature.
    let lines = || data.rows().into_iter().map(|row| row.iter().map(f64::to_string).collect::<Vec<_>>().join(","));
    folder.write("bare.csv", lines().collect::<Vec<_>>().join("\n"));
    folder.write("numbered.csv", (1..).zip(lines()).map(|(row, line)| format!("{row},{line}\n")).collect::<String>());
    folder.fit_briefly("pca bare.csv --out bare");
    folder.run("project bare numbered.csv --out scores.parquet --force").ends(0, &["counts the rows"]);
    assert_same("bare/scores.parquet");
}

#[test]
fn a_sparse_image_counts_its_positions_from_where_the_fit_did() {
    let (folder, images) = (Folder::new(), counts());
    let line =
        |((image, pixel), value): ((usize, usize), &f64)| format!("{image},{},{},{value}\n", pixel / 3, pixel % 3);
    let lines: String = images.slice(s![.., ..6]).indexed_iter().map(line).collect();
    folder.write("stack.csv", format!("image,row,col,value\n{lines}"));
    folder.write("one.csv", "image,row,col,value\nnew,1,2,7\n");
    folder.fit_briefly("factorize stack.csv --out fit");
    folder.run("impute fit one.csv --absent missing --out filled.csv").ends(0, &[]);
    let filled = folder.text("filled.csv");
    assert!(filled.contains("new,1,2,7") && filled.contains("new,0,0,") && !filled.contains("new,2,"), "{filled}");
}

#[test]
fn no_output_replaces_data_that_it_does_not_hold() {
    let folder = Folder::new();
    folder.write_table("data.csv", &with_gaps(&real(3)));
    let before = folder.text("data.csv");
    folder.fit_briefly("pca data.csv --out fit");
    folder.run("project fit data.csv --out ./data.csv --force").ends(1, &["it is the input"]);
    folder.run("impute fit data.csv --out a.csv --intervals data.csv --force").ends(1, &["it is the input"]);
    folder.run("impute fit data.csv --out a.csv --intervals ./a.csv").ends(1, &["different files"]);
    assert_eq!(folder.text("data.csv"), before);
}

#[test]
fn an_exposure_is_a_label_that_scales_the_predictions() {
    let folder = Folder::new();
    let mut data = counts();
    data.column_mut(0).fill(1.0);
    folder.write_table("data.csv", &data);
    folder.fit_briefly("factorize data.csv --exposure c0 --no-effects --out fit").ends(3, &["60 rows x 19 columns"]);
    folder.write("new.csv", "c0,c1\n1,NA\n100,NA\n");
    folder.run("impute fit new.csv --out filled.csv").ends(0, &[]);
    let filled = folder.table("filled.csv").values;
    assert!((50.0..200.0).contains(&(filled[[1, 1]] / filled[[0, 1]])), "{filled}");
    folder.write("new.csv", "c0,c1\n1,NA\n0,NA\n");
    folder.run("impute fit new.csv --out other.csv").ends(1, &["row 2", "\"c0\"", "positive"]);
}

#[test]
fn a_stack_simulates_images_and_has_no_rows_to_project() {
    let folder = Folder::new();
    folder.add_fixture("stack-u1.npy");
    folder.fit_briefly("factorize stack-u1.npy --out fit");
    folder.run("project fit stack-u1.npy --out scores.csv").ends(1, &["no rows to project", "pca"]);
    folder.run("simulate fit --rows 50 --out more.parquet").ends(0, &[]);
    folder.fit_briefly("factorize more.parquet --out again").ends(3, &["50 images of 2 x 3"]);
}

#[test]
fn simulations_follow_the_data_and_the_seed() {
    let (folder, data) = (Folder::new(), real(3) + 100.0);
    folder.write_table("data.csv", &data);
    folder.fit_briefly("pca data.csv --out fit");
    let [first, again, other] = [1, 1, 2].map(|seed| {
        folder.run(&format!("simulate fit --rows 2000 --seed {seed} --out new.csv --force")).ends(0, &[]);
        folder.table("new.csv").values
    });
    assert!(first == again && first != other);
    let ratios = first.std_axis(Axis(0), 0.0) / data.std_axis(Axis(0), 0.0);
    assert!(ratios.iter().all(|ratio| (0.8..1.25).contains(ratio)) && (first.mean().unwrap() - 100.0).abs() < 0.3);
}

#[test]
fn every_command_works_on_a_fit_of_pure_noise() {
    let folder = Folder::new();
    folder.write_table("noise.csv", &with_gaps(&real(0)));
    folder.run("pca noise.csv --out fit").ends(0, &["no detectable dimension"]);
    for command in [
        "impute fit noise.csv --out a.csv",
        "project fit noise.csv --out b.csv",
        "simulate fit --out c.csv",
        "export fit --out d.zarr",
    ] {
        let run = folder.run(&format!("{command} --json")).ends(0, &[]);
        let printed: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
        assert!(folder.path(printed["out"].as_str().unwrap()).exists());
    }
    assert_eq!(folder.text("b.csv").lines().count(), 121);
}
