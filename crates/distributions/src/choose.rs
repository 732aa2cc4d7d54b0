//! An elementwise choice between two values, either of which may be infinite.

use stickbreak_autodiff::{Backward, Operand, Operation, Var};

/// `chosen` where `test` is positive, and elsewhere `otherwise`. Unlike a weighted sum, it ignores what it leaves.
pub(crate) fn choose<'t>(test: Var<'t>, chosen: impl Operand, otherwise: impl Operand) -> Var<'t> {
    let tape = test.tape();
    let inputs = [test, tape.var(chosen), tape.var(otherwise)];
    let shape = crate::univariate::common_shape("a limit", &inputs);
    // Limits on data are constants, and most often hold everywhere.
    if test.is_constant() && inputs[2].shape() == shape && !test.with_values(|tests| tests.iter().any(|&x| x > 0.0)) {
        return inputs[2];
    }
    tape.apply(Choose, inputs.map(|input| input.broadcast_to(shape)), shape)
}

struct Choose;

impl Operation<3> for Choose {
    fn forward(&mut self, [tests, chosen, otherwise]: [&[f64]; 3], output: &mut [f64], _: &mut [f64]) {
        for (((value, &test), &chosen), &otherwise) in output.iter_mut().zip(tests).zip(chosen).zip(otherwise) {
            *value = if test > 0.0 { chosen } else { otherwise };
        }
    }

    fn backward(&mut self, mut pass: Backward<'_, 3>) {
        for (input, is_chosen) in [(1, true), (2, false)] {
            let adjoints = pass.adjoints.of(input).unwrap_or_default();
            for ((adjoint, &test), &weight) in adjoints.iter_mut().zip(pass.inputs[0]).zip(pass.output_adjoint) {
                *adjoint += if (test > 0.0) == is_chosen { weight } else { 0.0 };
            }
        }
    }
}
