//! Choosing each column's family. Whether a positive column is taken on a log scale is settled by short fits.
//!
//! A column's own skew cannot settle that: mixtures of spectra are skewed, and yet their structure adds.

use std::sync::Arc;

use ndarray::Array2;

use crate::data::columns::Columns;
use crate::data::covariates::Coding;
use crate::data::prepared::{PreparedTable, moments};
use crate::data::reals::{NumberedRows, RealData};
use crate::error::Error;
use crate::family::continuous::Continuous;
use crate::family::latent::{ColumnLaw, Treatment};
use crate::family::margins::{are_graded, continuous, graded};
use crate::family::outliers::Contamination;
use crate::gibbs::normal::start::start_reals;
use crate::gibbs::normal::table::{CodedTable, NoiseModel};
use crate::linalg::gather_columns;
use crate::models::pca::BayesianPca;
use crate::row_rng::scramble;
use crate::run::scout::scout_rng;
use crate::settings::Settings;

/// Below this spread of its logarithms, a column is much the same on either scale.
const LEAST_LOG_SD: f64 = 0.03;
/// The size of a trial: about this many cells, at least this many rows, and at most this many components.
const TRIAL_CELLS: usize = 40_000;
const TRIAL_ROWS: usize = 300;
const TRIAL_COMPONENTS: usize = 20;
const TRIAL_SWEEPS: usize = 6;
const JUDGED_SWEEPS: usize = 2;
/// The log likelihood that a column must gain, since ties go to the values as they are.
const LEAST_GAIN: f64 = 2.0;
/// The most levels of a column that is to be taken as ordinal.
const MOST_IMPOSED_LEVELS: usize = 1000;

struct Trial<'a> {
    map: &'a Columns,
    rows: NumberedRows,
    terms: Array2<f64>,
    settings: &'a Settings,
}

impl Trial<'_> {
    fn components(&self) -> usize {
        TRIAL_COMPONENTS.min(2 * self.map.rank() / 3).min(self.rows.cells.len() / 3).max(1)
    }

    /// Each column's log likelihood given the other columns, on the scale of the data.
    fn run(&self, laws: &[ColumnLaw]) -> Result<Vec<f64>, Error> {
        let table =
            CodedTable::new(self.map.clone(), laws.to_vec(), NoiseModel::Robust, &self.rows.cells, self.terms.view());
        let (rng, mut fits) = (&mut scout_rng(), vec![0.0; laws.len()]);
        let mut state = start_reals(Arc::new(table), self.settings.priors, self.components(), rng);
        for remaining in (0..TRIAL_SWEEPS).rev() {
            self.settings.control.check()?;
            state.likelihood.settle(&mut state.factors, &state.prior, rng);
            if remaining >= JUDGED_SWEEPS {
                continue;
            }
            state.likelihood.inspect(&state.factors, |column, cells, _| {
                let (law, shares) = (&laws[column], Contamination::of(state.likelihood.outliers.as_ref(), column));
                let present = (0..cells.codes.len())
                    .filter(|&cell| !cells.codes[cell].is_nan() && law.treatment() != Treatment::Ordinal);
                let fit = |cell: usize| {
                    law.density(cells.codes[cell], cells.means[cell], cells.sds[cell], shares).value
                        + law.log_jacobian(cells.codes[cell])
                };
                fits[column] += present.map(fit).sum::<f64>() / JUDGED_SWEEPS as f64;
            });
        }
        Ok(fits)
    }

    /// Of taking all the candidates as they are, all as logarithms, and each as suits it, the likeliest.
    fn choose(&self, plain: Vec<ColumnLaw>, candidates: &[(usize, Continuous)]) -> Result<Vec<ColumnLaw>, Error> {
        let with = |chosen: &[&(usize, Continuous)]| {
            let mut laws = plain.clone();
            chosen.iter().for_each(|(column, law)| laws[*column] = ColumnLaw::Continuous(law.clone()));
            laws
        };
        let all: Vec<_> = candidates.iter().collect();
        let (as_they_are, as_logarithms) = rayon::join(|| self.run(&plain), || self.run(&with(&all)));
        let (as_they_are, as_logarithms) = (as_they_are?, as_logarithms?);
        let some: Vec<_> = candidates
            .iter()
            .filter(|(column, _)| as_logarithms[*column] > as_they_are[*column] + 2.0 * LEAST_GAIN)
            .collect();
        // Two short fits of one model differ by about the root of the number of loadings.
        let chance = ((self.components() * plain.len()) as f64).sqrt();
        let worth = |fits: &[f64], logged: usize| fits.iter().sum::<f64>() - LEAST_GAIN * logged as f64 - chance;
        let mut options = vec![(as_they_are.iter().sum::<f64>(), Vec::new()), (worth(&as_logarithms, all.len()), all)];
        let hope: f64 = some.iter().map(|(column, _)| as_logarithms[*column] - as_they_are[*column] - LEAST_GAIN).sum();
        if some.len() < candidates.len() && hope > chance {
            options.push((worth(&self.run(&with(&some))?, some.len()), some));
        }
        let best = options
            .into_iter()
            .filter(|option| option.0.is_finite())
            .max_by(|first, second| first.0.total_cmp(&second.0));
        Ok(with(&best.unwrap_or_default().1))
    }
}

