//! The time of one NUTS leapfrog step beside nuts-rs, and of one ADVI step, on Gaussians with a supplied gradient.
//!
//! Each figure is a whole default run on one thread, warm-up and the keeping of draws included, over its steps.

use std::collections::HashMap;
use std::hint::black_box;
use std::time::Instant;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode};
use nuts_rs::{Chain, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings};
use rand::RngExt;
use stickbreak_samplers::{Advi, Family, LogDensity, MetricKind, Nuts, chain_rng};

/// Independent coordinates with precisions from 1 to 100, coupled to their neighbours by `coupling`.
#[derive(Debug, Clone)]
struct Gaussian {
    precisions: Vec<f64>,
    coupling: f64,
}

impl Gaussian {
    fn new(dim: usize, coupling: f64) -> Self {
        Self { precisions: (0..dim).map(|index| 1.0 + (index % 100) as f64).collect(), coupling }
    }
}

impl LogDensity for Gaussian {
    fn dim(&self) -> usize {
        self.precisions.len()
    }

    fn value_and_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        for ((slope, value), precision) in gradient.iter_mut().zip(position).zip(&self.precisions) {
            *slope = -precision * value;
        }
        if self.coupling > 0.0 {
            let pulls = || position.iter().zip(&position[1..]).map(|(left, right)| self.coupling * (right - left));
            gradient.iter_mut().zip(pulls()).for_each(|(slope, pull)| *slope += pull);
            gradient[1..].iter_mut().zip(pulls()).for_each(|(slope, pull)| *slope -= pull);
        }
        0.5 * ndarray::aview1(position).dot(&ndarray::aview1(gradient))
    }
}

#[derive(Debug, thiserror::Error)]
enum Never {}

impl LogpError for Never {
    fn is_recoverable(&self) -> bool {
        false
    }
}

impl HasDims for Gaussian {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".to_owned(), self.precisions.len() as u64)])
    }
}

impl CpuLogpFunc for Gaussian {
    type LogpError = Never;
    type ExpandedVector = Vec<f64>;
    type FlowParameters = ();

    fn dim(&self) -> usize {
        self.precisions.len()
    }

    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Never> {
        Ok(self.value_and_gradient(position, gradient))
    }

    fn expand_vector<R: rand::Rng + ?Sized>(&mut self, _: &mut R, position: &[f64]) -> Result<Vec<f64>, CpuMathError> {
        Ok(position.to_vec())
    }
}

/// One chain of nuts-rs with its default settings. Returns the leapfrog steps.
fn run_rival(density: &Gaussian) -> u64 {
    let (settings, mut rng) = (DiagNutsSettings::default(), chain_rng(1, 0));
    let mut chain = settings.new_chain(0, CpuMath::new(density.clone()), &mut rng).expect("default settings");
    let start: Vec<f64> = density.precisions.iter().map(|_| rng.random_range(-2.0..2.0)).collect();
    chain.set_position(&start).expect("a finite start");
    let (mut kept, mut steps) = (Vec::new(), 0);
    for _ in 0..settings.num_tune + settings.num_draws {
        let (position, progress) = chain.draw().expect("a density that cannot fail");
        steps += progress.num_steps;
        kept.extend((!progress.tuning).then_some(position));
    }
    black_box(kept);
    steps
}

/// Reports the time of `run` over the steps that it says it took. An iteration is a step, so a sample takes as many
/// whole runs as cover its iterations.
fn per_step(group: &mut BenchmarkGroup<'_, WallTime>, name: &str, run: impl Fn() -> u64) {
    group.sampling_mode(SamplingMode::Flat).sample_size(20).bench_function(name, |bencher| {
        bencher.iter_custom(|wanted| {
            let (start, mut steps) = (Instant::now(), 0);
            while steps < wanted.max(1) {
                steps += run();
            }
            start.elapsed().mul_f64(wanted as f64 / steps as f64)
        });
    });
}

fn leapfrog(criterion: &mut Criterion) {
    for (name, density) in [
        ("10", Gaussian::new(10, 0.0)),
        ("1000", Gaussian::new(1000, 0.0)),
        ("1000 coupled", Gaussian::new(1000, 300.0)),
    ] {
        let mut group = criterion.benchmark_group(format!("leapfrog step/{name}"));
        let ours = |metric| Nuts::default().chains(1).metric(metric).run(|| density.clone()).expect("a fit").gradients;
        per_step(&mut group, "stickbreak", || ours(MetricKind::Automatic));
        per_step(&mut group, "stickbreak diagonal", || ours(MetricKind::Diagonal));
        per_step(&mut group, "nuts-rs", || run_rival(&density));
        group.finish();
    }
}

fn advi(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("ADVI step");
    for (name, dim, family) in [("mean-field 1000", 1000, Family::MeanField), ("full-rank 100", 100, Family::FullRank)]
    {
        let (density, advi) = (Gaussian::new(dim, 300.0), Advi::default().family(family).draws(1));
        per_step(&mut group, name, || advi.run(|| density.clone()).expect("a fit").steps as u64);
    }
    group.finish();
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    leapfrog(&mut criterion);
    advi(&mut criterion);
    criterion.final_summary();
}
