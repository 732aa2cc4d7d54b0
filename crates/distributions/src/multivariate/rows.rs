//! One node for the families that have a vector of arguments, shared by all the variates or given for each.

use std::marker::PhantomData;

use stickbreak_autodiff::{Backward, Operation, Shape, Var};

/// A log density that is a kernel plus a normaliser, which involves the argument alone.
pub(super) trait RowFamily: 'static {
    fn kernel(x: &[f64], argument: &[f64]) -> f64;
    /// Adds `weight` times the kernel's gradient with respect to the variate (input 0) or the argument (input 1).
    fn kernel_gradient(x: &[f64], argument: &[f64], input: usize, weight: f64, adjoint: &mut [f64]);
    /// NaN if the argument is out of range.
    fn normalizer(argument: &[f64]) -> f64;
    /// Adds `weight` times the normaliser's gradient, given its `value`.
    fn normalizer_gradient(argument: &[f64], value: f64, weight: f64, adjoint: &mut [f64]);
}

/// Records the log density of the variates in `x`, which has one for each element of `variates`.
pub(super) fn record<'t, F: RowFamily>(
    name: &'static str,
    x: Var<'t>,
    variates: Shape,
    argument: Var<'t>,
    total: bool,
) -> Var<'t> {
    if !argument.shape().one_per_row().stretches_to(variates) || argument.shape().rows_and_columns().1 == 0 {
        return x.mismatch(name, argument);
    }
    let (argument_rows, argument_width) = argument.shape().rows_and_columns();
    let node = Rows::<F> {
        width: x.len() / variates.len().max(1),
        argument_rows,
        argument_width,
        normalizes_once: argument.is_constant(),
        has_run: false,
        family: PhantomData,
    };
    x.tape().apply(node, [x, argument], if total { Shape::Scalar } else { variates })
}

/// Keeps the normaliser of each row of arguments in scratch memory. A single output is the total.
struct Rows<F> {
    width: usize,
    argument_rows: usize,
    argument_width: usize,
    normalizes_once: bool,
    has_run: bool,
    family: PhantomData<fn() -> F>,
}

/// The index into a list that has one entry for each variate, or one for them all.
fn own_or_shared(variate: usize, entries: usize) -> usize {
    if entries == 1 { 0 } else { variate }
}

impl<F: RowFamily> Operation<2> for Rows<F> {
    fn scratch_len(&self) -> usize {
        self.argument_rows
    }

    fn forward(&mut self, [x, arguments]: [&[f64]; 2], output: &mut [f64], normalizers: &mut [f64]) {
        let argument = |row: usize| &arguments[row * self.argument_width..][..self.argument_width];
        if !(self.has_run && self.normalizes_once) {
            normalizers.iter_mut().enumerate().for_each(|(row, value)| *value = F::normalizer(argument(row)));
        }
        output.fill(0.0);
        for (variate, x) in x.chunks_exact(self.width.max(1)).enumerate() {
            let row = own_or_shared(variate, self.argument_rows);
            let term = F::kernel(x, argument(row)).max(f64::NEG_INFINITY) + normalizers[row];
            output[own_or_shared(variate, output.len())] += term;
        }
        self.has_run = true;
    }

    fn backward(&mut self, mut pass: Backward<'_, 2>) {
        let ([x, arguments], weights) = (pass.inputs, pass.output_adjoint);
        let (variates, mut pending_weight) = (x.len() / self.width.max(1), 0.0);
        for (variate, x) in x.chunks_exact(self.width.max(1)).enumerate() {
            let row = own_or_shared(variate, self.argument_rows);
            let range = row * self.argument_width..(row + 1) * self.argument_width;
            let (argument, weight) = (&arguments[range.clone()], weights[own_or_shared(variate, weights.len())]);
            if let Some(adjoint) = pass.adjoints.of(0).filter(|_| weight != 0.0) {
                F::kernel_gradient(x, argument, 0, weight, &mut adjoint[variate * self.width..][..self.width]);
            }
            let Some(adjoint) = pass.adjoints.of(1).map(|adjoint| &mut adjoint[range]) else { continue };
            if weight != 0.0 {
                F::kernel_gradient(x, argument, 1, weight, adjoint);
            }
            // A shared normaliser is differentiated once, after the last variate.
            pending_weight += weight;
            if self.argument_rows > 1 || variate + 1 == variates {
                F::normalizer_gradient(argument, pass.scratch[row], std::mem::take(&mut pending_weight), adjoint);
            }
        }
    }
}
