//! Tables that would give a wrong answer if they were fitted as they stand.

use std::fs;

use ndarray::{Array2, ArrayView2, Axis, concatenate, s};
use stickbreak_io::{Data, Description, Input, ReadOptions};

use crate::support::*;

/// The table that a fit would be given.
fn gathered(data: impl Into<Data>, options: &ReadOptions) -> stickbreak_io::Result<(Array2<f64>, Description)> {
    let collect = |input: &Input| input.collect().map(|table| (table.values, table.description));
    Input::open(data, options)?.gather_with(collect).map(|(_, values, description)| (values, description))
}

fn kept(values: Array2<f64>) -> Array2<f64> {
    gathered(Data::array("table", values), &ReadOptions::default()).unwrap().0
}

/// Evenly spread from -0.5 to 0.5, and the same on every run.
fn noise(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| {
        (((row * 131 + column * 17 + 1) as f64).sin() * 4e4).fract().abs() - 0.5
    })
}

fn total(rows: ArrayView2<'_, f64>) -> Array2<f64> {
    rows.sum_axis(Axis(0)).insert_axis(Axis(0))
}

#[test]
fn sums_are_set_aside_wherever_they_stand() {
    let signed = noise(60, 10) * 10.0;
    let rounded = |values: Array2<f64>| values.mapv(|value| (value * 100.0).round() / 100.0);
    for table in [signed.mapv(|value| (value + 5.0).round()), &signed + 100.0, signed] {
        let (all, upper, lower) = (table.view(), table.slice(s![..25, ..]), table.slice(s![25.., ..]));
        let layouts = [
            concatenate![Axis(0), all, total(all)],
            concatenate![Axis(0), total(all), all],
            concatenate![Axis(0), upper, total(upper), lower, total(lower), total(all)],
        ];
        for layout in layouts.map(rounded) {
            assert_eq!(kept(layout.t().to_owned()), rounded(table.t().to_owned()));
            assert_eq!(kept(layout), rounded(table.clone()));
        }
        let of_some = concatenate![Axis(1), all, total(all.slice(s![.., 2..]).t()).t()];
        assert_eq!(kept(concatenate![Axis(0), of_some, total(of_some.view())]), table);
    }
}

#[test]
fn tables_with_no_sums_lose_nothing() {
    let near_copies = concatenate![Axis(1), noise(50, 3), noise(50, 1) * 1e6, noise(50, 1) * 1e6 + 20.0];
    let repeated = noise(30, 8).select(Axis(0), &Vec::from_iter((0..90).map(|row| row / 3)));
    let flags = |share: f64| noise(2000, 30).mapv(|value| f64::from(value + 0.5 < share));
    for table in [noise(50_000, 3), near_copies, repeated, flags(0.03), flags(0.5), noise(8, 500)] {
        assert_eq!(kept(table.clone()).dim(), table.dim());
    }
}

#[test]
fn the_run_names_what_it_set_aside() {
    for (name, shape, words) in
        [("macro_total_row.csv", (120, 16), "\"Total (row 121)\""), ("otu_total_column.tsv", (40, 60), "other columns")]
    {
        let (values, description) = gathered(case(name), &ReadOptions::default()).unwrap();
        assert_eq!(values.dim(), shape);
        assert_has(&description.to_string(), &["Set aside", words, "--as-is"]);
        assert!(gathered(case(name), &options(|options| options.as_is = true)).unwrap().0.len() > values.len());
    }
}

#[test]
fn dates_and_axes_are_labels() {
    read(&case("returns_sentinel.csv")).assert_says(&["holds dates: \"X1\""]);
    let by_row = read(&case("spectra_header.csv"));
    let by_column = try_read(&case("spectra_axis_column.csv"), &options(|options| options.transpose = true)).unwrap();
    by_column.assert_says(&["even steps, as an axis does: \"Wavelength (nm)\""]);
    assert_eq!((by_row.table.values.dim(), &by_row.table.values), ((60, 40), &by_column.table.values));

    let lines = |first: fn(usize) -> usize| {
        (0..12)
            .fold("t,a,b\n".to_owned(), |file, row| file + &format!("{},{},{}\n", first(row), row * 7 % 5, row % 3 + 2))
    };
    assert_eq!(text(lines(|row| 2020 - row) + "Total,1,2\n").features, ["a", "b"]);
    assert_eq!(text(lines(|row| 20240101 + row * row % 30)).features, ["a", "b"]);
    assert_eq!(text(lines(|row| 45_292 + row + row / 5 * 2)).features, ["a", "b"]);
    assert_eq!(text(lines(|row| 100 + row * row)).features, ["t", "a", "b"]);
}

