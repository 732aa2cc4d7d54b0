//! A family's log density as one node on the tape.

use std::marker::PhantomData;

use stickbreak_autodiff::kernels::{Lanes, Scalar, inline, vectorized};
use stickbreak_autodiff::{Backward, Operation, Shape, Var};

use super::{Family, Point, Prepared, evaluate_checked};

pub(super) fn record<'t, F: Family>(inputs: [Var<'t>; 4], shape: Shape, total: bool) -> Var<'t> {
    let tape = inputs[0].tape();
    let prepares_once = F::PREPARED_FROM.iter().all(|&input| inputs[input].is_constant());
    let output = if total { Shape::Scalar } else { shape };
    if shape.len() == 1 {
        let node = Single::<F> { prepares_once, prepared: None, partials: [0.0; 4], family: PhantomData };
        return tape.apply(node, inputs, output);
    }
    let constant = inputs.map(|input| input.is_constant());
    let node = Many::<F> { len: shape.len(), total, constant, prepares_once, has_run: false, family: PhantomData };
    tape.apply(node, inputs, output)
}

struct Single<F> {
    prepares_once: bool,
    prepared: Option<Prepared>,
    partials: Point,
    family: PhantomData<fn() -> F>,
}

impl<F: Family> Operation<4> for Single<F> {
    #[inline]
    fn forward(&mut self, inputs: [&[f64]; 4], output: &mut [f64], _: &mut [f64]) {
        let point = first_point(inputs);
        let prepared = self.prepared.filter(|_| self.prepares_once).unwrap_or_else(|| F::prepare::<Scalar>(point));
        self.prepared = Some(prepared);
        (output[0], self.partials) = evaluate_checked::<F, Scalar>(point, prepared);
    }

    #[inline]
    fn backward(&mut self, mut pass: Backward<'_, 4>) {
        for (input, partial) in self.partials.iter().enumerate().take(F::INPUTS.len()) {
            if let Some([adjoint]) = pass.adjoints.of(input) {
                *adjoint += pass.output_adjoint[0] * partial;
            }
        }
    }
}

#[inline(always)]
fn first_point([x, first, second, third]: [&[f64]; 4]) -> Point {
    [x[0], first[0], second[0], third[0]]
}

/// Its scratch memory is rows as long as the data: the partial derivatives, the log densities, the prepared numbers,
/// and copies of the scalar inputs. Stretching those keeps the family's formulas in one loop for every mix of shapes.
struct Many<F> {
    len: usize,
    total: bool,
    constant: [bool; 4],
    prepares_once: bool,
    has_run: bool,
    family: PhantomData<fn() -> F>,
}

/// The first `count` of `N` rows. The others are empty.
#[inline(always)]
fn take_rows<'a, const N: usize>(memory: &mut &'a mut [f64], count: usize, len: usize) -> [&'a mut [f64]; N] {
    let mut rows: [&mut [f64]; N] = std::array::from_fn(|_| Default::default());
    for row in rows.iter_mut().take(count) {
        (*row, *memory) = std::mem::take(memory).split_at_mut(len);
    }
    rows
}

#[inline(always)]
fn load<const N: usize>(rows: &[&[f64]; N], count: usize, index: usize) -> [f64; N] {
    let mut values = [0.0; N];
    for row in 0..count {
        values[row] = rows[row][index];
    }
    values
}

#[inline(always)]
fn store<const N: usize>(rows: &mut [&mut [f64]; N], count: usize, index: usize, values: [f64; N]) {
    for row in 0..count {
        rows[row][index] = values[row];
    }
}

impl<F: Family> Many<F> {
    #[inline(always)]
    fn run(&self, inputs: [&[f64]; 4], output: &mut [f64], mut scratch: &mut [f64]) {
        let (len, arity) = (self.len, F::INPUTS.len());
        let mut partials = take_rows::<4>(&mut scratch, arity, len);
        let [terms] = take_rows(&mut scratch, 1, len);
        let mut prepared = take_rows::<5>(&mut scratch, F::PREPARED_LEN, len);

        let mut columns = inputs;
        for (input, copies) in take_rows::<4>(&mut scratch, arity, len).into_iter().enumerate().take(arity) {
            if let &[value] = inputs[input] {
                if !(self.has_run && self.constant[input]) {
                    copies.fill(value);
                }
                columns[input] = copies;
            }
            columns[input] = &columns[input][..len];
        }

        if !(self.has_run && self.prepares_once) {
            if F::PREPARED_FROM.iter().all(|&input| inputs[input].len() == 1) {
                let shared = F::prepare::<Scalar>(first_point(inputs));
                prepared.iter_mut().zip(shared).for_each(|(row, value)| row.fill(value));
            } else {
                for index in 0..len {
                    store(&mut prepared, F::PREPARED_LEN, index, F::prepare::<Lanes>(load(&columns, arity, index)));
                }
            }
        }

        let [p0, p1, p2, p3, p4] = prepared;
        let prepared: [&[f64]; 5] = [p0, p1, p2, p3, p4];
        let each = if self.total { &mut *terms } else { &mut output[..len] };
        for (index, term) in each.iter_mut().enumerate() {
            let slopes;
            (*term, slopes) =
                evaluate_checked::<F, Lanes>(load(&columns, arity, index), load(&prepared, F::PREPARED_LEN, index));
            store(&mut partials, arity, index, slopes);
        }
        if self.total {
            output[0] = inline::sum(terms);
        }
    }
}

impl<F: Family> Operation<4> for Many<F> {
    fn scratch_len(&self) -> usize {
        (2 * F::INPUTS.len() + 1 + F::PREPARED_LEN) * self.len
    }

    fn forward(&mut self, inputs: [&[f64]; 4], output: &mut [f64], scratch: &mut [f64]) {
        if self.len > 0 {
            vectorized(
                #[inline(always)]
                || self.run(inputs, output, scratch),
            );
        }
        self.has_run = true;
    }

    fn backward(&mut self, pass: Backward<'_, 4>) {
        chain(F::INPUTS.len(), self.len, pass);
    }
}

/// The chain rule, from one row of partial derivatives for each input at the start of the scratch memory.
fn chain(arity: usize, len: usize, mut pass: Backward<'_, 4>) {
    vectorized(
        #[inline(always)]
        || {
            for input in 0..arity {
                let partials = &pass.scratch[input * len..][..len];
                match (pass.adjoints.of(input), pass.output_adjoint) {
                    (None, _) => {}
                    (Some([adjoint]), [weight]) => *adjoint += weight * inline::sum(partials),
                    (Some([adjoint]), weights) => *adjoint += inline::dot(weights, partials),
                    (Some(adjoint), &[weight]) => inline::axpy(weight, partials, adjoint),
                    (Some(adjoint), weights) => inline::add_product(weights, partials, adjoint),
                }
            }
        },
    );
}
