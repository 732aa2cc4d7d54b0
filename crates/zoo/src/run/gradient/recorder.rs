//! From unconstrained positions to records and snapshots, by way of the state that each stands for.

use std::ops::Range;
use std::time::{Duration, Instant};

use ndarray::Array3;
use rayon::prelude::*;
use stickbreak_model::Posterior;
use stickbreak_samplers::{ChainRng, Control, chain_rng};

use crate::density::{Density, Draw};
use crate::error::Error;
use crate::gibbs::{Likelihood, State};
use crate::numeric::EvenSample;
use crate::run::gradient::RECORD_STREAM;
use crate::run::{Sampled, snapshots_per_chain};
use crate::settings::Settings;
use crate::signal::record::{Record, Snapshot};

/// The coordinates that are constrained in one batch.
const BATCH: usize = 1 << 20;
/// How long all chains together go on recording finished draws after a cancellation.
const GRACE: Duration = Duration::from_millis(400);

struct Chain<L> {
    state: State<L>,
    rng: ChainRng,
    records: Vec<Record>,
    snapshots: EvenSample<Snapshot>,
}

pub(crate) struct Recorder<'a, L> {
    density: &'a dyn Density<L>,
    pub(crate) posterior: Posterior<'a>,
    /// The position of each chain's first state.
    pub(crate) starts: Vec<Vec<f64>>,
    /// How many numbers a record holds.
    pub(crate) record_size: usize,
    /// The last of every so many positions is recorded.
    pub(crate) thinning: usize,
    layout: Vec<(String, Range<usize>)>,
    chains: Vec<Chain<L>>,
    threshold: f64,
    control: &'a Control,
}

impl<'a, L: Likelihood> Recorder<'a, L> {
    /// The chains take the states in turn. They keep one in `sparseness` of the usual number of snapshots.
    pub(crate) fn new(
        density: &'a dyn Density<L>,
        states: &[State<L>],
        settings: &'a Settings,
        threshold: f64,
        sparseness: usize,
    ) -> Result<Self, Error> {
        let posterior = Posterior::new(density)?;
        let starts = states.iter().map(|state| posterior.unconstrain(&density.parameters(state)));
        let starts: Vec<Vec<f64>> = starts.collect::<Result<_, _>>()?;
        let mut layout: Vec<(String, Range<usize>)> = Vec::new();
        for (name, elements) in posterior.constrain(&starts[0])?.iter() {
            let start = layout.last().map_or(0, |(_, range)| range.end);
            layout.push((name.to_owned(), start..start + elements.len()));
        }
        let snapshot = states[0].likelihood.snapshot(&states[0].factors);
        let chain = |(chain, state): (usize, &State<L>)| Chain {
            state: state.clone(),
            rng: chain_rng(settings.seed, RECORD_STREAM + chain),
            records: Vec::new(),
            snapshots: EvenSample::new(snapshots_per_chain(&snapshot, settings.chains * sparseness)),
        };
        let chains = (0..settings.chains).zip(states.iter().cycle()).map(chain).collect();
        let (record_size, control) = (states[0].record(threshold).size(), &settings.control);
        Ok(Self { density, posterior, starts, record_size, thinning: 1, layout, chains, threshold, control })
    }

    /// Records what is new among the first `length` positions of each chain.
    pub(crate) fn catch_up<'p>(
        &mut self,
        length: usize,
        position: impl Fn(usize, usize) -> &'p [f64] + Sync,
    ) -> Result<(), Error> {
        let Self { density, posterior, thinning, layout, control, chains, threshold, .. } = self;
        let (dim, grace) = (posterior.dim(), GRACE / chains.len() as u32);
        chains.par_iter_mut().enumerate().try_for_each(|(index, chain)| {
            let steps: Vec<usize> =
                (chain.records.len()..length / *thinning).map(|draw| step(draw, *thinning)).collect();
            let mut cancelled = None;
            for steps in steps.chunks((BATCH / dim).max(16)) {
                let mut positions = Vec::with_capacity(steps.len() * dim);
                steps.iter().for_each(|&step| positions.extend_from_slice(position(index, step)));
                let positions = Array3::from_shape_vec((1, steps.len(), dim), positions).expect("whole positions");
                for values in posterior.draws(positions.view())?.values().rows() {
                    let (state, values) = (&mut chain.state, values.as_standard_layout());
                    let values = values.as_slice().expect("just made standard");
                    density.restore(&Draw { layout, values }, state, &mut chain.rng);
                    chain.records.push(state.record(*threshold));
                    chain.snapshots.offer(|| state.likelihood.snapshot(&state.factors));
                    if control.is_cancelled() && cancelled.get_or_insert_with(Instant::now).elapsed() > grace {
                        return Ok(());
                    }
                }
            }
            Ok(())
        })
    }

    /// The records that every chain has.
    pub(crate) fn records(&self) -> Vec<&[Record]> {
        self.chains.iter().map(|chain| &chain.records[..self.len()]).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.chains.iter().map(|chain| chain.records.len()).min().unwrap_or(0)
    }

    /// Keeps every other record, of those so far and those to come.
    pub(crate) fn halve(&mut self) {
        self.thinning *= 2;
        for chain in &mut self.chains {
            chain.records = std::mem::take(&mut chain.records).into_iter().skip(1).step_by(2).collect();
        }
    }

    pub(crate) fn finish(self) -> Sampled {
        let (length, mut sampled) = (self.len(), Sampled::default());
        for mut chain in self.chains {
            chain.records.truncate(length);
            sampled.records.push(chain.records);
            sampled.snapshots.extend(chain.snapshots.items);
        }
        sampled
    }
}

/// The position behind a record.
pub(crate) fn step(draw: usize, thinning: usize) -> usize {
    (draw + 1) * thinning - 1
}
