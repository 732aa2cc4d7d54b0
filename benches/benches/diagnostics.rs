//! Summaries, convergence checks, PSIS-LOO and the rank test, on four chains of 1000 autocorrelated draws.

use std::hint::black_box;

use criterion::{Criterion, SamplingMode};
use ndarray::{Axis, s};
use rand::RngExt;
use stickbreak_benches::tables;
use stickbreak_diagnostics::{Draws, Loo, RankTest, mixing};
use stickbreak_samplers::chain_rng;

const QUANTITIES: usize = 10_000;

fn main() {
    let mut rng = chain_rng(1, 0);
    let values = tables::autocorrelated_draws(QUANTITIES);
    let log_likelihood = values.slice(s![.., .., ..1000]).map(|value| -0.1 * value * value);
    let one = values.index_axis(Axis(2), 0).to_owned();
    let draws =
        Draws::new((1..=QUANTITIES).map(|index| format!("x[{index}]")).collect(), values).expect("one name each");
    let ranks: Vec<usize> = (0..1000).map(|_| rng.random_range(0..100)).collect();
    let test = RankTest::new(1000, 99).expect("an ordinary size");

    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("diagnostics");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    group
        .bench_function("R-hat and bulk ESS of one quantity", |bencher| bencher.iter(|| mixing(black_box(one.view()))));
    group.bench_function("summaries of 10,000 quantities", |bencher| bencher.iter(|| draws.summarize()));
    group.bench_function("PSIS-LOO of 1000 observations", |bencher| bencher.iter(|| Loo::new(log_likelihood.view())));
    group.bench_function("rank test of 1000 simulations", |bencher| bencher.iter(|| test.evaluate(black_box(&ranks))));
    group.finish();
    criterion.final_summary();
}
