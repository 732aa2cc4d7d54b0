//! The time of one gradient, for models written in the public API.

use std::hint::black_box;

use criterion::Criterion;
use stickbreak_benches::user_models;
use stickbreak_model::Posterior;
use stickbreak_model::samplers::LogDensity;

fn main() -> Result<(), stickbreak_model::Error> {
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("user_gradient");
    for (name, model) in user_models::all() {
        let posterior = Posterior::new(&*model)?;
        let position: Vec<f64> = user_models::wobble(posterior.dim()).iter().map(|value| 0.3 * value).collect();
        // Outside the support there would be no backward pass to time.
        posterior.check(&position)?;
        let (mut density, mut gradient) = (posterior.density(), vec![0.0; position.len()]);
        group.bench_function(name, |bencher| {
            bencher.iter(|| density.value_and_gradient(black_box(&position), &mut gradient));
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
