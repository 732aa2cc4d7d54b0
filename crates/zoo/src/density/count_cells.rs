//! Any table of counts on the tape, cell by cell, with its strays and dropouts summed out.

use std::sync::Arc;

use ndarray::Array2;
use stickbreak_model::prelude::*;
use stickbreak_samplers::ChainRng;

use crate::data::layer::Layer;
use crate::density::counts::{restore_shared, shared_parameters};
use crate::density::signal::Signal;
use crate::density::{Density, Draw};
use crate::family::counts::{CountCell, CountFamily, CountLaw, with_law};
use crate::family::dropouts::{DROPOUT_PRIOR, log_stray_chance};
use crate::family::negative_binomial;
use crate::family::outliers::STRAY_PRIOR;
use crate::gibbs::State;
use crate::gibbs::counts::Counts;
use crate::gibbs::counts::contamination::CountOutliers;
use crate::gibbs::counts::dispersion::SPREAD_SCALE;
use crate::gibbs::counts::problem::CountProblem;
use crate::linalg::row_major;
use crate::numeric::log_add;
use crate::signal::factors::Side;

pub(crate) struct CellwiseCounts {
    problem: Arc<CountProblem>,
    signal: Signal,
    known: Array2<f64>,
}

impl CellwiseCounts {
    pub(crate) fn new(state: &State<Counts>) -> Self {
        let known = row_major(state.factors.part(Side::Rows, state.factors.known(Side::Rows)));
        Self { problem: state.likelihood.problem.clone(), signal: Signal::new(state, &Side::BOTH), known }
    }
}

impl Model for CellwiseCounts {
    fn define(&self, m: &Scope) {
        let (problem, [_, rows, columns]) = (self.problem.clone(), self.problem.counts.shape());
        let intercept = m.param("intercept", Normal::new(0.0, problem.priors.intercept_sd));
        let linear = self.signal.unknown_part(m) + self.signal.known_part(m, &self.known) + intercept;
        let centre = match problem.is_overdispersed() {
            true => m.param("root_dispersion", HalfNormal::new(problem.priors.dispersion_scale)).square(),
            false => m.var(0.0),
        };
        let inputs = if problem.family == CountFamily::Contaminated {
            let spread = m.param("dispersion_spread", HalfNormal::new(SPREAD_SCALE));
            let dispersions = centre * (spread * m.params("dispersion_deviations", columns, Normal::standard())).exp();
            // A Beta(1, b) share is 1 − exp(−x / b), for a standard exponential x.
            let log_rarity = m.param("log_rarity", Normal::new(DROPOUT_PRIOR[0], DROPOUT_PRIOR[1]));
            let hazards = m.params("dropout_hazards", columns, Exponential::new(1.0)) * (-log_rarity).exp();
            let dropouts = m.record("dropouts", (-hazards).ln_1m_exp().exp());
            [linear, dispersions, dropouts, m.param("stray_share", Beta::new(STRAY_PRIOR[0], STRAY_PRIOR[1]))]
        } else {
            [linear, centre, m.var(0.0), m.var(0.0)]
        };
        let layer = problem.counts.select(&(0..rows).collect::<Vec<_>>()).remove(0);
        let cells = m.tape().scalar_function(inputs, move |inputs, partials| match problem.family {
            CountFamily::Contaminated => {
                log_likelihood::<negative_binomial::NegativeBinomial>(&layer, inputs, partials)
            }
            family => with_law!(family, Law => log_likelihood::<Law>(&layer, inputs, partials)),
        });
        m.factor("counts", cells);
    }
}

/// A cell is a dropout, a stray, or follows `Law`.
fn log_likelihood<Law: CountLaw>(
    layer: &Layer,
    [linear, dispersions, dropouts, stray]: [&[f64]; 4],
    [by_linear, by_dispersions, by_dropouts, by_stray]: [&mut [f64]; 4],
) -> f64 {
    let (mut total, columns, stray) = (0.0, layer.sums.ncols(), stray[0]);
    for row in 0..layer.sums.nrows() {
        let [sums, counts, log_exposures] = layer.run(row..row + 1);
        for column in (0..columns).filter(|&column| counts[column] > 0.0) {
            let (place, own, sum) = (row * columns + column, column.min(dispersions.len() - 1), sums[column]);
            let (log_mean, dispersion, dropout) =
                (linear[place] + log_exposures[column], dispersions[own], dropouts[own]);
            let cell =
                CountCell { sum, count: counts[column], log_mean, mean: log_mean.exp(), dispersion, keep_odds: 0.0 };
            let signal = Law::log_chance(Law::term(cell), cell) + (-dropout).ln_1p() + (-stray).ln_1p();
            let other = if sum == 0.0 { dropout.ln() } else { ((1.0 - dropout) * stray).ln() + log_stray_chance(sum) };
            let value = log_add(signal, other);
            let (trust, doubt) = ((signal - value).exp(), (other - value).exp());
            total += value;
            by_linear[place] = trust * Law::score(cell);
            if dispersion > 0.0 {
                by_dispersions[own] +=
                    trust * negative_binomial::NegativeBinomial::by_log_dispersion(cell) / dispersion;
            }
            if stray > 0.0 {
                by_dropouts[own] +=
                    if sum == 0.0 { (-value).exp() - trust / (1.0 - dropout) } else { -1.0 / (1.0 - dropout) };
                by_stray[0] += if sum == 0.0 { 0.0 } else { doubt / stray } - trust / (1.0 - stray);
            }
        }
    }
    total
}

impl Density<Counts> for CellwiseCounts {
    fn parameters(&self, state: &State<Counts>) -> Values {
        let (values, Counts { dispersions, outliers, .. }) =
            (shared_parameters(&self.signal, state), &state.likelihood);
        let Some(CountOutliers { shares, log_rarity, .. }) = outliers else { return values };
        let hazards = shares.end_shares.iter().map(|shares| -(-shares[0]).ln_1p() * log_rarity.exp());
        values
            .with("dispersion_spread", dispersions.spread)
            .with("dispersion_deviations", dispersions.deviations.clone())
            .with("log_rarity", *log_rarity)
            .with("dropout_hazards", hazards.collect::<Vec<_>>())
            .with("stray_share", shares.stray_share)
    }

    fn restore(&self, draw: &Draw<'_>, state: &mut State<Counts>, rng: &mut ChainRng) {
        restore_shared(&self.signal, draw, state);
        let Counts { dispersions, outliers: Some(outliers), .. } = &mut state.likelihood else { return };
        dispersions.spread = draw.scalar("dispersion_spread");
        dispersions.deviations.copy_from_slice(draw.get("dispersion_deviations"));
        (outliers.log_rarity, outliers.shares.stray_share) = (draw.scalar("log_rarity"), draw.scalar("stray_share"));
        outliers.shares.end_shares = draw.get("dropouts").iter().map(|&dropout| [dropout, 0.0]).collect();
        state.likelihood.draw_strays(&state.factors, false, rng);
    }
}
