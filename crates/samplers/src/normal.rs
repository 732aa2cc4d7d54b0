//! Standard normal noise in bulk.

use elem_simd_math::f32x::u35::{log, sincospi};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::ChainRng;

/// Two of the widest vectors.
const BLOCK: usize = 32;

/// Fills `noise` with independent standard normal draws.
///
/// Whole blocks use the Box-Muller transform in single precision, which is several times faster than the ziggurat.
/// Its grain of 1e-7 and its cut at 6.6 standard deviations are far below any Monte Carlo error.
pub fn fill_normal(rng: &mut ChainRng, noise: &mut [f64]) {
    let (blocks, rest) = noise.as_chunks_mut::<BLOCK>();
    if !blocks.is_empty() {
        dispatch!(Level::new(), simd => for block in blocks {
            let mut bits = [0_u32; BLOCK];
            rng.fill(&mut bits);
            box_muller(simd, &bits, block);
        });
    }
    rest.fill_with(|| rng.sample(StandardNormal));
}

#[inline(always)]
fn box_muller<S: Simd>(simd: S, bits: &[u32; BLOCK], noise: &mut [f64; BLOCK]) {
    let mut values = [0.0_f32; BLOCK];
    for (value, bits) in values.iter_mut().zip(bits) {
        *value = ((bits >> 1) as i32 as f32 + 0.5) / (1_u32 << 31) as f32;
    }
    let (first, second) = values.split_at_mut(BLOCK / 2);
    for (first, second) in first.chunks_exact_mut(S::f32s::LEN).zip(second.chunks_exact_mut(S::f32s::LEN)) {
        let radius = (log(simd, S::f32s::from_slice(simd, first)) * -2.0).sqrt();
        let (sine, cosine) = sincospi(simd, S::f32s::from_slice(simd, second) * 2.0);
        (radius * sine).store_slice(first);
        (radius * cosine).store_slice(second);
    }
    for (noise, value) in noise.iter_mut().zip(values) {
        *noise = f64::from(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain_rng;

    #[test]
    fn the_vector_transform_agrees_with_std() {
        let mut rng = chain_rng(1, 0);
        for _ in 0..1000 {
            let (mut bits, mut noise) = ([0; BLOCK], [0.0; BLOCK]);
            rng.fill(&mut bits);
            (bits[0], bits[1]) = (0, u32::MAX);
            dispatch!(Level::new(), simd => box_muller(simd, &bits, &mut noise));
            let uniform = |index: usize| (f64::from(bits[index] >> 1) + 0.5) / 2_f64.powi(31);
            for first in 0..BLOCK / 2 {
                let second = first + BLOCK / 2;
                let radius = (-2.0 * uniform(first).ln()).sqrt();
                let (sine, cosine) = (std::f64::consts::TAU * uniform(second)).sin_cos();
                let error = (noise[first] - radius * sine).hypot(noise[second] - radius * cosine);
                assert!(error < 3e-6 + 1e-7 / radius, "{error} at radius {radius}");
            }
        }
    }
}
