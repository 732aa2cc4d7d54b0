//! The models on the tape, for the samplers that follow gradients: a model supplies one [`Density`].

pub(crate) mod count_cells;
pub(crate) mod counts;
pub(crate) mod normal;
pub(crate) mod signal;

use std::fmt;
use std::ops::Range;

use stickbreak_model::{Posterior, Scope, Values};
use stickbreak_samplers::ChainRng;

use crate::error::Error;
use crate::gibbs::State;

/// The posterior that a Gibbs kernel with likelihood `L` samples, with every normalising constant.
pub(crate) trait Density<L>: stickbreak_model::Model + Send {
    /// The parameters that stand for a state.
    fn parameters(&self, state: &State<L>) -> Values;

    /// Turns `state` into the one that a draw stands for, and draws whatever the density integrates out.
    fn restore(&self, draw: &Draw<'_>, state: &mut State<L>, rng: &mut ChainRng);

    /// Whether the data allow every constant to be worked out.
    fn is_normalised(&self) -> bool {
        true
    }

    /// The acceptance rate for NUTS. Products of parameters bend a posterior, which takes small steps to follow.
    fn target_acceptance(&self) -> f64 {
        0.9
    }
}

/// The parameters and recorded quantities of one draw, on their constrained scale.
pub(crate) struct Draw<'a> {
    pub(crate) layout: &'a [(String, Range<usize>)],
    pub(crate) values: &'a [f64],
}

impl Draw<'_> {
    pub(crate) fn get(&self, name: &str) -> &[f64] {
        let (_, range) =
            self.layout.iter().find(|(own, _)| own == name).expect("a density asks only for its own names");
        &self.values[range.clone()]
    }

    pub(crate) fn scalar(&self, name: &str) -> f64 {
        self.get(name)[0]
    }
}

/// A zoo model joined to its data, as NUTS and ADVI see it: for another sampler, or for timing its gradient.
pub struct Definition {
    model: Box<dyn stickbreak_model::Model + Send>,
    start: Vec<f64>,
}

impl Definition {
    pub(crate) fn new<L: 'static>(density: Box<dyn Density<L>>, start: &State<L>) -> Result<Self, Error> {
        let start =
            Posterior::new(&*density).and_then(|posterior| posterior.unconstrain(&density.parameters(start)))?;
        Ok(Self { model: density, start })
    }

    /// The posterior, whose [`density`](Posterior::density) gives the log density and its gradient.
    pub fn posterior(&self) -> Result<Posterior<'_>, Error> {
        Ok(Posterior::new(self)?)
    }

    /// An unconstrained position near the posterior.
    pub fn start(&self) -> &[f64] {
        &self.start
    }
}

impl stickbreak_model::Model for Definition {
    fn define(&self, m: &Scope) {
        self.model.define(m);
    }
}

impl fmt::Debug for Definition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Definition").field("coordinates", &self.start.len()).finish_non_exhaustive()
    }
}

impl From<stickbreak_model::Error> for Error {
    fn from(error: stickbreak_model::Error) -> Self {
        Self::Sampler(error.to_string())
    }
}

impl From<stickbreak_samplers::Error> for Error {
    fn from(error: stickbreak_samplers::Error) -> Self {
        Self::Sampler(error.to_string())
    }
}
