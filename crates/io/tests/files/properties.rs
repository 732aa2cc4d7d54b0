//! Seeded properties: tables survive a round trip, and no bytes make a reader panic.

use std::fs;

use ndarray::Array2;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use stickbreak_io::{Column, Content, Input, LabelType, ReadOptions, Texts};

use crate::support::*;

fn number() -> impl Strategy<Value = f64> {
    use proptest::num::f64::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
    prop_oneof![POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO, (-1000..1000).prop_map(f64::from), Just(NAN)]
}

/// Whatever is read can be written again.
fn read_and_rewrite(name: &str, bytes: &[u8], options: &ReadOptions) {
    let scratch = Scratch::new();
    if let Ok(input) = Input::open(scratch.file(name, bytes), options)
        && let Ok(table) = input.collect()
    {
        assert_eq!(table.values.ncols(), input.features().len());
        assert!(table.labels.iter().all(|labels| labels.len() == table.values.nrows()));
        // Damage may lie in a column that only a copy reads.
        let copied = input.rewrite(scratch.path("out.csv"), |_| Ok(()));
        assert!(copied.is_ok() || name.ends_with(".parquet"), "{copied:?}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn tables_survive_a_round_trip(
        width in 2..6_usize,
        rows in vec(("[a-z=+@'\"][a-z0-9 ,;\t\n\"'=あ]{0,8}z", vec(number(), 5)), 1..30),
        extension in select(&["csv", "tsv", "parquet"][..]),
    ) {
        let values = Array2::from_shape_fn((rows.len(), width), |(row, column)| rows[row].1[column]);
        let labels: Texts = rows.iter().map(|(label, _)| label).collect();
        let features: Vec<_> = (0..width).map(|column| format!("f {column}")).collect();
        let mut columns = vec![Column::new("name", Content::Label(LabelType::Text))];
        columns.extend(features.iter().map(|name| Column::new(name, Content::Real)));
        let scratch = Scratch::new();
        let path = scratch.path(&format!("table.{extension}"));
        stickbreak_io::write_table(&path, columns, std::slice::from_ref(&labels), values.view()).unwrap();
        let again = read(&path);
        again.assert_values(values.view());
        prop_assert_eq!((again.features, again.table.labels), (features, vec![labels]));
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn no_text_makes_the_reader_panic(
        start in select(&["", "a,b\n", "row,col,value\n", "image,row,col,value\n", "row,col,sum,count\n"][..]),
        pieces in vec(select(&["1", "0", "2.5", "-", "x", "#", "NA", ",", ",", ";", " ", "\t", "\n", "\n", "\r", "\"", "é", "\u{feff}"][..]), 0..40),
        header in any::<Option<bool>>(),
        transpose in any::<bool>(),
    ) {
        let options = options(|options| (options.dialect.header, options.transpose) = (header, transpose));
        read_and_rewrite("data.csv", (start.to_owned() + &pieces.concat()).as_bytes(), &options);
    }

    #[test]
    fn no_damage_makes_a_reader_panic(
        name in select(&[
            "pandas-labels.parquet", "pandas-types.parquet", "polars-null-list.parquet", "polars-fixed-list.parquet",
            "duckdb-long-stack.parquet", "duckdb-decimals.parquet", "stack-fortran.npy", "images/1.png", "images/2.TIF",
            "spark-vectors.parquet", "scipy-csr.npz", "scipy-dense.mtx", "openpyxl.xlsx", "anndata.h5ad", "pages.tif",
        ][..]),
        damage in vec((any::<Index>(), any::<u8>()), 1..4),
    ) {
        let mut bytes = fs::read(fixture(name)).unwrap();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        read_and_rewrite(name, &bytes, &ReadOptions::default());
    }

    #[test]
    fn no_bytes_make_a_reader_panic(name in select(&["a.csv", "a.npy", "a.parquet", "a.jpg"][..]), bytes in vec(any::<u8>(), 0..200)) {
        read_and_rewrite(name, &bytes, &ReadOptions::default());
    }
}
