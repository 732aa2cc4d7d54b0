//! From scores back to the values that they stand for, by how each column was taken.

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, s};
use statrs::distribution::{ContinuousCDF, Normal};
use stickbreak_zoo::{Error, Fit, Question, Treatment};

/// About so many rows give a column's level, or its grades and their shares.
const ROWS: usize = 4000;
/// A graded column's latent values have unit variance, of which at least this much is noise.
const LEAST_NOISE: f64 = 1e-4;

/// The expected values of rows that have these scores and are otherwise typical, in the data's own units.
pub(crate) fn expected_values(fit: &Fit, scores: ArrayView2<'_, f64>) -> Result<Array2<f64>, Error> {
    if fit.question() == Question::MeanImage {
        return Err(Error::NoRowsToProject);
    }
    let (loadings, treatments, scales) = (fit.loadings(), fit.treatments(), fit.score_scales());
    if scores.ncols() != scales.len() {
        return Err(Error::Shape(format!("X has {} columns, but the fit has {} scores", scores.ncols(), scales.len())));
    }
    let whitened = &scores / &ArrayView1::from(&scales).mapv(|scale| scale.max(f64::MIN_POSITIVE));
    let mut values = whitened.dot(&loadings.t());
    let simulated = treatments.contains(&Some(Treatment::Ordinal)).then(|| fit.simulate(ROWS, 0)).transpose()?;
    let fitted = fit.components().scores.as_ref().map(|scores| &scores.mean);
    let fitted = fitted.map(|rows| rows.slice(s![..;rows.nrows().div_ceil(ROWS).max(1), ..]));

    for (column, mut signal) in values.columns_mut().into_iter().enumerate() {
        let (mean, own) = (fit.observed_mean()[column], loadings.row(column));
        // On a log scale the signal multiplies, by factors whose average is what the column's mean already holds.
        let mut multiply = |average: f64| signal.mapv_inplace(|signal| mean * signal.exp() / average);
        match (fitted, treatments.get(column).copied().flatten(), &simulated) {
            (Some(rows), ..) => multiply(rows.dot(&own).exp().mean().unwrap_or(1.0)),
            (_, Some(Treatment::Log), _) => multiply((0.5 * own.dot(&own)).exp()),
            (_, Some(Treatment::Ordinal), Some(simulated)) => grade(signal, simulated.column(column), own.dot(&own)),
            _ => signal += mean,
        }
    }
    Ok(values)
}

/// Turns latent means into expected grades: the lowest, plus each step times the chance of passing its threshold.
fn grade(mut signal: ArrayViewMut1<'_, f64>, simulated: ArrayView1<'_, f64>, explained: f64) {
    let (normal, noise, mut grades) =
        (Normal::standard(), (1.0 - explained).max(LEAST_NOISE).sqrt(), simulated.to_vec());
    grades.sort_by(f64::total_cmp);
    let rises = grades.windows(2).zip(1..).filter(|(pair, _)| pair[1] > pair[0]);
    let steps: Vec<[f64; 2]> = rises
        .map(|(pair, below)| [pair[1] - pair[0], normal.inverse_cdf(f64::from(below) / grades.len() as f64)])
        .collect();
    signal.mapv_inplace(|mean| {
        grades[0] + steps.iter().map(|[step, threshold]| step * normal.cdf((mean - threshold) / noise)).sum::<f64>()
    });
}
