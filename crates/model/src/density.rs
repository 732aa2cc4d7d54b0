use stickbreak_samplers::LogDensity;

use crate::evaluator::{Evaluator, Purpose};
use crate::{Error, Posterior};

/// A model's log density on unconstrained space, with every normalising constant and Jacobian. It owns its tape, so
/// each thread needs its own: clone it.
///
/// Where the density is not finite its value is negative infinity. So it is if a branch of the model turns out to be
/// wrong, and [`Posterior::failure`] then has the error.
#[derive(Debug)]
pub struct Density<'m> {
    evaluator: Evaluator<'m>,
}

impl<'m> Density<'m> {
    pub(crate) fn new(posterior: &Posterior<'m>) -> Self {
        Self { evaluator: Evaluator::new(posterior, Purpose::LogDensity) }
    }

    /// The log density without its gradient.
    #[inline]
    pub fn value(&mut self, position: &[f64]) -> f64 {
        if let Err(error) = self.evaluator.evaluate(position) {
            self.evaluator.posterior.note_failure(error);
            return f64::NEG_INFINITY;
        }
        let total: f64 = self.evaluator.scope.tape.outputs().sum();
        if total.is_finite() { total } else { f64::NEG_INFINITY }
    }
}

impl Clone for Density<'_> {
    fn clone(&self) -> Self {
        Self::new(&self.evaluator.posterior)
    }
}

impl LogDensity for Density<'_> {
    fn dim(&self) -> usize {
        self.evaluator.posterior.dim()
    }

    fn value_and_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        let value = self.value(position);
        if value.is_finite() {
            self.evaluator.scope.tape.gradient(gradient);
        }
        value
    }
}

impl Posterior<'_> {
    /// Checks that the log density and its gradient are finite at `position`, and otherwise names what is not.
    pub fn check(&self, position: &[f64]) -> Result<(), Error> {
        let mut evaluator = Evaluator::new(self, Purpose::LogDensity);
        evaluator.evaluate(position)?;
        let (tape, record) = (&mut evaluator.scope.tape, evaluator.scope.record.get_mut());
        for (name, site) in record.sites() {
            let value = site.term.map_or(0.0, |term| tape.values(term)[0]);
            if !value.is_finite() {
                let name = name.to_owned();
                return Err(match tape.complaint().filter(|_| site.complained) {
                    Some(cause) => Error::Statement { name, cause: cause.into(), involving: Vec::new() },
                    None => Error::NotFinite { name, value },
                });
            }
        }
        let mut gradient = vec![0.0; position.len()];
        tape.gradient(&mut gradient);
        let owner = gradient.iter().position(|slope| !slope.is_finite()).and_then(|index| self.layout().owner(index));
        owner.map_or(Ok(()), |name| Err(Error::GradientNotFinite(name.to_owned())))
    }
}
