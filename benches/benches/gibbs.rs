//! One Gibbs sweep of each model on one thread, beside the machine's rate for a large matrix product.
//!
//! An "element" of throughput is a floating-point operation. A sweep is credited only with the products over the whole
//! table that it cannot do without, so its rate over the product's is a lower bound on its share of the machine.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};
use stickbreak_autodiff::kernels::matrix::{Factor, add_matrix_product};
use stickbreak_benches::tables;
use stickbreak_zoo::{BayesianPca, Control, Error, Estimator, Factorization, Fit, Method};

const WARMUP: usize = 10;
/// One for each side's draw.
const PCA_PRODUCTS: usize = 2;
/// Each side needs the means, and the gradient.
const COUNT_PRODUCTS: usize = 4;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

fn matrix_product(group: &mut Group) {
    const SIZE: usize = 1000;
    let values: Vec<f64> = tables::real((SIZE, SIZE), 1).into_iter().collect();
    let (factor, mut output) = (Factor::new(&values, SIZE, SIZE), vec![0.0; SIZE * SIZE]);
    group.throughput(Throughput::Elements(2 * SIZE.pow(3) as u64));
    group.bench_function("matrix product, 1000 x 1000 x 1000", |bencher| {
        bencher.iter(|| add_matrix_product(1.0, factor, factor, &mut output));
    });
}

/// The time from the end of warm-up to the end of sampling, which the chain's own reports of progress mark.
fn sampling_time(fit: impl FnOnce(Control) -> Result<Fit, Error>) -> Duration {
    let marks = Arc::new(Mutex::new([Instant::now(); 2]));
    let shared = marks.clone();
    let control = Control::default().on_progress(move |progress| {
        if let Some(stage) = ["warm-up", "sampling"].iter().position(|stage| *stage == progress.stage) {
            shared.lock().expect("no panic")[stage] = Instant::now();
        }
    });
    fit(control).expect("a fit");
    let [start, end] = *marks.lock().expect("no panic");
    end.checked_duration_since(start).expect("sampling follows warm-up")
}

/// An iteration is a sweep. A single draw is kept, so that recording costs next to nothing.
fn sweeps<Options: Default>(
    group: &mut Group,
    name: &str,
    [rows, columns, components, products]: [usize; 4],
    fit: impl Fn(Estimator<Options>) -> Result<Fit, Error>,
) {
    let model = || Estimator::new().method(Method::Gibbs).max_dimensions(components).chains(1).warmup(WARMUP).draws(1);
    group.throughput(Throughput::Elements((2 * rows * columns * components * products) as u64));
    group.bench_function(format!("{name}, {rows} x {columns}, K = {components}"), |bencher| {
        bencher.iter_custom(|sweeps| sampling_time(|control| fit(model().thinning(sweeps as usize).control(control))));
    });
}

fn run() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let group = &mut criterion.benchmark_group("Gibbs sweep");
    group.sampling_mode(SamplingMode::Flat);
    matrix_product(group);
    for (name, rows, columns, components, gaps) in
        [("pca", 50, 100, 10, 0.0), ("pca", 1000, 4000, 64, 0.0), ("pca with 30% gaps", 2000, 500, 16, 0.3)]
    {
        let table = tables::with_gaps(tables::real((rows, columns), components * 3 / 4), gaps);
        sweeps(group, name, [rows, columns, components, PCA_PRODUCTS], |model: BayesianPca| model.fit(table.view()));
    }
    let images = tables::images(100, (28, 20), 15);
    sweeps(group, "factorize a stack", [28, 20, 20, COUNT_PRODUCTS], |model: Factorization| {
        model.fit_stack(images.view())
    });
    for (rows, columns, components) in [(100, 50, 10), (2000, 500, 64)] {
        let table = tables::counts((rows, columns), components * 3 / 4, 2.0);
        let size = [rows, columns, components, COUNT_PRODUCTS];
        sweeps(group, "factorize", size, |model: Factorization| model.fit(table.view()));
    }
}

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("one thread").install(run);
}
