//! Random draws that stay right at extreme arguments. An argument out of range gives NaN.

use rand::{Rng, RngExt};

/// From this mean on a count is drawn as a rounded normal, whose distribution function is off by under 1e-7.
const NORMAL_FROM: f64 = 1e12;

/// A standard normal draw.
pub fn normal<R: Rng + ?Sized>(rng: &mut R) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

/// An exponential draw of rate 1.
pub fn exponential<R: Rng + ?Sized>(rng: &mut R) -> f64 {
    rng.sample(rand_distr::Exp1)
}

/// A uniform draw strictly between 0 and 1.
pub fn uniform<R: Rng + ?Sized>(rng: &mut R) -> f64 {
    rng.sample(rand_distr::Open01)
}

/// The logarithm of a gamma draw of rate 1. It is finite for small shapes, where the draw itself underflows to 0.
pub fn ln_gamma<R: Rng + ?Sized>(shape: f64, rng: &mut R) -> f64 {
    if shape > 0.0 && shape < 1.0 {
        // Gamma(a) is Gamma(a + 1) times a uniform draw to the power 1/a.
        return ln_gamma(shape + 1.0, rng) - exponential(rng) / shape;
    }
    rand_distr::Gamma::new(shape, 1.0).map_or(f64::NAN, |gamma| rng.sample::<f64, _>(gamma).ln())
}

/// A Poisson draw, for any mean from 0 up.
pub fn poisson<R: Rng + ?Sized>(mean: f64, rng: &mut R) -> f64 {
    if mean == 0.0 || mean == f64::INFINITY {
        mean
    } else if mean >= NORMAL_FROM {
        (mean + mean.sqrt() * normal(rng)).round()
    } else {
        rand_distr::Poisson::new(mean).map_or(f64::NAN, |poisson| rng.sample(poisson))
    }
}

/// A negative binomial draw with variance `mean + mean² / dispersion`. An infinite dispersion gives a Poisson draw.
pub fn negative_binomial<R: Rng + ?Sized>(mean: f64, dispersion: f64, rng: &mut R) -> f64 {
    if dispersion == f64::INFINITY {
        return poisson(mean, rng);
    }
    poisson(mean * (ln_gamma(dispersion, rng) - dispersion.ln()).exp(), rng)
}

/// A binomial draw.
pub fn binomial<R: Rng + ?Sized>(trials: f64, probability: f64, rng: &mut R) -> f64 {
    /// Up to here every whole number is an `f64`.
    const EXACT: f64 = (1u64 << 53) as f64;
    if !(trials >= 0.0 && (0.0..=1.0).contains(&probability)) {
        f64::NAN
    } else if trials <= EXACT {
        rand_distr::Binomial::new(trials as u64, probability).map_or(f64::NAN, |binomial| rng.sample(binomial) as f64)
    } else if probability > 0.5 {
        trials - binomial(trials, 1.0 - probability, rng)
    } else {
        let mean = trials * probability;
        if mean < NORMAL_FROM {
            poisson(mean, rng)
        } else {
            (mean + (mean - mean * probability).sqrt() * normal(rng)).round()
        }
    }
}

/// The index of a draw with the given weights, which need not sum to 1.
pub(crate) fn category(weights: &[f64], rng: &mut dyn Rng) -> usize {
    let mut left = uniform(rng) * weights.iter().sum::<f64>();
    let chosen = weights.iter().position(|weight| {
        left -= weight;
        left < 0.0
    });
    chosen.or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
}
