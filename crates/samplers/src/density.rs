//! All that a sampler knows about a model.

/// A differentiable log density on unconstrained space, known up to a constant.
pub trait LogDensity {
    /// The number of coordinates.
    fn dim(&self) -> usize;

    /// Returns the log density at `position` and overwrites `gradient`; both have [`dim`](Self::dim) elements.
    /// Outside the support the value is negative infinity, and the gradient is not read.
    fn value_and_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64;
}

/// Makes one copy of a density for each thread of work.
pub(crate) type Factory<'f, 'd> = &'f (dyn Fn() -> Box<dyn LogDensity + Send + 'd> + Sync);

impl<D: LogDensity + ?Sized> LogDensity for Box<D> {
    fn dim(&self) -> usize {
        (**self).dim()
    }

    fn value_and_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        (**self).value_and_gradient(position, gradient)
    }
}

/// A closure that supplies its own gradient, as a [`LogDensity`].
#[derive(Debug, Clone, Copy)]
pub struct FnDensity<F> {
    dim: usize,
    function: F,
}

impl<F: FnMut(&[f64], &mut [f64]) -> f64> FnDensity<F> {
    /// `function` takes a position of `dim` coordinates, fills in the gradient and returns the log density.
    pub fn new(dim: usize, function: F) -> Self {
        Self { dim, function }
    }
}

impl<F: FnMut(&[f64], &mut [f64]) -> f64> LogDensity for FnDensity<F> {
    fn dim(&self) -> usize {
        self.dim
    }

    fn value_and_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        (self.function)(position, gradient)
    }
}
