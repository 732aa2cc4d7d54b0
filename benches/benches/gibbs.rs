//! Gibbs sweeps and large gradients on one thread, beside the machine's rate for a large matrix product.
//!
//! An "element" of throughput is a floating-point operation. Each is credited only with its products over the whole
//! table, so its rate over the product's is a lower bound on its share of the machine.

use std::hint::black_box;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};
use faer::linalg::matmul::matmul;
use faer::traits::RealField;
use faer::{Accum, Mat, Par};
use stickbreak_benches::tables;
use stickbreak_samplers::LogDensity;
use stickbreak_zoo::{
    BayesianPca, Control, CountData, Definition, Error, Estimator, Factorization, Fit, Method, RealData,
};

const WARMUP: usize = 10;
/// The residuals and their pull on the columns, and the rows' projections.
const PCA_PRODUCTS: usize = 3;
/// The means and the gradient at three points of each side's trajectory, and the means for the dispersion. They are in
/// single precision.
const COUNT_PRODUCTS: usize = 13;
/// The signal, and its derivatives by each side.
const GRADIENT_PRODUCTS: usize = 3;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

fn matrix_product<T: RealField + From<f32>>(group: &mut Group, precision: &str) {
    const SIZE: usize = 1000;
    let values = tables::real((SIZE, SIZE), 1);
    let factor = Mat::from_fn(SIZE, SIZE, |row, column| T::from(values[[row, column]] as f32));
    let mut output = factor.clone();
    group.throughput(Throughput::Elements(2 * SIZE.pow(3) as u64));
    group.bench_function(format!("matrix product, 1000 x 1000 x 1000, {precision}"), |bencher| {
        bencher.iter(|| matmul(&mut output, Accum::Replace, &factor, &factor, T::from(1.0), Par::Seq));
    });
}

/// Credits the next benchmark with so many products of a table's size, and names it.
fn credit(group: &mut Group, name: &str, [rows, columns, components, products]: [usize; 4]) -> String {
    group.throughput(Throughput::Elements((2 * rows * columns * components * products) as u64));
    format!("{name}, {rows} x {columns}, K = {components}")
}

fn gradient(group: &mut Group, name: &str, size: [usize; 4], definition: &Definition) -> Result<(), Error> {
    let (mut density, start) = (definition.posterior()?.density(), definition.start());
    let (name, mut gradient) = (credit(group, name, size), vec![0.0; start.len()]);
    group.bench_function(name, |bencher| bencher.iter(|| density.value_and_gradient(black_box(start), &mut gradient)));
    Ok(())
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
    size @ [_, _, components, _]: [usize; 4],
    fit: impl Fn(Estimator<Options>) -> Result<Fit, Error>,
) {
    let model = || Estimator::new().method(Method::Gibbs).max_dimensions(components).chains(1).warmup(WARMUP).draws(1);
    let name = credit(group, name, size);
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|sweeps| sampling_time(|control| fit(model().thinning(sweeps as usize).control(control))));
    });
}

fn run() -> Result<(), Error> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let group = &mut criterion.benchmark_group("kernel");
    group.sampling_mode(SamplingMode::Flat);
    matrix_product::<f64>(group, "double");
    matrix_product::<f32>(group, "single");
    // Every component has a signal, so that no sweep has weak ones to move, and its products are known.
    for (name, rows, columns, components, gaps) in [
        ("pca sweep", 50, 100, 10, 0.0),
        ("pca sweep", 1000, 4000, 128, 0.0),
        ("pca sweep with 30% gaps", 2000, 500, 16, 0.3),
    ] {
        let table = tables::with_gaps(tables::real((rows, columns), components), gaps);
        sweeps(group, name, [rows, columns, components, PCA_PRODUCTS], |model: BayesianPca| model.fit(table.view()));
    }
    let images = tables::images(100, (28, 20), 20);
    sweeps(group, "factorize sweep of a stack", [28, 20, 20, COUNT_PRODUCTS], |model: Factorization| {
        model.fit_stack(images.view())
    });
    for (rows, columns, components) in [(100, 50, 10), (4000, 1000, 128)] {
        let table = tables::counts((rows, columns), components, 3.0);
        let size = [rows, columns, components, COUNT_PRODUCTS];
        sweeps(group, "factorize sweep", size, |model: Factorization| model.fit(table.view()));
    }

    let size @ [rows, columns, components, _] = [1000, 4000, 128, GRADIENT_PRODUCTS];
    let mut reals = RealData::new(columns)?;
    reals.push(tables::real((rows, columns), components).view())?;
    let model = BayesianPca::new().dimensions(components).standardise(false);
    gradient(group, "pca gradient", size, &model.definition(&reals)?)?;
    let counts = CountData::table(tables::counts((rows, columns), components, 3.0).view(), None)?;
    gradient(group, "factorize gradient", size, &Factorization::new().max_dimensions(components).definition(&counts)?)
}

fn main() -> Result<(), Error> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("one thread").install(run)
}
