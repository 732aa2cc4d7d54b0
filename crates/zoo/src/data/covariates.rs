//! What is known about each row beside its cells, and how that becomes columns of numbers.

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayView1, ArrayView2, s};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::linalg::{cholesky, gram, row_major};
use crate::numeric::mean;

/// A term is determined by the earlier ones when they leave less than this share of its variance.
const LEAST_OWN_SHARE: f64 = 1e-9;
const MOST_TERMS: usize = 500;

#[derive(Debug, Clone, PartialEq)]
enum Values {
    Numeric(Vec<f64>),
    Categorical(Vec<Option<String>>),
}

/// Named facts about each row, such as its batch or its age. Their effects are fitted, and not counted as dimensions.
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Covariates(Vec<(String, Values)>);

impl Covariates {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one with a number for each row. Its effect is linear.
    pub fn numeric(mut self, name: impl Into<String>, values: Vec<f64>) -> Self {
        self.0.push((name.into(), Values::Numeric(values)));
        self
    }

    /// Adds one with a level for each row. Each level has its own effect.
    pub fn categorical(mut self, name: impl Into<String>, levels: Vec<Option<String>>) -> Self {
        self.0.push((name.into(), Values::Categorical(levels)));
        self
    }

    /// Those of some rows, which must exist.
    pub fn select(&self, rows: &[usize]) -> Self {
        let select = |(name, values): &(String, Values)| {
            let chosen = match values {
                Values::Numeric(all) => Values::Numeric(rows.iter().map(|&row| all[row]).collect()),
                Values::Categorical(all) => Values::Categorical(rows.iter().map(|&row| all[row].clone()).collect()),
            };
            (name.clone(), chosen)
        };
        Self(self.0.iter().map(select).collect())
    }
}

impl Values {
    fn check(&self, name: &str, rows: usize) -> Result<(), Error> {
        let (length, gap) = match self {
            Self::Numeric(values) => (values.len(), values.iter().position(|value| !value.is_finite())),
            Self::Categorical(levels) => (levels.len(), levels.iter().position(Option::is_none)),
        };
        if length != rows {
            return Err(Error::Shape(format!("the covariate {name:?} has {length} values, for {rows} rows")));
        }
        gap.map_or(Ok(()), |row| Err(Error::CovariateGap { name: name.into(), row }))
    }
}

/// How one covariate becomes terms of mean 0.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Code {
    name: String,
    /// In order. Each after the first has a term. A numeric covariate has none.
    levels: Vec<String>,
    centres: Vec<f64>,
    unit: f64,
}

/// How a fit's covariates become terms.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Coding(Vec<Code>);

impl Code {
    fn learn(name: &str, values: &Values) -> Self {
        match values {
            Values::Numeric(values) => {
                let (centre, unit) = (mean(values), ArrayView1::from(values).std(0.0));
                Self { name: name.into(), levels: Vec::new(), centres: vec![centre], unit }
            }
            Values::Categorical(cells) => {
                let mut counts = BTreeMap::<&String, f64>::new();
                cells.iter().flatten().for_each(|level| *counts.entry(level).or_default() += 1.0);
                let centres = counts.values().skip(1).map(|count| count / cells.len() as f64).collect();
                Self { name: name.into(), levels: counts.into_keys().cloned().collect(), centres, unit: 1.0 }
            }
        }
    }

    /// Appends its terms, each with a value for every row.
    fn encode(&self, values: &Values, terms: &mut Vec<f64>) -> Result<(), Error> {
        match values {
            Values::Numeric(values) if self.levels.is_empty() => {
                terms.extend(values.iter().map(|value| (value - self.centres[0]) / self.unit));
            }
            Values::Categorical(cells) if !self.levels.is_empty() => {
                let place = |(row, level): (usize, &String)| {
                    let unseen = |_| Error::UnseenLevel { name: self.name.clone(), level: level.clone(), row };
                    self.levels.binary_search(level).map_err(unseen)
                };
                let places = cells.iter().flatten().enumerate().map(place).collect::<Result<Vec<usize>, Error>>()?;
                for (level, centre) in (1..).zip(&self.centres) {
                    terms.extend(places.iter().map(|&place| f64::from(place == level) - centre));
                }
            }
            _ => {
                let kind = if self.levels.is_empty() { "numeric" } else { "categorical" };
                return Err(Error::Setting(format!("the covariate {:?} was {kind} in the fit", self.name)));
            }
        }
        Ok(())
    }
}

impl Coding {
    /// The coding that suits these covariates, and their terms under it.
    pub(crate) fn learn(covariates: &Covariates, rows: usize) -> Result<(Self, Array2<f64>), Error> {
        covariates.0.iter().try_for_each(|(name, values)| values.check(name, rows))?;
        let coding = Self(covariates.0.iter().map(|(name, values)| Code::learn(name, values)).collect());
        Error::limit("the number of covariates and their levels", coding.terms(), MOST_TERMS.min(rows / 2))?;
        let terms = coding.encode(Some(covariates), rows)?;
        let (products, mut end) = (gram(terms.view()), 0);
        for code in &coding.0 {
            end += code.centres.len();
            let is_sound = |upper: Array2<f64>| {
                upper.diag().iter().zip(products.diag()).all(|(own, all)| own * own > LEAST_OWN_SHARE * all)
            };
            let varies = !code.centres.is_empty() && code.unit > 1e-14 * code.centres[0].abs();
            if !varies || !cholesky(row_major(products.slice(s![..end, ..end]))).is_some_and(is_sound) {
                let others = coding.0.iter().take_while(|other| varies && !std::ptr::eq(*other, code));
                let others = others.map(|other| other.name.clone()).collect();
                return Err(Error::DeterminedCovariate { name: code.name.clone(), others });
            }
        }
        Ok((coding, terms))
    }

    pub(crate) fn terms(&self) -> usize {
        self.0.iter().map(|code| code.centres.len()).sum()
    }

    /// Each covariate's name, and whether it is categorical.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0.iter().map(|code| (code.name.as_str(), !code.levels.is_empty()))
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.0.iter().all(|code| code.centres.len() == code.levels.len().saturating_sub(1).max(1))
    }

    /// Terms x rows. Covariates are matched by name, and any that the fit lacks are passed over.
    pub(crate) fn encode(&self, covariates: Option<&Covariates>, rows: usize) -> Result<Array2<f64>, Error> {
        let mut terms = Vec::with_capacity(self.terms() * rows);
        for code in &self.0 {
            let given = covariates.and_then(|covariates| covariates.0.iter().find(|(name, _)| *name == code.name));
            let absent = || Error::Setting(format!("the fit has the covariate {:?}, so these rows need it", code.name));
            let (name, values) = given.ok_or_else(absent)?;
            values.check(name, rows)?;
            code.encode(values, &mut terms)?;
        }
        Ok(Array2::from_shape_vec((self.terms(), rows), terms).expect("one value for each term and row"))
    }
}

/// A line of ones above some terms, if `with_ones`.
pub(crate) fn known_vectors(terms: ArrayView2<'_, f64>, with_ones: bool) -> Array2<f64> {
    let first = usize::from(with_ones);
    let mut known = Array2::ones((first + terms.nrows(), terms.ncols()));
    known.slice_mut(s![first.., ..]).assign(&terms);
    known
}
