//! Parquet as pandas, polars and DuckDB write it.

use std::fs;

use ndarray::{Array2, array, s};
use stickbreak_io::{Column, Content, Input, ReadOptions};

use crate::support::*;

#[test]
fn a_pandas_index_is_the_row_labels() {
    for (file, label, cells) in [
        ("pandas-integer-index.parquet", "index", ["40", "7", "19", "3", "88", "5"]),
        ("pandas-text-index.parquet", "sample", ["u", "v", "w", "x", "y", "z"]),
        ("pandas-range-index.parquet", "index", ["100", "102", "104", "106", "108", "110"]),
    ] {
        let read = read(&fixture(file));
        read.assert_values(grid().view());
        assert_eq!(read.label(label), cells);
    }
}

#[test]
fn every_numeric_type_gives_its_values() {
    let expected = Array2::from_shape_fn((6, 8), |(row, column)| {
        let value = grid()[[row, 0]];
        [value, value, value, value, value % 2.0, -value / 100.0, value + 4e9, value * 2_f64.powi(60)][column]
    });
    // The fourth column is a pandas categorical, which is a label unless it is chosen.
    let (path, all) = (fixture("pandas-types.parquet"), names(&["float16:times_2_to_60"]));
    assert_eq!(read(&path).table.description.labels, ["dictionary"]);
    try_read(&path, &options(|options| options.columns = all)).unwrap().assert_values(expected.view());
    read(&fixture("duckdb-decimals.parquet")).assert_values(grid().view());
}

#[test]
fn a_list_column_holds_the_features() {
    let read = read(&fixture("polars-fixed-list.parquet"));
    read.assert_values(grid().view());
    assert_eq!(read.features, ["vector[1]", "vector[2]", "vector[3]"]);
    assert_eq!(read.table.description.labels, ["word", "year"]);
}

#[test]
fn a_short_list_is_named_even_in_the_first_row() {
    let result = try_read(&fixture("polars-short-list.parquet"), &ReadOptions::default());
    assert_fails(result, &["polars-short-list.parquet", "row 1", "\"vector\"", "2 elements", "others have 3"]);
}

#[test]
fn nan_and_null_are_missing() {
    let mut expected = grid();
    (expected[[1, 0]], expected[[4, 2]]) = (NAN, NAN);
    let gaps = read(&fixture("polars-gaps.parquet"));
    gaps.assert_values(expected.view());
    gaps.assert_says(&["6 rows x 3 columns", "2 missing cells (11.1%)"]);

    let mut expected = grid();
    expected.row_mut(0).fill(NAN);
    expected[[1, 1]] = NAN;
    read(&fixture("polars-null-list.parquet")).assert_values(expected.view());
}

#[test]
fn a_partitioned_folder_is_one_table_in_natural_order() {
    let read = read(&fixture("duckdb-partitioned"));
    read.assert_values(grid().view());
    assert_eq!(read.label("site"), ["2", "2", "2", "10", "10", "10"]);
}

#[test]
fn files_of_one_folder_must_have_the_same_columns() {
    let scratch = Scratch::new();
    scratch.file("parts/0.parquet", fs::read(fixture("polars-gaps.parquet")).unwrap());
    scratch.file("parts/1.parquet", fs::read(fixture("duckdb-decimals.parquet")).unwrap());
    assert_eq!(read(&scratch.path("parts")).table.values.slice(s![6.., ..]), grid());
    scratch.file("parts/2.parquet", fs::read(fixture("pandas-text-index.parquet")).unwrap());
    assert_fails(try_read(&scratch.path("parts"), &ReadOptions::default()), &["2.parquet", "\"sample\""]);
}

#[test]
fn other_columns_are_labels_and_the_run_says_which() {
    let read = read(&fixture("pandas-labels.parquet"));
    read.assert_values(grid().view());
    assert_eq!(read.label("kind"), ["x", "y", "", "x", "y", "x"]);
    assert_eq!(read.label("day")[4], "2024-02-29");
    assert_eq!(read.label("seen")[1], "2024-01-31T10:30:00.250Z");
    read.assert_says(&[
        "\"kind\", \"day\", \"seen\", \"target\", \"line\"",
        "for its name: \"target\"",
        "counts the rows: \"line\"",
    ]);
}

