//! Evaluating the density at two points at once.

use std::time::{Duration, Instant};

use fearless_simd::{Level, dispatch};

use super::gaussian::Gaussian;
use crate::LogDensity;
use crate::vector::{all_finite, update_each};

/// A gradient this slow repays the hand-over to another thread. The result is the same either way.
const WORTH_A_THREAD: Duration = Duration::from_micros(60);

/// The first evaluations are timed, and the fastest decides.
const TIMED_PAIRS: usize = 4;

/// One copy of the density, with its latest evaluation.
pub(super) struct Side<'a> {
    density: Box<dyn LogDensity + Send + 'a>,
    /// Noise before an evaluation, and the point made of it afterwards.
    pub(super) point: Vec<f64>,
    /// With respect to the noise.
    gradient: Vec<f64>,
    /// Negative infinity where the value or the gradient is not finite.
    pub(super) log_density: f64,
}

impl Side<'_> {
    fn evaluate(&mut self, gaussian: &Gaussian) {
        gaussian.place(&mut self.point);
        let value = self.density.value_and_gradient(&self.point, &mut self.gradient);
        gaussian.pull_back(&mut self.gradient);
        self.log_density = if value.is_finite() && all_finite(&self.gradient) { value } else { f64::NEG_INFINITY };
    }
}

/// The density as a function of a Gaussian's noise.
pub(super) struct Probe<'a> {
    pub(super) sides: [Side<'a>; 2],
    pub(super) evaluations: u64,
    timed_pairs: usize,
    fastest: Duration,
}

impl<'a> Probe<'a> {
    pub(super) fn new(densities: [Box<dyn LogDensity + Send + 'a>; 2]) -> Self {
        let side = |density: Box<dyn LogDensity + Send + 'a>| {
            let zeros = vec![0.0; density.dim()];
            Side { density, point: zeros.clone(), gradient: zeros, log_density: 0.0 }
        };
        Self { sides: densities.map(side), evaluations: 0, timed_pairs: 0, fastest: Duration::MAX }
    }

    /// Evaluates both sides at the noise that they hold.
    pub(super) fn evaluate(&mut self, gaussian: &Gaussian) {
        let [first, second] = &mut self.sides;
        self.evaluations += 2;
        if self.timed_pairs < TIMED_PAIRS {
            let start = Instant::now();
            first.evaluate(gaussian);
            (self.fastest, self.timed_pairs) = (self.fastest.min(start.elapsed()), self.timed_pairs + 1);
            second.evaluate(gaussian);
        } else if self.fastest >= WORTH_A_THREAD {
            rayon::join(|| first.evaluate(gaussian), || second.evaluate(gaussian));
        } else {
            first.evaluate(gaussian);
            second.evaluate(gaussian);
        }
    }

    /// The mean log density at the noise `centre ± offset`. Mirrored pairs cancel the noise of every linear term.
    pub(super) fn mirrored(&mut self, gaussian: &Gaussian, centre: &[f64], offset: &[f64]) -> f64 {
        dispatch!(Level::new(), _ => for (side, sign) in self.sides.iter_mut().zip([1.0, -1.0]) {
            update_each(&mut side.point, [centre, offset], |_, [centre, offset]| centre + sign * offset);
        });
        self.evaluate(gaussian);
        0.5 * (self.sides[0].log_density + self.sides[1].log_density)
    }

    /// The two gradients of the latest evaluation.
    pub(super) fn gradients(&self) -> [&[f64]; 2] {
        [&self.sides[0].gradient, &self.sides[1].gradient]
    }
}