#[test]
fn answers_in_words_need_an_order_and_are_filled_in_words() {
    let path = case("survey_words.csv");
    assert_fails(gathered(&path, &ReadOptions::default()), &["12 text columns", "--order", "\"Strongly agree\""]);
    let ordered = |scales: &[&str]| {
        options(|options| {
            options.order = scales.iter().map(|scale| scale.split(',').map(String::from).collect()).collect()
        })
    };
    let (values, _) = gathered(&path, &ordered(&["strongly disagree,disagree,neutral,agree,strongly agree"])).unwrap();
    assert_eq!(values.row(1).slice(s![3..9]).to_vec(), [1.0, 1.0, 2.0, 2.0, 4.0, 5.0]);
    assert_fails(
        gathered(&path, &ordered(&["Disagree,Neutral,Agree,Strongly agree"])),
        &["line 3", "\"Strongly disagree\"", "--order"],
    );
    assert_fails(gathered(&path, &ordered(&["No,Yes"])), &["no column", "\"No\", \"Yes\""]);

    let scratch = Scratch::new();
    let file = scratch.file("a.csv", "a,b\nNone,No\n,Yes\nMuch,\nSome,No\n");
    fill_with(2.4, &file, &ordered(&["None,Some,Much", "No,Yes"]), &file);
    assert_eq!(fs::read_to_string(file).unwrap(), "a,b\nNone,No\nSome,Yes\nMuch,Yes\nSome,No\n");
}

#[test]
fn a_table_of_pairs_is_not_observations() {
    assert_fails(
        gathered(case("correlations.csv"), &ReadOptions::default()),
        &["correlation matrix", "--observations"],
    );
    let scratch = Scratch::new();
    let distances = scratch.file("a.csv", "u,v,w\n0,3,4\n3,0,5\n4,5,0\n");
    assert_fails(gathered(&distances, &ReadOptions::default()), &["distances", "--as-is"]);
    assert_has(&gathered(&distances, &counts()).unwrap().1.to_string(), &["symmetric"]);

    let triangle = scratch.file("b.csv", ",u,v,w\nu,4,,\nv,1,2,\nw,.5,-1,3\n");
    assert_fails(gathered(&triangle, &ReadOptions::default()), &["covariance matrix"]);
    let covariance = |path| Input::open(path, &ReadOptions::default()).unwrap().covariance(50);
    assert_eq!(covariance(triangle).unwrap().0, ndarray::array![[4.0, 1.0, 0.5], [1.0, 2.0, -1.0], [0.5, -1.0, 3.0]]);
    assert_fails(covariance(distances), &["diagonal"]);
    assert_fails(covariance(fixture("table-f2.npy")), &["6 rows and 3 columns"]);
}

#[test]
fn a_table_with_a_log_of_its_files_is_refused_by_name() {
    for (log, format) in [("_delta_log/0.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg")] {
        let scratch = Scratch::new();
        scratch.file(&format!("lake/{log}"), "{}");
        scratch.file("lake/data/day=1/0.parquet", fs::read(fixture("polars-gaps.parquet")).unwrap());
        for folder in ["", "lake", "lake/data/day=1"] {
            assert_fails(Input::open(scratch.path(folder), &ReadOptions::default()), &[format, "deleted"]);
        }
    }
}

#[test]
fn a_file_that_changes_between_passes_is_noticed() {
    let scratch = Scratch::new();
    let path = scratch.file("a.csv", "name,a,b\nu,1,2\nv,3,5\n");
    let input = Input::open(&path, &ReadOptions::default()).unwrap();
    input.collect().unwrap();
    fs::write(&path, "name,a,b\nv,3,5\nu,1,2\n").unwrap();
    fs::File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_fails(input.collect(), &["changed"]);
}
