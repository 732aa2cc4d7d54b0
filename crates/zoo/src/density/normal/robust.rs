//! Robust PCA on the tape, cell by cell, with the rows' unknowns and weights as parameters.

use std::sync::Arc;

use ndarray::{Array2, s};
use rand::RngExt;
use stickbreak_autodiff::kernels::axpy;
use stickbreak_model::prelude::*;
use stickbreak_samplers::ChainRng;

use crate::density::normal::pooled;
use crate::density::normal::pooled::PooledNoise;
use crate::density::signal::Signal;
use crate::density::{Density, Draw};
use crate::family::latent::ColumnCells;
use crate::family::outliers::{Contamination, Outliers, ROW_SHAPE_PRIOR, STAND_IN_PRIOR, STRAY_PRIOR};
use crate::gibbs::State;
use crate::gibbs::normal::Gaussian;
use crate::gibbs::normal::latents::Latents;
use crate::gibbs::normal::table::{CodedTable, Layout};
use crate::linalg::{Rows, product, scale_columns};
use crate::numeric::normal;
use crate::row_rng::RowStreams;
use crate::signal::factors::{Factors, Side};

pub(crate) struct RobustDensity {
    table: Arc<CodedTable>,
    signal: Signal,
    pooled: PooledNoise,
    /// Known vectors x rows, and what each cell inherits, as rows x columns.
    known: Array2<f64>,
    carried: Array2<f64>,
    /// The column and the end of each pile that may hold stand-ins.
    open_ends: Arc<[(usize, usize)]>,
}

/// Each column's shares of stand-ins, from the share that each pile takes of what those before it leave.
fn end_shares(open_ends: &[(usize, usize)], breaks: &[f64], columns: usize) -> Vec<[f64; 2]> {
    let mut shares = vec![[0.0; 2]; columns];
    open_ends
        .iter()
        .zip(breaks)
        .for_each(|(&(column, end), share)| shares[column][end] = share * (1.0 - shares[column][0]));
    shares
}

impl RobustDensity {
    /// `None` unless the state has outliers that are still to be drawn.
    pub(crate) fn new(state: &State<Gaussian>) -> Option<Self> {
        let Gaussian { table, noise, outliers, .. } = &state.likelihood;
        outliers.as_ref().filter(|_| !matches!(table.layout, Layout::Summed))?;
        let (mut known, mut carried) = ((*table.known).clone(), Array2::zeros((table.rows, table.columns())));
        for (block, rows) in table.blocks() {
            known.slice_mut(s![.., rows.clone()]).assign(&block.known);
            block.carried.iter().for_each(|own| carried.slice_mut(s![rows.clone(), ..]).assign(&own.t()));
        }
        let ends = (0..table.columns()).flat_map(|column| [(column, 0), (column, 1)]);
        let open_ends = ends.filter(|&(column, end)| table.laws[column].open_ends()[end]).collect();
        let (signal, pooled) = (Signal::new(state, &Side::BOTH), PooledNoise::new(noise, &table.counts)?);
        Some(Self { table: table.clone(), signal, pooled, known, carried, open_ends })
    }

    /// About how much a row's cells add to the Gamma shape of its weight, which only chooses its coordinate.
    fn added_shapes(&self) -> Vec<f64> {
        (0..self.table.rows).map(|row| 0.25 * self.table.codes.columns.get(row).len() as f64).collect()
    }

    /// The factors with a vector entry for every row, as the working rows would have them if they were not reduced.
    fn unreduced(&self, state: &State<Gaussian>) -> Factors {
        let (mut factors, Latents::Blocks(latents)) = (state.factors.clone(), &state.likelihood.latents) else {
            return state.factors.clone();
        };
        let (law, latent) = (state.likelihood.row_law(&factors), factors.latent(Side::Rows));
        factors.vectors[Side::Rows] = Array2::zeros((factors.len(), self.table.rows));
        for ((block, rows), latents) in self.table.blocks().zip(latents) {
            let unknowns = law.condition(block, latents, &mut RowStreams::consecutive(0, rows.clone()), true).unknowns;
            let [means, deviations] = unknowns.expect("they were asked for");
            let roots: Vec<f64> = latents.weights.iter().map(|weight| weight.sqrt()).collect();
            factors.vectors[Side::Rows]
                .slice_mut(s![latent.clone(), rows])
                .assign(&(scale_columns(means, &roots) + deviations));
        }
        factors
    }
}

impl Model for RobustDensity {
    fn define(&self, m: &Scope) {
        let (table, open_ends, rows) = (self.table.clone(), self.open_ends.clone(), self.table.rows);
        let shape = m.param("log_row_shape", Normal::new(ROW_SHAPE_PRIOR[0], ROW_SHAPE_PRIOR[1])).exp();
        let log_units = -0.5 * (shape + &self.added_shapes()).ln();
        let log_weights = log_units.exp() * m.params("row_deviations", rows, Flat);
        let weights = m.record("row_weights", log_weights.exp());
        m.factor("weights", Gamma::new(shape, shape).log_density(weights));
        m.factor("weight_jacobian", log_weights + log_units);

        let scales = (-0.5 * log_weights).exp();
        let known = self.signal.known_part(m, &self.known) + m.var(&self.carried);
        let means = self.signal.unknown_part(m) * scales.reshape((rows, 1)) + known;
        let stray = m.param("stray_share", Beta::new(STRAY_PRIOR[0], STRAY_PRIOR[1]));
        let rest = |&(column, end): &(usize, usize)| {
            STAND_IN_PRIOR[1] + if end == 0 && open_ends.contains(&(column, 1)) { STAND_IN_PRIOR[0] } else { 0.0 }
        };
        let breaks = match open_ends.is_empty() {
            true => m.var(0.0),
            false => m.param("stand_ins", Beta::new(STAND_IN_PRIOR[0], open_ends.iter().map(rest).collect::<Vec<_>>())),
        };
        let inputs = [means, self.pooled.variances(m).sqrt(), scales, stray, breaks];
        let cells = m
            .tape()
            .scalar_function(inputs, move |inputs, partials| log_likelihood(&table, &open_ends, inputs, partials));
        m.factor("values", cells);
    }
}

