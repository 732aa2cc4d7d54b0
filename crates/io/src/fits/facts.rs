//! The label columns that a model reads: each row's exposure, and its covariates.

use std::collections::HashSet;
use std::path::PathBuf;

use arrow_schema::DataType;
use ndarray::{Array2, ArrayView2};
use stickbreak_zoo::{Covariates, Fit, NewRows, Query};

use crate::error::{Error, Result};
use crate::read::{Carry, CovariateKind, Input, NumberFormat};
use crate::texts::Texts;
use crate::words;

/// Whole numbers with no more distinct values than this are taken for codes, such as of batches.
const MOST_CODES: usize = 12;

struct Covariate {
    name: String,
    /// Its place among the labels.
    position: usize,
    /// `None` until its cells have been seen.
    kind: Option<CovariateKind>,
}

/// Reads the exposures and the covariates of the blocks of one pass, in order.
pub(super) struct RowFacts {
    path: PathBuf,
    /// The column's name and its place among the labels.
    exposure: Option<(String, usize)>,
    covariates: Vec<Covariate>,
    /// The covariates' cells in the rows that have been gathered.
    gathered: Vec<Texts>,
    format: NumberFormat,
    rows_done: usize,
}

fn position(input: &Input, role: &str, name: &str) -> Result<usize> {
    let problem = || format!("the {role} {name:?} must be a column of a wide table, or a label of its rows");
    input.label_position(name).ok_or_else(|| Error::file(&input.outline().path, problem()))
}

impl RowFacts {
    fn new(input: &Input, covariates: Vec<Covariate>) -> Result<Self> {
        let find = |name: &String| Ok((name.clone(), position(input, "exposure", name)?));
        Ok(Self {
            path: input.outline().path.clone(),
            exposure: input.options().exposure.as_ref().map(find).transpose()?,
            gathered: covariates.iter().map(|_| Texts::default()).collect(),
            covariates,
            format: NumberFormat::new(input.options(), input.outline().decimal),
            rows_done: 0,
        })
    }

    /// For a new fit, with the covariates that the input's options name.
    pub(super) fn to_fit(input: &Input) -> Result<Self> {
        let (labels, mut covariates) = (&input.outline().labels, Vec::<Covariate>::new());
        let columns = if input.options().covariates.is_empty() { Vec::new() } else { input.label_columns()? };
        for (name, kind) in input.options().covariates.iter().map(|given| CovariateKind::split(given)) {
            let run = name.split_once(':').filter(|_| input.label_position(name).is_none());
            let (first, last) = run.unwrap_or((name, name));
            let (first, last) = (position(input, "covariate", first)?, position(input, "covariate", last)?);
            for position in first.min(last)..=first.max(last) {
                let stored = columns[position].stored.as_ref().map(|field| field.data_type());
                let declared = matches!(stored, Some(DataType::Dictionary(..))).then_some(CovariateKind::Categorical);
                covariates.retain(|earlier| earlier.position != position);
                covariates.push(Covariate { name: labels[position].clone(), position, kind: kind.or(declared) });
            }
        }
        Self::new(input, covariates)
    }

    /// For predictions, with the covariates that the fit has.
    pub(super) fn to_predict(input: &Input, fit: &Fit) -> Result<Self> {
        let find = |(name, is_categorical): (&str, bool)| {
            let kind = Some(if is_categorical { CovariateKind::Categorical } else { CovariateKind::Numeric });
            Ok(Covariate { name: name.to_owned(), position: position(input, "covariate", name)?, kind })
        };
        Self::new(input, fit.covariates().into_iter().map(find).collect::<Result<_>>()?)
    }

    /// What a pass must carry for these facts.
    pub(super) fn carry(&self) -> Carry {
        if self.exposure.is_some() || !self.covariates.is_empty() { Carry::Labels } else { Carry::Nothing }
    }

    /// Fails if there are covariates, which this kind of input cannot have.
    pub(super) fn refuse_covariates(&self, kind: &str) -> Result<()> {
        if self.covariates.is_empty() {
            Ok(())
        } else {
            Err(Error::file(&self.path, format!("{kind} takes no covariates")))
        }
    }

