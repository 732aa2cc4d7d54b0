//! Running a model forwards: drawing its data, and perhaps its parameters too.

use ndarray::{Array3, ArrayView3};
use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};
use stickbreak_diagnostics::Draws;

use crate::error::require_room;
use crate::evaluator::QUANTITIES;
use crate::layout::element_names;
use crate::posterior::{collect, tabulate};
use crate::scope::{Kind, Mode, Parameters};
use crate::{Error, Posterior, Scope, Values};

/// One draw from a model's joint distribution.
#[derive(Clone, Debug, PartialEq)]
pub struct Simulation {
    /// The parameters and recorded quantities, as [`Posterior::unconstrain`] takes them.
    pub parameters: Values,
    /// The data, as [`Posterior::with_data`] takes them.
    pub data: Values,
}

impl Posterior<'_> {
    /// Draws parameters from the prior, and then data from the likelihood.
    pub fn simulate(&self, rng: &mut impl Rng) -> Result<Simulation, Error> {
        let mut scope = self.simulator(Parameters::Prior, ChaCha8Rng::from_rng(rng));
        self.run_forwards(&mut scope, &vec![0.0; self.dim()])?;
        Ok(Simulation { parameters: collect(&mut scope, QUANTITIES), data: collect(&mut scope, &[Kind::Observed]) })
    }

    /// One chain of independent draws of the parameters, recorded quantities and data, from the prior.
    pub fn prior_predictive(&self, draws: usize, seed: u64) -> Result<Draws, Error> {
        require_room(draws, self.dim())?;
        let unused = Array3::zeros((1, draws, 0));
        self.predict(&[Kind::Parameter, Kind::Recorded, Kind::Observed], |_| Parameters::Prior, unused.view(), seed)
    }

    /// New data for every `observe` statement, at each position.
    ///
    /// The positions must be this model's own. [`Fit::predict`](crate::Fit::predict) carries draws to another model.
    pub fn posterior_predictive(&self, positions: ArrayView3<f64>, seed: u64) -> Result<Draws, Error> {
        self.predict(&[Kind::Observed], |_| Parameters::Position, positions, seed)
    }

    /// The statements of these kinds, for each of `inputs`: a position, unless `parameters` makes something else of it.
    pub(crate) fn predict(
        &self,
        kinds: &[Kind],
        parameters: impl Fn(&[f64]) -> Parameters + Sync,
        inputs: ArrayView3<f64>,
        seed: u64,
    ) -> Result<Draws, Error> {
        let names = element_names(self.layout().shapes(kinds));
        if names.is_empty() {
            return Err(Error::NothingToDraw);
        }
        let (parameters, origin) = (&parameters, &vec![0.0; self.dim()]);
        tabulate(names, inputs, |chain| {
            // The streams count down, so that a sampler's seed can be used again without repeating its numbers.
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            rng.set_stream(u64::MAX - chain as u64);
            let mut scope = self.simulator(Parameters::Position, rng);
            move |input: &[f64], row: &mut [f64]| {
                let parameters = parameters(input);
                let position = if matches!(parameters, Parameters::Position) { input } else { origin };
                scope.record.get_mut().mode.parameters = parameters;
                self.run_forwards(&mut scope, position)?;
                scope.write_row(row, |site| kinds.contains(&site.kind).then_some(site.value));
                Ok(())
            }
        })
    }

    fn simulator(&self, parameters: Parameters, rng: ChaCha8Rng) -> Scope {
        let mut scope = self.scope(Mode { parameters, simulates_data: true, ..Mode::default() });
        scope.record.get_mut().rng = rng;
        scope
    }

    fn run_forwards(&self, scope: &mut Scope, position: &[f64]) -> Result<(), Error> {
        self.run(scope, position)?;
        let record = scope.record.get_mut();
        let custom = record.sites().find(|(_, site)| matches!(site.kind, Kind::Factor | Kind::Likelihood));
        match (&record.mode.parameters, custom) {
            (Parameters::Prior, Some((name, _))) => Err(Error::CustomTerm(name.to_owned())),
            _ => Ok(()),
        }
    }
}
