//! What a draw of PCA reports.

use ndarray::Array2;

use crate::data::prepared::PreparedTable;
use crate::gibbs::normal::Gaussian;
use crate::linalg::{
    Rows, add_product, orthonormal, principal_axes, product, scale_columns, scale_rows, singular_values, squared_norm,
};
use crate::numeric::sum_of_logs;
use crate::signal::factors::{Factors, Side, reduce};
use crate::signal::record::{Record, Role, Snapshot};
use crate::signal::row_model::RowModel;

/// Up to this many loadings are quantities in their own right. More are left to the canonical components.
const MOST_RECORDED_LOADINGS: usize = 600;

/// The loadings on the model's scale, as components x columns.
fn pattern(table: &PreparedTable, factors: &Factors) -> Array2<f64> {
    table.map.onto_subspace(factors.weighted(Side::Columns, factors.free.clone()))
}

/// The singular values of the signal in units of noise, where a column counts by the share of it that was observed.
fn strengths(table: &PreparedTable, variances: &[f64], factors: &Factors, pattern: &Array2<f64>) -> Vec<f64> {
    let rows = table.rows() as f64;
    let scales: Vec<f64> =
        table.counts.iter().zip(variances).map(|(count, variance)| (count / rows / variance).sqrt()).collect();
    let mut scaled = scale_columns(pattern.clone(), &scales);
    if !table.map.lost.is_empty() {
        let lost = orthonormal(scale_columns(table.map.lost.clone(), &scales).view());
        let along = product(scaled.view(), lost.t());
        add_product(&mut scaled, -1.0, along.view(), lost.view());
    }
    singular_values(product(reduce(factors.part(Side::Rows, factors.free.clone())).view(), scaled.view()).view())
}

pub(crate) fn record(gaussian: &Gaussian, factors: &Factors, threshold: f64) -> Record {
    let (table, noise) = (&*gaussian.table, &gaussian.noise);
    let pattern = pattern(table, factors);
    let mut record =
        Record::new(gaussian.log_marginal, strengths(table, &noise.variances, factors, &pattern), threshold);
    let pattern = pattern * table.signal_ratio(&noise.variances);
    let variances = if pattern.nrows() * table.map.columns.len() <= MOST_RECORDED_LOADINGS {
        let axes = principal_axes(pattern.view());
        record.loadings = Some(table.map.loadings(&axes));
        (0..axes.nrows()).map(|axis| squared_norm(axes.line(axis))).collect()
    } else {
        singular_values(pattern.view()).into_iter().map(|value| value * value).collect()
    };
    record.vector("variance", Role::Spectrum { power: 2 }, variances);
    let Some(pooling) = &noise.pooling else {
        record.scalar("noise_sd", Role::Gate, noise.variances[0].sqrt());
        return record;
    };
    let sd = |source: Option<usize>| source.map_or(0.0, |source| (table.noise_ratio * noise.variances[source]).sqrt());
    record.scalar(
        "mean_log_noise",
        Role::Gate,
        0.5 * (sum_of_logs(noise.variances.clone()) / table.columns() as f64 + table.noise_ratio.ln()),
    );
    record.scalar("noise_pooling", Role::Reported, pooling.log_shape.exp());
    record.scalar("noise_exponent", Role::Reported, pooling.exponent);
    record.vector(
        "noise_sd",
        Role::LooseGate,
        table.map.columns.iter().map(|column| column.unit.abs() * sd(column.source)).collect(),
    );
    record
}

pub(crate) fn snapshot(gaussian: &Gaussian, factors: &Factors) -> Snapshot {
    let ratio = gaussian.table.signal_ratio(&gaussian.noise.variances);
    let pattern = pattern(&gaussian.table, factors) * ratio;
    let model = RowModel {
        design: scale_rows(factors.design(Side::Rows), factors.free.clone().map(|_| ratio)),
        offset: factors.offset(Side::Rows),
        noise: gaussian.noise.variances.iter().map(|variance| variance * gaussian.table.noise_ratio).collect(),
        scoring: Array2::zeros((0, 0)),
        centre: vec![0.0; factors.free.len()],
    };
    Snapshot { model, signal: pattern.clone(), pattern, rows: None, row_effects: Vec::new() }
}
