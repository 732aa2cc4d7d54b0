//! Putting a saved fit to work on files: imputing, projecting and simulating.

use std::collections::HashMap;
use std::path::Path;

use ndarray::{Array2, CowArray, Ix2};
use stickbreak_zoo::{Control, Estimate, Imputation, NewRows, Question};

use super::exposure::Exposure;
use super::saved::SavedFit;
use super::tables::EstimateWriter;
use crate::error::{Error, Result};
use crate::read::{Carry, Description, Expected, Input, ReadOptions, Values};
use crate::table::{Block, Column, Content, Features, LabelType, Texts};
use crate::words;
use crate::write::TableWriter;

const SIMULATED_CELLS_AT_ONCE: usize = 1 << 21;

/// An input whose columns are matched to those of a fit.
pub struct NewInput<'a> {
    saved: &'a SavedFit,
    input: Input,
    /// For each of the fit's columns, its place in the input.
    places: Vec<Option<usize>>,
}

/// Where to write an interval for each filled cell, and the probability that it should hold.
#[derive(Clone, Copy, Debug)]
pub struct Intervals<'a> {
    /// A `.parquet`, `.csv` or `.tsv` file.
    pub path: &'a Path,
    /// Such as 0.9.
    pub level: f64,
}

impl SavedFit {
    /// Opens more data of the kind that was fitted. What `options` leaves unsaid is as it was for the fit.
    pub fn open(&self, path: &Path, options: &ReadOptions) -> Result<NewInput<'_>> {
        let (earlier, mut options) = (&self.options, options.clone());
        options.values = earlier.values;
        options.missing.extend_from_slice(&earlier.missing);
        options.transpose |= earlier.transpose;
        options.shape = options.shape.or(self.description.image_shape);
        options.absent = options.absent.or(earlier.absent);
        options.exposure = options.exposure.or_else(|| earlier.exposure.clone());
        // Another file may well be written another way.
        if path.file_name() == self.description.path.file_name() && options.dialect == Default::default() {
            options.dialect = earlier.dialect.clone();
        }
        let expected = Expected { features: &self.features, labels: &self.description.labels, long: &earlier.long };
        let input = Input::open_expecting(path, &options, Some(expected))?;
        let places = match_columns(&self.features, input.features()).ok_or_else(|| {
            let describe = |features: &Features| format!("{} ({})", features.len(), words::list(features.names()));
            let (given, fitted) = (describe(input.features()), describe(&self.features));
            Error::file(path, format!("its columns do not match the fit's: it has {given}, and the fit has {fitted}"))
        })?;
        Ok(NewInput { saved: self, input, places })
    }

    /// Fails, before any input is read, if this fit cannot score rows.
    pub fn check_projects(&self) -> Result<()> {
        match self.fit.question() {
            Question::MeanImage => Err(Error::model(&self.description.path)(stickbreak_zoo::Error::NoRowsToProject)),
            _ => Ok(()),
        }
    }

    /// Writes `rows` posterior predictive rows or images. Images without column names are written in long form.
    pub fn simulate(&self, out: &Path, rows: usize, seed: u64, control: &Control) -> Result<()> {
        let content = if self.options.values == Values::Counts { Content::Integer } else { Content::Real };
        let columns = match self.features {
            Features::Pixels(_) => {
                let keys = ["image", "row", "col"].map(|name| Column::new(name, Content::Integer));
                keys.into_iter().chain([Column::new("value", content)]).collect()
            }
            _ => self.features.names().map(|name| Column::new(name, content)).collect(),
        };
        let mut writer = TableWriter::create(out, columns)?;
        let step = (SIMULATED_CELLS_AT_ONCE / self.features.len()).max(1);
        for (first, block) in (0..rows).step_by(step).zip(0_u64..) {
            control.check().map_err(|_| Error::Interrupted)?;
            // The golden ratio's multiples keep the blocks of nearby seeds apart.
            let seed = seed.wrapping_add(block.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let mut values = self.fit.simulate(step.min(rows - first), seed).map_err(Error::model(out))?;
            if let Features::Pixels([_, width]) = self.features {
                let line = |((image, pixel), &value): ((usize, usize), &f64)| {
                    [(first + image + 1) as f64, (pixel / width + 1) as f64, (pixel % width + 1) as f64, value]
                };
                values = values.indexed_iter().map(line).collect::<Vec<_>>().into();
            }
            writer.write(&[], values.view())?;
        }
        writer.finish()
    }
}

/// By name where both sides have names, and otherwise by position.
fn match_columns(fitted: &Features, given: &Features) -> Option<Vec<Option<usize>>> {
    let places: HashMap<_, _> = given.names().zip(0..).collect();
    let by_name: Vec<_> = fitted.names().map(|name| places.get(&name).copied()).collect();
    let found = by_name.iter().flatten().count();
    match (fitted, given) {
        (Features::Named(_), Features::Named(_)) => (found > 0).then_some(by_name),
        (_, Features::Named(_)) if found == given.len() => Some(by_name),
        _ => (fitted.len() == given.len()).then(|| (0..fitted.len()).map(Some).collect()),
    }
}

