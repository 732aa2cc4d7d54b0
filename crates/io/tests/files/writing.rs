//! Tables, draws and Zarr stores.

use std::fs;
use std::path::Path;

use ndarray::{Array3, array};
use serde_json::{Value, json};
use stickbreak_diagnostics::Draws;
use stickbreak_io::{ArvizData, Column, Content, Input, LabelType, ReadOptions, TableWriter, Texts};

use crate::support::*;

fn filled_text(file: &str, options: &ReadOptions) -> String {
    let scratch = Scratch::new();
    fill_with(99.0, scratch.file("in.csv", file), options, scratch.path("out.csv"));
    fs::read_to_string(scratch.path("out.csv")).unwrap()
}

fn draws() -> Draws {
    let values =
        Array3::from_shape_fn((2, 3, 4), |(chain, draw, quantity)| (100 * chain + 10 * draw + quantity) as f64);
    Draws::new(names(&["mu", "w[1,1]", "w[2,1]", "w[1,2]"]), values).unwrap()
}

#[test]
fn text_that_a_spreadsheet_would_run_stays_text() {
    let scratch = Scratch::new();
    let cells = ["=1+1", "@cmd", "-x", "-1.5", "<script>"];
    let columns = vec![Column::new("name", Content::Label(LabelType::Text)), Column::new("+a", Content::Real)];
    let values = array![[1.0], [-2.5], [NAN], [1e-9], [7.0]];
    stickbreak_io::write_table(scratch.path("out.csv"), columns, &[Texts::from_iter(cells)], values.view()).unwrap();
    let written = fs::read_to_string(scratch.path("out.csv")).unwrap();
    assert_eq!(written, "name,'+a\n'=1+1,1\n'@cmd,-2.5\n'-x,\n-1.5,1e-9\n<script>,7\n");
    let again = read(&scratch.path("out.csv"));
    assert_eq!((again.label("name"), &again.features), (cells.to_vec(), &names(&["+a"])));
}

#[test]
fn rewriting_keeps_the_files_own_layout() {
    let plain = ReadOptions::default();
    let excluding = options(|options| options.exclude = names(&["code"]));
    assert_eq!(
        filled_text(",a,code,kind,b\n5,1,007,u,\n3,,010,v,4\n", &excluding),
        ",a,code,kind,b\n5,1,007,u,99\n3,99,010,v,4\n"
    );
    assert_eq!(filled_text("5,,7\n1,2,4\n", &plain), "5,99,7\n1,2,4\n");
    let transposed = options(|options| options.transpose = true);
    assert_eq!(filled_text("gene,s,t\ng,1,\nh,3,4\n", &transposed), "gene,s,t\ng,1,99\nh,3,4\n");
    assert_eq!(
        filled_text("value,row,col,note\n3,v,y,late\n,u,x,\n2,u,y,\n", &plain),
        "value,row,col,note\n3,v,y,late\n99,u,x,\n2,u,y,\n99,v,x,\n"
    );
    assert_eq!(filled_text("image,row,col,value\na,0,1,5\n", &plain), "image,row,col,value\na,0,1,5\na,0,0,99\n");
}

#[test]
fn a_list_that_is_left_out_is_still_copied() {
    let scratch = Scratch::new();
    let (path, out) = (scratch.path("in.parquet"), scratch.path("out.csv"));
    let columns = vec![Column::new("a", Content::Real), Column::new("list", Content::List(2))];
    stickbreak_io::write_table(&path, columns, &[], grid().view()).unwrap();
    let excluding = options(|options| options.exclude = names(&["list"]));
    fill_with(99.0, &path, &excluding, &path);
    read(&path).assert_values(grid().slice(ndarray::s![.., 1..]));
    fill_with(99.0, &path, &excluding, &out);
    assert!(fs::read_to_string(out).unwrap().starts_with("a,list\n2,\"[7.0, 1.0]\"\n"));
}

#[test]
fn another_extension_changes_the_delimiter_and_no_cell() {
    let scratch = Scratch::new();
    let path = scratch.file("in.tsv", "# note\nname\ta\tb\nu, v\t01.50\t\nw\t-2\t4.0\n");
    fill_with(99.0, path, &ReadOptions::default(), scratch.path("out.csv"));
    assert_eq!(fs::read_to_string(scratch.path("out.csv")).unwrap(), "# note\nname,a,b\n\"u, v\",01.50,99\nw,-2,4.0\n");
}

