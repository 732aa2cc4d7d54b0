use crate::{Error, Shape, Var};

/// A set of numbers that an argument must lie in. None holds NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// Any number, the infinities included.
    Extended,
    /// Any finite number.
    Real,
    /// A finite number above 0.
    Positive,
    /// A finite number from 0 up.
    NonNegative,
    /// A number from 0 to 1.
    Probability,
    /// A whole number from 0 up.
    Count,
    /// 0 or 1.
    Binary,
}

impl Domain {
    /// Whether `x` is in the set.
    #[inline(always)]
    pub fn contains(self, x: f64) -> bool {
        match self {
            Self::Extended => !x.is_nan(),
            Self::Real => x.abs() < f64::INFINITY,
            Self::Positive => (x > 0.0) & (x < f64::INFINITY),
            Self::NonNegative => (0.0..f64::INFINITY).contains(&x),
            Self::Probability => (0.0..=1.0).contains(&x),
            Self::Count => (0.0..f64::INFINITY).contains(&x) & (x.floor() == x),
            Self::Binary => (x == 0.0) | (x == 1.0),
        }
    }

    /// The set in words, to follow "must be".
    pub fn description(self) -> &'static str {
        match self {
            Self::Extended => "a number",
            Self::Real => "finite",
            Self::Positive => "positive and finite",
            Self::NonNegative => "finite and not negative",
            Self::Probability => "between 0 and 1",
            Self::Count => "a whole number that is not negative",
            Self::Binary => "0 or 1",
        }
    }
}

impl Var<'_> {
    /// Reports the first element outside `domain`, as [`Var::require_that`] does.
    pub fn require(self, operation: &'static str, argument: &'static str, domain: Domain) {
        self.require_that(operation, argument, domain.description(), |values| {
            values.iter().position(|&value| !domain.contains(value)).map(|index| (Some(index), values[index]))
        });
    }

    /// Checks the values as they are now. `find_offender` returns the index, if it has one, and the value of
    /// something that breaks the `requirement`; it must not use the tape.
    ///
    /// An offending constant fails the recording. Anything else may be right at other inputs, so it is only kept as
    /// the tape's [complaint](crate::Tape::complaint). The check is not repeated when the tape is replayed.
    pub fn require_that(
        self,
        operation: &'static str,
        argument: &'static str,
        requirement: &'static str,
        find_offender: impl FnOnce(&[f64]) -> Option<(Option<usize>, f64)>,
    ) {
        let Some((index, value)) = self.peek(find_offender) else { return };
        let index = index.filter(|_| self.shape() != Shape::Scalar);
        let error = Error::Domain { operation, argument, requirement, index, value };
        // Once a value has been read, a constant may have been computed from it.
        if self.is_constant() && !self.tape().recording.borrow().escaped {
            self.tape().fail(error, &[]);
        } else {
            self.tape().complain(error);
        }
    }
}
