//! How the zoo's models take their data from an input.

use stickbreak_zoo::{
    BayesianPca, BlockStep, CountData, Covariates, Factorization, Fit, NewRows, RealData, RowSums, StackSums,
};

use super::facts::RowFacts;
use crate::error::{Error, Result};
use crate::limits;
use crate::read::{Carry, Description, Input, SparseCounts, Values};

/// A model that can be fitted to a file. With this, saving, imputing, projecting and simulating all work.
pub trait FileModel {
    /// What it keeps of the input.
    type Data;

    /// What the cells must be.
    const VALUES: Values;

    /// Reads the input, streaming it where it can be reduced.
    fn gather(input: &Input) -> Result<(Self::Data, Description)>;

    /// Fits what was gathered from the input, which it may read again.
    fn fit_gathered(&self, data: &Self::Data, input: &Input) -> Result<Fit>;
}

/// Why a fit that reads its input again ended early.
enum Failure {
    Model(stickbreak_zoo::Error),
    Reading(Error),
}

impl From<stickbreak_zoo::Error> for Failure {
    fn from(reason: stickbreak_zoo::Error) -> Self {
        Self::Model(reason)
    }
}

/// The sums of one step over all of the `total` rows of an input.
fn pass(step: &BlockStep, input: &Input, covariates: &Covariates, total: usize) -> Result<RowSums> {
    let (path, mut sums, mut first) = (&input.outline().path, None::<RowSums>, 0);
    input.for_each_batch(Carry::Nothing, |block| {
        let rows: Vec<usize> = (first..first + block.values.nrows()).collect();
        first += rows.len();
        if first > total {
            return Err(Error::changed(path));
        }
        let own = step.apply(NewRows::from(&block.values).given(&covariates.select(&rows)));
        sums = sums.take().into_iter().chain([own.map_err(Error::model(path))?]).reduce(RowSums::merge);
        Ok(())
    })?;
    sums.filter(|_| first == total).ok_or_else(|| Error::changed(path))
}

/// The model with the treatments that the input's options give by name.
fn treated(mut model: BayesianPca, input: &Input) -> Result<BayesianPca> {
    let position = |name: &str| input.features().names().position(|feature| feature == name);
    let find = |name: &str| {
        position(name).ok_or_else(|| {
            Error::file(&input.outline().path, format!("--treat names {name:?}, which is not a feature"))
        })
    };
    for (name, treatment) in &input.options().treatments {
        let (first, last) = name.split_once(':').filter(|_| position(name).is_none()).unwrap_or((name, name));
        let (first, last) = (find(first)?, find(last)?);
        model = (first.min(last)..=first.max(last)).fold(model, |model, column| model.treat(column, *treatment));
    }
    Ok(model)
}

impl FileModel for BayesianPca {
    /// The table or a sample of it, the covariates of all its rows, and their number.
    type Data = (RealData, Covariates, usize);

    const VALUES: Values = Values::Real;

    fn gather(input: &Input) -> Result<(Self::Data, Description)> {
        let (path, mut facts) = (&input.outline().path, RowFacts::to_fit(input)?);
        let refused = Error::model(path);
        if input.options().exposure.is_some() {
            return Err(Error::file(path, "an exposure is for counts, and so for `stickbreak factorize`"));
        }
        let (data, mut description) = if let Some(observations) = input.options().observations {
            facts.refuse_covariates("a correlation or covariance matrix")?;
            let (matrix, description) = input.covariance(observations)?;
            (RealData::from_covariance(matrix.view(), observations).map_err(refused)?, description)
        } else if let Some((triplets, description)) = input.triplets() {
            facts.refuse_covariates("a long table with gaps")?;
            let (rows, columns) = triplets.shape();
            (RealData::from_cells(rows, columns, triplets.observed().collect()).map_err(refused)?, description)
        } else {
            // A tall table is read again for each pass, and a wide one is held whole.
            let width = input.features().len();
            limits::check_cells(path, input.outline().rows.unwrap_or(0).min(width), width)?;
            let empty = match input.image_shape() {
                Some([height, width]) => RealData::images(height, width),
                None => RealData::sampled(width),
            };
            let mut data = empty.map_err(&refused)?;
            let description = input.for_each_block(facts.carry(), |block| {
                facts.gather(&block.labels)?;
                data.push(block.values.view()).map_err(&refused)
            })?;
            (data, description)
        };
        let covariates = facts.finish(&mut description.notes)?;
        let data = data.named(input.features().names().collect()).with_covariates(covariates.clone());
        Ok(((data, covariates, description.rows), description))
    }

    fn fit_gathered(&self, (data, covariates, rows): &Self::Data, input: &Input) -> Result<Fit> {
        let read_again = |step: &BlockStep| pass(step, input, covariates, *rows).map_err(Failure::Reading);
        treated(self.clone(), input)?.fit_in_passes(data, read_again).map_err(|failure| match failure {
            Failure::Model(reason) => Error::model(&input.outline().path)(reason),
            Failure::Reading(error) => error,
        })
    }
}

fn count_stack(input: &Input, [height, width]: [usize; 2], mut facts: RowFacts) -> Result<(CountData, Description)> {
    let refused = Error::model(&input.outline().path);
    facts.refuse_covariates("a stack of counts")?;
    if let Some((stack, description)) = input.reduced() {
        let data = CountData::reduced(stack.sums.view(), stack.observations.view(), stack.histogram.as_deref());
        return Ok((data.map_err(refused)?, description));
    }
    let mut sums = StackSums::new(height, width).map_err(&refused)?;
    let description = input.for_each_block(facts.carry(), |block| {
        let exposures = facts.gather(&block.labels)?;
        sums.push(block.values.view(), exposures.as_ref().map(|exposures| exposures.column(0))).map_err(&refused)
    })?;
    Ok((sums.finish(), description))
}

fn count_table(input: &Input, mut facts: RowFacts) -> Result<(CountData, Description)> {
    let (data, mut description) = match input.sparse_counts()? {
        Some((SparseCounts { row_starts, column_indices, counts }, description)) => {
            let exposure = facts.gather(input.held_labels().unwrap_or_default())?;
            let data = CountData::sparse(description.columns, row_starts, column_indices, counts);
            (exposure.iter().fold(data, |data, exposure| data?.with_row_exposure(exposure.column(0))), description)
        }
        None => {
            let table = input.collect()?;
            let exposure = facts.gather(&table.labels)?;
            (
                CountData::table(table.values.view(), exposure.as_ref().map(|exposure| exposure.view())),
                table.description,
            )
        }
    };
    let data = data.map_err(Error::model(&description.path))?;
    Ok((data.with_covariates(facts.finish(&mut description.notes)?), description))
}

impl FileModel for Factorization {
    type Data = CountData;

    const VALUES: Values = Values::Counts;

    fn gather(input: &Input) -> Result<(CountData, Description)> {
        if input.options().observations.is_some() {
            return Err(Error::file(&input.outline().path, "--observations is for `stickbreak pca`"));
        }
        let facts = RowFacts::to_fit(input)?;
        match input.image_shape() {
            Some(shape) => count_stack(input, shape, facts),
            None => count_table(input, facts),
        }
    }

    fn fit_gathered(&self, data: &CountData, input: &Input) -> Result<Fit> {
        self.fit_data(data).map_err(Error::model(&input.outline().path))
    }
}
