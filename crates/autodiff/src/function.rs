use crate::{Error, Shape, Tape, Var};

/// A scalar function of a vector, with its gradient.
///
/// The closure runs once, and again only when the recording cannot be [replayed](Tape::replay). It must therefore
/// depend on nothing that changes, other than its argument.
#[derive(Debug)]
pub struct Function<F> {
    body: F,
    tape: Tape,
}

impl<F: Fn(Var) -> Var> Function<F> {
    /// Wraps a closure from the position, as one vector, to a scalar.
    pub fn new(body: F) -> Self {
        Self { body, tape: Tape::new() }
    }

    /// The value at `position`.
    pub fn value(&mut self, position: &[f64]) -> Result<f64, Error> {
        if !self.tape.replay(position) {
            self.record(position)?;
        }
        Ok(self.tape.outputs().sum())
    }

    /// The value at `position`, with the gradient written to `gradient`.
    pub fn value_and_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
        if position.len() != gradient.len() {
            let (left, right) = (position.len().into(), gradient.len().into());
            return Err(Error::Mismatch { operation: "the gradient", left, right });
        }
        self.value(position).inspect(|_| self.tape.gradient(gradient))
    }

    fn record(&mut self, position: &[f64]) -> Result<(), Error> {
        self.tape.clear();
        let result = self.tape.var((self.body)(self.tape.input(position)));
        if result.shape() != Shape::Scalar {
            result.wrong_shape("the gradient", "a scalar result");
        }
        if let Some(failure) = self.tape.failure() {
            return Err(failure.error);
        }
        let output = result.slot();
        self.tape.finish([output]);
        Ok(())
    }
}
