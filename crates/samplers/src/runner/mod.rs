//! The one chain runner: seeds, threads, progress and cancellation for any Markov kernel.

mod rounds;

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rayon::prelude::*;

pub use rounds::{Outcome, Rounds, Verdict};

use crate::{Cancelled, Control, Progress};

/// Chains take turns on the threads, so that they advance together and a cancelled run has draws from all of them.
const TURN: Duration = Duration::from_millis(20);

/// The generator that each chain owns.
pub type ChainRng = rand::rngs::ChaCha8Rng;

/// The generator of one chain: the seed picks the key, and the chain the stream.
pub fn chain_rng(seed: u64, chain: usize) -> ChainRng {
    let mut rng = ChainRng::seed_from_u64(seed);
    rng.set_stream(chain as u64);
    rng
}

/// Whether a step may still adapt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// The step is thrown away, and the kernel may tune itself.
    Warmup,
    /// The step must leave the target distribution invariant.
    Sampling,
}

/// The state of one chain, and the rule that moves it.
pub trait Kernel: Send {
    /// What is kept of a state.
    type Draw: Send;

    /// The name under which warm-up steps report progress.
    const WARMUP_STAGE: &'static str = "warm-up";

    /// Moves to the next state.
    fn step(&mut self, phase: Phase, rng: &mut ChainRng);

    /// Records the current state. It is called only after the steps that are kept.
    fn draw(&mut self, rng: &mut ChainRng) -> Self::Draw;
}

/// Aligned so that chains on different threads share no cache line.
#[repr(align(128))]
struct Chain<K: Kernel> {
    index: usize,
    kernel: K,
    rng: ChainRng,
    draws: Vec<K::Draw>,
    warmup_steps: usize,
    sampling_steps: usize,
    steps_since_draw: usize,
}

impl<K: Kernel> Chain<K> {
    /// Steps until the turn is over, and returns how many of `steps` remain.
    fn take_turn(&mut self, phase: Phase, mut steps: usize, thinning: usize, control: &Control) -> usize {
        let (start, planned) = (Instant::now(), steps);
        while steps > 0 && !control.is_cancelled() {
            self.kernel.step(phase, &mut self.rng);
            steps -= 1;
            if phase == Phase::Sampling {
                self.steps_since_draw += 1;
                if self.steps_since_draw >= thinning {
                    self.steps_since_draw = 0;
                    self.draws.push(self.kernel.draw(&mut self.rng));
                }
            }
            // The fastest steps cost little more than reading the clock.
            let taken = planned - steps;
            if (taken < 16 || taken.is_multiple_of(16)) && start.elapsed() >= TURN {
                break;
            }
        }
        let (stage, done) = match phase {
            Phase::Warmup => (K::WARMUP_STAGE, &mut self.warmup_steps),
            Phase::Sampling => ("sampling", &mut self.sampling_steps),
        };
        *done += planned - steps;
        control.report(Progress { stage, chain: self.index, done: *done, total: done.saturating_add(steps) });
        steps
    }
}

/// Chains that advance together on the current rayon pool. Their draws do not depend on its size.
pub struct Chains<K: Kernel> {
    chains: Vec<Chain<K>>,
    control: Control,
    thinning: usize,
}

impl<K: Kernel> Chains<K> {
    /// Builds `count` kernels in parallel, each from its index and its generator. Of several errors, the first
    /// chain's is returned.
    pub fn new<E: Send>(
        count: usize,
        seed: u64,
        control: &Control,
        build: impl Fn(usize, &mut ChainRng) -> Result<K, E> + Sync,
    ) -> Result<Self, E> {
        let start = |index| {
            let mut rng = chain_rng(seed, index);
            let kernel = build(index, &mut rng)?;
            Ok(Chain { index, kernel, rng, draws: Vec::new(), warmup_steps: 0, sampling_steps: 0, steps_since_draw: 0 })
        };
        let chains: Vec<Result<Chain<K>, E>> = (0..count).into_par_iter().map(start).collect();
        Ok(Self { chains: chains.into_iter().collect::<Result<_, E>>()?, control: control.clone(), thinning: 1 })
    }

