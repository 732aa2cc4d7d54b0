//! The canonical form: each draw's singular vectors, turned to agree with one reference.

use std::ops::Range;

use ndarray::{Array2, s};
use rayon::prelude::*;

use crate::fit::parts::{Components, Moments};
use crate::fit::predictor::Family;
use crate::fit::rotation::nearest_orthogonal;
use crate::linalg::{
    Real, Rows, column_squares, principal_axes, product, row_major, scale_columns, scale_rows, squared_norm,
};
use crate::signal::record::Snapshot;
use crate::signal::row_model::RowModel;

/// Two singular values overlap when their gap is under this many of its sds. Equal ones repel each other, so that
/// their gap is about two sds even then.
const SEPARATION: f64 = 3.0;

/// Splits the first `count` dimensions into runs whose singular values overlap. `spectrum` is dimensions x draws.
pub(crate) fn overlapping(spectrum: &Array2<f64>, count: usize) -> Vec<Range<usize>> {
    let mut groups: Vec<Range<usize>> = Vec::new();
    for dimension in 0..count {
        let overlaps = || {
            let gaps = &spectrum.row(dimension - 1) - &spectrum.row(dimension);
            gaps.mean().is_some_and(|gap| gap < SEPARATION * gaps.std(0.0))
        };
        match groups.last_mut() {
            Some(group) if overlaps() => group.end += 1,
            _ => groups.push(dimension..dimension + 1),
        }
    }
    groups
}

pub(crate) fn plane_note(groups: &[Range<usize>]) -> Option<String> {
    let name = |group: &Range<usize>| {
        format!("{} {} {}", group.start + 1, if group.len() == 2 { "and" } else { "to" }, group.end)
    };
    let names: Vec<String> = groups.iter().filter(|group| group.len() > 1).map(name).collect();
    (!names.is_empty()).then(|| {
        format!(
            "Dimensions {} are too alike in strength to tell apart: only the plane or space that they span is \
             determined, not the directions within it.",
            names.join("; ")
        )
    })
}

/// The orthogonal matrix that brings `axes` closest to `reference` while mixing dimensions only within groups.
fn rotation(axes: &Array2<f64>, reference: &Array2<f64>, groups: &[Range<usize>]) -> Array2<f64> {
    let mut rotation = Array2::eye(axes.nrows());
    for group in groups {
        let cross = product(reference.slice(s![group.clone(), ..]), axes.slice(s![group.clone(), ..]).t());
        if let Some(turn) = nearest_orthogonal(&cross) {
            rotation.slice_mut(s![group.clone(), group.clone()]).assign(&turn);
        }
    }
    rotation
}

/// The mean of the draws once they agree with the first, with the largest entry of each dimension positive.
fn reference(axes: &[Array2<f64>], groups: &[Range<usize>]) -> Array2<f64> {
    const DRAWS: usize = 32;
    let turn = |draw: &Array2<f64>| product(rotation(draw, &axes[0], groups).view(), draw.view());
    let turned: Vec<Array2<f64>> = axes.par_iter().step_by(axes.len().div_ceil(DRAWS)).map(turn).collect();
    let mut mean = turned.into_iter().reduce(|sum, draw| sum + draw).unwrap_or_default();
    for group in groups {
        let principal = principal_axes(mean.slice(s![group.clone(), ..]));
        mean.slice_mut(s![group.clone(), ..]).assign(&principal);
    }
    let largest = |row: usize| mean.line(row).iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(1.0);
    let signs: Vec<f64> = (0..mean.nrows()).map(|row| largest(row).signum()).collect();
    scale_rows(mean, signs)
}

/// Each of the model's columns' variance under one draw, noise included, or 0 if it has nothing to vary.
fn total_variances(
    Snapshot { model, signal, variances, .. }: &Snapshot,
    family: &Family,
    observed_mean: &[f64],
) -> Vec<f64> {
    let noise = |column: usize| match family {
        Family::Real(_) => variances[column],
        // That of the log of a log-normal with the mean and the variance of a typical count.
        _ => (observed_mean[column].recip() + model.noise[column % model.noise.len()]).ln_1p(),
    };
    let totals = column_squares(signal).into_iter().enumerate().map(|(column, signal)| signal + noise(column));
    totals.map(|total| if total.is_finite() { total } else { 0.0 }).collect()
}

