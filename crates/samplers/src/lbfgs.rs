//! Limited-memory quasi-Newton ascent, which brings both samplers in from far away.

use std::collections::VecDeque;

use fearless_simd::{Level, dispatch};

use crate::vector::{add_scaled, dot};

/// Changes in value below this are judged from the slopes, which no constant in the density can round.
const RESOLVED: f64 = 1e-5;

/// A step that promises less than this many nats ends the search.
const NEGLIGIBLE: f64 = 1e-12;

/// A step, the fall in the gradient along it, and their product.
struct Secant {
    step: Vec<f64>,
    fall: Vec<f64>,
    curvature: f64,
}

/// Climbs `objective` from the origin by L-BFGS, within `budget` evaluations, and returns the best point.
pub(crate) fn maximize(dim: usize, budget: usize, objective: &mut dyn FnMut(&[f64], &mut [f64]) -> f64) -> Vec<f64> {
    let memory = (8000 / dim).clamp(5, 60);
    let (mut point, mut gradient) = (vec![0.0; dim], vec![0.0; dim]);
    let mut value = objective(&point, &mut gradient);
    let mut secants = VecDeque::new();
    let mut scale = gradient.iter().fold(1.0, |largest: f64, slope| largest.max(slope.abs())).recip();
    let mut step = direction(&gradient, &secants, scale);
    for _ in 1..budget {
        let promise = dot(&step, &gradient);
        if !(value.is_finite() && promise > NEGLIGIBLE) {
            break;
        }
        let (mut trial, mut trial_gradient) = (point.clone(), vec![0.0; dim]);
        add_scaled(&mut trial, 1.0, &step);
        let trial_value = objective(&trial, &mut trial_gradient);
        let slope = dot(&step, &trial_gradient);
        let gain = if (trial_value - value).abs() < RESOLVED { 0.5 * (promise + slope) } else { trial_value - value };
        if gain.is_nan() || gain <= 0.0 {
            step.iter_mut().for_each(|step| *step *= 0.25);
            continue;
        }
        let mut fall = std::mem::replace(&mut gradient, trial_gradient);
        add_scaled(&mut fall, -1.0, &gradient);
        (point, value) = (trial, trial_value);
        let curvature = promise - slope;
        if curvature > 1e-9 * promise {
            scale = curvature / dot(&fall, &fall);
            secants.truncate(memory - 1);
            secants.push_front(Secant { step, fall, curvature });
        } else {
            scale *= 4.0;
        }
        step = direction(&gradient, &secants, scale);
    }
    point
}

/// The two-loop recursion, over secants that run from the newest to the oldest.
fn direction(gradient: &[f64], secants: &VecDeque<Secant>, scale: f64) -> Vec<f64> {
    let mut direction = gradient.to_vec();
    let mut shares = Vec::with_capacity(secants.len());
    dispatch!(Level::new(), _ => {
        for secant in secants {
            let share = dot(&secant.step, &direction) / secant.curvature;
            add_scaled(&mut direction, -share, &secant.fall);
            shares.push(share);
        }
        direction.iter_mut().for_each(|value| *value *= scale);
        for (secant, share) in secants.iter().zip(&shares).rev() {
            let correction = share - dot(&secant.fall, &direction) / secant.curvature;
            add_scaled(&mut direction, correction, &secant.step);
        }
    });
    direction
}
