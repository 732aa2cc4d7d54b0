//! The pooled noise on the tape.
//!
//! When the pooling is strong, the precisions and their Gamma shape form a funnel. So each log precision is measured
//! from where the pooling and a rough idea of its column would put it, in units of the sd that they would leave. That
//! idea only chooses the coordinates: the posterior does not depend on it.

use std::sync::Arc;

use stickbreak_autodiff::Tape;
use stickbreak_model::prelude::*;

use crate::density::Draw;
use crate::gibbs::normal::noise::{EXPONENT_MEAN, EXPONENT_SD, Noise, Pooling};
use crate::settings::Priors;

/// The information about a log variance that a value is taken to bring; it would be ½ if the signal were known.
const INFORMATION_PER_VALUE: f64 = 0.25;

pub(crate) struct PooledNoise {
    priors: Priors,
    log_variances: Arc<[f64]>,
    floor: f64,
    least: Arc<[f64]>,
    /// The shape and rate of a Gamma likelihood that stands in for each column.
    shapes: Vec<f64>,
    rates: Vec<f64>,
}

/// The prior's shape and rates, and the centre and unit of each log precision.
struct Frame<'t> {
    shape: Var<'t>,
    rates: Var<'t>,
    centres: Var<'t>,
    log_units: Var<'t>,
}

impl PooledNoise {
    /// From the noise of a state near the posterior, if that is pooled.
    pub(crate) fn new(noise: &Noise, counts: &[f64]) -> Option<Self> {
        let shapes: Vec<f64> = counts.iter().map(|count| INFORMATION_PER_VALUE * count).collect();
        let rates = shapes.iter().zip(noise.excesses()).map(|(shape, excess)| shape * excess).collect();
        let Pooling { log_variances, floor, .. } = noise.pooling.clone()?;
        Some(Self { priors: noise.priors, log_variances, floor, least: noise.least.clone(), shapes, rates })
    }

    fn frame<'t>(&self, [log_shape, log_level, exponent]: [Var<'t>; 3]) -> Frame<'t> {
        let (shape, rates) = (log_shape.exp(), (log_shape + log_level - exponent * &*self.log_variances).exp());
        let log_shapes = (shape + &self.shapes).ln();
        Frame { shape, rates, centres: log_shapes - (rates + &self.rates).ln(), log_units: -0.5 * log_shapes }
    }

    pub(crate) fn variances<'m>(&self, m: &'m Scope) -> Var<'m> {
        let log_shape = m.param("log_pooling", Normal::new(self.priors.pooling_mean, self.priors.pooling_sd));
        let log_level = m.param("log_noise_level", Normal::new(0.0, self.priors.noise_level_sd));
        let exponent = m.param("noise_exponent", Normal::new(EXPONENT_MEAN, EXPONENT_SD));
        let Frame { shape, rates, centres, log_units } = self.frame([log_shape, log_level, exponent]);
        let log_excesses = -(centres + log_units.exp() * m.params("noise_deviations", self.shapes.len(), Flat));
        let variances = log_excesses.exp() + &*self.least;
        let precisions = variances.recip();
        m.factor("precisions", Gamma::new(shape, rates).log_density(precisions));
        m.factor("jacobian", log_excesses - 2.0 * variances.ln() + log_units);
        m.factor("floor", precisions * -self.floor);
        m.record("noise_variances", variances)
    }

    pub(crate) fn with_parameters(&self, values: Values, pooling: &Pooling, variances: &[f64]) -> Values {
        let tape = Tape::new();
        let Frame { centres, log_units, .. } =
            self.frame([pooling.log_shape, pooling.log_level, pooling.exponent].map(|value| tape.var(value)));
        let deviations = (-(tape.var(variances) - &*self.least).ln() - centres) / log_units.exp();
        values
            .with("log_pooling", pooling.log_shape)
            .with("log_noise_level", pooling.log_level)
            .with("noise_exponent", pooling.exponent)
            .with("noise_deviations", deviations.to_vec())
    }
}

pub(crate) fn restore(draw: &Draw<'_>, pooling: &mut Pooling, variances: &mut [f64]) {
    (pooling.log_shape, pooling.log_level) = (draw.scalar("log_pooling"), draw.scalar("log_noise_level"));
    pooling.exponent = draw.scalar("noise_exponent");
    variances.copy_from_slice(draw.get("noise_variances"));
}
