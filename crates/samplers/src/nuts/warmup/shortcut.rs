//! A quasi-Newton climb for a chain that is still far from the posterior.

use std::collections::VecDeque;

use crate::lbfgs::maximize;
use crate::nuts::chain::NutsChain;
use crate::nuts::metric::Metric;
use crate::start::Start;
use crate::vector::{all_finite, update_each};

/// The climb stops this many nats per coordinate short of its summit. A funnel gains about one for each e-fold that
/// it narrows, so the chain is never led into a neck, and chains still reach the posterior from different sides.
const MARGIN: f64 = 50.0;

/// Beyond this, rounding swamps the differences in energy that NUTS works with.
const COARSE_LOG_DENSITY: f64 = 1e13;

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
    if let Some(start) = path.pop_front().filter(|_| best - origin.log_density > 2.0 * margin) {
        let metric = Metric::from_gradient(&start.gradient);
        chain.restart(start);
        chain.set_metric(metric);
        chain.step_size.reset();
    }
}
