//! Tables of a known dimension, in layouts that people really save.

use std::fs;
use std::path::Path;

use crate::support::*;

/// Runs a command on one of `fixtures/cases`, and checks its answer and what it says.
#[track_caller]
fn assert_finds(arguments: &str, dimension: usize, words: &[&str]) {
    let (folder, name) = (Folder::new(), arguments.split_whitespace().nth(1).unwrap());
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/cases").join(name), folder.path(name)).unwrap();
    let mut command = folder.command("");
    // An underscore in an option's value stands for a space.
    command
        .args(arguments.split_whitespace().map(|word| if word == name { word.into() } else { word.replace('_', " ") }));
    Run::from(command.args(["--out", "fit"]).output().unwrap()).ends(0, words);
    assert_eq!(folder.summary("fit")["dimension"]["estimate"], dimension, "{arguments}");
}

#[test]
fn totals_do_not_add_a_dimension() {
    assert_finds("pca macro_total_row.csv", 3, &["sums of other rows"]);
    assert_finds("factorize otu_total_column.tsv", 2, &["sums of other columns"]);
}

#[test]
fn a_gene_length_is_not_a_dimension() {
    assert_finds("factorize gene_counts.txt --transpose", 2, &[]);
}

#[test]
fn a_value_that_stands_for_gaps_is_named_and_positive_values_keep_their_rank() {
    assert_finds("pca returns_sentinel.csv", 2, &["--missing=-99.99"]);
    assert_finds("pca positive_with_gaps.csv", 3, &[]);
}

#[test]
fn wavelengths_are_not_a_sample() {
    assert_finds("pca spectra_header.csv", 3, &["The first line is names"]);
    assert_finds("pca spectra_axis_column.csv --transpose", 3, &["Wavelength"]);
}

#[test]
fn surveys_are_read_with_their_headers_and_their_words() {
    assert_finds("pca survey_three_headers.csv", 3, &["further headers"]);
    assert_finds("pca survey_three_headers.csv --skip-lines 2,3", 3, &["200 rows"]);
    assert_finds("pca survey_words.csv --order Strongly_disagree,Disagree,Neutral,Agree,Strongly_agree", 3, &[]);
}

#[test]
fn other_formats_give_their_dimension() {
    assert_finds("pca table.xlsx", 3, &["the sheet"]);
    assert_finds("pca table.csv.gz", 3, &[]);
    assert_finds("pca returns_percent.csv", 2, &[]);
    assert_finds("pca returns_sentinel.csv --missing -99.99", 2, &["holds dates"]);
    assert_finds("factorize counts.mtx --transpose", 2, &["Matrix Market"]);
}