    fn exposures(&self, labels: &[Texts]) -> Result<Option<Array2<f64>>> {
        let Some((name, position)) = &self.exposure else { return Ok(None) };
        let parse = |(cell, row): (&str, usize)| {
            self.format
                .parse(cell.as_bytes())
                .filter(|number| number.is_finite() && *number > 0.0)
                .map(|number| [number])
                .ok_or_else(|| {
                    let problem = format!("{} is not a positive number", words::quote(cell));
                    Error::file(&self.path, format!("row {row} of the exposure, {name:?}: {problem}"))
                })
        };
        let exposures: Result<Vec<_>> = labels[*position].iter().zip(self.rows_done + 1..).map(parse).collect();
        Ok(Some(exposures?.into()))
    }

    /// Keeps the next block's covariates, and returns its exposures as rows x 1, if there is an exposure.
    pub(super) fn gather(&mut self, labels: &[Texts]) -> Result<Option<Array2<f64>>> {
        let exposures = self.exposures(labels)?;
        self.rows_done += labels.first().map_or(0, Texts::len);
        self.gathered.iter_mut().zip(&self.covariates).for_each(|(all, own)| all.append(&labels[own.position]));
        Ok(exposures)
    }

    /// The covariates of every row that was gathered. Adds a note on how each was taken.
    pub(super) fn finish(mut self, notes: &mut Vec<String>) -> Result<Covariates> {
        let (mut taken, mut hint) = (Vec::new(), "");
        for (covariate, cells) in self.covariates.iter_mut().zip(&self.gathered) {
            let present = cells.iter().filter(|cell| !self.format.is_missing(cell));
            let numbers: Option<Vec<f64>> = present.map(|cell| self.format.parse(cell.as_bytes())).collect();
            let are_codes = |numbers: &Vec<f64>| {
                let mut seen = HashSet::new();
                numbers
                    .iter()
                    .all(|number| number.fract() == 0.0 && (!seen.insert(*number as i64) || seen.len() <= MOST_CODES))
            };
            if covariate.kind.is_none() && numbers.is_some() {
                hint = " NAME=numeric or NAME=categorical overrides this.";
            }
            let is_numeric = numbers.is_some_and(|numbers| !are_codes(&numbers));
            let guess = if is_numeric { CovariateKind::Numeric } else { CovariateKind::Categorical };
            taken.push(format!("{} ({})", words::quote(&covariate.name), covariate.kind.get_or_insert(guess).name()));
        }
        notes.extend((!taken.is_empty()).then(|| format!("Covariates: {}.{hint}", taken.join(", "))));
        self.covariates(self.gathered.iter(), 0)
    }

    /// `columns` has each covariate's cells, from the row after `first` on.
    fn covariates<'a>(&self, columns: impl Iterator<Item = &'a Texts>, first: usize) -> Result<Covariates> {
        self.covariates.iter().zip(columns).try_fold(Covariates::new(), |all, (Covariate { name, kind, .. }, cells)| {
            if *kind == Some(CovariateKind::Categorical) {
                // pandas writes the code 2 as 2.0 in a column that has ever had a gap.
                let whole = |cell: &'a str| cell.strip_suffix(".0").filter(|rest| rest.parse::<i64>().is_ok());
                let level =
                    |cell: &'a str| (!self.format.is_missing(cell)).then(|| whole(cell).unwrap_or(cell).to_owned());
                return Ok(all.categorical(name, cells.iter().map(level).collect()));
            }
            let parse = |(cell, row): (&str, usize)| {
                let problem = || format!("row {row} of the covariate {name:?}: {} is not a number", words::quote(cell));
                self.format.parse(cell.as_bytes()).ok_or_else(|| Error::file(&self.path, problem()))
            };
            Ok(all.numeric(name, cells.iter().zip(first + 1..).map(parse).collect::<Result<_>>()?))
        })
    }

    /// Runs `prediction` on the next block, whose values are in the fit's order.
    pub(super) fn predict<T>(
        &mut self,
        values: ArrayView2<'_, f64>,
        labels: &[Texts],
        prediction: impl FnOnce(Query<'_>) -> Result<T, stickbreak_zoo::Error>,
    ) -> Result<T> {
        use stickbreak_zoo::Error::{CovariateGap, UnseenLevel};
        let (first, exposure) = (self.rows_done, self.exposures(labels)?);
        let covariates = self.covariates(self.covariates.iter().map(|own| &labels[own.position]), first)?;
        self.rows_done += values.nrows();
        let rows = NewRows { values: values.reborrow(), exposure: exposure.as_ref().map(|exposure| exposure.view()) };
        prediction(rows.given(&covariates)).map_err(|mut reason| {
            if let CovariateGap { row, .. } | UnseenLevel { row, .. } = &mut reason {
                *row += first;
            }
            Error::model(&self.path)(reason)
        })
    }
}