    /// Advances every chain by `steps` of warm-up.
    pub fn warm_up(&mut self, steps: usize) -> Result<(), Cancelled> {
        self.advance(Phase::Warmup, steps)
    }

    /// Advances every chain by `steps`, and keeps a draw of each unless [`thin`](Self::thin) has been called.
    pub fn sample(&mut self, steps: usize) -> Result<(), Cancelled> {
        self.advance(Phase::Sampling, steps)
    }

    fn advance(&mut self, phase: Phase, steps: usize) -> Result<(), Cancelled> {
        let (control, thinning) = (&self.control, self.thinning);
        let workers = rayon::current_num_threads().min(self.chains.len());
        let queue = Mutex::new(self.chains.iter_mut().map(|chain| (chain, steps)).collect::<VecDeque<_>>());
        let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        let next = || lock().pop_front();
        let work = || {
            while let Some((chain, steps)) = next() {
                let remaining = chain.take_turn(phase, steps, thinning, control);
                if remaining > 0 && !control.is_cancelled() {
                    lock().push_back((chain, remaining));
                }
            }
        };
        rayon::in_place_scope(|scope| {
            (1..workers).for_each(|_| scope.spawn(|_| work()));
            work();
        });
        control.check()
    }

    /// The kernels, in chain order.
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = &K> + Clone {
        self.chains.iter().map(|chain| &chain.kernel)
    }

    /// The kernels, to change between rounds.
    pub fn kernels_mut(&mut self) -> impl ExactSizeIterator<Item = &mut K> {
        self.chains.iter_mut().map(|chain| &mut chain.kernel)
    }

    /// Calls `change` on every kernel in parallel, with the chain's index and generator.
    pub fn update(&mut self, change: impl Fn(usize, &mut K, &mut ChainRng) + Sync) {
        self.chains.par_iter_mut().for_each(|chain| change(chain.index, &mut chain.kernel, &mut chain.rng));
    }

    /// Each chain's kept draws. Their lengths differ only after a cancellation.
    pub fn draws(&self) -> impl ExactSizeIterator<Item = &[K::Draw]> + Clone {
        self.chains.iter().map(|chain| chain.draws.as_slice())
    }

    /// Each chain's kept draws, to change or discard between rounds.
    pub fn draws_mut(&mut self) -> impl ExactSizeIterator<Item = &mut Vec<K::Draw>> {
        self.chains.iter_mut().map(|chain| &mut chain.draws)
    }

    /// The number of draws that every chain has.
    pub fn draws_per_chain(&self) -> usize {
        self.draws().map(<[_]>::len).min().unwrap_or(0)
    }

    /// The steps of this phase that every chain has taken, whether or not their draws were kept.
    pub fn steps(&self, phase: Phase) -> usize {
        let steps = |chain: &Chain<K>| if phase == Phase::Warmup { chain.warmup_steps } else { chain.sampling_steps };
        self.chains.iter().map(steps).min().unwrap_or(0)
    }

    /// The steps between kept draws.
    pub fn thinning(&self) -> usize {
        self.thinning
    }

    /// Keeps one in `factor` of the draws so far, the latest among them, and of those to come.
    pub fn thin(&mut self, factor: usize) {
        let factor = factor.max(1);
        self.thinning = self.thinning.saturating_mul(factor);
        for draws in self.draws_mut() {
            let mut later = draws.len();
            draws.retain(|_| {
                later -= 1;
                later.is_multiple_of(factor)
            });
        }
    }

    /// Gives up each chain's kernel and draws, the draws cut to the length that every chain has.
    pub fn finish(mut self) -> Vec<(K, Vec<K::Draw>)> {
        let length = self.draws_per_chain();
        self.draws_mut().for_each(|draws| draws.truncate(length));
        self.chains.into_iter().map(|chain| (chain.kernel, chain.draws)).collect()
    }
}