/// The law of each of the model's columns.
pub(crate) fn choose_laws(
    data: &RealData,
    prepared: &PreparedTable,
    model: &BayesianPca,
) -> Result<Vec<ColumnLaw>, Error> {
    let (map, originals) = (&prepared.map, prepared.map.originals());
    let mut imposed = vec![None; originals.len()];
    for &(column, treatment) in &model.options.treatments {
        let absent = || Error::Setting(format!("there is no column {} to take as {treatment:?}", column + 1));
        map.columns
            .get(column)
            .ok_or_else(absent)?
            .source
            .into_iter()
            .for_each(|source| imposed[source] = Some(treatment));
    }
    let (mut laws, mut candidates) = (Vec::new(), Vec::new());
    for (source, (values, is_graded)) in prepared.sorted.iter().zip(are_graded(&prepared.sorted)).enumerate() {
        let refusal = |problem: &str| {
            Error::Setting(format!("{} cannot be taken as asked: {problem}", data.name(&[originals[source]])))
        };
        let as_it_is =
            || ColumnLaw::Continuous(continuous(values, false).unwrap_or_else(|| Continuous::plain(moments(values))));
        laws.push(match imposed[source] {
            // A dependence holds among the values as they are.
            None | Some(Treatment::Real) if map.is_constrained(source) => {
                ColumnLaw::Continuous(Continuous::plain(moments(values)))
            }
            Some(_) if map.is_constrained(source) => {
                return Err(refusal("it is an exact sum of other columns, or a part of one"));
            }
            Some(Treatment::Log) => ColumnLaw::Continuous(
                continuous(values, true).ok_or_else(|| refusal("a log scale needs values that are not negative"))?,
            ),
            Some(Treatment::Ordinal) if values.chunk_by(|one, next| one == next).count() > MOST_IMPOSED_LEVELS => {
                return Err(refusal("an ordinal column may have at most 1000 levels"));
            }
            Some(Treatment::Ordinal) => ColumnLaw::Graded(graded(values)),
            None if is_graded => ColumnLaw::Graded(graded(values)),
            Some(Treatment::Real) if is_graded => ColumnLaw::Continuous(Continuous::plain(moments(values))),
            Some(Treatment::Real) => as_it_is(),
            None => {
                candidates
                    .extend(continuous(values, true).filter(|law| law.unit > LEAST_LOG_SD).map(|law| (source, law)));
                as_it_is()
            }
        });
    }
    if candidates.is_empty() {
        return Ok(laws);
    }
    let step = prepared.rows.cells.len_of_cells() / TRIAL_CELLS;
    let step = step.min(prepared.rows.cells.len() / TRIAL_ROWS).max(1);
    let rows = prepared.rows.filter(|row, _| scramble(row as u64).is_multiple_of(step as u64));
    let terms = gather_columns(Coding::learn(&data.covariates, data.rows_seen())?.1.view(), &rows.numbers);
    Trial { map, rows, terms, settings: &model.settings }.choose(laws, &candidates)
}
