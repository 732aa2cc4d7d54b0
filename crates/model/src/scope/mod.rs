//! The statements that a model is written in.

mod record;

use std::cell::RefCell;

use stickbreak_autodiff::{Domain, Operand, Shape, Slot, Tape, Var};
use stickbreak_distributions::{Constraint, Distribution};

pub(crate) use record::{Kind, Mode, Parameters, Record, Site};

use crate::Error;

/// A joint distribution of parameters and data. Any closure that takes a `&Scope` is one.
pub trait Model: Sync {
    /// States the priors and the likelihood.
    ///
    /// This runs once for each chain, not once for each gradient, so work on the data costs nothing here. It runs
    /// again whenever a comparison of parameters comes out differently, and must say the same thing every time.
    fn define(&self, m: &Scope);
}

impl<F: Fn(&Scope) + Sync> Model for F {
    fn define(&self, m: &Scope) {
        self(m);
    }
}

/// What a [`Model`] makes its statements to.
///
/// No statement panics or returns an error. The first mistake is reported, by name, when the model is used.
#[derive(Debug, Default)]
pub struct Scope {
    pub(crate) tape: Tape,
    pub(crate) record: RefCell<Record>,
}

impl Scope {
    /// A parameter, which has the shape of its prior: a scalar, unless the prior is multivariate or has an array for
    /// an argument. The prior's support is the parameter's constraint.
    pub fn param(&self, name: &str, prior: impl Distribution) -> Var<'_> {
        self.parameter(name, prior.shape(&self.tape), &prior)
    }

    /// A vector of parameters, given its length, or a matrix, given `(rows, columns)`.
    pub fn params(&self, name: &str, shape: impl Into<Shape>, prior: impl Distribution) -> Var<'_> {
        self.parameter(name, shape.into(), &prior)
    }

    /// Reports a quantity with the draws, and returns it. One that the density does not use costs no gradient time.
    pub fn record(&self, name: &str, value: impl Operand) -> Var<'_> {
        let value = self.tape.var(value);
        self.state(name, Kind::Recorded, value, None);
        value
    }

    /// States that `data` follow a distribution. Statements with one name, as in a loop, are numbered together.
    ///
    /// Returns the data, or their stand-ins when the model is being simulated. Build on that, rather than on `data`,
    /// where later observations depend on these.
    pub fn observe(&self, name: &str, data: impl Operand, distribution: impl Distribution) -> Var<'_> {
        self.observation(name, self.tape.var(data), &distribution)
    }

    /// Adds a term, or the sum of an array of terms, to the log density.
    pub fn factor(&self, name: &str, log_density: impl Operand) {
        let terms = self.tape.var(log_density);
        self.state(name, Kind::Factor, terms, Some(terms.sum()));
    }

    /// Adds terms to the log density that also count, one by one, in the pointwise log likelihood.
    pub fn log_likelihood(&self, name: &str, pointwise: impl Operand) {
        let terms = self.tape.var(pointwise);
        let keeps_terms = self.record.borrow().mode.pointwise;
        self.state(name, Kind::Likelihood, terms, Some(if keeps_terms { terms } else { terms.sum() }));
    }

    /// Numbers, data or a list of values as one [`Var`], for an expression that must start with one.
    pub fn var(&self, operand: impl Operand) -> Var<'_> {
        self.tape.var(operand)
    }

    /// The tape, for joining values and for nodes of your own.
    pub fn tape(&self) -> &Tape {
        &self.tape
    }

    /// Clears the scope, and runs a model's statements.
    pub(crate) fn run(&mut self, model: &dyn Model, position: &[f64]) -> Result<(), Error> {
        self.tape.clear();
        self.record.get_mut().restart(position);
        model.define(self);
        let record = self.record.get_mut();
        record.note_failure("the end of the model", &self.tape);
        record.error.take().map_or(Ok(()), Err)
    }

    /// After a run, copies what `pick` takes from each statement, end to end.
    pub(crate) fn write_row(&mut self, row: &mut [f64], pick: impl Fn(&Site) -> Option<Slot>) {
        let mut cells = row.iter_mut();
        for slot in self.record.get_mut().sites().filter_map(|(_, site)| pick(site)) {
            self.tape.values(slot).iter().zip(&mut cells).for_each(|(value, cell)| *cell = *value);
        }
    }

    fn parameter(&self, name: &str, shape: Shape, prior: &dyn Distribution) -> Var<'_> {
        self.require_fit(prior, shape, "the prior");
        let Some(support) = prior.support(&self.tape) else {
            self.reject(name, Error::DiscreteParameter);
            return self.tape.constant_with(shape, |_| {});
        };
        if let Some(elements) = self.outright_value(name, shape, prior) {
            let value = self.tape.input(&elements).reshape(shape);
            self.state(name, Kind::Parameter, value, None);
            return value;
        }
        let free_shape = support.free_shape(shape);
        let given = self.unconstrain_given(name, &support, shape);
        let free = self.tape.input_with(free_shape, |free| self.record.borrow_mut().take_coordinates(free, given));
        let (value, term) = prior.constrain(&support, free, shape);
        self.state(name, Kind::Parameter, value, Some(term));
        value
    }

    /// A parameter's value in a run that takes none from the position.
    fn outright_value(&self, name: &str, shape: Shape, prior: &dyn Distribution) -> Option<Vec<f64>> {
        let fitted = match &self.record.borrow().mode.parameters {
            Parameters::Position | Parameters::Given(_) => return None,
            Parameters::Prior => None,
            Parameters::Fitted(values) => values.get(name).map(<[f64]>::to_vec),
        };
        fitted.or_else(|| Some(self.draw(name, shape, prior)))
    }

    /// The unconstrained form of the value that was given for a parameter, if one was.
    fn unconstrain_given(&self, name: &str, support: &Constraint, shape: Shape) -> Option<Vec<f64>> {
        const TOLERANCE: f64 = 1e-6;

        let given = match &self.record.borrow().mode.parameters {
            Parameters::Given(values) => values.entry(name)?.clone(),
            _ => return None,
        };
        // A flat list may stand for a matrix, but a matrix of another shape is a mistake.
        if given.shape.len() != shape.len() || (matches!(given.shape, Shape::Matrix(..)) && given.shape != shape) {
            self.reject(name, |name| Error::ValueShape { name, expected: shape, found: given.shape });
            return None;
        }
        let free = support.unconstrain(self.tape.var(&given.elements).reshape(shape));
        let restored = support.constrain(free, shape).0.to_vec();
        let agrees = restored.iter().zip(&given.elements).all(|(a, b)| (a - b).abs() <= TOLERANCE * (1.0 + b.abs()));
        let free = free.to_vec();
        if !agrees || !free.iter().all(|coordinate| coordinate.is_finite()) {
            self.reject(name, Error::OutsideSupport);
        }
        Some(free)
    }

    fn observation<'s>(&'s self, name: &str, mut data: Var<'s>, distribution: &dyn Distribution) -> Var<'s> {
        let shape = data.shape();
        self.require_fit(distribution, shape, "observing");
        if !distribution.is_normalized() {
            self.reject(name, Error::UnnormalizedLikelihood);
        }
        if self.record.borrow().mode.simulates_data {
            let drawn = self.tape.var(self.draw(name, shape, distribution)).reshape(shape);
            self.state(name, Kind::Observed, drawn, None);
            return drawn;
        }
        if let Some(substitute) = self.record.borrow_mut().take_data(name, shape.len()) {
            data = self.tape.var(substitute).reshape(shape);
        }
        data.require("observing", "the data", Domain::Real);
        let pointwise = self.record.borrow().mode.pointwise;
        let term = if pointwise { distribution.pointwise(data) } else { distribution.log_density(data) };
        self.state(name, Kind::Observed, data, Some(term));
        data
    }

    /// A distribution larger than its value would count that value several times.
    fn require_fit(&self, distribution: &dyn Distribution, shape: Shape, operation: &'static str) {
        let right = distribution.shape(&self.tape);
        if !right.stretches_to(shape) {
            self.tape.fail(stickbreak_autodiff::Error::Mismatch { operation, left: shape, right }, &[]);
        }
    }

    fn draw(&self, name: &str, shape: Shape, distribution: &dyn Distribution) -> Vec<f64> {
        let drawn = distribution.draw(&self.tape, shape, &mut self.record.borrow_mut().rng);
        let drawn =
            drawn.inspect_err(|&cause| self.reject(name, |name| Error::Statement { name, cause, involving: vec![] }));
        drawn.unwrap_or_default()
    }

    fn state(&self, name: &str, kind: Kind, value: Var, term: Option<Var>) {
        self.record.borrow_mut().push(name, kind, value.slot(), term.map(|term| term.slot()), &self.tape);
    }

    /// Keeps an error, unless the tape or an earlier statement has one.
    fn reject(&self, name: &str, error: impl FnOnce(String) -> Error) {
        let record = &mut *self.record.borrow_mut();
        record.note_failure(name, &self.tape);
        record.error.get_or_insert_with(|| error(name.to_owned()));
    }
}
