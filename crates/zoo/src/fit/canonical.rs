//! The canonical form: each draw's singular vectors, turned to agree with one reference.

use std::ops::Range;

use ndarray::{Array2, s};
use rayon::prelude::*;

use crate::fit::parts::{Components, Moments};
use crate::fit::predictor::Family;
use crate::linalg::{Eigen, Rows, eigen, gram, principal_axes, product, row_major, scale_rows, squared_norm};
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
        let Eigen { values, vectors } = eigen(gram(cross.view()).view());
        if values.iter().all(|&value| value > 1e-13 * values[0]) {
            let whitened =
                scale_rows(product(vectors.view(), cross.view()), values.iter().map(|value| value.sqrt().recip()));
            rotation.slice_mut(s![group.clone(), group.clone()]).assign(&product(vectors.t(), whitened.view()));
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

pub(crate) struct Canonical {
    pub(crate) components: Components,
    /// Each draw's model of a row, which now knows how to score one.
    pub(crate) models: Vec<RowModel>,
}

impl Canonical {
    pub(crate) fn new(snapshots: Vec<Snapshot>, groups: Vec<Range<usize>>, family: &Family) -> Self {
        let count = groups.last().map_or(0, |group| group.end);
        let leading = |snapshot: &Snapshot| row_major(principal_axes(snapshot.signal.view()).slice(s![..count, ..]));
        let axes: Vec<Array2<f64>> = snapshots.par_iter().map(leading).collect();
        let reference = reference(&axes, &groups);
        let align = |(snapshot, axes): (Snapshot, Array2<f64>)| {
            let Snapshot { mut model, pattern, rows, .. } = snapshot;
            let rotation = rotation(&axes, &reference, &groups);
            let inverses = (0..count).map(|row| squared_norm(axes.line(row)).max(f64::MIN_POSITIVE).recip());
            model.scoring = product(rotation.view(), scale_rows(product(axes.view(), pattern.t()), inverses).view());
            let scores = rows.map(|rows| product(rows.t(), model.scoring.t()));
            (model, product(rotation.view(), axes.view()), scores)
        };
        let aligned: Vec<_> = snapshots.into_par_iter().zip(axes).map(align).collect();

        let (mut loadings, mut scores, mut models) = (Moments::default(), None::<Moments>, Vec::new());
        for (model, axes, rows) in aligned {
            loadings.add(family.loadings(&axes).t());
            if let Some(rows) = rows {
                scores.get_or_insert_default().add(rows.view());
            }
            models.push(model);
        }
        let components = Components { loadings: loadings.finish(), scores: scores.map(Moments::finish), groups };
        Self { components, models }
    }
}
