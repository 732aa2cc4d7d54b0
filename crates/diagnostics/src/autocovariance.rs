//! Autocovariances of centred chains, computed only as far as they are asked for.

use fearless_simd::{Level, dispatch};
use realfft::RealFftPlanner;

/// Well-mixed chains need a few lags, which dot products give fastest. Past this many, one FFT gives all the rest.
const DIRECT_LAGS: usize = 256;

/// The autocovariance with divisor n, averaged over chains.
pub(crate) struct Autocovariance<'a> {
    centred: &'a [f64],
    length: usize,
    all_lags: Option<Vec<f64>>,
}

impl<'a> Autocovariance<'a> {
    /// `centred` holds chains of `length` draws end to end, each with mean zero.
    pub(crate) fn new(centred: &'a [f64], length: usize) -> Self {
        Self { centred, length, all_lags: None }
    }

    pub(crate) fn at(&mut self, lag: usize) -> f64 {
        let sum = if lag < DIRECT_LAGS {
            self.centred.chunks_exact(self.length).map(|chain| dot(&chain[lag..], &chain[..self.length - lag])).sum()
        } else {
            self.all_lags.get_or_insert_with(|| lagged_products(self.centred, self.length))[lag]
        };
        sum / self.centred.len() as f64
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    dispatch!(Level::new(), _ => {
        let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<16>(), right.as_chunks::<16>());
        let mut sums = [0.0; 16];
        for (left, right) in left.iter().zip(right) {
            for lane in 0..16 {
                sums[lane] += left[lane] * right[lane];
            }
        }
        sums.iter().sum::<f64>() + left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum::<f64>()
    })
}

/// The sum over chains of the products at every lag, from the chains' summed power spectrum.
fn lagged_products(centred: &[f64], length: usize) -> Vec<f64> {
    let padded_length = (2 * length).next_power_of_two();
    let mut planner = RealFftPlanner::<f64>::new();
    let forward = planner.plan_fft_forward(padded_length);
    let mut padded = forward.make_input_vec();
    let mut spectrum = forward.make_output_vec();
    let mut power = forward.make_output_vec();
    for chain in centred.chunks_exact(length) {
        padded[..length].copy_from_slice(chain);
        padded[length..].fill(0.0);
        forward.process(&mut padded, &mut spectrum).expect("the plan made these buffers");
        for (total, term) in power.iter_mut().zip(&spectrum) {
            total.re += term.norm_sqr() / padded_length as f64;
        }
    }
    planner.plan_fft_inverse(padded_length).process(&mut power, &mut padded).expect("a power spectrum is real");
    padded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_routes_give_the_same_products() {
        let values: Vec<f64> = (0..600).map(|index| f64::from(index * index).sin()).collect();
        let by_fft = lagged_products(&values, 300);
        let mut direct = Autocovariance::new(&values, 300);
        for (lag, sum) in by_fft.iter().enumerate().take(DIRECT_LAGS) {
            assert!((direct.at(lag) - sum / 600.0).abs() < 1e-13);
        }
    }
}
