//! Rotation to simple structure, by gradient projection (Jennrich 2001, 2002).
//!
//! Axes and loadings are factors x columns. A turn has one row of unit length for each rotated factor, which is that
//! combination of the unrotated ones.

use ndarray::{Array2, Axis, Zip};

use crate::linalg::{Eigen, Rows, column_squares, eigen, gram, inverse_root, product, scale_rows, squared_norm};
use crate::settings::Rotation;

/// The search ends when the gradient is this small beside the criterion's own scale.
const TOLERANCE: f64 = 1e-4;
const MOST_HALVINGS: usize = 20;

/// The orthogonal matrix nearest to a square one, unless that is singular.
pub(crate) fn nearest_orthogonal(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    let Eigen { values, vectors } = eigen(gram(matrix.view()).view());
    values.iter().all(|&value| value > 1e-13 * values[0]).then(|| {
        let inverses = values.iter().map(|value| value.sqrt().recip());
        product(vectors.t(), scale_rows(product(vectors.view(), matrix.view()), inverses).view())
    })
}

/// A turn of some axes, and how simple it leaves them.
pub(crate) struct Turned {
    pub(crate) turn: Array2<f64>,
    pub(crate) loadings: Array2<f64>,
    /// Lower is simpler.
    pub(crate) criterion: f64,
    /// The criterion's gradient, along the turns that are allowed.
    gradient: Array2<f64>,
}

impl Turned {
    /// Direct oblimin with γ = 0: the sum, over each column's pairs of factors, of the product of squared loadings.
    fn oblimin(axes: &Array2<f64>, turn: Array2<f64>) -> Self {
        let lengths: Vec<f64> = (0..turn.nrows()).map(|row| squared_norm(turn.line(row)).sqrt().recip()).collect();
        let turn = scale_rows(turn, lengths);
        let root = inverse_root(gram(turn.view()));
        let dual = product(gram(root.view()).view(), turn.view());
        let loadings = product(dual.view(), axes.view());
        let totals = column_squares(&loadings);
        let mut slopes = loadings.clone();
        for factor in 0..slopes.nrows() {
            slopes.line_mut(factor).iter_mut().zip(&totals).for_each(|(cell, total)| *cell *= total - *cell * *cell);
        }
        let mut gradient = -product(product(loadings.view(), slopes.t()).view(), dual.view());
        for (mut row, own) in gradient.rows_mut().into_iter().zip(turn.rows()) {
            let along = row.dot(&own);
            row.scaled_add(-along, &own);
        }
        Self { criterion: 0.25 * inner(&loadings, &slopes), turn, loadings, gradient }
    }

    /// Varimax: the variance of each factor's squared loadings, negated.
    fn varimax(axes: &Array2<f64>, turn: Array2<f64>) -> Self {
        let turn = nearest_orthogonal(&turn).unwrap_or_else(|| Array2::eye(turn.nrows()));
        let loadings = product(turn.view(), axes.view());
        let mut slopes = loadings.clone();
        for factor in 0..slopes.nrows() {
            let typical = squared_norm(loadings.line(factor)) / loadings.len_of(Axis(1)) as f64;
            slopes.line_mut(factor).iter_mut().for_each(|cell| *cell *= typical - *cell * *cell);
        }
        let torque = product(slopes.view(), loadings.t());
        let gradient = 0.5 * product((&torque - &torque.t()).view(), turn.view());
        Self { criterion: 0.25 * inner(&loadings, &slopes), turn, loadings, gradient }
    }

    /// The simplest turn that a descent from `start` finds, looking at up to `most_steps` turns.
    pub(crate) fn search(rotation: Rotation, axes: &Array2<f64>, start: Array2<f64>, most_steps: usize) -> Self {
        let at = |turn| match rotation {
            Rotation::Oblimin => Self::oblimin(axes, turn),
            Rotation::Varimax => Self::varimax(axes, turn),
        };
        let scale = squared_norm(&column_squares(axes)) / axes.nrows() as f64;
        let (mut best, mut step, mut halvings) = (at(start), scale.recip(), 0);
        for _ in 0..most_steps {
            let steepness = inner(&best.gradient, &best.gradient);
            if steepness.sqrt() <= TOLERANCE * scale || halvings > MOST_HALVINGS {
                break;
            }
            let next = at(&best.turn - &(step * &best.gradient));
            if next.criterion < best.criterion {
                // The step of Barzilai and Borwein (1988), which needs a fraction of the steps of a line search.
                let change = &best.gradient - &next.gradient;
                let curvature = inner(&best.gradient, &change);
                step *= if curvature > 0.0 { curvature / inner(&change, &change) } else { 4.0 };
                (best, halvings) = (next, 0);
            } else {
                (step, halvings) = (0.5 * step, halvings + 1);
            }
        }
        best
    }

    /// The same factors in another order, each with the sign that goes with its old place.
    pub(crate) fn arranged(self, places: &[(usize, f64)]) -> Self {
        let (order, signs): (Vec<usize>, Vec<f64>) = places.iter().copied().unzip();
        let arrange = |matrix: Array2<f64>| scale_rows(matrix.select(Axis(0), &order), signs.iter().copied());
        Self { turn: arrange(self.turn), loadings: arrange(self.loadings), gradient: arrange(self.gradient), ..self }
    }
}

fn inner(first: &Array2<f64>, second: &Array2<f64>) -> f64 {
    Zip::from(first).and(second).fold(0.0, |sum, first, second| sum + first * second)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    /// Two clusters of three columns on factors of this correlation, and their axes after an arbitrary turn.
    fn clusters(correlation: f64) -> (Array2<f64>, Array2<f64>) {
        let loadings = array![[0.8, 0.6, -0.7, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.5, 0.7, 0.6]];
        let (first, second) = (0.4_f64, 0.4 + correlation.acos());
        let axes = array![[first.cos(), second.cos()], [first.sin(), second.sin()]].dot(&loadings);
        (loadings, axes)
    }

    #[test]
    fn each_rotation_recovers_a_perfect_structure() {
        for (rotation, correlation) in [(Rotation::Oblimin, 0.5), (Rotation::Oblimin, 0.0), (Rotation::Varimax, 0.0)] {
            let (truth, axes) = clusters(correlation);
            let found = Turned::search(rotation, &axes, Array2::eye(2), 100);
            assert!((&found.loadings - &truth).iter().all(|error| error.abs() < 1e-3), "{}", found.loadings);
            assert!((gram(found.turn.view())[[0, 1]] - correlation).abs() < 1e-3);
        }
    }
}
