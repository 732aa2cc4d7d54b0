//! The time of one gradient of each model of the zoo. The basic ones stand beside a gradient worked out by hand, which
//! uses the same vector kernels but no tape.

mod factorization;
mod pca;

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion};
use ndarray::Array2;
use stickbreak_benches::tables;
use stickbreak_samplers::LogDensity;
use stickbreak_zoo::{BayesianPca, CountData, Definition, Error, Factorization, RealData};

fn real_data(table: &Array2<f64>) -> Result<RealData, Error> {
    let mut data = RealData::new(table.ncols())?;
    data.push(table.view())?;
    Ok(data)
}

/// Timing two functions says nothing unless they are the same function, up to a constant.
fn assert_agree(first: &mut dyn LogDensity, second: &mut dyn LogDensity, start: &[f64]) {
    assert_eq!(first.dim(), second.dim());
    let moved: Vec<f64> = start.iter().map(|value| 1.01 * value).collect();
    let [first, second] = [first as &mut dyn LogDensity, second].map(|density| {
        let mut figures = vec![0.0; start.len()];
        let before = density.value_and_gradient(start, &mut figures);
        let change = density.value_and_gradient(&moved, &mut figures) - before;
        figures.push(change);
        figures
    });
    for (index, (first, second)) in first.iter().zip(second).enumerate() {
        assert!((first - second).abs() <= 1e-5 * (1.0 + first.abs()), "at {index}: {first} and {second}");
    }
}

fn time(
    criterion: &mut Criterion,
    name: &str,
    definition: &Definition,
    by_hand: Option<&mut dyn LogDensity>,
) -> Result<(), Error> {
    let (mut on_tape, start) = (definition.posterior()?.density(), definition.start());
    let mut densities: Vec<(&str, &mut dyn LogDensity)> = Vec::new();
    if let Some(by_hand) = by_hand {
        assert_agree(&mut on_tape, by_hand, start);
        densities.push(("by hand", by_hand));
    }
    densities.push(("tape", &mut on_tape));
    let (mut group, mut gradient) = (criterion.benchmark_group("zoo gradient"), vec![0.0; start.len()]);
    for (label, density) in densities {
        group.bench_function(BenchmarkId::new(name, label), |bencher| {
            bencher.iter(|| density.value_and_gradient(black_box(start), &mut gradient));
        });
    }
    group.finish();
    Ok(())
}

fn main() -> Result<(), Error> {
    let criterion = &mut Criterion::default().configure_from_args();
    for (shape @ (height, width), components) in [((28, 20), 30), ((128, 128), 30)] {
        let images = tables::images(100, shape, 5);
        let definition =
            Factorization::basic().max_dimensions(components).definition(&CountData::stack(images.view())?)?;
        let name = format!("basic factorization, {height} x {width}, K = {components}");
        time(criterion, &name, &definition, Some(&mut factorization::ByHand::new(&images, components)))?;
    }
    for (shape @ (rows, columns), components) in [((500, 2), 1), ((1000, 50), 5)] {
        let table = tables::real(shape, components);
        let definition = BayesianPca::basic().dimensions(components).definition(&real_data(&table)?)?;
        let name = format!("basic PCA, {rows} x {columns}, K = {components}");
        time(criterion, &name, &definition, Some(&mut pca::ByHand::new(&table, components)))?;
    }

    let counts = CountData::table(tables::counts((100, 50), 5, 2.0).view(), None)?;
    let definition = Factorization::new().max_dimensions(10).definition(&counts)?;
    time(criterion, "adaptive factorization, 100 x 50, K = 10", &definition, None)?;
    let definition = BayesianPca::new().max_dimensions(10).definition(&real_data(&tables::real((1000, 50), 5))?)?;
    time(criterion, "adaptive PCA, 1000 x 50, K = 10", &definition, None)?;
    criterion.final_summary();
    Ok(())
}
