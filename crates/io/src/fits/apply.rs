//! Putting a saved fit to work on more data: imputing and projecting.

use std::collections::HashMap;

use ndarray::{Array2, CowArray, Ix2};
use stickbreak_zoo::{Gaps, Query, Question};

use super::facts::RowFacts;
use super::intervals::{Gap, IntervalWriter, Intervals};
use super::misfits::MisfitWriter;
use super::saved::SavedFit;
use super::scores::ScoreWriter;
use super::simulate::block_seed;
use super::stacked::StackedWriter;
use crate::error::{Error, Result};
use crate::read::{Carry, Data, Description, Expected, Input, ReadOptions};
use crate::table::{Block, Features};
use crate::write::Output;
use crate::{limits, words};

/// An input whose columns are matched to those of a fit.
pub struct NewInput<'a> {
    saved: &'a SavedFit,
    input: Input,
    /// For each of the fit's columns, its place in the input.
    places: Vec<Option<usize>>,
}

impl SavedFit {
    /// Opens more data of the kind that was fitted. What `options` leaves unsaid is as it was for the fit.
    pub fn open(&self, data: impl Into<Data>, options: &ReadOptions) -> Result<NewInput<'_>> {
        let data = data.into();
        let path = &data.path().to_owned();
        let (earlier, mut options) = (&self.options, options.clone());
        options.values = earlier.values;
        options.missing.extend_from_slice(&earlier.missing);
        options.order.extend_from_slice(&earlier.order);
        options.transpose |= earlier.transpose;
        options.shape = options.shape.or(self.description.image_shape);
        options.counts_from_zero |= self.description.counts_from_zero;
        options.absent = options.absent.or(earlier.absent);
        options.exposure = options.exposure.or_else(|| earlier.exposure.clone());
        options.covariates = self.fit.covariates().into_iter().map(|(name, _)| name.to_owned()).collect();
        // Another file may well be written another way.
        if path.file_name() == self.description.path.file_name() {
            if options.dialect == Default::default() {
                options.dialect = earlier.dialect.clone();
            }
            options.sheet = options.sheet.or_else(|| earlier.sheet.clone());
            options.layer = options.layer.or_else(|| earlier.layer.clone());
        }
        let expected = Expected { features: &self.features, labels: &self.description.labels, long: &earlier.long };
        let input = Input::open_expecting(data, &options, Some(expected))?;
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
}

/// By name where both sides have names, and otherwise by position.
fn match_columns(fitted: &Features, given: &Features) -> Option<Vec<Option<usize>>> {
    let places: HashMap<_, _> = given.names().zip(0..).collect();
    let by_name: Vec<_> = fitted.names().map(|name| places.get(&name).copied()).collect();
    let found = by_name.iter().flatten().count();
    match (fitted, given) {
        (Features::Named(_), Features::Named(_)) => (found > 0).then_some(by_name),
        (_, Features::Named(_)) if found == given.len() => Some(by_name),
        // A fit that set a column of totals aside knows the others by their stand-in names.
        (Features::Named(_), Features::Unnamed(_)) if found == fitted.len() && found < given.len() => Some(by_name),
        _ => (fitted.len() == given.len()).then(|| (0..fitted.len()).map(Some).collect()),
    }
}

