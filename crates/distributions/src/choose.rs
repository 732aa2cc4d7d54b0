//! An elementwise choice between two values, either of which may be infinite.

use stickbreak_autodiff::{Backward, Operand, Operation, Shape, Var};

/// `chosen` where `test` is positive, and elsewhere `otherwise`. Unlike a weighted sum, it ignores what it leaves.
pub(crate) fn choose<'t>(test: Var<'t>, chosen: impl Operand, otherwise: impl Operand) -> Var<'t> {
    let tape = test.tape();
    let inputs = [test, tape.var(chosen), tape.var(otherwise)];
    let shape = crate::univariate::common_shape("a limit", &inputs);
    // Limits on data are constants, and most often hold everywhere.
    if test.is_constant() && inputs[2].shape() == shape && !test.with_values(|tests| tests.iter().any(|&x| x > 0.0)) {
        return inputs[2];
    }
    let stretched = |input: Var<'t>| if input.shape() == Shape::Scalar { input } else { input.broadcast_to(shape) };
    tape.apply(Choose, inputs.map(stretched), shape)
}

struct Choose;

/// Which input gives an element.
fn source(tests: &[f64], index: usize) -> usize {
    if tests[index.min(tests.len() - 1)] > 0.0 { 1 } else { 2 }
}

impl Operation<3> for Choose {
    fn forward(&mut self, inputs: [&[f64]; 3], output: &mut [f64], _: &mut [f64]) {
        for (index, value) in output.iter_mut().enumerate() {
            let values = inputs[source(inputs[0], index)];
            *value = values[index.min(values.len() - 1)];
        }
    }

    fn backward(&mut self, mut pass: Backward<'_, 3>) {
        for input in [1, 2] {
            let Some(adjoint) = pass.adjoints.of(input) else { continue };
            for (index, &weight) in pass.output_adjoint.iter().enumerate() {
                adjoint[index.min(adjoint.len() - 1)] +=
                    if source(pass.inputs[0], index) == input { weight } else { 0.0 };
            }
        }
    }
}
