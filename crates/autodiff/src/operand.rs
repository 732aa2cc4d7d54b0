use ndarray::{ArrayBase, Data, Dimension};

use crate::{Error, Shape, Tape, Var};

/// Anything that can stand beside a [`Var`] in an expression: numbers, slices, vectors and arrays of them, ndarray's
/// arrays, and other `Var`s.
///
/// A list of scalars is a vector, and a list of vectors is a matrix with those rows. Data are copied to the tape when
/// it is recorded, and not when it is replayed.
pub trait Operand {
    /// This operand as a value on `tape`.
    fn to_var<'t>(&self, tape: &'t Tape) -> Var<'t>;

    /// A list of such operands as one value. Numbers override this with a plain copy.
    fn list_to_var<'t>(items: &[Self], tape: &'t Tape) -> Var<'t>
    where
        Self: Sized,
    {
        tape.stack(items)
    }
}

impl Operand for Var<'_> {
    #[inline]
    fn to_var<'t>(&self, tape: &'t Tape) -> Var<'t> {
        if std::ptr::eq(self.tape(), tape) { Var::new(tape, self.slot()) } else { tape.fail(Error::ForeignValue, &[]) }
    }
}

#[inline(always)]
fn copied(tape: &Tape, shape: Shape, numbers: impl Iterator<Item = f64>) -> Var<'_> {
    tape.constant_with(shape, |values| values.iter_mut().zip(numbers).for_each(|(value, number)| *value = number))
}

macro_rules! numbers {
    ($($number:ty),* => $convert:expr) => {$(
        impl Operand for $number {
            fn to_var<'t>(&self, tape: &'t Tape) -> Var<'t> {
                copied(tape, Shape::Scalar, std::iter::once(*self).map($convert))
            }

            fn list_to_var<'t>(items: &[Self], tape: &'t Tape) -> Var<'t> {
                copied(tape, items.len().into(), items.iter().copied().map($convert))
            }
        }

        impl<S: Data<Elem = $number>, D: Dimension> Operand for ArrayBase<S, D, $number> {
            fn to_var<'t>(&self, tape: &'t Tape) -> Var<'t> {
                copied(tape, array_shape(self.shape()), self.iter().copied().map($convert))
            }
        }
    )*};
}

numbers!(f64, f32, bool, u8, u16, u32, i32 => f64::from);
numbers!(u64, i64, usize => |number| number as f64);

/// Beyond two axes, all but the first are flattened into the rows.
fn array_shape(axes: &[usize]) -> Shape {
    match axes {
        [] => Shape::Scalar,
        [length] => Shape::Vector(*length),
        [rows, rest @ ..] => Shape::Matrix(*rows, rest.iter().product()),
    }
}

impl<T: Operand> Operand for [T] {
    fn to_var<'t>(&self, tape: &'t Tape) -> Var<'t> {
        T::list_to_var(self, tape)
    }
}

impl<T: Operand, const N: usize> Operand for [T; N] {
    fn to_var<'t>(&self, tape: &'t Tape) -> Var<'t> {
        T::list_to_var(self, tape)
    }
}

impl<T: Operand> Operand for Vec<T> {
    fn to_var<'t>(&self, tape: &'t Tape) -> Var<'t> {
        T::list_to_var(self, tape)
    }
}

impl<T: Operand + ?Sized> Operand for &T {
    fn to_var<'t>(&self, tape: &'t Tape) -> Var<'t> {
        (**self).to_var(tape)
    }
}
