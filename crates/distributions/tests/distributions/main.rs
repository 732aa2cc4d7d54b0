//! Tests of densities, draws and constraints.

mod constraints;
mod draws;
mod gradients;
mod limits;
mod multivariate;
mod reference;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

fn rng() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(1)
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(found == expected || (found - expected).abs() <= tolerance * (1.0 + expected.abs()), "{found}, {expected}");
}