fn log_likelihood(
    table: &CodedTable,
    open_ends: &[(usize, usize)],
    [means, sds, scales, stray, breaks]: [&[f64]; 5],
    [by_means, by_sds, by_scales, by_stray, by_breaks]: [&mut [f64]; 5],
) -> f64 {
    let (shares, mut by_shares, mut total) = (end_shares(open_ends, breaks, sds.len()), vec![[0.0; 2]; sds.len()], 0.0);
    for (row, scale) in scales.iter().enumerate() {
        for (column, code) in table.codes.row(row) {
            let (place, own) = (row * sds.len() + column, Contamination { stray: stray[0], ends: shares[column] });
            let cell = table.laws[column].density(code, means[place], sds[column] * scale, own);
            total += cell.value;
            by_means[place] = cell.by_mean;
            by_sds[column] += cell.by_log_sd / sds[column];
            by_scales[row] += cell.by_log_sd / scale;
            by_stray[0] += cell.by_contamination.stray;
            axpy(1.0, &cell.by_contamination.ends, &mut by_shares[column]);
        }
    }
    for (by_break, &(column, end)) in by_breaks.iter_mut().zip(open_ends) {
        let ([low, high], [by_low, by_high]) = (shares[column], by_shares[column]);
        *by_break = if end == 0 { by_low - by_high * high / (1.0 - low) } else { by_high * (1.0 - low) };
    }
    total
}

impl Density<Gaussian> for RobustDensity {
    fn parameters(&self, state: &State<Gaussian>) -> Values {
        let Gaussian { noise, outliers, latents, .. } = &state.likelihood;
        let (outliers, pooling) = outliers.as_ref().zip(noise.pooling.as_ref()).expect("the model is robust");
        let shape = outliers.row_shape.expect("real rows have weights");
        let deviations = latents
            .weights()
            .into_iter()
            .zip(self.added_shapes())
            .map(|(weight, added)| weight.ln() * (shape + added).sqrt());
        let values =
            (self.pooled.with_parameters(self.signal.parameters(&self.unreduced(state)), pooling, &noise.variances))
                .with("log_row_shape", shape.ln())
                .with("row_deviations", deviations.collect::<Vec<_>>())
                .with("stray_share", outliers.stray_share);
        let share = |&(column, end): &(usize, usize)| {
            let [low, high] = outliers.end_shares[column];
            [low, high / (1.0 - low)][end].max(1e-6)
        };
        if self.open_ends.is_empty() {
            values
        } else {
            values.with("stand_ins", self.open_ends.iter().map(share).collect::<Vec<_>>())
        }
    }

    fn restore(&self, draw: &Draw<'_>, State { factors, likelihood, .. }: &mut State<Gaussian>, rng: &mut ChainRng) {
        let (table, weights, latent) = (&*self.table, draw.get("row_weights"), factors.latent(Side::Rows));
        let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        factors.vectors[Side::Rows] = Array2::zeros((factors.len(), table.rows));
        factors.vectors[Side::Rows]
            .slice_mut(s![..latent.start, ..])
            .assign(&scale_columns(self.known.clone(), &roots));
        self.signal.restore(draw, factors);
        let noise = &mut likelihood.noise;
        noise.pooling.iter_mut().for_each(|pooling| pooled::restore(draw, pooling, &mut noise.variances));
        let breaks = if self.open_ends.is_empty() { &[] } else { draw.get("stand_ins") };
        let outliers = likelihood.outliers.insert(Outliers {
            row_shape: Some(draw.scalar("log_row_shape").exp()),
            stray_share: draw.scalar("stray_share"),
            end_shares: end_shares(&self.open_ends, breaks, table.columns()),
            ..Outliers::default()
        });

        let scales: Vec<f64> = roots.iter().map(|root| root.recip()).collect();
        match &mut likelihood.latents {
            Latents::Cells(_, own) => own.copy_from_slice(weights),
            Latents::Blocks(latents) => {
                let signal =
                    product(factors.weighted(Side::Columns, 0..factors.len()).t(), factors.vectors[Side::Rows].view());
                let means = scale_columns(signal, &scales) + self.carried.t();
                for ((block, rows), latents) in table.blocks().zip(latents) {
                    let rngs = &mut RowStreams::consecutive(rng.random(), rows.clone());
                    latents.weights.copy_from_slice(&weights[rows.clone()]);
                    for (column, law) in table.laws.iter().enumerate() {
                        let sds: Vec<f64> =
                            scales[rows.clone()].iter().map(|scale| scale * noise.variances[column].sqrt()).collect();
                        let cells = ColumnCells {
                            codes: block.codes.line(column),
                            means: &means.line(column)[rows.clone()],
                            sds: &sds,
                        };
                        let values = latents.values.line_mut(column);
                        (0..values.len()).for_each(|row| values[row] = cells.means[row] + sds[row] * normal(rng));
                        law.redraw(cells, Contamination::of(Some(outliers), column), rngs, values);
                    }
                }
            }
            Latents::None => {}
        }
        likelihood.refresh(factors, None, rng);
        likelihood.draw_rows(factors, 0.0, rng);
    }
}
