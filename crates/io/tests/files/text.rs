//! CSV and its relatives, as people and programs write them.

use ndarray::{Array2, array};
use stickbreak_io::{Decimal, ReadOptions};

use crate::support::*;

const CLEAN: &str = "a,b,c\n1.5,2,-3\n4,5.25,6\n7,8,9e2\n";

fn clean_values() -> Array2<f64> {
    array![[1.5, 2.0, -3.0], [4.0, 5.25, 6.0], [7.0, 8.0, 900.0]]
}

/// Several chunks and blocks long, with labels that have line breaks and quotes in them. Row `r` is on line `2r + 2`.
fn long_file(rows: usize, cell: impl Fn(usize) -> String) -> String {
    let lines = (0..rows).map(|row| format!("\"say \"\"{row}\"\",\r\nthen stop\",{},{}\r\n", cell(row), row % 7));
    lines.fold("name,a,b\r\n".to_owned(), |file, line| file + &line)
}

#[test]
fn other_spellings_give_the_clean_result() {
    let spellings = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', "   "),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t").replace('.', ","),
        CLEAN.replace("1.5", "\"1,5\"").replace("5.25", "\"5,25\""),
        CLEAN.replace('\n', "\n\n  \n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', ",\n").replacen(",\n", "\n", 1),
        CLEAN.replacen('\n', ",\n", 1),
        CLEAN.replace('-', "\u{2212}"),
        CLEAN.trim_end().to_owned(),
        format!("Heights in spring\n{CLEAN}"),
        format!("Heights, spring\n\n{CLEAN}"),
        format!("Heights,,\n,,\n{CLEAN}"),
        format!("# made by a script, version 2\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("# {CLEAN}"),
    ];
    for spelling in spellings {
        let read = try_text(&spelling, &ReadOptions::default()).unwrap_or_else(|error| panic!("{spelling:?}: {error}"));
        assert_eq!((&read.features, read.table.values), (&names(&["a", "b", "c"]), clean_values()), "{spelling:?}");
    }
    read(&Scratch::new().file("DATA.CSV", CLEAN)).assert_values(clean_values().view());
}

#[test]
fn the_usual_markers_and_the_users_are_missing() {
    let read = text("a,b,c\n1,,NA\nNaN,#N/A,6\n,,\n");
    read.assert_values(array![[1.0, NAN, NAN], [NAN, NAN, 6.0], [NAN, NAN, NAN]].view());
    let marked = options(|options| options.missing = names(&["-999", "?"]));
    try_text("a,b\n1,-999.0\n?,4\n", &marked).unwrap().assert_values(array![[1.0, NAN], [NAN, 4.0]].view());
}

#[test]
fn empty_rows_and_columns_stay_in_place() {
    text(",,\n1,2,3\n4,5,7\n").assert_values(array![[NAN, NAN, NAN], [1.0, 2.0, 3.0], [4.0, 5.0, 7.0]].view());
    text("a,b,c\n1,2,\n4,5,\n").assert_values(array![[1.0, 2.0, NAN], [4.0, 5.0, NAN]].view());
}

#[test]
fn an_unnamed_first_column_is_the_row_labels() {
    for file in [
        "\"\",\"a\",\"b\"\n\"17\",1,2\n\"4\",3,5\n",
        ",a,b\n17,1,2\n4,3,5\n",
        "\"a\" \"b\"\n\"17\" 1 2\n\"4\" 3 5\n",
        "a\tb\n17\t1\t2\n4\t3\t5\n",
        ",0,1\n17,1,2\n4,3,5\n",
    ] {
        let read = text(file);
        read.assert_values(array![[1.0, 2.0], [3.0, 5.0]].view());
        assert_eq!(read.label("index"), ["17", "4"]);
    }
}

#[test]
fn identifiers_and_row_counts_are_labels_unless_chosen() {
    let file = "ID,n,a,label,b\n9,1,5,0,2\n4,2,6,1,2\n7,3,1,1,8\n5,4,3,0,4\n";
    let read = text(file);
    assert_eq!(read.features, ["a", "b"]);
    read.assert_says(&["for its name: \"ID\", \"label\"", "counts the rows: \"n\"", "--columns"]);
    let chosen = options(|options| options.columns = names(&["n", "a", "label"]));
    assert_eq!(try_text(file, &chosen).unwrap().features, ["n", "a", "label"]);
}

#[test]
fn a_header_is_told_from_data() {
    let rows = |file: &str, header| {
        try_text(file, &options(|options| options.dialect.header = header)).unwrap().table.values.nrows()
    };
    assert_eq!(rows("5,1,2\n3,4,5\n6,7,9\n", None), 3);
    assert_eq!(rows("u,1,2\nv,4,5\nw,7,9\n", None), 3);
    assert_eq!(rows("0,1,2\n3,4,5\n6,7,9\n", None), 2);
    assert_eq!(rows("country,2019,2020,2021,2022,2023\nu,3,4,5,1,1\nv,6,7,9,1,2\n", None), 2);
    assert_eq!(rows("0,1,2\n3,4,5\n6,7,9\n", Some(false)), 3);
    assert_eq!(rows("5,1,2\n3,4,5\n6,7,9\n", Some(true)), 2);
}

#[test]
fn japanese_is_kept_and_other_encodings_must_be_named() {
    let file = "名前,身長,体重\n太郎,170,60\n花子,160,50\n";
    let shift_jis = encoding_rs::SHIFT_JIS.encode(file).0;
    assert_fails(try_text(&shift_jis, &ReadOptions::default()), &["data.csv", "line 1", "--encoding"]);
    let named = options(|options| options.dialect.encoding = Some("shift_jis".to_owned()));
    let undecodable = [&shift_jis[..], b"\xa0\xfd,1,2\n"].concat();
    assert_fails(try_text(undecodable, &named), &["line 4", "not Shift_JIS"]);
    let utf16: Vec<_> = format!("\u{feff}{file}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for read in [text(file), text(utf16), try_text(&shift_jis, &named).unwrap()] {
        assert_eq!(read.features, ["身長", "体重"]);
        assert_eq!(read.label("名前"), ["太郎", "花子"]);
    }
}

#[test]
fn a_typo_or_a_ragged_row_is_named() {
    let fails = |file: &str, words| assert_fails(try_text(file, &ReadOptions::default()), words);
    fails("a,b\n1,2\n\n3,1.2.3\n5,6\n", &["data.csv", "line 4", "column \"b\"", "\"1.2.3\""]);
    fails("1,1.2.3,7\n3,4,7\n5,6,8\n", &["line 1", "column \"x2\""]);
    fails("a,b,c\n1,2,3\n4,5\n7,8,9\n", &["line 3", "2 cells", "column \"c\""]);
    fails("a,b,c\n1,2,3\n4,5,6,7\n7,8,9\n", &["line 3", "4 cells", "column 4"]);
    fails("1,2\n4,5,6,7\n7,8,9,1\n2,2,2,2\n", &["line 1", "2 cells"]);
    fails("a,b\n1,<12\n3,<40\n", &["line 2", "column \"b\"", "unit"]);
    fails("a,b\n1,12%\n3,40%\n2,5\n", &["line 4", "column \"b\"", "percentage"]);
    fails("name\ta\tb\n\"u\t1\t2\nv\t3\t4\nw\"\t5\t6\nx\t7\t8\n", &["line 2", "quote"]);
    fails("a,b,name\n1,2,u\n3,4,\"v\n5,6,w\n", &["line 3", "quote"]);
}

#[test]
fn units_are_pointed_out() {
    text("who,a,b,c\nu,1,2,61.5 kg\nv,3,4,70 kg\n").assert_says(&["have units: \"c\""]);
}

#[test]
fn numbers_may_be_written_as_accountants_write_them() {
    let expected = array![[1234.5, -2.5], [2000.0, -3.0], [-7.0, 12.0]];
    let file = "a\tb\n$1,234.50\t(2.5)\n2,000\t3-\n-$7\t１２\n";
    text(file).assert_values(expected.view());
    text(file.replace('.', "!").replace(',', ".").replace('!', ",")).assert_values(expected.view());
    let labelled = options(|options| options.labels = names(&["address"]));
    let addresses = try_text("address,a\n192.168.100.200,2.500\n192.168.100.201,1.125\n", &labelled);
    addresses.unwrap().assert_values(array![[2.5], [1.125]].view());
}

#[test]
fn percentages_are_fractions() {
    text("a;b\n3,47%;0\n-2 %;100%\n;5%\n").assert_values(array![[0.0347, 0.0], [-0.02, 1.0], [NAN, 0.05]].view());
}

#[test]
fn further_headers_and_named_lines_are_skipped() {
    let survey = read(&case("survey_three_headers.csv"));
    survey.assert_says(&["200 rows", "further headers", "line 2 and line 3"]);
    text(CLEAN.replacen('\n', "\ncm,kg,\n", 1)).assert_values(clean_values().view());
    let skipping = options(|options| options.dialect.skip_lines = vec![[2, 3], [7, 7]]);
    let file = CLEAN.replacen('\n', "\r\n5,\"2\r\n1,1,1\r\n", 1) + "Source: a survey";
    try_text(&file, &skipping).unwrap().assert_values(clean_values().view());
    assert_fails(try_text(file.replace("9e2", "x"), &skipping), &["line 6"]);
}

#[test]
fn a_mark_inside_cells_is_not_the_delimiter() {
    read(&case("gene_counts_exons.txt")).assert_says(&["tabs", "150 rows"]);
    assert_fails(try_read(&case("proteins.txt"), &ReadOptions::default()), &["line 2", "\"3;2\"", "--columns"]);
}

#[test]
fn a_mark_that_could_group_thousands_must_be_stated() {
    let file = "a\tb\n1,234\t5\n12,500\t6\n";
    assert_fails(try_text(file, &ReadOptions::default()), &["line 2", "\"1,234\"", "--decimal"]);
    for (decimal, first) in [(Decimal::Point, 1234.0), (Decimal::Comma, 1.234)] {
        let read = try_text(file, &options(|options| options.dialect.decimal = Some(decimal))).unwrap();
        assert_eq!(read.table.values[[0, 0]], first);
    }
}

#[test]
fn cells_that_the_model_cannot_take_are_named() {
    assert_fails(try_text("a,b\n1,2\n3,2.5\n", &counts()), &["line 3", "column \"b\"", "2.5", "pca"]);
    assert_fails(try_text("a,b\n-1,2\n3,2\n", &counts()), &["line 2", "column \"a\"", "-1", "pca"]);
    assert_fails(try_text("a,b\n1,2\n-inf,2\n", &ReadOptions::default()), &["line 3", "column \"a\"", "finite"]);
    try_text("a,b\n1.0,2e3\n0,\n", &counts()).unwrap().assert_values(array![[1.0, 2000.0], [0.0, NAN]].view());
}

#[test]
fn a_long_file_keeps_its_rows_and_its_line_numbers() {
    let rows = 150_000;
    let read = text(long_file(rows, |row| (2 * row).to_string()));
    read.assert_values(Array2::from_shape_fn((rows, 2), |(row, column)| [2 * row, row % 7][column] as f64).view());
    assert_eq!(read.label("name")[rows - 1], "say \"149999\",\r\nthen stop");
    for (bad, problem) in [("1.2.3", "not a number"), ("2.5", "not a count")] {
        let file = long_file(rows, |row| if row == 140_000 { bad } else { "3" }.to_owned());
        assert_fails(try_text(file, &counts()), &["line 280002,", problem]);
    }
}

#[test]
fn a_file_with_nothing_to_fit_says_what_is_needed() {
    for file in ["", "\n\n", "a,b\n"] {
        assert_fails(try_text(file, &ReadOptions::default()), &["no rows", "at least two"]);
    }
    assert_fails(try_text("a,b\nu,v\n", &ReadOptions::default()), &["no columns of numbers"]);
}

#[test]
fn transposing_exchanges_names_and_labels() {
    let read = try_text("gene,s1,s2,s3\ng,1,2,3\nh,4,5,6\n", &options(|options| options.transpose = true)).unwrap();
    read.assert_values(array![[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]].view());
    assert_eq!(read.features, ["g", "h"]);
    assert_eq!(read.label("name"), ["s1", "s2", "s3"]);
}

#[test]
fn a_shape_must_match_the_columns() {
    let shaped = |shape| try_text("a,b,c,d\n1,2,3,4\n5,6,7,9\n", &options(|options| options.shape = Some(shape)));
    shaped([2, 2]).unwrap().assert_says(&["2 images of 2 x 2"]);
    assert_fails(shaped([2, 3]), &["6 pixels", "4 numeric columns"]);
    assert_fails(shaped([100_000, 100_000]), &["limit"]);
}