#[test]
fn options_choose_the_columns() {
    let features = |options| try_read(&fixture("pandas-labels.parquet"), &options).map(|read| read.features);
    assert_eq!(features(options(|options| options.columns = names(&["a:b", "target"]))).unwrap(), ["a", "b", "target"]);
    assert_eq!(features(options(|options| options.exclude = names(&["b"]))).unwrap(), ["a", "c"]);
    assert_eq!(features(options(|options| options.labels = names(&["a"]))).unwrap(), ["b", "c"]);
    assert_fails(features(options(|options| options.exclude = names(&["d"]))), &["\"d\"", "--exclude", "\"kind\""]);
    assert_fails(
        features(options(|options| options.columns = names(&["a", "kind"]))),
        &["row 1", "\"kind\"", "not a number"],
    );
}

#[test]
fn categories_periods_and_durations_are_labels() {
    let read = read(&fixture("pandas-meanings.parquet"));
    assert_eq!(read.features, ["a", "b", "c"]);
    assert_eq!(read.table.description.labels, ["level", "month", "wait", "seen"]);
}

#[test]
fn sparks_vectors_and_instants_are_read() {
    let (read, mut expected) = (read(&fixture("spark-vectors.parquet")), grid());
    expected[[1, 2]] = NAN;
    read.assert_values(expected.view());
    assert_eq!(read.label("at")[0], "9999-12-31T00:00:00Z");
}

#[test]
fn sparks_vectors_of_counts_are_held_sparse() {
    let (scratch, plain) = (Scratch::new(), ReadOptions::default());
    let path = scratch.path("counts.parquet");
    fill_with(8.0, fixture("spark-vectors.parquet"), &plain, &path);
    let sparse = |input: &Input| input.sparse_counts().map(Option::unwrap);
    let (input, held, _) = Input::open(&path, &counts()).unwrap().gather_with(sparse).unwrap();
    assert!(held.counts.into_iter().map(f64::from).eq(grid().into_iter().filter(|&count| count > 0.0)));
    assert_eq!(input.held_labels().unwrap(), read(&path).table.labels);
}

#[test]
fn part_files_whose_types_differ_are_unified() {
    let scratch = Scratch::new();
    let write = |name: &str, content, values: Array2<f64>| {
        let columns = vec![Column::new("a", content), Column::new("b", Content::Real)];
        stickbreak_io::write_table(scratch.path(name), columns, &[], values.view()).unwrap();
    };
    write("parts/0.parquet", Content::Integer, array![[3.0, 1.0]]);
    write("parts/1.parquet", Content::Real, array![[0.5, NAN]]);
    fill_with(7.0, scratch.path("parts"), &ReadOptions::default(), scratch.path("whole.parquet"));
    read(&scratch.path("whole.parquet")).assert_values(array![[3.0, 1.0], [0.5, 7.0]].view());
}

#[test]
fn a_failed_checksum_and_encryption_are_named() {
    let (scratch, whole) = (Scratch::new(), fs::read(fixture("pyarrow-checksums.parquet")).unwrap());
    let mut damaged = whole.clone();
    damaged[whole.windows(8).position(|bytes| bytes == 9_f64.to_le_bytes()).unwrap()] = 1;
    assert_fails(try_read(&scratch.file("a.parquet", damaged), &ReadOptions::default()), &["checksum"]);
    let encrypted = [b"PARE", &whole[4..whole.len() - 4], b"PARE"].concat();
    assert_fails(try_read(&scratch.file("a.parquet", encrypted), &ReadOptions::default()), &["encrypted"]);
}

#[test]
fn a_truncated_file_is_named() {
    let whole = fs::read(fixture("pandas-labels.parquet")).unwrap();
    let scratch = Scratch::new();
    for length in [0, 3, whole.len() / 2, whole.len() - 1] {
        let path = scratch.file("cut.parquet", &whole[..length]);
        assert_fails(Input::open(path, &ReadOptions::default()), &["cut.parquet", "cut short"]);
    }
}

#[test]
fn a_bad_count_is_named_with_its_row() {
    assert_fails(
        try_read(&fixture("pandas-types.parquet"), &counts()),
        &["row 1", "\"minus_hundredths\"", "-0.02", "pca"],
    );
}
