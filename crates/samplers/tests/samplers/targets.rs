//! Densities whose moments are known.

use stickbreak_samplers::{FnDensity, LogDensity};

/// A stationary autoregression with correlation `rho`, whose coordinate `i` has the mean and sd `location(i)`.
pub(crate) fn autoregression(dim: usize, rho: f64, location: fn(usize) -> (f64, f64)) -> impl LogDensity + Send {
    FnDensity::new(dim, move |position: &[f64], gradient: &mut [f64]| {
        let (mut value, mut previous) = (0.0, 0.0);
        for index in 0..dim {
            let (mean, sd) = location(index);
            let standard = (position[index] - mean) / sd;
            let residual = standard - rho * previous;
            let slope = if index == 0 { residual } else { residual / (1.0 - rho * rho) };
            value -= 0.5 * slope * residual;
            gradient[index] = -slope / sd;
            if index > 0 {
                gradient[index - 1] += rho * slope / location(index - 1).1;
            }
            previous = standard;
        }
        value
    })
}

pub(crate) fn unit(_: usize) -> (f64, f64) {
    (0.0, 1.0)
}

/// Sds from 1e-4 to 1e4, and means a thousand sds from the origin.
pub(crate) fn far_and_ill_scaled(index: usize) -> (f64, f64) {
    let sd = 10_f64.powi((index % 9) as i32 - 4);
    (1000.0 * sd, sd)
}

/// A log scale with sd `spread`, and `dim - 1` normals of that scale.
pub(crate) fn funnel(dim: usize, spread: f64) -> impl LogDensity + Send {
    FnDensity::new(dim, move |position: &[f64], gradient: &mut [f64]| {
        let (log_scale, count) = (position[0], (dim - 1) as f64);
        let precision = (-2.0 * log_scale).exp();
        let squares = precision * position[1..].iter().map(|value| value * value).sum::<f64>();
        gradient.iter_mut().zip(position).for_each(|(slope, value)| *slope = -precision * value);
        gradient[0] = squares - count - log_scale / (spread * spread);
        -0.5 * (squares + (log_scale / spread).powi(2)) - count * log_scale
    })
}

/// A one-dimensional density from its value and slope.
pub(crate) fn scalar(function: impl Fn(f64) -> (f64, f64) + Send) -> impl LogDensity + Send {
    FnDensity::new(1, move |position: &[f64], gradient: &mut [f64]| {
        let value;
        (value, gradient[0]) = function(position[0]);
        value
    })
}

pub(crate) fn half_normal() -> impl LogDensity + Send {
    scalar(|x| if x > 0.0 { (-0.5 * x * x, -x) } else { (f64::NEG_INFINITY, f64::NAN) })
}

/// Normals at -50 with sd 0.01 and at 50 with sd 1, the first of which has `log_odds` against the second.
pub(crate) fn two_modes(log_odds: f64) -> impl LogDensity + Send {
    scalar(move |x| {
        let (mean, sd, log_mass): (f64, f64, f64) = if x < 0.0 { (-50.0, 0.01, log_odds) } else { (50.0, 1.0, 0.0) };
        (log_mass - sd.ln() - 0.5 * ((x - mean) / sd).powi(2), (mean - x) / (sd * sd))
    })
}
