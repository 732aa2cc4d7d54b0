//! The state that every model shares: a signal Σₖ wₖ aₖ bₖᵀ whose aₖ and bₖ are standard normal a priori.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, s};
use stickbreak_samplers::{ChainRng, fill_normal};

use crate::linalg::{Rows, eigen, gram, product, root, row_major, scale_rows, squared_norm};

/// One side of the matrix. A *line* is a row or a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Rows,
    Columns,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::Rows, Self::Columns];

    pub(crate) fn other(self) -> Self {
        match self {
            Self::Rows => Self::Columns,
            Self::Columns => Self::Rows,
        }
    }
}

/// One value for the rows and one for the columns.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sides<T>(pub(crate) [T; 2]);

impl<T> std::ops::Index<Side> for Sides<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self.0[side as usize]
    }
}

impl<T> std::ops::IndexMut<Side> for Sides<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self.0[side as usize]
    }
}

/// The components of the signal.
///
/// The `free` ones are the candidates for dimensions. Those before them have a known aₖ, as column means have ones,
/// and those after them a known bₖ, as row effects do.
#[derive(Debug, Clone)]
pub(crate) struct Factors {
    /// Each side's vectors, as components x stored lines.
    pub(crate) vectors: Sides<Array2<f64>>,
    /// The number of lines. A table reduced to its scatter matrix stores fewer rows; the rest are zero.
    pub(crate) lines: Sides<usize>,
    /// Logarithms, since the tail of a stick underflows.
    pub(crate) log_weights: Vec<f64>,
    pub(crate) free: Range<usize>,
    pub(crate) concentration: f64,
}

impl Factors {
    pub(crate) fn len(&self) -> usize {
        self.log_weights.len()
    }

    /// The components whose vector on this side is unknown.
    pub(crate) fn latent(&self, side: Side) -> Range<usize> {
        match side {
            Side::Rows => self.free.start..self.len(),
            Side::Columns => 0..self.free.end,
        }
    }

    pub(crate) fn long_side(&self) -> Side {
        if self.lines[Side::Rows] >= self.lines[Side::Columns] { Side::Rows } else { Side::Columns }
    }

    pub(crate) fn part(&self, side: Side, components: Range<usize>) -> ArrayView2<'_, f64> {
        self.vectors[side].slice(s![components, ..])
    }

    /// Some of a side's vectors, each times its weight.
    pub(crate) fn weighted(&self, side: Side, components: Range<usize>) -> Array2<f64> {
        let weights = self.log_weights[components.clone()].iter().map(|log_weight| log_weight.exp());
        scale_rows(row_major(self.part(side, components)), weights)
    }

    /// What multiplies the unknowns of each of this side's lines, as latent components x lines of the other side.
    pub(crate) fn design(&self, side: Side) -> Array2<f64> {
        self.weighted(side.other(), self.latent(side))
    }

    /// The components whose vector on this side is known.
    pub(crate) fn known(&self, side: Side) -> Range<usize> {
        match side {
            Side::Rows => 0..self.free.start,
            Side::Columns => self.free.end..self.len(),
        }
    }

    /// What a unit of each of this side's known vectors adds to a line, as those x lines of the other side.
    pub(crate) fn offsets(&self, side: Side) -> Array2<f64> {
        self.weighted(side.other(), self.known(side))
    }

    /// Keeps the `components` heaviest free components, or adds random ones of this log weight to make as many.
    pub(crate) fn resize(&mut self, components: usize, log_weight: f64, rng: &mut ChainRng) {
        let mut free: Vec<usize> = self.free.clone().collect();
        free.sort_by(|&first, &second| self.log_weights[second].total_cmp(&self.log_weights[first]));
        let sources: Vec<Option<usize>> = (self.known(Side::Rows).map(Some))
            .chain((0..components).map(|place| free.get(place).copied()))
            .chain(self.known(Side::Columns).map(Some))
            .collect();
        for vectors in &mut self.vectors.0 {
            let mut resized = Array2::zeros((sources.len(), vectors.ncols()));
            for (place, source) in sources.iter().enumerate() {
                match source {
                    Some(source) => resized.line_mut(place).copy_from_slice(vectors.line(*source)),
                    None => fill_normal(rng, resized.line_mut(place)),
                }
            }
            *vectors = resized;
        }
        self.log_weights =
            sources.iter().map(|source| source.map_or(log_weight, |source| self.log_weights[source])).collect();
        self.free.end = self.free.start + components;
    }

    pub(crate) fn squared_norm(&self, side: Side, component: usize) -> f64 {
        squared_norm(self.vectors[side].line(component))
    }

    /// Twice the negated log prior density of all the vectors, up to a constant.
    pub(crate) fn total_square(&self) -> f64 {
        self.vectors.0.iter().map(|vectors| squared_norm(vectors.flat())).sum()
    }

    pub(crate) fn scale(&mut self, side: Side, component: usize, factor: f64) {
        self.vectors[side].line_mut(component).iter_mut().for_each(|value| *value *= factor);
    }

    /// The change in log prior density, Jacobian included, from multiplying a vector by e^`log_factor`.
    pub(crate) fn scaling_gain(&self, side: Side, squared_norm: f64, log_factor: f64) -> f64 {
        self.lines[side] as f64 * log_factor - 0.5 * squared_norm * (2.0 * log_factor).exp_m1()
    }

    /// Turns the first `rank` free components into the singular vectors of their signal, at the lengths that the
    /// prior expects, with weights to match. The signal is unchanged.
    pub(crate) fn balance(&mut self, rank: usize) {
        let components = self.free.start..self.free.start + rank;
        let (rows, columns) =
            (self.part(Side::Rows, components.clone()), self.weighted(Side::Columns, components.clone()));
        let reduced = product(root(&gram(rows)).view(), columns.view());
        let axes = product(eigen(gram(reduced.view()).view()).vectors.view(), reduced.view());
        let scores = product(product(axes.view(), columns.t()).view(), rows);
        let largest = squared_norm(axes.line(0));
        for (index, component) in components.enumerate() {
            let strength = squared_norm(axes.line(index));
            let size = (self.lines[Side::Rows] * self.lines[Side::Columns]) as f64;
            if strength > 1e-14 * largest {
                for (side, source) in [(Side::Rows, &scores), (Side::Columns, &axes)] {
                    self.vectors[side].line_mut(component).copy_from_slice(source.line(index));
                    self.scale(side, component, (self.lines[side] as f64 / self.squared_norm(side, component)).sqrt());
                }
            }
            self.log_weights[component] = 0.5 * (strength.max(1e-14 * largest).max(1e-20) / size).ln();
        }
    }
}

/// A short matrix F with the same column inner products as the transpose of `vectors`, so that F·B has the singular
/// values and right singular vectors of `vectors`ᵀ·B.
pub(crate) fn reduce(vectors: ArrayView2<'_, f64>) -> Array2<f64> {
    if vectors.ncols() <= vectors.nrows() { row_major(vectors.t()) } else { root(&gram(vectors)) }
}
