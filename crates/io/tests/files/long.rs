//! Long tables, long stacks and reduced stacks.

use ndarray::{Axis, array};
use stickbreak_io::{Absent, Input, LongColumns, ReadOptions};

use crate::support::*;

const SPARSE: &str = "row,col,value\n4000000000,y,3\n7,x,1\n7,y,2\n";

#[test]
fn keys_are_labels_and_absent_pairs_are_missing() {
    let read = text(SPARSE);
    read.assert_values(array![[1.0, 2.0], [NAN, 3.0]].view());
    assert_eq!(read.features, ["x", "y"]);
    assert_eq!(read.label("row"), ["7", "4000000000"]);
}

#[test]
fn other_names_are_given_by_option_and_cells_stay_sparse() {
    let [row, column, value] = ["user", "item", "rating"].map(|name| Some(name.to_owned()));
    let options = options(|options| options.long = LongColumns { row, column, value, image: None });
    let lines: String = (0..30_000).map(|key| format!("{key},{key},4,noon\n")).collect();
    let scratch = Scratch::new();
    let input = Input::open(scratch.file("ratings.csv", format!("user,item,rating,when\n{lines}")), &options).unwrap();
    let (triplets, description) = input.triplets().unwrap();
    assert!(triplets.observed().eq((0..30_000).map(|key| (key, key, 4.0))));
    assert_eq!(description.missing, 30_000 * 29_999);
    assert_has(&description.to_string(), &["long form", "Not used: \"when\""]);
    assert_fails(input.collect(), &["limit is 250000000"]);
}

#[test]
fn counts_with_no_zero_must_say_what_absent_means() {
    assert_fails(try_text(SPARSE, &counts()), &["1 absent pair", "--absent zero", "--absent missing"]);
    let zero = ReadOptions { absent: Some(Absent::Zero), ..counts() };
    try_text(SPARSE, &zero).unwrap().assert_values(array![[1.0, 2.0], [0.0, 3.0]].view());
    try_text(SPARSE.replace(",1\n", ",0\n"), &counts()).unwrap().assert_values(array![[0.0, 2.0], [NAN, 3.0]].view());
}

#[test]
fn a_line_of_delimiters_is_skipped_but_a_value_needs_its_keys() {
    text(SPARSE.replace("\n7", "\n,,\n7") + ",,\n").assert_values(array![[1.0, 2.0], [NAN, 3.0]].view());
    assert_fails(try_text(format!("{SPARSE},,\n,x,9\n"), &ReadOptions::default()), &["line 6", "the key is empty"]);
}

#[test]
fn a_repeated_key_is_an_error() {
    assert_fails(try_text(format!("{SPARSE}7,x,9\n"), &ReadOptions::default()), &["line 5", "repeats", "line 3"]);
    let stack = "image,row,col,value\na,1,1,5\na,1,2,6\na,1,1,7\n";
    assert_fails(try_text(stack, &ReadOptions::default()), &["line 4", "repeats"]);
}

#[test]
fn a_long_stack_in_any_order_is_the_same_stack() {
    let long = read(&fixture("duckdb-long-stack.parquet"));
    assert_eq!(long.table.values, read(&fixture("stack-u1.npy")).table.values);
    assert_eq!(long.table.description.image_shape, Some([2, 3]));
}

#[test]
fn coordinates_are_positions_from_zero_or_one() {
    for lines in ["a,0,0,5\na,1,2,6\n", "a,1,1,5\na,2,3,6\n"] {
        text(format!("image,row,col,value\n{lines}")).assert_values(array![[5.0, NAN, NAN, NAN, NAN, 6.0]].view());
    }
    assert_fails(
        try_text("image,row,col,value\na,1,1,5\na,1.5,1,6\n", &ReadOptions::default()),
        &["line 3", "position"],
    );
}

#[test]
fn a_far_pixel_is_refused_with_the_limit() {
    for line in ["a,4000000000,1,6", "a,100000,100000,6"] {
        assert_fails(
            try_text(format!("image,row,col,value\na,1,1,5\n{line}\n"), &counts()),
            &["limit of 16777216 pixels"],
        );
    }
}

#[test]
fn a_reduced_stack_has_the_sums_and_the_histogram() {
    let reduced = fixture("duckdb-reduced.parquet");
    let with = |histogram| Input::open(&reduced, &ReadOptions { histogram: Some(histogram), ..counts() });
    let input = with(fixture("duckdb-histogram.parquet")).unwrap();
    let (stack, description) = input.reduced().unwrap();
    assert_eq!(stack.sums, grid().to_shape((3, 2, 3)).unwrap().sum_axis(Axis(0)));
    assert!(stack.observations.iter().all(|&count| count == 3.0));
    for &(value, count) in stack.histogram.as_ref().unwrap() {
        assert_eq!(grid().iter().filter(|&&cell| cell == value as f64).count() as u64, count);
    }
    assert_has(&description.to_string(), &["3 images of 2 x 3", "no gaps"]);

    let scratch = Scratch::new();
    assert_fails(with(scratch.file("other.csv", "value,count\n1,18\n")), &["other.csv", "18 values that sum to 18"]);
    assert_fails(Input::open(&reduced, &ReadOptions::default()), &["factorize"]);
}
