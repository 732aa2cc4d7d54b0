//! Reading and writing tables of several shapes, in each format.

use std::hint::black_box;
use std::path::Path;

use criterion::{BenchmarkId, Criterion, Throughput};
use ndarray::Array2;
use stickbreak_benches::tables;
use stickbreak_io::{Carry, Column, Content, Input, ReadOptions};

fn tables() -> [(&'static str, Content, Array2<f64>); 3] {
    [
        ("tall", Content::Real, tables::real((100_000, 50), 5)),
        ("wide", Content::Real, tables::real((100, 20_000), 5)),
        ("counts", Content::Integer, tables::counts((5000, 2000), 5, tables::SPARSE)),
    ]
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("files");
    for (name, content, values) in tables() {
        group.throughput(Throughput::Elements(values.len() as u64));
        let columns: Vec<_> = (0..values.ncols()).map(|column| Column::new(format!("c{column}"), content)).collect();
        for file in ["parquet", "csv"].map(|extension| format!("{name}.{extension}")) {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("files").join(&file);
            let write =
                || stickbreak_io::write_table(&path, columns.clone(), &[], values.view()).expect("room to write");
            let open = || Input::open(&path, &ReadOptions::default()).expect("the table just written");
            let stream = || {
                open()
                    .for_each_block(Carry::Labels, |block| {
                        black_box(block);
                        Ok(())
                    })
                    .expect("sound cells")
            };
            write();
            group.bench_function(BenchmarkId::new("write", &file), |bencher| bencher.iter(write));
            group.bench_function(BenchmarkId::new("stream", &file), |bencher| bencher.iter(stream));
            group.bench_function(BenchmarkId::new("collect", &file), |bencher| {
                bencher.iter(|| open().collect().expect("sound cells"))
            });
        }
    }
    group.finish();
    criterion.final_summary();
}
