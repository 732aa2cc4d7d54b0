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
use crate::family::dropouts::RARITY_PRIORS;
use crate::family::negative_binomial;
use crate::family::outliers::Outliers;
use crate::family::stray_counts::StrayCounts;
use crate::gibbs::State;
use crate::gibbs::counts::Counts;
use crate::gibbs::counts::contamination::CountOutliers;
use crate::gibbs::counts::dispersion::SPREAD_SCALE;
use crate::gibbs::counts::problem::CountProblem;
use crate::linalg::row_major;
use crate::numeric::log_add;
use crate::signal::factors::Side;

/// For dropouts and for strays: the names of ln b, of the columns' hazards, and of their shares.
const SHARE_NAMES: [[&str; 3]; 2] =
    [["log_dropout_rarity", "dropout_hazards", "dropouts"], ["log_stray_rarity", "stray_hazards", "strays"]];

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
            let [dropouts, strays] = [0, 1].map(|kind| {
                let ([rarity, hazards, shares], [centre, sd]) = (SHARE_NAMES[kind], RARITY_PRIORS[kind]);
                let inverse = (-m.param(rarity, Normal::new(centre, sd))).exp();
                m.record(shares, (-(m.params(hazards, columns, Exponential::new(1.0)) * inverse)).ln_1m_exp().exp())
            });
            [linear, dispersions, dropouts, strays]
        } else {
            [linear, centre, m.var(0.0), m.var(0.0)]
        };
        let layer = problem.counts.select(&(0..rows).collect::<Vec<_>>()).remove(0);
        let cells = m.tape().scalar_function(inputs, move |inputs, partials| match problem.family {
            CountFamily::Contaminated => {
                log_likelihood::<negative_binomial::NegativeBinomial>(&layer, &problem.stray_laws, inputs, partials)
            }
            family => with_law!(family, Law => log_likelihood::<Law>(&layer, &[], inputs, partials)),
        });
        m.factor("counts", cells);
    }
}

/// A cell is a dropout, a stray, or follows `Law`.
fn log_likelihood<Law: CountLaw>(
    layer: &Layer,
    stray_laws: &[StrayCounts],
    [linear, dispersions, dropouts, strays]: [&[f64]; 4],
    [by_linear, by_dispersions, by_dropouts, by_strays]: [&mut [f64]; 4],
) -> f64 {
    let (mut total, columns) = (0.0, layer.sums.ncols());
    for row in 0..layer.sums.nrows() {
        let [sums, counts, log_exposures] = layer.run(row..row + 1);
        for column in (0..columns).filter(|&column| counts[column] > 0.0) {
            let (place, own, sum) = (row * columns + column, column.min(dispersions.len() - 1), sums[column]);
            let (log_mean, dispersion, dropout, stray) =
                (linear[place] + log_exposures[column], dispersions[own], dropouts[own], strays[own]);
            let cell =
                CountCell { sum, count: counts[column], log_mean, mean: log_mean.exp(), dispersion, keep_odds: 0.0 };
            let signal = Law::log_chance(Law::term(cell), cell) + (-dropout).ln_1p() + (-stray).ln_1p();
            let law = stray_laws.get(column).copied().unwrap_or_default();
            let other = if sum == 0.0 { dropout } else { (1.0 - dropout) * stray * law.chance(sum) }.ln();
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
                by_strays[own] += if sum == 0.0 { 0.0 } else { doubt / stray } - trust / (1.0 - stray);
            }
        }
    }
    total
}

impl Density<Counts> for CellwiseCounts {
    fn parameters(&self, state: &State<Counts>) -> Values {
        let (values, Counts { dispersions, outliers, .. }) =
            (shared_parameters(&self.signal, state), &state.likelihood);
        let Some(CountOutliers { shares, log_rarities, .. }) = outliers else { return values };
        let values = values
            .with("dispersion_spread", dispersions.spread)
            .with("dispersion_deviations", dispersions.deviations.clone());
        let shares = [shares.end_shares.iter().map(|ends| ends[0]).collect(), shares.stray_shares.clone()];
        (0..2).fold(values, |values, kind| {
            let ([rarity, hazards, _], log_rarity) = (SHARE_NAMES[kind], log_rarities[kind]);
            let own: Vec<f64> = shares[kind].iter().map(|share: &f64| -(-share).ln_1p() * log_rarity.exp()).collect();
            values.with(rarity, log_rarity).with(hazards, own)
        })
    }

    fn restore(&self, draw: &Draw<'_>, state: &mut State<Counts>, rng: &mut ChainRng) {
        restore_shared(&self.signal, draw, state);
        let Counts { dispersions, outliers: Some(outliers), .. } = &mut state.likelihood else { return };
        dispersions.spread = draw.scalar("dispersion_spread");
        dispersions.deviations.copy_from_slice(draw.get("dispersion_deviations"));
        outliers.log_rarities = SHARE_NAMES.map(|[rarity, ..]| draw.scalar(rarity));
        outliers.shares =
            Outliers::of_counts(SHARE_NAMES.map(|[.., shares]| draw.get(shares)), self.problem.stray_laws.clone());
        state.likelihood.draw_strays(&state.factors, false, rng);
    }
}
