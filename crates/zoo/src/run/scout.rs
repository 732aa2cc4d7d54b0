//! The first part of warm-up, which one chain does for all: it finds where to cut the stick and how to take the data.

use ndarray::{Array1, Array2};
use stickbreak_samplers::{ChainRng, Phase, Progress, chain_rng};

use crate::error::Error;
use crate::gibbs::{Likelihood, State};
use crate::run::check_size;
use crate::run::truncation::{Truncation, with_spare};
use crate::settings::{AnswerSoFar, Settings};

/// The components that a signal starts with, if their number is to be found.
pub(crate) const FIRST_COMPONENTS: usize = 12;
/// The sweeps after which a cut that is far too close is seen to be.
const GLANCE: usize = 3;
/// The sweeps that are compared with as many before them.
const WINDOW: usize = 6;
/// A strength that changes by less than this share in a window has arrived.
const STEADY_SHARE: f64 = 0.015;
const MOST_WINDOWS: usize = 30;
/// A random stream that no chain uses. The data alone choose the model, so that every seed samples one posterior.
const SCOUT_STREAM: usize = 1 << 20;

pub(crate) fn scout_rng() -> ChainRng {
    chain_rng(0, SCOUT_STREAM)
}

/// How to run the scout of some data.
pub(crate) struct Scout<'a> {
    pub(crate) truncation: Truncation,
    pub(crate) threshold: f64,
    /// The [`Likelihood::work`] to spend even if no trend shows.
    pub(crate) least_work: usize,
    /// Whether the state comes from a scout of some of the rows.
    pub(crate) is_warm: bool,
    pub(crate) settings: &'a Settings,
}

impl Scout<'_> {
    /// The number of components to start with.
    pub(crate) fn first_components(&self) -> usize {
        match self.truncation {
            Truncation::Grow(most) => FIRST_COMPONENTS.min(most),
            fixed => fixed.most(),
        }
    }

    /// The log likelihood through some sweeps, and the detectable strengths after them.
    fn watch<L: Likelihood>(
        &self,
        state: &mut State<L>,
        sweeps: usize,
        done: &mut usize,
        rng: &mut ChainRng,
    ) -> Result<(Array1<f64>, Vec<f64>), Error> {
        let mut trace = Vec::new();
        for _ in 0..sweeps {
            self.settings.control.check()?;
            trace.push(state.sweep(Phase::Warmup, rng));
            *done += 1;
            self.settings.control.report(Progress {
                stage: "sizing",
                chain: 0,
                done: *done,
                total: done.next_multiple_of(8 * WINDOW),
            });
        }
        let record = state.record(self.threshold);
        let dimension = record.dimension;
        self.settings.on_answer.tell(AnswerSoFar { estimate: dimension, mean: dimension as f64, mean_mcse: None });
        state.likelihood.revise(&mut state.factors, rng);
        Ok((trace.into(), record.strengths()[..dimension].to_vec()))
    }

    /// The change in a window under which a strength has arrived. Chance alone moves each by a unit or two, which
    /// can be excused in one that is far above the detection line.
    fn steady_change(&self, strength: f64) -> f64 {
        (STEADY_SHARE * strength).max((0.08 * (strength - self.threshold)).min(3.5))
    }

    /// Sweeps until the state shows no trend and has components to spare.
    pub(crate) fn run<L: Likelihood>(&self, state: &mut State<L>, rng: &mut ChainRng) -> Result<(), Error> {
        let (most, grows, done) = (self.truncation.most(), matches!(self.truncation, Truncation::Grow(_)), &mut 0);
        let (mut earlier, mut windows) = (self.watch(state, GLANCE, done, rng)?, 0);
        loop {
            let (components, dimension) = (state.factors.free.len(), earlier.1.len());
            // A cut that is close makes the noise seem larger, and so hides some dimensions.
            if grows && components < most && with_spare(dimension) > components + 1 + components / 32 {
                let more = if dimension == components {
                    2 * components
                } else if dimension + components / 16 >= components {
                    3 * components / 2
                } else {
                    with_spare(with_spare(dimension))
                }
                .min(most);
                check_size(state.factors.vectors.0.iter().map(Array2::ncols).sum(), self.settings.chains, more)?;
                state.resize(more, rng);
                earlier = self.watch(state, GLANCE, done, rng)?;
                continue;
            }
            let (trace, strengths) = self.watch(state, WINDOW, done, rng)?;
            let later = strengths.len();
            let rise = trace.mean().zip(earlier.0.mean()).map_or(0.0, |(later, earlier)| later - earlier);
            // At rest, the log likelihood varies by about the root of the number of unknowns.
            let unknowns = components * state.factors.vectors.0.iter().map(Array2::ncols).sum::<usize>();
            let is_level = rise.abs() < 1.5 * (unknowns as f64).sqrt().max(trace.std(1.0).min(0.1 * unknowns as f64));
            // In a large table it can go on rising for the sake of details that leave every strength as it is.
            let is_known = later == dimension
                && later > 0
                && strengths.iter().zip(&earlier.1).all(|(now, &then)| (now - then).abs() < self.steady_change(then));
            let is_steady = is_known || is_level && later.abs_diff(dimension) <= dimension / 40;
            windows += 1;
            earlier = (trace, strengths);
            let spare = with_spare(later.max(dimension));
            let is_done =
                is_steady && (windows > 1 || self.is_warm) && windows * WINDOW * state.work() >= self.least_work
                    || windows >= MOST_WINDOWS;
            // Until the end the count may still rise, and growing again is costly.
            let (wanted, slack) = if is_done { (spare, 0) } else { (with_spare(spare), 8) };
            if grows && components > wanted + slack {
                state.resize(wanted, rng);
            }
            if is_done {
                return Ok(());
            }
        }
    }
}

/// A copy of a scout's state, with this many components, for one chain to start from.
pub(crate) fn fork<L: Likelihood>(scouted: &State<L>, components: usize, rng: &mut ChainRng) -> State<L> {
    let mut state = scouted.clone();
    state.resize(components, rng);
    state.sweep(Phase::Warmup, rng);
    state
}
