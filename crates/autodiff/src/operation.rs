//! Nodes that work on whole arrays. The built-in ones and a user's are the same thing.

use std::any::Any;
use std::array;
use std::ops::Range;

use crate::{Operand, Shape, Slot, Tape, Var, kernels};

/// An array operation of `N` inputs with a derivative of its own, for [`Tape::apply`].
///
/// It stays on the tape and is run again at each replay, so it owns whatever it needs; share large data with an `Arc`.
/// For a scalar result, [`Tape::scalar_function`] is less to write.
pub trait Operation<const N: usize>: Send + 'static {
    /// How many numbers of scratch memory it needs. They start as zeros, and keep what was last written to them.
    fn scratch_len(&self) -> usize {
        0
    }

    /// Computes `output`, which holds the previous result or else zeros.
    fn forward(&mut self, inputs: [&[f64]; N], output: &mut [f64], scratch: &mut [f64]);

    /// Adds, to each input's adjoint, the output's adjoint times the derivative with respect to that input.
    fn backward(&mut self, pass: Backward<'_, N>);
}

/// What [`Operation::backward`] works with.
#[derive(Debug)]
pub struct Backward<'a, const N: usize> {
    /// The inputs of the last forward pass.
    pub inputs: [&'a [f64]; N],
    /// Its result.
    pub output: &'a [f64],
    /// The derivative of the tape's result with respect to `output`.
    pub output_adjoint: &'a [f64],
    /// The scratch memory, as the forward pass left it.
    pub scratch: &'a mut [f64],
    /// The inputs' adjoints, to be added to.
    pub adjoints: Adjoints<'a, N>,
}

/// The adjoints of an operation's inputs. They are lent one at a time, because two inputs may be the same value.
#[derive(Debug)]
pub struct Adjoints<'a, const N: usize> {
    memory: &'a mut [f64],
    inputs: &'a [Slot; N],
}

impl<const N: usize> Adjoints<'_, N> {
    /// The adjoint of an input, or `None` if it is a constant.
    #[inline(always)]
    pub fn of(&mut self, input: usize) -> Option<&mut [f64]> {
        self.inputs.get(input).filter(|input| !input.constant).map(|input| &mut self.memory[input.range()])
    }
}

/// An operation together with the addresses that it works on.
pub(crate) trait Node: Any + Send {
    /// Calls `read` with the addresses of the varying values that it reads.
    fn reads(&self, values: &[f64], read: &mut dyn FnMut(Range<usize>));
    fn output(&self) -> Range<usize>;
    fn forward(&mut self, values: &mut [f64]);
    fn backward(&mut self, values: &mut [f64], adjoints: &mut [f64]);
}

struct Placed<O, const N: usize> {
    operation: O,
    inputs: [Slot; N],
    output: Range<usize>,
    scratch_len: usize,
}

impl<O, const N: usize> Placed<O, N> {
    /// The inputs, the output and the scratch memory.
    #[inline(always)]
    fn split<'a>(&self, values: &'a mut [f64]) -> ([&'a [f64]; N], &'a mut [f64], &'a mut [f64]) {
        let (known, scratch) = values.split_at_mut(self.output.end);
        let (earlier, output) = known.split_at_mut(self.output.start);
        let mut inputs = [&[][..]; N];
        for (values, input) in inputs.iter_mut().zip(&self.inputs) {
            *values = &earlier[input.range()];
        }
        (inputs, output, &mut scratch[..self.scratch_len])
    }
}

impl<O: Operation<N>, const N: usize> Node for Placed<O, N> {
    fn reads(&self, _: &[f64], read: &mut dyn FnMut(Range<usize>)) {
        self.inputs.iter().filter(|input| !input.constant).map(Slot::range).for_each(read);
    }

    fn output(&self) -> Range<usize> {
        self.output.clone()
    }

    fn forward(&mut self, values: &mut [f64]) {
        let (inputs, output, scratch) = self.split(values);
        self.operation.forward(inputs, output, scratch);
    }

    fn backward(&mut self, values: &mut [f64], adjoints: &mut [f64]) {
        let (inputs, output, scratch) = self.split(values);
        let (memory, output_adjoint) = adjoints[..self.output.end].split_at_mut(self.output.start);
        let adjoints = Adjoints { memory, inputs: &self.inputs };
        self.operation.backward(Backward { inputs, output, output_adjoint, scratch, adjoints });
    }
}

impl Tape {
    /// Records `operation` on `inputs`, with a result of the given shape.
    pub fn apply<const N: usize>(
        &self,
        operation: impl Operation<N>,
        inputs: [Var; N],
        shape: impl Into<Shape>,
    ) -> Var<'_> {
        let inputs: [Slot; N] = array::from_fn(|input| inputs[input].to_var(self).slot());
        let constant = inputs.iter().all(|input| input.constant);
        let scratch_len = operation.scratch_len();
        self.record(shape.into(), constant, scratch_len, |recording, slot| {
            recording.run_node(Placed { operation, inputs, output: slot.range(), scratch_len }, constant);
        })
    }

    /// Records a scalar function that computes its own gradient.
    ///
    /// `function` receives the inputs, and for each a zeroed slice of the same length for the partial derivatives. It
    /// is kept for replays, so it owns its data and work space: capture them with `move`.
    pub fn scalar_function<const N: usize>(
        &self,
        inputs: [Var; N],
        function: impl FnMut([&[f64]; N], [&mut [f64]; N]) -> f64 + Send + 'static,
    ) -> Var<'_> {
        let partials = inputs.iter().map(Var::len).sum();
        self.apply(ScalarFunction { function, partials }, inputs, Shape::Scalar)
    }
}

struct ScalarFunction<F> {
    function: F,
    partials: usize,
}

impl<F, const N: usize> Operation<N> for ScalarFunction<F>
where
    F: FnMut([&[f64]; N], [&mut [f64]; N]) -> f64 + Send + 'static,
{
    fn scratch_len(&self) -> usize {
        self.partials
    }

    #[inline]
    fn forward(&mut self, inputs: [&[f64]; N], output: &mut [f64], mut scratch: &mut [f64]) {
        scratch.fill(0.0);
        let partials = array::from_fn(|input| scratch.split_off_mut(..inputs[input].len()).unwrap_or_default());
        output[0] = (self.function)(inputs, partials);
    }

    #[inline]
    fn backward(&mut self, mut pass: Backward<'_, N>) {
        let (weight, mut scratch) = (pass.output_adjoint[0], &*pass.scratch);
        for (input, values) in pass.inputs.iter().enumerate() {
            let partials = scratch.split_off(..values.len()).unwrap_or_default();
            match pass.adjoints.of(input) {
                Some([adjoint]) => *adjoint += weight * partials[0],
                Some(adjoint) => kernels::axpy(weight, partials, adjoint),
                None => {}
            }
        }
    }
}
