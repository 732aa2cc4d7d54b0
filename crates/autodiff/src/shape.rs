use std::fmt;

/// The extent of a value. Matrices are stored row by row.
///
/// A `usize` converts to a vector's shape, and a pair `(rows, columns)` to a matrix's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// One number.
    Scalar,
    /// A vector of this length.
    Vector(usize),
    /// A matrix with these numbers of rows and columns.
    Matrix(usize, usize),
}

impl Shape {
    /// The number of elements.
    #[inline]
    pub fn len(self) -> usize {
        let (rows, columns) = self.rows_and_columns();
        rows.saturating_mul(columns)
    }

    /// Whether there are no elements.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The numbers of rows and columns, where a vector is one row.
    #[inline]
    pub fn rows_and_columns(self) -> (usize, usize) {
        match self {
            Self::Scalar => (1, 1),
            Self::Vector(length) => (1, length),
            Self::Matrix(rows, columns) => (rows, columns),
        }
    }

    /// The shape of a result with one number for each row: a vector for a matrix, and otherwise a scalar.
    pub fn one_per_row(self) -> Self {
        if let Self::Matrix(rows, _) = self { Self::Vector(rows) } else { Self::Scalar }
    }

    /// The shape that both operands of an elementwise operation stretch to, if there is one.
    ///
    /// A scalar goes with anything. A matrix also goes with a vector as long as its rows, and with a matrix of one row
    /// or one column. Unlike in NumPy, neither a vector of one element nor a row beside a column is stretched, since
    /// those are mistakes more often than not.
    #[inline]
    pub fn broadcast(self, other: Self) -> Option<Self> {
        if other.stretches_to(self) { Some(self) } else { self.stretches_to(other).then_some(other) }
    }

    /// Whether an operand of this shape can be stretched to `target`.
    #[inline]
    pub fn stretches_to(self, target: Self) -> bool {
        match (self, target) {
            (Self::Scalar, _) => true,
            (Self::Vector(length), Self::Matrix(_, columns)) => length == columns,
            (Self::Matrix(rows, columns), Self::Matrix(all_rows, all_columns)) => {
                (rows == all_rows || rows == 1) && (columns == all_columns || columns == 1)
            }
            _ => self == target,
        }
    }
}

impl From<usize> for Shape {
    fn from(length: usize) -> Self {
        Self::Vector(length)
    }
}

impl From<(usize, usize)> for Shape {
    fn from((rows, columns): (usize, usize)) -> Self {
        Self::Matrix(rows, columns)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scalar => write!(formatter, "a scalar"),
            Self::Vector(length) => write!(formatter, "a vector of length {length}"),
            Self::Matrix(rows, columns) => write!(formatter, "a {rows} x {columns} matrix"),
        }
    }
}