impl NewInput<'_> {
    /// Writes each row's scores, with their sds, given whichever cells it has.
    pub fn project(&self, out: &Path) -> Result<Description> {
        let fit = &self.saved.fit;
        let mut writer = EstimateWriter::create(out, self.input.label_columns()?, "score", fit)?;
        let mut exposure = Exposure::new(&self.input, Carry::Labels)?;
        let description = self.input.for_each_batch(Carry::Labels, |block| {
            let Estimate { mean, sd } = self.predict(&block, &mut exposure, |rows| fit.project(rows))?;
            writer.write(&block.labels, mean.view(), sd.view())
        })?;
        writer.finish()?;
        Ok(self.with_notes(description))
    }

    /// Writes the input again with its gaps filled by posterior means, and returns how many were filled.
    pub fn impute(&self, out: &Path, intervals: Option<Intervals<'_>>) -> Result<(Description, usize)> {
        let fit = &self.saved.fit;
        let mut exposure = Exposure::new(&self.input, Carry::Everything)?;
        let mut intervals = intervals.map(|intervals| IntervalWriter::create(intervals, &self.input)).transpose()?;
        let mut filled = 0;
        let description = self.input.rewrite(out, |block| {
            let gaps = self.gaps(&block.values);
            let mean = match &mut intervals {
                Some(writer) => {
                    let imputation =
                        self.predict(block, &mut exposure, |rows| fit.impute_with_intervals(rows, writer.level))?;
                    writer.write(block, &gaps, &imputation, &self.saved.features)?;
                    imputation.mean
                }
                None => self.predict(block, &mut exposure, |rows| fit.impute(rows))?,
            };
            for gap in gaps.iter().filter(|gap| !mean[[gap.row, gap.in_fit]].is_nan()) {
                block.values[[gap.row, gap.in_input]] = mean[[gap.row, gap.in_fit]];
                filled += 1;
            }
            Ok(())
        })?;
        intervals.map(|intervals| intervals.writer.finish()).transpose()?;
        Ok((self.with_notes(description), filled))
    }

    /// Runs `prediction` on a block whose columns are put in the fit's order.
    fn predict<T>(
        &self,
        block: &Block,
        exposure: &mut Exposure,
        prediction: impl FnOnce(NewRows<'_>) -> Result<T, stickbreak_zoo::Error>,
    ) -> Result<T> {
        let is_in_order = self.places.iter().copied().eq((0..block.values.ncols()).map(Some));
        let values: CowArray<'_, f64, Ix2> = if is_in_order {
            block.values.view().into()
        } else {
            let cell = |(row, column): (usize, usize)| {
                self.places[column].map_or(f64::NAN, |place| block.values[[row, place]])
            };
            Array2::from_shape_fn((block.values.nrows(), self.places.len()), cell).into()
        };
        let exposure = exposure.of(&block.labels)?;
        let rows = NewRows { values: values.view(), exposure: exposure.as_ref().map(|exposure| exposure.view()) };
        prediction(rows).map_err(Error::model(&self.input.outline().path))
    }

    fn gaps(&self, values: &Array2<f64>) -> Vec<Gap> {
        let matched = self.places.iter().enumerate().filter_map(|(in_fit, place)| Some((in_fit, (*place)?)));
        let cells = (0..values.nrows())
            .flat_map(|row| matched.clone().map(move |(in_fit, in_input)| Gap { row, in_fit, in_input }));
        cells.filter(|gap| values[[gap.row, gap.in_input]].is_nan()).collect()
    }

    fn with_notes(&self, mut description: Description) -> Description {
        let lacking: Vec<_> =
            self.saved.features.names().zip(&self.places).filter(|(_, place)| place.is_none()).collect();
        let unknown = description.columns - (self.places.len() - lacking.len());
        if !lacking.is_empty() {
            let names = words::list(lacking.iter().map(|(name, _)| name));
            description.notes.push(format!("Columns of the fit that are not here count as gaps: {names}."));
        }
        if unknown > 0 {
            description
                .notes
                .push(format!("Left as they are, since the fit never saw them: {}.", words::count(unknown, "column")));
        }
        description
    }
}

/// A missing cell, with its column's place on each side.
struct Gap {
    row: usize,
    in_fit: usize,
    in_input: usize,
}

/// Writes one line per gap: its row's labels, its column and row, and its mean and interval.
struct IntervalWriter {
    writer: TableWriter,
    level: f64,
    /// Where the labels are among all that a rewritten block carries.
    labels: Vec<usize>,
    rows_done: usize,
}

impl IntervalWriter {
    fn create(Intervals { path, level }: Intervals<'_>, input: &Input) -> Result<Self> {
        let mut columns: Vec<_> =
            input.label_columns()?.into_iter().map(|label| Column::new(label.name, label.content)).collect();
        let labels = columns.iter().filter_map(|label| input.label_position(&label.name, Carry::Everything)).collect();
        columns.push(Column::new("row_number", Content::Integer));
        columns.push(Column::new("column", Content::Label(LabelType::Text)));
        columns.extend(["mean", "lower", "upper"].map(|name| Column::new(name, Content::Real)));
        Ok(Self { writer: TableWriter::create(path, columns)?, level, labels, rows_done: 0 })
    }

    fn write(&mut self, block: &Block, gaps: &[Gap], imputation: &Imputation, features: &Features) -> Result<()> {
        let label = |&label: &usize| gaps.iter().map(|gap| block.labels[label].get(gap.row)).collect();
        let mut labels: Vec<Texts> = self.labels.iter().map(label).collect();
        labels.push(gaps.iter().map(|gap| features.name(gap.in_fit)).collect());
        let line = |gap: &Gap| {
            let cell = [gap.row, gap.in_fit];
            [
                (self.rows_done + gap.row + 1) as f64,
                imputation.mean[cell],
                imputation.lower[cell],
                imputation.upper[cell],
            ]
        };
        let values = Array2::from(gaps.iter().map(line).collect::<Vec<_>>());
        self.rows_done += block.values.nrows();
        self.writer.write(&labels, values.view())
    }
}
