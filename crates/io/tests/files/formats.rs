//! Workbooks, compressed text, sparse matrices, and images that are not stored upright or one to a file.

use std::fs;
use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use ndarray::{Axis, array, s};
use stickbreak_io::{Data, Input, ReadOptions, SparseMatrix};

use crate::support::*;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

fn market(lines: &str) -> Result<Read, String> {
    try_read(&Scratch::new().file("a.mtx", format!("%%MatrixMarket matrix {lines}")), &ReadOptions::default())
}

#[test]
fn a_workbook_is_read_as_its_text_would_be() {
    let path = fixture("openpyxl.xlsx");
    let sheet = try_read(&path, &options(|options| options.sheet = Some("data".to_owned()))).unwrap();
    for read in [sheet, read(&path)] {
        read.assert_values(grid().view());
        assert_eq!(read.label("day")[4], "2024-02-29");
        read.assert_says(&["the sheet \"Data\"", "row 3"]);
    }
    assert_fails(try_read(&path, &options(|options| options.sheet = Some("x".to_owned()))), &["\"Notes\", \"Data\""]);
    assert_fails(try_read(&path, &options(|options| options.columns = names(&["note"]))), &["sheet \"Data\", row 4"]);
    let skipping = options(|options| options.dialect.skip_lines = vec![[4, 5]]);
    try_read(&path, &skipping).unwrap().assert_values(grid().slice(s![2.., ..]));
    assert_eq!(read(&case("table.xlsx")).table.values, read(&case("table.csv.gz")).table.values);

    let out = Scratch::new();
    fill_with(0.0, &path, &ReadOptions::default(), out.path("out.csv"));
    assert!(fs::read_to_string(out.path("out.csv")).unwrap().starts_with("day,note,a,b,c\n2024-02-25,'=1+1,2,7,1\n"));
}

#[test]
fn gzipped_text_is_read_and_written() {
    let scratch = Scratch::new();
    let path = scratch.file("a.csv.gz", [gzip(b"a;b\n1;\n"), gzip(b"3;4\n")].concat());
    fill_with(2.0, &path, &ReadOptions::default(), &path);
    assert_eq!(fs::read(&path).unwrap(), gzip(b"a;b\n1;2\n3;4\n"));
    let cut = scratch.file("cut.csv.gz", &fs::read(case("table.csv.gz")).unwrap()[..3000]);
    assert_fails(try_read(&cut, &ReadOptions::default()), &["cut.csv.gz", "cut short"]);
}

#[test]
fn a_small_file_that_stands_for_a_huge_one_is_refused() {
    let line = format!("1,2{}\n", " ".repeat(1 << 16));
    let bomb = [gzip(b"a,b\n"), gzip(line.repeat(64).as_bytes()).repeat(70)].concat();
    assert_fails(try_read(&Scratch::new().file("a.csv.gz", bomb), &ReadOptions::default()), &["limit of 250 times"]);
    for sizes in ["4000000000 2 1", "2 2 4000000000", "40000000 900000 1"] {
        assert_fails(market(&format!("coordinate real general\n{sizes}\n1 1 1\n")), &["limit"]);
    }
}

#[test]
fn every_sparse_format_gives_the_same_table() {
    for name in ["scipy-csr.npz", "scipy-csc.npz", "scipy-coo.npz", "numpy-table.npz", "scipy-dense.mtx"] {
        read(&fixture(name)).assert_values(grid().view());
    }
    for name in ["tenx", "tenx.h5"] {
        let read = read(&fixture(name));
        read.assert_values(grid().view());
        assert_eq!((read.label("barcode").concat(), read.features.concat()), ("uvwxyz".into(), "abc".into()));
        read.assert_says(&["Left out 1 feature"]);
    }
    let turned = options(|options| (options.transpose, options.exclude) = (true, names(&["u"])));
    let turned = try_read(&fixture("tenx"), &turned).unwrap();
    turned.assert_values(grid().t().slice(s![.., 1..]));
    assert_eq!(turned.label("name"), ["a", "b", "c"]);
}

