//! Reading an input for a fit, which asks more of it than that its cells be numbers.

use std::sync::OnceLock;

use ndarray::Array2;

use super::check::CellCheck;
use super::description::Description;
use super::input::{Input, Table};
use super::options::Values;
use super::review::{Findings, Trimmed};
use super::source::Carry;
use super::sparse::{Sparse, SparseCounts};
use super::square::{self, Square};
use crate::error::{Error, Result};
use crate::words;

const AS_IT_STANDS: &str = "--as-is fits the table as it stands";

impl Input {
    /// Runs `gather`, which reads the input. If that shows lines that are sums of others, runs it again without them,
    /// and returns the input that lacks them. Fails if the table looks like something other than observations.
    pub fn gather_with<T>(
        mut self,
        gather: impl Fn(&Self) -> Result<(T, Description)>,
    ) -> Result<(Self, T, Description)> {
        let (path, options) = (self.outline().path.clone(), self.options.clone());
        if let Some(doubt) = self.outline().doubt.as_ref().filter(|_| !options.as_is) {
            return Err(Error::file(&path, format!("{doubt}. {AS_IT_STANDS}")));
        }
        if self.outline().has_vectors && options.values == Values::Counts && self.image_shape().is_none() {
            self.source = Box::new(Sparse::collect(&self)?);
        }
        let is_table = self.image_shape().is_none() && options.observations.is_none() && self.source.sparse().is_none();
        self.findings = (is_table && !options.as_is).then(OnceLock::new);
        let (data, mut description) = gather(&self)?;
        let Some(findings) = self.findings.take().and_then(OnceLock::into_inner) else {
            return Ok((self, data, description));
        };
        match findings.square {
            // Counts of pairs, such as of words that occur together, are often factorized on purpose.
            Some(square) if options.values == Values::Counts => {
                description.notes.push(format!("The table {}.", square.describe()));
            }
            Some(square) => {
                let advice = match square {
                    Square::Correlations | Square::Covariances => {
                        "Give --observations N, the number of rows that it was computed from"
                    }
                    _ => "Fit the data that it was computed from",
                };
                return Err(Error::file(&path, format!("it {}. {advice}. {AS_IT_STANDS}", square.describe())));
            }
            None => {}
        }
        if findings.rows.is_empty() && findings.columns.is_empty() {
            return Ok((self, data, description));
        }
        drop(data);
        let notes = self.name_sums(&findings)?;
        let trimmed = Self::new(Box::new(Trimmed::new(self.source, findings, notes)), &options);
        let (data, description) = gather(&trimmed)?;
        Ok((trimmed, data, description))
    }

    fn name_sums(&self, Findings { rows, columns, .. }: &Findings) -> Result<Vec<String>> {
        let mut names: Vec<_> = rows.iter().map(|row| format!("row {}", row + 1)).collect();
        if !rows.is_empty() && !self.outline().labels.is_empty() {
            let mut first = 0;
            self.source.scan(Carry::Labels, &mut |block| {
                for (row, name) in rows.iter().zip(&mut names).filter(|(row, _)| **row >= first) {
                    let label = block.labels.iter().map(|cells| cells.get(row - first)).find(|cell| !cell.is_empty());
                    label.into_iter().for_each(|label| *name = format!("{label} ({name})"));
                }
                first += block.values.nrows();
                Ok(())
            })?;
        }
        let columns = columns.iter().map(|&column| self.features().name(column)).collect();
        let note = |(lines, names): (&str, Vec<String>)| {
            (!names.is_empty()).then(|| {
                format!("Set aside, as sums of other {lines}: {}. --as-is overrides this.", words::list(names))
            })
        };
        Ok([("rows", names), ("columns", columns)].into_iter().filter_map(note).collect())
    }

    /// The input as a correlation or covariance matrix of so many observations. One triangle is enough.
    pub fn covariance(&self, observations: usize) -> Result<(Array2<f64>, Description)> {
        let Table { values, mut description, .. } = self.collect()?;
        let refusal = |problem: String| {
            Error::file(
                &description.path,
                format!("--observations is for a correlation or covariance matrix, but {problem}"),
            )
        };
        let (rows, columns) = values.dim();
        if rows != columns {
            return Err(refusal(format!(
                "this has {} and {}",
                words::count(rows, "row"),
                words::count(columns, "column")
            )));
        }
        let kind = match Square::of(values.view()) {
            Some(Square::Correlations) => "correlations",
            Some(Square::Covariances) => "covariances",
            Some(_) => return Err(refusal("this one's diagonal does not hold variances".to_owned())),
            None => return Err(refusal("this one is not symmetric, or has under three rows".to_owned())),
        };
        let matrix = square::completed(values.view());
        if let Some(((row, column), _)) = matrix.indexed_iter().find(|(_, cell)| cell.is_nan()) {
            return Err(self.source.locate(row, column).error("the matrix has a gap here, in both triangles"));
        }
        description.format = format!("{kind} in {}", description.format);
        (description.rows, description.missing, description.labels) = (observations, 0, Vec::new());
        Ok((matrix, description))
    }

    /// The counts of a sparse input, at a cost in proportion to its entries. `None` if it is not one, or has gaps.
    pub fn sparse_counts(&self) -> Result<Option<(SparseCounts, Description)>> {
        let Some(matrix) = self.source.sparse() else { return Ok(None) };
        let counts = matrix.counts(&CellCheck::new(&self.options), |row, column| self.source.locate(row, column))?;
        Ok(counts.map(|counts| (counts, self.describe(matrix.rows(), 0))))
    }
}
