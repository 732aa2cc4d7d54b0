//! Where the stick is cut.

use crate::gibbs::Likelihood;
use stickbreak_samplers::{Phase, Progress, chain_rng};

use crate::error::Error;
use crate::run::Model;
use crate::settings::Settings;
use crate::signal::record::Record;

/// The most components of any fit.
pub(crate) const MOST_COMPONENTS: usize = 1000;
const FIRST_GUESS: usize = 12;
const PILOT_SWEEPS: usize = 40;
/// The truncation binds when more than this share of draws use all of it.
const BINDING_SHARE: f64 = 0.05;

/// How many free components a model has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Truncation {
    /// The user asked for this many components, whatever the data hold.
    Exactly(usize),
    /// The stick is cut here, below what the data could hold.
    Cap(usize),
    /// As many as the data need, up to this.
    Grow(usize),
}

impl Truncation {
    /// For an adaptive model of data whose signal has rank `most` at most.
    pub(crate) fn adaptive(settings: &Settings, most: usize, notes: &mut Vec<String>) -> Self {
        match settings.max_dimensions {
            None => Self::Grow(most.min(MOST_COMPONENTS)),
            Some(cap) if cap < most => Self::Cap(cap),
            Some(cap) => {
                if cap > most {
                    notes.push(format!(
                        "The cap of {cap} dimensions was lowered to {most}, the most that these data can hold."
                    ));
                }
                Self::Exactly(most)
            }
        }
    }

    pub(crate) fn most(self) -> usize {
        let (Self::Exactly(most) | Self::Cap(most) | Self::Grow(most)) = self;
        most
    }

    /// The next truncation to try, if this one binds and can grow.
    pub(crate) fn grown<'a>(self, components: usize, records: impl Iterator<Item = &'a Record>) -> Option<usize> {
        (components < self.most() && binds(components, records))
            .then(|| with_spare(components + components / 8).min(self.most()))
    }

    pub(crate) fn warning<'a>(self, components: usize, records: impl Iterator<Item = &'a Record>) -> Option<String> {
        let imposed = matches!(self, Self::Cap(_)) || components == MOST_COMPONENTS;
        (imposed && binds(components, records)).then(|| {
            format!(
                "The cap of {components} dimensions binds: the data may hold more. Raise or remove --max-dimensions."
            )
        })
    }
}

fn binds<'a>(components: usize, records: impl Iterator<Item = &'a Record>) -> bool {
    let (full, all) =
        records.fold((0, 0), |(full, all), record| (full + usize::from(record.dimension >= components), all + 1));
    full as f64 > BINDING_SHARE * all as f64
}

/// Room for the weak dimensions that lie just under the detectable ones.
fn with_spare(dimension: usize) -> usize {
    dimension + (dimension / 4).clamp(4, 8).max(dimension / 10)
}

/// The number of components to start with. Short pilot runs double it until some are left over.
pub(crate) fn first(model: &mut impl Model, settings: &Settings) -> Result<usize, Error> {
    let truncation = model.description().truncation;
    let (most, grows) = (truncation.most(), matches!(truncation, Truncation::Grow(_)));
    if !grows && !model.wants_pilot() {
        return Ok(most);
    }
    // The data alone choose the model, so that every seed samples the same posterior.
    let rng = &mut chain_rng(0, super::PILOT_STREAM);
    let mut components = FIRST_GUESS.min(most);
    loop {
        super::check_size(model.description(), settings.chains, components)?;
        let mut state = model.start(components, rng)?;
        for done in 1..=PILOT_SWEEPS {
            settings.control.check()?;
            state.sweep(Phase::Warmup, rng);
            settings.control.report(Progress { stage: "sizing", chain: 0, done, total: PILOT_SWEEPS });
            if done == PILOT_SWEEPS / 4 && state.record(model.description().threshold).dimension == components {
                break;
            }
        }
        let dimension = state.record(model.description().threshold).dimension;
        // A cut that is close makes the noise seem larger, and so hides some dimensions.
        let has_room = with_spare(dimension) <= components + 1;
        let is_last = has_room || components == most;
        let complete = (is_last && dimension < components).then_some(dimension);
        if model.wants_pilot() && model.learn_from_pilot(&state.likelihood.snapshot(&state.factors), complete, rng)? {
            return first(model, settings);
        }
        if is_last {
            return Ok(if grows { with_spare(dimension).min(most) } else { most });
        }
        components = most.min(if dimension < components { with_spare(with_spare(dimension)) } else { 2 * components });
    }
}