#[test]
fn anndata_brings_its_labels_and_its_layers() {
    let path = fixture("anndata.h5ad");
    let read = read(&path);
    read.assert_values((grid() / 2.0).view());
    read.assert_says(&["--layer reads \"counts\""]);
    assert_eq!((read.label("index").concat(), read.features.concat()), ("uvwxyz".into(), "abc".into()));
    assert_eq!(read.label("kind"), ["x", "y", "", "x", "y", "x"]);
    assert_eq!((read.label("hours")[2], read.label("treated")[1]), ("4", "false"));

    assert_fails(Input::open(&path, &counts()).unwrap().sparse_counts(), &["row 1, column \"b\"", "3.5"]);
    let layer = |name: &str| try_read(&path, &ReadOptions { layer: Some(name.to_owned()), ..counts() });
    layer("counts").unwrap().assert_values(grid().view());
    assert_fails(layer("other"), &["layers/other", "\"counts\""]);
}

#[test]
fn matrix_market_has_its_symmetries_and_names_a_bad_line() {
    let gives = |lines: &str, values: ndarray::Array2<f64>| market(lines).unwrap().assert_values(values.view());
    gives("coordinate real general\n% \"a\n\n2 2 3\n2 1 .1\r\n1\t2 4\n1 2 1\n", array![[0.0, 5.0], [0.1, 0.0]]);
    gives("coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n", array![[1.0, 1.0], [1.0, 0.0]]);
    gives("array integer skew-symmetric\n2 2\n3\n", array![[0.0, -3.0], [3.0, 0.0]]);
    assert_fails(market("coordinate real general\n2 2 2\n1 1 1\n3 1 1\n"), &["line 4", "2 x 2"]);
    assert_fails(market("coordinate real general\n2 2 2\n1 1 1\n"), &["cut short"]);
    assert_fails(market("coordinate real general\n"), &["sizes"]);
}

#[test]
fn sparse_counts_cost_only_their_entries() {
    let starts: Vec<_> = (0..=100_000).map(|row: usize| 3 * row.min(1)).collect();
    let matrix = SparseMatrix::from_rows(50_000, &starts, vec![7, 2, 7], [1.0, 4.0, 2.0]).unwrap();
    let input = Input::open(Data::sparse("counts", matrix), &counts()).unwrap();
    let (counts, description) = input.sparse_counts().unwrap().unwrap();
    assert_eq!((counts.column_indices, counts.counts, counts.row_starts[1]), (vec![2, 7], vec![4, 3], 2));
    assert_eq!((description.rows, description.columns), (100_000, 50_000));
    let outside = SparseMatrix::from_rows(2, &[0, 1], vec![2], [1.0]).unwrap();
    assert_fails(Input::open(Data::sparse("counts", outside), &ReadOptions::default()), &["outside its shape"]);
}

#[test]
fn photographs_are_turned_upright() {
    let (images, upright) = (read(&fixture("turned")).table.values, grid().into_shape_with_order((3, 6)).unwrap());
    assert_eq!(images.nrows(), 7);
    // JPEG keeps a level only to within one.
    assert!((images - upright.index_axis(Axis(0), 0)).iter().all(|error| error.abs() <= 1.0));
}

#[test]
fn the_pages_of_a_tiff_are_a_stack() {
    let pages = read(&fixture("pages.tif"));
    pages.assert_values((grid() - 0.5).into_shape_with_order((3, 6)).unwrap().view());
    assert_eq!(pages.label("page"), ["1", "2", "3"]);
}

#[test]
fn an_array_is_written_in_its_own_shape() {
    let scratch = Scratch::new();
    for name in ["table-f2.npy", "stack-u1.npy", "duckdb-long-stack.parquet", "pandas-labels.parquet"] {
        fill_with(0.0, fixture(name), &ReadOptions::default(), scratch.path("out.npy"));
        let (before, after) = (read(&fixture(name)).table, read(&scratch.path("out.npy")).table);
        assert_eq!((before.values, before.description.image_shape), (after.values, after.description.image_shape));
    }
}
