//! What an ADVI run returns.

use ndarray::{Array1, Array2};
use stickbreak_diagnostics::Psis;

use super::Family;
use super::optimizer::Optimizer;
use crate::vector::mean;
use crate::{Outcome, Warning};

/// Above this k-hat an approximation is inadequate (Yao, Vehtari, Simpson and Gelman 2018).
const ADEQUATE_KHAT: f64 = 0.7;

/// The ELBO after some steps. All points of a curve share a few noise draws, so the curve is smooth but may lie a
/// little above or below the true one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ElboPoint {
    /// The steps taken.
    pub step: usize,
    /// The estimate.
    pub elbo: f64,
}

pub(super) struct AdviDraw {
    pub(super) position: Vec<f64>,
    pub(super) lp: f64,
    pub(super) log_approximation: f64,
}

/// A Gaussian approximation on unconstrained space, draws from it, and two verdicts: whether the optimiser
/// [`converged`](Self::converged), and whether its optimum [`is_adequate`](Self::is_adequate).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct AdviFit {
    /// The approximation's mean.
    pub mean: Array1<f64>,
    /// Its marginal standard deviations.
    pub sd: Array1<f64>,
    /// The lower Cholesky factor of its covariance, for the full-rank family.
    pub cholesky: Option<Array2<f64>>,
    /// Independent draws, as draws x coordinates.
    pub positions: Array2<f64>,
    /// The log density of each draw.
    pub lp: Array1<f64>,
    /// The ELBO, estimated from those draws. It includes whatever constants the log density does.
    pub elbo: f64,
    /// Its Monte Carlo standard error.
    pub elbo_mcse: f64,
    /// The ELBO along the way.
    pub curve: Vec<ElboPoint>,
    /// The Pareto k-hat of the draws' importance ratios.
    pub khat: f64,
    /// The stochastic gradient steps taken.
    pub steps: usize,
    /// Every gradient evaluated, the draws' included.
    pub gradients: u64,
    /// Why the optimiser stopped. A cancelled fit holds the approximation so far, and perhaps no draws.
    pub outcome: Outcome,
    /// An optimiser that did not converge, and an approximation that is not adequate.
    pub warnings: Vec<Warning>,
}

impl AdviFit {
    pub(super) fn new(
        optimizer: Optimizer<'_>,
        draws: Vec<AdviDraw>,
        family: Family,
        steps: usize,
        outcome: Outcome,
    ) -> Self {
        let log_ratios: Vec<f64> = draws.iter().map(|draw| draw.lp - draw.log_approximation).collect();
        let (elbo, total) = (mean(&log_ratios), draws.len() as f64);
        let squares: f64 = log_ratios.iter().map(|ratio| (ratio - elbo).powi(2)).sum();
        let khat = Psis::new(&log_ratios).khat;
        let unconverged = (outcome == Outcome::OutOfBudget).then_some(Warning::OptimizerNotConverged { steps });
        let inadequate = (khat > ADEQUATE_KHAT && !draws.is_empty()).then_some(Warning::PoorApproximation { khat });
        let count = log_ratios.iter().filter(|ratio| !ratio.is_finite()).count();
        let outside = (count > 0).then_some(Warning::OutsideSupport { count, total: draws.len() });
        let gaussian = optimizer.anchor;
        let (shape, lp) = ((draws.len(), gaussian.dim()), draws.iter().map(|draw| draw.lp).collect());
        let mut positions = Vec::with_capacity(shape.0 * shape.1);
        draws.into_iter().for_each(|draw| positions.extend(draw.position));
        Self {
            sd: gaussian.sd().into(),
            cholesky: (family == Family::FullRank).then(|| gaussian.cholesky()),
            mean: gaussian.mean.into(),
            positions: Array2::from_shape_vec(shape, positions).expect("every draw has the density's dimension"),
            lp,
            elbo,
            elbo_mcse: (squares / (total * (total - 1.0))).sqrt(),
            curve: optimizer.curve,
            khat,
            steps,
            gradients: optimizer.probe.evaluations,
            outcome,
            warnings: unconverged.into_iter().chain(outside).chain(inadequate).collect(),
        }
    }

    /// Whether the optimiser found the best approximation in its family.
    pub fn converged(&self) -> bool {
        self.outcome == Outcome::Converged
    }

    /// Whether the approximation is close to the posterior: k-hat is at most 0.7, and no draw left the support.
    pub fn is_adequate(&self) -> bool {
        self.khat <= ADEQUATE_KHAT && self.elbo.is_finite()
    }
}
