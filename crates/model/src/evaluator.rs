//! One recording of a model, replayed from position to position for one purpose.

use stickbreak_autodiff::Slot;

use crate::scope::{Kind, Mode};
use crate::{Error, Posterior, Scope};

/// What is computed. The tape drops everything else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    LogDensity,
    Quantities,
    PointwiseLikelihood,
}

pub(crate) const QUANTITIES: &[Kind] = &[Kind::Parameter, Kind::Recorded];
pub(crate) const LIKELIHOOD: &[Kind] = &[Kind::Observed, Kind::Likelihood];

#[derive(Debug)]
pub(crate) struct Evaluator<'m> {
    pub(crate) posterior: Posterior<'m>,
    pub(crate) scope: Scope,
    pub(crate) outputs: Vec<Slot>,
    purpose: Purpose,
}

impl<'m> Evaluator<'m> {
    pub(crate) fn new(posterior: &Posterior<'m>, purpose: Purpose) -> Self {
        let scope = posterior.scope(Mode { pointwise: purpose == Purpose::PointwiseLikelihood, ..Mode::default() });
        Self { posterior: posterior.clone(), scope, outputs: Vec::new(), purpose }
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
        self.outputs.clear();
        match self.purpose {
            Purpose::LogDensity => {
                let terms = sites.filter_map(|site| site.term).map(|term| tape.recall(term));
                self.outputs.push(terms.reduce(|total, term| total + term).unwrap_or_else(|| tape.var(0.0)).slot());
            }
            Purpose::Quantities => {
                self.outputs.extend(sites.filter(|site| QUANTITIES.contains(&site.kind)).map(|site| site.value));
            }
            Purpose::PointwiseLikelihood => {
                self.outputs.extend(sites.filter(|site| LIKELIHOOD.contains(&site.kind)).filter_map(|site| site.term));
            }
        }
        tape.finish(self.outputs.iter().copied());
        Ok(())
    }

    /// Writes the outputs at a position, end to end.
    pub(crate) fn write(&mut self, position: &[f64], mut row: &mut [f64]) -> Result<(), Error> {
        self.evaluate(position)?;
        for &output in &self.outputs {
            let values = self.scope.tape.values(output);
            row.split_off_mut(..values.len()).into_iter().for_each(|part| part.copy_from_slice(values));
        }
        Ok(())
    }
}
