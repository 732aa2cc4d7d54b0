//! PCA with normal noise on the tape, with the rows' unknowns integrated out.

pub(crate) mod eigenbasis;
pub(crate) mod likelihood;
pub(crate) mod pooled;
pub(crate) mod robust;

use std::sync::Arc;

use ndarray::Array2;
use stickbreak_model::prelude::*;
use stickbreak_samplers::ChainRng;

use crate::density::normal::likelihood::ObservedRows;
use crate::density::normal::pooled::PooledNoise;
use crate::density::signal::Signal;
use crate::density::{Density, Draw};
use crate::gibbs::State;
use crate::gibbs::normal::Gaussian;
use crate::signal::factors::Side;

/// Either model, of any table.
pub(crate) struct PcaDensity {
    rows: Arc<ObservedRows>,
    signal: Signal,
    /// The fixed part of the design, along the directions that the data lack.
    lost: Array2<f64>,
    /// Without it, all columns share one sd.
    pooled: Option<PooledNoise>,
    noise_scale: f64,
}

impl PcaDensity {
    pub(crate) fn new(state: &State<Gaussian>) -> Self {
        let (factors, Gaussian { table, noise, .. }) = (&state.factors, &state.likelihood);
        Self {
            rows: Arc::new(ObservedRows::new(&state.likelihood)),
            signal: Signal::new(state, &[Side::Columns]),
            lost: factors.weighted(Side::Columns, factors.free.end..factors.len()),
            pooled: PooledNoise::new(noise, &table.counts),
            noise_scale: noise.priors.noise_scale,
        }
    }
}

impl Model for PcaDensity {
    fn define(&self, m: &Scope) {
        let (table, mut design) = (self.rows.clone(), self.signal.design(m));
        if !self.lost.is_empty() {
            design = m.tape().concatenate([design, m.var(&self.lost)]);
        }
        let means = self.signal.effects(m, Side::Columns);
        let variances = match &self.pooled {
            Some(pooled) => pooled.variances(m),
            None => m.param("noise_sd", HalfCauchy::new(self.noise_scale)).square().broadcast_to(table.partial.width),
        };
        let rows = m.tape().scalar_function([design, means, variances], move |inputs, partials| {
            likelihood::log_likelihood(&table, inputs, partials)
        });
        m.factor("values", rows);
    }
}

impl Density<Gaussian> for PcaDensity {
    fn parameters(&self, state: &State<Gaussian>) -> Values {
        let (values, noise) = (self.signal.parameters(&state.factors), &state.likelihood.noise);
        match self.pooled.as_ref().zip(noise.pooling.as_ref()) {
            Some((pooled, pooling)) => pooled.with_parameters(values, pooling, &noise.variances),
            None => values.with("noise_sd", noise.variances[0].sqrt()),
        }
    }

    fn restore(&self, draw: &Draw<'_>, State { factors, likelihood, .. }: &mut State<Gaussian>, rng: &mut ChainRng) {
        self.signal.restore(draw, factors);
        let noise = &mut likelihood.noise;
        match &mut noise.pooling {
            Some(pooling) => pooled::restore(draw, pooling, &mut noise.variances),
            None => noise.variances.fill(draw.scalar("noise_sd").powi(2)),
        }
        likelihood.refresh(factors, None, rng);
        likelihood.draw_rows(factors, 0.0, rng);
    }
}
