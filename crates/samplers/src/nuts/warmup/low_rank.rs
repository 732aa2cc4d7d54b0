//! The correction of a diagonal metric in the directions where it fits worst.
//!
//! Directions come from one part of the draws, and count only as far as the other part confirms them. Noise thus
//! leaves the metric diagonal, and no user has to choose.

use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Mat, MatRef, Par, Side};

use stickbreak_diagnostics::median;

use crate::nuts::metric::Stretch;

/// A log variance this close to the bulk's costs no step.
pub(super) const HARMLESS_DEPARTURE: f64 = 0.15;

/// Added to both covariances, so that directions without draws come out at variance 1.
const RIDGE: f64 = 1e-8;

/// Centred draws and gradients in units of the diagonal metric, one a column, over the root of their number.
pub(super) struct Sample {
    pub(super) positions: Mat<f64>,
    pub(super) gradients: Mat<f64>,
}

impl Sample {
    fn project(&self, basis: MatRef<'_, f64>) -> Self {
        Self { positions: basis.transpose() * &self.positions, gradients: basis.transpose() * &self.gradients }
    }

    /// The variances of the draws and of the gradients in one coordinate.
    fn variances(&self, row: usize) -> [f64; 2] {
        [&self.positions, &self.gradients].map(|matrix| matrix.row(row).iter().map(|value| value * value).sum())
    }
}

pub(super) struct Correction {
    /// The variance in all other directions.
    pub(super) bulk_variance: f64,
    /// Their variances are relative to the bulk.
    pub(super) stretches: Vec<Stretch>,
}

/// Rough nanoseconds for a leapfrog step on a cheap model. Draws must not depend on a clock, so costs are modelled.
fn step_cost(dim: usize) -> f64 {
    1000.0 + 20.0 * dim as f64
}

/// The same for the products with one axis in each step.
fn axis_cost(dim: usize) -> f64 {
    5.0 + 0.3 * dim as f64
}

/// The largest subspace whose analysis costs no more than the `steps` that made its `draws`.
pub(super) fn affordable_width(dim: usize, draws: usize, steps: f64) -> usize {
    let budget = steps * step_cost(dim);
    let by_products = budget / (dim * draws) as f64;
    (budget.cbrt().min(by_products) as usize).min(2 * draws).min(dim)
}

/// Searches a subspace of `width` dimensions. Returns `None` where the diagonal is best left alone.
pub(super) fn fit(training: &Sample, held_out: &Sample, width: usize) -> Option<Correction> {
    let dim = training.positions.nrows();
    let (directions, fitted) = if width == dim {
        principal_axes(training)?
    } else {
        let basis = leading_subspace(training, width);
        let (directions, fitted) = principal_axes(&training.project(basis.as_ref()))?;
        (basis * directions, fitted)
    };
    let along = held_out.project(directions.as_ref());
    let variances: Vec<[f64; 2]> = (0..fitted.len()).map(|row| along.variances(row)).collect();
    let log_variance = |[spread, slope]: [f64; 2]| 0.5 * (spread / slope).ln();
    let totals = [held_out.positions.squared_norm_l2(), held_out.gradients.squared_norm_l2()];
    let outside = |taken: &mut dyn Iterator<Item = &[f64; 2]>| {
        taken.fold(totals, |rest, taken| [rest[0] - taken[0], rest[1] - taken[1]])
    };
    let centre = if 2 * fitted.len() > dim {
        median(variances.iter().copied().map(log_variance).collect())
    } else {
        log_variance(outside(&mut variances.iter()))
    };
    let confirmed = |(index, (fitted, &variances)): (usize, (&f64, &[f64; 2]))| {
        let (claimed, seen) = (fitted.ln() - centre, log_variance(variances) - centre);
        let agreed = if claimed.abs() < seen.abs() { claimed } else { seen };
        (claimed * seen > 0.0 && seen.is_finite()).then_some((index, agreed))
    };
    let mut departures: Vec<(usize, f64)> = fitted.iter().zip(&variances).enumerate().filter_map(confirmed).collect();
    departures.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    departures.truncate(best_rank(&departures, dim));
    if departures.is_empty() {
        return None;
    }
    let stretch = |&(index, departure): &(usize, f64)| Stretch {
        direction: directions.col_as_slice(index).to_vec(),
        variance: departure.clamp(-25.0, 25.0).exp(),
    };
    Some(Correction { bulk_variance: centre.exp(), stretches: departures.iter().map(stretch).collect() })
}

/// Weighs the cost of each axis against the longer trajectories that the worst direction left out would need.
fn best_rank(departures: &[(usize, f64)], dim: usize) -> usize {
    let log_cost = |rank: usize| {
        let worst = departures.get(rank).map_or(0.0, |departure| departure.1.abs()).max(HARMLESS_DEPARTURE);
        (step_cost(dim) + rank as f64 * axis_cost(dim)).ln() + 0.5 * worst
    };
    (0..=departures.len()).min_by(|&a, &b| log_cost(a).total_cmp(&log_cost(b))).unwrap_or(0)
}

/// An orthonormal basis near the widest directions of the draws and the steepest of the gradients.
///
/// One power iteration from evenly spaced draws gives weights on the draws. The same weights mix the gradients, so
/// the basis holds each mixture's departure from the diagonal metric, however slight.
fn leading_subspace(sample: &Sample, width: usize) -> Mat<f64> {
    let (dim, draws, half) = (sample.positions.nrows(), sample.positions.ncols(), width / 2);
    let matrices = [&sample.positions, &sample.gradients];
    let [wide, steep] = matrices
        .map(|matrix| matrix.transpose() * Mat::from_fn(dim, half, |row, column| matrix[(row, column * draws / half)]));
    let weights = (wide + steep).qr().compute_thin_Q();
    let mixtures = matrices.map(|matrix| matrix * &weights);
    Mat::from_fn(dim, 2 * half, |row, column| mixtures[column % 2][(row, column / 2)]).qr().compute_thin_Q()
}

/// The eigenvectors and eigenvalues of the `S` that solves `S cov(gradients) S = cov(positions)`.
fn principal_axes(sample: &Sample) -> Option<(Mat<f64>, Vec<f64>)> {
    // The second term stays above the rounding error of the products.
    let ridge = RIDGE + 1e-14 * sample.gradients.squared_norm_l2();
    let covariance = |matrix: &Mat<f64>| {
        let mut covariance = matrix * matrix.transpose();
        (0..covariance.nrows()).for_each(|index| covariance[(index, index)] += ridge);
        covariance
    };
    let cholesky = covariance(&sample.gradients).llt(Side::Lower).ok()?;
    let factor = cholesky.L();
    let inner = (factor.transpose() * covariance(&sample.positions) * factor).self_adjoint_eigen(Side::Lower).ok()?;
    let fourth_roots: Vec<f64> =
        inner.S().column_vector().iter().map(|value| value.max(ridge * ridge).sqrt().sqrt()).collect();
    let mut root =
        Mat::from_fn(factor.nrows(), factor.nrows(), |row, column| inner.U()[(row, column)] * fourth_roots[column]);
    solve_upper_triangular_in_place(factor.transpose(), root.as_mut(), Par::Seq);
    let solution = (&root * root.transpose()).self_adjoint_eigen(Side::Lower).ok()?;
    Some((solution.U().to_owned(), solution.S().column_vector().iter().copied().collect()))
}
