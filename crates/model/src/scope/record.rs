//! What a run of a model's statements is for, and what it leaves behind. Running again reuses the memory.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use stickbreak_autodiff::{Slot, Tape};

use crate::{Error, Values};

/// The kind of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Parameter,
    Recorded,
    Observed,
    Likelihood,
    Factor,
}

/// Where the parameters' values come from.
#[derive(Debug, Default)]
pub(crate) enum Parameters {
    #[default]
    Position,
    /// These values, and the position for parameters that have none.
    Given(Values),
    Prior,
    /// These values as they are, and draws from the prior for parameters that have none.
    Fitted(Values),
}

#[derive(Debug, Default)]
pub(crate) struct Mode {
    pub(crate) parameters: Parameters,
    /// Takes the place of the data in the statements of the same names.
    pub(crate) data: Option<Arc<Values>>,
    pub(crate) simulates_data: bool,
    /// Whether the likelihood's terms are kept apart.
    pub(crate) pointwise: bool,
}

/// One statement, as it ran.
#[derive(Debug)]
pub(crate) struct Site {
    name: Range<usize>,
    pub(crate) kind: Kind,
    pub(crate) value: Slot,
    /// What it adds to the log density.
    pub(crate) term: Option<Slot>,
    /// How many coordinates of the position have been used up to and including this statement.
    pub(crate) coordinates: usize,
    /// Whether an argument has been out of range by now.
    pub(crate) complained: bool,
}

impl Site {
    /// Whether it adds a term other than a parameter's prior.
    pub(crate) fn is_beyond_priors(&self) -> bool {
        self.term.is_some() && self.kind != Kind::Parameter
    }
}

#[derive(Debug)]
pub(crate) struct Record {
    pub(crate) mode: Mode,
    pub(crate) rng: ChaCha8Rng,
    pub(crate) error: Option<Error>,
    /// Grows, with zeros, to the number of coordinates that the parameters take.
    pub(crate) position: Vec<f64>,
    coordinates: usize,
    sites: Vec<Site>,
    /// The sites' names, end to end.
    names: String,
    /// How much of each substituted value has been used.
    data_used: HashMap<String, usize>,
}

impl Default for Record {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            rng: ChaCha8Rng::seed_from_u64(0),
            error: None,
            position: Vec::new(),
            coordinates: 0,
            sites: Vec::new(),
            names: String::new(),
            data_used: HashMap::new(),
        }
    }
}

impl Record {
    pub(super) fn restart(&mut self, position: &[f64]) {
        self.position.clear();
        self.position.extend_from_slice(position);
        self.coordinates = 0;
        self.sites.clear();
        self.names.clear();
        self.data_used.values_mut().for_each(|used| *used = 0);
    }

    /// The statements in order, with their names.
    pub(crate) fn sites(&self) -> impl Iterator<Item = (&str, &Site)> + Clone {
        self.sites.iter().map(|site| (&self.names[site.name.clone()], site))
    }

    /// Fills `free` with the next coordinates of the position, after setting them to `given` if there is one.
    pub(super) fn take_coordinates(&mut self, free: &mut [f64], given: Option<Vec<f64>>) {
        let range = self.coordinates..self.coordinates + free.len();
        self.coordinates = range.end;
        self.position.resize(self.position.len().max(range.end), 0.0);
        let coordinates = &mut self.position[range];
        coordinates.iter_mut().zip(given.into_iter().flatten()).for_each(|(coordinate, given)| *coordinate = given);
        free.copy_from_slice(coordinates);
    }

    /// The next `len` substituted data of this name.
    pub(super) fn take_data(&mut self, name: &str, len: usize) -> Option<&[f64]> {
        let data = self.mode.data.as_ref()?.get(name)?;
        if !self.data_used.contains_key(name) {
            self.data_used.insert(name.to_owned(), 0);
        }
        let used = self.data_used.get_mut(name)?;
        *used += len;
        data.get(*used - len..*used)
    }

    pub(super) fn push(&mut self, name: &str, kind: Kind, value: Slot, term: Option<Slot>, tape: &Tape) {
        self.note_failure(name, tape);
        let start = self.names.len();
        self.names.push_str(name);
        let (coordinates, complained) = (self.coordinates, tape.complaint().is_some());
        self.sites.push(Site { name: start..self.names.len(), kind, value, term, coordinates, complained });
    }

    /// Puts a failure of the tape down to the statement `name`, unless there is an error already.
    pub(super) fn note_failure(&mut self, name: &str, tape: &Tape) {
        if self.error.is_none()
            && let Some(failure) = tape.failure()
        {
            let owner = |&operand| self.sites().find(|(_, site)| site.value.contains(operand));
            let involving = failure.operands.iter().filter_map(owner).map(|(name, _)| name.to_owned()).collect();
            self.error = Some(Error::Statement { name: name.to_owned(), cause: failure.error.into(), involving });
        }
    }
}
