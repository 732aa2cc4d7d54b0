//! Moving the intercept together with the change in the pattern that cancels it.
//!
//! In an image, a constant lies almost within the span of the pattern, so the data pin the intercept given the
//! pattern hundreds of times more tightly than the posterior does. Adding t to the pattern M = A·Wᵀ through A alone,
//! as t·1·vᵀ with W·v = 1, leans on the weak components, where the prior makes it dear. So the part that the strong
//! ones can carry goes through W instead, as t·1·qᵀW with M·q ≈ 1, and A makes up only t·(1 − M·q)·vᵀ.
//!
//! q comes from a reference that is fixed after warm-up. Each side's map is then affine given the other side, with a
//! known Jacobian, and half of A's, all of W's and half of A's again is undone by the same with −t.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, Axis, concatenate, s};
use rand::RngExt;
use stickbreak_samplers::ChainRng;

use crate::linalg::{Metric, gram, orthonormal, product, scale_columns};
use crate::numeric::acceptance_chance;
use crate::signal::factors::{Factors, Side};

const TARGET_ACCEPTANCE: f64 = 0.7;
/// A move is repeated once for each factor of e by which its squared step, in conditional sds, passes e to this power.
const REPEATS_FROM: f64 = 5.0;
const MOST_REPEATS: usize = 8;

/// The solution of (I + rows·rowsᵀ) x = rows·target.
fn ridge(rows: &Array2<f64>, target: ArrayView1<'_, f64>) -> Array1<f64> {
    let metric = Metric::shared(gram(rows.view()));
    metric.colour(metric.whiten(rows.dot(&target).insert_axis(Axis(1)))).remove_axis(Axis(1))
}

/// (eˣ − 1) / x.
fn relative_growth(x: f64) -> f64 {
    if x == 0.0 { 1.0 } else { x.exp_m1() / x }
}

/// The log means at the end of warm-up, in a basis of the other side that spans them.
struct Reference {
    basis: Array2<f64>,
    /// Basis x lines, over the root of the ridge that weighs the cost of W's change against A's.
    log_means: Array2<f64>,
    inverse_root_ridge: f64,
}

/// The move as one side sees it: that side is A.
#[derive(Clone)]
pub(crate) struct InterceptMove {
    side: Side,
    /// The root of a typical line's information at each of its cells.
    roots: Vec<f64>,
    /// Effects cancel the intercept by themselves, so a model that has them needs none.
    reference: Option<Arc<Reference>>,
    /// It keeps its sign until a move is refused, so that moves add up (Gustafson 1998).
    step: f64,
}

impl InterceptMove {
    pub(crate) fn new(side: Side, information: f64) -> Self {
        Self { side, roots: Vec::new(), reference: None, step: 2.0 / (1.0 + information).sqrt() }
    }

    /// `across` is the information summed along each line of the other side.
    pub(crate) fn learn(&mut self, factors: &Factors, intercept: f64, across: &[f64]) {
        self.roots = across.iter().map(|margin| (margin / factors.lines[self.side] as f64).sqrt()).collect();
        if factors.free.len() < factors.len() {
            return;
        }
        let (design, cells) = (factors.design(self.side), across.len());
        let spanning = concatenate![Axis(0), factors.vectors[self.side.other()], Array2::ones((1, cells))];
        let basis = orthonormal(spanning.view()).slice_move(s![..cells.min(factors.len() + 1), ..]);
        let cancel = self.cancel(&design);
        let inverse_root_ridge = (cancel.dot(&cancel) / (cells * cells.max(factors.len())) as f64).sqrt();
        let pattern = product(product(basis.view(), design.t()).view(), factors.vectors[self.side].view());
        let log_means = (pattern + basis.sum_axis(Axis(1)).insert_axis(Axis(1)) * intercept) * inverse_root_ridge;
        self.reference = Some(Arc::new(Reference { basis, log_means, inverse_root_ridge }));
    }

    /// How often to move in a sweep: more, the further a step goes beyond what the data allow the intercept alone.
    pub(crate) fn repeats(&self, information: f64) -> usize {
        (((self.step * self.step * information).ln() - REPEATS_FROM) as usize).clamp(1, MOST_REPEATS)
    }

    /// v: the unknowns of a line that come closest to adding 1 to each of its cells.
    fn cancel(&self, design: &Array2<f64>) -> Array1<f64> {
        ridge(&scale_columns(design.clone(), &self.roots), ArrayView1::from(&self.roots))
    }

    /// q, at this intercept.
    fn carrier(&self, intercept: f64) -> Array1<f64> {
        let Some(Reference { basis, log_means, inverse_root_ridge }) = self.reference.as_deref() else {
            return Array1::zeros(self.roots.len());
        };
        let pattern = log_means - &(basis.sum_axis(Axis(1)).insert_axis(Axis(1)) * (intercept * inverse_root_ridge));
        ridge(&pattern, Array1::from_elem(pattern.ncols(), *inverse_root_ridge).view()).dot(basis)
    }

    /// Lets A flow along (1 − M·q)·vᵀ for a time. Returns the log Jacobian.
    fn flow(&self, factors: &mut Factors, carrier: &Array1<f64>, time: f64) -> f64 {
        let (design, latent) = (factors.design(self.side), factors.latent(self.side));
        let (cancel, carried) = (self.cancel(&design), design.dot(carrier));
        let rate = carried.dot(&cancel);
        let mut unknowns = factors.vectors[self.side].slice_mut(s![latent, ..]);
        let remainder = (1.0 - carried.dot(&unknowns)) * (time * relative_growth(-rate * time));
        unknowns
            .rows_mut()
            .into_iter()
            .zip(&cancel)
            .for_each(|(mut vector, &share)| vector.scaled_add(share, &remainder));
        -rate * time * remainder.len() as f64
    }

    /// A change to the intercept, the factors that cancel it, and their gain in log prior density and volume.
    pub(crate) fn propose(&self, factors: &Factors, intercept: f64, rng: &mut ChainRng) -> (f64, Factors, f64) {
        let change = self.step * rng.random_range(0.3..1.7);
        let (carrier, time, mut moved) = (self.carrier(intercept + 0.5 * change), -change, factors.clone());
        // W's map stretches M·q by e^growth; the uneven halves of A's make the three add up to a constant exactly.
        let growth = carrier.sum() * time;
        let later = if growth.abs() < 1e-6 { 0.5 + growth / 24.0 } else { relative_growth(growth).ln() / growth };
        let mut gain = self.flow(&mut moved, &carrier, time * (1.0 - later));
        let across = &mut moved.vectors[self.side.other()];
        *across += &(across.dot(&carrier) * (time * relative_growth(growth))).insert_axis(Axis(1));
        gain += growth * factors.len() as f64 + self.flow(&mut moved, &carrier, time * later);
        gain += 0.5 * (factors.total_square() - moved.total_square());
        (change, moved, gain)
    }

    pub(crate) fn note(&mut self, log_ratio: f64, accepted: bool, tuning: bool) {
        self.step *= if accepted { 1.0 } else { -1.0 };
        if tuning {
            self.step *= (0.3 * (acceptance_chance(log_ratio) - TARGET_ACCEPTANCE)).exp();
        }
    }
}