pub(crate) struct Canonical {
    pub(crate) components: Components,
    /// Each draw's model of a row, which now knows how to score one.
    pub(crate) models: Vec<RowModel>,
    /// Each draw's axes, and its columns' total variances. A mean image has no such thing.
    draws: Vec<(Array2<f64>, Vec<f64>)>,
}

impl Canonical {
    /// `observed_mean` is that of each column, unless the rows are those of a mean image.
    pub(crate) fn new(
        snapshots: Vec<Snapshot>,
        groups: Vec<Range<usize>>,
        family: &Family,
        observed_mean: Option<&[f64]>,
    ) -> Self {
        let count = groups.last().map_or(0, |group| group.end);
        let leading = |snapshot: &Snapshot| row_major(principal_axes(snapshot.signal.view()).slice(s![..count, ..]));
        let axes: Vec<Array2<f64>> = snapshots.par_iter().map(leading).collect();
        let variance = |row: usize| axes.iter().map(|axes| squared_norm(axes.line(row)) / snapshots.len() as f64).sum();
        let variances: Vec<f64> = (0..count).map(variance).collect();
        let reference = reference(&axes, &groups);
        let align = |(snapshot, axes): (Snapshot, Array2<f64>)| {
            let totals = observed_mean.map(|means| total_variances(&snapshot, family, means));
            let Snapshot { mut model, pattern, rows, .. } = snapshot;
            let rotation = rotation(&axes, &reference, &groups);
            let inverses = (0..count).map(|row| squared_norm(axes.line(row)).max(f64::MIN_POSITIVE).recip());
            model.scoring = product(rotation.view(), scale_rows(product(axes.view(), pattern.t()), inverses).view());
            let scores = rows.map(|rows| product(rows.t(), model.scoring.mapv(f32::of).t()));
            (model, product(rotation.view(), axes.view()), scores, totals)
        };
        let aligned: Vec<_> = snapshots.into_par_iter().zip(axes).map(align).collect();

        let (mut loadings, mut scores) = (Moments::default(), None::<Moments>);
        let (mut models, mut draws) = (Vec::new(), Vec::new());
        for (model, axes, rows, totals) in aligned {
            loadings.add(family.loadings(&axes).t());
            if let Some(rows) = rows {
                scores.get_or_insert_default().add(rows.mapv(f32::wide).view());
            }
            models.push(model);
            draws.extend(totals.map(|totals| (axes, totals)));
        }
        let total = draws.iter().flat_map(|(_, totals)| totals).sum::<f64>() / draws.len() as f64;
        let components = Components {
            loadings: loadings.finish(),
            scores: scores.map(Moments::finish),
            groups,
            sizes: variances.iter().map(|variance| variance.sqrt()).collect(),
            variance_shares: variances.iter().filter(|_| total > 0.0).map(|variance| variance / total).collect(),
        };
        Self { components, models, draws }
    }

    /// Each draw's loadings in sds of their columns, for enough dimensions to hold `factors` of them.
    pub(crate) fn standardised(&self, factors: usize) -> Vec<Array2<f64>> {
        // Standardising reorders the dimensions a little, so some weaker ones come too.
        const SPARE: usize = 8;
        let standardise = |(axes, totals): &(Array2<f64>, Vec<f64>)| {
            let inverse = |total: &f64| if *total > 0.0 { total.sqrt().recip() } else { 0.0 };
            let leading = row_major(axes.slice(s![..axes.nrows().min(factors + SPARE), ..]));
            scale_columns(leading, &totals.iter().map(inverse).collect::<Vec<_>>())
        };
        self.draws.iter().map(standardise).collect()
    }
}
