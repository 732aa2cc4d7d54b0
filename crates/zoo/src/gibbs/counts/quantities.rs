//! What a draw of a factorization reports.

use ndarray::Array2;
use stickbreak_autodiff::kernels::sum;

use crate::gibbs::counts::{Counts, offset};
use crate::linalg::{centre_rows, product, row_major, scale_columns, singular_values};
use crate::signal::factors::{Factors, Side, reduce};
use crate::signal::record::{Record, Role, Snapshot};
use crate::signal::row_model::{RowModel, linear_predictor};

/// The two factors of the pattern M = rowsᵀ·columns, and what was taken off the first to centre it.
struct Pattern {
    rows: Array2<f64>,
    columns: Array2<f64>,
    centre: Vec<f64>,
}

impl Pattern {
    /// With effects in the model, what M shares with them is not a dimension, so it is centred both ways.
    fn new(counts: &Counts, factors: &Factors) -> Self {
        let (rows, columns) = (
            row_major(factors.part(Side::Rows, factors.free.clone())),
            factors.weighted(Side::Columns, factors.free.clone()),
        );
        if !counts.problem.with_effects {
            return Self { centre: vec![0.0; rows.nrows()], rows, columns };
        }
        let (rows, centre) = centre_rows(rows);
        Self { rows, columns: centre_rows(columns).0, centre }
    }
}

/// A short matrix with the singular values and right singular vectors of rowsᵀ·columns.
fn reduced(rows: &Array2<f64>, columns: &Array2<f64>) -> Array2<f64> {
    product(reduce(rows.view()).view(), columns.view())
}

pub(crate) fn record(counts: &Counts, factors: &Factors, threshold: f64) -> Record {
    let (survey, Pattern { rows, columns, .. }) = (counts.survey(factors, false), Pattern::new(counts, factors));
    let spectrum = singular_values(reduced(&rows, &columns).view());
    // Scaling by the margins of the information, rather than cell by cell, keeps the rank.
    let total = sum(&survey.own).sqrt();
    let [by_row, by_column] = [survey.own, survey.across]
        .map(|margins| margins.into_iter().map(|margin| (margin / total).sqrt()).collect::<Vec<_>>());
    let strengths = singular_values(reduced(&scale_columns(rows, &by_row), &scale_columns(columns, &by_column)).view());

    let log_likelihood = survey.log_likelihood + counts.problem.log_normaliser(counts.dispersion.value);
    let mut record = Record::new(log_likelihood, strengths, threshold);
    record.vector("singular_value", Role::Spectrum { power: 1 }, spectrum);
    record.scalar("intercept", Role::Gate, counts.intercept);
    if counts.problem.overdispersed {
        record.scalar("dispersion", Role::Gate, counts.dispersion.value);
    }
    if counts.problem.with_effects {
        record.scalar("row_effect_sd", Role::Reported, factors.log_weights[factors.len() - 1].exp());
        record.scalar("column_effect_sd", Role::Reported, factors.log_weights[0].exp());
    }
    record
}

pub(crate) fn snapshot(counts: &Counts, factors: &Factors) -> Snapshot {
    let Pattern { rows, columns, centre } = Pattern::new(counts, factors);
    let (mut design, mut offset) = (factors.design(Side::Rows), offset(factors, counts.intercept, Side::Rows));
    if counts.problem.is_stack {
        // A row of a stack is a whole image, which has no unknowns of its own.
        let unknowns = row_major(factors.part(Side::Rows, factors.latent(Side::Rows)));
        offset = linear_predictor(&design, &offset, &unknowns).into_raw_vec_and_offset().0;
        design = Array2::zeros((0, offset.len()));
    }
    let model =
        RowModel { design, offset, noise: vec![counts.dispersion.value], scoring: Array2::zeros((0, 0)), centre };
    let signal = reduced(&rows, &columns) / (rows.ncols() as f64).sqrt();
    let row_effects = factors.weighted(Side::Rows, factors.free.end..factors.len()).into_raw_vec_and_offset().0;
    Snapshot { model, pattern: columns, signal, rows: Some(rows), row_effects }
}