impl NewInput<'_> {
    /// What to tell the user if a wide input lacks some of the fit's columns.
    pub fn warning(&self) -> Option<String> {
        self.lacking().filter(|_| !self.input.outline().is_long)
    }

    /// Writes each row's scores with their sds, its factor scores and its surprise, given whichever cells it has. A wide
    /// input must have at least half of the fit's columns.
    pub fn project(&self, out: impl Into<Output>) -> Result<Description> {
        let out = &out.into();
        self.check_spares_input(out)?;
        let (found, all) = (self.places.iter().flatten().count(), self.places.len());
        if let Some(lacking) = self.warning().filter(|_| 2 * found < all) {
            let problem = format!("it has only {found} of the fit's {all} columns, and needs half of them. {lacking}");
            return Err(Error::file(&self.input.outline().path, problem));
        }
        let fit = &self.saved.fit;
        let mut writer = ScoreWriter::create(out.clone(), self.input.label_columns()?, fit)?;
        let mut facts = RowFacts::to_predict(&self.input, fit)?;
        let description = self.input.for_each_batch(Carry::Labels, |block| {
            let inspection = self.predict(&block, &mut facts, |rows| fit.inspect(rows))?;
            writer.write(&block.labels, &inspection.scores, &inspection.surprise)
        })?;
        writer.finish()?;
        Ok(self.with_notes(description))
    }

    /// Writes a line for each cell that the fit doubts, as a fit's folder has for its own rows.
    pub fn strays(&self, out: impl Into<Output>) -> Result<()> {
        let (out, SavedFit { fit, features, .. }) = (out.into(), self.saved);
        self.check_spares_input(&out)?;
        let mut writer = MisfitWriter::create(out, self.input.label_columns()?, features, fit.weighs_rows())?;
        let (mut facts, mut first) = (RowFacts::to_predict(&self.input, fit)?, 0);
        self.input.for_each_batch(Carry::Labels, |block| {
            writer.write(first, &block.labels, &self.predict(&block, &mut facts, |rows| fit.misfit(rows))?)?;
            first += block.values.nrows();
            Ok(())
        })?;
        writer.finish().map(drop)
    }

    /// Writes the input again with its gaps filled by posterior means, and returns how many were filled.
    pub fn impute(&self, out: impl Into<Output>, intervals: Option<Intervals<'_>>) -> Result<(Description, usize)> {
        let out = &out.into();
        // One part of a folder could not hold the whole table.
        if self.input.outline().path.is_dir() {
            self.check_spares_input(out)?;
        }
        if let Some(Intervals { out: other, .. }) = intervals {
            self.check_spares_input(other)?;
            if other.replaces(out.path()) {
                return Err(Error::file(other.path(), "--intervals and --out must be different files"));
            }
        }
        let fit = &self.saved.fit;
        let mut facts = RowFacts::to_predict(&self.input, fit)?;
        let mut intervals = intervals.map(|intervals| IntervalWriter::create(intervals, &self.input)).transpose()?;
        let mut filled = 0;
        let description = self.input.rewrite(out, |block| {
            let gaps = self.gaps(&block.values);
            let mean = match &mut intervals {
                Some(writer) => {
                    let imputation =
                        self.predict(block, &mut facts, |rows| fit.impute_with_intervals(rows, writer.level))?;
                    writer.write(block, &gaps, &imputation, &self.saved.features)?;
                    imputation.mean
                }
                None => self.predict(block, &mut facts, |rows| fit.impute(rows))?,
            };
            for gap in gaps.iter().filter(|gap| !mean[[gap.row, gap.in_fit]].is_nan()) {
                block.values[[gap.row, gap.in_input]] = mean[[gap.row, gap.in_fit]];
                filled += 1;
            }
            Ok(())
        })?;
        intervals.map(IntervalWriter::finish).transpose()?;
        Ok((self.with_notes(description), filled))
    }

    /// Writes the input `count` times over, numbered by a first column `.imputation`, with its gaps filled by another
    /// joint draw each time. Returns how many gaps each copy had filled.
    pub fn impute_draws(&self, out: impl Into<Output>, count: usize, seed: u64) -> Result<(Description, usize)> {
        let (out, fit) = (&out.into(), &self.saved.fit);
        self.check_spares_input(out)?;
        let (mut writer, mut facts) = (StackedWriter::new(out)?, RowFacts::to_predict(&self.input, fit)?);
        // Every draw of each gap in turn.
        let (mut all, mut batch) = (Vec::new(), 0);
        let description = self.input.for_each_batch(facts.carry(), |block| {
            let Gaps { cells, draws } =
                self.predict(&block, &mut facts, |rows| fit.impute_draws(rows, count, block_seed(seed, batch)))?;
            batch += 1;
            let gaps = self.gaps(&block.values);
            limits::check_cells(out.path(), all.len() / count + gaps.len(), count)?;
            let lines = gaps.iter().filter_map(|gap| cells.binary_search(&(gap.row, gap.in_fit)).ok());
            all.extend(lines.flat_map(|line| draws.row(line)));
            Ok(())
        })?;
        for copy in 0..count {
            let (table, mut draws) = (Output::memory(), all.iter().skip(copy).step_by(count));
            self.input.rewrite(&table, |block| {
                for gap in self.gaps(&block.values) {
                    block.values[[gap.row, gap.in_input]] =
                        *draws.next().ok_or_else(|| Error::changed(&description.path))?;
                }
                Ok(())
            })?;
            writer.write(table.take_batches())?;
        }
        writer.finish()?;
        Ok((self.with_notes(description), all.iter().step_by(count).filter(|draw| !draw.is_nan()).count()))
    }

    /// Only the imputed table holds the input's data, and so only it may take the input's place.
    fn check_spares_input(&self, out: &Output) -> Result<()> {
        if out.replaces(&self.input.outline().path) {
            return Err(Error::file(out.path(), "it is the input, whose data would be lost. Write to another file"));
        }
        Ok(())
    }

    /// Runs `prediction` on a block whose columns are put in the fit's order.
    fn predict<T>(
        &self,
        block: &Block,
        facts: &mut RowFacts,
        prediction: impl FnOnce(Query<'_>) -> Result<T, stickbreak_zoo::Error>,
    ) -> Result<T> {
        let is_in_order = self.places.iter().copied().eq((0..block.values.ncols()).map(Some));
        let values: CowArray<'_, f64, Ix2> = if is_in_order {
            block.values.view().into()
        } else {
            let absent = self.input.outline().absent_value;
            let cell =
                |(row, column): (usize, usize)| self.places[column].map_or(absent, |place| block.values[[row, place]]);
            Array2::from_shape_fn((block.values.nrows(), self.places.len()), cell).into()
        };
        facts.predict(values.view(), &block.labels, prediction)
    }

    fn gaps(&self, values: &Array2<f64>) -> Vec<Gap> {
        let matched = self.places.iter().enumerate().filter_map(|(in_fit, place)| Some((in_fit, (*place)?)));
        let cells = (0..values.nrows())
            .flat_map(|row| matched.clone().map(move |(in_fit, in_input)| Gap { row, in_fit, in_input }));
        cells.filter(|gap| values[[gap.row, gap.in_input]].is_nan()).collect()
    }

    fn lacking(&self) -> Option<String> {
        let lacking = self.saved.features.names().zip(&self.places).filter(|(_, place)| place.is_none());
        let names = words::list(lacking.map(|(name, _)| name));
        let meaning = if self.input.outline().absent_value.is_nan() { "gaps" } else { "zeros" };
        (!names.is_empty()).then(|| format!("Columns of the fit that are not here count as {meaning}: {names}."))
    }

    fn with_notes(&self, mut description: Description) -> Description {
        let unknown = description.columns - self.places.iter().flatten().count();
        // A long table names only the columns that it has lines for, so there it is no cause for alarm.
        description.notes.extend(self.lacking().filter(|_| self.input.outline().is_long));
        if unknown > 0 {
            description
                .notes
                .push(format!("Left as they are, since the fit never saw them: {}.", words::count(unknown, "column")));
        }
        description
    }
}
