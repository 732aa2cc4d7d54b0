//! One recording of a model, replayed from position to position for one purpose.

use crate::scope::{Kind, Mode};
use crate::{Error, Posterior, Scope};

/// What is computed. The tape drops everything else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    LogDensity,
    /// The priors' terms of the log density.
    Priors,
    /// Of its other terms, one in every `count`.
    SomeTerms {
        index: usize,
        count: usize,
    },
    Quantities,
    PointwiseLikelihood,
}

pub(crate) const QUANTITIES: &[Kind] = &[Kind::Parameter, Kind::Recorded];
pub(crate) const LIKELIHOOD: &[Kind] = &[Kind::Observed, Kind::Likelihood];

#[derive(Debug)]
pub(crate) struct Evaluator<'m> {
    pub(crate) posterior: Posterior<'m>,
    pub(crate) scope: Scope,
    purpose: Purpose,
}

impl<'m> Evaluator<'m> {
    pub(crate) fn new(posterior: &Posterior<'m>, purpose: Purpose) -> Self {
        let scope = posterior.scope(Mode { pointwise: purpose == Purpose::PointwiseLikelihood, ..Mode::default() });
        Self { posterior: posterior.clone(), scope, purpose }
    }

    /// Brings the outputs up to date.
    #[inline]
    pub(crate) fn evaluate(&mut self, position: &[f64]) -> Result<(), Error> {
        if self.scope.tape.replay(position) { Ok(()) } else { self.record(position) }
    }

    fn record(&mut self, position: &[f64]) -> Result<(), Error> {
        self.posterior.run(&mut self.scope, position)?;
        let Scope { tape, record } = &mut self.scope;
        let sites = record.get_mut().sites().map(|(_, site)| site);
        let mut numbers = 0..;
        tape.finish(sites.filter_map(|site| match self.purpose {
            Purpose::LogDensity => site.term,
            Purpose::Priors => site.term.filter(|_| !site.is_beyond_priors()),
            Purpose::SomeTerms { index, count } => {
                site.term.filter(|_| site.is_beyond_priors() && numbers.next().is_some_and(|n| n % count == index))
            }
            Purpose::Quantities => QUANTITIES.contains(&site.kind).then_some(site.value),
            Purpose::PointwiseLikelihood => site.term.filter(|_| LIKELIHOOD.contains(&site.kind)),
        }));
        Ok(())
    }

    /// Writes the outputs at a position, end to end.
    pub(crate) fn write(&mut self, position: &[f64], row: &mut [f64]) -> Result<(), Error> {
        self.evaluate(position)?;
        row.iter_mut().zip(self.scope.tape.outputs()).for_each(|(cell, value)| *cell = value);
        Ok(())
    }
}