#[test]
fn added_lines_and_percentages_are_written_as_the_file_has_its_own() {
    let plain = ReadOptions::default();
    assert_eq!(
        filled_text("row;col;value\r\nu;x;1\r\n\"v;w\";y;2", &plain).split_once("y;2").unwrap().1,
        "\r\nu;y;99\r\n\"v;w\";x;99\r\n"
    );
    assert_eq!(filled_text("a,b\n1.5%,2\n,3\n4%,5\n", &plain), "a,b\n1.5%,2\n9900%,3\n4%,5\n");
}

#[test]
fn a_sign_alone_is_no_formula() {
    let file = "strand,a,b\n+,1.5,2\n-,3,4\n";
    assert_eq!(filled_text(file, &ReadOptions::default()), file);
}

#[test]
fn rewriting_joins_short_blocks_in_order() {
    let (scratch, mut blocks) = (Scratch::new(), 0);
    let (folder, out) = (fixture("duckdb-partitioned"), scratch.path("out.csv"));
    let count = |_: &mut _| {
        blocks += 1;
        Ok(())
    };
    Input::open(&folder, &ReadOptions::default()).unwrap().rewrite(&out, count).unwrap();
    let (before, after) =
        (read(&folder), try_read(&out, &options(|options| options.labels = names(&["site"]))).unwrap());
    assert_eq!((blocks, &after.table.values, after.label("site")), (1, &before.table.values, before.label("site")));
}

#[test]
fn parquet_keeps_the_types_of_labels_lists_and_the_index() {
    let scratch = Scratch::new();
    let (options, out) = (ReadOptions::default(), scratch.path("out.parquet"));
    for name in ["pandas-labels", "pandas-text-index", "pandas-integer-index", "polars-fixed-list"] {
        let input = fixture(&format!("{name}.parquet"));
        fill_with(99.0, &input, &options, &out);
        let [before, after] = [&input, &out].map(|path| {
            let table = read(path).table;
            (Input::open(path, &options).unwrap().label_columns().unwrap(), table.values, table.labels)
        });
        assert_eq!(before, after);
    }
}

#[test]
fn an_unfinished_table_leaves_the_earlier_file() {
    let scratch = Scratch::new();
    let path = scratch.file("out.csv", "earlier");
    let mut writer = TableWriter::create(&path, vec![Column::new("a", Content::Real)]).unwrap();
    writer.write(&[], array![[1.0]].view()).unwrap();
    assert_fails(writer.write(&[], array![[1.0, 2.0]].view()), &["out.csv"]);
    drop(writer);
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 1);
    assert_fails(TableWriter::check(Path::new("out.xlsx")), &[".parquet", ".csv"]);
}

#[test]
fn draws_have_one_row_each() {
    let scratch = Scratch::new();
    stickbreak_io::write_draws(&scratch.path("draws.csv"), &draws()).unwrap();
    let written = fs::read_to_string(scratch.path("draws.csv")).unwrap();
    assert!(written.starts_with(".chain,.iteration,mu,\"w[1,1]\",\"w[2,1]\",\"w[1,2]\"\n1,1,0,1,2,3\n"));
    assert!(written.ends_with("\n2,3,120,121,122,123\n"));
    stickbreak_io::write_draws(&scratch.path("draws.parquet"), &draws()).unwrap();
    assert_eq!(read(&scratch.path("draws.parquet")).table.values, read(&scratch.path("draws.csv")).table.values);
}

#[test]
fn zarr_gathers_indexed_quantities_into_arrays() {
    let scratch = Scratch::new();
    let store = scratch.path("fit.zarr");
    let statistics = Draws::new(names(&["diverging"]), array![[[0.0], [1.0], [0.0]], [[0.0], [0.0], [1.0]]]).unwrap();
    let posterior = draws();
    let data = ArvizData::new(&posterior).sample_stats(&statistics);
    data.write_zarr(&store, false).unwrap();

    let metadata: Value = serde_json::from_slice(&fs::read(store.join("posterior/w/zarr.json")).unwrap()).unwrap();
    assert_eq!(metadata["shape"], json!([2, 3, 2, 2]));
    assert_eq!(metadata["dimension_names"], json!(["chain", "draw", "w_dim_0", "w_dim_1"]));
    let bytes = fs::read(store.join("posterior/w/c.0.0.0.0")).unwrap();
    let last: Vec<_> = bytes.as_chunks().0[20..].iter().map(|&number| f64::from_le_bytes(number)).collect();
    assert!(last[..3] == [121.0, 123.0, 122.0] && last[3].is_nan());
    assert_eq!(fs::read(store.join("sample_stats/diverging/c.0.0")).unwrap(), [0, 1, 0, 0, 0, 1]);

    assert_fails(data.write_zarr(&store, false), &["--force"]);
    ArvizData::new(&posterior).write_zarr(&store, true).unwrap();
    assert!(!store.join("sample_stats").exists());
}
