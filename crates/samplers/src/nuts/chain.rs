//! One NUTS chain, as a kernel for the runner.

use super::fit::NutsStats;
use super::hamiltonian::Hamiltonian;
use super::metric::Metric;
use super::tree::{Stop, transition};
use super::warmup::{History, StepSize};
use crate::start::Start;
use crate::{ChainRng, Kernel, LogDensity, Phase};

pub(super) struct NutsChain<'a> {
    hamiltonian: Hamiltonian<'a>,
    current: usize,
    stats: NutsStats,
    pub(super) max_depth: u32,
    pub(super) step_size: StepSize,
    pub(super) history: History,
    /// The kept positions end to end, which become the fit's array without a second copy.
    pub(super) positions: Vec<f64>,
    /// Every evaluation so far, the search for a start included.
    pub(super) gradients: u64,
}

impl<'a> NutsChain<'a> {
    pub(super) fn new(density: Box<dyn LogDensity + Send + 'a>, start: Start, target: f64, max_depth: u32) -> Self {
        Self {
            gradients: start.attempts as u64,
            history: History::default(),
            positions: Vec::new(),
            hamiltonian: Hamiltonian::new(density, start),
            current: 0,
            stats: NutsStats::default(),
            max_depth,
            step_size: StepSize::new(target),
        }
    }

    pub(super) fn metric(&self) -> &Metric {
        self.hamiltonian.metric()
    }

    /// The log density and its gradient, outside any trajectory.
    pub(super) fn evaluate(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        self.gradients += 1;
        self.hamiltonian.density.value_and_gradient(position, gradient)
    }

    /// Starts again from `start`. A metric must be set before the next step.
    pub(super) fn restart(&mut self, start: Start) {
        self.hamiltonian.move_to(self.current, &start);
        self.history = History::default();
    }

    pub(super) fn set_metric(&mut self, metric: Metric) {
        self.hamiltonian.set_metric(metric, self.current);
    }
}

impl Kernel for NutsChain<'_> {
    type Draw = NutsStats;

    fn step(&mut self, phase: Phase, rng: &mut ChainRng) {
        let leapfrog = self.step_size.leapfrog();
        self.hamiltonian.launch(self.current, leapfrog, rng);
        let transition = transition(&mut self.hamiltonian, rng, self.current, self.max_depth);
        self.current = transition.point;
        let (point, tally) = (self.hamiltonian.point(self.current), &self.hamiltonian.tally);
        self.gradients += u64::from(tally.gradients);
        self.stats = NutsStats {
            lp: point.log_density,
            energy: point.energy(),
            diverging: transition.stop == Stop::Diverged,
            tree_depth: transition.depth,
            reached_max_depth: transition.stop == Stop::MaxDepth,
            n_steps: tally.gradients,
            step_size: leapfrog.step_size,
            acceptance_rate: tally.acceptance_rate(),
        };
        if phase == Phase::Warmup {
            self.step_size.learn(tally, point.position.len());
            self.history.push(point, tally.gradients);
        }
    }

    fn draw(&mut self, _: &mut ChainRng) -> NutsStats {
        self.positions.extend(&self.hamiltonian.point(self.current).position);
        self.stats
    }
}
