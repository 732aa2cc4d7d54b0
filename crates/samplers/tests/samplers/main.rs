//! Tests of the runner and the samplers on targets whose answers are known.

mod advi;
mod nuts;
mod runner;
mod targets;

/// Runs `job` on a pool of its own.
fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}
