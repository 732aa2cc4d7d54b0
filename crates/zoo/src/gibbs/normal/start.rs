//! A start for real values: alternating draws from random vectors, which act as subspace iteration.

use std::sync::Arc;

use ndarray::{Array2, s};
use stickbreak_samplers::ChainRng;

use crate::family::latent::ColumnLaw;
use crate::family::outliers::Outliers;
use crate::gibbs::State;
use crate::gibbs::normal::Gaussian;
use crate::gibbs::normal::noise::{Noise, Pooling, VARIANCE_FLOOR};
use crate::gibbs::normal::table::{CodedTable, NoiseModel};
use crate::linalg::orthonormal;
use crate::numeric::mean;
use crate::settings::Priors;
use crate::signal::factors::{Factors, Side, Sides};
use crate::signal::stick::{WeightPrior, Weighting};

/// The sd along a direction that the data lack. Standardised columns have 1, so this is as good as flat.
const LOST_SD: f64 = 30.0;
const START_SWEEPS: usize = 12;
/// Until there is a signal to judge them by, wild rows and cells are expected, so that none starts as a dimension.
const FIRST_ROW_SHAPE: f64 = 4.0;
const FIRST_STRAY_SHARE: f64 = 0.005;

/// A state with no signal, in which all of the data's variance is taken for noise.
fn blank(table: Arc<CodedTable>, priors: Priors, rng: &mut ChainRng) -> State<Gaussian> {
    let adaptive = table.noise != NoiseModel::Basic;
    let floor = if (table.mean_square - 1.0).abs() < 1e-6 { VARIANCE_FLOOR } else { 0.0 };
    let pooling = adaptive.then(|| Pooling::new(&table.map.scales, 0.0, table.mean_square.ln(), floor));
    let least = table.laws.iter().map(|law| law.least_noise()).collect();
    let noise = Noise { variances: vec![table.mean_square; table.columns()], least, pooling, priors };
    let outliers = (table.noise == NoiseModel::Robust).then(|| Outliers {
        row_shape: Some(FIRST_ROW_SHAPE),
        stray_share: FIRST_STRAY_SHARE,
        end_shares: table.laws.iter().map(ColumnLaw::first_end_shares).collect(),
        ..Outliers::default()
    });

    let (lost, known) = (orthonormal(table.map.lost.view()), table.known.nrows());
    let log_weights = [vec![priors.intercept_sd.ln(); known], vec![LOST_SD.ln(); lost.nrows()]].concat();
    let mut vectors = Sides([0, table.columns()].map(|lines| Array2::zeros((log_weights.len(), lines))));
    vectors[Side::Columns].slice_mut(s![known.., ..]).assign(&lost);
    let lines = Sides([table.rows, table.columns()]);
    let mut factors = Factors { vectors, lines, log_weights, free: known..known, concentration: 1.0 };
    factors.resize(1, f64::NEG_INFINITY, rng);
    let weighting = if adaptive { Weighting::scaled_stick(&priors) } else { Weighting::Equal };
    let mut likelihood = Gaussian::new(table, noise, outliers);
    likelihood.draw_rows(&mut factors, 0.0, rng);
    for _ in 0..2 {
        likelihood.refresh(&mut factors, None, rng);
        likelihood.draw_rows(&mut factors, 0.0, rng);
    }
    factors.resize(0, 0.0, rng);
    State { factors, prior: WeightPrior { weighting, effect_scale: None, length_rule: None }, likelihood }
}

/// A state near the posterior with this many free components, different for each generator.
pub(crate) fn start_reals(
    table: Arc<CodedTable>,
    priors: Priors,
    components: usize,
    rng: &mut ChainRng,
) -> State<Gaussian> {
    let mut state = blank(table, priors, rng);
    state.resize(components, rng);
    state
}

impl Gaussian {
    /// A quick step towards the posterior, which leaves the weights as they are.
    pub(crate) fn settle(&mut self, factors: &mut Factors, prior: &WeightPrior, rng: &mut ChainRng) {
        self.draw_columns(factors, true, 0.0, rng);
        self.refresh(factors, Some(prior), rng);
        self.draw_rows(factors, 0.0, rng);
    }

    /// Drops the weakest components, or adds some and points them at what the others leave.
    pub(crate) fn resize_signal(
        &mut self,
        factors: &mut Factors,
        prior: &WeightPrior,
        components: usize,
        rng: &mut ChainRng,
    ) {
        let (earlier, is_weighted) = (factors.free.len(), prior.weighting != Weighting::Equal);
        if components < earlier {
            factors.balance(earlier);
        }
        let noise = mean(&self.noise.variances);
        factors.resize(components, if is_weighted { 0.5 * (noise / components as f64).ln() } else { 0.0 }, rng);
        if !is_weighted {
            // Tiny data make tiny loadings, since with weights of 1 nothing else can set the size of the signal.
            factors.free.clone().for_each(|component| factors.scale(Side::Columns, component, noise.sqrt().min(1.0)));
        }
        let sweeps = if components > earlier { START_SWEEPS / if earlier == 0 { 1 } else { 2 } } else { 0 };
        for sweep in 0..sweeps {
            self.draw_rows(factors, 0.0, rng);
            // The noise waits for the loadings, or the columns that they happen to reach first would keep them.
            self.draw_columns(factors, 3 * sweep >= sweeps, 0.0, rng);
            if sweep % 3 == 2 {
                self.refresh(factors, None, rng);
            }
        }
        self.draw_rows(factors, 0.0, rng);
        if is_weighted {
            factors.balance(components);
            self.draw_rows(factors, 0.0, rng);
        }
    }
}
