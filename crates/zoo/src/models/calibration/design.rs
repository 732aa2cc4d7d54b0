//! The layout of simulated data.

use ndarray::{Array1, Array2};

use crate::data::covariates::{Coding, Covariates};
use crate::error::Error;
use crate::family::continuous::Continuous;
use crate::family::latent::ColumnLaw;
use crate::run::truncation::MOST_COMPONENTS;

/// Far more than a thousand fits could be waited for.
const MOST_CELLS: usize = 10_000_000;

/// All that a calibration holds fixed about its data: their shape, their gaps and their exposure.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Design {
    /// A stack has one row for each image, and one column for each pixel.
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) image: Option<(usize, usize)>,
    is_gap: fn(usize, usize) -> bool,
    exposure: Option<fn(usize) -> f64>,
    /// The family of each real column.
    pub(crate) law: fn(usize) -> ColumnLaw,
    pub(crate) with_covariates: bool,
    pub(crate) ignores_outliers: bool,
}

impl Design {
    /// A table with no gaps.
    pub fn table(rows: usize, columns: usize) -> Self {
        Self {
            rows,
            columns,
            image: None,
            is_gap: |_, _| false,
            exposure: None,
            law: |_| ColumnLaw::Continuous(Continuous::plain([0.0, 1.0])),
            with_covariates: false,
            ignores_outliers: false,
        }
    }

    /// A stack of images with no gaps.
    pub fn stack(images: usize, height: usize, width: usize) -> Self {
        Self { image: Some((height, width)), ..Self::table(images, height.saturating_mul(width)) }
    }

    /// Leaves out the cells that `is_gap` picks by row and column, or by image and pixel, counting from 0.
    pub fn gaps(self, is_gap: fn(usize, usize) -> bool) -> Self {
        Self { is_gap, ..self }
    }

    /// Multiplies the mean counts of each row, or each image, by its exposure.
    pub fn exposure(self, exposure: fn(usize) -> f64) -> Self {
        Self { exposure: Some(exposure), ..self }
    }

    pub(crate) fn laws(self, law: fn(usize) -> ColumnLaw) -> Self {
        Self { law, ..self }
    }

    /// Fits plain normal noise to real values that have outliers: a fault, for a calibration to catch.
    #[doc(hidden)]
    pub fn ignoring_outliers(self) -> Self {
        Self { ignores_outliers: true, ..self }
    }

    /// Gives the rows a numeric covariate, and one of two levels.
    pub fn covariates(self) -> Self {
        Self { with_covariates: true, ..self }
    }

    /// Those covariates, if there are any, and their terms x rows.
    pub(crate) fn covariates_and_terms(&self) -> Result<(Covariates, Array2<f64>), Error> {
        let (ages, levels) = (0..self.rows).map(|row| (row as f64, Some((row % 2).to_string()))).unzip();
        let all = if self.with_covariates {
            Covariates::new().numeric("age", ages).categorical("batch", levels)
        } else {
            Covariates::new()
        };
        let (_, terms) = Coding::learn(&all, self.rows)?;
        Ok((all, terms))
    }

    /// Each row's exposure, if there is one.
    pub(crate) fn exposures(&self) -> Option<Array1<f64>> {
        self.exposure.map(|exposure| Array1::from_shape_fn(self.rows, exposure))
    }

    /// Data of this layout, with NaN in the gaps.
    pub(crate) fn fill(&self, mut cell: impl FnMut(usize, usize) -> f64) -> Array2<f64> {
        let value = |(row, column)| if (self.is_gap)(row, column) { f64::NAN } else { cell(row, column) };
        Array2::from_shape_fn((self.rows, self.columns), value)
    }

    pub(crate) fn validate(&self, components: usize) -> Result<(), Error> {
        Error::limit("the number of simulated cells", self.rows.saturating_mul(self.columns), MOST_CELLS)?;
        Error::limit("the number of components", components, MOST_COMPONENTS)?;
        let cells = self.fill(|_, _| 0.0);
        if cells.is_empty() || cells.columns().into_iter().any(|column| column.iter().all(|cell| cell.is_nan())) {
            return Err(Error::Shape("a calibration needs a value in every column or pixel".into()));
        }
        if components == 0 {
            return Err(Error::Setting(
                "a calibration needs its number of components, which is part of the prior".into(),
            ));
        }
        Ok(())
    }
}

impl std::fmt::Display for Design {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.image {
            Some((height, width)) => write!(formatter, "{} of {height} x {width}", self.rows),
            None => write!(formatter, "{} x {}", self.rows, self.columns),
        }
    }
}
