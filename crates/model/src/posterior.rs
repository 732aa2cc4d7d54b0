use std::fmt;
use std::sync::{Arc, OnceLock};

use ndarray::{Array3, ArrayView3};
use rayon::prelude::*;
use stickbreak_autodiff::Shape;
use stickbreak_diagnostics::Draws;

use crate::error::require_room;
use crate::evaluator::{Evaluator, LIKELIHOOD, Purpose, QUANTITIES};
use crate::layout::{Layout, element_names};
use crate::scope::{Kind, Mode, Parameters};
use crate::{Density, Error, Model, Scope, Values};

/// A [`Model`] that has been checked, and everything that follows from its definition. Cloning it is cheap.
///
/// A *position* is the unconstrained form of all the parameters, in the order of their statements. Arrays of positions
/// are chains x draws x coordinates.
#[derive(Clone)]
pub struct Posterior<'m> {
    model: &'m dyn Model,
    data: Option<Arc<Values>>,
    layout: Arc<Layout>,
    failure: Arc<OnceLock<Error>>,
}

impl<'m> Posterior<'m> {
    /// Runs the model once, and reports the first mistake in it.
    pub fn new(model: &'m dyn Model) -> Result<Self, Error> {
        Self::build(model, None)
    }

    /// The same model with other data in the `observe` statements of these names, such as a
    /// [simulation's](Self::simulate).
    pub fn with_data(&self, data: Values) -> Result<Self, Error> {
        for (name, elements) in data.iter() {
            let sizes =
                self.layout.shapes(&[Kind::Observed]).filter(|(own, _)| *own == name).map(|(_, shape)| shape.len());
            let size = sizes.reduce(|total, size| total + size).ok_or_else(|| Error::UnknownName(name.to_owned()))?;
            if size != elements.len() {
                return Err(Error::ValueShape {
                    name: name.to_owned(),
                    expected: size.into(),
                    found: elements.len().into(),
                });
            }
        }
        Self::build(self.model, Some(Arc::new(data)))
    }

    fn build(model: &'m dyn Model, data: Option<Arc<Values>>) -> Result<Self, Error> {
        let mut scope = Scope::default();
        scope.record.get_mut().mode.data.clone_from(&data);
        scope.run(model, &[])?;
        let layout = Arc::new(Layout::of(scope.record.get_mut())?);
        Ok(Self { model, data, layout, failure: Arc::default() })
    }

    /// The number of coordinates in a position.
    pub fn dim(&self) -> usize {
        self.layout.dim()
    }

    /// The names of the elements of the parameters and recorded quantities, such as `theta[1]`.
    pub fn names(&self) -> Vec<String> {
        element_names(self.layout.shapes(QUANTITIES))
    }

    /// The log density, for any sampler.
    pub fn density(&self) -> Density<'m> {
        Density::new(self)
    }

    /// The first mistake that one of its densities has met, in a branch that the first run did not take.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.get()
    }

    /// The parameters and recorded quantities at a position. For many positions, [`draws`](Self::draws) is faster.
    pub fn constrain(&self, position: &[f64]) -> Result<Values, Error> {
        let mut scope = self.scope(Mode::default());
        self.run(&mut scope, position)?;
        Ok(collect(&mut scope, QUANTITIES))
    }

    /// The position at which the parameters have these values. One that is left out gets zeros for coordinates, and
    /// recorded quantities are ignored.
    pub fn unconstrain(&self, values: &Values) -> Result<Vec<f64>, Error> {
        if let Some((name, _)) =
            values.iter().find(|(name, _)| self.layout.shapes(QUANTITIES).all(|(own, _)| own != *name))
        {
            return Err(Error::UnknownName(name.to_owned()));
        }
        let mut scope = self.scope(Mode { parameters: Parameters::Given(values.clone()), ..Mode::default() });
        self.run(&mut scope, &vec![0.0; self.dim()])?;
        Ok(scope.record.into_inner().position)
    }

    /// The parameters and recorded quantities at each position.
    pub fn draws(&self, positions: ArrayView3<f64>) -> Result<Draws, Error> {
        self.evaluate_all(self.names(), Purpose::Quantities, positions)
    }

    /// The log likelihood of each observation at each position.
    pub fn log_likelihood(&self, positions: ArrayView3<f64>) -> Result<Draws, Error> {
        self.evaluate_all(self.likelihood_names()?, Purpose::PointwiseLikelihood, positions)
    }

    pub(crate) fn likelihood_names(&self) -> Result<Vec<String>, Error> {
        let mut scope = self.scope(Mode { pointwise: true, ..Mode::default() });
        self.run(&mut scope, &vec![0.0; self.dim()])?;
        let sites = scope.record.get_mut().sites().filter(|(_, site)| LIKELIHOOD.contains(&site.kind));
        Ok(element_names(sites.map(|(name, site)| (name, site.term.map_or(Shape::Scalar, |term| term.shape())))))
    }

    fn evaluate_all(&self, names: Vec<String>, purpose: Purpose, positions: ArrayView3<f64>) -> Result<Draws, Error> {
        tabulate(names, positions, |_| {
            let mut evaluator = Evaluator::new(self, purpose);
            move |position: &[f64], row: &mut [f64]| evaluator.write(position, row)
        })
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    pub(crate) fn note_failure(&self, error: Error) {
        self.failure.get_or_init(|| error);
    }

    pub(crate) fn scope(&self, mode: Mode) -> Scope {
        let mut scope = Scope::default();
        scope.record.get_mut().mode = Mode { data: self.data.clone(), ..mode };
        scope
    }

    /// Runs the model, and checks that it makes the statements that it made at first.
    pub(crate) fn run(&self, scope: &mut Scope, position: &[f64]) -> Result<(), Error> {
        if position.len() != self.dim() {
            return Err(Error::PositionLength { expected: self.dim(), found: position.len() });
        }
        scope.run(self.model, position)?;
        self.layout.check(scope.record.get_mut())
    }
}

impl fmt::Debug for Posterior<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Posterior").field("layout", &self.layout).finish_non_exhaustive()
    }
}

/// The values of the statements of these kinds, after a run.
pub(crate) fn collect(scope: &mut Scope, kinds: &[Kind]) -> Values {
    let mut values = Values::new();
    for (name, site) in scope.record.get_mut().sites().filter(|(_, site)| kinds.contains(&site.kind)) {
        values.append(name, site.value.shape(), scope.tape.values(site.value));
    }
    values
}

/// A row of named numbers for each position. Chains run in parallel, each with the writer that is made for it.
pub(crate) fn tabulate<W: FnMut(&[f64], &mut [f64]) -> Result<(), Error>>(
    names: Vec<String>,
    positions: ArrayView3<f64>,
    writer: impl Fn(usize) -> W + Sync,
) -> Result<Draws, Error> {
    let (chains, draws, dim) = positions.dim();
    require_room(chains * draws, names.len())?;
    let positions = positions.as_standard_layout();
    let positions = positions.as_slice().unwrap_or_default();
    let mut table = Array3::zeros((chains, draws, names.len()));
    let (width, rows) = (names.len().max(1), table.as_slice_mut().unwrap_or_default());
    rows.par_chunks_mut(width * draws.max(1)).enumerate().try_for_each(|(chain, rows)| {
        let mut write = writer(chain);
        let position = |draw: usize| &positions[(chain * draws + draw) * dim..][..dim];
        rows.chunks_exact_mut(width).enumerate().try_for_each(|(draw, row)| write(position(draw), row))
    })?;
    Ok(Draws::new(names, table).expect("the table has one column for each name"))
}
