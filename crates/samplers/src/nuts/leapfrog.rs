//! The coefficients of one leapfrog step, and the record of many.

/// How many times a rough step is retried at half the size before it counts as a divergence.
const MAX_HALVINGS: u32 = 3;

/// A leapfrog step whose kicks are longer than its drift.
///
/// On a Gaussian of frequency ω, plain leapfrog conserves an energy whose potential is short by the share
/// (step · ω / 2)². Shortening the kinetic energy by the same share, the `skew`, cancels the error: for a whitened
/// Gaussian the step is then an exact rotation, as in split HMC. Every skew gives a reversible map that preserves
/// volume, so the choice affects only efficiency. Skew 0 is plain leapfrog.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Leapfrog {
    pub(super) step_size: f64,
    curvature: f64,
    pub(super) max_halvings: u32,
    pub(super) skew: f64,
    pub(super) drift: f64,
    /// Half of the whole kick, given before and again after the drift.
    pub(super) kick: f64,
}

impl Leapfrog {
    /// `curvature` is the ω² to cancel, and must be below `4 / step_size²`.
    pub(super) fn new(step_size: f64, curvature: f64, divisible: bool) -> Self {
        let skew = step_size * step_size * curvature / 4.0;
        let ratio = (1.0 - skew).sqrt();
        let max_halvings = if divisible { MAX_HALVINGS } else { 0 };
        Self { step_size, curvature, max_halvings, skew, drift: step_size * ratio, kick: 0.5 * step_size / ratio }
    }

    pub(super) fn divided(self, parts: u32) -> Self {
        if parts == 1 { self } else { Self::new(self.step_size / f64::from(parts), self.curvature, false) }
    }
}

/// Sums over the steps of one trajectory.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) gradients: u32,
    /// A step that was divided counts once.
    pub(super) steps: u32,
    pub(super) acceptance: f64,
    /// Whether any step had to be divided.
    pub(super) rough: bool,
    /// The regression of the error of plain leapfrog on the change in kinetic energy, whose slope is the best skew.
    pub(super) error_product: f64,
    pub(super) kinetic_square: f64,
}

impl Tally {
    pub(super) fn acceptance_rate(&self) -> f64 {
        self.acceptance / f64::from(self.steps)
    }
}
