//! Once the first gradient has run, no other allocates.

use stickbreak_autodiff::{Function, Var};

fn everything(x: Var) -> Var {
    let tape = x.tape();
    let root = x.reshape((20, 20));
    let factor = (root.dot(root.transpose()) + tape.var([1.0; 20]).diagonal_matrix()).cholesky();
    let solved = factor.solve_lower(root.dot(x.slice(..20))).gather(&[3, 3, 1]).softmax();
    let own = tape.scalar_function([solved], |[x], [partials]| {
        partials[0] = 1.0;
        x[0]
    });
    tape.stack(solved.iter().map(|share| share.exp() * own + 1.0)).ln_add_exp(own).sum()
}

fn allocations_after_the_first_gradient(body: fn(Var) -> Var) -> u64 {
    let mut function = Function::new(body);
    let (mut position, mut gradient) = ([0.5; 400], [0.0; 400]);
    function.value_and_gradient(&position, &mut gradient).unwrap();
    let counted = allocation_counter::measure(|| {
        for _ in 0..3 {
            position[0] = -position[0];
            function.value_and_gradient(&position, &mut gradient).unwrap();
        }
    });
    counted.count_total
}

#[test]
fn a_replay_does_not_allocate() {
    assert_eq!(allocations_after_the_first_gradient(everything), 0);
}

#[test]
fn recording_again_does_not_allocate() {
    assert_eq!(allocations_after_the_first_gradient(|x| everything(x) * if x.at(0) > 0.0 { 1.0 } else { 2.0 }), 0);
    assert_eq!(allocations_after_the_first_gradient(|x| everything(x) * x.at(0).value()), 0);
}
