//! What a draw of PCA reports.

use ndarray::Array2;
use stickbreak_autodiff::kernels::{dot, ln_in_place, sum};

use crate::family::latent::{ColumnLaw, Treatment};
use crate::family::outliers::Outliers;
use crate::gibbs::normal::Gaussian;
use crate::gibbs::normal::table::{CodedTable, NoiseModel};
use crate::linalg::{
    Rows, add_product, column_squares, orthonormal, principal_axes, product, row_major, scale_columns, scale_rows,
    singular_values, squared_norm,
};
use crate::signal::factors::{Factors, Side, Sides};
use crate::signal::record::{Record, Role, Snapshot};
use crate::signal::row_model::RowModel;
use crate::signal::strength::SharedSignal;

/// Up to this many loadings are quantities in their own right. More are left to the canonical components.
const MOST_RECORDED_LOADINGS: usize = 600;

/// The loadings on the model's scale, as components x columns.
fn pattern(table: &CodedTable, factors: &Factors) -> Array2<f64> {
    table.map.onto_subspace(factors.weighted(Side::Columns, factors.free.clone()))
}

/// The signal in units of noise, where a column counts by the information that it keeps.
fn shared_signal(table: &CodedTable, variances: &[f64], factors: &Factors) -> SharedSignal {
    let scale = |(count, variance): (&f64, &f64)| (count / table.rows as f64 / variance).sqrt();
    let scales: Vec<f64> = table.informative.iter().zip(variances).map(scale).collect();
    let mut scaled = scale_columns(pattern(table, factors), &scales);
    if !table.map.lost.is_empty() {
        let lost = orthonormal(scale_columns(table.map.lost.clone(), &scales).view());
        let along = product(scaled.view(), lost.t());
        add_product(&mut scaled, -1.0, along.view(), lost.view());
    }
    // A row that differs from all the others has its weight to show for it.
    let sides = if table.noise == NoiseModel::Basic { Vec::new() } else { vec![(Side::Columns, Vec::new())] };
    SharedSignal::new(
        Sides([row_major(factors.part(Side::Rows, factors.free.clone())), scaled]),
        &sides,
        table.threshold(),
    )
}

/// A row by itself, whatever came before it.
struct LoneRow {
    /// Its loadings and its noise variances. A graded column, whose scale is arbitrary, has a variance of 1 in all.
    pattern: Array2<f64>,
    variances: Vec<f64>,
}

impl LoneRow {
    fn new(Gaussian { table, noise, .. }: &Gaussian, factors: &Factors) -> Self {
        let pattern = pattern(table, factors) * table.signal_ratio;
        let variances = noise.variances.iter().map(|variance| variance / (1.0 - table.carry_over.powi(2)));
        let totals = column_squares(&pattern).into_iter().zip(variances.clone()).map(|(signal, noise)| signal + noise);
        let scale = |(law, total): (&ColumnLaw, f64)| {
            if law.treatment() == Treatment::Ordinal { total.sqrt().recip() } else { 1.0 }
        };
        let scales: Vec<f64> = table.laws.iter().zip(totals).map(scale).collect();
        let variances = variances.zip(&scales).map(|(variance, scale)| variance * scale * scale).collect();
        Self { pattern: scale_columns(pattern, &scales), variances }
    }
}

pub(crate) fn record(gaussian: &Gaussian, factors: &Factors, threshold: f64) -> Record {
    let (table, noise) = (&*gaussian.table, &gaussian.noise);
    let LoneRow { pattern, variances: mut noises } = LoneRow::new(gaussian, factors);
    let shared = shared_signal(table, &noise.variances, factors);
    let (pattern, strengths) = (shared.keep(pattern), shared.strengths);
    let mut record = Record::new(gaussian.log_marginal(factors), strengths, threshold);
    let variances = if pattern.nrows() * table.map.columns.len() <= MOST_RECORDED_LOADINGS {
        let axes = principal_axes(pattern.view());
        record.loadings = Some(table.map.loadings(&axes));
        (0..axes.nrows()).map(|axis| squared_norm(axes.line(axis))).collect()
    } else {
        singular_values(pattern.view()).into_iter().map(|value| value * value).collect()
    };
    record.vector("variance", Role::Spectrum { power: 2 }, variances);

    let Some(pooling) = &noise.pooling else {
        record.scalar("noise_sd", Role::Gate, noises[0].sqrt());
        return record;
    };
    let sds = table.map.columns.iter().zip(table.map.units());
    let sds =
        sds.map(|(column, unit)| unit.abs() * column.source.map_or(0.0, |source| noises[source].sqrt())).collect();
    // A column that says little of the signal says little of its own noise, and wanders slowly.
    ln_in_place(&mut noises);
    record.scalar("mean_log_noise", Role::Gate, 0.5 * dot(&noises, &table.informative) / sum(&table.informative));
    record.scalar("noise_pooling", Role::Reported, pooling.log_shape.exp());
    record.scalar("noise_exponent", Role::Reported, pooling.exponent);
    if let Some(Outliers { row_shape: Some(shape), stray_share, .. }) = gaussian.outliers {
        record.scalar("row_pooling", Role::Reported, shape);
        record.scalar("stray_share", Role::Reported, stray_share);
    }
    record.vector("noise_sd", Role::LooseGate, sds);
    record
}

/// The model of a row given the one before it.
pub(crate) fn row_model(gaussian: &Gaussian, factors: &Factors) -> RowModel {
    let model = RowModel {
        design: factors.design(Side::Rows),
        noise: gaussian.noise.variances.clone(),
        centre: vec![0.0; factors.free.len()],
        outliers: gaussian.outliers.clone(),
        ..RowModel::default()
    };
    model.with_offsets(&factors.offsets(Side::Rows))
}

pub(crate) fn snapshot(gaussian: &Gaussian, factors: &Factors) -> Snapshot {
    let (table, mut model) = (&*gaussian.table, row_model(gaussian, factors));
    model.design = scale_rows(model.design, factors.free.clone().map(|_| table.signal_ratio));
    model.noise.iter_mut().for_each(|variance| *variance /= 1.0 - table.carry_over.powi(2));
    let LoneRow { pattern, variances } = LoneRow::new(gaussian, factors);
    fix_free_scales(&mut model, &table.laws);
    let shared = shared_signal(table, &gaussian.noise.variances, factors).keep(pattern.clone());
    // What a column carries alone is its own noise.
    let lone =
        column_squares(&pattern).into_iter().zip(column_squares(&shared)).map(|(all, shared)| (all - shared).max(0.0));
    let variances = variances.into_iter().zip(lone).map(|(noise, lone)| noise + lone).collect();
    Snapshot { model, signal: shared.clone(), pattern: shared, variances, rows: None, row_effects: Vec::new() }
}

/// Gives a variance of 1 to each latent column whose scale the data leave free, so that all draws share one.
pub(crate) fn fix_free_scales(model: &mut RowModel, laws: &[ColumnLaw]) {
    for (column, pivot) in laws.iter().enumerate().filter_map(|(column, law)| Some((column, law.pivot()?))) {
        let factor = (model.design.column(column).pow2().sum() + model.noise[column]).sqrt().recip();
        [&mut model.design, &mut model.covariates]
            .into_iter()
            .for_each(|lines| lines.column_mut(column).mapv_inplace(|value| factor * value));
        model.offset[column] = pivot + factor * (model.offset[column] - pivot);
        model.noise[column] *= factor * factor;
    }
}
