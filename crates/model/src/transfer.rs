//! Carrying a fit's draws to another model, by the names of its parameters.

use std::ops::Range;

use stickbreak_autodiff::Shape;
use stickbreak_diagnostics::Draws;

use crate::evaluator::{LIKELIHOOD, QUANTITIES};
use crate::posterior::tabulate;
use crate::scope::{Kind, Mode, Parameters};
use crate::{Error, Model, Posterior, Values};

pub(crate) struct Transfer<'a> {
    draws: &'a Draws,
    target: Posterior<'a>,
    /// Each fitted parameter of the target, and its columns among the draws.
    matches: Vec<(String, Shape, Range<usize>)>,
}

impl<'a> Transfer<'a> {
    /// Every parameter of `model` must be among the `draws` of `source`, or else be named as `new`.
    pub(crate) fn new(source: &Posterior, draws: &'a Draws, model: &'a dyn Model, new: &[&str]) -> Result<Self, Error> {
        let target = Posterior::new(model)?;
        let parameters = || target.layout().shapes(&[Kind::Parameter]);
        if let Some(&unknown) = new.iter().find(|&&name| parameters().all(|(own, _)| own != name)) {
            return Err(Error::UnknownName(unknown.to_owned()));
        }
        let find = |(name, expected): (&str, Shape)| {
            let mut start = 0;
            for (own, found) in source.layout().shapes(QUANTITIES) {
                match (own == name, found == expected) {
                    (true, true) => return Ok((name.to_owned(), found, start..start + found.len())),
                    (true, false) => return Err(Error::ValueShape { name: name.to_owned(), expected, found }),
                    _ => start += found.len(),
                }
            }
            Err(Error::NotFitted(name.to_owned()))
        };
        let matches = parameters().filter(|(name, _)| !new.contains(name)).map(find).collect::<Result<_, _>>()?;
        Ok(Self { draws, target, matches })
    }

    fn parameters(&self, draw: &[f64]) -> Parameters {
        let mut values = Values::new();
        self.matches.iter().for_each(|(name, shape, columns)| values.append(name, *shape, &draw[columns.clone()]));
        Parameters::Fitted(values)
    }

    pub(crate) fn predict(&self, seed: u64) -> Result<Draws, Error> {
        self.target.predict(&[Kind::Recorded, Kind::Observed], |draw| self.parameters(draw), self.draws.values(), seed)
    }

    pub(crate) fn log_likelihood(&self) -> Result<Draws, Error> {
        let origin = &vec![0.0; self.target.dim()];
        tabulate(self.target.likelihood_names()?, self.draws.values(), |_| {
            let mut scope = self.target.scope(Mode { pointwise: true, ..Mode::default() });
            move |draw: &[f64], row: &mut [f64]| {
                scope.record.get_mut().mode.parameters = self.parameters(draw);
                self.target.run(&mut scope, origin)?;
                scope.write_row(row, |site| site.term.filter(|_| LIKELIHOOD.contains(&site.kind)));
                Ok(())
            }
        })
    }
}
