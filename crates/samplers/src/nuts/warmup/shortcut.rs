//! Two ways out for a chain that is still far from the posterior: a fresh start, and a quasi-Newton climb.

use std::collections::VecDeque;

use crate::ChainRng;
use crate::lbfgs::maximize;
use crate::nuts::chain::NutsChain;
use crate::nuts::metric::Metric;
use crate::start::{Start, scatter};
use crate::vector::{all_finite, update_each};

/// The climb stops this many nats per coordinate short of its summit. A funnel gains about one for each e-fold that
/// it narrows, so the chain is never led into a neck, and chains still reach the posterior from different sides.
const MARGIN: f64 = 50.0;

/// Beyond this, rounding swamps the differences in energy that NUTS works with.
const COARSE_LOG_DENSITY: f64 = 1e13;

/// A chain this far below another point is not merely in a wider part of the posterior.
pub(super) fn stranded_gap(dim: usize) -> f64 {
    2.0 * MARGIN * (dim + 2) as f64
}

/// Starts a chain again if, for all its steps, a new random start is far higher.
pub(super) fn start_afresh(chain: &mut NutsChain<'_>, rng: &mut ChainRng) {
    const ATTEMPTS: usize = 4;

    let Some(&level) = chain.history.log_densities().last() else { return };
    let dim = chain.metric().dim();
    let (mut position, mut gradient) = (vec![0.0; dim], vec![0.0; dim]);
    for attempt in 1..=ATTEMPTS {
        scatter(&mut position, attempt, rng);
        let log_density = chain.evaluate(&position, &mut gradient);
        if log_density.is_finite() && all_finite(&gradient) && log_density - level > stranded_gap(dim) {
            return restart(chain, Start { position, gradient, log_density, attempts: 0 });
        }
    }
}

fn restart(chain: &mut NutsChain<'_>, start: Start) {
    let metric = Metric::from_gradient(&start.gradient);
    chain.restart(start);
    chain.set_metric(metric);
    chain.step_size.reset();
}

/// Moves a chain that has not arrived to the first point of an L-BFGS path that is near the path's best.
pub(super) fn take(chain: &mut NutsChain<'_>) {
    let Some(last) = chain.history.len().checked_sub(1) else { return };
    let origin = chain.history.start(last);
    if chain.history.arrived() && origin.log_density.abs() < COARSE_LOG_DENSITY {
        return;
    }
    let dim = origin.position.len();
    let sd: Vec<f64> = (0..dim).map(|coordinate| chain.metric().sd(coordinate)).collect();
    let margin = MARGIN * (dim + 2) as f64;
    let (mut path, mut best) = (VecDeque::<Start>::new(), origin.log_density);
    maximize(dim, (50 + 5 * dim).min(300), &mut |shift, scaled_gradient| {
        let (mut position, mut gradient) = (origin.position.clone(), vec![0.0; dim]);
        update_each(&mut position, [shift, &sd], |origin, [shift, sd]| origin + shift * sd);
        let log_density = chain.evaluate(&position, &mut gradient);
        if !(log_density.is_finite() && all_finite(&gradient)) {
            return f64::NEG_INFINITY;
        }
        update_each(scaled_gradient, [&gradient, &sd], |_, [gradient, sd]| gradient * sd);
        if log_density > best {
            best = log_density;
            path.retain(|point| point.log_density > best - margin);
            path.push_back(Start { position, gradient, log_density, attempts: 0 });
        }
        log_density
    });
    if let Some(start) = path.pop_front().filter(|_| best - origin.log_density > stranded_gap(dim)) {
        restart(chain, start);
    }
}
