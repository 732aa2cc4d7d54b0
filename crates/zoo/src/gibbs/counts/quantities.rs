//! What a draw of a factorization reports.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use stickbreak_autodiff::kernels::sum;

use crate::gibbs::counts::Counts;
use crate::gibbs::counts::contamination::CountOutliers;
use crate::gibbs::counts::problem::CountProblem;
use crate::gibbs::counts::survey::Extra;
use crate::linalg::{
    Real, add_product, centre_rows, gram, product, pseudo_inverse, row_major, scale_columns, singular_values,
};
use crate::numeric::mean;
use crate::signal::factors::{Factors, Side, Sides};
use crate::signal::record::{Record, Role, Snapshot};
use crate::signal::row_model::RowModel;
use crate::signal::strength::{SharedSignal, reduced};

/// The two factors of the pattern M = rowsᵀ·columns, and what was taken off the first.
struct Pattern {
    rows: Array2<f64>,
    columns: Array2<f64>,
    centre: Vec<f64>,
    /// Terms x components.
    slopes: Array2<f64>,
}

impl Pattern {
    /// What M shares with the effects and with the covariates is not a dimension, so it is taken off.
    fn new(problem: &CountProblem, factors: &Factors) -> Self {
        let mut rows = row_major(factors.part(Side::Rows, factors.free.clone()));
        let (columns, terms) = (factors.weighted(Side::Columns, factors.free.clone()), &problem.terms);
        // A sample of the rows may lack a level of a covariate.
        let slopes = product(pseudo_inverse(gram(terms.view()).view()).view(), product(terms.view(), rows.t()).view());
        add_product(&mut rows, -1.0, slopes.t(), terms.view());
        if !problem.with_effects {
            return Self { centre: vec![0.0; rows.nrows()], rows, columns, slopes };
        }
        let (rows, centre) = centre_rows(rows);
        Self { rows, columns: centre_rows(columns).0, centre, slopes }
    }
}

/// The pattern in units of noise, given the information summed along each row and each column.
fn shared_signal(counts: &Counts, pattern: &Pattern, margins: [&[f64]; 2]) -> SharedSignal {
    let (problem, mut margins) = (&counts.problem, margins.map(<[f64]>::to_vec));
    if let Some(outliers) = &counts.outliers {
        margins[1].iter_mut().zip(&outliers.kept).for_each(|(margin, kept)| *margin *= kept);
    }
    // Scaling by the margins of the information, rather than cell by cell, keeps the rank.
    let total = sum(&margins[1]);
    // In an image, or without effects, one bright line is a pattern like any other.
    let has_effects = problem.with_effects && !problem.is_stack;
    let leverages = margins.map(|margins| (ArrayView1::from(&margins).to_owned() / sum(&margins)).to_vec());
    let scaled = [(&pattern.rows, &leverages[0]), (&pattern.columns, &leverages[1])].map(|(vectors, leverages)| {
        let levels =
            if has_effects { vectors.dot(&ArrayView1::from(leverages)) } else { Array1::zeros(vectors.nrows()) };
        let scales: Vec<f64> = leverages.iter().map(|leverage| (leverage * total.sqrt()).sqrt()).collect();
        scale_columns(vectors.clone() - levels.insert_axis(Axis(1)), &scales)
    });
    let sides: Vec<(Side, Vec<f64>)> = Side::BOTH.into_iter().zip(leverages).filter(|_| has_effects).collect();
    SharedSignal::new(Sides(scaled), &sides, problem.threshold)
}

/// The same under the information that warm-up found typical, which costs no pass.
pub(crate) fn typical_shared_signal(counts: &Counts, factors: &Factors) -> SharedSignal {
    shared_signal(counts, &Pattern::new(&counts.problem, factors), Side::BOTH.map(|side| &*counts.typical[side].own))
}

pub(crate) fn record(counts: &Counts, factors: &Factors, threshold: f64) -> Record {
    let problem = &*counts.problem;
    let (pattern, survey) = (Pattern::new(problem, factors), counts.survey(factors, Some(Extra::Terms)));
    let shared = shared_signal(counts, &pattern, [&survey.own, &survey.across]);
    let spectrum = singular_values(reduced(&pattern.rows, &shared.keep(pattern.columns)).view());
    let mut record = Record::new(survey.terms + counts.log_normaliser(), shared.strengths, threshold);
    record.vector("singular_value", Role::Spectrum { power: 1 }, spectrum);
    record.scalar("intercept", Role::Gate, counts.intercept);
    if problem.is_overdispersed() {
        let values = counts.dispersions.values();
        record.scalar("dispersion", Role::Gate, mean(&values));
        record.typical_dispersion = (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp();
    }
    if let Some(CountOutliers { shares, .. }) = &counts.outliers {
        let dropouts: Vec<f64> = shares.end_shares.iter().map(|shares| shares[0]).collect();
        record.scalar("dispersion_spread", Role::Reported, counts.dispersions.spread);
        record.scalar("dropout_share", Role::Reported, mean(&dropouts));
        record.scalar("stray_share", Role::Reported, shares.stray_share);
    }
    if problem.with_effects {
        record.scalar("row_effect_sd", Role::Reported, factors.log_weights[factors.len() - 1].exp());
        record.scalar("column_effect_sd", Role::Reported, factors.log_weights[0].exp());
    }
    record
}

pub(crate) fn snapshot(counts: &Counts, factors: &Factors) -> Snapshot {
    let (problem, Pattern { rows, columns, centre, slopes }) =
        (&*counts.problem, Pattern::new(&counts.problem, factors));
    let known = factors.offsets(Side::Rows);
    let (effects, covariates) = known.view().split_at(Axis(0), usize::from(problem.with_effects));
    let mut model = RowModel {
        design: factors.design(Side::Rows),
        offset: (effects.sum_axis(Axis(0)) + counts.intercept).to_vec(),
        noise: counts.dispersions.values(),
        centre,
        covariates: row_major(covariates),
        centre_slopes: slopes,
        outliers: counts.outliers.as_ref().map(|outliers| outliers.shares.clone()),
        ..RowModel::default()
    };
    if problem.is_stack {
        // A row of a stack is a whole image, which has no unknowns of its own.
        let unknowns = row_major(factors.part(Side::Rows, factors.latent(Side::Rows)));
        model.offset = model.linear(&unknowns, &Array2::ones((1, unknowns.ncols()))).into_raw_vec_and_offset().0;
        [model.design, model.covariates] = [(); 2].map(|()| Array2::zeros((0, model.offset.len())));
    }
    let columns = typical_shared_signal(counts, factors).keep(columns);
    let signal = reduced(&rows, &columns) / (rows.ncols() as f64).sqrt();
    let row_effects = factors.weighted(Side::Rows, factors.free.end..factors.len()).into_raw_vec_and_offset().0;
    Snapshot { model, pattern: columns, signal, variances: Vec::new(), rows: Some(rows.mapv(f32::of)), row_effects }
}
